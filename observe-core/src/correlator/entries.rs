//! The timeline's entries that are not calls.

use text_core::Redacted;

use crate::analysis::{self, Printed, Project};
use crate::{
    Check, CheckKind, EngineEvent, Entry, EntryKind, Mutation, Status, StopReason, Verdict,
};

const PROMPT_CHARS: usize = 300;
const NAME_CHARS: usize = 100;

/// The entry, the Skill that `text` invokes, and the user's own words.
pub(super) fn prompt_entry<'a>(
    project: &Project,
    text: &'a str,
) -> (Entry, Option<Redacted>, &'a str) {
    let (skill, words) = analysis::split_skill(text);
    let skill = skill.map(|skill| project.line(skill, NAME_CHARS));
    let mut shown = Redacted::default();
    if let Some(skill) = &skill {
        [&Redacted::literal("/skill:"), skill, &Redacted::literal(" ")]
            .into_iter()
            .for_each(|it| shown.push(it));
    }
    shown.push(&project.line(words, PROMPT_CHARS));
    let kind =
        if analysis::is_correction(words) { EntryKind::Correction } else { EntryKind::Prompt };
    (Entry::new(kind, Redacted::literal("user"), shown.part(str::trim_end)), skill, words)
}

/// Only a reply that went wrong is on the timeline.
pub(super) fn reply_entry(project: &Project, stop: &StopReason) -> Option<Entry> {
    let entry =
        |text| Entry::new(EntryKind::Reply, Redacted::literal("model"), Redacted::literal(text));
    match stop {
        StopReason::Aborted => Some(entry("interrupted by the user")),
        StopReason::Error(message) => {
            let mut failed = Entry { status: Status::Failed, ..entry("the reply failed") };
            failed.set_reason(project.line(message, PROMPT_CHARS));
            Some(failed)
        }
        StopReason::Done | StopReason::ToolUse => None,
    }
}

pub(super) fn engine_entry(project: &Project, deed: EngineEvent, text: &str) -> Entry {
    let name = Redacted::literal(deed.as_str());
    let mut entry = Entry::new(EntryKind::Engine, name, project.line(text, PROMPT_CHARS));
    let gate = |verdict| Some(Check { kind: CheckKind::Gate, verdict });
    match deed {
        EngineEvent::GatePassed => entry.check = gate(Verdict::Passed),
        EngineEvent::GateKnown => entry.check = gate(Verdict::NoNewFailures),
        EngineEvent::GateLetGo => entry.check = gate(Verdict::Unclear),
        EngineEvent::GateFailed => {
            (entry.check, entry.status) = (gate(Verdict::Failed), Status::Failed);
            entry.reason = Some(std::mem::replace(&mut entry.input, "the project's checks".into()));
            analysis::blame(project, &mut entry, &Printed::new(text));
        }
        EngineEvent::Rewound => entry.mutation = Mutation::Unknown,
        _ => {}
    }
    entry
}
