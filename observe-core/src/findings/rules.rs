//! The ten built-in rules.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::left_failing;
use crate::{
    Activation, Agent, EngineEvent, Entry, EntryKind, Finding, Mutation, Outcome, Status, TaskRun,
    Verdict,
};

const MAX_EVIDENCE: usize = 20;

/// What happened, and where.
type Found = Option<(String, Vec<usize>)>;

struct BuiltIn {
    id: &'static str,
    title: &'static str,
    /// The rule fires at this many of `unit`.
    threshold: usize,
    unit: &'static str,
    advice: &'static str,
    find: fn(&TaskRun, usize) -> Found,
}

const RULES: [BuiltIn; 10] = [
    BuiltIn {
        id: "excessive-exploration",
        title: "Long search before the first change",
        threshold: 12,
        unit: "reads and searches before the first change",
        advice: "Tell the agent where this kind of code lives, so that it can start there.",
        find: excessive_exploration,
    },
    BuiltIn {
        id: "failed-calls",
        title: "Many failed calls",
        threshold: 3,
        unit: "failed calls, not counting checks, empty searches and aborts",
        advice: "Read each error before the next call, and confirm paths and flags first.",
        find: failed_calls,
    },
    BuiltIn {
        id: "repeated-error",
        title: "The same error again and again",
        threshold: 3,
        unit: "failures with one fingerprint",
        advice: "When an error comes back, find its cause before trying again.",
        find: repeated_error,
    },
    BuiltIn {
        id: "repair-loops",
        title: "Several rounds of repair",
        threshold: 2,
        unit: "rounds of failed check, change and check",
        advice: "Read all of a failed check's output, and fix every problem in it before running it again.",
        find: repair_loops,
    },
    BuiltIn {
        id: "file-churn",
        title: "One file changed over and over",
        threshold: 6,
        unit: "replies that changed the same file",
        advice: "Read the whole file, plan the change, and make it in one step.",
        find: file_churn,
    },
    BuiltIn {
        id: "blind-repair",
        title: "Repair without rereading",
        threshold: 1,
        unit: "repair to a file that was not reread, after which the check failed again",
        advice: "After a failed check, read the code that it points to before editing.",
        find: blind_repair,
    },
    BuiltIn {
        id: "unverified-mutation",
        title: "Changes that no check followed",
        threshold: 1,
        unit: "change to the project's code after the last check, in a finished run",
        advice: "Run the project's checks after the last change.",
        find: unverified_mutation,
    },
    BuiltIn {
        id: "failed-verification",
        title: "Finished with a failing check",
        threshold: 1,
        unit: "failed check that did not run again, in a finished run that changed something",
        advice: "Run the failed check until it passes, or say plainly that it still fails.",
        find: failed_verification,
    },
    BuiltIn {
        id: "user-correction",
        title: "Corrected by the user",
        threshold: 1,
        unit: "message in which the user says that the agent had it wrong",
        advice: "Restate the goal and its limits before changing anything, and ask when it can be read two ways.",
        find: user_correction,
    },
    BuiltIn {
        id: "skill-checkpoint-missed",
        title: "A Skill's steps were skipped",
        threshold: 1,
        unit: "checkpoint of an activated Skill without evidence, in a finished run",
        advice: "Follow the Skill's steps, or change its checkpoints to match how the work is really done.",
        find: skill_checkpoint_missed,
    },
];

/// Whether the rule `id` tells only of wasted effort, and leaves no doubt about the result.
pub(crate) fn is_minor(id: &str) -> bool {
    ["excessive-exploration", "failed-calls", "repair-loops", "file-churn", "blind-repair"]
        .contains(&id)
}

pub(super) fn built_in(run: &TaskRun) -> Vec<Finding> {
    let finding = |rule: &BuiltIn| {
        let (summary, mut evidence) = (rule.find)(run, rule.threshold)?;
        evidence.truncate(MAX_EVIDENCE);
        let threshold = format!("{} or more: {}", rule.threshold, rule.unit);
        Some(Finding {
            id: rule.id.into(),
            title: rule.title.into(),
            summary,
            threshold,
            advice: rule.advice.into(),
            evidence,
        })
    };
    RULES.iter().filter_map(finding).collect()
}

fn positions(timeline: &[Entry], wanted: impl Fn(&Entry) -> bool) -> Vec<usize> {
    timeline.iter().enumerate().filter(|(_, entry)| wanted(entry)).map(|(at, _)| at).collect()
}

fn changes(entry: &Entry) -> bool {
    entry.mutation == Mutation::Certain
}

