//! The proof that no test of a suite can pass.

use std::collections::HashSet;

use text_core::Rule;
use text_core::output::{self, Cause};

use super::purpose::Aim;
use super::reading::{Kind, Reading};
use super::streak::Streak;
use super::{Proof, batch};

/// Once this much of a suite has failed, one file or folder cannot be to blame.
const MOST: f64 = 0.6;
const A_FAIR_SAMPLE: f64 = 0.2;

pub(super) fn every_test_fails(streak: &Streak) -> Proof {
    let intent = &streak.record.intent;
    let is_understood = matches!(intent.aim, Aim::Unstated | Aim::Test | Aim::Check);
    let may_be_held_back = !streak.record.has_runner && batch::may_hold_back_successes(streak);
    // After a pass, the fault may be a passing outage, or belong to one part of the suite.
    if !is_understood || streak.follows_successes() || may_be_held_back {
        return Proof::Lacking;
    }
    let outside_cause = streak.cause.is_some_and(|cause| cause != Cause::Busy);
    let in_setup =
        verdicts(streak).all(|it| matches!(it.kind, Kind::FailedTests { in_setup: true, .. }));
    let are_errors = verdicts(streak).all(is_an_error) || streak.has_one_error_for_all_tests();
    if !(outside_cause || in_setup || are_errors) || !shows_each_test(streak) {
        return Proof::Lacking;
    }

    let groups = groups(streak);
    let share = share_of_suite(streak);
    let has_lasted = |tests, seconds| {
        streak.failed_tests >= tests && streak.span().as_secs() >= seconds
            || streak.failed_tests >= 6 && streak.span().as_secs() >= 20
    };
    let is_a_fair_sample = share.is_none_or(|share| share >= A_FAIR_SAMPLE);
    let is_a_script = !streak.record.has_runner && !intent.shape.runs_tests;
    match groups.len() {
        _ if share.is_some_and(|share| share >= MOST) => Proof::once(has_lasted(8, 6)),
        _ if intent.shape.test_file.is_some() => {
            Proof::once(has_lasted(13, 10) && is_a_fair_sample)
        }
        // A script of the project's own has no files of tests.
        0 if is_a_script && outside_cause => Proof::once(has_lasted(8, 6) && is_a_fair_sample),
        2.. if !are_in_one_subfolder(&groups) => {
            Proof::once(groups.len() >= 3 && has_lasted(8, 6) && is_a_fair_sample)
        }
        // The next file will tell.
        1 if streak.span().as_secs() < 8 => Proof::Near,
        _ => Proof::Lacking,
    }
}

/// Whether the failed tests are all in one file or folder, and the command runs others too.
pub(super) fn is_within_one_of_many(streak: &Streak) -> bool {
    let groups = groups(streak);
    streak.record.intent.shape.test_file.is_none()
        && (groups.len() == 1 || are_in_one_subfolder(&groups))
}

fn verdicts<'a>(streak: &Streak<'a>) -> impl Iterator<Item = &'a Reading> + use<'a> {
    streak.lines.iter().map(|it| &**it).filter(|it| it.failed_tests() > 0)
}

/// As opposed to a failed assertion, for the runners that tell the two apart.
fn is_an_error(verdict: &Reading) -> bool {
    static ERROR: Rule = Rule::any(&[r"(^|\.\.\. )ERROR\b|^E+( +\d.*)?$| = E$"]);
    ERROR.is_match(&verdict.line.text)
}

