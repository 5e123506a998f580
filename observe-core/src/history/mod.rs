//! All the runs under some paths: stored ones and imported ones, each once.

mod source;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, thread};

use host_core::sync::lock;
use source::{Origin, Source};

use crate::analysis::short_hash;
use crate::{Config, RunId, TaskRun};

const MAX_DEPTH: usize = 16;
/// Each reader holds one line in memory.
const MAX_READERS: usize = 4;

/// Why a path that was asked for cannot be read, or a run cannot be found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryError {
    /// It is missing or unreadable.
    #[error("cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The path.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// It holds no JSON object.
    #[error("{}, line 1: expected a Pi session or task runs, as JSON lines", .0.display())]
    NotJsonLines(PathBuf),
    /// No id starts with this.
    #[error("no run's id starts with \"{0}\"")]
    NoSuchRun(String),
    /// Several do.
    #[error("more than one run's id starts with \"{0}\"; give more of it")]
    AmbiguousRun(String),
}

/// The lines of one file that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: PathBuf,
    /// How many there are; 1 for a file that could not be opened.
    pub count: u64,
    /// The numbers of the first 1,000.
    pub lines: Vec<u64>,
}

/// The runs in Pi session files, stores, and folders of them (`*.jsonl`). Its methods block.
#[derive(Debug)]
pub struct History {
    paths: Vec<PathBuf>,
    config: Config,
    sources: BTreeMap<PathBuf, Source>,
    unreadable: BTreeMap<PathBuf, io::Error>,
    runs: Vec<Arc<TaskRun>>,
    positions: HashMap<RunId, (usize, usize)>,
}

