//! The user's commands on checkpoints.

use std::path::PathBuf;

use sentinel_core::checkpoint::{Diff, Report, Rewind};
use sentinel_core::{Level, Session, Workspace, tools};

use super::commands::Result;
use super::core::Core;
use super::permission::USER_THINKS;
use crate::{Event, Topic};

const DIFF_USAGE: &str = "diff [id] [--path P…]";
const REWIND_USAGE: &str = "rewind [id] [--path P…] [--merge] [--force]";
const SHOWN_LINES: usize = 400;
const SHOWN_LINE_CHARS: usize = 300;

impl Core {
    pub(super) async fn diff(&self, session: &Session<dyn Workspace>, args: &str) -> Result {
        let asked = parse(args, DIFF_USAGE)?;
        if asked.merge || asked.force {
            return Err(format!("expected: {DIFF_USAGE}").into());
        }
        let diff = session.diff(asked.id, self.in_folder(&asked.paths)).await?;
        let patch = tools::no_diff(diff.as_ref()).or_else(|| diff.as_ref().map(|it| self.show(it)));
        let parts: Vec<_> = patch.into_iter().chain(diff.and_then(|it| it.notice())).collect();
        self.notify(Level::Info, parts.join("\n"));
        Ok(())
    }

    fn show(&self, diff: &Diff) -> String {
        let mut lines = diff.readable(&self.redactor);
        let mut shown = vec![format!("Checkpoint {} ({}):", diff.id, diff.label)];
        shown.extend(lines.by_ref().take(SHOWN_LINES).map(clipped));
        if lines.next().is_some() {
            shown.push(format!(
                "Cut after {SHOWN_LINES} lines. Files in all: {}. To see some of them, add --path.",
                diff.files.len()
            ));
        }
        shown.join("\n")
    }

    pub(super) async fn rewind(&self, session: &Session<dyn Workspace>, args: &str) -> Result {
        let asked = parse(args, REWIND_USAGE)?;
        let mut request = asked.clone();
        request.paths = self.in_folder(&asked.paths);
        if request.id.is_none() && !self.agree_on_a_run(session, &asked, &mut request).await? {
            return Ok(());
        }
        let Some(report) = session.rewind(request).await? else { return Ok(()) };
        let level = if report.is_complete() { Level::Info } else { Level::Warning };
        self.notify(level, self.describe(&report, &asked));
        if report.changes_anything() {
            self.feed(Event::Noted(self.message(tools::user_rewound(&report), Topic::Rewound)));
        }
        Ok(())
    }

    /// Has the user pick the run for `request`, and see its files. Returns whether to go on.
    async fn agree_on_a_run(
        &self,
        session: &Session<dyn Workspace>,
        asked: &Rewind,
        request: &mut Rewind,
    ) -> Result<bool> {
        let (checkpoints, now) = (session.checkpoints().await?, self.host.clock().wall());
        if checkpoints.is_empty() || !self.abilities.has_user {
            self.notify(Level::Info, tools::checkpoint_list(&checkpoints, now));
            return Ok(false);
        }
        let options: Vec<_> =
            checkpoints.iter().map(|it| tools::checkpoint_line(it, now)).collect();
        let Some(chosen) = self.choose("Rewind which run?", &options).await else {
            return Ok(false);
        };
        request.id = Some(checkpoints[chosen].id);
        let mut preview = request.clone();
        preview.dry_run = true;
        let Some(report) = session.rewind(preview).await? else { return Ok(false) };
        let text = self.describe(&report, asked);
        Ok(self.confirm("Rewind these files?", &text, USER_THINKS).await == Some(true))
    }

    /// The result or the preview of what the user has `asked`, with the commands that would do more.
    fn describe(&self, report: &Report, asked: &Rewind) -> String {
        let running = watch_core::tools::running(&self.watches);
        let mut lines = vec![tools::rewound(Some(report), &running)];
        if let Some(command) = self.command_named("sentinel rewind") {
            lines.extend(tools::ways_on(report, &command, &asked.paths, asked.merge));
        }
        lines.join("\n")
    }

    /// `paths` as they are meant in the agent's working folder.
    fn in_folder(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let folder = std::path::absolute(&self.folder).unwrap_or_else(|_| self.folder.clone());
        paths.iter().map(|path| folder.join(path)).collect()
    }
}

/// Words are quoted as in a shell, and nothing in them is expanded.
fn parse(args: &str, usage: &str) -> Result<Rewind> {
    let expected = || format!("expected: {usage}");
    // An id may be written `#3`, which is no comment.
    let words = shlex::split(args.trim_start_matches('#')).ok_or("a quote is not closed")?;
    let mut words = words.into_iter().peekable();
    let mut request = Rewind::newest();
    while let Some(word) = words.next() {
        match (word.as_str(), word.strip_prefix("--path=")) {
            ("--force", _) => request.force = true,
            ("--merge", _) => request.merge = true,
            ("--path", _) => {
                let is_path = |word: &String| !word.is_empty() && !word.starts_with("--");
                request.paths.push(words.next_if(is_path).ok_or_else(expected)?.into());
                request.paths.extend(std::iter::from_fn(|| words.next_if(is_path)).map(Into::into));
            }
            (_, Some(path)) if !path.is_empty() => request.paths.push(path.into()),
            (id, _) if request.id.is_none() && !id.starts_with('-') => {
                request.id = Some(id.parse()?)
            }
            _ => return Err(expected().into()),
        }
    }
    Ok(request)
}

fn clipped(mut line: String) -> String {
    if let Some((end, _)) = line.char_indices().nth(SHOWN_LINE_CHARS) {
        line.replace_range(end.., "…");
    }
    line
}
