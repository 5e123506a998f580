//! The positive knowledge that a stop needs: the command and the purpose are understood and want
//! success, the cause lies outside the command, and the output accounts for every item.

use std::collections::HashSet;
use std::time::Duration;

use text_core::Rule;
use text_core::output::{self, Cause};

use super::command::Shape;
use super::excuses::{attempts_left, mentions_undoing};
use super::purpose::Aim;
use super::reading::{Kind, Reading};
use super::streak::Streak;
use crate::Review;

/// After successes, the fault may be a passing one, or belong to one part of the work.
const MID_RUN_SPAN: Duration = Duration::from_secs(18);

/// `None` if something is not known; else whether it has gone on for long enough.
pub(super) fn is_stuck(review: &Review, streak: &Streak, shape: &Shape, aim: Aim) -> Option<bool> {
    let lost_its_start = review.history_is_cut && streak.before.is_empty();
    let undoing = streak.before.iter().chain(streak.lines).any(mentions_undoing);
    let clipped = streak.body().iter().any(|reading| reading.line.text.chars().count() >= 1000);
    if lost_its_start || undoing || clipped || shape.hides_output || shape.is_open_ended {
        return None;
    }
    let long_enough = match aim {
        Aim::Unstated | Aim::Test | Aim::Check if streak.failed_tests > 0 => {
            every_test_fails(streak, shape).filter(|_| shape.runs_tests || aim == Aim::Test)?
        }
        Aim::Unstated | Aim::Produce => every_item_fails(review, streak, shape, aim)?,
        _ => return None,
    };
    Some(long_enough && (!streak.follows_successes() || streak.span() >= MID_RUN_SPAN))
}

fn every_test_fails(streak: &Streak, shape: &Shape) -> Option<bool> {
    let verdicts = || streak.lines.iter().filter(|line| line.failed_tests() > 0);
    let one_cause = streak.cause.is_some_and(|cause| cause != Cause::Busy);
    let one_fixture =
        verdicts().all(|line| matches!(line.kind, Kind::FailedTests { in_setup: true, .. }));

    // A result in the runner's form that we cannot read may be a pass.
    static UNREAD_RESULT: Rule = Rule::any(&[r" \.\.\. +\S+$", r"::\S+ \S"]);
    static SKIPPED: Rule = Rule::any(&[r"\b(skip|ignored)"]);
    let unread = |line: &Reading| {
        line.kind == Kind::Other
            && UNREAD_RESULT.is_match(&line.text)
            && !SKIPPED.is_match(&line.text)
    };

    // Verdicts on one thing, again and again, are a wait.
    static WAITS: Rule = Rule::any(&[
        r"\b(attempt|retry|retrying|trying|waiting|connecting|checking|probe|ping|health)\b",
    ]);
    static BARE: Rule = Rule::any(&[r"^(error|fail|failed)( +\[.*)?$", r"^dubious"]);
    let named: Vec<&Reading> = verdicts().filter(|line| !BARE.is_match(&line.text)).collect();
    let same = |pair: &[&Reading]| {
        pair[0].text.trim_start_matches(|c: char| !c.is_alphabetic())
            == pair[1].text.trim_start_matches(|c: char| !c.is_alphabetic())
    };
    let is_a_wait = named.iter().filter(|line| WAITS.is_match(&line.text)).count() * 2
        > named.len()
        || named.windows(2).filter(|pair| same(pair)).count() * 2 > named.len();
    if is_a_wait {
        return None;
    }

    // A name and then its result, or a running number, shows that no test is left out.
    static COMPLETE: Rule = Rule::any(&[
        r" \.\.\.|::|%\]",
        r"^not ok \d|^\s*\d+/\d+ ",
        r"^(error|fail|failed|[ef]+)$|\.py [efs]+$",
    ]);
    if !shape.has_known_runner && !verdicts().all(|line| COMPLETE.is_match(&line.text)) {
        return None;
    }

    // One file may need a service that the others do without.
    static FILE: Rule = Rule::any(&[r"^[^ :]+\.py"]);
    let files: HashSet<&str> =
        streak.lines.iter().filter_map(|line| FILE.find(&line.text)).collect();
    let (tests, seconds) = match (streak.follows_successes(), files.len()) {
        (true, 1 | 2) => (30, 18),
        (true, _) => (15, 18),
        (false, 1) => (13, 10),
        (false, _) => (8, 6),
    };
    let enough = streak.failed_tests >= tests
        || !streak.follows_successes() && streak.failed_tests >= 6 && streak.span().as_secs() >= 20;
    let is_proven = (one_cause || one_fixture) && !streak.body().iter().any(unread);
    is_proven.then_some(enough && streak.span().as_secs() >= seconds)
}

