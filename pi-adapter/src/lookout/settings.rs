//! Choosing the judge from the environment.

use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fmt, fs};

use host_core::Host;
use host_core::real::HttpClient;
use lookout_core::{Betterleaks, BuiltIn, Jev, Judge, KeySource, Redactor, ScannerError};
use tempfile::TempDir;

use crate::environment::{VariableError, complete_redactor, variable};

const GATEWAY: &str = "PI_LOOKOUT_SYSTEMONE_URL";
const GATEWAY_KEY_FILE: &str = "PI_LOOKOUT_SYSTEMONE_API_KEY_FILE";
const MAX_KEY_BYTES: u64 = 16 * 1024;

/// The judge that the environment asks for.
#[non_exhaustive]
pub struct ChosenJudge {
    /// The judge.
    pub judge: Box<dyn Judge>,
    /// The redactor to use with it.
    pub redactor: Redactor,
    /// Why a `betterleaks` on `PATH` is not used.
    pub passed_over: Option<ScannerError>,
    _scan_folder: Option<TempDir>,
}

impl fmt::Debug for ChosenJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChosenJudge").field("judge", &self.judge.name()).finish_non_exhaustive()
    }
}

struct KeyFile(PathBuf);

impl KeySource for KeyFile {
    fn key(&self) -> io::Result<String> {
        let mut key = String::new();
        let read = fs::File::open(&self.0)
            .and_then(|file| file.take(MAX_KEY_BYTES).read_to_string(&mut key));
        read.map(|_| key)
            .map_err(|error| io::Error::other(format!("{}: {error}", self.0.display())))
    }
}

/// Jev if a key is set and Pi is not offline, else the built-in judge. After an error, run unwatched.
pub async fn judge_from_env(host: &Host) -> Result<ChosenJudge, VariableError> {
    let mut chosen = ChosenJudge {
        judge: Box::new(BuiltIn),
        redactor: complete_redactor()?,
        passed_over: None,
        _scan_folder: None,
    };
    let offline = variable("PI_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes"].contains(&&*value.to_lowercase()));
    let Some(mut jev) = (if offline { None } else { jev()? }) else { return Ok(chosen) };

    // Known from the start, a key from a file is removed before a line is clipped, and from notices.
    for path in [GATEWAY_KEY_FILE, "JEV_API_KEY_FILE"].into_iter().filter_map(variable) {
        if let Ok(key) = KeyFile(path.into()).key() {
            chosen.redactor = chosen.redactor.with_secret(key.trim_start_matches('\u{feff}'));
        }
    }
    if let Some(program) = on_path("betterleaks") {
        let folder = TempDir::new()
            .map_err(|error| VariableError::new("TMPDIR", format!("cannot be used: {error}")))?;
        match Betterleaks::probe(host, program, folder.path().into()).await {
            Ok(scanner) => (jev, chosen._scan_folder) = (jev.scanner(scanner), Some(folder)),
            Err(error @ ScannerError::Unsupported(_)) => chosen.passed_over = Some(error),
            // It may be a scanner that the user relies on, so nothing is sent without it.
            Err(error) => return Ok(ChosenJudge { passed_over: Some(error), ..chosen }),
        }
    }
    chosen.judge = Box::new(jev);
    Ok(chosen)
}

fn jev() -> Result<Option<Jev>, VariableError> {
    let from_file = |path: String| Jev::new(HttpClient::new(), KeyFile(path.into()));
    match (variable(GATEWAY), variable(GATEWAY_KEY_FILE)) {
        (Some(url), Some(path)) => from_file(path)
            .gateway(&url)
            .map(Some)
            .map_err(|error| VariableError::new(GATEWAY, error.to_string())),
        (Some(_), None) => Err(VariableError::new(
            GATEWAY_KEY_FILE,
            format!("must be set together with {GATEWAY}"),
        )),
        (None, Some(_)) => Err(VariableError::new(
            GATEWAY,
            format!("must be set together with {GATEWAY_KEY_FILE}"),
        )),
        (None, None) => {
            let direct = variable("JEV_API_KEY").map(|key| Jev::new(HttpClient::new(), key));
            Ok(direct.or_else(|| variable("JEV_API_KEY_FILE").map(from_file)))
        }
    }
}

/// Relative entries are passed over, since they would let a project supply the scanner.
fn on_path(name: &str) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(is_program)
}
