//! `deckwatch guard`.

use std::io::{self, Read};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use supervisor_core::Settings;

use crate::failure::Result;
use crate::output;

/// More than the parser takes, so that a longer command is never judged by its start.
const KEPT_BYTES: u64 = 1024 * 1024;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object: block, reason
    #[arg(long)]
    json: bool,
    /// The timeout that the call asks for
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The shell command, which is not run; - reads it from standard input
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> Result {
        let guard = Settings::from_env().guard()?;
        let command = if self.command == ["-"] { read_stdin()? } else { self.command.join(" ") };
        let reason = guard.check(&command, self.timeout).map(|block| block.to_string());
        if self.json {
            output::print_json(&json!({"block": reason.is_some(), "reason": reason}));
        } else {
            output::print(reason.as_deref().unwrap_or("Allowed."));
        }
        Ok(ExitCode::from(u8::from(reason.is_some())))
    }
}

fn read_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(KEPT_BYTES).read_to_end(&mut bytes)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    text_core::shell::duration(text).ok_or("expected a number of seconds, 0 or more")
}
