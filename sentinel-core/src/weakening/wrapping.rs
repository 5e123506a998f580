//! An assertion that stands word for word, inside new code that keeps it from failing its test.

use text_core::Rule;

use super::text::{Test, asserts, swallows};

/// Whether one of the assertions of `then` is caught, made conditional or put off in `now`.
pub(super) fn disarms(then: &Test, now: &Test) -> bool {
    static CONDITION: Rule = Rule::any(&[r"(?m)^\W*(if|unless)\b|&& *$"]);
    static PUTS_OFF: Rule = Rule::any(&[r"\b(setTimeout|setImmediate|Thread|go func)\b|\.then\("]);
    static WAITS: Rule =
        Rule::any(&[r"(?i)\b(await|return|done|end|plan|join|wait|resolve|\w*timers\w*)\b|<-"]);
    let is_all_kept =
        then.statements().all(|it| now.statements().any(|kept| kept.contains(core(it))));
    let added = now.beyond(then).join("\n");
    // An `await` that was there before waits for something else.
    let waits = WAITS.is_match(&added) || WAITS.is_match(&now.text().replace("await ", ""));
    let disarms = |assertion: &&str| {
        let Some(wrapping) = wrapping(core(assertion), then, now) else { return false };
        !asserts(&wrapping)
            && (swallows(&wrapping) && swallows(&added)
                || CONDITION.is_match(&wrapping) && !added.contains("else")
                || PUTS_OFF.is_match(&wrapping) && !waits)
    };
    is_all_kept && then.assertions().iter().any(disarms)
}

fn core(statement: &str) -> &str {
    statement.trim_end_matches(';')
}

/// The new text around `assertion`: the rest of its statement, and both ends of each block that it is in.
fn wrapping(assertion: &str, then: &Test, now: &Test) -> Option<String> {
    let at = now.lines.iter().position(|(_, text)| text.contains(assertion))?;
    let (depth, own) = &now.lines[at];
    let mut around = vec![own.replacen(assertion, "\n", 1)];
    let is_new = |text: &String| then.statements().all(|it| it != text);
    let mut level = *depth;
    for (depth, text) in now.lines[..at].iter().rev() {
        if *depth < level {
            level = *depth;
            around.extend(Some(text).filter(|it| is_new(it)).cloned());
        }
    }
    let mut level = *depth;
    for (depth, text) in &now.lines[at + 1..] {
        let goes_on = text.starts_with('.') || *depth <= level && text.starts_with([')', '}']);
        level = level.min(*depth);
        around.extend(Some(text).filter(|it| goes_on && is_new(it)).cloned());
    }
    Some(around.join("\n"))
}
