//! A command that waits for an answer which nobody will give.

use std::time::Duration;

use text_core::Rule;

use super::Finding;
use super::command::Shape;
use super::purpose::Aim;
use super::reading::{Kind, Reading};
use crate::{Review, Stdin};

const SILENCE: Duration = Duration::from_secs(4);
/// For a line that may just as well be the label of a slow step.
const LONG_SILENCE: Duration = Duration::from_secs(9);

pub(super) fn waiting<'a>(
    review: &Review,
    readings: &'a [Reading<'a>],
    shape: &Shape,
    aim: Aim,
) -> Option<Finding<'a>> {
    if review.stdin == Stdin::Terminal || shape.failures_are_its_product || shape.assumes_yes {
        return None;
    }
    says_it_waits(readings, shape, aim).or_else(|| unanswered(review, readings))
}

fn offers_a_choice(text: &str) -> bool {
    static CHOICE: Rule = Rule::any(&[
        r"[\[(] ?(y(es)?|[jos]) ?[/|,] ?no?\b",
        r"\b(yes/no|y/n)\b|\[y\]es",
        r"type .{0,20}to (confirm|continue|proceed)",
        r"press (enter|return|any key)",
    ]);
    CHOICE.is_match(text)
}

/// A question on standard input, then nothing but reminders of it.
fn says_it_waits<'a>(readings: &'a [Reading<'a>], shape: &Shape, aim: Aim) -> Option<Finding<'a>> {
    const MIN_REMINDERS: usize = 8;
    const MIN_SPAN: Duration = Duration::from_secs(7);
    static REMINDER: Rule =
        Rule::any(&[r"\b(a?waiting)\b.*\b(input|confirmation|answer|stdin|reply)\b"]);
    let count = readings.iter().rev().take_while(|line| REMINDER.is_match(&line.text)).count();
    let (earlier, reminders) = readings.split_at(readings.len() - count);
    let span = reminders.last()?.line.at.saturating_sub(reminders[0].line.at);
    let nearby = || earlier.iter().rev().take(3).chain(reminders);
    let asked = nearby().any(|line| offers_a_choice(&line.text) || line.text.contains("stdin"));
    static GIVES_UP: Rule =
        Rule::any(&[r"default|auto|timeout|times out|remaining|\bleft\b|\bin \d|\d ?s?/\d| or "]);
    let certain = matches!(aim, Aim::Produce | Aim::Test)
        && !shape.feeds_input
        && !nearby().any(|line| GIVES_UP.is_match(&line.text));
    (asked && count >= MIN_REMINDERS && span >= MIN_SPAN).then(|| Finding {
        certain,
        reason: format!(
            "It asked a question and has been waiting for input for {} s, with nobody to answer.",
            span.as_secs()
        ),
        lines: nearby().map(|reading| reading.line).collect(),
    })
}

/// An unfinished line and then silence. A label looks the same, so this is never certain.
fn unanswered<'a>(review: &Review, readings: &'a [Reading<'a>]) -> Option<Finding<'a>> {
    let last = readings
        .iter()
        .max_by_key(|reading| reading.line.at)
        .filter(|_| review.stdin == Stdin::OpenPipe)?;
    let text = last.text.trim();
    static ASKS: Rule = Rule::any(&[
        r"\? ?([\[(][^\])]*[\])])?:?$|^\? ",
        r"^(enter|type|choose|select|please|confirm)\b",
        r"^[\w().-]{0,20}(>|>>>|\(\w*db\))$",
        r"\b(pass(word| ?phrase|code)|user( ?name)?|login|e-?mail|token|code|pin|otp|passwort|mot de passe|contraseña)\b.*:( \(.*\))?$",
        r"\b(name|choice|selection|value|answer)\b.*:( \(.*\))?$",
        r"[\])] ?:$|: [\[(][^\])]*[\])]$",
    ]);
    static STEP: Rule = Rule::any(&[r"^[^a-z]*[a-z]{2,}ing\b"]);
    let names_a_step = STEP.is_match(text) && !text.contains('?') && !text.starts_with("warning");
    let needed = if offers_a_choice(text) || ASKS.is_match(text) && !names_a_step {
        SILENCE
    } else if text.ends_with([':', '：', '？']) && !names_a_step {
        LONG_SILENCE
    } else {
        return None;
    };
    // A row of labels, each finished on its own line, says that this is one more.
    static LABEL: Rule = Rule::any(&[r"^[^:]{1,30}: \S"]);
    let mut earlier = readings
        .iter()
        .rev()
        .skip(1)
        .take(2)
        .filter(|line| LABEL.is_match(&line.text) && line.kind != Kind::Failure);
    let is_a_row = |(newer, older): (&Reading, &Reading)| {
        let same_result = newer.text.rsplit(':').next() == older.text.rsplit(':').next();
        newer.line.at > older.line.at && (same_result || newer.skeleton.resembles(&older.skeleton))
    };
    let is_label = text.ends_with(':') && earlier.next().zip(earlier.next()).is_some_and(is_a_row);
    let silence = review.elapsed.saturating_sub(last.line.at);
    (last.line.unfinished && !is_label && silence >= needed).then(|| Finding {
        certain: false,
        reason: format!(
            "It seems to be waiting for input: it printed \"{}\" and then nothing for {} s.",
            last.line.text.trim(),
            silence.as_secs()
        ),
        lines: vec![last.line],
    })
}
