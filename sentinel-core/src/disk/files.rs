//! Reading a project's manifests, and the user's consent to its configuration.

use std::fs;

use crate::project::{make_private, names_in, write_durably};
use crate::{DiskError, Files, Project};

/// Room for a code graph; manifests are far smaller.
const MAX_BYTES: u64 = 64 << 20;
const CONSENT_FILE: &str = "consent";

impl Files for Project {
    fn read(&self, path: &str) -> Option<String> {
        let path = self.root().join(path);
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
        Some(decode(&fs::read(path).ok()?))
    }

    fn exists(&self, path: &str) -> bool {
        self.root().join(path).symlink_metadata().is_ok()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        names_in(&self.root().join(folder)).unwrap_or_default()
    }
}

/// PowerShell writes UTF-16, as in `pip freeze > requirements.txt`.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

impl Project {
    /// Whether the user has agreed to run this project's configuration; `None` if never asked.
    pub fn consent(&self) -> Option<bool> {
        let answer = fs::read_to_string(self.state_folder().join(CONSENT_FILE)).ok()?;
        Some(answer.trim() == "yes")
    }

    /// Remembers the user's answer.
    pub fn set_consent(&self, given: bool) -> Result<(), DiskError> {
        let folder = self.state_folder();
        make_private(folder)?;
        write_durably(&folder.join(CONSENT_FILE), folder, if given { b"yes\n" } else { b"no\n" })
    }
}
