//! Choosing the lookout's judge.

use std::io::{self, Read};
use std::path::PathBuf;
use std::{fmt, fs};

use host_core::Host;
use lookout_core::{BuiltIn, Judge, KeySource, Redactor};
use tempfile::TempDir;

use super::{Settings, VariableError};

pub(super) const KEY_FILE: &str = "JEV_API_KEY_FILE";
pub(super) const GATEWAY_KEY_FILE: &str = "PI_LOOKOUT_SYSTEMONE_API_KEY_FILE";
const MAX_KEY_BYTES: u64 = 16 * 1024;

/// The judge that the settings ask for.
#[non_exhaustive]
pub struct ChosenJudge {
    /// The judge.
    pub judge: Box<dyn Judge>,
    /// The redactor to use with it.
    pub redactor: Redactor,
    /// For the user: why a `betterleaks` on `PATH` is not used.
    pub warning: Option<String>,
    pub(super) _scan_folder: Option<TempDir>,
}

impl ChosenJudge {
    pub(crate) fn new(judge: Box<dyn Judge>, redactor: Redactor) -> Self {
        Self { judge, redactor, warning: None, _scan_folder: None }
    }
}

impl fmt::Debug for ChosenJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChosenJudge").field("judge", &self.judge.name()).finish_non_exhaustive()
    }
}

impl Settings {
    /// With the feature `jev`, Jev if a key is set and `PI_OFFLINE` is not; else the built-in judge.
    /// After an error, run unwatched.
    pub async fn judge(&self, _host: &Host) -> Result<ChosenJudge, VariableError> {
        let chosen = ChosenJudge::new(Box::new(BuiltIn), self.complete_redactor()?);
        #[cfg(all(feature = "jev", unix))]
        let chosen = self.with_jev(_host, chosen).await?;
        Ok(chosen)
    }
}

pub(super) struct KeyFile(pub PathBuf);

impl KeySource for KeyFile {
    fn key(&self) -> io::Result<String> {
        let mut key = String::new();
        let read = fs::File::open(&self.0)
            .and_then(|file| file.take(MAX_KEY_BYTES).read_to_string(&mut key));
        read.map(|_| key.trim_start_matches('\u{feff}').to_owned())
            .map_err(|error| io::Error::other(format!("{}: {error}", self.0.display())))
    }
}
