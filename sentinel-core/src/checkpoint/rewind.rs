//! Carrying out a rewind: verify, save what is there, record the undo, and only then write.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use host_core::scan::{self, State};

use super::files::{Files, OWNER_ACCESS, draft_name};
use super::layout::{Lock, ids_in, remove};
use super::manifest::{Entry, Manifest, is_file, is_folder, since_epoch};
use super::pack::{Catalog, PackWriter};
use super::plan::{Plan, half_done};
use super::report::{Reason, Report};
use super::{CheckpointError, CheckpointId, Interrupt, Rewind, Store, collect};
use crate::project::{At, open_private, sync_folder};

/// A covered file may grow to this many times the size cap, and must still be saved.
const GROWTH: u64 = 16;

pub(super) fn rewind(
    store: &Store,
    request: &Rewind,
    now: SystemTime,
) -> Result<Option<Report>, CheckpointError> {
    let layout = &store.layout;
    if !layout.check_format()? && layout.ids()?.is_empty() {
        return request.id.map_or(Ok(None), |id| Err(CheckpointError::NotFound(id)));
    }
    let lock = layout.lock(&Interrupt::default())?;
    let chosen = choose(store, request)?;
    if request.id.is_none() {
        refuse_if_overtaken(store, &lock, request, chosen.as_ref().map(|(id, _)| *id))?;
    }
    let Some((id, checkpoint)) = chosen else { return Ok(None) };
    let mut attempts = sweep(store, &lock)?;
    attempts.retain(|(_, attempt)| attempt.rewind_of == Some(id));
    let resumed = attempts.iter().flat_map(|(_, attempt)| attempt.entries.clone()).collect();

    let files = open_files(store)?;
    let mut catalog = Catalog::default();
    catalog.refresh(layout, &lock)?;
    let plan = Plan::new(&files, &checkpoint, &resumed, request.force);
    let mut job = Job { store, lock, files, catalog, plan };
    job.verify(id)?;

    let head = scan::head(store.project.root());
    let mut undo = attempts.last().map(|(undo, _)| *undo).filter(|_| !request.dry_run);
    if !request.dry_run {
        let mut finished: Vec<_> = attempts.iter().map(|(undo, _)| *undo).collect();
        if !job.plan.moves.is_empty() {
            job.save_present()?;
            let record = Manifest {
                at: since_epoch(now),
                label: format!("rewind of {id}"),
                session: request.session.clone(),
                rewind_of: Some(id),
                head: head.clone(),
                entries: job.undo_entries(resumed),
                ..Manifest::default()
            };
            let new = job.announce(&record)?;
            undo = Some(new);
            if job.apply(&draft_name(new)) {
                finished.push(new);
            }
        }
        for attempt in finished {
            // The files are written. A mark that stays costs only a needless sweep.
            let _ = remove(&layout.unfinished.join(attempt.to_string()));
        }
    }
    let head_moved = head != checkpoint.head && checkpoint.head.is_some();
    Ok(Some(Report::new(id, checkpoint.label, job.plan, undo, head_moved, request.dry_run)))
}

fn choose(
    store: &Store,
    request: &Rewind,
) -> Result<Option<(CheckpointId, Manifest)>, CheckpointError> {
    let visible = |it: &Manifest| request.session.is_none() || it.session == request.session;
    if let Some(id) = request.id {
        let manifest = Some(Manifest::load(&store.layout, id)?).filter(visible);
        return Ok(Some((id, manifest.ok_or(CheckpointError::NotFound(id))?)));
    }
    // A damaged record is an error here: passing over it would rewind some other run.
    for id in store.layout.ids()?.into_iter().rev() {
        let manifest = Manifest::load(&store.layout, id)?;
        if manifest.rewind_of.is_none() && visible(&manifest) {
            return Ok(Some((id, manifest)));
        }
    }
    Ok(None)
}

/// The newest checkpoint is not the newest run if a later one was killed or is still open.
fn refuse_if_overtaken(
    store: &Store,
    lock: &Lock,
    request: &Rewind,
    previous: Option<CheckpointId>,
) -> Result<(), CheckpointError> {
    for run in store.layout.leased(lock)?.unrecorded {
        let visible = request.session.is_none() || run.session == request.session;
        // A run that asks for a rewind means the run before itself.
        let is_caller = !run.killed && run.process == std::process::id();
        if visible && !is_caller && previous.is_none_or(|id| id.0 <= run.after) {
            let (label, killed) = (run.label, run.killed);
            return Err(CheckpointError::Unrecorded { label, killed, previous });
        }
    }
    Ok(())
}

fn open_files(store: &Store) -> Result<Files, CheckpointError> {
    let root = store.project.root();
    Ok(Files::open(root, store.config.limits.max_file_bytes.saturating_mul(GROWTH)).at(root)?)
}

/// Removes the drafts that killed rewinds left in the project, and gives those rewinds.
pub(super) fn sweep(
    store: &Store,
    _: &Lock,
) -> Result<Vec<(CheckpointId, Manifest)>, CheckpointError> {
    let mut attempts = Vec::new();
    for id in ids_in(&store.layout.unfinished)? {
        let Ok(attempt) = Manifest::load(&store.layout, id) else {
            remove(&store.layout.unfinished.join(id.to_string()))?;
            continue;
        };
        let files = open_files(store)?;
        let folders: BTreeSet<_> = attempt.entries.keys().filter_map(|it| it.parent()).collect();
        for folder in folders {
            let _ = files.remove_file(&folder.join(draft_name(id)));
        }
        attempts.push((id, attempt));
    }
    Ok(attempts)
}

struct Job<'a> {
    store: &'a Store,
    lock: Lock,
    files: Files,
    catalog: Catalog,
    plan: Plan,
}

