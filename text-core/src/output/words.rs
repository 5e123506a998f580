//! What the words of a line of no known shape suggest.

use crate::Rule;

/// Whether `line` speaks of an expectation.
pub fn compares(line: &str) -> bool {
    static WORDS: Rule = Rule::any(&[
        r"(?i)\b(expect(ed|ing)?|want(ed|s)?|got|assert\w*|should|mismatch|not equal|differs?)\b",
    ]);
    WORDS.is_match(line)
}

/// Whether `line` speaks of trouble.
pub fn is_alarming(line: &str) -> bool {
    static WORDS: Rule = Rule::any(&[
        r"(?i)\b(errors?|fail(s|ed|ures?)?|fatal|cannot|can't|could ?n[o']t|unable|invalid|missing|denied|refused)\b",
        r"(?i)\b(not (found|defined|ok)|no such|undefined|unexpected|mismatch|killed|abort(ed)?|timed out|would reformat)\b",
    ]);
    WORDS.is_match(line)
}