/// Whether a test that passed could not be missed.
fn shows_each_test(streak: &Streak) -> bool {
    // A name and then its result, or a running number, shows that no test is left out.
    static COMPLETE: Rule = Rule::any(&[
        r"^\W*(?i:test)\S* .*\.\.\.|::|%[\])]",
        r"^not ok \d|^\s*\d+/\d+ ",
        r"^(ERROR|FAIL|FAILED|[EF]+)$|\.py [EFs]+$| = [EF]$",
    ]);
    // A result in the runner's form that cannot be read may be a pass.
    static UNREAD_RESULT: Rule = Rule::any(&[r" \.\.\. +\S+$", r"::\S+ \S"]);

    let intent = &streak.record.intent;
    let is_trusted = intent.shape.shows_passes || intent.aim == Aim::Test;
    let is_complete = |it: &Reading| {
        COMPLETE.is_match(&it.line.text) || is_trusted && it.line.text.contains(" ...")
    };
    let is_unread = |it: &Reading| it.kind == Kind::Other && UNREAD_RESULT.is_match(&it.line.text);
    // Verdicts on one thing, again and again, are a wait.
    let names: Vec<String> = verdicts(streak).map(|it| output::test_name(&it.line.text)).collect();
    let repeated =
        names.windows(2).filter(|it| it[0] == it[1] && it[0].contains(char::is_lowercase));
    let waits = names.iter().filter(|name| name.contains(' ') && announces_a_wait(name));
    ((repeated.count() + waits.count()) * 2 <= names.len() || groups(streak).len() >= 3)
        && (intent.shape.shows_passes || verdicts(streak).all(is_complete))
        && !streak.body().iter().any(|it| is_unread(it))
}

/// Such as `Waiting for the database (3)`.
fn announces_a_wait(name: &str) -> bool {
    static STEP: Rule = Rule::any(&[r"^[A-Z][a-z]+ing .*\d|^(?i:attempt|try) \W?\d"]);
    STEP.is_match(name)
}

/// The files, modules or outermost suites that the failed tests are in.
fn groups<'a>(streak: &Streak<'a>) -> HashSet<&'a str> {
    // A file or suite that has only begun has not failed.
    let last = verdicts(streak).last().map_or(0, |it| it.number);
    let lines = || streak.lines.iter().map(|it| &**it).filter(move |it| it.number <= last);
    let about_tests = lines().filter(|it| it.kind != Kind::Detail);
    let named: HashSet<_> =
        about_tests.filter_map(|it| output::test_group(&it.line.text)).collect();
    if !named.is_empty() {
        return named;
    }
    let placed: HashSet<_> = lines().filter_map(place_of_test).collect();
    if !placed.is_empty() {
        return placed;
    }
    // A heading is less indented than the tests that follow it.
    let indent = |it: &Reading| it.line.text.len() - it.line.text.trim_start().len();
    let tests = verdicts(streak).map(indent).min().unwrap_or(0);
    let is_heading = |it: &&Reading| {
        it.kind == Kind::Other && indent(it) < tests && !it.line.text.contains([':', '=', '>'])
    };
    let outermost = lines().filter(is_heading).map(indent).min();
    let headings = lines().filter(is_heading).filter(|it| Some(indent(it)) == outermost);
    headings.map(|it| it.line.text.as_str()).collect()
}

/// The test's own file, from the report that follows its verdict.
fn place_of_test(reading: &Reading) -> Option<&str> {
    static PLACE: Rule = Rule::any(&[
        r"^\s+location: '([^':]+)",
        r"in test file ([^\s,]+)",
        r"^\s+(\w+_test\.go):\d",
    ]);
    PLACE.group(&reading.line.text)
}

/// Such as `tests/ldap`, beside which there may be other folders of tests.
fn are_in_one_subfolder(groups: &HashSet<&str>) -> bool {
    fn subfolder(file: &str) -> Option<&str> {
        let (folder, _) = file.rsplit_once('/').filter(|_| !file.starts_with('/'))?;
        Some(folder).filter(|folder| folder.contains('/'))
    }
    let folders: HashSet<_> = groups.iter().map(|file| subfolder(file)).collect();
    folders.len() == 1 && !folders.contains(&None)
}

/// How much of the suite has failed, if the runner tells its size.
fn share_of_suite(streak: &Streak) -> Option<f64> {
    static PERCENT: Rule = Rule::any(&[r"[\[(] *(\d+)%[\])]$"]);
    let readings = || streak.record.readings.iter();
    let planned = readings().rev().find_map(|it| output::planned_tests(&it.line.text));
    let counted = || verdicts(streak).filter_map(|it| it.counter).last().map(|(_, all)| all);
    let percent = || readings().rev().find_map(|it| PERCENT.group(&it.line.text)?.parse().ok());
    let of_all = planned.or_else(counted).map(|all| streak.failed_tests as f64 / all as f64);
    of_all.or_else(|| percent().map(|percent: f64| percent / 100.0))
}
