//! `checkpoint` and `rewind`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use host_core::Command;
use sentinel_core::checkpoint::{self, Checkpoint, CheckpointId, Left, Report, Store};
use sentinel_core::{Config, Project, tools};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::output::{print, print_json, warn};

const SOMETHING_LEFT: u8 = 1;
/// A snapshot that takes longer is announced.
const QUIET: Duration = Duration::from_secs(1);

pub fn checkpoint(words: &[OsString]) -> Result {
    let (program, args) = words.split_first().ok_or(Failure::bad_input("expected a command"))?;
    let project = super::project()?;
    let mut config = super::store_config();
    // The safety net does not wait on a sound configuration, but must then discard nothing early.
    config.retention = Config::load(&project).map_or(usize::MAX, |it| it.retention);

    let mut recorder = Store::new(project, config).recorder();
    let label =
        pi_adapter::environment::redactor().clean_command(Command::exec(program, args).words());
    recorder.begin(&label, SystemTime::now());
    announced_if_slow(|| recorder.snapshot()).map_err(|error| {
        Failure::bad_input(format!("no checkpoint, so nothing was run: {error}"))
    })?;

    let ended = crate::foreground::run(program, args)?;
    match recorder.record(|_| true).and_then(|_| recorder.finish()) {
        Ok(Some(id)) => warn(format!("checkpoint {id}; to undo: deckwatch rewind {id}")),
        Ok(None) => warn("no file changed, so there is no checkpoint"),
        Err(error) => warn(format!("the checkpoint may not have been saved: {error}")),
    }
    Ok(ended.conclude())
}

fn announced_if_slow<T>(work: impl FnOnce() -> T) -> T {
    let (_until_done, done) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if done.recv_timeout(QUIET) == Err(mpsc::RecvTimeoutError::Timeout) {
            warn("saving a copy of the files");
        }
    });
    work()
}

#[derive(Debug, clap::Args)]
pub struct Rewind {
    /// The checkpoint [default: the newest run]
    id: Option<CheckpointId>,
    /// Show the checkpoints
    #[arg(long, conflicts_with_all = ["id", "force", "dry_run"])]
    list: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also replace the run's files that were changed afterwards; they are saved first
    #[arg(long)]
    force: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Rewind {
    pub fn run(self) -> Result {
        let store = Store::new(super::project()?, super::store_config());
        if self.list {
            return list(&store.list()?, self.json);
        }
        let mut request = checkpoint::Rewind::newest();
        (request.id, request.force, request.dry_run) = (self.id, self.force, self.dry_run);
        let report = store.rewind(&request, SystemTime::now())?;
        if let Some(folder) = report.is_none().then(checkpointed_parent).flatten() {
            warn(format!("{} has checkpoints; to use them, rewind there", folder.display()));
        }
        if self.json {
            print_json(&describe(report.as_ref()));
        } else {
            print(tools::rewound(report.as_ref(), &[]));
            if let Some(report) = report.as_ref().filter(|report| report.can_force()) {
                print(format!(
                    "To replace the run's files anyway: deckwatch rewind {} --force",
                    report.id
                ));
            }
        }
        Ok(if report.is_none_or(|it| it.is_complete()) {
            ExitCode::SUCCESS
        } else {
            SOMETHING_LEFT.into()
        })
    }
}

/// The nearest folder above this one that has checkpoints.
fn checkpointed_parent() -> Option<PathBuf> {
    let state_home = pi_adapter::environment::state_home().ok()?;
    let has_checkpoints = |folder: &&Path| {
        let Ok(project) = Project::open(folder, &state_home) else { return false };
        Store::new(project, super::store_config()).list().is_ok_and(|list| !list.is_empty())
    };
    std::env::current_dir().ok()?.ancestors().skip(1).find(has_checkpoints).map(Path::to_owned)
}

fn paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Value {
    paths.into_iter().map(|path| path.to_string_lossy()).collect()
}

fn describe(report: Option<&Report>) -> Value {
    let left = || report.into_iter().flat_map(|it| it.conflicts.iter().chain(&it.unrecoverable));
    let reason = |left: &Left| (left.path.to_string_lossy().into_owned(), left.reason.to_string());
    json!({
        "id": report.map(|it| it.id.to_string()),
        "restored": paths(report.iter().flat_map(|it| &it.restored)),
        "deleted": paths(report.iter().flat_map(|it| &it.deleted)),
        "folders": paths(report.iter().flat_map(|it| &it.folders)),
        "conflicts": paths(report.iter().flat_map(|it| &it.conflicts).map(|it| &it.path)),
        "unrecoverable": paths(report.iter().flat_map(|it| &it.unrecoverable).map(|it| &it.path)),
        "reasons": left().map(reason).collect::<Value>(),
        "undo": report.and_then(|it| it.undo).map(|id| id.to_string()),
        "headMoved": report.is_some_and(|it| it.head_moved),
        "text": tools::rewound(report, &[]),
    })
}

fn list(checkpoints: &[Checkpoint], json: bool) -> Result {
    if json {
        let describe = |it: &Checkpoint| {
            json!({
                "id": it.id.to_string(),
                "at": it.at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs(),
                "label": it.label,
                "files": paths(&it.files),
                "rewindOf": it.rewind_of.map(|id| id.to_string()),
                "damaged": it.damaged,
            })
        };
        print_json(&json!({"checkpoints": checkpoints.iter().map(describe).collect::<Value>()}));
    } else if checkpoints.is_empty() {
        print(tools::checkpoint_list(checkpoints, SystemTime::now()));
    } else {
        checkpoints.iter().for_each(|it| print(tools::checkpoint_line(it, SystemTime::now())));
    }
    Ok(ExitCode::SUCCESS)
}
