//! Ignore rules, read and matched as git does.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_ignore::glob::pattern::{Case, Mode};
use gix_ignore::glob::{Pattern, wildmatch};
use serde::{Deserialize, Serialize};

use super::error::{ScanError, if_possible, is_exhaustion};
use super::git::{Repository, Settings};
use super::open::read_whole;

/// In rising order of precedence.
pub(super) const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
/// Git's own limit.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// The ignore rules of a folder and those above it. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    case: Case,
    innermost: Option<Arc<Layer>>,
}

/// The rules that one folder adds. Of those that match, the last decides.
#[derive(Debug)]
struct Layer {
    folder: PathBuf,
    /// The files that the patterns were read from.
    texts: Vec<Vec<u8>>,
    patterns: Vec<Pattern>,
    /// The patterns without wildcards, by the name that they end in. Generated files hold thousands.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    with_wildcards: Vec<usize>,
    outer: Option<Arc<Layer>>,
}

/// What a folder's rules add to its parent's, for another process.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AddedRules {
    /// Set if they do not build on the parent's, as in a nested repository: whether case is ignored.
    afresh: Option<bool>,
    /// Outermost first, each with its folder.
    layers: Vec<(OsString, Vec<Vec<u8>>)>,
}

impl Rules {
    /// `None` if these are the same as `parent`'s.
    pub fn added_to(&self, parent: &Self) -> Option<AddedRules> {
        let mut layers = Vec::new();
        let mut rest = Self { case: self.case, innermost: self.innermost.clone() };
        while let Some(layer) = rest.innermost.clone().filter(|_| !rest.are(parent)) {
            layers.insert(0, (layer.folder.clone().into(), layer.texts.clone()));
            rest.innermost.clone_from(&layer.outer);
        }
        let builds_on_parent = rest.are(parent) && self.case == parent.case;
        let afresh = (!builds_on_parent).then_some(self.case == Case::Fold);
        (afresh.is_some() || !layers.is_empty()).then_some(AddedRules { afresh, layers })
    }

    /// The reverse of [`added_to`](Self::added_to).
    pub fn plus(&self, added: AddedRules) -> Self {
        let base = added.afresh.map_or(self.clone(), |folds| Self {
            case: if folds { Case::Fold } else { Case::Sensitive },
            innermost: None,
        });
        added.layers.into_iter().fold(base, |rules, (at, texts)| rules.layer(at.as_ref(), texts))
    }

    /// The rules that `repository` has for `root` from outside it. If they ignore the root itself,
    /// as a repository of dotfiles does, they were not written for this project and do not count.
    pub fn above(root: &Path, repository: &Repository) -> Result<Self, ScanError> {
        let Settings { case, global_ignore_file } = repository.settings()?;
        let none = Self { case, innermost: None };
        let files = global_ignore_file.into_iter().chain([repository.exclude_file()]);
        let mut rules = none.with(&repository.top, files)?;
        let mut folder = repository.top.clone();
        for name in root.strip_prefix(&repository.top).unwrap_or(Path::new("")) {
            rules = rules.inside(&folder, |_| true)?;
            folder.push(name);
            if rules.ignore(&folder, true) {
                return Ok(none);
            }
        }
        Ok(rules)
    }

    /// These rules, overridden by the ignore files of `folder`, among those that it `may_have`.
    pub fn inside(
        &self,
        folder: &Path,
        may_have: impl Fn(&str) -> bool,
    ) -> Result<Self, ScanError> {
        let files = IGNORE_FILES.into_iter().filter(|it| may_have(it)).map(|it| folder.join(it));
        self.with(folder, files.filter(|file| !file.is_symlink()))
    }

    fn with(&self, folder: &Path, files: impl Iterator<Item = PathBuf>) -> Result<Self, ScanError> {
        Ok(self.layer(folder, files.map(|file| read_rules(&file)).collect::<Result<_, _>>()?))
    }

    fn layer(&self, folder: &Path, texts: Vec<Vec<u8>>) -> Self {
        let lines = texts.iter().flat_map(|text| gix_ignore::parse(text, false));
        let patterns: Vec<_> = lines.map(|(pattern, ..)| pattern).collect();
        if patterns.is_empty() {
            return self.clone();
        }
        let (mut by_name, mut with_wildcards) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, pattern) in patterns.iter().enumerate() {
            match pattern.first_wildcard_pos {
                None => by_name.entry(name_key(&pattern.text)).or_default().push(index),
                Some(_) => with_wildcards.push(index),
            }
        }
        let (folder, outer) = (folder.to_owned(), self.innermost.clone());
        let layer = Layer { folder, texts, patterns, by_name, with_wildcards, outer };
        Self { case: self.case, innermost: Some(Arc::new(layer)) }
    }

    /// Whether these are the very same rules, and need not be asked twice.
    pub fn are(&self, other: &Self) -> bool {
        self.innermost.as_ref().map(Arc::as_ptr) == other.innermost.as_ref().map(Arc::as_ptr)
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut layers = std::iter::successors(self.innermost.as_deref(), |it| it.outer.as_deref());
        layers.find_map(|layer| layer.verdict(path, is_folder, self.case)).unwrap_or(false)
    }
}

impl Layer {
    fn verdict(&self, path: &Path, is_folder: bool, case: Case) -> Option<bool> {
        let below = path.as_os_str().as_bytes().strip_prefix(self.folder.as_os_str().as_bytes())?;
        let path = below.strip_prefix(b"/").unwrap_or(below);
        let name_at = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
        let last_match = |indexes: &Vec<usize>| {
            indexes.iter().copied().rfind(|index| {
                let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                let pattern = &self.patterns[*index];
                pattern.matches_repo_relative_path(
                    path.into(),
                    name_at,
                    Some(is_folder),
                    case,
                    mode,
                )
            })
        };
        let by_name = self.by_name.get(&name_key(path)).and_then(last_match);
        let decisive = by_name.max(last_match(&self.with_wildcards))?;
        Some(!self.patterns[decisive].mode.contains(Mode::NEGATIVE))
    }
}

fn name_key(path: &[u8]) -> Vec<u8> {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path).to_ascii_lowercase()
}

/// Empty if there is no such file, or it is something else, such as `/dev/null`.
fn read_rules(file: &Path) -> Result<Vec<u8>, ScanError> {
    use ErrorKind::{InvalidInput, NotADirectory, NotFound};
    match read_whole(file, MAX_FILE_BYTES) {
        Err(error)
            if !is_exhaustion(&error)
                && !matches!(error.kind(), NotFound | NotADirectory | InvalidInput)
                // A home folder that may not be entered, as in a container, holds no rules.
                && file.symlink_metadata().is_ok() =>
        {
            Err(ScanError::rules(file, error))
        }
        read => Ok(if_possible(read)?.unwrap_or_default()),
    }
}
