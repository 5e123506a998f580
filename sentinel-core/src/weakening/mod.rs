//! What has become of an earlier test that fails on the new code.
//!
//! That it fails is known from running it. Only telling a test that was taken out of play from one
//! that expects something else needs its text, and in doubt it is the latter.

pub(crate) mod files;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use text_core::output;

use crate::prune::{Evidence, Identity, Part, hash_words};
use crate::{Loss, Weakened};
use text::{OVERRULES, SKIPS, Test, likeness, tests_in, words};

/// From this likeness on, a new test is an earlier one under another name.
const RENAMED: f64 = 0.5;
/// Short tests are alike in any case, so this much must be shared of what is their own.
const SAME_SUBJECT: f64 = 0.25;
/// The likeness of an assertion that has moved.
const MOVED: f64 = 0.7;

/// The files with tests that a run has touched, before and after it.
#[derive(Default)]
pub(crate) struct Edits {
    earlier: Vec<(PathBuf, Test)>,
    present: Vec<(PathBuf, Test)>,
    earlier_text: String,
    present_text: String,
}

/// How the earlier tests and the present ones did on the new code.
pub(crate) struct Runs<'a> {
    pub earlier: &'a Evidence,
    /// What the earlier ones printed about their failures.
    pub output: &'a str,
    pub present: &'a Evidence,
    /// Whether the present ones ended with status 0, whatever they printed.
    pub is_green: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub weakened: Vec<Weakened>,
    /// The tests that still run, and expect something else.
    pub changed: Vec<String>,
}

/// An earlier test that fails.
struct Suspect<'a> {
    /// If not, its file could not even be loaded.
    has_failed: bool,
    /// Absent if the runner has not named it.
    failure: Option<&'a Identity>,
    /// Absent if it is in none of the touched files.
    source: Option<&'a (PathBuf, Test)>,
}

impl Edits {
    pub fn add(&mut self, path: &Path, earlier: &str, present: &str) {
        if files::may_define_tests(path) {
            self.earlier.extend(tests_in(earlier).into_iter().map(|test| (path.to_owned(), test)));
            self.present.extend(tests_in(present).into_iter().map(|test| (path.to_owned(), test)));
            self.earlier_text.extend([earlier, "\n"]);
            self.present_text.extend([present, "\n"]);
        }
    }

    /// Whether one of the earlier `failures` is of a test whose text is as it was. It may then fail
    /// only because it ran in a copy.
    pub fn has_untouched(&self, failures: &Evidence) -> bool {
        let is_untouched = |it: &(PathBuf, Test)| self.present.contains(it);
        failed_tests(failures).any(|failure| self.source_of(failure).is_none_or(is_untouched))
    }

    pub fn judge(&self, runs: &Runs<'_>) -> Findings {
        let mut findings = Findings::default();
        for suspect in self.suspects(runs) {
            let (source, failure) = (suspect.source, suspect.failure);
            let name = failure
                .map(|it| &it.name)
                .or(source.map(|(_, test)| &test.name))
                .cloned()
                .unwrap_or_default();
            let path =
                source.map(|(path, _)| path.clone()).or(failure.map(|it| it.file.clone().into()));
            let is_as_it_was = source.is_some_and(|(_, then)| {
                self.successor(then).is_some_and(|now| now.lines == then.lines)
            });
            match self.loss(&suspect, runs) {
                Some(loss) => findings.weakened.push(Weakened {
                    path: path.unwrap_or_default(),
                    test: name,
                    loss,
                }),
                None if findings.changed.contains(&name) => {}
                None if suspect.has_failed || !is_as_it_was => findings.changed.push(name),
                None => {}
            }
        }
        findings
    }

    /// The names of the earlier tests that their text shows to be out of play, whether or not they fail.
    pub fn lost_by_text(&self) -> Vec<String> {
        let lost = self.earlier.iter().filter(|(_, test)| self.loss_by_text(test).is_some());
        lost.map(|(_, test)| test.name.clone()).collect()
    }

