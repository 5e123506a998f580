//! Changing a file of the user's settings, and giving it back as it was.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use host_core::scan::Digest;
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Failure, Result};

const BOM: &str = "\u{feff}";
const EMPTY: &str = "{}\n";
const PRIVATE: u32 = 0o600;

/// A JSON file. Edits keep its order and its layout, and nothing is written until it is saved.
pub struct SettingsFile {
    pub path: PathBuf,
    receipt: PathBuf,
    /// `None` if there is no such file.
    found: Option<String>,
    text: Option<String>,
}

/// A file's text without our entries, and with them.
#[derive(Serialize, Deserialize)]
struct Receipt {
    before: Option<String>,
    after: String,
}

impl SettingsFile {
    /// Refuses a file that the agent could not read either.
    pub fn open(path: PathBuf, state_home: &Path) -> Result<Self> {
        let found = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(|error| untouched(&path, error))?),
        };
        let file = Self {
            receipt: state_home.join("installs").join(short_name(&path)),
            path,
            text: found.clone(),
            found,
        };
        match serde_json::from_str(file.body()) {
            Ok(Value::Object(_)) => Ok(file),
            Ok(_) => Err(file.refuse("expected a JSON object")),
            Err(error) => Err(file.refuse(error)),
        }
    }

    pub fn refuse(&self, problem: impl std::fmt::Display) -> Failure {
        untouched(&self.path, problem)
    }

    fn body(&self) -> &str {
        body_of(self.text.as_deref())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(self.body()).unwrap_or_default()
    }

    pub fn edit(
        &mut self,
        change: impl FnOnce(&CstObject) -> std::result::Result<(), String>,
    ) -> Result<()> {
        let root =
            CstRootNode::parse(self.body(), &Default::default()).map_err(|it| self.refuse(it))?;
        change(&root.object_value_or_set()).map_err(|problem| self.refuse(problem))?;
        if root.to_string() != self.body() {
            let has_bom = self.text.as_ref().is_some_and(|text| text.starts_with(BOM));
            self.text = Some(format!("{}{root}", if has_bom { BOM } else { "" }));
        }
        Ok(())
    }

    /// Takes our entries out. If the file has changed since the install, that is left to `remove`,
    /// which is given the settings from before, to tell which empty lists were the user's.
    pub fn take_ours_out(&mut self, remove: impl FnOnce(&CstObject, &Value)) -> Result<()> {
        let receipt =
            fs::read(&self.receipt).ok().and_then(|it| serde_json::from_slice::<Receipt>(&it).ok());
        match receipt {
            Some(Receipt { before, after }) if self.text.as_ref() == Some(&after) => {
                self.text = before
            }
            receipt => {
                let before = receipt.and_then(|it| it.before);
                let before = serde_json::from_str(body_of(before.as_deref())).unwrap_or_default();
                self.edit(|root| {
                    remove(root, &before);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// A second view of the file as it was found.
    pub fn as_found(&self) -> Self {
        Self {
            path: self.path.clone(),
            receipt: self.receipt.clone(),
            found: self.found.clone(),
            text: self.found.clone(),
        }
    }

    /// Writes the file with our entries. `without` is the same with none. False if nothing has changed.
    pub fn save_installed(&self, without: Self) -> Result<bool> {
        let has_changed = self.save()?;
        let receipt =
            Receipt { before: without.text, after: self.text.clone().unwrap_or_default() };
        // Without it, an uninstall only cannot promise the old layout.
        let _ = write_atomically(&self.receipt, &serde_json::to_string(&receipt)?, PRIVATE);
        Ok(has_changed)
    }

    pub fn save_uninstalled(&self) -> Result<bool> {
        let has_changed = self.save()?;
        let _ = fs::remove_file(&self.receipt);
        Ok(has_changed)
    }

    fn save(&self) -> Result<bool> {
        if self.text == self.found {
            return Ok(false);
        }
        // A link into someone's dotfiles stays a link.
        let target = match self.path.canonicalize() {
            Err(_) if self.path.is_symlink() => {
                return Err(self.refuse("it is a link that leads nowhere"));
            }
            resolved => resolved.unwrap_or_else(|_| self.path.clone()),
        };
        let permissions = target.metadata().map(|about| about.permissions()).ok();
        if permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(self.refuse("it is read-only"));
        }
        if fs::read_to_string(&target).ok() != self.found {
            return Err(self.refuse("another program has just changed it; try again"));
        }
        let written = match &self.text {
            Some(text) => {
                write_atomically(&target, text, permissions.map_or(PRIVATE, |it| it.mode()))
            }
            None => fs::remove_file(&self.path),
        };
        written.map(|()| true).map_err(|error| self.refuse(error))
    }
}

fn body_of(text: Option<&str>) -> &str {
    text.map(|text| text.trim_start_matches(BOM))
        .filter(|text| !text.trim().is_empty())
        .unwrap_or(EMPTY)
}

fn untouched(path: &Path, problem: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format!("{} was left as it is: {problem}", path.display()))
}

/// A file name that stands for `path`.
pub fn short_name(path: &Path) -> String {
    format!("{:.16}", Digest::of(path.as_os_str().as_encoded_bytes()).to_string())
}

pub fn write_atomically(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let folder = path.with_file_name("");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
