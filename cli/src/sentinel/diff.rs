//! `diff`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use sentinel_core::checkpoint::{self, CheckpointId, FileDiff};
use sentinel_core::tools;
use serde_json::{Value, json};
use supervisor_core::Settings;
use text_core::Redactor;

use super::checkpoints::{find_store, from_here, warn_by_line};
use crate::failure::Result;
use crate::output::{self, print, print_json, warn};

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// The checkpoint [default: the newest run]
    id: Option<CheckpointId>,
    /// Show only these files or folders
    #[arg(long = "path", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Remove secrets and binary data, as on a terminal. The result cannot be applied
    #[arg(long, conflicts_with = "json")]
    redact: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub fn run(self) -> Result {
        let store = find_store()?;
        if self.id.is_none() {
            store.check_has_newest_run()?;
        }
        let mut diff = store.diff(self.id, &from_here(&self.paths)?)?;
        let redactor = Settings::from_env().redactor();
        let is_for_reading = !self.json && (self.redact || io::stdout().is_terminal());
        if let Some(diff) = diff.as_mut().filter(|_| !is_for_reading) {
            diff.withhold_ignored_secrets(&redactor);
        }
        match &diff {
            _ if self.json => print_json(&describe(diff.as_ref())),
            Some(diff) if is_for_reading => show(diff, &redactor),
            Some(diff) => output::check(write_patch(diff)),
            None => {}
        }
        tools::no_diff(diff.as_ref()).into_iter().for_each(warn);
        diff.and_then(|diff| diff.notice()).into_iter().for_each(warn_by_line);
        Ok(ExitCode::SUCCESS)
    }
}

/// Not through [`print`], which would drop the escape codes that a file holds.
fn write_patch(diff: &checkpoint::Diff) -> io::Result<()> {
    let mut out = BufWriter::new(output::stdout()?);
    diff.write_patch(&mut out)?;
    out.flush()
}

fn show(diff: &checkpoint::Diff, redactor: &Redactor) {
    let mut is_in_hunk = false;
    for line in diff.readable(redactor) {
        is_in_hunk = line.starts_with('@') || (is_in_hunk && !line.starts_with("diff "));
        let style = match line.chars().next() {
            _ if !is_in_hunk => "1",
            Some('@') => "36",
            Some('-') => "31",
            Some('+') => "32",
            _ => "0",
        };
        print(format_args!("\x1b[{style}m{line}\x1b[0m"));
    }
}

fn describe(diff: Option<&checkpoint::Diff>) -> Value {
    let gaps = diff.into_iter().flat_map(|it| &it.gaps);
    json!({
        "id": diff.map(|it| it.id.to_string()),
        "label": diff.map(|it| &it.label),
        "files": diff.iter().flat_map(|it| &it.files).map(describe_file).collect::<Value>(),
        "patch": diff.map(checkpoint::Diff::patch).unwrap_or_default(),
        "gaps": gaps
            .map(|gap| json!({"path": gap.path.to_string_lossy(), "reason": gap.kind.to_string()}))
            .collect::<Value>(),
    })
}

fn describe_file(file: &FileDiff) -> Value {
    let change = match (file.is_new(), file.is_deleted()) {
        (true, _) => "added",
        (_, true) => "deleted",
        _ => "modified",
    };
    let (added, removed) = file.line_counts().unzip();
    json!({"path": file.path().to_string_lossy(), "change": change, "added": added, "removed": removed})
}
