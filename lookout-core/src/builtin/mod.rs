//! The offline judge.
//!
//! Each line gets a [`reading`] and a template. A [`streak`] is one failure that repeats with no
//! success since, [`doubts`] are the reasons why a healthy command does that, and what is left is
//! suspect. A stop also needs proof that nothing is succeeding, for a [`suite`], a [`batch`] or
//! a program that [`restarts`].

mod batch;
mod cause;
mod command;
mod doubts;
mod memory;
mod purpose;
mod reading;
mod reminders;
mod restarts;
mod series;
mod streak;
mod suite;

use std::time::Duration;

use host_core::async_trait;

use crate::review::Line;
use crate::{BlockId, Judge, JudgeError, Review, Verdict};
use command::Shape;
use doubts::Doubt;
pub(crate) use memory::{Memory, Record};
pub(crate) use purpose::Aim;
use streak::Streak;

const NAME: &str = "built-in";
/// A host may take a suspect command off the lookout, so for this long a stop is waited for.
const STOP_IS_NEAR: Duration = Duration::from_secs(12);
/// How long a failure that may be harmless is left in peace.
const PATIENCE: Duration = Duration::from_secs(120);

/// The default judge: deterministic rules that need no key and no network.
#[derive(Clone, Copy, Debug, Default)]
pub struct BuiltIn;

/// What the command and its purpose say.
#[derive(Debug, PartialEq)]
pub(crate) struct Intent {
    pub shape: Shape,
    pub aim: Aim,
}

impl Intent {
    pub fn of(command: &str, purpose: Option<&str>) -> Self {
        Self { shape: Shape::of(command), aim: Aim::of(purpose) }
    }
}

/// How near the output comes to showing that nothing can succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Proof {
    Lacking,
    /// It will, if it goes on like this for a few seconds.
    Near,
    Whole,
}

impl Proof {
    fn once(has_lasted: bool) -> Self {
        if has_lasted { Self::Whole } else { Self::Near }
    }
}

enum Finding<'a> {
    Nothing,
    /// A failure repeats, but has not done so for long enough.
    Brewing,
    Alarm {
        is_certain: bool,
        reason: String,
        lines: Vec<&'a Line>,
    },
}

impl BuiltIn {
    /// The verdict, for a host without an async runtime.
    pub fn assess(&self, review: &Review) -> Verdict {
        let finding = reminders::of_a_question(review).unwrap_or_else(|| repeated_failure(review));
        let mut verdict = Verdict::new(NAME, 0.0, 1.0, None);
        match finding {
            Finding::Nothing => {}
            Finding::Brewing => verdict.is_brewing = true,
            Finding::Alarm { is_certain, reason, lines } => {
                if let Some(block) = evidence(review, &lines) {
                    verdict = Self::verdict(is_certain, reason, block);
                }
            }
        }
        verdict
    }

    pub(crate) fn verdict(is_certain: bool, reason: String, evidence: BlockId) -> Verdict {
        let continuation = if is_certain { 0.0 } else { 0.5 };
        Verdict { reason: Some(reason), ..Verdict::new(NAME, 1.0, continuation, Some(evidence)) }
    }
}

#[async_trait]
impl Judge for BuiltIn {
    fn name(&self) -> &str {
        NAME
    }

    async fn judge(&self, review: &Review) -> Result<Verdict, JudgeError> {
        Ok(self.assess(review))
    }
}

fn repeated_failure(review: &Review) -> Finding<'_> {
    let Intent { shape, aim } = &*review.record.intent;
    if review.unreviewed_bytes > 0 || *aim == Aim::WantsFailures || shape.failures_are_its_product {
        return Finding::Nothing;
    }
    let Some(streak) = Streak::find(&review.record).filter(|it| it.goes_on(review.elapsed)) else {
        return Finding::Nothing;
    };
    let proof = match doubts::of(&streak) {
        Some(Doubt::WorkGoesOn) => return Finding::Nothing,
        Some(Doubt::MayBeHarmless) if streak.span() < PATIENCE => return Finding::Nothing,
        Some(Doubt::MayBeHarmless) => Proof::Lacking,
        None => proof(review, &streak),
    };
    let awaits_a_sample = review.record.only_shells_last.is_none();
    let is_early = match proof {
        Proof::Whole => false,
        Proof::Lacking if !awaits_a_sample => !streak.is_worrying(),
        Proof::Lacking | Proof::Near => streak.span() < STOP_IS_NEAR || !streak.is_worrying(),
    };
    if is_early {
        return Finding::Brewing;
    }
    let is_certain = proof == Proof::Whole;
    Finding::Alarm { is_certain, reason: streak.describe(), lines: streak.evidence() }
}

fn proof(review: &Review, streak: &Streak) -> Proof {
    let Record { intent, is_cut, readings, .. } = &review.record;
    let lost_its_start = *is_cut && streak.before.is_empty();
    let is_hard_to_read = readings.iter().any(|it| it.undoes || it.is_clipped);
    if lost_its_start || is_hard_to_read || intent.shape.hides_output {
        Proof::Lacking
    } else if streak.is_a_crash_loop {
        restarts::every_start_crashes(streak)
    } else if intent.shape.is_open_ended || intent.shape.serves {
        Proof::Lacking
    } else if streak.failed_tests > 0 {
        suite::every_test_fails(streak)
    } else {
        batch::every_item_fails(streak, review.purpose())
    }
}

/// The block that holds most of `lines`.
fn evidence(review: &Review, lines: &[&Line]) -> Option<BlockId> {
    let held =
        |block: &crate::Block| block.lines.iter().filter(|line| lines.contains(line)).count();
    let blocks = review.blocks.iter().chain(&review.unfinished).rev();
    blocks
        .map(|block| (held(block), block.id))
        .filter(|(count, _)| *count > 0)
        .max_by_key(|(count, _)| *count)
        .map(|(_, id)| id)
}
