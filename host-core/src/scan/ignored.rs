//! Asking about one file, without a scan.

use std::path::Path;

use super::error::ScanError;
use super::git::Repository;
use super::rules::Rules;

/// Whether an ignore rule matches `file`, given relative to `root`, and git does not track it.
pub fn is_ignored(root: &Path, file: &Path) -> Result<bool, ScanError> {
    let whole = root.join(file);
    let repository = Repository::around(whole.parent().unwrap_or(root))?;
    let mut folder = root;
    let mut rules = Rules::default();
    if let Some(repository) = &repository {
        let (tracked, name) = repository.tracked(&whole)?;
        if tracked.contains(name) {
            return Ok(false);
        }
        // A nested repository starts the rules afresh.
        if repository.top.starts_with(root) {
            folder = &repository.top;
        }
        rules = Rules::above(folder, repository)?;
    }
    let mut path = folder.to_owned();
    for name in whole.strip_prefix(folder).unwrap_or(file) {
        rules = rules.inside(&path, |_| true)?;
        path.push(name);
        if rules.ignore(&path, path != whole) {
            return Ok(true);
        }
    }
    Ok(false)
}
