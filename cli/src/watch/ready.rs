//! `deckwatch wait` with a port, a URL, a file or a command in place of a SPEC.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use supervisor_core::Settings;
use text_core::phrase::span;
use watch_core::{Command, Host, Outcome, Probe, Readiness, SelfMatch};

use crate::failure::{Failure, Result};
use crate::live_line::LiveLine;
use crate::runtime::block_on;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const REDRAW: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
#[group(id = "flags", multiple = true)]
pub struct Flags {
    /// Until this TCP port accepts a connection
    #[arg(long, value_name = "[HOST:]N")]
    port: Vec<String>,
    /// Until a GET of this answers with a status from 200 to 399
    #[arg(long)]
    url: Vec<String>,
    /// Until this file, folder or socket exists
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// The reverse: until none is ready, and CMD fails
    #[arg(long)]
    gone: bool,
    /// When to give up, as in 90 or 5m; 0 for never [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = super::guard::seconds)]
    timeout: Option<Duration>,
    /// The pause between attempts [default: from 0.01, growing]
    #[arg(long, value_name = "SECONDS", value_parser = super::guard::seconds)]
    interval: Option<Duration>,
    /// Until this exits with 0. It is run again and again, but only while the others hold
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Flags {
    pub fn wait(self, is_quiet: bool) -> Result<Outcome> {
        let readiness = self.readiness()?;
        let redactor = Settings::from_env().redactor();
        block_on(async |host| {
            let missing = RefCell::new(String::new());
            let note = |text: &str| text.clone_into(&mut missing.borrow_mut());
            let live_line = LiveLine::open().filter(|_| !is_quiet);
            tokio::select! {
                biased;
                outcome = readiness.wait(host, &redactor, note) => Ok(outcome),
                never = keep_showing(host, live_line, readiness.timeout, &missing) => never,
            }
        })
    }

    fn readiness(self) -> Result<Readiness> {
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut readiness = Readiness::new(if timeout.is_zero() { Duration::MAX } else { timeout });
        let ports = self.port.iter().map(|address| Probe::port(address));
        for probe in ports.chain(self.url.iter().map(|address| Probe::url(address))) {
            readiness.probes.push(probe.map_err(|error| Failure::bad_input(format!("--{error}")))?);
        }
        readiness.probes.extend(self.file.into_iter().map(Probe::File));
        if let [program, args @ ..] = &self.command[..] {
            let script = program.to_str().filter(|word| {
                args.is_empty() && word.contains(char::is_whitespace) && !Path::new(word).exists()
            });
            // Our own arguments have all of it, whoever runs it.
            let as_listed = match script {
                Some(script) => Command::exec("sh", ["-c", script]),
                None => Command::exec(program, args),
            };
            SelfMatch::check(&as_listed)?;
            readiness.command = Some(script.map_or(as_listed, Command::shell));
        }
        if readiness.probes.is_empty() && readiness.command.is_none() {
            return Err(Failure::bad_input("expected --port, --url, --file, -- CMD or a SPEC"));
        }
        readiness.is_reversed = self.gone;
        readiness.interval = self.interval;
        Ok(readiness)
    }
}

/// Never ends.
async fn keep_showing<T>(
    host: &Host,
    line: Option<LiveLine>,
    timeout: Duration,
    missing: &RefCell<String>,
) -> T {
    let Some(line) = line else { return std::future::pending().await };
    let started = host.now();
    let limit =
        if timeout == Duration::MAX { String::new() } else { format!(" of {}", span(timeout)) };
    loop {
        host.clock().sleep_until(host.now() + REDRAW).await;
        let elapsed = span(Duration::from_secs(host.now().since(started).as_secs()));
        line.show(&format!("waiting {elapsed}{limit} · {}", missing.borrow()));
    }
}
