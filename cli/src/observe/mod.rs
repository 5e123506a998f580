//! The commands of the observe engine.

use std::io::{BufWriter, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use observe_core::{Dashboard, History, Lesson, report};
use supervisor_core::Settings;

use crate::failure::{Failure, Result};
use crate::output;
use crate::runtime::block_on;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find where an agent's time and money went in past sessions
    Review {
        /// Pi session files, run stores or folders of them [default: your Pi sessions and stored runs]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Show one run's timeline and review; the start of its id is enough
        #[arg(long, value_name = "ID", conflicts_with = "json")]
        run: Option<String>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Serve the same as a page on 127.0.0.1, and print its address
    Dashboard {
        /// Pi session files, run stores or folders of them [default: your Pi sessions and stored runs]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The port [default: a free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Self::Review { paths, run, json } => {
                // The process is about to end, which frees a large history sooner than a drop.
                review(&ManuallyDrop::new(history(paths)?), run.as_deref(), json)?;
            }
            Self::Dashboard { paths, port } => dashboard(history(paths)?, port)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn history(paths: Vec<PathBuf>) -> Result<History> {
    if !paths.is_empty() {
        return Ok(History::open(paths, Settings::from_env().observe())?);
    }
    let mut history = History::new(
        Settings::from_env().history_paths(&std::env::current_dir()?),
        Settings::from_env().observe(),
    );
    history.refresh();
    Ok(history)
}

fn review(history: &History, run: Option<&str>, json: bool) -> Result<()> {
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
