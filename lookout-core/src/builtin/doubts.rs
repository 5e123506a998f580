//! Reasons why a healthy command repeats a failure.

use std::time::Duration;

use text_core::output::Shape as LineShape;

use super::purpose::Aim;
use super::reading::{Kind, LENGTH, Reading};
use super::series::Series;
use super::streak::Streak;

/// A bound is in sight if it will be reached within this time.
const IN_SIGHT: Duration = Duration::from_secs(180);
/// How many lines before the first failure can announce what is going on.
const LEAD_IN: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// The output shows progress, or an end in sight.
    WorkGoesOn,
    /// Only time will tell.
    MayBeHarmless,
}

pub(super) fn of(streak: &Streak) -> Option<Doubt> {
    let is_a_suite = streak.failed_tests >= 3;
    let work_goes_on = items_outnumber_failures(streak)
        || is_an_old_log(streak)
        || !is_a_suite
            && (retries_will_end(streak)
                || retries_succeed(streak)
                || counts_down(streak)
                || !streak.is_a_crash_loop
                    && (shows_results(streak) || picks_out_bad_items(streak)));
    let may_be_harmless = || {
        streak.record.intent.aim == Aim::Qualified
            || streak.record.intent.shape.watches
            || finds_faults_in_the_code(streak)
            || !is_a_suite
                && (streak.record.intent.aim == Aim::Inquiry
                    || streak.record.intent.aim == Aim::Check
                        && streak.cause.is_none()
                        && streak.walks_items()
                    || streak.record.intent.shape.has_fallback
                    || streak.record.intent.shape.serves
                        && streak.cause.is_none()
                        && !streak.is_a_crash_loop
                    || is_undoing(streak)
                    || is_survived(streak)
                    || waits_as_announced(streak)
                    || is_logged_by_tests(streak))
    };
    let doubt = if work_goes_on { Doubt::WorkGoesOn } else { Doubt::MayBeHarmless };
    (work_goes_on || may_be_harmless()).then_some(doubt)
}

fn lead_in<'a>(streak: &Streak<'a>) -> impl Iterator<Item = &'a Reading> {
    let earlier = &streak.record.readings[..streak.record.readings.len() - streak.body().len()];
    earlier.iter().rev().take(LEAD_IN).map(|it| &**it)
}

/// The series that come in most rounds.
fn recurring<'a>(streak: &'a Streak) -> impl Iterator<Item = &'a Series<'a>> {
    let recurs = |it: &&Series| it.len() * 3 >= streak.repeats.len() && it.len() > 1;
    streak.series.iter().filter(recurs).filter(|it| it.first().kind != Kind::Detail)
}

fn is_in_sight(streak: &Streak, rounds: u64) -> bool {
    streak.pace().as_secs_f64() * rounds as f64 <= IN_SIGHT.as_secs_f64()
}

/// A counter has advanced by more than the failures account for.
fn items_outnumber_failures(streak: &Streak) -> bool {
    const RECENT_REPEATS: usize = 10;
    let repeats = &streak.repeats[streak.repeats.len().saturating_sub(RECENT_REPEATS)..];
    let recent = &streak.lines[streak.position(repeats[0])..];
    let mut counted = recent.iter().enumerate().filter_map(|(at, it)| Some((at, it.counter?)));
    let Some(((first, (from, all)), (last, (to, same)))) = counted.next().zip(counted.next_back())
    else {
        return false;
    };
    let between = &recent[first..=last];
    let tests: usize = between.iter().map(|it| it.failed_tests()).sum();
    let failures =
        between.iter().filter(|it| it.template == repeats[0].template).count().max(tests);
    all == same && to.saturating_sub(from) > failures as u64 * 3 / 2 + 1
}

/// The lines' own timestamps run faster than the clock.
fn is_an_old_log(streak: &Streak) -> bool {
    const DAY: u64 = 24 * 3600;
    let stamps = streak.repeats.iter().filter_map(|it| it.time_of_day).collect::<Vec<_>>();
    let covered: u64 = stamps
        .windows(2)
        .map(|it| (it[1] + DAY - it[0] % DAY) % DAY)
        .map(|step| step.min(DAY - step))
        .sum();
    covered > 3 * streak.span().as_secs() + 10
}

fn retries_will_end(streak: &Streak) -> bool {
    if streak.has_lasting_cause()
        || streak.walks_items() && !recurring(streak).any(|it| it.last().retries)
    {
        return false;
    }
    let attempts_left = |series: &Series| {
        let (done, all) = series.last().counter.filter(|_| series.counts_by_one())?;
        Some(all - done)
    };
    let flagged = streak.record.intent.shape.attempts;
    let left = recurring(streak)
        .filter(|it| !it.names_items())
        .find_map(attempts_left)
        .or_else(|| flagged?.checked_sub(streak.repeats.len() as u64));
    left.is_some_and(|left| is_in_sight(streak, left))
}

/// Item after item is retried, and none is given up.
fn retries_succeed(streak: &Streak) -> bool {
    let ran_out = |it: &Reading| it.counter.is_some_and(|(done, all)| done == all);
    let gave_up = |it: &&Series| {
        it.first().is_failure() && it.first().template != streak.repeats.first().template
    };
    let mut retried = recurring(streak).filter(|it| it.last().retries);
    let starts_afresh = |it: &Series| {
        it.walks_items() || it.mostly(|line| line.counter.is_some()) && !it.counts_by_one()
    };
    !streak.has_lasting_cause()
        && retried.any(|it| starts_afresh(it) && it.iter().filter(|line| ran_out(line)).count() < 2)
        && !recurring(streak).filter(gave_up).any(|it| it.len() * 3 <= streak.repeats.len() * 2)
}

