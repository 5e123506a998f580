//! Keeping an agent from waiting inside its shell tool.

use std::fmt;
use std::time::Duration;

use text_core::phrase::span;
use text_core::shell::{self, SimpleCommand};
use text_core::tools::{self, Task};

use crate::Pattern;

const START_INSTEAD: &str = "Call process_start with the command and an inline watch, such as \
    {\"cmd\": …, \"watch\": {\"goal\": …, \"success\": {\"exitCode\": {\"eq\": 0}}, \"timeoutMs\": 600000}}";
const POLL_INSTEAD: &str = "Call watch_create with a poll of a status command, such as \
    {\"goal\": …, \"poll\": {\"cmd\": …}, \"success\": {\"exitCode\": {\"eq\": 0}}, \"timeoutMs\": 600000}, \
    or process_start with an inline watch for a command that you start";
const WOKEN: &str = "Then end your turn: you will be woken with the result.";

/// Judges shell commands before they run. Ask it only while the agent has a way of [`Waiting`].
///
/// ```
/// let guard = watch_core::Guard::default();
/// assert!(guard.check("make deploy && sleep 40 && make smoke", None).is_some());
/// assert!(guard.check("git commit -m 'Drop the sleep 40'", None).is_none());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guard {
    /// Whether anything is blocked. The hint does not depend on it.
    pub blocking: bool,
    /// A sleep of this length or more is blocked: 10 s.
    pub sleep_threshold: Duration,
    /// A call that asks for a longer timeout is blocked: 120 s.
    pub max_timeout: Option<Duration>,
    /// A call that took longer gets a hint: 30 s.
    pub slow_call: Option<Duration>,
    /// Which commands are blocked as known to take long: none.
    pub long_commands: LongCommands,
    /// What the agent is told to use instead: the watch tools.
    pub waiting: Waiting,
}

/// How an agent can wait.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waiting {
    /// With the watch tools.
    #[default]
    Tools,
    /// With the `wait` of this program, as a background command whose end wakes it.
    InBackground(String),
    /// With the `wait` of this program, inside its turn. Only sleeps are then blocked.
    InTurn(String),
}

/// Commands that are known to take long.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum LongCommands {
    /// None.
    #[default]
    Off,
    /// Test runners, tasks named `test`, `cargo build`, image builds and `gh run watch`.
    BuiltIn,
    /// Those whose words, joined by spaces, match. Quoted phrases are left out.
    Matching(Pattern),
}

/// Why a call is blocked. It displays as the text for a model that has the watch tools.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blocked {
    /// It would sleep this long.
    Sleep(Duration),
    /// It would sleep in a loop.
    SleepingLoop,
    /// It asks for this timeout.
    Timeout(Duration),
    /// It runs this program, which is known to take long.
    LongCommand(String),
}

impl Default for Guard {
    fn default() -> Self {
        Self {
            blocking: true,
            sleep_threshold: Duration::from_secs(10),
            max_timeout: Some(Duration::from_secs(120)),
            slow_call: Some(Duration::from_secs(30)),
            long_commands: LongCommands::Off,
            waiting: Waiting::Tools,
        }
    }
}

impl Guard {
    /// Why a call of `command` with `timeout` should not run, if it should not.
    ///
    /// A command that cannot be parsed is judged by its timeout alone.
    pub fn check(&self, command: &str, timeout: Option<Duration>) -> Option<Blocked> {
        if !self.blocking {
            return None;
        }
        let mut commands = shell::commands(command).unwrap_or_default();
        commands.retain(|command| !command.background);
        if let Some(block) = commands.iter().find_map(|command| self.sleep(command)) {
            return Some(block);
        }
        if commands.iter().any(needs_terminal) || matches!(self.waiting, Waiting::InTurn(_)) {
            return None;
        }
        if let Some(timeout) =
            timeout.filter(|&asked| self.max_timeout.is_some_and(|max| asked > max))
        {
            return Some(Blocked::Timeout(timeout));
        }
        let long = commands
            .iter()
            .find(|command| self.may_last(command.time_limit) && self.is_long(command));
        long.map(|command| Blocked::LongCommand(command.program().to_owned()))
    }

