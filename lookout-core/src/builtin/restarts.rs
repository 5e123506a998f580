//! The proof that a program which is restarted again and again will never stay up.

use std::time::Duration;

use text_core::output::{self, Cause};

use super::purpose::Aim;
use super::streak::Streak;
use super::{Proof, batch};

const MIN_STARTS: usize = 8;
const MIN_SPAN: Duration = Duration::from_secs(30);
/// A program that lives for longer may get some work done in silence.
const MAX_LIFE: Duration = Duration::from_secs(5);

pub(super) fn every_start_crashes(streak: &Streak) -> Proof {
    let intent = &streak.record.intent;
    let first = streak.repeats.first();
    // It may be restarted so as to wait for a service, a port or a lock.
    let may_pass = streak
        .body()
        .iter()
        .flat_map(|it| output::causes(&it.line.text))
        .any(|sign| matches!(sign.cause, Cause::Unreachable | Cause::Busy | Cause::PortInUse));
    let is_one_crash = streak.body().iter().any(|it| it.is_a_crash())
        && streak.series.iter().filter(|it| it.first().is_a_crash()).all(|it| !it.walks_items())
        && streak.repeats.iter().all(|it| it.words == first.words);
    let is_proven = matches!(intent.aim, Aim::Unstated | Aim::Start)
        && !intent.shape.is_open_ended
        && !intent.shape.runs_tests
        && !streak.record.has_runner
        && intent.shape.attempts.is_none()
        && streak.body().iter().all(|it| it.counter.is_none())
        && is_one_crash
        && !may_pass
        && !batch::may_hold_back_successes(streak)
        && !streak.follows_successes()
        && streak.pace() <= MAX_LIFE
        && streak.repeats.len() >= MIN_STARTS
        && streak.span() >= MIN_SPAN;
    if is_proven { Proof::Whole } else { Proof::Lacking }
}
