//! A project's earlier states, and copies of it that have them.

use std::fs;
use std::path::Path;

use blocking::unblock;
use host_core::scan::{State, Tree};
use host_core::sync::lock;

use super::Disk;
use super::replica::{Plan, Replica};
use super::scratch::Scratch;
use crate::checkpoint::{Checkpoint, CheckpointError, CheckpointId, Contents, Origin};
use crate::project::write_durably;

/// A larger file holds no tests that a person wrote.
const MAX_TEXT_BYTES: usize = 4 << 20;

impl Disk {
    /// Has the checks judge the project as the gate would judge the run `id`, or the newest run: a
    /// failure from before it is old, and the tests from before it must not have been weakened.
    pub fn since(mut self, id: Option<CheckpointId>) -> Result<Self, CheckpointError> {
        let is_it = |it: &Checkpoint| id.map_or(it.rewind_of.is_none(), |id| it.id == id);
        let run = self.store.list()?.into_iter().find(is_it);
        let run = run.ok_or(id.map_or(CheckpointError::NoRun, CheckpointError::NotFound))?;
        (self.origin, self.label) = (Origin::Run(run.id), run.label);
        Ok(self)
    }

    /// The prompt or command of the run that is judged, if that is not this session's.
    pub(crate) fn label(&self) -> &str {
        &self.label
    }

    pub(crate) fn present(&self) -> Option<Tree> {
        lock(&self.tree).clone()
    }

    /// The files before the session's first change.
    pub(crate) async fn origin(&self) -> Option<Tree> {
        let (store, origin) = (self.store.clone(), self.origin.clone());
        unblock(move || store.tree_at(&origin)).await
    }

    /// The files before the changes that have yet to pass the gate.
    pub(crate) async fn baseline(&self) -> Option<Tree> {
        let recording = self.recording.clone();
        match unblock(move || lock(&recording).baseline()).await {
            None => self.origin().await,
            baseline => baseline,
        }
    }

    /// What has been found out about the origin; `None` if there is no origin.
    pub(crate) fn notes(&self) -> Option<String> {
        Some(fs::read_to_string(self.store.notes_file(&self.origin)?).unwrap_or_default())
    }

    /// If they cannot be kept, the same is only found out again.
    pub(crate) fn keep_notes(&self, text: &str) {
        if let Some(file) = self.store.notes_file(&self.origin) {
            let _ = write_durably(&file, &file.with_file_name(""), text.as_bytes());
        }
    }

    /// The text of each of these earlier files; empty for what is none.
    pub(crate) async fn texts(&self, files: Vec<State>) -> Option<Vec<String>> {
        let store = self.store.clone();
        let text = |contents: &Contents<'_>, state: &State| {
            let State::File { digest, .. } = state else { return String::new() };
            let bytes = contents.read(digest).ok().filter(|it| it.len() <= MAX_TEXT_BYTES);
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        let read =
            move |contents: &Contents<'_>| files.iter().map(|it| text(contents, it)).collect();
        unblock(move || store.with_contents(read).ok()).await
    }

    /// `None` if no faithful copy can be made.
    pub(crate) async fn replica(&self, plan: Plan) -> Option<Replica> {
        let (store, folder) = (self.store.clone(), self.scratch()?.to_owned());
        unblock(move || Replica::build(&plan, &folder, &store).ok()).await
    }

    /// The one folder of our state in which checks write: their reports, and the copies.
    pub(crate) fn scratch(&self) -> Option<&Path> {
        let make = || Scratch::new(&self.project, &self.session);
        Some(self.scratch.get_or_init(make).as_ref()?.path())
    }
}
