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
        // PowerShell writes UTF-16 with a byte order mark, as in `pip freeze > requirements.txt`.
        Some(encoding_rs::UTF_8.decode(&fs::read(path).ok()?).0.into_owned())
    }

    fn exists(&self, path: &str) -> bool {
        self.root().join(path).symlink_metadata().is_ok()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        names_in(&self.root().join(folder)).unwrap_or_default()
    }

    fn folders(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root().join(folder)).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        let mut names: Vec<_> =
            folders.filter_map(|it| it.file_name().into_string().ok()).collect();
        names.sort();
        names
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
