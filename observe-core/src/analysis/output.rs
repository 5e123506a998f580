//! What a tool's output says went wrong, or right.

use serde_json::Value;

use super::pattern;
use super::text::{Project, short_hash};

const REASON_CHARS: usize = 240;
const MAX_BLOCKERS: usize = 3;

fn line_at(text: &str, at: usize) -> &str {
    let start = memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |end| end + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// The first line in which a compiler, a linter or a test runner reports a fault.
pub(super) fn diagnostic(text: &str) -> Option<&str> {
    let sign = pattern!(
        r"\berror\ (ts|cs)\d+ | ^\s*error(\[\w+\])?: | :\d+(:\d+)?:?\s+(-\ )?(fatal\ )?error\b
        | ^\s+\d+:\d+\s+error\b | ^\S+\.go:\d+:\d+:\  | (?-i:^\s*(---\ )?FAIL(ED)?\b
        | \ FAILED\b | ^E\ \ \  | ^\w*(Error|Exception):\ | ^Traceback | BUILD\ FAIL)
        | ^not\ ok\  | panicked\ at | \b[1-9]\d*\ (failed|failing|failures?|errors?)\b
        | ^\S*\ ?fail\ [1-9] | ^npm\ (error|err!) | elifecycle | \*\*\*\ \[.*\]\ error"
    );
    let is_fault = |line: &&str| {
        !pattern!(r"^\s*(ok\b|pass|\xE2\x9C[\x93\x94]) | \.\.\.\ ok$ | \#\ todo")
            .is_match(line.as_bytes())
    };
    sign.find_iter(text.as_bytes()).map(|found| line_at(text, found.end() - 1)).find(is_fault)
}

pub(super) fn reports_success(text: &str) -> bool {
    pattern!(
        r"\b[1-9]\d*\ (passed|passing)\b | test\ result:\ ok | ^\S*\ ?fail\ 0$
        | \b(0|no)\ (errors|failures|issues)\b | all\ (checks|tests)\ passed | build\ success
        | compiled\ successfully | ^\s*finished\ .*target
        | (?-i:^OK$)"
    )
    .is_match(text.as_bytes())
}

/// A filter that matches no test still exits with 0.
pub(super) fn ran_nothing(text: &str) -> bool {
    pattern!(r"\b0\ (passed|passing)\b | no\ tests\ (ran|found|to\ run) | ^ran\ 0\ tests")
        .is_match(text.as_bytes())
        && !pattern!(r"\b[1-9]\d*\ (passed|passing)\b").is_match(text.as_bytes())
}

/// The shell tool's own last line, which says nothing about the cause.
fn is_trailer(line: &str) -> bool {
    line.starts_with("Command exited with code") || line == "(no output)"
}

pub(super) fn was_aborted(text: &str) -> bool {
    pattern!(r"(^command|^(this\ )?operation(\ was)?)\ aborted\.?\s*\z").is_match(text.as_bytes())
}

/// It ended, or was handed back, before it could give a verdict.
pub(super) fn was_cut_short(text: &str) -> bool {
    was_aborted(text)
        || pattern!(r"^command\ timed\ out | \bstill\ running\b | exited\ with\ code\ 12[67]\s*\z")
            .is_match(text.as_bytes())
}

pub(super) fn exited_with_one(text: &str) -> bool {
    text.trim_end().ends_with("exited with code 1")
}

/// The concrete problems in a JSON result, which say more than its first characters would.
pub(super) fn blockers(text: &str) -> Option<String> {
    fn gather(value: &Value, inside: bool, found: &mut Vec<String>) {
        match value {
            Value::String(text) if inside && !text.is_empty() => found.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| gather(item, inside, found)),
            Value::Object(fields) => {
                let field =
                    |names: &[&str]| names.iter().find_map(|name| fields.get(*name)?.as_str());
                match field(&["message", "reason", "summary", "text"]).filter(|_| inside) {
                    Some(message) => found.push(
                        field(&["file", "path"])
                            .map_or(message.into(), |file| format!("{file}: {message}")),
                    ),
                    None => {
                        let lists = |name: &str| {
                            pattern!(r"(blockers|diagnostics|errors?|failures|problems)$")
                                .is_match(name.as_bytes())
                        };
                        fields.iter().for_each(|(name, field)| gather(field, lists(name), found));
                    }
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    let json = text.trim_start();
    let value = json
        .starts_with('{')
        .then(|| serde_json::Deserializer::from_str(json).into_iter().next())??
        .ok()?;
    gather(&value, false, &mut found);
    let more = found.len().saturating_sub(MAX_BLOCKERS);
    found.truncate(MAX_BLOCKERS);
    found.extend((more > 0).then(|| format!("and {more} more")));
    (!found.is_empty()).then(|| found.join("; "))
}

/// Why a call failed, on one line.
pub(super) fn reason(project: &Project, text: &str) -> text_core::Redacted {
    if let Some(blockers) = blockers(text) {
        return project.line(&blockers, REASON_CHARS);
    }
    // A line picked from the middle is redacted with those before it, which may open a private key.
    let text = project.redactor.redact(text);
    let complaint = pattern!(
        r"error | fatal | cannot | could\ not | no\ such | not\ found | denied | timed\ out
        | aborted | invalid | lookout\ "
    );
    let mut lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_trailer(line));
    let line = diagnostic(&text)
        .or_else(|| lines.clone().find(|line| complaint.is_match(line.as_bytes())))
        .or_else(|| lines.next_back());
    project.line(line.or(text.lines().next_back()).unwrap_or("no reason given"), REASON_CHARS)
}

/// A bare exit status says nothing, so the command is part of the failure then.
pub(super) fn fingerprint(tool: &str, input: &str, reason: &str) -> String {
    let volatile = pattern!(
        r"\b[.\d]+\ ?m?s\b | \b(0x)?[0-9a-f]{7,}\b | \d+:\d+(:\d+)? | \(\d+,\d+\) | :\d+\b
        | line\ \d+ | /tmp/\S+"
    );
    let stable = volatile.replace_all(reason.as_bytes(), &b"#"[..]);
    short_hash(
        &format!(
            "{tool} {} {}",
            if is_trailer(reason) { input } else { "" },
            String::from_utf8_lossy(&stable)
        ),
        12,
    )
}
