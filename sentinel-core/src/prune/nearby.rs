//! The lines around each sign of failure. In a format that the splitter does not know, the values
//! and the place are still among these.

use std::collections::{HashMap, VecDeque};

use text_core::Rule;
use text_core::output::{self, Shape};

use super::found::push_capped;
use super::line::Line;

const BEFORE: usize = 3;
const AFTER: usize = 14;
const MAX_LINES: usize = 400;
/// A statement that prints this many lines around a failure is logging.
const CHATTER: usize = 3;

struct Near {
    line: Line,
    /// The number of the line with the sign.
    anchor: u64,
    distance: usize,
    is_telling: bool,
}

#[derive(Default)]
pub(super) struct Nearby {
    lines: Vec<Near>,
    before: VecDeque<Line>,
    /// The latest sign, and how many lines have followed it.
    anchor: Option<(u64, usize)>,
    /// How often lines of each template have come since then.
    repeats: HashMap<String, usize>,
}

impl Nearby {
    pub fn read(&mut self, shape: Shape, line: &Line) {
        use Shape::*;
        if self.lines.len() >= MAX_LINES {
            return;
        }
        match shape {
            Failed | Diagnostic | Listed | Complaint | Assertion | Raised | Cause => {
                self.begin(line)
            }
            Other if output::is_alarming(&line.raw) && self.anchor.is_none() => self.begin(line),
            Frame | Arrow if output::is_foreign(&line.raw) => {}
            Other | Value | Detail | Frame | Arrow | Label | File | Marked => {
                self.follow(shape, line)
            }
            Passed | GroupPassed | Skipped | Totals | Summary | Warning | Captured | Running => {
                self.anchor = None;
                self.before.clear();
            }
            Section | Heading => {
                // What follows a title such as `failures:` is about all tests, and not the last one.
                self.anchor.take_if(|_| line.raw.trim_end().ends_with(':') && shape == Section);
                self.before.clear();
            }
            _ => {}
        }
    }

    fn begin(&mut self, line: &Line) {
        let anchor = line.number;
        let before = std::mem::take(&mut self.before).into_iter().rev().zip(1..);
        for (line, distance) in before.chain([(line.clipped(), 0)]) {
            let is_telling = distance == 0 || output::place_in(&line.raw).is_some();
            self.lines.push(Near { line, anchor, distance: 2 * distance, is_telling });
        }
        self.anchor = Some((anchor, 0));
        self.repeats.clear();
    }

    fn follow(&mut self, shape: Shape, line: &Line) {
        let line = line.clipped();
        let Some((anchor, distance)) = self.anchor.as_mut().filter(|(_, it)| *it < AFTER) else {
            self.anchor = None;
            return push_capped(&mut self.before, line, BEFORE);
        };
        let template = output::template(&line.raw).into_owned();
        let times = self.repeats.entry(template.clone()).or_default();
        *times += 1;
        if *times == CHATTER && shape == Shape::Other {
            let is_alike =
                |it: &Near| it.anchor == *anchor && output::template(&it.line.raw) == template;
            self.lines.retain(|it| !is_alike(it));
        } else if *times < CHATTER || shape != Shape::Other {
            *distance += 1;
            let is_telling = is_telling(shape, &line.raw);
            self.lines.push(Near { line, anchor: *anchor, distance: *distance, is_telling });
        }
    }

    /// The lines around the signs for which `counts` holds, nearest first: those that hold a value
    /// or a place if `telling`, else the others.
    pub fn lines(&self, telling: bool, counts: impl Fn(u64) -> bool) -> Vec<&Line> {
        let mut near: Vec<_> =
            self.lines.iter().filter(|it| it.is_telling == telling && counts(it.anchor)).collect();
        near.sort_by_key(|it| it.distance);
        near.into_iter().map(|it| &it.line).collect()
    }
}

fn is_telling(shape: Shape, text: &str) -> bool {
    static VALUE: Rule =
        Rule::any(&[r#"\d|['"`<].*['"`>]|[=!]=|\b(true|false|null|nil|None|undefined)\b"#]);
    static QUOTED_SOURCE: Rule = Rule::any(&[r"^\s*\d+:(\s|$)", r"^self = "]);
    match shape {
        Shape::Other => {
            let says_something =
                VALUE.is_match(text) || output::compares(text) || output::is_alarming(text);
            says_something && !QUOTED_SOURCE.is_match(text)
        }
        shape => shape != Shape::Marked,
    }
}
