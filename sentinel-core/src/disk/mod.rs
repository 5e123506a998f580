//! The [`Workspace`] of a project on this machine.

mod caches;
mod dependencies;
pub(crate) mod elsewhere;
mod files;
mod history;
mod log;
mod neighbours;
mod recording;
mod replica;
mod reports;
mod repository;
mod root;
mod scratch;
mod tripwire;
mod ways_back;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use blocking::unblock;
use host_core::async_trait;
use host_core::scan::Tree;
use host_core::sync::lock;

use crate::checkpoint::{self, Checkpoint, CheckpointError, Interrupt, Report, Rewind, Store};
use crate::project::{make_private, open_private, write_durably};
use crate::{Files, Log, Moment, Project, Scan, TreeId, Workspace};
pub(crate) use neighbours::Neighbours;
pub(crate) use recording::Parked;
use recording::Recording;
pub(crate) use replica::{Plan, Replica, Version};
pub(crate) use tripwire::Tripwire;
pub(crate) use ways_back::WaysBack;

const MEMORY_FILE: &str = "memory.json";

/// A project on this machine's disk, with checkpoints, logs and known failures in its state folder.
/// Scans and rewinds run on a pool of threads, so they hold up no async task.
#[derive(Debug)]
pub struct Disk {
    project: Project,
    session: String,
    store: Store,
    interrupt: Interrupt,
    background: AtomicBool,
    recording: Arc<Mutex<Recording>>,
    /// The latest scan, if it saw the whole tree.
    tree: Arc<Mutex<Option<Tree>>>,
    /// What a failure is old for, if it was there already.
    origin: checkpoint::Origin,
    label: String,
    scratch: OnceLock<Option<scratch::Scratch>>,
}

impl Disk {
    /// `session` marks this session's checkpoints, so that its agent sees no others.
    pub fn new(project: Project, session: impl Into<String>, config: checkpoint::Config) -> Self {
        let (store, session) = (Store::new(project.clone(), config.clone()), session.into());
        let recorder = store.recorder().session(&session);
        Self {
            project,
            origin: checkpoint::Origin::Session(session.clone()),
            label: String::new(),
            scratch: OnceLock::new(),
            session,
            store,
            interrupt: recorder.interrupt(),
            background: AtomicBool::default(),
            recording: Arc::new(Mutex::new(Recording::new(recorder, config))),
            tree: Arc::default(),
        }
    }

    /// The project.
    pub fn project(&self) -> &Project {
        &self.project
    }

    pub(crate) fn session(&self) -> &str {
        &self.session
    }

    /// The store, for reading without waiting for a scan.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) async fn park(&self, keeps_run: bool) -> Parked {
        match self.scratch.get() {
            _ if !keeps_run => {
                drop(std::fs::remove_dir_all(scratch::parked_builds(&self.project, &self.session)))
            }
            Some(Some(scratch)) => scratch.park(&self.project, &self.session),
            _ => {}
        }
        let recording = self.recording.clone();
        unblock(move || lock(&recording).park(keeps_run)).await
    }

    /// Whether the run goes on where it was.
    pub(crate) fn unpark(&self, parked: &Parked, config: &crate::Config) -> bool {
        let mut recording = lock(&self.recording);
        let goes_on = recording.unpark(parked, config);
        *lock(&self.tree) = recording.whole_tree();
        goes_on
    }

    pub(crate) fn doubt_open_calls(&self) {
        lock(&self.recording).doubt_open_calls();
    }

    pub(crate) async fn checkpoints(&self) -> Result<Vec<Checkpoint>, CheckpointError> {
        let store = self.store.clone();
        unblock(move || store.list()).await
    }

    pub(crate) async fn rewind(
        &self,
        request: Rewind,
        now: SystemTime,
    ) -> Result<Option<Report>, CheckpointError> {
        let recording = self.recording.clone();
        unblock(move || {
            let mut recording = lock(&recording);
            // A named checkpoint does not depend on the record of the present run.
            recording.before_rewind().or_else(|error| request.id.map(drop).ok_or(error))?;
            let report = recording.store().rewind(&request, now)?;
            if report.as_ref().is_some_and(|report| report.undo.is_some()) {
                recording.after_rewind(now);
            }
            Ok(report)
        })
        .await
    }
}

impl Files for Disk {
    fn read(&self, path: &str) -> Option<String> {
        self.project.read(path)
    }

