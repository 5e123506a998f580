//! A session's moments as calls on a [`Recorder`], and what to do when those fail.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use host_core::scan::{Omission, Stat, Tree};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{
    Change, CheckpointError, CheckpointId, Config, Origin, ParkingTicket, Recorder, ScanError,
    State, Store,
};
use crate::products::{is_scratch, looks_generated};
use crate::{Changed, Moment, Scan};

#[derive(Debug)]
pub(super) struct Recording {
    recorder: Recorder,
    /// The host's settings, which the project's configuration overrides for each run.
    config: Config,
    /// Whether checkpoints are taken. They are not before the first prompt.
    saving: bool,
    /// Whether the latest scan worked.
    sound: bool,
    warning: Option<String>,
    /// Whether file events have stood in for a walk since the last [`Moment::Recheck`].
    has_relied_on_events: bool,
    baseline: Baseline,
}

/// The run at whose prompt all changes had last passed the gate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Baseline {
    Unknown,
    /// The present run, which has no checkpoint yet.
    ThisRun,
    Checkpoint(u64),
}

/// What the next process needs to go on with a recording.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parked {
    /// Absent if the run has been given up.
    ticket: Option<ParkingTicket>,
    saving: bool,
    sound: bool,
    baseline: Baseline,
}

type Changes = Result<Vec<Change>, CheckpointError>;

/// Whether a change is to one of `only`, or to a folder made for one.
fn within(only: Option<&BTreeSet<PathBuf>>, change: &Change) -> bool {
    only.is_none_or(|files| files.iter().any(|file| file.starts_with(&change.path)))
}

/// Not what a running program keeps for itself, which changes whatever the agent does.
fn may_be_input(path: &Path) -> bool {
    let is_database =
        path.extension().is_some_and(|it| it == "db" || it == "sqlite" || it == "sqlite3");
    !is_database && !is_scratch(path)
}