/// The agent itself ended the run.
fn is_finished(run: &TaskRun) -> bool {
    !matches!(run.outcome, Outcome::Aborted | Outcome::Running)
        && run.timeline.last().is_none_or(|last| last.kind != EntryKind::Reply)
}

fn excessive_exploration(run: &TaskRun, threshold: usize) -> Found {
    let first_change = run.timeline.iter().position(changes)?;
    let looks = positions(&run.timeline[..first_change], |entry| {
        entry.explores && entry.status != Status::Unanswered
    });
    (looks.len() >= threshold).then(|| {
        (format!("{} reads and searches came before the first change.", looks.len()), looks)
    })
}

fn failed_calls(run: &TaskRun, threshold: usize) -> Found {
    let failed = positions(&run.timeline, |entry| {
        entry.fingerprint.is_some() && entry.verdict() != Some(Verdict::Failed)
    });
    (failed.len() >= threshold).then(|| {
        (
            format!("{} of {} calls failed.", failed.len(), run.calls().count().max(failed.len())),
            failed,
        )
    })
}

fn repeated_error(run: &TaskRun, threshold: usize) -> Found {
    let mut repeats = BTreeMap::<&str, Vec<usize>>::new();
    for (at, entry) in run.timeline.iter().enumerate() {
        let Some(fingerprint) = &entry.fingerprint else { continue };
        let earlier = repeats.entry(fingerprint).or_default();
        // Filtering a check's output another way, with nothing changed, is one failure looked at twice.
        let looks_again = |&last: &usize| {
            entry.check.is_some()
                && run.timeline[last].input != entry.input
                && run.timeline[last..at].iter().all(|it| it.mutation == Mutation::None)
        };
        if !earlier.last().is_some_and(looks_again) {
            earlier.push(at);
        }
    }
    let most = repeats.into_values().max_by_key(Vec::len).filter(|most| most.len() >= threshold)?;
    Some((
        format!(
            "This error came {} times: {}",
            most.len(),
            run.timeline[most[0]].reason.as_deref().unwrap_or_default()
        ),
        most,
    ))
}

/// Each failed check with the next check, where something was changed between them.
fn repairs(run: &TaskRun) -> Vec<(usize, usize)> {
    let checks = positions(&run.timeline, |entry| entry.check.is_some());
    let is_repair = |&(failed, next): &(usize, usize)| {
        run.timeline[failed].verdict() == Some(Verdict::Failed)
            && run.timeline[failed + 1..=next].iter().any(changes)
    };
    checks.windows(2).map(|pair| (pair[0], pair[1])).filter(is_repair).collect()
}

fn repair_loops(run: &TaskRun, threshold: usize) -> Found {
    let rounds = repairs(run);
    let checks: BTreeSet<usize> =
        rounds.iter().flat_map(|&(failed, next)| [failed, next]).collect();
    (rounds.len() >= threshold).then(|| {
        (
            format!("A check failed, was repaired and ran again {} times.", rounds.len()),
            checks.into_iter().collect(),
        )
    })
}

fn file_churn(run: &TaskRun, threshold: usize) -> Found {
    let mut edits = BTreeMap::<&str, Vec<usize>>::new();
    for (at, entry) in run.timeline.iter().enumerate().filter(|(_, entry)| changes(entry)) {
        entry.writes.iter().for_each(|file| edits.entry(file).or_default().push(at));
    }
    // Edits in one reply are one planned change. A host that reports no replies has only turn 0.
    edits.values_mut().for_each(|edits| {
        edits.dedup_by(|a, b| {
            run.timeline[*a].turn > 0 && run.timeline[*a].turn == run.timeline[*b].turn
        })
    });
    let (file, most) = edits
        .into_iter()
        .max_by_key(|(_, edits)| edits.len())
        .filter(|(_, edits)| edits.len() >= threshold)?;
    Some((format!("{file} was changed in {} separate replies.", most.len()), most))
}

