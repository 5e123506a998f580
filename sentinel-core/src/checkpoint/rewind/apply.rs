//! Carrying out a plan. All files are first drafted beside their places and flushed together; only
//! then does each take its place, in one step.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use host_core::scan::{Stat, State};
use host_core::sync::lock;
use rayon::prelude::*;

use super::draft::{self, Access};
use super::files::{Files, OWNER_ACCESS, Root};
use super::plan::{Original, Plan};
use super::progress::{Meter, Stage};
use super::reason::Reason;
use crate::checkpoint::store::layout::Layout;
use crate::checkpoint::store::manifest::{Entry, is_file, is_folder};
use crate::checkpoint::store::pack::Catalog;

/// Up to this many files are flushed each by itself, so as not to wait for others' writes.
const FEW_FILES: usize = 64;

pub struct Applier<'a> {
    pub root: &'a Root,
    pub layout: &'a Layout,
    pub catalog: &'a Catalog,
    pub meter: Meter<'a>,
    pub force: bool,
    /// When the plan began to look at the files.
    pub planned_at: i64,
    pub draft_prefix: String,
}

/// What became of one step for one path: `None` if all is well.
type Outcome = io::Result<Option<Reason>>;

/// One path's move, and the name of its draft.
struct Step<'a> {
    path: &'a Path,
    planned: &'a Entry,
    draft: &'a str,
    original: Option<&'a Original>,
}

impl Step<'_> {
    fn draft_path(&self) -> PathBuf {
        self.path.with_file_name(self.draft)
    }
}

struct Job<'a> {
    applier: &'a Applier<'a>,
    plan: &'a mut Plan,
    drafts: HashMap<PathBuf, String>,
}

impl Applier<'_> {
    /// Returns whether nothing failed. A path that fails is named, and the others go on.
    pub fn apply(&self, plan: &mut Plan) -> bool {
        let files = plan.moves.iter().filter(|(_, it)| is_file(&it.after));
        let drafts = files
            .enumerate()
            .map(|(n, (path, _))| (path.clone(), format!("{}{n}.tmp", self.draft_prefix)));
        let mut job = Job { applier: self, drafts: drafts.collect(), plan };

        job.downwards(
            |it| is_folder(&it.before) || is_folder(&it.after),
            |files, step| self.open_up(files, step),
        );
        job.write_drafts();
        job.check_groups();
        let goes = |it: &Entry| is_file(&it.before) && it.after == State::Absent;
        job.in_parallel(|step| goes(step.planned), |files, step| self.remove_file(files, step));
        job.upwards(
            |it| is_folder(&it.before) && !is_folder(&it.after),
            |files, step| files.remove_folder(step.path).map(|()| None),
        );
        let tick = self.meter.stage(Stage::Replacing, job.drafts.len());
        job.in_parallel(
            |step| is_file(&step.planned.after),
            |files, step| self.put_in_place(files, step).inspect(|_| tick()),
        );
        job.remove_unused_drafts();
        job.upwards(|it| is_folder(&it.after), close_up);
        !plan.left.values().any(|reason| matches!(reason, Reason::Failed(_)))
    }

    /// Makes sure that a folder is there and can be written to.
    fn open_up(&self, files: &Files<'_>, step: &Step<'_>) -> Outcome {
        match step.planned.before {
            State::Folder { mode } if mode & OWNER_ACCESS == OWNER_ACCESS => {}
            State::Folder { mode } => files.set_folder_mode(step.path, mode | OWNER_ACCESS)?,
            State::Absent => files.make_folder(step.path)?,
            _ => match self.remove_file(files, step)? {
                None => files.make_folder(step.path)?,
                left => return Ok(left),
            },
        }
        Ok(None)
    }

    fn write_draft(&self, files: &Files<'_>, step: &Step<'_>, flusher: &Flusher) -> Outcome {
        let access = match &step.planned.after {
            State::File { digest, .. } => {
                let location =
                    self.catalog.contents.get(digest).ok_or(io::ErrorKind::InvalidData)?;
                let mut contents = location.open(self.layout).map_err(|error| error.source)?;
                let (file, access) =
                    draft::write_file(files, &step.draft_path(), step.planned, &mut contents)?;
                flusher.add(file)?;
                access
            }
            _ => draft::write_link(files, &step.draft_path(), step.planned)?,
        };
        // A file that has gone is better back in some form.
        let is_dispensable = is_file(&step.planned.before) && !self.force;
        Ok((access == Access::Altered).then_some(if is_dispensable {
            Reason::Ownership
        } else {
            Reason::AccessLost
        }))
    }

    /// Whether the file or link that the plan saw, and saved, is still what is there.
    fn is_unchanged(&self, files: &Files<'_>, step: &Step<'_>) -> io::Result<bool> {
        let Some(seen) = step.planned.old.as_ref().filter(|_| is_file(&step.planned.before)) else {
            return Ok(files.look(step.path, 0)?.state == State::Absent);
        };
        let now = files.metadata(step.path).ok().map(|it| Stat::of(&it));
        Ok((now == Some(seen.stat) && seen.stat.settled_by(self.planned_at))
            || files.look(step.path, seen.stat.size)?.state == step.planned.before)
    }

    fn remove_file(&self, files: &Files<'_>, step: &Step<'_>) -> Outcome {
        if !self.is_unchanged(files, step)? {
            return Ok(Some(Reason::ChangedSince));
        }
        files.remove_file(step.path).map(|()| None)
    }

    fn put_in_place(&self, files: &Files<'_>, step: &Step<'_>) -> Outcome {
        if !self.is_unchanged(files, step)? {
            return Ok(Some(Reason::ChangedSince));
        }
        files.replace(step.path, step.draft).map(|()| None)
    }
}