fn every_item_fails(review: &Review, streak: &Streak, shape: &Shape, aim: Aim) -> Option<bool> {
    const MIN_ITEMS: usize = 6;
    const MIN_SPAN: Duration = Duration::from_secs(12);
    let is_proven =
        streak.repeats.len() >= 2 && accounts_for_every_item(review, streak, shape, aim);
    is_proven.then_some(streak.repeats.len() >= MIN_ITEMS && streak.span() >= MIN_SPAN)
}

fn accounts_for_every_item(review: &Review, streak: &Streak, shape: &Shape, aim: Aim) -> bool {
    const FAR_BOUND: u64 = 100;
    let body = streak.body();
    // A build may run tests, whose failures need another proof.
    let is_a_test = |line: &Reading| output::failed_tests(&line.line.text).is_some();
    if shape.retries || body.iter().any(is_a_test) || body.iter().any(may_be_survivable) {
        return false;
    }
    let rounds: Vec<&[Reading]> =
        streak.repeats.windows(2).map(|pair| &streak.lines[pair[0] + 1..=pair[1]]).collect();
    let rounds = &rounds[rounds.len() / 4..];
    let Some(announced) = announcements_per_round(rounds, review.command()) else { return false };
    let tail = &streak.lines[streak.repeats[streak.repeats.len() - 1]..];
    if others(tail).count() > others(rounds[0]).count() {
        return false;
    }

    static RETRIED: Rule = Rule::any(&[
        r"\b(retr(y|ies|ying)|attempts?|again|wait(ing)?|backoff|backing off|reconnect\w*)\b",
    ]);
    if body.iter().any(|line| RETRIED.is_match(&line.text)) {
        let left: Vec<u64> = body.iter().filter_map(attempts_left).collect();
        let one_item = left.len() >= streak.repeats.len() - 1
            && left.is_sorted_by(|earlier, later| earlier >= later);
        let far = left.last().is_some_and(|&left| left >= FAR_BOUND);
        return aim == Aim::Produce && one_item && far && streak.cause == Some(Cause::Credential);
    }
    let by_known_tools = shape.produces || shape.may_produce && aim == Aim::Produce;
    if !streak.has_lasting_cause() {
        return by_known_tools && shape.walks_items && announced > 0 && is_one_fatal_error(streak);
    }
    if streak.cause == Some(Cause::Access) && streak.follows_successes() {
        return false;
    }
    if by_known_tools {
        // Permissions differ from one folder to the next, so those need each item to be shown.
        let is_general = streak.cause != Some(Cause::Access)
            && (shape.shows_each_item || is_steady_on_one_host(streak));
        return announced > 0 || counts_by_one(streak) || is_general;
    }
    let work = review
        .purpose()
        .and_then(|purpose| purpose.split_whitespace().next())
        .unwrap_or_default()
        .to_lowercase();
    let is_about_the_work = |round: &&[Reading]| {
        let names_item = |failure: &Reading| {
            others(round).filter_map(item_name).any(|item| failure.text.contains(item))
        };
        let stem = work.trim_end_matches(['e', 'y']);
        round
            .iter()
            .filter(|line| line.is_failure())
            .any(|line| line.text.contains(stem) || names_item(line))
    };
    aim == Aim::Produce
        && (counts_by_one(streak) || announced > 0 && rounds.iter().all(is_about_the_work))
}

/// Without a lasting cause, it takes the very same fatal error, from the first item on and for longer.
fn is_one_fatal_error(streak: &Streak) -> bool {
    const MIN_ITEMS: usize = 12;
    let first = &streak.lines[streak.repeats[0]].text;
    static FATAL: Rule = Rule::any(&[r"\bfatal\b"]);
    static ABOUT_THE_ITEM: Rule = Rule::any(&[r"no such|not found|not a |exists|invalid|404"]);
    let is_fatal =
        |line: &Reading| FATAL.is_match(&line.text) || line.cause == Some(Cause::Unreachable);
    !streak.follows_successes()
        && streak.cause != Some(Cause::Busy)
        && streak.repeats.len() >= MIN_ITEMS
        && streak.span() >= MID_RUN_SPAN
        && streak.repeated().all(|line| line.text == *first && !ABOUT_THE_ITEM.is_match(&line.text))
        && streak.body().iter().filter(|line| is_fatal(line)).count() + 1 >= streak.repeats.len()
}

