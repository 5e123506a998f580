//! The part of a pruner that takes whole lines, and a runner's reports.

use std::borrow::Cow;
use std::collections::VecDeque;

use text_core::output::{self, Counts, Shape};
use text_core::{RedactStream, Redacted};

use super::evidence::Evidence;
use super::identity::{self, Identity};
use super::junit::{self, Case, Ending};
use super::line::Line;
use super::split::Splitter;
use crate::memory::FirstFormat;

const MAX_NAMES: usize = 500_000;

pub(super) struct Reader {
    redaction: RedactStream,
    pub splitter: Splitter,
    number: u64,
    /// The folders of the project and of a copy, each with a slash at the end.
    pub roots: Vec<String>,
    /// Whether the tests that pass or are skipped are noted by name.
    pub notes_names: bool,
    pub evidence: Evidence,
    pub first_format: Option<Box<FirstFormat>>,
}

impl Reader {
    pub fn new(redaction: RedactStream) -> Self {
        Self {
            redaction,
            splitter: Splitter::default(),
            number: 0,
            roots: Vec::new(),
            notes_names: false,
            evidence: Evidence::default(),
            first_format: None,
        }
    }

    pub fn read(&mut self, text: &str, log: &mut dyn FnMut(&Redacted)) {
        let (label, rest) = output::split_label(text);
        let shape = self.splitter.found.tally.read(rest);
        if matches!(shape, Shape::Passed | Shape::Skipped) && self.notes_names {
            self.note_test(&output::test_name(rest), shape == Shape::Passed);
        }
        let redacted = self.redaction.clean(text);
        log(&redacted);
        self.first_format.iter_mut().for_each(|reading| reading.push(text, &redacted));
        let line = self.line(rest, &redacted);
        self.splitter.push(label, shape, line);
    }

    /// Lets the tests in `reports` stand in for what the output says of them, and gives their counts.
    pub fn take_in(&mut self, reports: &[String]) -> Option<Counts> {
        let cases: Vec<_> = reports.iter().filter_map(|xml| junit::cases(xml)).flatten().collect();
        let mut counts = Counts::default();
        let mut failed = Vec::new();
        for Case { name, ending } in &cases {
            match ending {
                Ending::Passed => counts.passed += 1,
                Ending::Skipped => counts.skipped += 1,
                Ending::Failed { message, details } => failed.push((name, message, details)),
            }
            if !matches!(ending, Ending::Failed { .. }) && self.notes_names {
                self.note_test(name, matches!(ending, Ending::Passed));
            }
        }
        counts.failed = failed.len() as u64;
        // A report that knows of fewer failures than the output is of another run, or of a part.
        if cases.is_empty() || counts.failed < self.splitter.found.tally.counted_failures() {
            return None;
        }

        let names = failed.iter().map(|(name, ..)| identity::own_name(name)).collect();
        let mut printed = self.splitter.found.take_out_tests(&names);
        for (name, message, details) in failed {
            let entries = self.splitter.found.entries.len();
            let mut lines: Vec<_> = std::iter::once(format!("FAILED {name}").as_str())
                .chain(details.lines())
                .map(|text| {
                    let redacted = self.redaction.clean(text);
                    self.line(text, &redacted)
                })
                .collect();
            let head = lines.remove(0);
            let shown = head.text.trim_start_matches("FAILED ").to_owned();
            let identity = Identity::of_case(name, &shown, &self.without_root(message));
            self.splitter.push_report(head, lines);
            if let Some(entry) = self.splitter.found.entries.get_mut(entries) {
                let lines = printed.get_mut(&identity.own_name).and_then(VecDeque::pop_front);
                entry.printed_at = lines.unwrap_or(0..=u64::MAX);
                let file = std::mem::take(&mut entry.identity.file);
                entry.identity = Identity { file, place: entry.identity.place.take(), ..identity };
                entry.is_mention = false;
            }
        }
        Some(counts)
    }

    fn line(&mut self, raw: &str, redacted: &Redacted) -> Line {
        self.number += 1;
        Line::new(self.number, &self.without_root(raw), redacted)
    }

    fn without_root<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.roots.iter().fold(text.into(), |text, root| match text.contains(root) {
            true => text.replace(&format!("file://{root}"), "").replace(root, "").into(),
            false => text,
        })
    }

    fn note_test(&mut self, name: &str, has_passed: bool) {
        let Evidence { passed, skipped, .. } = &mut self.evidence;
        let name = (passed.len() + skipped.len() < MAX_NAMES).then(|| identity::own_name(name));
        if has_passed { passed.extend(name) } else { skipped.extend(name) }
    }
}
