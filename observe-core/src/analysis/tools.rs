//! A tool call and its result as a timeline entry.

use std::borrow::Cow;
use std::path::Path;

use host_core::Role;
use serde_json::Value;
use text_core::{REDACTED, Redacted, Redactor, Rule};

use super::output::{self, Printed};
use super::shell::{PlannedCheck, Script};
use super::text::{Project, is_inside};
use crate::{Check, CheckKind, Entry, EntryKind, Mutation, Status, Verdict};

const INPUT_CHARS: usize = 240;
const COMMAND_CHARS: usize = 1000;
const PREVIEW_CHARS: usize = 120;

static CHECKING_TOOL: Rule =
    Rule::any(&[r"(?i)(^|_)(validate|verify|typecheck|lint|run_tests?|run_checks?)(_|$)"]);

/// What a call set out to do, which its result settles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Intent {
    check: Option<PlannedCheck>,
    mutation: Option<Mutation>,
    is_shell: bool,
    /// Set if the command holds secrets, which then go from its result too.
    project: Option<Project>,
}

/// Whether only a scan of the tree can tell which files `script` changes in the project at `root`.
/// A search or a check changes none.
pub fn may_write(root: &Path, script: &str) -> bool {
    let project = Project::new(root.to_string_lossy().into(), Redactor::new());
    Script::read(&project, script).mutation != Mutation::None
}

/// Whether a tool's name says that it runs checks. The gate's own is heard of through its engine,
/// which knows more.
pub(crate) fn is_checking_tool(name: &str) -> bool {
    name != "sentinel_verify" && CHECKING_TOOL.is_match(name)
}

pub(crate) fn call(
    project: &Project,
    kind: EntryKind,
    tool: &Redacted,
    role: &Role,
    args: &Value,
) -> (Entry, Intent) {
    let begin =
        |input| Entry { status: Status::Unanswered, ..Entry::new(kind, tool.clone(), input) };
    let mut intent = Intent::default();
    let path = |file: &Path| project.path(&file.to_string_lossy());
    let entry = match role {
        Role::Shell { command, .. } => {
            let script = project.checks.read(project, command);
            // The body of a here-document is a file's content.
            let shown = command
                .split_once("<<")
                .and_then(|(start, rest)| Some(&command[..start.len() + 2 + rest.find('\n')?]));
            let mut entry = begin(project.line(shown.unwrap_or(command), COMMAND_CHARS));
            entry.explores = script.explores;
            entry.set_reads(script.reads);
            entry.set_writes(script.writes);
            intent = Intent {
                check: script.check,
                mutation: Some(script.mutation),
                is_shell: true,
                project: entry.input.contains(REDACTED).then(|| project.for_command(command)),
            };
            entry
        }
        Role::Read(file) => {
            let mut entry = Entry { explores: true, ..begin(path(file)) };
            entry.set_reads([path(file)]);
            entry
        }
        Role::Edit(files) => {
            let files: Vec<_> = files.iter().map(|file| path(file)).collect();
            intent.mutation = match files.is_empty() {
                true => Some(Mutation::Unknown),
                false => files.iter().any(|file| is_inside(file)).then_some(Mutation::Certain),
            };
            let mut entry = begin(files.first().cloned().unwrap_or_default());
            entry.set_writes(files);
            entry
        }
        // A monitor promises to keep its arguments out of what is stored.
        _ if *tool == "monitor_start" => {
            begin(project.line(args["tool"].as_str().unwrap_or_default(), INPUT_CHARS))
        }
        _ => {
            if is_checking_tool(tool) {
                intent.check = Some(PlannedCheck {
                    kind: CheckKind::Check,
                    is_reported: true,
                    is_last: true,
                    is_outdated: false,
                    is_filtered: false,
                });
            }
            let input = project.redactor.clean_json(args).clip_end(INPUT_CHARS).without_controls();
            Entry { explores: *role == Role::Search, ..begin(input) }
        }
    };
    let begins_wait = matches!(&**tool, "watch_create" | "process_start" | "monitor_start");
    (Entry { begins_wait, ..entry }, intent)
}

pub(crate) fn result(
    project: &Project,
    entry: &mut Entry,
    intent: &Intent,
    is_error: bool,
    text: &str,
) {
    let project = intent.project.as_ref().unwrap_or(project);
    let text = without_colours(text);
    let printed = Printed::new(&text);
    entry.status = if is_error { Status::Failed } else { Status::Ok };
    // A full timeline has marked its last entry already.
    entry.mutation = entry.mutation.max(match intent.mutation.unwrap_or(Mutation::None) {
        _ if is_error && !intent.is_shell => Mutation::None,
        planned if is_error => planned.min(Mutation::Unknown),
        planned => planned,
    });
    entry.check = intent.check.map(|check| Check {
        kind: check.kind,
        verdict: verdict(check, intent.is_shell, is_error, &printed),
    });
    if is_error || entry.verdict() == Some(Verdict::Failed) {
        let found_nothing =
            entry.explores && output::exited_with_one(&text) && !text.contains("No such file");
        let reason = if found_nothing {
            Redacted::literal("no match (exit status 1)")
        } else {
            output::reason(project, &printed)
        };
        entry.fingerprint = (!found_nothing && !output::was_aborted(&text))
            .then(|| output::fingerprint(&entry.name, &entry.input, &reason));
        entry.set_reason(reason);
        if entry.verdict() == Some(Verdict::Failed) {
            super::blame(project, entry, &printed);
        }
    } else if !entry.explores && entry.writes.is_empty() {
        entry.set_preview(project.line(&text, PREVIEW_CHARS));
    }
}

fn without_colours(text: &str) -> Cow<'_, str> {
    if !text.contains(['\x1b', '\r']) {
        return text.into();
    }
    let (mut plain, mut splitter) = (String::new(), text_core::LineSplitter::new());
    splitter.push(text.as_bytes(), |line| plain.extend([line, "\n"]));
    splitter.finish(|line| plain.push_str(line));
    plain.into()
}

fn verdict(check: PlannedCheck, is_shell: bool, is_error: bool, printed: &Printed<'_>) -> Verdict {
    static SAYS_NO: Rule = Rule::any(&[
        r#"(?i)"(ok|passed|success|valid)":\s*false"#,
        r#"(?i)"status":\s*"(fail|block|error)"#,
    ]);
    let text = printed.text;
    let pass = || {
        let may_run_tests = check.kind >= CheckKind::Check;
        if check.is_outdated || may_run_tests && output::ran_nothing(text) {
            Verdict::Unclear
        } else {
            Verdict::Passed
        }
    };
    match (check.is_reported, is_error) {
        (true, false)
            if !is_shell && (SAYS_NO.is_match(text) || output::blockers(text).is_some()) =>
        {
            Verdict::Failed
        }
        (true, false) => pass(),
        _ if printed.diagnostic().is_some() => Verdict::Failed,
        (true, true) if check.is_last && !output::was_cut_short(text) => Verdict::Failed,
        (false, false) if !check.is_filtered && output::reports_success(text) => pass(),
        _ => Verdict::Unclear,
    }
}
