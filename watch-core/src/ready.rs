//! Waiting for several things at once, as a person at a shell does.

use std::time::Duration;

use host_core::millis;
use serde_json::{Value, json};
use text_core::phrase::{one_line, span};
use text_core::{Redactor, clip_end};

use crate::watch::{
    CANNOT_EXECUTE, NOT_FOUND, attempt_observation, output_of, redacted, shrink, tail_of,
    with_secrets,
};
use crate::{Command, Exit, Explanation, Host, JsonReader, Outcome, PollOutput, Probe, Status};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// A look that gets no answer is tried afresh, with twice the time.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const KEPT_BYTES: usize = 256 * 1024;
const NAME_CHARS: usize = 100;
const QUOTED_CHARS: usize = 200;

/// Some probes and a command, which must all hold in the same round.
///
/// ```
/// use std::time::Duration;
/// use watch_core::host_core::sim::Sim;
/// use watch_core::{Probe, Readiness, Redactor};
///
/// let sim = Sim::new();
/// let mut database = Readiness::new(Duration::from_secs(30));
/// database.probes.push(Probe::port("5432")?);
/// let outcome = sim.block_on(database.wait(&sim.host(), &Redactor::new(), |_| {}));
/// assert_eq!(outcome.reason, "not ready in 30s; port 5432: connection refused");
/// # Ok::<(), watch_core::ArgumentError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Readiness {
    /// Each must be ready.
    pub probes: Vec<Probe>,
    /// It must exit with 0, and is run only while the probes hold.
    pub command: Option<Command>,
    /// Whether, instead, no probe may be ready and the command must fail.
    pub is_reversed: bool,
    /// When to give up.
    pub timeout: Duration,
    /// The pause between rounds. By default it grows from 10 ms: to 0.1 s for ports and files,
    /// 0.25 s for URLs, and 1 s for a command.
    pub interval: Option<Duration>,
}

/// One of the things that are awaited, and what was last seen of it. All of it is redacted.
struct Part {
    name: String,
    /// `None` until it has been tried.
    seen: Option<String>,
    holds: bool,
    observation: Value,
    patience: Duration,
}

struct Waiting<'a> {
    what: &'a Readiness,
    host: &'a Host,
    redactor: Redactor,
    parts: Vec<Part>,
    rounds: u64,
    elapsed: Duration,
}

impl Readiness {
    /// Nothing yet, for at most `timeout`.
    pub fn new(timeout: Duration) -> Self {
        Self { probes: Vec::new(), command: None, is_reversed: false, timeout, interval: None }
    }

    /// Tries until all hold. `on_miss` is told, without secrets, what is missing.
    pub async fn wait(
        &self,
        host: &Host,
        redactor: &Redactor,
        mut on_miss: impl FnMut(&str),
    ) -> Outcome {
        let started = host.now();
        let mut waiting = Waiting::new(self, host, redactor);
        let rounds = async {
            on_miss(&waiting.missing());
            loop {
                waiting.rounds += 1;
                waiting.elapsed = host.now().since(started);
                let longest_pause = waiting.round().await?;
                if waiting.parts.iter().all(|part| part.holds) {
                    return Ok(());
                }
                on_miss(&waiting.missing());
                let grown = (waiting.elapsed / 20).clamp(SHORTEST_PAUSE, longest_pause);
                let pause = self.interval.unwrap_or(grown).max(SHORTEST_PAUSE);
                host.clock().sleep_until(host.now() + pause).await;
            }
        };
        let ending: Option<Result<(), String>> = host.until(started + self.timeout, rounds).await;
        waiting.elapsed = host.now().since(started);
        let state = if self.is_reversed { "gone" } else { "ready" };
        let (status, reason) = match ending {
            Some(Ok(())) => (Status::Success, describe(&waiting.parts)),
            Some(Err(reason)) => (Status::Error, reason),
            None => {
                let timeout = span(self.timeout);
                (Status::Timeout, format!("not {state} in {timeout}; {}", waiting.missing()))
            }
        };
        waiting.outcome(status, &reason)
    }
}

impl<'a> Waiting<'a> {
    fn new(what: &'a Readiness, host: &'a Host, redactor: &Redactor) -> Self {
        let mut names: Vec<_> = what.probes.iter().map(ToString::to_string).collect();
        let mut redactor = names.iter().fold(redactor.clone(), |it, name| it.with_command([name]));
        if let Some(command) = &what.command {
            redactor = with_secrets(redactor, command);
            names.push(redactor.clean_command(command.words()).into());
        }
        let part = |name: &String| Part {
            name: redactor.clean(name).one_line().clip_middle(NAME_CHARS).into(),
            seen: None,
            holds: false,
            observation: json!({}),
            patience: FIRST_PATIENCE,
        };
        let parts = names.iter().map(part).collect();
        Self { what, host, redactor, parts, rounds: 0, elapsed: Duration::ZERO }
    }

