//! Finding an earlier test again after a rename, a split, or a move into or out of a table.

use std::collections::HashSet;

use super::Edits;
use super::text::{self, SKIPS, Test, likeness, words};

/// From this likeness on, a new test is an earlier one under another name.
const RENAMED: f64 = 0.5;
/// Short tests are alike in any case, so this much must be shared of what is their own.
const SAME_SUBJECT: f64 = 0.25;
/// The likeness of an assertion that has moved.
const MOVED: f64 = 0.7;

/// The share of a test's calls and values that show it to be there in another form.
const RETOLD: f64 = 0.7;

impl Edits {
    /// The present test that `then` has become.
    pub(super) fn successor(&self, then: &Test) -> Option<&Test> {
        let is_new = |now: &&Test| self.earlier.iter().all(|(_, it)| it.name != now.name);
        // Of several with its name, one that is another earlier test, unchanged, is not it.
        let is_other = |now: &&Test| *now != then && self.earlier.iter().any(|(_, it)| it == *now);
        let (text, present) = (then.text() + " " + &then.name.replace('_', " "), || {
            self.present.iter().map(|(_, it)| it)
        });
        let score = |now: &Test| likeness(&text, &(now.text() + " " + &now.name.replace('_', " ")));
        let by_score = |a: &&Test, b: &&Test| score(a).total_cmp(&score(b));
        let named =
            present().filter(|now| now.name == then.name && !is_other(now)).max_by(by_score);
        let is_alike = |now: &&Test| {
            score(now) >= RENAMED && likeness(&then.subject(), &now.subject()) >= SAME_SUBJECT
        };
        named.or_else(|| present().filter(is_new).filter(is_alike).max_by(by_score))
    }

    /// Whether what `then` tested is still tested, though no one test has taken its place.
    pub(super) fn lives_on(&self, then: &Test) -> bool {
        then.assertions().iter().any(|it| self.has_moved(it))
            || self.is_retold(then)
            || self.is_tried_anew(then)
            || self.is_in_a_table(then)
    }

    /// Whether new lines assert something of the same calls and values, as after a move to a table,
    /// a fixture or another style.
    fn is_retold(&self, then: &Test) -> bool {
        let Some(added) = self.added_lines_that_assert() else { return false };
        let (wanted, added) = (then.calls_and_values(), added.join("\n"));
        let found: HashSet<_> = words(&added).filter(|word| wanted.contains(word)).collect();
        found.len() > 1 && found.len() as f64 >= RETOLD * wanted.len() as f64
    }

    /// Whether a new table gives a function the inputs that `then` gave it, whatever it now expects.
    fn is_in_a_table(&self, then: &Test) -> bool {
        let Some(added) = self.added_lines_that_assert() else { return false };
        let added = added.join("\n");
        let known: HashSet<_> = words(&added).collect();
        let has_its_inputs = |arguments: &str| {
            // What a variable held is not known, and so is in doubt.
            let values =
                arguments.split(',').filter(|it| !it.trim_start().starts_with(char::is_alphabetic));
            values.flat_map(words).all(|value| known.contains(value))
        };
        text::has_table(&added)
            && then.calls().all(|(function, _)| known.contains(function))
            && then.calls().any(|(function, arguments)| {
                text::calls_with_a_variable(&added, function) && has_its_inputs(arguments)
            })
    }

    /// Whether `then` had a table, and new lines call all that it called.
    pub(super) fn is_unrolled(&self, then: &Test) -> bool {
        let added = self.added_lines_that_assert().unwrap_or_default().join("\n");
        text::has_table(&then.text())
            && then.calls().next().is_some()
            && then.calls().all(|(function, _)| words(&added).any(|it| it == function))
    }

    /// All new lines, if one of them asserts something and none skips.
    fn added_lines_that_assert(&self) -> Option<Vec<&str>> {
        let old: HashSet<_> =
            text::code_lines(&self.earlier_text).into_iter().map(str::trim).collect();
        let mut added = text::code_lines(&self.present_text);
        added.retain(|line| !old.contains(line.trim()));
        let is_live = added.iter().any(|line| text::asserts(line) && !text::is_vacuous(line))
            && !added.iter().any(|line| SKIPS.is_match(line) && !text::asserts(line));
        is_live.then_some(added)
    }

    /// Whether a new test makes a call that only `then` made, with the same inputs, and asserts something.
    fn is_tried_anew(&self, then: &Test) -> bool {
        let is_new = |now: &&Test| self.earlier.iter().all(|(_, it)| it.name != now.name);
        let is_live = |now: &&Test| !now.assertions().is_empty() && !SKIPS.is_match(&now.text());
        let new_tests = self.present.iter().map(|(_, it)| it).filter(is_new).filter(is_live);
        let texts: Vec<_> = new_tests.map(Test::text).collect();
        let mut own =
            then.calls_with_inputs().filter(|it| self.earlier_text.matches(it).count() == 1);
        own.any(|call| texts.iter().any(|it| it.contains(call)))
    }

    /// Whether some test has gained an assertion like this one, as when a test is split.
    pub(super) fn has_moved(&self, assertion: &str) -> bool {
        let mut edited = self.present.iter().filter(|it| !self.earlier.contains(it));
        edited.any(|(_, test)| {
            let before: Vec<_> = self
                .earlier
                .iter()
                .filter(|(_, it)| it.name == test.name)
                .flat_map(|(_, it)| it.assertions())
                .collect();
            test.assertions()
                .into_iter()
                .any(|it| !before.contains(&it) && likeness(it, assertion) >= MOVED)
        })
    }
}