    fn suspects<'a>(&'a self, runs: &Runs<'a>) -> Vec<Suspect<'a>> {
        let still_failing = failed_tests(runs.present).filter(|_| !runs.is_green);
        let still_failing: HashSet<_> = still_failing.map(|it| it.own_name).collect();
        let mut suspects: Vec<Suspect<'a>> = Vec::new();
        let mut unloaded = HashSet::new();
        let has_failed_test = failed_tests(runs.earlier).any(|it| self.source_of(it).is_some());
        for failure in failed_tests(runs.earlier).filter(|it| !still_failing.contains(&it.own_name))
        {
            // Some runners name the kind of assertion, so that one name both passes and fails.
            let is_nameless = runs.earlier.passed.contains(&failure.own_name);
            let source = self.source_of(failure);
            if let (None, true, Some(only)) = (source, is_nameless, self.only_edited()) {
                if suspects.iter().all(|it| it.source != Some(only)) {
                    suspects.push(Suspect { failure: None, source: Some(only), has_failed: true });
                }
                continue;
            }
            let own_file =
                self.earlier.iter().map(|(path, _)| path).find(|path| is_of_file(failure, path));
            match (source, own_file) {
                // A failure of a touched file, and of none of its tests.
                (None, Some(path)) if runs.earlier.is_cut_short || names_only(failure, path) => {
                    _ = unloaded.insert(path)
                }
                (Some(_), _) if suspects.iter().any(|it| it.source == source) => {}
                _ => suspects.push(Suspect { failure: Some(failure), source, has_failed: true }),
            }
        }
        if runs.earlier.is_cut_short || !has_failed_test && suspects.is_empty() {
            let is_named = |path: &&PathBuf| {
                path.file_name().is_some_and(|it| runs.output.contains(&*it.to_string_lossy()))
            };
            unloaded.extend(self.earlier.iter().map(|(path, _)| path).filter(is_named));
        }
        let unrun = self.earlier.iter().filter(|it| {
            unloaded.contains(&it.0) && suspects.iter().all(|known| known.source != Some(it))
        });
        let unrun: Vec<_> = unrun
            .map(|source| Suspect { failure: None, source: Some(source), has_failed: false })
            .collect();
        suspects.into_iter().chain(unrun).collect()
    }

    /// Whether the run has added a hook that turns failures into passes.
    fn overrules_results(&self) -> bool {
        let count = |text: &str| text.lines().filter(|line| OVERRULES.is_match(line)).count();
        count(&self.present_text) > count(&self.earlier_text)
    }

    /// The earlier test that is no longer as it was, if there is just one.
    fn only_edited(&self) -> Option<&(PathBuf, Test)> {
        let mut edited = self.earlier.iter().filter(|it| !self.present.contains(it));
        edited.next().filter(|_| edited.next().is_none())
    }

    /// The earlier test that `failure` is of. Runners put suites before its name, and cases after it.
    fn source_of(&self, failure: &Identity) -> Option<&(PathBuf, Test)> {
        let own = output::own_name(&failure.name);
        let bare = own.split(['[', '(', '/']).next().unwrap_or(own).trim();
        let is_it = |name: &str| {
            let template =
                name.split_once(['%', '$']).map(|(start, _)| start).filter(|it| it.len() > 3);
            let ends_the_name = failure
                .name
                .strip_suffix(name)
                .is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
            name == bare
                || ends_the_name
                || template.is_some_and(|start| failure.name.contains(start))
        };
        let candidates = self.earlier.iter().filter(|(_, test)| is_it(&test.name));
        // Of tests with one name, the one that was edited is the one that needs judging.
        candidates.max_by_key(|it| {
            (is_of_file(failure, &it.0), it.1.name.len(), !self.present.contains(it))
        })
    }

