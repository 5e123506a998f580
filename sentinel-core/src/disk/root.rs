//! Which project someone means who starts in a folder inside it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::detect::{detect, is_project_root};
use crate::{DiskError, Project};

const REPOSITORY_MARKS: [&str; 3] = [".git", ".hg", ".jj"];
const WRITABLE_BY_ALL: u32 = 0o002;

impl Project {
    /// The project that `folder` is in: the nearest folder with a configuration or with checks of
    /// its own, or else `folder` itself.
    ///
    /// The search ends at the top of the repository. It never enters the user's `home`, nor a
    /// folder in which anyone may write, such as `/tmp`.
    pub fn find(
        folder: impl AsRef<Path>,
        state_home: impl AsRef<Path>,
        home: Option<&Path>,
    ) -> Result<Self, DiskError> {
        let start = Self::open(folder, state_home)?;
        let home = home.and_then(|home| home.canonicalize().ok());
        let is_open = |above: &Path| {
            let is_shared =
                above.metadata().is_ok_and(|it| it.permissions().mode() & WRITABLE_BY_ALL != 0);
            let is_home = home.as_ref().is_some_and(|home| home.starts_with(above));
            above.parent().is_some() && !is_home && !is_shared
        };
        let mut candidate = start.clone();
        while !is_top(candidate.root()) {
            if is_project_root(&candidate) {
                return Ok(candidate);
            }
            match candidate.root().parent().filter(|above| is_open(above)) {
                Some(above) => candidate = start.beside(above.to_owned()),
                None => return Ok(start),
            }
        }
        // Neither needs a manifest of its own: the projects may be in subfolders.
        let has_checks =
            |project: &Self| detect(project).is_ok_and(|it| !it.before_done.is_empty());
        let is_top_meant =
            candidate != start && (is_project_root(&candidate) || has_checks(&candidate));
        Ok(if is_top_meant { candidate } else { start })
    }
}

fn is_top(folder: &Path) -> bool {
    REPOSITORY_MARKS.iter().any(|mark| folder.join(mark).exists())
}
