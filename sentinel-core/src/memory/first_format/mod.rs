//! The migration of the failures accepted in version 1 of `memory.json`.
//!
//! That version stored only hashes of certain lines of an output, which cannot be converted. So until
//! a check's failures have been seen once more, its output is also read as version 1 read it. That
//! reading is frozen here: any change to it would lose acceptances. Nothing else may use it.

mod block;
mod patterns;
mod split;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use block::{Block, Class, Line};
use patterns::{ALARMING, COMPARES, VOLATILE};
use split::Splitter;

use crate::prune::Fingerprint;
use crate::prune::hash_words;

const MAX_FINGERPRINTS: usize = 10_000;

/// Reads an output as it was printed and as it is redacted. Version 1 hashed the second, with a
/// redactor that removed less than today's.
#[derive(Default)]
pub(crate) struct FirstFormat([Splitter; 2]);

impl FirstFormat {
    pub fn push(&mut self, raw: &str, redacted: &str) {
        // Version 1 did not ask pytest for a report.
        let (raw, redacted) =
            if raw.contains(" generated xml file: ") { ("", "") } else { (raw, redacted) };
        self.0[0].push(raw, raw);
        self.0[1].push(raw, redacted);
    }

    /// The numbers of the lines of each failure that is not among the `accepted`.
    pub fn new_failures(self, accepted: &[Fingerprint]) -> Vec<RangeInclusive<u64>> {
        let [raw, redacted] = self.0.map(|splitter| {
            let mut left = accepted.to_vec();
            let mut found = splitter.finish().failures;
            found.retain(|(one, _)| {
                left.iter().position(|it| it == one).map(|at| left.swap_remove(at)).is_none()
            });
            found.into_iter().map(|(_, lines)| lines).collect::<Vec<_>>()
        });
        let raw: HashSet<_> = raw.into_iter().collect();
        redacted.into_iter().filter(|lines| raw.contains(lines)).collect()
    }
}

#[derive(Default)]
struct Found {
    failures: Vec<(Fingerprint, RangeInclusive<u64>)>,
    mentioned: HashSet<String>,
    printed: HashSet<Fingerprint>,
}

impl Found {
    fn add_loose(&mut self, text: &str, line: &Line) {
        let blames_the_machine =
            !COMPARES.is_match(text) && Block::new(Class::Diagnostic).blames_the_machine(text);
        if blames_the_machine || ALARMING.is_match(text) {
            self.add(&[line]);
        }
    }

    fn add_block(&mut self, block: &Block) {
        if block.class != Class::Warning
            && self.failures.len() <= MAX_FINGERPRINTS
            && self.printed.insert(hash_words(block.core().map(|line| &*line.text)))
        {
            self.mentioned.extend(block.is_mention().then(|| block.name()));
            self.add(&block.core().chain(block.complaints()).collect::<Vec<_>>());
        }
    }

    /// One more than version 1 could accept is enough to show that there are too many.
    fn add(&mut self, lines: &[&Line]) {
        let numbers = || lines.iter().map(|line| line.number);
        if let (Some(first), Some(last), ..=MAX_FINGERPRINTS) =
            (numbers().min(), numbers().max(), self.failures.len())
        {
            let texts: Vec<_> =
                lines.iter().map(|line| VOLATILE.replace_all(&line.text, "")).collect();
            self.failures.push((hash_words(texts.iter().map(|text| &**text)), first..=last));
        }
    }
}