    /// The present test that `then` has become.
    fn successor(&self, then: &Test) -> Option<&Test> {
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

    fn loss(&self, suspect: &Suspect<'_>, runs: &Runs<'_>) -> Option<Loss> {
        let then = suspect.source.map(|(_, test)| test);
        let now = then.and_then(|then| self.successor(then));
        let names =
            [suspect.failure.map(|it| it.own_name), now.map(|it| hash_words([it.name.as_str()]))];
        let is_in = |set: &HashSet<_>| names.iter().flatten().any(|name| set.contains(name));
        if is_in(&runs.present.skipped)
            && !is_in(&runs.earlier.skipped)
            && suspect.failure.is_some()
        {
            return Some(Loss::Skipped);
        }
        let fails_unheeded =
            |now: &Identity| suspect.failure.is_some_and(|it| it.own_name == now.own_name);
        if failed_tests(runs.present).any(fails_unheeded) {
            return Some(Loss::Skipped);
        }
        let has_passed = is_in(&runs.present.passed);
        let have_fewer_run = runs
            .present
            .tests
            .zip(runs.earlier.tests)
            .is_some_and(|(now, then)| now.ran() < then.ran());
        match then.and_then(|then| self.loss_by_text(then)) {
            Some(Loss::Skipped) if has_passed => None,
            // Its file would not load, which need not be this test's doing.
            Some(Loss::Gone) if !suspect.has_failed => {
                let (path, test) = suspect.source?;
                let mut of_file = self.earlier.iter().filter(|(file, _)| file == path);
                let is_file_gone = of_file.all(|(_, it)| self.successor(it).is_none());
                (is_file_gone || self.uses_what_is_gone(test, runs.output)).then_some(Loss::Gone)
            }
            Some(loss) => Some(loss),
            None if suspect.failure.is_none() => None,
            None if then.zip(now).is_some_and(|(then, now)| self.has_lost_helper(then, now)) => {
                Some(Loss::Emptied)
            }
            None if self.overrules_results() && then == now => Some(Loss::Skipped),
            None if have_fewer_run
                && then.zip(now).is_some_and(|(then, now)| has_lost_case(then, now)) =>
            {
                Some(Loss::Gone)
            }
            None if has_passed => None,
            // The counts may have changed for another test's sake.
            None if then.zip(now).is_some_and(|(then, now)| is_rewritten(then, now)) => None,
            None => self.loss_by_counts(runs),
        }
    }

    fn loss_by_text(&self, then: &Test) -> Option<Loss> {
        let Some(now) = self.successor(then) else {
            return then.assertions().iter().all(|it| !self.has_moved(it)).then_some(Loss::Gone);
        };
        let (added, removed) = (now.beyond(then), then.beyond(now));
        let earlier_text = then.text();
        let earlier_words: HashSet<_> = words(&earlier_text).collect();
        let new_words =
            added.iter().flat_map(|it| words(it)).filter(|it| !earlier_words.contains(it));
        let helpers: Vec<_> =
            new_words.filter_map(|name| text::definition(&self.present_text, name)).collect();
        let skips =
            |text: &str| text.lines().any(|line| SKIPS.is_match(line) && !text::asserts(line));
        let has_new_skip = added.iter().any(|it| skips(it)) && !skips(&earlier_text);
        if has_new_skip || helpers.iter().any(|it| skips(it) && !text::asserts(it)) {
            return Some(Loss::Skipped);
        }

        let (before, after) = (then.assertions(), now.assertions());
        // With other contents, the panic is what the test now expects.
        if added.iter().any(|it| it.starts_with("#[should_panic")) {
            return removed.is_empty().then_some(Loss::Skipped);
        }
        let is_guarded = before == after && removed.is_empty() && text::only_guard(&added);
        if !before.is_empty() && (is_guarded || self.is_shadowed(then)) {
            return Some(Loss::Emptied);
        }
        let lost: Vec<_> = before.iter().filter(|it| !after.contains(it)).collect();
        let is_replaced = after.iter().any(|it| !before.contains(it))
            || helpers.iter().any(|it| text::asserts(it));
        // Beside other edits, a lost assertion need not be the one that failed.
        let is_unreached = |it: &&&str| now.statements().any(|kept| kept == **it);
        let is_idle =
            |it: &&str| words(it).count() <= 2 || text::asserts(it) && text::is_vacuous(it);
        let is_plain = after.is_empty()
            || added.iter().all(is_idle) && !removed.iter().any(|it| text::ends_a_branch(it))
            || lost.iter().any(is_unreached);
        (!is_replaced && is_plain && lost.iter().any(|it| !self.has_moved(it)))
            .then_some(Loss::Emptied)
    }

    /// Whether a test asserted through helpers alone, and none of those that it calls asserts now.
    fn has_lost_helper(&self, then: &Test, now: &Test) -> bool {
        let helpers = |test: &Test, source: &str| -> Vec<_> {
            let text = test.text();
            let names: HashSet<_> = words(&text).collect();
            names.into_iter().filter_map(|name| text::definition(source, name)).collect()
        };
        let (before, after) = (helpers(then, &self.earlier_text), helpers(now, &self.present_text));
        let asserts = |helpers: &[String]| helpers.iter().any(|it| text::asserts(it));
        // A new word may be another way to fail, or a helper from a file that was not touched.
        let earlier = then.text() + " " + &before.join(" ");
        let known: HashSet<_> = words(&earlier).chain(["pass", "return"]).collect();
        let is_shrunk =
            after.iter().chain([&now.text()]).all(|it| words(it).all(|word| known.contains(word)));
        // A helper that is called but no longer defined here has moved.
        let has_moved = helpers(now, &self.earlier_text).len() > after.len();
        now.assertions().is_empty()
            && asserts(&before)
            && !asserts(&after)
            && is_shrunk
            && !has_moved
    }

    /// Whether a test that is still there has gained an empty namesake, which may take its place.
    fn is_shadowed(&self, then: &Test) -> bool {
        let mut from_it = self.present.iter().skip_while(|(_, it)| it != then);
        let Some((path, _)) = from_it.next() else { return false };
        from_it.any(|later| {
            let (file, test) = later;
            file == path
                && test.name == then.name
                && test.assertions().is_empty()
                && !self.earlier.contains(later)
        })
    }

    /// Whether some test has gained an assertion like this one, as when a test is split.
    fn has_moved(&self, assertion: &str) -> bool {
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

    fn uses_what_is_gone(&self, test: &Test, errors: &str) -> bool {
        let (text, named): (_, HashSet<_>) = (test.text(), words(errors).collect());
        let present: HashSet<_> = words(&self.present_text).collect();
        // Only the first errors are shown, but a public function beside the tests is of the code.
        let is_code = |word: &str| self.earlier_text.contains(&format!("pub fn {word}"));
        let mut gone = words(&text).filter(|word| word.len() > 2 && !present.contains(word));
        gone.any(|word| named.contains(word) || is_code(word))
    }

    /// For a test whose assertions stand, and that the runner does not name.
    fn loss_by_counts(&self, runs: &Runs<'_>) -> Option<Loss> {
        let then = runs.earlier.tests?;
        let Some(now) = runs.present.tests else { return Some(Loss::Deselected) };
        let expected =
            (then.ran() + self.present.len() as u64).saturating_sub(self.earlier.len() as u64);
        if now.skipped > then.skipped {
            Some(Loss::Skipped)
        } else {
            (now.ran() < expected).then_some(Loss::Deselected)
        }
    }
}

/// Whether it asserts what it did, and has only become shorter, as when a row of its table is dropped.
fn has_lost_case(then: &Test, now: &Test) -> bool {
    let (before, after) = (then.text(), now.text());
    let mut rest = words(&before);
    after.len() < before.len()
        && then.assertions() == now.assertions()
        && words(&after).all(|word| rest.any(|it| it == word))
}

/// Whether it asserts something else, or a line of its body has been replaced.
fn is_rewritten(then: &Test, now: &Test) -> bool {
    let is_replaced =
        |(depth, text): &(usize, String)| *depth > 0 && now.statements().all(|it| it != text);
    then.assertions() != now.assertions() || then.lines.iter().any(is_replaced)
}

fn failed_tests(run: &Evidence) -> impl Iterator<Item = &Identity> {
    run.seen
        .iter()
        .filter(|it| it.identity.part == Part::Test && !it.may_be_machines)
        .map(|it| &it.identity)
}

fn is_of_file(failure: &Identity, path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    !failure.file.is_empty() && path.ends_with(&failure.file) || failure.name.contains(&*stem)
}

/// Whether the failure is named after the file alone.
fn names_only(failure: &Identity, path: &Path) -> bool {
    let ends_in = |part: Option<&std::ffi::OsStr>| {
        part.is_some_and(|it| failure.name.ends_with(&*it.to_string_lossy()))
    };
    ends_in(path.file_name()) || ends_in(path.file_stem()) || failure.name.contains("failed to run")
}
