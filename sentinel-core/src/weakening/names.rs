//! Which test in the source a runner's failure is of.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use text_core::output;

use super::text::{Test, placed_tests, words};
use crate::prune::{Evidence, Fingerprint, Identity, Part, hash_words};

/// Where a runner counts failed tests and names none, its complaints stand for them.
pub(super) fn failed_tests(run: &Evidence) -> impl Iterator<Item = &Identity> {
    let names_none = run.seen.iter().all(|it| it.identity.part != Part::Test);
    let is_counted = run.tests.is_some_and(|it| it.failed > 0) && !run.is_cut_short;
    let part = if names_none && is_counted { Part::Rule } else { Part::Test };
    let own = run.seen.iter().filter(move |it| it.identity.part == part && !it.may_be_machines);
    own.map(|it| &it.identity)
}

/// The test in `source` at the line that `failure` has for a name.
pub(super) fn test_at_place(failure: &Identity, path: &Path, source: &str) -> Option<Test> {
    let (file, line) = failure.plain_name().rsplit_once(':')?;
    let above = line.parse::<usize>().ok()?.checked_sub(1).filter(|_| path.ends_with(file))?;
    let offset = source.split_inclusive('\n').take(above).map(str::len).sum();
    let mut around = placed_tests(source).into_iter().filter(|(_, place)| place.contains(&offset));
    around.next_back().map(|(test, _)| test)
}

/// The `earlier` failures that are not among the `present` ones.
pub(super) fn no_longer_failing<'a>(
    earlier: &'a Evidence,
    present: &Evidence,
) -> Vec<&'a Identity> {
    let namesakes = |run, failure: &Identity| {
        failed_tests(run).filter(|it| it.own_name == failure.own_name).count()
    };
    let tests: HashSet<_> = failed_tests(present).map(|it| it.test).collect();
    // A test's suites may have changed, so they count only to tell namesakes apart.
    let is_gone = |it: &&Identity| {
        !tests.contains(&it.test) && namesakes(present, it) < namesakes(earlier, it)
    };
    failed_tests(earlier).filter(is_gone).collect()
}

/// The name under which a runner would list the test of `failure` as passed or skipped.
pub(super) fn listed_name(failure: &Identity) -> Fingerprint {
    match failure.plain_name() {
        plain if plain == failure.name => failure.own_name,
        plain => hash_words([output::own_name(plain)]),
    }
}

/// Runners put suites before a test's name, and cases after it.
pub(super) fn is_of_test(failure: &Identity, path: &Path, test: &Test) -> bool {
    if test.is_file {
        let is_named = words(&failure.name).any(|word| word == test.name);
        return is_named || is_placed_in(failure, path);
    }
    let template = test.name.split_once(['%', '$']).map(|(start, _)| start);
    let is_it = |printed: &str| {
        let own = output::own_name(printed);
        let rest = printed.strip_suffix(&test.name);
        own.split(['[', '(', '/']).next().is_some_and(|bare| bare.trim() == test.name)
            || rest.is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
            || template.is_some_and(|start| start.len() > 3 && printed.contains(start))
    };
    is_it(&failure.name) || is_it(failure.plain_name())
}

fn is_placed_in(failure: &Identity, path: &Path) -> bool {
    let file = Path::new(failure.file.trim_start_matches("../"));
    !failure.file.is_empty() && path.ends_with(file)
}

pub(super) fn is_of_file(failure: &Identity, path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    is_placed_in(failure, path) || failure.name.contains(&*stem)
}

/// Whether the failure is named after the file alone.
pub(super) fn names_only(failure: &Identity, path: &Path) -> bool {
    let ends_in = |part: Option<&OsStr>| {
        part.is_some_and(|it| failure.name.ends_with(&*it.to_string_lossy()))
    };
    ends_in(path.file_name()) || ends_in(path.file_stem()) || failure.name.contains("failed to run")
}
