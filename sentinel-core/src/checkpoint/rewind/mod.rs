//! A rewind from start to end: verify, save what is there, record the undo, and only then write.

mod apply;
mod draft;
mod earlier;
mod entry;
pub(super) mod files;
mod hard_links;
mod listings;
mod merge;
mod narrow;
mod plan;
mod planner;
pub(super) mod progress;
pub(super) mod reason;
pub(super) mod report;
mod together;
mod writers;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use host_core::scan::{self, Omission, State};
use rayon::prelude::*;

use super::selection::Selection;
use super::store::layout::{Lock, ids_in, remove};
use super::store::manifest::{Entry, Manifest, since_epoch};
use super::store::pack::{Catalog, PackWriter};
use super::{CheckpointError, CheckpointId, Rewind, Store};
use crate::DiskError;
use crate::project::{At, open_private, sync_folder};
use apply::Applier;
use draft::draft_prefix;
use earlier::Earlier;
use entry::half_done;
use files::{Files, OWNER_ACCESS, Root};
use plan::Plan;
use planner::Planner;
use progress::{Meter, Stage};
use reason::Reason;
use report::Report;

/// `attempts` are the rewinds that did not finish, as [`sweep`] gives them.
pub(super) fn rewind(
    store: &Store,
    lock: Lock,
    mut attempts: Vec<(CheckpointId, Manifest)>,
    request: &Rewind,
    now: SystemTime,
    meter: Meter<'_>,
) -> Result<Option<Report>, CheckpointError> {
    let (layout, root_path) = (&store.layout, store.project.root());
    let Some((id, checkpoint)) = choose(store, &lock, request)? else { return Ok(None) };
    let selection = Selection::of(store, id, &checkpoint, &request.paths)?;
    // An attempt that reached further stays unfinished, for a rewind that does too.
    let is_within = |path: &PathBuf| selection.covers(path) || selection.lies_in(path);
    attempts.retain(|(_, it)| it.rewind_of == Some(id) && it.entries.keys().all(is_within));
    let resumed = attempts.iter().flat_map(|(_, attempt)| attempt.entries.clone()).collect();

    let (root, planned_at) = (Root::open(root_path).at(root_path)?, scan::nanos(SystemTime::now()));
    let needs_proof = checkpoint.rewind_of.is_none() && data_has_gone(store, id, &checkpoint)?;
    let mut catalog = Catalog::default();
    catalog.refresh(layout, &lock)?;
    let planner = Planner {
        store,
        root: &root,
        checkpoint: &checkpoint,
        resumed: &resumed,
        catalog: &catalog,
        request,
        selection: &selection,
        earlier: &Earlier::of(store, id)?,
        needs_proof,
    };
    let plan = planner.plan(meter).at(root_path)?;
    let mut job = Job { store, lock, root, catalog, plan, meter };
    job.verify(id)?;

    let head = scan::head(root_path);
    let mut undo = attempts.last().map(|(undo, _)| *undo).filter(|_| !request.dry_run);
    if !request.dry_run {
        let mut finished: Vec<_> = attempts.iter().map(|(undo, _)| *undo).collect();
        job.provide_root(checkpoint.removed_root)?;
        if !job.plan.moves.is_empty() {
            job.save_present()?;
            let record = Manifest {
                at: since_epoch(now),
                began: planned_at,
                label: format!("rewind of {id}"),
                session: request.session.clone(),
                rewind_of: Some(id),
                in_part: !selection.is_everything()
                    || !job.plan.merged.is_empty()
                    || attempts.iter().any(|(_, attempt)| attempt.in_part),
                head: head.clone(),
                entries: job.undo_entries(resumed),
                ..Manifest::default()
            };
            let new = job.announce(&record)?;
            undo = Some(new);
            let (root, catalog, force) = (&job.root, &job.catalog, request.force);
            let applier = Applier {
                root,
                layout,
                catalog,
                meter,
                force,
                planned_at,
                draft_prefix: draft_prefix(new),
            };
            if applier.apply(&mut job.plan) {
                finished.push(new);
            }
        }
        for attempt in finished {
            // The files are written. A mark that stays costs only a needless sweep.
            let _ = remove(&layout.unfinished.join(attempt.to_string()));
        }
    }
    let is_in_the_way = request.id.is_none() && !checkpoint.is_restorable();
    let previous = is_in_the_way.then(|| newest_run(store, request, Some(id)).ok()?).flatten();
    Ok(Some(Report {
        undo,
        head_moved: head != checkpoint.head && checkpoint.head.is_some(),
        previous: previous.map(|(id, _)| id),
        by_path: !selection.is_everything(),
        ..Report::new(id, checkpoint.label, job.plan, request.dry_run)
    }))
}

type Chosen = Result<Option<(CheckpointId, Manifest)>, CheckpointError>;

pub(super) fn choose(store: &Store, lock: &Lock, request: &Rewind) -> Chosen {
    if let Some(id) = request.id {
        let manifest =
            Some(Manifest::load(&store.layout, id)?).filter(|it| request.sees(&it.session));
        return Ok(Some((id, manifest.ok_or(CheckpointError::NotFound(id))?)));
    }
    let newest = newest_run(store, request, None)?;
    let previous = newest.as_ref().map(|(id, _)| *id);
    // The newest checkpoint is not the newest run if a later one is still open.
    for claim in store.layout.claims(lock)? {
        if let Some(open) = claim.terms.unrecorded.filter(|it| request.sees(&it.session))
            && previous.is_none_or(|id| id.0 <= open.after && Some(id.0) != claim.terms.checkpoint)
        {
            return Err(CheckpointError::Unrecorded { label: open.label, previous });
        }
    }
    Ok(newest)
}

