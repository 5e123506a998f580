//! Choosing the judge from the environment.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fmt};

use host_core::Host;
use host_core::real::HttpClient;
use lookout_core::{Betterleaks, BuiltIn, Jev, Judge, Redactor, ScannerError};
use tempfile::TempDir;

use crate::environment::{
    GATEWAY_KEY_FILE, KEY_FILE, KeyFile, VariableError, complete_redactor, variable,
};

const GATEWAY: &str = "PI_LOOKOUT_SYSTEMONE_URL";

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
            Ok(direct.or_else(|| variable(KEY_FILE).map(from_file)))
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
