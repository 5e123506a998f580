//! Trying the lookout on a recording, in simulated time.

use std::time::Duration;

use host_core::{Stream, Time};
use serde::Deserialize;
use serde_json::Value;

use crate::config::Outlet;
use crate::{BuiltIn, Config, Lookout, Notice, Report, Step};

const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

/// A terminal recording in the asciicast format, version 2 or 3.
#[derive(Clone, Debug)]
pub struct Recording {
    command: Option<String>,
    /// Each piece of output, and when it came.
    output: Vec<(Duration, String)>,
    duration: Duration,
}

/// Why a text is not a recording.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: expected {expected}")]
#[non_exhaustive]
pub struct RecordingError {
    /// The line, from 1.
    pub line: usize,
    /// What should be there.
    pub expected: &'static str,
}

/// What the built-in judge makes of a recording.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// The first suspicion.
    pub suspect: Option<Notice>,
    /// The stop.
    pub stop: Option<Notice>,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
    duration: Option<f64>,
    command: Option<String>,
}

impl Recording {
    /// Reads a recording of at most seven days. It ends at the header's `duration`, or at its last
    /// event. A last line that is cut short, as when the recorder was killed, is left out.
    pub fn parse(text: &str) -> Result<Self, RecordingError> {
        const HEADER: &str = "an asciicast header with \"version\": 2 or 3";
        const EVENT: &str = "an event such as [1.5, \"o\", \"text\"]";
        const TIME: &str = "a time in seconds, from 0 to seven days";
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let mut lines =
            lines.filter(|(text, _)| !text.is_empty() && !text.starts_with('#')).peekable();
        let seconds = |seconds: f64, line| {
            let valid = (0.0..=MAX_SECONDS).contains(&seconds);
            valid
                .then(|| Duration::from_secs_f64(seconds))
                .ok_or(RecordingError { line, expected: TIME })
        };

        let (first, line) = lines.next().unwrap_or(("", 1));
        let header = serde_json::from_str::<Header>(first).ok();
        let header = header.filter(|header| [2, 3].contains(&header.version));
        let header = header.ok_or(RecordingError { line, expected: HEADER })?;
        let duration = seconds(header.duration.unwrap_or(0.0), line)?;

        let (mut output, mut elapsed) = (Vec::new(), Duration::ZERO);
        while let Some((text, line)) = lines.next() {
            let malformed = RecordingError { line, expected: EVENT };
            let (at, kind, data) = match serde_json::from_str::<(f64, String, Value)>(text) {
                Ok(event) => event,
                Err(error) if error.is_eof() && lines.peek().is_none() => break,
                Err(_) => return Err(malformed),
            };
            let at = seconds(at, line)?;
            // Version 3 counts from the event before.
            elapsed = match header.version {
                2 => at.max(elapsed),
                _ => seconds((elapsed + at).as_secs_f64(), line)?,
            };
            match (kind.as_str(), data) {
                ("o", Value::String(text)) => output.push((elapsed, text)),
                ("o", _) => return Err(malformed),
                _ => {}
            }
        }
        Ok(Self { command: header.command, output, duration: duration.max(elapsed) })
    }

    /// Shows it to the built-in judge, as the output of a terminal. `command` defaults to the one
    /// in the header.
    pub fn replay(self, command: Option<&str>, config: &Config) -> Replay {
        let command = command.or(self.command.as_deref()).unwrap_or_default();
        let config = Config { outlet: Outlet::Terminal, ..config.clone() };
        let mut player = Player {
            lookout: Lookout::new(Time::ZERO, command, &config),
            now: Time::ZERO,
            found: Replay::default(),
        };
        let end = self.duration.min(config.timeout.unwrap_or(Duration::MAX));
        for (at, text) in self.output.iter().take_while(|(at, _)| *at <= end) {
            player.check_until((*at).into());
            if player.found.stop.is_some() {
                return player.found;
            }
            player.lookout.output(player.now, Stream::Stdout, text.as_bytes());
        }
        player.check_until(end.into());
        player.found
    }
}

struct Player {
    lookout: Lookout,
    now: Time,
    found: Replay,
}

impl Player {
    fn check_until(&mut self, end: Time) {
        loop {
            match self.lookout.step(self.now) {
                Step::Check { id, review } => {
                    self.lookout.answer(self.now, id, Ok(BuiltIn.assess(&review)));
                }
                Step::Report(Report::Suspect(notice)) => {
                    _ = self.found.suspect.get_or_insert(notice)
                }
                Step::Report(_) => {}
                Step::Done(notice) => return self.found.stop = Some(notice),
                Step::Wait(due) if due > end => return self.now = end,
                Step::Wait(_) => self.now = self.lookout.next_useful_check(end),
            }
        }
    }
}