/// Folders get their modes last, since one may be read-only.
fn close_up(files: &Files<'_>, Step { path, planned, .. }: &Step<'_>) -> Outcome {
    let State::Folder { mode } = planned.after else { return Ok(None) };
    let Some(wanted) =
        planned.new.as_ref().filter(|_| !is_folder(&planned.before) || planned.changes_access())
    else {
        return files.set_folder_mode(path, mode).map(|()| None);
    };
    let folder = files.open_folder(path)?;
    let access = draft::set_access(&folder, Stat::of(&folder.metadata()?), Some(wanted), mode)?;
    Ok((access == Access::Altered).then_some(Reason::AccessLost))
}

impl Job<'_> {
    fn write_drafts(&mut self) {
        let applier = self.applier;
        let tick = applier
            .meter
            .stage(Stage::Writing, self.drafts.len().saturating_sub(self.plan.links.len()));
        let flusher = Flusher::for_files(self.drafts.len());
        self.in_parallel(
            |step| is_file(&step.planned.after) && step.original.is_none(),
            |files, step| applier.write_draft(files, step, &flusher).inspect(|_| tick()),
        );
        if let Err(error) = flusher.finish() {
            self.drafts
                .keys()
                .for_each(|path| self.plan.leave(path.clone(), Reason::Failed(error.kind())));
        }

        let link = |files: &Files<'_>, step: &Step<'_>| match step.original {
            Some(Original::Present(path)) => {
                files.hard_link(path, &step.draft_path()).map(|()| None)
            }
            Some(Original::Restored(path)) => {
                match self.drafts.get(path).filter(|_| self.plan.moves.contains_key(path)) {
                    Some(draft) => files
                        .hard_link(&path.with_file_name(draft), &step.draft_path())
                        .map(|()| None),
                    None => Ok(self.plan.left.get(path).copied()),
                }
            }
            None => Ok(None),
        };
        self.note(self.outcomes(self.steps().filter(|step| step.original.is_some()), link));
    }

    /// Whatever could still make a group fail halfway has to show now.
    fn check_groups(&mut self) {
        let members = self.plan.groups.iter().flatten().filter_map(|path| self.step(path));
        let files =
            members.filter(|it| !is_folder(&it.planned.before) && !is_folder(&it.planned.after));
        self.note(self.outcomes(files, |files, step| {
            Ok((!self.applier.is_unchanged(files, step)?).then_some(Reason::ChangedSince))
        }));
        self.plan.keep_groups_whole();
    }

    fn remove_unused_drafts(&self) {
        // Renaming one name of a file onto another leaves both.
        let may_remain = |path: &PathBuf| {
            !self.plan.moves.contains_key(path) || self.plan.links.contains_key(path)
        };
        let files = self.applier.root.files();
        for (path, draft) in self.drafts.iter().filter(|(path, _)| may_remain(path)) {
            let _ = files.remove_file(&path.with_file_name(draft));
        }
    }

    fn step(&self, path: &Path) -> Option<Step<'_>> {
        self.plan.moves.get_key_value(path).map(|it| self.step_of(it))
    }

    fn step_of<'s>(&'s self, (path, planned): (&'s PathBuf, &'s Entry)) -> Step<'s> {
        let draft = self.drafts.get(path).map_or("", String::as_str);
        Step { path, planned, draft, original: self.plan.links.get(path) }
    }

    fn steps(&self) -> impl DoubleEndedIterator<Item = Step<'_>> {
        self.plan.moves.iter().map(|it| self.step_of(it))
    }

    fn downwards(
        &mut self,
        applies: impl Fn(&Entry) -> bool,
        act: impl Fn(&Files<'_>, &Step<'_>) -> Outcome,
    ) {
        self.note(self.outcomes(self.steps().filter(|it| applies(it.planned)), act));
    }

    fn upwards(
        &mut self,
        applies: impl Fn(&Entry) -> bool,
        act: impl Fn(&Files<'_>, &Step<'_>) -> Outcome,
    ) {
        self.note(self.outcomes(self.steps().rev().filter(|it| applies(it.planned)), act));
    }

    fn in_parallel(
        &mut self,
        applies: impl Fn(&Step<'_>) -> bool,
        act: impl Fn(&Files<'_>, &Step<'_>) -> Outcome + Sync,
    ) {
        let (steps, root) = (self.steps().filter(applies).collect::<Vec<_>>(), self.applier.root);
        let outcomes = steps
            .par_iter()
            .map_init(|| root.files(), |files, step| objection(step, act(files, step)));
        self.note(outcomes.flatten().collect());
    }

    fn outcomes<'s>(
        &self,
        steps: impl Iterator<Item = Step<'s>>,
        act: impl Fn(&Files<'_>, &Step<'_>) -> Outcome,
    ) -> Vec<(PathBuf, Reason)> {
        let files = self.applier.root.files();
        steps.filter_map(|step| objection(&step, act(&files, &step))).collect()
    }

    fn note(&mut self, objections: Vec<(PathBuf, Reason)>) {
        for (path, reason) in objections {
            match reason {
                Reason::AccessLost => _ = self.plan.left.insert(path, reason),
                _ => self.plan.leave(path, reason),
            }
        }
    }
}

fn objection(step: &Step<'_>, outcome: Outcome) -> Option<(PathBuf, Reason)> {
    let reason = outcome.unwrap_or_else(|error| Some(Reason::Failed(error.kind())))?;
    Some((step.path.to_owned(), reason))
}

/// Gets drafts onto the disk, so that a power cut cannot leave a file empty.
struct Flusher {
    /// A file on each file system that is to be flushed whole; `None` if each file is flushed.
    devices: Option<Mutex<HashMap<u64, File>>>,
}

impl Flusher {
    fn for_files(count: usize) -> Self {
        Self { devices: (cfg!(target_os = "linux") && count > FEW_FILES).then(Mutex::default) }
    }

    fn add(&self, file: File) -> io::Result<()> {
        let Some(devices) = &self.devices else { return Ok(rustix::fs::fsync(file)?) };
        let device = file.metadata()?.dev();
        lock(devices).entry(device).or_insert(file);
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        for file in
            self.devices.into_iter().flat_map(Mutex::into_inner).flat_map(HashMap::into_values)
        {
            rustix::fs::syncfs(file)?;
        }
        Ok(())
    }
}
