//! Driving a [`Gate`] on a host.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::{Child, Command, Host, ProcessEvent, Time};

use crate::{ActionId, Check, Config, Gate, Log, Outcome, Step};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Runs `checks` in the project at `root`, stopping at the first blocking failure.
/// Dropping the future ends the running check and all that it started.
pub async fn run(host: &Host, root: &Path, checks: Vec<Check>, config: &Config) -> Outcome {
    drive(host, Gate::new(host.now(), checks, config).within(root), &root).await
}

/// Where a gate runs, and who is watching.
pub(crate) trait Surroundings: Sync {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf>;

    fn log(&self, _check: &str) -> Option<Box<dyn Log>> {
        None
    }

    fn progress(&self, _check: &str, _elapsed: Duration) {}

    fn reports(&self, _cwd: &Path, _place: &Path, _since: SystemTime) -> Vec<String> {
        Vec::new()
    }
}

impl Surroundings for &Path {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf> {
        crate::workspace::inside(self, relative)
    }
}

struct Running {
    id: ActionId,
    name: String,
    began: SystemTime,
    child: Box<dyn Child>,
    log: Option<Box<dyn Log>>,
}

pub(crate) async fn drive(host: &Host, mut gate: Gate, around: &dyn Surroundings) -> Outcome {
    let mut running: Option<Running> = None;
    let mut next_progress = Time::ZERO;
    loop {
        match gate.step(host.now()) {
            Step::Done(outcome) => return outcome,
            Step::Run { id, name, command } => {
                next_progress = host.now();
                let began = host.clock().wall();
                match start(host, command, around).await {
                    Ok(child) => {
                        running = Some(Running { id, child, log: around.log(&name), name, began })
                    }
                    Err(error) => gate.answer(host.now(), id, Err(&error), &mut |_| {}),
                }
            }
            Step::Stop(_) => running.iter_mut().for_each(|it| it.child.stop()),
            Step::Wait(deadline) => {
                let now = host.now();
                if let Some((name, elapsed)) = gate.elapsed(now).filter(|_| now >= next_progress) {
                    around.progress(name, elapsed);
                    next_progress = now + PROGRESS_INTERVAL;
                }
                let Some(Running { id, name, began, child, log }) = &mut running else { continue };
                let event = host.until(deadline.min(next_progress), child.next()).await;
                let mut write = |line: &str| log.iter_mut().for_each(|log| log.line(line));
                match event {
                    None => {}
                    Some(ProcessEvent::Output(_, bytes)) => {
                        gate.output(host.now(), *id, &bytes, &mut write);
                        // A flood of output must not starve the other work on this thread.
                        futures_lite::future::yield_now().await;
                    }
                    Some(ProcessEvent::Exit(exit)) => {
                        if let Some((cwd, place)) = gate.report_place() {
                            gate.take_reports(around.reports(cwd, place, *began));
                        }
                        gate.answer(host.now(), *id, Ok(exit), &mut write);
                        if let Some(failure) = gate.last_failure(name) {
                            failure.log = log.take().and_then(Log::keep);
                        }
                        running = None;
                    }
                }
            }
        }
    }
}

async fn start(
    host: &Host,
    mut command: Command,
    around: &dyn Surroundings,
) -> io::Result<Box<dyn Child>> {
    command.cwd = Some(around.folder(&command.cwd.take().unwrap_or_default())?);
    host.spawn(&command).await.map_err(io::Error::other)
}