fn blind_repair(run: &TaskRun, threshold: usize) -> Found {
    let (mut files, mut evidence) = (BTreeSet::new(), BTreeSet::new());
    for (failed, next) in repairs(run)
        .into_iter()
        .filter(|&(_, next)| run.timeline[next].verdict() == Some(Verdict::Failed))
    {
        let still_blamed = |file: &str| {
            // A new failure that names another file is not this repair's doing.
            let reason = run.timeline[next].reason.as_deref().unwrap_or_default();
            reason.contains(file.rsplit('/').next().unwrap_or(file))
                || run.timeline[next].fingerprint == run.timeline[failed].fingerprint
                || !reason.contains('/')
        };
        for at in (failed + 1..next).filter(|&at| changes(&run.timeline[at])) {
            let reread = |file: &String| {
                run.timeline[failed..at].iter().any(|entry| entry.reads.contains(file))
            };
            let is_known = |file: &String| {
                run.timeline[..at]
                    .iter()
                    .any(|entry| entry.reads.contains(file) || entry.writes.contains(file))
            };
            for file in run.timeline[at].writes.iter().filter(|file| {
                (run.timeline[at].name.eq_ignore_ascii_case("edit") || is_known(file))
                    && !reread(file)
                    && still_blamed(file)
            }) {
                files.insert(file.as_str());
                evidence.extend([failed, at, next]);
            }
        }
    }
    (files.len() >= threshold).then(|| {
        (
            format!("{} changed without being reread, and the check failed again.", list(files)),
            evidence.into_iter().collect(),
        )
    })
}

fn unverified_mutation(run: &TaskRun, threshold: usize) -> Found {
    static PROSE: text_core::Rule = text_core::Rule::any(&[
        r"(?i)\.(md|mdx|rst|adoc|log)$",
        r"(?i)(readme|license|changelog|notes?)(\.txt)?$",
    ]);
    let is_prose = |file: &String| PROSE.is_match(file);
    let since = run.timeline.iter().rposition(|entry| entry.check.is_some()).map_or(0, |at| at + 1);
    let mut unchecked = positions(&run.timeline, |entry| {
        changes(entry) && (entry.writes.is_empty() || !entry.writes.iter().all(is_prose))
    });
    unchecked.retain(|&at| at >= since);
    // The check may be what the agent is waiting for.
    let waits = |entry: &Entry| entry.begins_wait && entry.status == Status::Ok;
    if unchecked.len() < threshold
        || !is_finished(run)
        || run.timeline[*unchecked.last()?..].iter().any(|it| waits(it) || it.name == "rewound")
    {
        return None;
    }
    let files = list(
        unchecked.iter().flat_map(|&at| &run.timeline[at].writes).map(String::as_str).collect(),
    );
    let after = &run.timeline[*unchecked.last()?..];
    let gate = after.iter().rfind(|it| it.name == EngineEvent::GateUnclear.as_str());
    let summary = match gate {
        Some(gate) => format!("{files} changed, and the gate said: {}", gate.input),
        None if since > 0 => format!("{files} changed after the last check."),
        // Their session files do not show a gate that passes.
        None if matches!(run.agent, Agent::Claude | Agent::Codex) => {
            format!("{files} changed, and the agent checked nothing itself.")
        }
        None if run.timeline.iter().any(|it| it.name == EngineEvent::GateUnclear.as_str()) => {
            format!("{files} changed after the gate last ran.")
        }
        None => format!("{files} changed and no check ran."),
    };
    Some((summary, unchecked))
}

fn failed_verification(run: &TaskRun, threshold: usize) -> Found {
    let failing = left_failing(&run.project, &run.timeline, true);
    let last = &run.timeline[*failing.last()?];
    let summary = format!("This check was left failing: {}", last.input);
    (failing.len() >= threshold
        && is_finished(run)
        && run.timeline.iter().any(|entry| entry.mutation != Mutation::None))
    .then_some((summary, failing))
}

fn user_correction(run: &TaskRun, threshold: usize) -> Found {
    let corrections = positions(&run.timeline, |entry| entry.kind == EntryKind::Correction);
    let said = text_core::clip_end(&run.timeline[*corrections.first()?].input, 120);
    (corrections.len() >= threshold).then(|| (format!("The user said: \"{said}\""), corrections))
}

fn skill_checkpoint_missed(run: &TaskRun, threshold: usize) -> Found {
    let used = run.skills.iter().filter(|skill| skill.activation != Activation::Loaded);
    let missed: Vec<String> = used
        .flat_map(|skill| {
            skill
                .checkpoints
                .iter()
                .filter(|(_, met)| met.is_none())
                .map(|(id, _)| format!("{}/{id}", skill.name))
        })
        .collect();
    let prompt = (!run.timeline.is_empty()).then_some(0);
    (missed.len() >= threshold && is_finished(run))
        .then(|| (format!("No evidence for {}.", missed.join(", ")), prompt.into_iter().collect()))
}

/// "a.rs was", "a.rs, b.rs and 3 more were".
fn list(files: BTreeSet<&str>) -> String {
    let shown: Vec<&str> = files.iter().copied().take(2).collect();
    match files.len() {
        0 => "Files were".into(),
        1 => format!("{} was", shown[0]),
        2 => format!("{} were", shown.join(" and ")),
        count => format!("{} and {} more were", shown.join(", "), count - 2),
    }
}
