//! Trying the lookout on a recording, in simulated time.

use std::time::Duration;

use host_core::Command;
use host_core::sim::{Script, Sim};
use serde::Deserialize;
use serde_json::Value;

use crate::{BuiltIn, Config, Event, Notice, Outcome, Report, run};

const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

/// A terminal recording in the asciicast v2 format.
#[derive(Clone, Debug)]
pub struct Recording {
    command: Option<String>,
    script: Script,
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
    /// Reads a recording of at most seven days. It ends at the header's `duration`, or at its last event.
    pub fn parse(text: &str) -> Result<Self, RecordingError> {
        const HEADER: &str = "an asciicast header with \"version\": 2";
        const EVENT: &str = "an event such as [1.5, \"o\", \"text\"]";
        const TIME: &str = "a time in seconds, from 0 to seven days";
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        let mut lines = lines.filter(|(text, _)| !text.trim().is_empty());
        let seconds = |seconds: f64, line| {
            let valid = (0.0..=MAX_SECONDS).contains(&seconds);
            valid
                .then(|| Duration::from_secs_f64(seconds))
                .ok_or(RecordingError { line, expected: TIME })
        };

        let (first, line) = lines.next().unwrap_or(("", 1));
        let header =
            serde_json::from_str::<Header>(first).ok().filter(|header| header.version == 2);
        let header = header.ok_or(RecordingError { line, expected: HEADER })?;
        let duration = seconds(header.duration.unwrap_or(0.0), line)?;

        let (mut script, mut elapsed) = (Script::new(), Duration::ZERO);
        for (text, line) in lines {
            let malformed = RecordingError { line, expected: EVENT };
            let (at, kind, data) = serde_json::from_str::<(f64, String, Value)>(text)
                .map_err(|_| malformed.clone())?;
            let pause = seconds(at, line)?.saturating_sub(elapsed);
            (script, elapsed) = (script.wait(pause), elapsed + pause);
            if kind == "o" {
                script = script.stdout(data.as_str().ok_or(malformed)?);
            }
        }
        Ok(Self {
            command: header.command,
            script: script.wait(duration.saturating_sub(elapsed)).exit(0),
        })
    }

    /// Plays it through [`run`]. `command` defaults to the one in the header.
    pub fn replay(self, command: Option<&str>, config: &Config) -> Replay {
        let command = Command::shell(command.or(self.command.as_deref()).unwrap_or_default());
        let sim = Sim::new();
        sim.on("", self.script);
        let mut replay = Replay::default();
        let on_event = |event| {
            if let Event::Report(Report::Suspect(notice)) = event {
                replay.suspect.get_or_insert(notice);
            }
            async {}
        };
        if let Ok(Outcome::Stopped(notice)) =
            sim.block_on(run(&sim.host(), &BuiltIn, &command, config, on_event))
        {
            replay.stop = Some(notice);
        }
        replay
    }
}