impl Job<'_> {
    /// Reads every copy that is needed, so that damage shows before any file is touched.
    fn verify(&mut self, id: CheckpointId) -> Result<(), CheckpointError> {
        let layout = &self.store.layout;
        for (path, planned) in &self.plan.moves {
            let State::File { digest, .. } = &planned.after else { continue };
            if self.catalog.read(layout, digest)?.is_some() {
                continue;
            }
            // Drop the bad copy, or later snapshots would go on relying on it.
            let leased = layout.leased(&self.lock)?.packs;
            let pack = self.catalog.contents.get(digest).map(|it| it.pack.to_string());
            let packs: HashSet<_> = pack.filter(|it| !leased.contains(it)).into_iter().collect();
            let _ = collect::rewrite(layout, &self.lock, &mut self.catalog, &packs, |_| true);
            return Err(CheckpointError::Damaged { id, path: path.clone() });
        }
        Ok(())
    }

    /// Makes sure of a sound, durable copy of every file that is about to go.
    fn save_present(&mut self) -> Result<(), CheckpointError> {
        let layout = &self.store.layout;
        let pack = PackWriter::new(layout, &self.lock);
        let mut changed = Vec::new();
        for (path, planned) in &self.plan.moves {
            let State::File { digest, .. } = &planned.before else { continue };
            if self.catalog.read(layout, digest)?.is_none() {
                match self.files.read(path) {
                    (now, contents) if now == planned.before => {
                        pack.add(digest, &contents).at(&layout.scratch)?;
                    }
                    _ => changed.push(path.clone()),
                }
            }
        }
        pack.finish(&mut self.catalog)?;
        changed.into_iter().for_each(|path| self.leave(path, Reason::ChangedSince));
        Ok(())
    }

    /// The moves of this attempt and of earlier ones, so that one undo takes back all.
    fn undo_entries(&self, mut entries: BTreeMap<PathBuf, Entry>) -> BTreeMap<PathBuf, Entry> {
        for (path, planned) in &self.plan.moves {
            if !entries.get(path).is_some_and(|earlier| half_done(earlier, &planned.before)) {
                entries.insert(path.clone(), planned.clone());
            }
        }
        entries
    }

    /// Records the undo checkpoint, marked as unfinished.
    fn announce(&self, record: &Manifest) -> Result<CheckpointId, CheckpointError> {
        let layout = &self.store.layout;
        let id = layout.next_id(&self.lock)?;
        open_private(&layout.unfinished.join(id.to_string()))?;
        sync_folder(&layout.unfinished)?;
        record.save(layout, &self.lock, id)?;
        Ok(id)
    }

    /// Returns whether nothing failed. A path that fails is named, and the others go on.
    fn apply(&mut self, draft: &str) -> bool {
        let paths: Vec<_> = self.plan.moves.keys().cloned().collect();
        self.each(paths.iter(), Self::open_up);
        self.each(paths.iter().rev(), Self::clear);
        self.each(paths.iter(), |job, path, planned| job.create(path, planned, draft));
        self.each(paths.iter().rev(), Self::close_up);
        !self.plan.left.values().any(|reason| matches!(reason, Reason::Failed(_)))
    }

    /// `act` returns false if the path is no longer as planned.
    fn each<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p PathBuf>,
        act: impl Fn(&Self, &Path, &Entry) -> io::Result<bool>,
    ) {
        for path in paths {
            let Some(planned) = self.plan.moves.get(path) else { continue };
            match act(self, path, planned) {
                Ok(true) => {}
                Ok(false) => self.leave(path.clone(), Reason::ChangedSince),
                Err(error) => self.leave(path.clone(), Reason::Failed(error.kind())),
            }
        }
    }

    fn leave(&mut self, path: PathBuf, reason: Reason) {
        self.plan.moves.remove(&path);
        self.plan.left.insert(path, reason);
    }

    fn open_up(&self, path: &Path, planned: &Entry) -> io::Result<bool> {
        if let State::Folder { mode } = planned.before
            && mode & OWNER_ACCESS != OWNER_ACCESS
        {
            self.files.set_folder_mode(path, mode | OWNER_ACCESS)?;
        }
        Ok(true)
    }

    /// Removes what cannot be replaced in one step.
    fn clear(&self, path: &Path, planned: &Entry) -> io::Result<bool> {
        if is_folder(&planned.before) && !is_folder(&planned.after) {
            self.files.remove_folder(path)?;
        } else if is_file(&planned.before) && !is_file(&planned.after) {
            if self.files.state(path) != planned.before {
                return Ok(false);
            }
            self.files.remove_file(path)?;
        }
        Ok(true)
    }

    fn create(&self, path: &Path, planned: &Entry, draft: &str) -> io::Result<bool> {
        let contents = match &planned.after {
            State::File { digest, .. } => {
                let read = self.catalog.read(&self.store.layout, digest);
                read.map_err(|error| error.source)?.ok_or(io::ErrorKind::InvalidData)?
            }
            State::Link(_) => Vec::new(),
            State::Folder { .. } if !is_folder(&planned.before) => {
                return self.files.make_folder(path).map(|()| true);
            }
            _ => return Ok(true),
        };
        let expected = if is_file(&planned.before) { &planned.before } else { &State::Absent };
        self.files.replace(path, expected, (&planned.after, &contents), draft)
    }

    /// Folders get their modes last, since one may be read-only.
    fn close_up(&self, path: &Path, planned: &Entry) -> io::Result<bool> {
        if let State::Folder { mode } = planned.after {
            self.files.set_folder_mode(path, mode)?;
        }
        Ok(true)
    }
}
