//! The offline judge.
//!
//! [`streak`] finds one failure that repeats with no success since, [`excuses`] lists reasons why a
//! healthy command does that, and what is left is suspect. A stop also needs the positive knowledge
//! in [`proof`]: not recognising a success is no evidence that there was none.

mod cause;
mod command;
mod excuses;
mod prompt;
mod proof;
mod purpose;
mod reading;
mod streak;

use host_core::async_trait;

use crate::review::Line;
use crate::{BlockId, Judge, JudgeError, Review, Verdict};
use command::Shape;
use purpose::Aim;
use reading::Reading;
use streak::Streak;

const NAME: &str = "built-in";
const STOP_IS_NEAR: std::time::Duration = std::time::Duration::from_secs(12);

/// The first group of `rule` that matches in `text`, as a number.
fn first_number(rule: &text_core::Rule, text: &str) -> Option<u64> {
    rule.group(text)?.parse().ok()
}

/// The default judge: deterministic rules that need no key and no network.
#[derive(Clone, Copy, Debug, Default)]
pub struct BuiltIn;

struct Finding<'a> {
    certain: bool,
    reason: String,
    /// The lines that show it.
    lines: Vec<&'a Line>,
}

impl BuiltIn {
    /// The verdict, for a host without an async runtime.
    pub fn assess(&self, review: &Review) -> Verdict {
        let (shape, aim) = (Shape::of(review.command()), Aim::of(review.purpose()));
        let from_tests = shape.runs_tests || matches!(aim, Aim::Test | Aim::Check);
        let readings = Reading::all(&review.history, from_tests);
        let finding = prompt::waiting(review, &readings, &shape, aim)
            .or_else(|| repeated_failure(review, &readings, &shape, aim));
        match finding.and_then(|finding| Some((evidence(review, &finding.lines)?, finding))) {
            Some((block, Finding { certain, reason, .. })) => {
                let mut verdict =
                    Verdict::new(NAME, 1.0, if certain { 0.0 } else { 0.5 }, Some(block));
                verdict.reason = Some(reason);
                verdict
            }
            None => Verdict::new(NAME, 0.0, 1.0, None),
        }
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

fn repeated_failure<'a>(
    review: &Review,
    readings: &'a [Reading<'a>],
    shape: &Shape,
    aim: Aim,
) -> Option<Finding<'a>> {
    if review.unreviewed_bytes > 0 || aim == Aim::WantsFailures || shape.failures_are_its_product {
        return None;
    }
    let streak = Streak::find(readings)?;
    let is_the_answer = aim == Aim::Inquiry && streak.failed_tests == 0;
    if is_the_answer
        || !streak.is_worrying(review.elapsed)
        || excuses::any(&streak, shape, aim, review.elapsed)
    {
        return None;
    }
    let certain = match proof::is_stuck(review, &streak, shape, aim) {
        // A host may take a suspect command off the lookout, so a stop that is near is waited for.
        Some(false) if streak.span() < STOP_IS_NEAR => return None,
        proof => proof == Some(true),
    };
    Some(Finding { certain, reason: streak.describe(), lines: streak.evidence() })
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
