//! The project as it was before a run, or before a session's first change.
//!
//! The scans are kept in `trees/`, under a checkpoint's number or a hash of the session's id. They
//! only save work: without one, less is known about a failure. An empty one says that it is lost.

use std::fs;
use std::path::PathBuf;

use host_core::scan::{Digest, Tree};

use super::store::layout::Lock;
use super::store::manifest::Manifest;
use super::{CheckpointError, CheckpointId, Store};
use crate::project::{make_private, names_in};

/// How many sessions keep their scan, and how many are at least known to have had one.
const KEPT_SESSIONS: usize = 30;
const KNOWN_SESSIONS: usize = 5000;
const SESSION: &str = "session-";
const NOTES: &str = "notes";

/// A point from which to look at what has changed.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Run(CheckpointId),
    Session(String),
}

impl Store {
    fn tree_file(&self, origin: &Origin) -> PathBuf {
        self.layout.trees.join(match origin {
            Origin::Run(id) => id.to_string(),
            Origin::Session(id) => format!("{SESSION}{}", Digest::of(id.as_bytes())),
        })
    }

    pub(crate) fn tree_at(&self, origin: &Origin) -> Option<Tree> {
        Tree::decode(&fs::read(self.tree_file(origin)).ok()?).filter(Tree::is_whole)
    }

    /// The file for what has been found out about that tree; `None` if there is no tree.
    pub(crate) fn notes_file(&self, origin: &Origin) -> Option<PathBuf> {
        let tree = self.tree_file(origin);
        tree.metadata().is_ok_and(|it| it.len() > 0).then(|| tree.with_extension(NOTES))
    }

    /// Keeps the `tree` from before the run that has just been given the number `id`.
    pub(super) fn keep_tree(
        &self,
        lock: &Lock,
        id: CheckpointId,
        session: Option<&str>,
        tree: &Tree,
    ) -> Result<(), CheckpointError> {
        let layout = &self.layout;
        make_private(&layout.trees)?;
        let (file, bytes) = (self.tree_file(&Origin::Run(id)), tree.encode());
        let _ = fs::remove_file(file.with_extension(NOTES));
        layout.write_quickly(lock, &file, &bytes)?;

        if let Some(file) =
            session.map(|id| self.tree_file(&Origin::Session(id.into()))).filter(|it| !it.exists())
        {
            let is_earlier_run = |other| {
                other != id
                    && Manifest::load(layout, other)
                        .is_ok_and(|it| it.session.as_deref() == session)
            };
            let is_first = !layout.ids()?.into_iter().any(is_earlier_run);
            layout.write_quickly(lock, &file, if is_first { &bytes } else { &[] })?;
        }
        self.drop_old_trees()
    }

    fn drop_old_trees(&self) -> Result<(), CheckpointError> {
        let (layout, mut sessions) = (&self.layout, Vec::new());
        for name in names_in(&layout.trees)? {
            let file = layout.trees.join(&name);
            let id: Option<CheckpointId> = name.split('.').next().and_then(|it| it.parse().ok());
            if id.is_some_and(|id| !layout.manifest(id).exists()) {
                let _ = fs::remove_file(file);
            } else if name.starts_with(SESSION) && file.extension().is_none() {
                sessions.extend(
                    file.metadata()
                        .ok()
                        .and_then(|it| Some((it.len() > 0, it.modified().ok()?, file))),
                );
            }
        }
        sessions.sort();
        for (newer, (has_tree, _, file)) in
            sessions.into_iter().rev().enumerate().skip(KEPT_SESSIONS)
        {
            if has_tree {
                let _ = (fs::write(&file, ""), fs::remove_file(file.with_extension(NOTES)));
            } else if newer >= KNOWN_SESSIONS {
                let _ = fs::remove_file(file);
            }
        }
        Ok(())
    }
}