/// Where a success prints nothing, it shows as a longer gap, or hides behind a list of hosts.
fn is_steady_on_one_host(streak: &Streak) -> bool {
    static HOST: Rule = Rule::any(&[r"(@|://)[\w.-]+"]);
    let hosts: HashSet<&str> = streak.repeated().filter_map(|line| HOST.find(&line.text)).collect();
    let times: Vec<Duration> = streak.repeated().map(|reading| reading.line.at).collect();
    let mut gaps: Vec<Duration> =
        times.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect();
    gaps.sort_unstable();
    hosts.len() <= 1 && gaps[gaps.len() - 1] <= gaps[gaps.len() / 4].mul_f64(1.7)
}

/// A warning, a side channel or an attribute: the item itself may have gone through.
fn may_be_survivable(reading: &Reading) -> bool {
    static SURVIVABLE: Rule = Rule::any(&[
        r"\b(warn(ing)?|skip\w*|ignor\w*|continu\w*|optional|expected|anyway|instead|fallback|cached?)\b",
        r"\b(queued?|spool\w*|later|defer\w*|refresh\w*|renew\w*|rotat\w*|propagat\w*|yet|trying|next)\b",
        r"\b(telemetry|metrics?|analytics|tracing|sentry|statsd|notif\w*|webhook|audit|log file)\b",
        r"\b(ownership|chown|chgrp|chmod|utimes?|preserv\w*|xattr\w*|set times)\b",
    ]);
    reading.kind != Kind::Detail && SURVIVABLE.is_match(&reading.text)
}

fn others<'a>(lines: &'a [Reading<'a>]) -> impl Iterator<Item = &'a Reading<'a>> {
    lines.iter().filter(|line| {
        line.kind == Kind::Other
            && !line.text.starts_with(char::is_whitespace)
            && !line.line.unfinished
    })
}

/// How many other lines come with each failure, if that is always the same and each is understood.
fn announcements_per_round(rounds: &[&[Reading]], command: &str) -> Option<usize> {
    let command = command.to_lowercase();
    static ANNOUNCES: Rule = Rule::any(&[
        r"^[^a-z]*((info|debug)[^a-z]+)?[a-z]{2,}ing\b",
        r"^[-=>*#+]+ ",
        r"^\S+$",
        r"^[^a-z]*https?://\S+$",
        r"^'[^']+' -> '[^']+'$",
        r"^[\w+./-]+ .* -[co] ",
    ]);
    static FOLLOWS_FAILURE: Rule =
        Rule::any(&[r"^(compilation terminated|remote:|hint:|note:|please )"]);
    let understood = |line: &Reading| {
        let first_word = line.text.split([' ', ':']).next().unwrap_or_default();
        let echoed = first_word.len() > 1 && command.contains(first_word);
        line.text.is_ascii()
            && (ANNOUNCES.is_match(&line.text) || echoed || FOLLOWS_FAILURE.is_match(&line.text))
    };
    let count = others(rounds.first()?).count();
    let regular = |round: &&[Reading]| {
        let lines: Vec<&Reading> = others(round).collect();
        // Two announcements of one kind mean that an item had no failure.
        let twice = lines
            .iter()
            .enumerate()
            .any(|(at, line)| lines[..at].iter().any(|it| it.skeleton.resembles(&line.skeleton)));
        lines.len() == count && !twice && lines.into_iter().all(understood)
    };
    rounds.iter().all(regular).then_some(count)
}

fn item_name<'a>(announcement: &'a Reading) -> Option<&'a str> {
    let word =
        announcement.text.split_whitespace().rfind(|word| word.contains(char::is_alphanumeric))?;
    Some(word.trim_matches(|c: char| !c.is_alphanumeric())).filter(|name| name.len() >= 3)
}

/// A counter of items shows that there is none between two failures.
fn counts_by_one(streak: &Streak) -> bool {
    static NUMBERED: Rule = Rule::any(&[
        r"^\[? *\d+/\d+",
        r"\d\.[a-z]{2,4}\b",
        r"\b(part|file|item|row|record|batch|chunk|page|shard|image|order|document|doc)[ #-]+\d",
    ]);
    let numbers: Vec<Vec<u64>> = streak.repeated().map(Reading::numbers).collect();
    let by_one = |column: usize| {
        numbers.windows(2).all(|pair| {
            pair[1]
                .get(column)
                .zip(pair[0].get(column))
                .is_some_and(|(b, a)| b.checked_sub(*a) == Some(1))
        })
    };
    streak.repeated().all(|line| NUMBERED.is_match(&line.text)) && (0..numbers[0].len()).any(by_one)
}
