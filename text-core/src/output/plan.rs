//! What a line says of the work that is to come.

use crate::Rule;

/// How many tests a runner says in `line` that it will run.
pub fn planned_tests(line: &str) -> Option<u64> {
    static PLAN: Rule = Rule::any(&[
        r"^1\.\.(\d+)$",
        r"^(?:[Rr]unning|Found) (\d+) test",
        r"\bcollected (?:.* / )?(\d+) (?:items|selected)$",
    ]);
    PLAN.group(line.trim_end())?.parse().ok()
}

/// Whether a runner or a task runner says in `line` that it goes on to other work.
pub fn begins_a_step(line: &str) -> bool {
    static STEP: Rule = Rule::any(&[
        r"^\s+(Compiling|Doc-tests|Running) \S",
        r"^(> |\$ |\[INFO\] ---|make(\[\d+\])?: Entering)",
        r"test session starts",
    ]);
    // A report on a failure marks the line at fault in the same way as npm does a script.
    static QUOTED: Rule = Rule::any(&[r"^> ( |\d)"]);
    STEP.is_match(line) && !QUOTED.is_match(line) || planned_tests(line).is_some()
}
