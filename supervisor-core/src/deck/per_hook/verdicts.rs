//! The gate's verdicts, kept for observe, since the hosts' session files show only its send-backs.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use observe_core::import::{GateVerdict, Verdicts};
use observe_core::{Agent, EngineEvent};
use serde::{Deserialize, Serialize};

use super::file::{FOLDER, is_older, open_private};
use crate::digest::digest;

const VERSION: u32 = 1;
const MAX_TEXT_CHARS: usize = 2000;
const KEPT_FOR: Duration = Duration::from_secs(366 * 86_400);
const DEEDS: [EngineEvent; 4] = [
    EngineEvent::GatePassed,
    EngineEvent::GateKnown,
    EngineEvent::GateFailed,
    EngineEvent::GateUnclear,
];

/// Those below this state folder: a file for each session, with a line for each.
pub(crate) struct KeptVerdicts(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    prompted: SystemTime,
    stopped: SystemTime,
    deed: String,
    text: String,
}

impl KeptVerdicts {
    fn folder(&self, agent: &str) -> PathBuf {
        self.0.join(FOLDER).join(agent).join("verdicts")
    }

    /// Its text must be redacted. If it cannot be kept, a review only knows less.
    pub fn add(&self, agent: &str, session: &str, verdict: &GateVerdict) {
        let line = Line {
            version: VERSION,
            prompted: verdict.prompted,
            stopped: verdict.stopped,
            deed: verdict.deed.as_str().to_owned(),
            text: text_core::clip_end(&verdict.text, MAX_TEXT_CHARS).into_owned(),
        };
        let line = serde_json::to_string(&line).unwrap_or_default() + "\n";
        let file = open_private(&self.folder(agent).join(digest(session)));
        drop(file.and_then(|mut file| file.write_all(line.as_bytes())));
    }

    pub fn sweep(&self, agent: &str, now: SystemTime) {
        let files =
            fs::read_dir(self.folder(agent)).into_iter().flatten().flatten().map(|it| it.path());
        files
            .filter(|file| is_older(file, KEPT_FOR, now))
            .for_each(|file| drop(fs::remove_file(file)));
    }
}

impl Verdicts for KeptVerdicts {
    fn of(&self, agent: Agent, session: &str) -> Vec<GateVerdict> {
        let text = fs::read_to_string(self.folder(agent.as_str()).join(digest(session)))
            .unwrap_or_default();
        let read = |line: &str| {
            let Line { version, prompted, stopped, deed, text } =
                serde_json::from_str(line).ok()?;
            let deed = DEEDS.into_iter().find(|known| known.as_str() == deed)?;
            (version == VERSION).then_some(GateVerdict { prompted, stopped, deed, text })
        };
        text.lines().filter_map(read).collect()
    }
}
