//! Which project someone means who asks for a rewind in some folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::store::layout::Layout;
use super::store::manifest::Manifest;
use super::{CheckpointError, Config, Store};
use crate::Project;
use crate::project::{names_in, resolve};

/// A project at, above or below the folder, in which a run has been made.
struct Relative {
    project: Project,
    last_run: SystemTime,
    /// Whether that run removed the project's folder, and it is still gone.
    is_removed: bool,
}

impl Store {
    /// The store that holds the runs on the files in `folder`, an absolute path that need not exist
    /// any more: its own, or else that of the nearest folder above it in the same repository, or
    /// else that of a folder below it which its last run removed.
    pub fn find(
        folder: &Path,
        state_home: &Path,
        config: impl FnOnce(&Project) -> Config,
    ) -> Result<Self, CheckpointError> {
        let own = Project::at(resolve(folder), state_home)?;
        let (folder, relatives) = (own.root(), relatives(&own)?);
        let repository =
            folder.ancestors().find(|it| it.join(".git").is_dir()).unwrap_or(Path::new("/"));
        let above = relatives.iter().find(|it| {
            folder.starts_with(it.project.root()) && it.project.root().starts_with(repository)
        });
        let removed =
            relatives.iter().filter(|it| it.is_removed && it.project.root().starts_with(folder));
        let found = above.into_iter().chain(removed).max_by_key(|it| it.last_run);
        let project = found.map_or(&own, |it| &it.project);
        Ok(Self::new(project.clone(), config(project)))
    }

    /// Fails if a folder above or below this project has a newer run than it has. Ask before a
    /// rewind that names no id, if the user may not know which folder that run was made in.
    pub fn check_has_newest_run(&self) -> Result<(), CheckpointError> {
        let newest = relatives(&self.project)?
            .into_iter()
            .max_by_key(|it| (it.last_run, it.project == self.project));
        match newest.filter(|it| it.project != self.project) {
            Some(other) => Err(CheckpointError::Elsewhere(other.project.root().to_owned())),
            None => Ok(()),
        }
    }
}

/// Those at and above the project come first, the nearest first.
fn relatives(project: &Project) -> Result<Vec<Relative>, CheckpointError> {
    let (root, all_states) = (project.root(), project.state_folder().with_file_name(""));
    let known = names_in(&all_states)?
        .into_iter()
        .filter_map(|name| Layout::root_of(&all_states.join(name)));
    let below = known.filter(|other| other.starts_with(root) && other != root);
    let folders = root.ancestors().map(PathBuf::from).chain(below);
    Ok(folders.filter_map(|folder| relative(project.beside(folder))).collect())
}

fn relative(project: Project) -> Option<Relative> {
    let layout = Layout::new(&project);
    let run = layout.ids().ok()?.into_iter().rev().find_map(|id| {
        let manifest = Manifest::load(&layout, id).unwrap_or_default();
        manifest.rewind_of.is_none().then_some((id, manifest.removed_root))
    });
    let recorded = run.and_then(|(id, _)| layout.manifest(id).metadata().ok()?.modified().ok());
    let claims = layout.peek_at_claims().ok()?.into_iter();
    let unrecorded = claims.filter(|it| it.terms.unrecorded.is_some()).map(|it| it.renewed).max();
    let may_have_removed = unrecorded.is_some() || run.is_some_and(|(_, mode)| mode.is_some());
    Some(Relative {
        last_run: recorded.max(unrecorded)?,
        is_removed: may_have_removed && !project.root().exists(),
        project,
    })
}
