//! All the runs under some paths: stored ones and imported ones, each once.

mod bills;
mod merge;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
use std::{io, thread};

use host_core::sync::lock;
use source::Source;

use crate::correlator::IDLE;
use crate::{Agent, Config, Outcome, RunId, TaskRun};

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
    #[error("{}, line 1: expected an agent's session or task runs, as JSON lines", .0.display())]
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

/// The runs in session files of Pi, Claude Code and Codex, in stores, and in folders of them
/// (`*.jsonl`). Its methods block.
#[derive(Debug)]
pub struct History {
    paths: Vec<PathBuf>,
    config: Config,
    agent: Option<Agent>,
    /// When a run that seems to be in progress will have been silent for too long.
    expires: Option<SystemTime>,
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
            agent: None,
            expires: None,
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

    /// Leaves out the runs of other agents, from now on.
    pub fn keep_only(&mut self, agent: Agent) {
        self.agent = Some(agent);
        self.merge();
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
        let has_expired = self.expires.is_some_and(|at| at < SystemTime::now());
        let changed = vanished || has_expired || count > self.unreadable.len();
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
        let stale = SystemTime::now() - IDLE;
        let sources: Vec<&Source> = self.sources.values().collect();
        self.runs = merge::merge(&sources, stale, &self.config);
        bills::share(&sources, &mut self.runs);
        self.runs.retain(|run| self.agent.is_none_or(|agent| run.agent == agent));
        let open = sources.iter().flat_map(|source| &source.open_runs);
        let running =
            open.filter(|(run, _, active)| run.outcome == Outcome::Running && *active >= stale);
        self.expires = running.map(|(_, _, active)| *active + IDLE).min();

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
            let name = entry.file_name();
            let name = name.as_encoded_bytes();
            if is_folder || name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst") {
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
