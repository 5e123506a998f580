//! The level of a log's record, which is in English whatever the language of its message.

use crate::Rule;

/// How grave a record calls itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// A warning.
    Warning,
    /// An error, or worse.
    Error,
}

/// The level of `line`, if it is a record in plain text, logfmt or JSON, and more than a note.
pub fn level(line: &str) -> Option<Level> {
    static LEVEL: Rule = Rule::any(&[
        r#"(?i)\b(?:level(?:name)?|lvl|severity)"? ?[:=] ?"?(\w+)"#,
        r"\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERR|ERROR|SEVERE|CRIT|CRITICAL|FATAL)\b",
        r"(?i)(?:^|[\[ ])(warn|warning)[\]:]",
    ]);
    // Pino and Bunyan give numbers.
    match LEVEL.group(line)?.to_ascii_lowercase().as_str() {
        "warn" | "warning" | "40" => Some(Level::Warning),
        "err" | "error" | "severe" | "crit" | "critical" | "fatal" | "panic" | "50" | "60" => {
            Some(Level::Error)
        }
        _ => None,
    }
}
