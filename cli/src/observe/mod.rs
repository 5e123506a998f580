//! The commands of the observe engine.

mod export;
mod sources;

use std::io::{BufWriter, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use observe_core::{Dashboard, History, Lesson, report};

use crate::failure::{Failure, Result};
use crate::output;
use crate::runtime::block_on;
use sources::Sources;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find where an agent's time and money went in past sessions
    Review {
        #[command(flatten)]
        sources: Sources,
        /// Show one run's timeline and review; the start of its id is enough
        #[arg(long, value_name = "ID", conflicts_with = "json")]
        run: Option<String>,
        /// Show the minor findings too
        #[arg(long, conflicts_with_all = ["json", "run"])]
        all: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Show the review in a browser: serve it on 127.0.0.1, and print its address
    Dashboard {
        #[command(flatten)]
        sources: Sources,
        /// The port [default: a free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Send runs as OpenTelemetry traces to a collector
    #[command(after_help = export::HELP)]
    Export(export::Arguments),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Self::Review { sources, run, all, json } => {
                // The process is about to end, which frees a large history sooner than a drop.
                review(&ManuallyDrop::new(sources.read()?), run.as_deref(), all, json)?;
            }
            Self::Dashboard { sources, port } => dashboard(sources.read()?, port)?,
            Self::Export(arguments) => return arguments.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn review(history: &History, run: Option<&str>, all: bool, json: bool) -> Result<()> {
    if let Some(prefix) = run {
        let run = history.find(prefix)?;
        output::print(format!(
            "{}\n\n{}",
            report::trace(run),
            report::review(run, &Lesson::of(run, history.runs()))
        ));
    } else if json {
        let mut out = BufWriter::with_capacity(1 << 16, output::stdout()?.lock());
        match report::write_json(history, &mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(error.into()),
            _ => {}
        }
    } else if all {
        output::print(report::full_overview(history));
    } else {
        output::print(report::overview(history));
    }
    Ok(())
}

fn dashboard(history: History, port: u16) -> Result<()> {
    block_on(async |_| {
        let cannot_listen =
            |error| Failure::bad_input(format!("--port {port}: cannot listen on it: {error}"));
        let dashboard = Dashboard::bind(history, port).await.map_err(cannot_listen)?;
        output::print(dashboard.url());
        output::warn("serving the dashboard; press Ctrl+C to stop");
        Ok(dashboard.serve().await?)
    })
}
