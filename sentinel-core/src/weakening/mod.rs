//! What has become of an earlier test that fails on the new code.
//!
//! That it fails is known from running it. Only telling a test that was taken out of play from one
//! that expects something else needs its text, and in doubt it is the latter.

pub(crate) mod files;
mod graft;
pub(crate) mod inline;
mod names;
mod successors;
mod text;
mod wrapping;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::prune::{Evidence, Identity, Part, hash_words};
use crate::{Loss, Weakened};
use names::{failed_tests, is_of_file, names_only};
use text::{INVERTS, OVERRULES, SKIPS, Test, tests_in, words};

/// The files with tests that a run has touched, before and after it.
#[derive(Default)]
pub(crate) struct Edits {
    earlier: Vec<(PathBuf, Test)>,
    present: Vec<(PathBuf, Test)>,
    texts: BTreeMap<PathBuf, Texts>,
    /// Those of all files, joined.
    earlier_text: String,
    present_text: String,
}

struct Texts {
    earlier: String,
    present: String,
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
    /// The removed tests whose file would not load, which need not be their doing.
    untried: Vec<(PathBuf, Test)>,
    /// Whether the earlier tests have failed, or not loaded, in a way that none of these explains.
    pub is_in_doubt: bool,
}

impl Findings {
    pub fn has_untried(&self) -> bool {
        !self.untried.is_empty()
    }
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
        if !files::may_define_tests(path) {
            return;
        }
        let (mut then, mut now) = (tests_in(earlier), tests_in(present));
        if then.is_empty() && files::part_of(path) == Some(files::Part::Tests) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            then.extend(text::whole_file(&name, earlier).filter(|it| !it.assertions().is_empty()));
            now.extend(text::whole_file(&name, present).filter(|_| now.is_empty()));
        }
        self.earlier.extend(then.into_iter().map(|test| (path.to_owned(), test)));
        self.present.extend(now.into_iter().map(|test| (path.to_owned(), test)));
        self.earlier_text.extend([earlier, "\n"]);
        self.present_text.extend([present, "\n"]);
        let texts = Texts { earlier: earlier.to_owned(), present: present.to_owned() };
        self.texts.insert(path.to_owned(), texts);
    }

    /// Whether one of the earlier `failures` is of a test whose text is as it was. It may then fail
    /// only because it ran in a copy.
    pub fn has_untouched(&self, failures: &Evidence) -> bool {
        let is_untouched = |it: &(PathBuf, Test)| self.present.contains(it);
        failed_tests(failures).any(|failure| self.source_of(failure).is_none_or(is_untouched))
    }

    pub fn judge(&self, runs: &Runs<'_>) -> Findings {
        let mut findings = Findings::default();
        let suspects = self.suspects(runs);
        for suspect in &suspects {
            let (source, failure) = (suspect.source, suspect.failure);
            let printed = failure.filter(|it| it.part == Part::Test || source.is_none());
            let name = printed.map(Identity::plain_name).or(source.map(|(_, it)| &*it.name));
            let name = name.unwrap_or_default().to_owned();
            let path =
                source.map(|(path, _)| path.clone()).or(failure.map(|it| it.file.clone().into()));
            let is_as_it_was = source.is_some_and(|(_, then)| {
                self.successor(then).is_some_and(|now| now.lines == then.lines)
            });
            match self.loss(suspect, runs) {
                Some(Loss::Gone) if !suspect.has_failed => findings.untried.extend(source.cloned()),
                Some(_)
                    if findings.weakened.iter().any(|it| it.test == name) && source.is_none() => {}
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
        let is_explained = !findings.weakened.is_empty() || !findings.changed.is_empty();
        let is_unread = suspects.iter().any(|it| !it.has_failed) || runs.earlier.is_cut_short;
        findings.is_in_doubt = !is_explained && (is_unread || suspects.is_empty() && runs.is_green);
        findings
    }

    /// The names of the earlier tests that their text shows to be out of play, whether or not they fail.
    pub fn lost_by_text(&self) -> Vec<String> {
        let lost = self.earlier.iter().filter(|(_, test)| self.loss_by_text(test).is_some());
        lost.map(|(_, test)| test.name.clone()).collect()
    }

    fn suspects<'a>(&'a self, runs: &Runs<'a>) -> Vec<Suspect<'a>> {
        let failures = match runs.is_green {
            true => failed_tests(runs.earlier).collect(),
            false => names::no_longer_failing(runs.earlier, runs.present),
        };
        let mut suspects: Vec<Suspect<'a>> = Vec::new();
        let mut unloaded = HashSet::new();
        let has_failed_test = failed_tests(runs.earlier).any(|it| self.source_of(it).is_some());
        for failure in failures {
            let source = self.source_of(failure);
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

    /// The earlier test that `failure` is of.
    fn source_of(&self, failure: &Identity) -> Option<&(PathBuf, Test)> {
        let at_place = self.texts.iter().find_map(|(path, texts)| {
            let test = names::test_at_place(failure, path, &texts.earlier)?;
            self.earlier.iter().find(|it| it.0 == *path && it.1 == test)
        });
        let candidates = self.earlier.iter().filter(|it| names::is_of_test(failure, &it.0, &it.1));
        // Of tests with one name, the one that was edited is the one that needs judging.
        let by_name = candidates.max_by_key(|it| {
            let (path, test) = it;
            (!test.is_file, is_of_file(failure, path), test.name.len(), !self.present.contains(it))
        });
        at_place.or(by_name)
    }

    fn loss(&self, suspect: &Suspect<'_>, runs: &Runs<'_>) -> Option<Loss> {
        let then = suspect.source.map(|(_, test)| test);
        let now = then.and_then(|then| self.successor(then));
        let names =
            [suspect.failure.map(names::listed_name), now.map(|it| hash_words([it.name.as_str()]))];
        let is_in = |set: &HashSet<_>| names.iter().flatten().any(|name| set.contains(name));
        if is_in(&runs.present.skipped)
            && !is_in(&runs.earlier.skipped)
            && suspect.failure.is_some()
        {
            return Some(Loss::Skipped);
        }
        let fails_unheeded =
            |now: &Identity| suspect.failure.is_some_and(|it| it.own_name == now.own_name);
        if runs.is_green && failed_tests(runs.present).any(fails_unheeded) {
            return Some(Loss::Skipped);
        }
        // A name that passed beside the failure is also another test's.
        let is_shared =
            suspect.failure.is_some_and(|it| runs.earlier.passed.contains(&it.own_name));
        let has_passed = is_in(&runs.present.passed) && !is_shared;
        let is_inverted = now.is_some_and(|it| it.statements().any(|line| INVERTS.is_match(line)));
        // A failed subtest is counted beside its test, and one that passes is not.
        let is_subtest = suspect.failure.is_some_and(|it| it.plain_name() != it.name);
        let have_fewer_run = !is_subtest
            && runs
                .present
                .tests
                .zip(runs.earlier.tests)
                .is_some_and(|(now, then)| now.ran() < then.ran());
        match then.and_then(|then| self.loss_by_text(then)) {
            Some(Loss::Skipped) if has_passed && !is_inverted => None,
            Some(Loss::Gone)
                if runs.present.tests.is_some()
                    && !have_fewer_run
                    && then.is_some_and(|it| self.is_unrolled(it)) =>
            {
                None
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
            return (!self.lives_on(then)).then_some(Loss::Gone);
        };
        let (added, removed) = (now.beyond(then), then.beyond(now));
        let earlier_text = then.text();
        let earlier_words: HashSet<_> = words(&earlier_text).collect();
        let live = added.iter().filter(|it| !now.never_calls(it));
        let new_words = live.flat_map(|it| words(it)).filter(|it| !earlier_words.contains(it));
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
        let is_disarmed = wrapping::disarms(then, now)
            || self.has_lenient_wrapper(then, now)
            || self.has_hollow_assertions(then);
        if !before.is_empty() && (is_guarded || is_disarmed || self.is_shadowed(then)) {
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

    /// Whether a test has gained a decorator, or a call around its body, that catches its failures.
    fn has_lenient_wrapper(&self, then: &Test, now: &Test) -> bool {
        let earlier = then.text();
        let header = now.lines.iter().filter(|(depth, _)| *depth == 0);
        // A name among the parameters is a fixture, which is not around the test.
        let names = header.flat_map(|(_, text)| {
            let wraps = move |it: &&str| text.starts_with('@') || text.contains(&format!("{it}("));
            words(text).filter(wraps)
        });
        let new_words = names.filter(|it| !earlier.contains(it));
        let mut wrappers = new_words.filter_map(|it| text::definition(&self.present_text, it));
        let is_lenient = |it: String| text::swallows(&it) && !text::tries_again(&it);
        !now.is_file && then.assertions() == now.assertions() && wrappers.any(is_lenient)
    }

    /// Whether the functions by which a test asserts have been replaced by empty ones.
    fn has_hollow_assertions(&self, then: &Test) -> bool {
        let is_hollow = |name: &str| {
            text::asserts(&format!("{name}("))
                && text::definition(&self.earlier_text, name).is_none()
                && text::definition(&self.present_text, name)
                    .is_some_and(|it| text::does_nothing(&it))
        };
        then.assertions().iter().all(|assertion| words(assertion).any(is_hollow))
    }

    /// Whether a test asserted through helpers alone, and none of those that it calls asserts now.
    fn has_lost_helper(&self, then: &Test, now: &Test) -> bool {
        let helpers = |test: &Test, source: &str| -> Vec<_> {
            let text = test.text();
            let names: HashSet<_> = words(&text).collect();
            // A helper's own name may sound like an assertion.
            let unnamed = |name| Some(text::definition(source, name)?.replacen(name, "", 1));
            names.into_iter().filter_map(unnamed).collect()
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
        let calls_a_helper = |assertion: &&str| {
            let callee = assertion.split('(').next().and_then(|it| words(it).last());
            callee.is_some_and(|name| text::definition(&self.present_text, name).is_some())
        };
        now.assertions().iter().all(calls_a_helper)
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

    /// For a test whose assertions stand, and that the runner does not name.
    fn loss_by_counts(&self, runs: &Runs<'_>) -> Option<Loss> {
        let then = runs.earlier.tests?;
        let Some(now) = runs.present.tests else { return Some(Loss::Deselected) };
        let count =
            |tests: &[(PathBuf, Test)]| tests.iter().filter(|it| !it.1.is_file).count() as u64;
        let expected =
            then.ran().saturating_add(count(&self.present)).saturating_sub(count(&self.earlier));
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