    /// What to append to the result of a call of `command` that took `elapsed`, if it was slow.
    pub fn hint(&self, command: &str, elapsed: Duration) -> Option<String> {
        if elapsed <= self.slow_call?
            || shell::commands(command).unwrap_or_default().iter().any(needs_terminal)
        {
            return None;
        }
        let instead = match self.waiting {
            Waiting::Tools => "use process_start with an inline watch",
            Waiting::InBackground(_) => "run it in the background",
            Waiting::InTurn(_) => return None,
        };
        let took = span(elapsed);
        Some(format!(
            "[This call held up the turn for {took}. Next time {instead}, and end your turn.]"
        ))
    }

    /// The text for the model, which names only what it has.
    pub fn explain(&self, blocked: &Blocked) -> String {
        let cause = blocked.cause();
        let wait = |program| {
            format!(
                "`{program} wait` with --port N, --url URL, --file PATH or -- COMMAND, and --timeout SECONDS"
            )
        };
        match &self.waiting {
            Waiting::Tools => blocked.to_string(),
            Waiting::InTurn(program) => format!(
                "Blocked: {cause}. Wait for the thing itself: {} returns as soon as that holds.",
                wait(program)
            ),
            Waiting::InBackground(program) if blocked.is_sleep() => {
                format!("Blocked: {cause}. In the background, run {}. {WOKEN}", wait(program))
            }
            Waiting::InBackground(_) => {
                format!("Blocked: {cause}. Run it in the background. {WOKEN}")
            }
        }
    }

    fn sleep(&self, command: &SimpleCommand) -> Option<Blocked> {
        if !matches!(command.program(), "sleep" | "gsleep") || tools::only_describes(command) {
            return None;
        }
        if command.in_loop.is_some_and(|outer| self.may_last(outer.time_limit)) {
            return Some(Blocked::SleepingLoop);
        }
        let lengths = command.args().iter().filter_map(|arg| shell::duration(arg));
        let length = lengths.reduce(Duration::saturating_add)?;
        let length = length.min(command.time_limit.unwrap_or(Duration::MAX));
        (length >= self.sleep_threshold).then_some(Blocked::Sleep(length))
    }

    fn may_last(&self, time_limit: Option<Duration>) -> bool {
        time_limit.is_none_or(|limit| limit >= self.sleep_threshold)
    }

    fn is_long(&self, command: &SimpleCommand) -> bool {
        match &self.long_commands {
            LongCommands::Off => false,
            LongCommands::BuiltIn => is_known_long(command),
            LongCommands::Matching(pattern) => {
                let words = command.words.iter().filter(|word| !word.contains(char::is_whitespace));
                let words: Vec<_> =
                    command.wrappers.iter().chain(words).map(String::as_str).collect();
                (0..=command.wrappers.len())
                    .any(|skipped| pattern.is_match(&words[skipped..].join(" ")))
            }
        }
    }
}

/// `sudo` may ask for a password, which a background process could not be given.
fn needs_terminal(command: &SimpleCommand) -> bool {
    command.program() == "sudo" || command.wrappers.iter().any(|wrapper| wrapper == "sudo")
}

fn is_known_long(command: &SimpleCommand) -> bool {
    let takes_long = tools::of(command).is_some_and(|tool| tool.takes_long)
        || tools::task(command) == Some(Task::Test);
    takes_long && !tools::only_describes(command)
}

impl Blocked {
    fn cause(&self) -> String {
        match self {
            Self::Sleep(Duration::MAX) => "this sleep would never end".to_owned(),
            Self::Sleep(length) => format!("sleeping {} would hold up the turn", span(*length)),
            Self::SleepingLoop => "a loop that sleeps would hold up the turn".to_owned(),
            Self::Timeout(timeout) => {
                format!("a timeout of {} means a long command", span(*timeout))
            }
            Self::LongCommand(program) => format!("this {program} command is known to take long"),
        }
    }

    fn is_sleep(&self) -> bool {
        matches!(self, Self::Sleep(_) | Self::SleepingLoop)
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instead = if self.is_sleep() { POLL_INSTEAD } else { START_INSTEAD };
        write!(f, "Blocked: {}. {instead}. {WOKEN}", self.cause())
    }
}