/// Whether `path` holds machine code: ELF, or Mach-O for one processor or for several.
fn is_compiled(path: &Path) -> bool {
    const MAGIC: [&[u8; 4]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && MAGIC.contains(&&start)
}

impl Recording {
    pub fn new(recorder: Recorder, config: Config) -> Self {
        let baseline = Baseline::Unknown;
        Self {
            recorder,
            config,
            saving: false,
            sound: false,
            warning: None,
            has_relied_on_events: false,
            baseline,
        }
    }

    /// Unless it `keeps_run`, the next process begins another.
    pub fn park(&mut self, keeps_run: bool) -> Parked {
        let ticket = keeps_run.then(|| self.recorder.park()).flatten();
        Parked { ticket, saving: self.saving, sound: self.sound, baseline: self.baseline }
    }

    /// Whether the run goes on where it was.
    pub fn unpark(&mut self, parked: &Parked, config: &crate::Config) -> bool {
        self.recorder.configure(self.config.clone().following(config));
        let goes_on = parked.ticket.as_ref().and_then(|it| self.recorder.unpark(it)).is_some();
        if goes_on {
            (self.saving, self.sound) = (parked.saving, parked.sound);
        }
        if goes_on || matches!(parked.baseline, Baseline::Checkpoint(_)) {
            self.baseline = parked.baseline;
        }
        goes_on
    }

    /// What the next scan finds may be the user's work as well as that of the open calls.
    pub fn doubt_open_calls(&mut self) {
        self.recorder.is_overdue = true;
    }

    /// The files before the changes that have yet to pass the gate.
    pub fn baseline(&self) -> Option<Tree> {
        match self.baseline {
            Baseline::Unknown => None,
            Baseline::ThisRun => self.recorder.first_tree().filter(|it| it.is_whole()).cloned(),
            Baseline::Checkpoint(id) => self.store().tree_at(&Origin::Run(CheckpointId(id))),
        }
    }

    pub fn scan(&mut self, moment: Moment, background: bool) -> Scan {
        self.recorder.background = background && self.saving;
        if !matches!(moment, Moment::Prompt { .. }) {
            self.heed_interrupt();
        }
        let follows_checks = matches!(moment, Moment::AfterChecks);
        let changes = match moment {
            Moment::Prompt { label, at, config, is_verified } => {
                self.recorder.configure(self.config.clone().following(&config));
                self.recorder.follow_events();
                self.recorder.begin(&label, at);
                self.saving = config.checkpoints;
                let changes = self.snapshot(&|_| false, false);
                self.baseline = match self.baseline {
                    _ if is_verified && self.saving => Baseline::ThisRun,
                    earlier @ Baseline::Checkpoint(_) if !is_verified => earlier,
                    _ => Baseline::Unknown,
                };
                changes
            }
            Moment::Before { file, is_call } => {
                if let Some(file) = file {
                    let covered = self.recorder.cover(&file);
                    self.recorder.focus(&covered);
                } else if is_call {
                    self.recorder.trust_events();
                }
                self.snapshot(&|_| false, true)
            }
            Moment::Also { file, only } => self.join_span(file.as_deref(), only.as_ref()),
            Moment::AfterTools { only } => {
                match &only {
                    Some(files) => self.recorder.focus(files),
                    None => self.recorder.trust_events(),
                }
                self.record(&|it| within(only.as_ref(), it), only.is_none())
            }
            // Any other file may have been saved by the user while the checks ran.
            Moment::AfterChecks => {
                // These were the checks after an edit. A walk would take what events have lacked for the user's.
                if self.has_relied_on_events {
                    self.recorder.trust_events();
                }
                self.record(&|it| it.is_file() && looks_generated(&it.path), false)
            }
            Moment::Recheck => self.recheck(background),
            Moment::Settled => {
                let changes = self.recorder.look();
                if self.saving {
                    self.finish();
                }
                changes
            }
        };
        self.recorder.background = false;
        self.sound = changes.is_ok();
        let by_events = self.recorder.went_by_events();
        self.has_relied_on_events |= by_events;
        if let (Baseline::ThisRun, Some(id)) = (self.baseline, self.recorder.id()) {
            self.baseline = Baseline::Checkpoint(id.0);
        }
        let changes = changes.unwrap_or_default();
        let files = || changes.iter().filter(|change| change.is_file());
        let is_ignored_input = |change: &&Change| {
            let is_ignored =
                [&change.before, &change.after].contains(&&State::Unrecorded(Omission::Ignored));
            is_ignored && !change.is_file() && may_be_input(&change.path)
        };
        // A linker makes its program anew, even where an older build had left one.
        let root = self.store().project().root();
        let is_built = |change: &Change| follows_checks && is_compiled(&root.join(&change.path));
        let created = files().filter(|change| change.before == State::Absent || is_built(change));
        Scan {
            changed: match self.whole_tree() {
                Some(_) => files().map(|change| &change.path).collect(),
                None => Changed::Unknown,
            },
            created: created.map(|change| change.path.clone()).collect(),
            ignored: changes.iter().filter(is_ignored_input).map(|it| it.path.clone()).collect(),
            by_events,
            warning: self.warning.take(),
        }
    }

    /// The ignored files that a check may read.
    pub fn ignored_files(&self) -> Option<Vec<(PathBuf, Stat)>> {
        let mut files = self.recorder.ignored_files()?;
        files.retain(|(path, _)| may_be_input(path));
        Some(files)
    }

    pub fn whole_tree(&self) -> Option<Tree> {
        self.recorder.tree().filter(|_| self.sound && !self.recorder.is_narrowed()).cloned()
    }

    /// The store, with the settings of the present run.
    pub fn store(&self) -> &Store {
        self.recorder.store()
    }

    /// Fails if the store lacks something that the run has done, so that it would not be the newest.
    pub fn before_rewind(&mut self) -> Result<(), CheckpointError> {
        if self.saving { self.recorder.catch_up() } else { Ok(()) }
    }

    /// The rewind has its own checkpoint, so its changes belong to no run.
    pub fn after_rewind(&mut self, now: SystemTime) {
        if self.recorder.tree().is_some() {
            let _ = self.recorder.look();
        }
        self.recorder.split(now);
    }

    /// After a snapshot has missed its deadline, the run makes do with what that had saved.
    fn heed_interrupt(&mut self) {
        if self.recorder.interrupt().take() {
            self.recorder.narrow();
        }
    }

    /// One more call is about to write `file`, or any file, while others write `only` these, or any.
    fn join_span(&mut self, file: Option<&Path>, only: Option<&BTreeSet<PathBuf>>) -> Changes {
        if let Some(file) = file {
            let is_unsaved = |file: &PathBuf, this: &Self| match only {
                Some(edited) => !edited.contains(file),
                None => !this.is_covered(file),
            };
            let Some(file) = self.recorder.cover(file).filter(|file| is_unsaved(file, self)) else {
                return Ok(Vec::new());
            };
            self.recorder.focus([&file]);
        } else {
            self.recorder.trust_events();
        }
        self.snapshot(&|it| within(only, it), true)
    }

    /// Walks the tree. What has changed without an event may be the run's work, or anyone's.
    fn recheck(&mut self, background: bool) -> Changes {
        self.has_relied_on_events = false;
        self.recorder.trust_events();
        let reported = self.recorder.look()?;
        let mut changes = if background { reported } else { Vec::new() };
        if self.recorder.went_by_events() {
            self.recorder.is_overdue = true;
            changes.extend(self.recorder.look_amid(|_| true)?);
            if self.saving && !changes.is_empty() {
                self.recorder.catch_up()?;
            }
        }
        Ok(changes)
    }

    fn is_covered(&self, file: &Path) -> bool {
        self.recorder.tree().is_some_and(|tree| !matches!(tree.get(file), State::Unrecorded(_)))
    }

    fn snapshot(&mut self, ours: &dyn Fn(&Change) -> bool, opens_span: bool) -> Changes {
        let result = if self.saving {
            self.recorder.snapshot_amid(ours, opens_span)
        } else {
            self.recorder.look()
        };
        match result {
            Err(
                error @ (CheckpointError::Home(_)
                | CheckpointError::Scan(ScanError::TooManyFiles(_))),
            ) if !self.recorder.is_narrowed() => {
                self.narrowed_because(&error);
                self.recorder.narrow();
                self.snapshot(ours, opens_span)
            }
            // The gate needs to know what changes even when nothing can be saved.
            Err(error) if self.saving => {
                self.cannot_save(&error);
                self.heed_interrupt();
                let changes = self.recorder.look_amid(ours);
                if opens_span {
                    self.recorder.open_span_anyway();
                }
                changes
            }
            Ok(changes) if self.saving && opens_span => {
                self.warning =
                    self.warning.take().or_else(|| Some(self.recorder.left_out()?.to_string()));
                Ok(changes)
            }
            result => result,
        }
    }

    fn record(&mut self, ours: &dyn Fn(&Change) -> bool, anywhere: bool) -> Changes {
        if !self.saving {
            let changes = self.recorder.look();
            self.recorder.cache_tree();
            return changes;
        }
        let was_narrowed = self.recorder.is_narrowed();
        let result = self.recorder.record_span(ours, anywhere);
        match &result {
            Err(error) => self.cannot_save(error),
            Ok(_) if self.recorder.is_narrowed() && !was_narrowed => {
                self.narrowed_because(&"the project has outgrown the limits of a snapshot");
            }
            Ok(_) => {}
        }
        result
    }

    fn finish(&mut self) {
        if let Err(error) = self.recorder.finish() {
            return self.cannot_save(&error);
        }
        // Caches change in most runs, and a run that is narrowed has said so already.
        if let Some(mut uncovered) = self.recorder.uncovered().filter(|it| !it.lost.is_empty()) {
            (uncovered.caches, uncovered.incomplete) = (Vec::new(), false);
            self.warning = Some(uncovered.to_string());
        }
    }

    fn narrowed_because(&mut self, reason: &dyn std::fmt::Display) {
        if self.saving {
            self.warning = Some(format!(
                "Checkpoints cover only files written by the edit tools, and any already saved: {reason}."
            ));
        }
    }

    fn cannot_save(&mut self, error: &CheckpointError) {
        // The name of a scratch file would make each of these a new warning.
        let cause = match error {
            CheckpointError::Disk(error) => error.source.kind().to_string(),
            CheckpointError::Scan(ScanError::Keep(error)) => error.kind().to_string(),
            error => error.to_string(),
        };
        self.warning = Some(format!(
            "A checkpoint could not be saved, so this run may not be fully rewindable: {cause}."
        ));
    }
}
