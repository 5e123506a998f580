//! A command that keeps saying that it waits for an answer, which nobody will give.

use std::time::Duration;

use text_core::Rule;

use super::Finding;
use super::purpose::Aim;
use crate::{Review, Stdin};

const MIN_REMINDERS: usize = 8;
const MIN_SPAN: Duration = Duration::from_secs(7);

/// A question on standard input, then nothing but reminders of it.
pub(super) fn of_a_question(review: &Review) -> Option<Finding<'_>> {
    static REMINDER: Rule =
        Rule::any(&[r"\b(a?waiting)\b.*\b(input|confirmation|answer|stdin|reply)\b"]);
    static QUESTION: Rule = Rule::any(&[r"\by(es)?/no?\b|\bstdin\b"]);
    static GIVES_UP: Rule =
        Rule::any(&[r"default|auto|time.? ?out|remaining|\bleft\b|\bin #| or "]);

    let (intent, readings) = (&review.record.intent, &review.record.readings);
    let count = readings.iter().rev().take_while(|it| REMINDER.is_match(&it.words)).count();
    let (earlier, reminders) = readings.split_at(readings.len() - count);
    let span = reminders.last()?.line.at.saturating_sub(reminders[0].line.at);
    let nearby = || earlier.iter().rev().take(3).chain(reminders);
    let can_be_answered = review.stdin == Stdin::Terminal || intent.shape.answers_itself;
    let is_asked = nearby().any(|it| QUESTION.is_match(&it.words));
    if can_be_answered || intent.shape.failures_are_its_product || !is_asked {
        return None;
    }
    let has_a_limit = nearby().any(|it| GIVES_UP.is_match(&it.words) || it.counter.is_some());
    (count >= MIN_REMINDERS && span >= MIN_SPAN).then(|| Finding::Alarm {
        is_certain: matches!(intent.aim, Aim::Produce | Aim::Test) && !has_a_limit,
        reason: format!(
            "It asked a question and has been waiting for input for {} s, with nobody to answer.",
            span.as_secs()
        ),
        lines: nearby().map(|reading| &reading.line).collect(),
    })
}
