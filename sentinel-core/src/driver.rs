//! Driving a [`Gate`] on a host.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use host_core::sync::lock;
use host_core::{Child, Command, Exit, Host, ProcessEvent, Time};

use crate::{ActionId, Check, Config, Gate, Log, Outcome, Step};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const MAX_TRANSCRIPT_BYTES: usize = 16 << 20;

/// Runs `checks` in the project at `root`, stopping at the first blocking failure.
/// Dropping the future ends the running check and all that it started.
pub async fn run(host: &Host, root: &Path, checks: Vec<Check>, config: &Config) -> Outcome {
    drive(host, Gate::new(host.now(), checks, config).within(root), &root).await
}

/// All that one run of a check has left, from which it can be judged again.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Transcript {
    pub exit: Exit,
    #[serde(with = "as_text")]
    pub output: Vec<u8>,
    pub elapsed: Duration,
    /// `None` if the runner was not asked for any.
    pub reports: Option<Vec<String>>,
    pub went_further: bool,
}

mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&String::from_utf8_lossy(bytes))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<u8>, D::Error> {
        String::deserialize(from).map(String::into_bytes)
    }
}

/// By check. One that is here is not run.
#[derive(Default)]
pub(crate) struct Transcripts(Mutex<BTreeMap<String, Transcript>>);

impl Transcripts {
    pub fn of(transcripts: BTreeMap<String, Transcript>) -> Self {
        Self(Mutex::new(transcripts))
    }

    /// Whether the failures of `check` will be known by its runner's report, if that writes one.
    #[cfg(all(feature = "disk", unix))]
    pub fn has_report(&self, check: &str) -> bool {
        lock(&self.0).get(check).is_none_or(|it| it.reports.is_some())
    }

    #[cfg(all(feature = "disk", unix))]
    pub fn drop_reports(&self) {
        lock(&self.0).values_mut().for_each(|it| it.reports = None);
    }
}

/// Where a gate runs, and who is watching.
pub(crate) trait Surroundings: Sync {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf>;

    /// See [`Command::scratch`].
    fn scratch(&self) -> Option<&Path> {
        None
    }

    fn log(&self, _check: &str) -> Option<Box<dyn Log>> {
        None
    }

    fn transcripts(&self) -> Option<&Transcripts> {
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
    /// `None` once it is too long to keep, or the check has been stopped.
    output: Option<Vec<u8>>,
}

pub(crate) async fn drive(host: &Host, mut gate: Gate, around: &dyn Surroundings) -> Outcome {
    let mut running: Option<Running> = None;
    let mut next_progress = Time::ZERO;
    loop {
        match gate.step(host.now()) {
            Step::Done(outcome) => return outcome,
            Step::Run { id, name, .. } if replay(host, &mut gate, id, &name, around) => {}
            Step::Run { id, name, command } => {
                next_progress = host.now();
                let began = host.clock().wall();
                match start(host, command, around).await {
                    Ok(child) => {
                        running = Some(Running {
                            id,
                            child,
                            log: around.log(&name),
                            name,
                            began,
                            output: Some(Vec::new()),
                        })
                    }
                    Err(error) => gate.answer(host.now(), id, Err(&error), &mut |_| {}),
                }
            }
            Step::Stop(_) => running.iter_mut().for_each(|it| {
                it.child.stop();
                it.output = None;
            }),
            Step::Wait(deadline) => {
                let now = host.now();
                if let Some((name, elapsed)) = gate.elapsed(now).filter(|_| now >= next_progress) {
                    around.progress(name, elapsed);
                    next_progress = now + PROGRESS_INTERVAL;
                }
                let Some(Running { id, name, began, child, log, output }) = &mut running else {
                    continue;
                };
                let event = host.until(deadline.min(next_progress), child.next()).await;
                let mut write = |line: &str| log.iter_mut().for_each(|log| log.line(line));
                match event {
                    None => {}
                    Some(ProcessEvent::Output(_, bytes)) => {
                        gate.output(host.now(), *id, &bytes, &mut write);
                        output.iter_mut().for_each(|kept| kept.extend(&bytes));
                        output.take_if(|kept| kept.len() > MAX_TRANSCRIPT_BYTES);
                        // A flood of output must not starve the other work on this thread.
                        futures_lite::future::yield_now().await;
                    }
                    Some(ProcessEvent::Exit(exit)) => {
                        let place = gate.report_place();
                        let reports = place
                            .map(|(cwd, place)| around.reports(cwd, place, *began))
                            .unwrap_or_default();
                        gate.take_reports(reports.clone());
                        if let Some((all, output)) = around.transcripts().zip(output.take()) {
                            let elapsed =
                                gate.elapsed(host.now()).map(|it| it.1).unwrap_or_default();
                            let (reports, went_further) = (Some(reports), gate.goes_further());
                            lock(&all.0).insert(
                                name.clone(),
                                Transcript { exit, output, elapsed, reports, went_further },
                            );
                        }
                        let results = gate.results();
                        gate.answer(host.now(), *id, Ok(exit), &mut write);
                        if let Some(failure) = gate.last_failure(name) {
                            failure.log = log.take().and_then(Log::keep);
                        }
                        // Without a result, the gate wants the check run in another way.
                        if let Some(all) =
                            around.transcripts().filter(|_| gate.results() == results)
                        {
                            lock(&all.0).remove(name);
                        }
                        running = None;
                    }
                }
            }
        }
    }
}

/// Gives the gate the transcript of the check that it wants run, if there is one that will do.
fn replay(
    host: &Host,
    gate: &mut Gate,
    id: ActionId,
    name: &str,
    around: &dyn Surroundings,
) -> bool {
    let (Some(all), Some(check)) = (around.transcripts(), gate.running()) else { return false };
    let will_do = |it: &Transcript| it.exit.success() || it.went_further || !gate.goes_further();
    let Some(transcript) = lock(&all.0).remove(name).filter(will_do) else { return false };
    let mut log = around.log(name);
    let mut write = |line: &str| log.iter_mut().for_each(|log| log.line(line));
    gate.output(host.now(), id, &transcript.output, &mut write);
    gate.take_reports(transcript.reports.clone().unwrap_or_default());
    let results = gate.results();
    gate.answer(host.now() + transcript.elapsed, id, Ok(transcript.exit), &mut write);
    if let Some(failure) = gate.last_failure(name) {
        failure.log = log.and_then(Log::keep);
    }
    if gate.results() > results {
        gate.repeat_if_incomplete(check);
    }
    if gate.results() > results {
        lock(&all.0).insert(name.to_owned(), transcript);
    }
    true
}

async fn start(
    host: &Host,
    mut command: Command,
    around: &dyn Surroundings,
) -> io::Result<Box<dyn Child>> {
    command.cwd = Some(around.folder(&command.cwd.take().unwrap_or_default())?);
    command.scratch = around.scratch().map(Path::to_owned);
    host.spawn(&command).await.map_err(io::Error::other)
}