    /// Tries each part once. Gives the longest pause that suits those which were tried, or why no
    /// round can succeed.
    async fn round(&mut self) -> Result<Duration, String> {
        let mut longest_pause = Duration::from_millis(100);
        self.parts.iter_mut().skip(self.what.probes.len()).for_each(|part| part.holds = false);
        for (index, probe) in self.what.probes.iter().enumerate() {
            let look = probe.look(self.host, false, self.parts[index].patience).await;
            let sighting = look.map_err(|reason| format!("the probe cannot run: {reason}"))?;
            if sighting.is_late {
                self.parts[index].patience = self.parts[index].patience.saturating_mul(2);
            }
            if matches!(probe, Probe::Url(_)) {
                longest_pause = Duration::from_millis(250);
            }
            self.note(index, "probe", sighting.fields(&JsonReader::whole()), sighting.ready());
            self.parts[index].seen = Some(self.redactor.redact(&sighting.to_string()).into());
        }
        let do_probes_hold = self.parts.iter().take(self.what.probes.len()).all(|part| part.holds);
        match &self.what.command {
            Some(command) if do_probes_hold => {
                self.run(command).await.map(|()| Duration::from_secs(1))
            }
            _ => Ok(longest_pause),
        }
    }

    async fn run(&mut self, command: &Command) -> Result<(), String> {
        let index = self.what.probes.len();
        let cannot_run =
            |cause: &dyn ToString| format!("the command cannot run: {}", cause.to_string());
        let output = self.host.output(command, Duration::MAX, KEPT_BYTES).await;
        let output = output.map_err(|error| cannot_run(&error))?;
        let exit = output.exit;
        let fields = PollOutput::from(output).fields(&JsonReader::whole());
        self.note(index, "poll", fields, exit.code().map(|code| code == 0));

        let part = &mut self.parts[index];
        let output = output_of(&part.observation).unwrap_or_default();
        let seen = match output.lines().next_back() {
            Some(line) => format!("{exit}, {}", clip_end(&one_line(line), QUOTED_CHARS)),
            None => exit.to_string(),
        };
        let seen = part.seen.insert(seen);
        match exit {
            Exit::Code(CANNOT_EXECUTE | NOT_FOUND) => Err(cannot_run(seen)),
            _ => Ok(()),
        }
    }

    fn note(&mut self, index: usize, event: &str, fields: Value, ready: Option<bool>) {
        let observation = attempt_observation(event, self.rounds, self.elapsed, fields);
        self.parts[index].observation = redacted(&observation, &self.redactor);
        self.parts[index].holds = ready == Some(!self.what.is_reversed);
    }

    /// The command is not named while it has to wait for a probe.
    fn missing(&self) -> String {
        let probes = &self.parts[..self.what.probes.len()];
        let tried = if probes.iter().all(|part| part.holds) { &self.parts } else { probes };
        describe(tried.iter().filter(|part| !part.holds))
    }

    fn outcome(self, status: Status, reason: &str) -> Outcome {
        let deciding = self.parts.iter().find(|part| !part.holds).or(self.parts.last());
        let mut observation = deciding.map_or(json!({}), |part| part.observation.clone());
        let tail = tail_of(&output_of(&observation).unwrap_or_default());
        if status == Status::Timeout {
            observation["event"] = "timeout".into();
        }
        observation["elapsedMs"] = millis(self.elapsed).into();
        shrink(&mut observation);
        let names: Vec<_> = self.parts.iter().map(|part| part.name.as_str()).collect();
        Outcome {
            goal: names.join(", ") + if self.what.is_reversed { " gone" } else { "" },
            status,
            reason: self.redactor.redact(reason).into_owned(),
            observation,
            explanation: Explanation::default(),
            tail,
            is_pruned: false,
            matched: Vec::new(),
            elapsed: self.elapsed,
        }
    }
}

fn describe<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    let words =
        |part: &Part| format!("{}: {}", part.name, part.seen.as_deref().unwrap_or("no answer yet"));
    parts.into_iter().map(words).collect::<Vec<_>>().join("; ")
}