    fn exists(&self, path: &str) -> bool {
        self.project.exists(path)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.project.list(folder)
    }

    fn folders(&self, folder: &str) -> Vec<String> {
        self.project.folders(folder)
    }
}

#[async_trait]
impl Workspace for Disk {
    fn root(&self) -> &Path {
        self.project.root()
    }

    async fn scan(&self, moment: Moment) -> Scan {
        let (recording, tree) = (self.recording.clone(), self.tree.clone());
        let background = self.background.swap(false, SeqCst);
        let scan = unblock(move || {
            let mut recording = lock(&recording);
            let scan = recording.scan(moment, background);
            *lock(&tree) = recording.whole_tree();
            scan
        });
        // A checkpoint that is half made when the caller loses patience must still be finished.
        let mut scan = Detached(Some(scan));
        match &mut scan.0 {
            Some(task) => task.await,
            None => Scan::default(),
        }
    }

    fn tree(&self, include: &dyn Fn(&Path) -> bool) -> Option<TreeId> {
        let tree = lock(&self.tree).clone()?;
        Some(TreeId::of(tree.digest(include).0))
    }

    async fn ignored_files(
        &self,
        include: &(dyn for<'a> Fn(&'a Path) -> bool + Sync),
    ) -> Option<TreeId> {
        let recording = self.recording.clone();
        let mut files = unblock(move || lock(&recording).ignored_files()).await?;
        files.retain(|(path, _)| include(path));
        Some(TreeId::of(format!("{files:?}")))
    }

    fn is_versioned(&self) -> bool {
        let has_store =
            |folder: &Path| [".git", ".hg", ".jj"].iter().any(|it| folder.join(it).exists());
        self.root().ancestors().any(has_store)
    }

    fn disk(&self) -> Option<&Disk> {
        Some(self)
    }

    fn expect_background_writes(&self) {
        self.background.store(true, SeqCst);
    }

    fn hurry(&self) {
        self.interrupt.set();
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        Some(self.project.locate(path)).filter(|path| path.is_relative())
    }

    fn try_turn(&self) -> Option<Box<dyn Send + Sync>> {
        // Without a state folder there is nobody to take turns with, and the checks matter more.
        let Ok(file) = open_private(&self.project.state_folder().join("gate.lock")) else {
            return Some(Box::new(()));
        };
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => None,
            _ => Some(Box::new(Turn(file))),
        }
    }

    fn log(&self, check: &str) -> Option<Box<dyn Log>> {
        Some(Box::new(log::LogFile::create(&self.project.state_folder().join("logs"), check)?))
    }

    async fn before_checks(&self) {
        let (root, tree) = (self.root().to_owned(), lock(&self.tree).clone());
        if let Some(tree) = tree {
            unblock(move || caches::remove_doubtful(&root, &tree)).await;
        }
    }

    fn report_file(&self) -> Option<PathBuf> {
        // The name is free again at once, and a report that is left behind goes with the folder.
        let folder = self.scratch()?;
        Some(
            tempfile::Builder::new()
                .prefix("report-")
                .suffix(".xml")
                .tempfile_in(folder)
                .ok()?
                .path()
                .to_owned(),
        )
    }

    fn reports(&self, cwd: &Path, place: &Path, since: SystemTime) -> Vec<String> {
        if place.is_absolute() {
            reports::take(place)
        } else {
            reports::in_modules(&self.root().join(cwd), place, since)
        }
    }

    fn recall(&self) -> Option<String> {
        std::fs::read_to_string(self.project.state_folder().join(MEMORY_FILE)).ok()
    }

    fn consent(&self) -> Option<bool> {
        self.project.consent()
    }

    fn set_consent(&self, given: bool) -> io::Result<()> {
        self.project.set_consent(given).map_err(io::Error::other)
    }

    fn remember(&self, text: &str) -> io::Result<()> {
        let folder = self.project.state_folder();
        make_private(folder)
            .and_then(|()| write_durably(&folder.join(MEMORY_FILE), folder, text.as_bytes()))
            .map_err(io::Error::other)
    }
}

/// A task that runs to its end even if nobody waits for it.
struct Detached<T>(Option<blocking::Task<T>>);

impl<T> Drop for Detached<T> {
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.detach();
        }
    }
}

struct Turn(File);

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing would not do while a forked child still shares the file.
        let _ = self.0.unlock();
    }
}
