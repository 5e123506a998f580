//! What the user's words ask for. Only English is understood.

use super::pattern;
use crate::{Entry, Mutation, TaskType};

/// The opening says what is wanted; what follows is often pasted output.
const OPENING_BYTES: usize = 240;

fn opening(prompt: &str) -> &[u8] {
    let prompt = prompt.trim_start();
    let paragraph = prompt.split("\n\n").next().unwrap_or_default();
    &paragraph.as_bytes()[..paragraph.len().min(OPENING_BYTES)]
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
    pattern!(
        r"\A(no|nope|wrong|stop)\s*[,.!]\s*\S | \Awrong\b
        | \b(that|this|it)\S{0,4}(\s+is)?\s+not\s+(what|it\b|right|correct|how|the\s+(right|one|file))
        | \A(that|this)\S{0,4}(\s+is)?\s+(not|wrong)\b | \bnot\s+what\s+i\b
        | \bwrong\s+(file|place|folder|branch|function|one) | \bi\s+(said|told\s+you|meant
        |asked\s+(you|for)|did\s?n\S{0,3}t\s+(ask|say|want|mean)|never\s+(asked|said)|(undid
        |reverted)\s+your)\b | \byou\s+(misunderstood|misread|ignored|forgot|missed|broke
        |(messed|screwed)\b|should\s?n\S{0,3}t\s+have|were\s+supposed)
        | \bwhy\s+(did|would)\s+you\b | \A(undo|revert)\s+(that|this|it|your)\b"
    )
    .is_match(opening(prompt))
}

pub(crate) fn task_type(prompt: &str, timeline: &[Entry]) -> TaskType {
    let changed = timeline.iter().any(|entry| entry.mutation == Mutation::Certain);
    let asks = pattern!(
        r"\A(\w+,\s+)?(what|why|how|where|which|does|did|do|is|are|explain|describe|review
        |summari[sz]e|read|show)\b | \?\s*\z"
    );
    if !changed && asks.is_match(opening(prompt)) {
        return TaskType::Question;
    }
    let kinds = [
        (
            TaskType::BugFix,
            pattern!(
                r"\b(fix\w*|bugs?|broken|crash\w*|errors?|fail(s|ing|ed)|regression|debug
                |(does\s?n\S{0,3}t|not)\s+work\w*)\b"
            ),
        ),
        (TaskType::Docs, pattern!(r"\b(readme|changelog|docs?|document\w*|docstrings?)\b")),
        (TaskType::Testing, pattern!(r"\b(tests?|specs?|coverage)\b")),
        (
            TaskType::Refactor,
            pattern!(
                r"\b(refactor\w*|rename|clean\s?up|simplify|extract|restructure|reorgani[sz]e|migrate|port)\b"
            ),
        ),
        (
            TaskType::Operations,
            pattern!(
                r"\b(release|deploy|publish|commit|push|rebase|merge|install|upgrade|bump|ci)\b"
            ),
        ),
        (
            TaskType::Feature,
            pattern!(
                r"\b(add|implement|create|build|support|make|write|change|update|adjust|modify|remove|need)\b"
            ),
        ),
    ];
    let named =
        kinds.into_iter().find(|(_, words)| words.is_match(opening(prompt))).map(|(kind, _)| kind);
    named.unwrap_or(if changed { TaskType::Feature } else { TaskType::Other })
}
