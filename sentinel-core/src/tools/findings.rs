//! The texts about old failures, weakened and flaky tests, and other checkouts.

use std::fmt;

use super::messages::LISTED;
use super::some_of;
use crate::{Known, Outcome, Weakened};

impl fmt::Display for Weakened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.test, self.loss)?;
        if self.loss == crate::Loss::Skipped {
            f.write_str(" or expected to fail")?;
        }
        if self.path.as_os_str().is_empty() {
            Ok(())
        } else {
            write!(f, " ({})", self.path.display())
        }
    }
}

/// For the agent, which has finished, and may want to know.
pub(crate) fn reminder(outcome: &Outcome) -> String {
    let advice = if outcome.weakened().next().is_some() {
        "Restore them and mend the code. If the task calls for this change, leave it and say why; the user will be shown these tests."
    } else {
        "Your changes did not cause these. If mending them is your task, go on; otherwise leave them, and mention them in your answer."
    };
    format!("[sentinel] {outcome}\n{advice}")
}

pub(crate) fn fault_note(outcome: &Outcome) -> String {
    format!(
        "[sentinel] {outcome}\nDo not claim that the work is verified. The checks run again once this is mended."
    )
}

/// The accepted failures, a line for each.
pub fn known(known: &Known) -> String {
    let lines: Vec<_> =
        known.failures().iter().map(|(check, name)| format!("{check}: {name}")).collect();
    if lines.is_empty() { "No failures are accepted.".to_owned() } else { lines.join("\n") }
}

/// What accepting `outcome` would add to the `known` failures; `None` if nothing.
pub(crate) fn acceptance(outcome: &Outcome, known: &Known, has_session: bool) -> Option<String> {
    let mut lines = Vec::new();
    for result in &outcome.results {
        for name in result.acceptable(known) {
            let is_marked = has_session && result.old.iter().all(|old| old != name);
            let mark = if is_marked { "  (new in this session, as far as is known)" } else { "" };
            lines.push((!is_marked, format!("{}: {name}{mark}", result.check.name)));
        }
    }
    lines.sort_by_key(|(is_old, _)| *is_old);
    let more = lines
        .len()
        .checked_sub(LISTED)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    let shown = lines.into_iter().take(LISTED).map(|(_, line)| line).chain(more);
    shown.reduce(|above, line| format!("{above}\n{line}"))
}

pub(crate) fn flaky(tests: &[&String]) -> Option<String> {
    (!tests.is_empty())
        .then(|| format!("flaky: {} failed, and then passed on the same files.", some_of(tests)))
}

pub(crate) fn no_longer_run(tests: &[&String]) -> Option<String> {
    (!tests.is_empty())
        .then(|| format!("these tests failed last time, and no longer run: {}.", some_of(tests)))
}

#[cfg(all(feature = "disk", unix))]
pub(crate) fn earlier_tests_did_not_run(lost: &[String]) -> String {
    let note = "tests or their settings were changed, and the earlier tests could not be checked against the new code.";
    if lost.is_empty() {
        note.to_owned()
    } else {
        format!("{note} These were removed or skipped: {}.", some_of(lost))
    }
}

#[cfg(all(feature = "disk", unix))]
pub(crate) fn in_other_work_tree(folder: &std::path::Path) -> String {
    format!(
        "{} is another work tree, and its failures are not this checkout's. Have the runner leave it out.",
        folder.display()
    )
}

#[cfg(all(feature = "disk", unix))]
pub(crate) fn borrowed_code(folder: &std::path::Path) -> String {
    format!(
        "{} of another checkout is installed, so the checks may have run its code and not this one's. \
         Install the dependencies in this checkout.",
        folder.display()
    )
}