fn newest_run(store: &Store, request: &Rewind, before: Option<CheckpointId>) -> Chosen {
    for id in store.layout.ids()?.into_iter().rev().filter(|id| before.is_none_or(|it| *id < it)) {
        // A damaged record is an error here: passing over it would rewind some other run.
        let manifest = Manifest::load(&store.layout, id)?;
        if manifest.rewind_of.is_none() && request.sees(&manifest.session) {
            return Ok(Some((id, manifest)));
        }
    }
    Ok(None)
}

impl Rewind {
    fn sees(&self, session: &Option<String>) -> bool {
        self.session.is_none() || self.session == *session
    }
}

/// Whether run `id` or a later one has removed uncovered data.
fn data_has_gone(
    store: &Store,
    id: CheckpointId,
    checkpoint: &Manifest,
) -> Result<bool, DiskError> {
    let has_lost = |run: &Manifest| {
        let removed_ignored_folder =
            || run.entries.values().any(|it| it.lost_entries == Some(Omission::Ignored));
        run.lost_data || (!run.surveyed && removed_ignored_folder())
    };
    let mut later = store.layout.ids()?.into_iter().filter(|later| *later > id);
    Ok(has_lost(checkpoint)
        || later.any(|id| Manifest::load(&store.layout, id).is_ok_and(|it| has_lost(&it))))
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
        let root = Root::open(store.project.root()).at(store.project.root())?;
        let (files, prefix) = (root.files(), draft_prefix(id));
        let folders: BTreeSet<_> = attempt.entries.keys().filter_map(|it| it.parent()).collect();
        for folder in folders {
            let names = files.names(folder).into_iter().flatten();
            for draft in names.filter(|name| name.as_bytes().starts_with(prefix.as_bytes())) {
                let _ = files.remove_file(&folder.join(draft));
            }
        }
        attempts.push((id, attempt));
    }
    Ok(attempts)
}

struct Job<'a> {
    store: &'a Store,
    lock: Lock,
    root: Root,
    catalog: Catalog,
    plan: Plan,
    meter: Meter<'a>,
}

impl Job<'_> {
    /// Reads every copy that is needed, so that damage shows before any file is touched.
    fn verify(&mut self, id: CheckpointId) -> Result<(), CheckpointError> {
        let layout = &self.store.layout;
        let stored = self.plan.moves.par_iter().filter(|it| !self.plan.merged.contains_key(it.0));
        let damaged = stored.find_map_first(|(path, planned)| {
            let State::File { digest, .. } = &planned.after else { return None };
            self.catalog
                .is_sound(layout, digest)
                .map(|sound| (!sound).then_some((path, digest)))
                .transpose()
        });
        let Some((path, digest)) = damaged.transpose()? else { return Ok(()) };
        self.catalog.distrust(layout, &self.lock, digest);
        Err(CheckpointError::Damaged { id, path: path.clone() })
    }

    /// Makes the project's folder again if it has gone, with the `mode` that the run found.
    fn provide_root(&mut self, mode: Option<u32>) -> Result<(), DiskError> {
        let path = self.store.project.root();
        if !self.root.exists() && (mode.is_some() || !self.plan.moves.is_empty()) {
            fs::create_dir_all(path).at(path)?;
            if let Some(mode) = mode {
                fs::set_permissions(path, Permissions::from_mode(mode | OWNER_ACCESS)).at(path)?;
            }
            self.root = Root::open(path).at(path)?;
        }
        Ok(())
    }

    /// Makes sure of a sound, durable copy of every file that is about to go, and of each merge.
    fn save_present(&mut self) -> Result<(), CheckpointError> {
        let layout = &self.store.layout;
        let (pack, tick) = (
            PackWriter::new(layout, &self.lock),
            self.meter.stage(Stage::Saving, self.plan.moves.len()),
        );
        // Gives the path of a file that is no longer as planned.
        let save = |files: &mut Files<'_>, (path, planned): (&PathBuf, &Entry)| {
            tick();
            let (State::File { digest, .. }, Some(seen)) = (&planned.before, &planned.old) else {
                return Ok(None);
            };
            let is_saved = self.catalog.is_sound(layout, digest)?
                || match files.open_file(path) {
                    Ok(file) => {
                        pack.add_from(digest, &mut file.take(seen.stat.size)).at(&layout.scratch)?
                    }
                    Err(_) => false,
                };
            Ok((!is_saved).then(|| path.clone()))
        };
        let changed = self.plan.moves.par_iter().map_init(|| self.root.files(), save);
        let changed: Vec<_> =
            changed.filter_map(Result::transpose).collect::<Result<_, DiskError>>()?;
        drop(tick);
        for (digest, bytes) in self.plan.merged.values() {
            if !self.catalog.is_sound(layout, digest)? {
                pack.add(digest, bytes).at(&layout.scratch)?;
            }
        }
        pack.finish(&mut self.catalog, &self.lock)?;
        changed.into_iter().for_each(|path| self.plan.leave(path, Reason::ChangedSince));
        self.plan.keep_groups_whole();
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
}
