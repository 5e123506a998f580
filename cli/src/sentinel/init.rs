//! `init`.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use sentinel_core::{Config, detect};
use serde_json::json;
use supervisor_core::Settings;

use crate::failure::{Failure, Result};
use crate::output::{print, print_json};

const FILE: &str = "sentinel.config.toml";

pub fn init(json: bool) -> Result {
    let project = super::project()?;
    // A new file in TOML would also take the place of one in JavaScript.
    if let Some(existing) = Config::file_in(&project) {
        let existing = project.root().join(existing);
        return Err(Failure::bad_input(format!("{} already exists", existing.display())));
    }
    let checks = detect(&project)?;
    let path = project.root().join(FILE);
    let unwritten = |error| Failure::bad_input(format!("{}: {error}", path.display()));
    let mut file = File::create_new(&path).map_err(unwritten)?;
    if let Err(error) = file.write_all(checks.to_toml().as_bytes()) {
        // Half a configuration would be a weaker gate.
        let _ = std::fs::remove_file(&path);
        return Err(unwritten(error));
    }
    if json {
        print_json(&json!({"path": path.to_string_lossy()}));
    } else if checks.before_done.is_empty() {
        print(format!("Wrote {}. No check was detected, so name yours there.", path.display()));
    } else {
        let text = format!("Wrote {}\n{checks}", path.display());
        print(Settings::from_env().redactor().redact(&text));
    }
    Ok(ExitCode::SUCCESS)
}