impl History {
    /// Reads nothing yet. A path that does not exist is empty until it does.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>, config: Config) -> Self {
        let (sources, unreadable, runs, positions) = Default::default();
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            config,
            sources,
            unreadable,
            runs,
            positions,
        }
    }

    /// Reads `paths`, each of which must exist and, if it is a file, hold JSON lines.
    pub fn open(
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        config: Config,
    ) -> Result<Self, HistoryError> {
        let mut history = Self::new(paths, config);
        for path in &history.paths {
            path.metadata()
                .map_err(|source| HistoryError::Unreadable { path: path.clone(), source })?;
        }
        history.refresh();
        for path in history.paths.clone() {
            if let Some(source) = history.unreadable.remove(&path) {
                return Err(HistoryError::Unreadable { path, source });
            }
            if history
                .sources
                .get(&path)
                .is_some_and(|source| !source.holds_json && source.skipped_count > 0)
            {
                return Err(HistoryError::NotJsonLines(path));
            }
        }
        Ok(history)
    }

    /// Reads what has been added since the last time, and says whether anything had changed.
    pub fn refresh(&mut self) -> bool {
        let mut files = BTreeMap::new();
        self.paths.iter().for_each(|path| list(path, 0, &mut files));
        let known = self.sources.len();
        self.sources.retain(|path, _| files.contains_key(path));
        let vanished = self.sources.len() < known;
        for path in files
            .keys()
            .filter(|path| !self.sources.contains_key(*path))
            .cloned()
            .collect::<Vec<_>>()
        {
            self.sources.insert(path.clone(), Source::new(&path, &self.config));
        }

        let stale: Vec<_> = self
            .sources
            .iter_mut()
            .filter(|(path, source)| !source.is_current(&files[*path]))
            .collect();
        let count = stale.len();
        self.unreadable = read_all(stale);
        let changed = vanished || count > self.unreadable.len();
        if changed {
            self.merge();
        }
        changed
    }

    /// The runs, oldest first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &TaskRun> + ExactSizeIterator + Clone {
        self.runs.iter().map(|run| &**run)
    }

    /// The run whose id is or starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<&TaskRun, HistoryError> {
        let mut matching = self.runs().filter(|run| run.id.as_str().starts_with(prefix));
        match (matching.next(), matching.next()) {
            (Some(run), None) => Ok(run),
            (None, _) => Err(HistoryError::NoSuchRun(prefix.into())),
            _ => self
                .runs()
                .find(|run| run.id.as_str() == prefix)
                .ok_or(HistoryError::AmbiguousRun(prefix.into())),
        }
    }

    /// A run's place in its session, from 1, and how many runs that has.
    pub fn position(&self, run: &RunId) -> Option<(usize, usize)> {
        self.positions.get(run).copied()
    }

    /// What could not be read.
    pub fn skipped(&self) -> Vec<Skipped> {
        let of_source = |(path, source): (&PathBuf, &Source)| Skipped {
            path: path.clone(),
            count: source.skipped_count
                + u64::from(source.torn_line.is_some() || self.unreadable.contains_key(path)),
            lines: source.skipped_lines.iter().copied().chain(source.torn_line).collect(),
        };
        self.sources.iter().map(of_source).filter(|skipped| skipped.count > 0).collect()
    }

    fn merge(&mut self) {
        let mut candidates = Vec::new();
        for source in self.sources.values() {
            let mut repeats = HashMap::<&RunId, u32>::new();
            for (run, origin) in source.runs.iter().chain(&source.open_run) {
                // Runs of one session that began in the same millisecond are still two runs.
                let repeat = repeats.entry(&run.id).and_modify(|count| *count += 1).or_default();
                let mut run = run.clone();
                if *repeat > 0 && *origin != Origin::Stored {
                    Arc::make_mut(&mut run).id =
                        RunId(short_hash(&format!("{} {repeat}", run.id.as_str()), 16));
                }
                candidates.push((run, *origin));
            }
        }
        candidates.sort_by_key(|(_, origin)| *origin);
        let (mut ids, mut tasks) = (HashSet::new(), HashSet::new());
        let is_new = |(run, origin): &&(Arc<TaskRun>, Origin)| {
            let first_of_its_task = tasks.insert((run.started, run.prompt.clone()));
            (first_of_its_task || *origin != Origin::Inherited) && ids.insert(run.id.clone())
        };
        self.runs = candidates.iter().filter(is_new).map(|(run, _)| run.clone()).collect();
        self.runs.sort_by_key(|run| run.started);

        let mut sessions = HashMap::<&str, Vec<&RunId>>::new();
        self.runs.iter().for_each(|run| sessions.entry(&run.session).or_default().push(&run.id));
        let places = sessions.values().flat_map(|ids| {
            ids.iter().zip(1..).map(|(&id, place)| (id.clone(), (place, ids.len())))
        });
        self.positions = places.collect();
    }
}

/// Links to folders are followed only where they were asked for, so that a cycle cannot trap us.
fn list(path: &Path, depth: usize, files: &mut BTreeMap<PathBuf, Metadata>) {
    let Ok(metadata) = path.metadata() else { return };
    if !metadata.is_dir() {
        if depth == 0 || metadata.is_file() {
            files.insert(path.into(), metadata);
        }
    } else if depth < MAX_DEPTH {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir())
                && entry.file_name() != "node_modules";
            if is_folder || entry.file_name().as_encoded_bytes().ends_with(b".jsonl") {
                list(&entry.path(), depth + 1, files);
            }
        }
    }
}

fn read_all(stale: Vec<(&PathBuf, &mut Source)>) -> BTreeMap<PathBuf, io::Error> {
    let helpers = if stale.len() < 2 {
        0
    } else {
        thread::available_parallelism().map_or(1, usize::from).min(MAX_READERS) - 1
    };
    let (queue, errors) = (Mutex::new(stale), Mutex::new(BTreeMap::new()));
    let next = || lock(&queue).pop();
    let work = || {
        while let Some((path, source)) = next() {
            if let Err(error) = source.read(path) {
                lock(&errors).insert(path.clone(), error);
            }
        }
    };
    thread::scope(|scope| {
        // If no thread can be had, this one does it all.
        (0..helpers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    errors.into_inner().unwrap_or_else(PoisonError::into_inner)
}
