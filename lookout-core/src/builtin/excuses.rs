//! Reasons why a healthy command repeats a failure. Any of them rules out even a suspicion.

use std::time::Duration;

use text_core::Rule;

use super::command::Shape;
use super::first_number;
use super::purpose::Aim;
use super::reading::{Kind, Reading};
use super::streak::{Streak, groups};

/// A bound is in sight if it will be reached within this time.
const IN_SIGHT: Duration = Duration::from_secs(180);
/// How long a wait that the purpose foresees is left in peace.
const PATIENCE: Duration = Duration::from_secs(60);
/// How many lines before the first failure can announce what is going on.
const LEAD_IN: usize = 12;

pub(super) fn any(streak: &Streak, shape: &Shape, aim: Aim, now: Duration) -> bool {
    let is_awaited = aim == Aim::Waits && now < PATIENCE && !streak.has_lasting_cause();
    is_awaited
        || is_undoing(streak)
        || falls_back(streak)
        || retries_will_end(streak, shape)
        || waits_as_announced(streak, now)
        || counts_down(streak)
        || items_outnumber_failures(streak)
        || streak.failed_tests == 0
            && (is_beside_the_work(streak)
                || reports_progress(streak)
                || picks_out_bad_items(streak)
                || logs_among_passing_tests(streak, shape, aim))
}

fn lead_in<'a>(streak: &Streak<'a>) -> impl Iterator<Item = &'a Reading<'a>> {
    streak.before.iter().chain(&streak.lines[..=streak.repeats[0]]).rev().take(LEAD_IN)
}

pub(super) fn mentions_undoing(reading: &Reading) -> bool {
    static UNDOING: Rule = Rule::any(&[
        r"\b(roll(ing|ed)?.?back|revert|undo|unwind|compensat)",
        r"\b(clean(ing)?.?up|tear(ing)?.?down|shutting down)",
    ]);
    matches!(reading.kind, Kind::Other | Kind::Failure | Kind::Success)
        && UNDOING.is_match(&reading.text)
}

/// An interrupted rollback or clean-up leaves things half done.
fn is_undoing(streak: &Streak) -> bool {
    // When each item is rolled back for a lasting cause, that is the failure itself.
    let is_the_failure = streak.has_lasting_cause() && streak.repeated().all(mentions_undoing);
    streak.failed_tests == 0
        && !is_the_failure
        && lead_in(streak).chain(streak.body()).any(mentions_undoing)
}

fn falls_back(streak: &Streak) -> bool {
    static RECOVERS: Rule = Rule::any(&[
        r"fall(ing|s)?.?back|fell back|\binstead\b",
        r"using (the )?(cache|default|local|stale|bundled|mirror)",
        r"as (expected|it should)|\(expected",
        r"\bignor(ed|ing)\b|non.?fatal|harmless",
        r"continuing (without|with|anyway)",
    ]);
    streak.failed_tests == 0
        && streak.body().iter().filter(|line| RECOVERS.is_match(&line.text)).count() * 2
            >= streak.repeats.len()
}

/// How many attempts are left, on a line that counts them.
pub(super) fn attempts_left(reading: &Reading) -> Option<u64> {
    static COUNTED: Rule = Rule::any(&[
        r"(\d+) (?:more )?(?:retries|attempts|tries) (?:left|remaining)",
        r"(?:retries|attempts|tries) (?:left|remaining):? (\d+)",
        r"retry\(total=(\d+)",
    ]);
    static ATTEMPT: Rule = Rule::any(&[
        r"\b(attempt|tr(y|ies)|retr(y|ies)|reconnect|wait|poll|check|probe|versuch|tentativ|essai|intento)",
    ]);
    if let Some(left) = first_number(&COUNTED, &reading.text) {
        return Some(left);
    }
    let (done, all) = reading.progress?;
    ATTEMPT.is_match(&reading.text).then_some(all - done)
}

fn retries_will_end(streak: &Streak, shape: &Shape) -> bool {
    let left: Vec<u64> = streak.body().iter().filter_map(attempts_left).collect();
    let in_sight = |left: u64| streak.pace().as_secs_f64() * left as f64 <= IN_SIGHT.as_secs_f64();
    if streak.failed_tests > 0 {
        return false;
    }
    let Some(&last) = left.last().filter(|_| left.len() * 3 >= streak.repeats.len()) else {
        let bound =
            shape.attempts.and_then(|attempts| attempts.checked_sub(streak.repeats.len() as u64));
        return bound.is_some_and(in_sight);
    };
    // A counter that runs out and starts again is one item after another giving up.
    static GIVES_UP: Rule = Rule::any(&[
        r"(gave|giving) up|exhausted|max(imum)? retries",
        r"after \d+ (attempts|tries|retries)",
    ]);
    let exhausted = streak.body().iter().filter(|line| GIVES_UP.is_match(&line.text)).count() >= 2
        || left.windows(2).filter(|pair| pair[0] == 0 && pair[1] > 0).count() >= 2;
    !exhausted && in_sight(last)
}

fn waits_as_announced(streak: &Streak, now: Duration) -> bool {
    static ANNOUNCED: Rule = Rule::any(&[
        r"(?:up to|at most|within|timeout(?: of| is|:|=)?|max(?:imum)?|takes?(?: about| around)?|allow) ?~?(\d+) ?(s|sec\w*|m|min\w*)\b",
    ]);
    let limit = |reading: &Reading| {
        let found = ANNOUNCED
            .groups(&reading.text)
            .next()
            .filter(|_| !streak.repeated().any(|it| it.line == reading.line))?;
        let unit = if found[1].starts_with('m') { 60 } else { 1 };
        let seconds = found[0].parse::<u32>().ok()?.checked_mul(unit)?;
        Some(reading.line.at + Duration::from_secs(seconds.into()))
    };
    !streak.has_lasting_cause()
        && lead_in(streak).filter_map(limit).any(|end| now < end && end - now <= IN_SIGHT)
}

