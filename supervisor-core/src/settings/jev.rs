//! The settings of the Jev judge.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use host_core::Host;
use host_core::real::HttpClient;
use lookout_core::{Betterleaks, Jev, ScannerError};
use tempfile::TempDir;

use super::judge::{ChosenJudge, GATEWAY_KEY_FILE, KEY_FILE, KeyFile};
use super::{Settings, VariableError};

const GATEWAY: &str = "PI_LOOKOUT_SYSTEMONE_URL";
const GATEWAY_MODEL: &str = "PI_LOOKOUT_SYSTEMONE_MODEL";

impl Settings {
    pub(super) async fn with_jev(
        &self,
        host: &Host,
        mut chosen: ChosenJudge,
    ) -> Result<ChosenJudge, VariableError> {
        let jev = if self.is_yes("PI_OFFLINE") { None } else { self.jev()? };
        let Some(jev) = jev else { return Ok(chosen) };
        let Some(program) = self.on_path("betterleaks") else {
            return Ok(ChosenJudge { judge: Box::new(jev), ..chosen });
        };
        let unusable = |error| VariableError::new("TMPDIR", format!("cannot be used: {error}"));
        let folder = TempDir::new().map_err(unusable)?;
        match Betterleaks::probe(host, program, folder.path().into()).await {
            Ok(scanner) => {
                (chosen.judge, chosen._scan_folder) = (Box::new(jev.scanner(scanner)), Some(folder))
            }
            Err(error) => {
                // Otherwise it may be a scanner that the user relies on, so nothing is sent without it.
                if matches!(error, ScannerError::Unsupported(_)) {
                    chosen.judge = Box::new(jev);
                }
                chosen.warning =
                    Some(format!("{error}; the {} judge serves without it", chosen.judge.name()));
            }
        }
        Ok(chosen)
    }

    fn jev(&self) -> Result<Option<Jev>, VariableError> {
        let from_file = |path: String| Jev::new(HttpClient::new(), KeyFile(path.into()));
        let lacking =
            |name, other| VariableError::new(name, format!("must be set together with {other}"));
        match (self.text(GATEWAY), self.text(GATEWAY_KEY_FILE)) {
            (Some(url), Some(path)) => {
                let jev = self.text(GATEWAY_MODEL).into_iter().fold(from_file(path), Jev::model);
                let jev = jev.gateway(&url);
                jev.map(Some).map_err(|error| VariableError::new(GATEWAY, error.to_string()))
            }
            (Some(_), None) => Err(lacking(GATEWAY_KEY_FILE, GATEWAY)),
            (None, Some(_)) => Err(lacking(GATEWAY, GATEWAY_KEY_FILE)),
            (None, None) => {
                let direct = self.text("JEV_API_KEY").map(|key| Jev::new(HttpClient::new(), key));
                Ok(direct.or_else(|| self.text(KEY_FILE).map(from_file)))
            }
        }
    }

    /// Relative entries are passed over, since they would let a project supply the scanner.
    fn on_path(&self, name: &str) -> Option<PathBuf> {
        let is_program = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        std::env::split_paths(&self.path("PATH")?)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(name))
            .find(is_program)
    }
}
