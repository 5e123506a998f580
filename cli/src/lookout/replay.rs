//! `deckwatch replay`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lookout_core::{Notice, Recording, Stdin};
use serde_json::json;
use supervisor_core::Settings;

use crate::failure::{Failure, Result};
use crate::output;

const MAX_MIB: u64 = 256;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The recording
    #[arg(value_name = "FILE.cast")]
    file: PathBuf,
    /// The command that was recorded [default: the one in its header]
    #[arg(long, allow_hyphen_values = true)]
    command: Option<String>,
    /// What the run should achieve
    #[arg(long)]
    purpose: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result {
        let in_file = |problem: &dyn std::fmt::Display| {
            Failure::bad_input(format!("{}: {problem}", self.file.display()))
        };
        let text = read(&self.file).map_err(|error| in_file(&error))?;
        let recording = Recording::parse(&text).map_err(|error| in_file(&error))?;
        let mut config = super::config(self.purpose, Stdin::OpenPipe);
        config.redactor = Settings::from_env().redactor();
        let replay = recording.replay(self.command.as_deref(), &config);

        let last = replay.stop.as_ref().or(replay.suspect.as_ref());
        if self.json {
            let seconds = |notice: &Option<Notice>| {
                notice.as_ref().map(|notice| notice.elapsed.as_secs_f64())
            };
            output::print_json(&json!({
                "stopped": replay.stop.is_some(),
                "at": seconds(&replay.stop),
                "suspectAt": seconds(&replay.suspect),
                "evidence": last.map(|notice| notice.evidence.lines().collect::<Vec<_>>().join("\n")),
                "reason": last.and_then(|notice| notice.verdict.reason.as_deref()),
            }));
        } else if last.is_none() {
            output::print("The lookout lets this command run to its end.");
        } else {
            replay.suspect.iter().chain(&replay.stop).for_each(output::print);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read(path: &Path) -> io::Result<String> {
    let (file, limit) = (File::open(path)?, MAX_MIB << 20);
    let mut bytes = Vec::new();
    if file.metadata()?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
    {
        return Err(io::Error::other(format!("expected a recording of at most {MAX_MIB} MiB")));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
