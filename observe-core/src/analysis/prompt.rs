//! What the user's words ask for. Only English is understood.

use text_core::Rule;

use crate::{Entry, Mutation, TaskType};

/// The opening says what is wanted; what follows is often pasted output.
const OPENING_BYTES: usize = 240;

/// In lower case.
fn opening(prompt: &str) -> String {
    let prompt = prompt.trim_start();
    let paragraph = prompt.split("\n\n").next().unwrap_or_default();
    paragraph[..paragraph.floor_char_boundary(OPENING_BYTES)].to_ascii_lowercase()
}

/// The Skill that the prompt invokes, as `/skill:name` or expanded to a block, and the user's own words.
pub(crate) fn split_skill(prompt: &str) -> (Option<&str>, &str) {
    if let Some(rest) = prompt.strip_prefix("/skill:") {
        let (name, words) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        return (Some(name), words);
    }
    match prompt.strip_prefix("<skill name=\"").and_then(|rest| rest.split_once('"')) {
        Some((name, rest)) => (Some(name), rest.rsplit_once("</skill>").map_or("", |it| it.1)),
        None => (None, prompt),
    }
}

pub(crate) fn is_correction(prompt: &str) -> bool {
    static CORRECTION: Rule = Rule::any(&[
        r"^(no|nope|wrong|stop)\s*[,.!]\s*\S|^wrong\b",
        r"\b(that|this|it)\S{0,4}(\s+is)?\s+not\s+(what|it\b|right|correct|how|the\s+(right|one|file))",
        r"^(that|this)\S{0,4}(\s+is)?\s+(not|wrong)\b",
        r"\bnot\s+what\s+i\b",
        r"\bwrong\s+(file|place|folder|branch|function|one)",
        r"\bi\s+(said|told\s+you|meant|asked\s+(you|for)|never\s+(asked|said)|(undid|reverted)\s+your)\b",
        r"\bi\s+did\s?n\S{0,3}t\s+(ask|say|want|mean)\b",
        r"\byou\s+(misunderstood|misread|ignored|forgot|missed|broke|(messed|screwed)\b|should\s?n\S{0,3}t\s+have|were\s+supposed)",
        r"\bwhy\s+(did|would)\s+you\b",
        r"^(undo|revert)\s+(that|this|it|your)\b",
    ]);
    CORRECTION.is_match(&opening(prompt))
}

/// The first that matches decides.
#[rustfmt::skip]
static TASK_TYPES: [(TaskType, Rule); 6] = [
    (TaskType::BugFix, Rule::any(&[r"\b(fix\w*|bugs?|broken|crash\w*|errors?|fail(s|ing|ed)|regression|debug|(does\s?n\S{0,3}t|not)\s+work\w*)\b"])),
    (TaskType::Docs, Rule::any(&[r"\b(readme|changelog|docs?|document\w*|docstrings?)\b"])),
    (TaskType::Testing, Rule::any(&[r"\b(tests?|specs?|coverage)\b"])),
    (TaskType::Refactor, Rule::any(&[r"\b(refactor\w*|rename|clean\s?up|simplify|extract|restructure|reorgani[sz]e|migrate|port)\b"])),
    (TaskType::Operations, Rule::any(&[r"\b(release|deploy|publish|commit|push|rebase|merge|install|upgrade|bump|ci)\b"])),
    (TaskType::Feature, Rule::any(&[r"\b(add|implement|create|build|support|make|write|change|update|adjust|modify|remove|need)\b"])),
];

pub(crate) fn task_type(prompt: &str, timeline: &[Entry]) -> TaskType {
    static ASKS: Rule = Rule::any(&[
        r"^(\w+,\s+)?(what|why|how|where|which|does|did|do|is|are|explain|describe|review|summari[sz]e|read|show)\b",
        r"\?\s*$",
    ]);
    let opening = opening(prompt);
    let changed = timeline.iter().any(|entry| entry.mutation == Mutation::Certain);
    if !changed && ASKS.is_match(&opening) {
        return TaskType::Question;
    }
    let named =
        TASK_TYPES.iter().find(|(_, words)| words.is_match(&opening)).map(|(kind, _)| *kind);
    named.unwrap_or(if changed { TaskType::Feature } else { TaskType::Other })
}
