//! `checkpoint` and `rewind`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use host_core::Command;
use sentinel_core::checkpoint::{self, Checkpoint, CheckpointId, Left, Report, Store};
use sentinel_core::{Project, tools};
use serde_json::{Value, json};
use supervisor_core::Settings;

use super::progress::{ProgressLine, announced_if_slow};
use super::store_config;
use crate::failure::{Failure, Result};
use crate::output::{print, print_json, warn};

const SOMETHING_LEFT: u8 = 1;

pub fn checkpoint(words: &[OsString]) -> Result {
    let (program, args) = words.split_first().ok_or(Failure::bad_input("expected a command"))?;
    let project = Project::open(".", Settings::from_env().state_home()?)?;
    let mut recorder = Store::new(project.clone(), store_config(&project)).recorder();
    let label = Settings::from_env().redactor().clean_command(Command::exec(program, args).words());
    recorder.begin(&label, SystemTime::now());
    announced_if_slow("saving a copy of the files", || recorder.snapshot()).map_err(|error| {
        Failure::bad_input(format!("no checkpoint, so nothing was run: {error}"))
    })?;
    recorder.left_out().into_iter().for_each(warn_by_line);

    let ended = crate::foreground::run(program, args);
    let saved = recorder.record(|_| true).and_then(|_| recorder.finish());
    let ended = ended?;
    recorder.uncovered().into_iter().for_each(warn_by_line);
    match saved {
        Ok(Some(id)) => warn(format!("checkpoint {id}; to undo: deckwatch rewind {id}")),
        Ok(None) => warn("no file changed, so there is no checkpoint"),
        Err(error) => warn(format!(
            "the checkpoint could not be saved: {error}. Once that is mended, deckwatch rewind can still take the run back"
        )),
    }
    Ok(ended.conclude())
}

pub fn warn_by_line(notice: impl ToString) {
    notice.to_string().lines().for_each(warn);
}

fn current_folder() -> Result<PathBuf> {
    // A shell still knows the name of a folder that has been removed under it.
    let named_by_shell =
        || std::env::var_os("PWD").map(PathBuf::from).filter(|it| it.is_absolute());
    Ok(std::env::current_dir().or_else(|error| named_by_shell().ok_or(error))?)
}

/// `paths` as they are meant in the current folder.
pub fn from_here(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let folder = current_folder()?;
    Ok(paths.iter().map(|path| folder.join(path)).collect())
}

/// The store of the runs on this folder's files.
pub fn find_store() -> Result<Store> {
    let folder = current_folder()?;
    let store = Store::find(&folder, &Settings::from_env().state_home()?, store_config)?;
    if store.project().root() != folder {
        warn(format!("using the checkpoints of {}", store.project().root().display()));
    }
    Ok(store)
}

#[derive(Debug, clap::Args)]
pub struct Rewind {
    /// The checkpoint [default: the newest run]
    id: Option<CheckpointId>,
    /// Show the checkpoints
    #[arg(long, conflicts_with_all = ["id", "force", "dry_run", "paths", "merge"])]
    list: bool,
    /// Rewind only these files or folders
    #[arg(long = "path", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// In a file edited since, take back only the run's lines, if they merge cleanly
    #[arg(long)]
    merge: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also replace the run's files that may hold other work; they are saved first
    #[arg(long)]
    force: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Rewind {
    pub fn run(self) -> Result {
        let store = find_store()?;
        if self.list {
            return list(&store.list()?, self.json);
        }
        let mut request = checkpoint::Rewind::newest();
        (request.id, request.force, request.dry_run) = (self.id, self.force, self.dry_run);
        request.paths = from_here(&self.paths)?;
        request.merge = self.merge;
        if self.id.is_none() {
            store.check_has_newest_run()?;
        }
        let line = ProgressLine::new();
        let report = store.rewind_with_progress(&request, SystemTime::now(), |it| line.show(it));
        drop(line);
        let report = report?;
        if self.json {
            print_json(&describe(report.as_ref()));
        } else {
            print(tools::rewound(report.as_ref(), &[]));
            if let Some(report) = &report {
                let ways = tools::ways_on(report, "deckwatch rewind", &self.paths, self.merge);
                ways.into_iter().for_each(print);
            }
        }
        Ok(if report.is_none_or(|it| it.is_complete()) {
            ExitCode::SUCCESS
        } else {
            SOMETHING_LEFT.into()
        })
    }
}

fn paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Value {
    paths.into_iter().map(|path| path.to_string_lossy()).collect()
}

fn describe(report: Option<&Report>) -> Value {
    let left = || {
        report
            .into_iter()
            .flat_map(|it| it.conflicts.iter().chain(&it.unrecoverable).chain(&it.also_changed))
    };
    let reason = |left: &Left| (left.path.to_string_lossy().into_owned(), left.reason.to_string());
    json!({
        "id": report.map(|it| it.id.to_string()),
        "restored": paths(report.iter().flat_map(|it| &it.restored)),
        "merged": paths(report.iter().flat_map(|it| &it.merged)),
        "deleted": paths(report.iter().flat_map(|it| &it.deleted)),
        "folders": paths(report.iter().flat_map(|it| &it.folders)),
        "conflicts": paths(report.iter().flat_map(|it| &it.conflicts).map(|it| &it.path)),
        "mergeable": paths(report.iter().flat_map(|it| &it.mergeable)),
        "companions": paths(report.iter().flat_map(|it| &it.companions)),
        "alreadyRewound": paths(report.iter().flat_map(|it| &it.already_rewound)),
        "unrecoverable": paths(report.iter().flat_map(|it| &it.unrecoverable).map(|it| &it.path)),
        "alsoChanged": paths(report.iter().flat_map(|it| &it.also_changed).map(|it| &it.path)),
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