/// What is left to do shrinks, as when each attempt resumes a download.
fn counts_down(streak: &Streak) -> bool {
    static LEFT: Rule = Rule::any(&[
        r"(\d+) (?:\w+ ){0,2}(?:remaining|left|to go)",
        r"(?:remaining|left|pending|backlog)[:=]? ?(\d+)",
    ]);
    let number = |reading: &Reading| first_number(&LEFT, &reading.text);
    let numbers: Vec<u64> = streak
        .body()
        .iter()
        .filter(|line| attempts_left(line).is_none())
        .filter_map(number)
        .collect();
    numbers.len() >= 2
        && numbers.is_sorted_by(|earlier, later| earlier >= later)
        && numbers[0] > numbers[numbers.len() - 1]
}

/// Most items pass without a word, or with one that we do not know.
fn items_outnumber_failures(streak: &Streak) -> bool {
    const RECENT_REPEATS: usize = 10;
    let first = streak.repeats.len().saturating_sub(RECENT_REPEATS);
    let recent = &streak.lines[streak.repeats[first]..];
    let failures =
        (streak.repeats.len() - first).max(recent.iter().map(Reading::failed_tests).sum());
    let too_many = |items: usize| items * 2 > failures * 3 + 2;

    let counters: Vec<(u64, u64)> = recent
        .iter()
        .filter(|line| attempts_left(line).is_none())
        .filter_map(|line| line.progress)
        .collect();
    let advanced = match counters[..] {
        [(from, all), .., (to, same)] if all == same => to.saturating_sub(from),
        _ => 0,
    };
    let is_new =
        |line: &Reading| recent.iter().filter(|other| other.text == line.text).take(2).count() == 1;
    let names_an_item = |line: &Reading| {
        line.kind == Kind::Other && !line.text.starts_with(char::is_whitespace) && is_new(line)
    };
    too_many(advanced.try_into().unwrap_or(usize::MAX / 2).min(usize::MAX / 2))
        || streak.failed_tests == 0
            && groups(recent, names_an_item).iter().any(|group| too_many(group.len()))
}

/// Telemetry that cannot be delivered, an attribute that cannot be set, or a step that has nothing left to do.
fn is_beside_the_work(streak: &Streak) -> bool {
    static BESIDE: Rule = Rule::any(&[
        r"\b(telemetry|analytics|statsd|sentry|otlp|opentelemetry|spans|optional)\b|metrics? (push|flush|export)",
        r"\b(ownership|chown|chgrp|utimes?)\b",
        r"already (exists|applied|present)|unique constraint|duplicate (key|entry)",
    ]);
    streak.repeated().all(|line| BESIDE.is_match(&line.text))
}

/// Now and then, between the failures, a line that is new each time.
fn reports_progress(streak: &Streak) -> bool {
    static STANDSTILL: Rule =
        Rule::any(&[r"\b0 [a-z]|[:=] ?0\b", r"retr|attempt|again|wait|restart|elapsed|sleep"]);
    let body = streak.body();
    let is_news = |line: &Reading| {
        line.kind == Kind::Other
            && !line.line.unfinished
            && !line.text.starts_with(char::is_whitespace)
            && !STANDSTILL.is_match(&line.text)
    };
    let is_occasional = |group: &Vec<usize>| {
        let rounds = streak
            .repeats
            .iter()
            .filter(|&&at| (group[0]..group[group.len() - 1]).contains(&(at - streak.repeats[0])));
        rounds.count() >= 3 * (group.len() - 1)
            && group.windows(2).all(|pair| body[pair[0]].text != body[pair[1]].text)
    };
    groups(body, is_news).iter().any(|group| group.len() >= 2 && is_occasional(group))
}

/// Failures of no known cause, whose numbers leap: the items between them went through.
fn picks_out_bad_items(streak: &Streak) -> bool {
    let numbers: Vec<Vec<u64>> = streak.repeated().map(Reading::numbers).collect();
    let leaps = |column: usize| {
        let steps =
            numbers.windows(2).map(|pair| pair[1].get(column)?.checked_sub(*pair[0].get(column)?));
        steps.collect::<Option<Vec<u64>>>().is_some_and(|steps| {
            let (least, most) = (
                steps.iter().min().copied().unwrap_or(0),
                steps.iter().max().copied().unwrap_or(0),
            );
            least > 0 && most >= least.saturating_mul(3)
        })
    };
    streak.cause.is_none() && (0..numbers[0].len()).any(leaps)
}

/// Tests provoke errors, and some runners show a pass as nothing, or as the test's indented name.
fn logs_among_passing_tests(streak: &Streak, shape: &Shape, aim: Aim) -> bool {
    static NAME: Rule = Rule::any(&[r"^ {2,}[a-z][a-z ]+$"]);
    let is_name = |line: &&Reading| line.kind == Kind::Other && NAME.is_match(&line.text);
    let body = streak.body();
    (shape.runs_tests || aim == Aim::Test)
        && (streak.cause.is_none()
            || body.iter().filter(is_name).count() * 2 >= streak.repeats.len())
        && !body.iter().any(|line| line.line.text.contains("FAIL"))
}