/// What is left to do, or to try, shrinks.
fn counts_down(streak: &Streak) -> bool {
    let is_running_out = |it: &Series| {
        it.len() >= 3 && it.lines_until_zero().is_some_and(|rounds| is_in_sight(streak, rounds))
    };
    recurring(streak).any(is_running_out)
}

/// Lines about one item after another that do not keep step with the failures. Whatever their
/// words, and their language, those items have not failed.
fn shows_results(streak: &Streak) -> bool {
    let is_neutral = |it: &&Series| it.first().kind == Kind::Other && !it.last().line.unfinished;
    let is_recent = |it: &&Series| {
        it.iter().filter(|line| line.line.at >= streak.repeats.first().line.at).count() >= 2
    };
    // A counter speaks for itself, and a pause or an attempt is no item.
    let is_about_items = |it: &&Series| {
        it.names_items() || it.numbers_items() && !it.last().retries && it.last().counter.is_none()
    };
    let series = streak.series.iter().filter(is_neutral).filter(is_recent).filter(is_about_items);
    series.into_iter().any(|it| !announces(streak, it) && !explains(streak, it))
}

/// Whether each line of `series` comes before a failure of its own.
pub(super) fn announces(streak: &Streak, series: &Series) -> bool {
    let keeps_step = |failures: &Series| {
        let first = failures.first().number;
        let later = series.iter().filter(|it| it.number > first).count();
        // An item may fail in several lines that look alike.
        let is_even =
            |lines: usize| (later * lines).abs_diff(failures.len()) <= lines + failures.len() / 5;
        later < series.len() && (1..=3).any(is_even)
    };
    recurring(streak).filter(|it| it.first().is_failure()).any(keeps_step)
}

/// Whether the lines of `series` go on with the message of a failure.
fn explains(streak: &Streak, series: &Series) -> bool {
    let keeps_step =
        series.len() % streak.repeats.len() <= 1 || series.len() + 1 == streak.repeats.len();
    series.first().is_indented() && keeps_step && streak.has_lasting_cause()
}

/// The failures' numbers or times are uneven: the items between them went through without a word.
fn picks_out_bad_items(streak: &Streak) -> bool {
    let mut gaps = streak.repeats.gaps();
    let backs_off = gaps.is_sorted_by(|earlier, later| earlier.mul_f64(0.8) <= *later);
    gaps.sort_unstable();
    let is_uneven = gaps.len() >= 6 && gaps[gaps.len() * 5 / 6] > gaps[gaps.len() / 4] * 3;
    let is_alone = recurring(streak).count() == 1;
    streak.cause.is_none()
        && (streak.repeats.leaps()
            || is_uneven && !backs_off && is_alone && streak.repeats.walks_items())
}

/// A failed assertion or a compiler's complaint is news, each time.
fn finds_faults_in_the_code(streak: &Streak) -> bool {
    let is_a_finding = |it: &Reading| {
        matches!(it.shape, LineShape::Assertion | LineShape::Diagnostic | LineShape::Listed)
    };
    let findings = streak.body().iter().filter(|it| is_a_finding(it) && it.cause.is_none());
    streak.cause.is_none()
        && findings.count() * 2 >= streak.repeats.len()
        && !streak.has_one_error_for_all_tests()
}

/// An interrupted rollback or clean-up leaves things half done.
fn is_undoing(streak: &Streak) -> bool {
    // When each item is rolled back for a lasting cause, that is the failure itself.
    let is_the_failure = streak.has_lasting_cause() && streak.repeats.mostly(|it| it.undoes);
    !is_the_failure
        && (lead_in(streak).any(|it| it.undoes) || streak.body().iter().any(|it| it.undoes))
}

fn is_survived(streak: &Streak) -> bool {
    let is_only_a_warning = streak.cause.is_none()
        && !streak.is_a_crash_loop
        && recurring(streak).all(|it| !it.first().is_failure() || it.first().is_warning)
        && !recurring(streak).any(|it| it.last().retries);
    // To pass over every item, for a cause that lasts, is to do none of the work.
    let loses_each_item = streak.has_lasting_cause()
        && streak.repeats.counts_by_one()
        && streak.repeats.mostly(|it| it.counter.is_some());
    is_only_a_warning
        || !loses_each_item && recurring(streak).any(|it| it.mostly(|line| line.is_survivable))
}

/// A line shortly before has named a length of time that has yet to pass.
fn waits_as_announced(streak: &Streak) -> bool {
    let ends_later = |reading: &Reading| {
        LENGTH.groups(&reading.line.text).any(|found| {
            let unit = if found[1].starts_with('m') { 60 } else { 1 };
            let ahead = streak.span().as_secs()..=IN_SIGHT.as_secs();
            found[0].parse::<u64>().is_ok_and(|count| ahead.contains(&(count * unit)))
        })
    };
    let is_said_once =
        |it: &&Reading| !recurring(streak).any(|series| series.first().template == it.template);
    !streak.has_lasting_cause() && lead_in(streak).filter(is_said_once).any(ends_later)
}

/// Tests provoke errors, and some runners show a pass as nothing, or as the test's name.
fn is_logged_by_tests(streak: &Streak) -> bool {
    let intent = &streak.record.intent;
    let runs_tests = streak.record.has_runner || intent.shape.runs_tests || intent.aim == Aim::Test;
    let has_titles = || {
        streak.body().iter().filter(|it| it.kind == Kind::Other && it.is_indented()).count() * 2
            >= streak.repeats.len()
    };
    let is_a_wait = !streak.walks_items() && !streak.follows_successes() && streak.cause.is_some();
    let has_verdicts = recurring(streak).any(|it| it.first().shape == LineShape::Failed);
    runs_tests && !has_verdicts && (!is_a_wait || has_titles())
}
