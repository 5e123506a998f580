//! The little that is kept of an output, however long that is.

use std::collections::{HashSet, VecDeque};

use super::block::{Block, Class, Line};
use super::fingerprint::{self, Fingerprint};
use super::kind::{self, Setting};
use super::shape::{ALARMING, COMPARES, Shape};

/// Of each class. Later failures are only counted and fingerprinted.
const MAX_BLOCKS: usize = 200;
pub(super) const MAX_FINGERPRINTS: usize = 10_000;
/// Of lines outside any block, from the start and from the end.
const MAX_LOOSE: usize = 20;

/// A line outside any block.
#[derive(Clone, Debug)]
pub(super) struct Loose {
    pub line: Line,
    pub alarming: bool,
    pub environmental: bool,
}

/// All that is kept of an output.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub blocks: Vec<Block>,
    /// Failures with a reason that there was no room to keep.
    pub unkept: usize,
    pub fingerprints: Vec<Fingerprint>,
    /// Whether there were too many to hold.
    pub overflowed: bool,
    seen: HashSet<Fingerprint>,
    /// The names of failed tests that have been listed without a report.
    pub mentioned: HashSet<String>,
    pub first_loose: Vec<Loose>,
    pub alarms: Vec<Loose>,
    pub last_loose: VecDeque<Loose>,
    pub summaries: VecDeque<Line>,
    /// The last lines of any shape, for when nothing else is found.
    pub tail: VecDeque<Line>,
    /// A line that says that the disk or the memory ran out.
    pub exhausted: Option<Line>,
}

pub(super) fn push_capped<T>(queue: &mut VecDeque<T>, item: T, cap: usize) {
    if queue.len() == cap {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Found {
    pub fn add_to_tail(&mut self, line: Line) {
        push_capped(&mut self.tail, line, MAX_LOOSE);
    }

    pub fn add_summary(&mut self, line: Line) {
        push_capped(&mut self.summaries, line, MAX_LOOSE);
    }

    pub fn add_loose(&mut self, shape: Shape, text: &str, line: Line) {
        let environmental = !COMPARES.is_match(text) && kind::is_environmental(text, Setting::Tool);
        let complains = environmental || ALARMING.is_match(text);
        if complains {
            self.remember(|| fingerprint::of_line(&line));
        }
        let alarming = complains || matches!(shape, Shape::Value | Shape::Frame);
        let loose = Loose { line, alarming, environmental };
        if alarming && self.alarms.len() < MAX_LOOSE {
            self.alarms.push(loose.clone());
        }
        if self.first_loose.len() < MAX_LOOSE {
            self.first_loose.push(loose.clone());
        }
        push_capped(&mut self.last_loose, loose, MAX_LOOSE);
    }

    pub fn add_block(&mut self, block: Block) {
        let is_mention = block.is_mention();
        let alike = self.of_class(block.class).filter(|it| it.is_mention() == is_mention);
        let has_room = alike.count() < MAX_BLOCKS;
        if block.class == Class::Warning && !has_room {
            return;
        }
        let identity = fingerprint::identity(&block);
        if self.seen.contains(&identity) {
            return;
        }
        if block.class != Class::Warning {
            self.remember(|| fingerprint::of_block(&block));
            self.unkept += usize::from(!has_room && !is_mention);
        }
        if has_room {
            self.seen.insert(identity);
            self.mentioned.extend(is_mention.then(|| block.name()));
            self.blocks.push(block);
        }
    }

    fn remember(&mut self, fingerprint: impl FnOnce() -> Fingerprint) {
        self.overflowed |= self.fingerprints.len() == MAX_FINGERPRINTS;
        if !self.overflowed {
            self.fingerprints.push(fingerprint());
        }
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.class == class)
    }

    /// The blocks that say why the check failed. A stack trace counts only where no test has a
    /// report, since passing tests log them too.
    pub fn failures(&self) -> Vec<&Block> {
        let reported = self.of_class(Class::Test).any(|block| !block.is_mention());
        let counts = |block: &&Block| match block.class {
            Class::Test if block.is_mention() => !reported && block.environmental,
            Class::Test | Class::Diagnostic => true,
            Class::Raised => !reported,
            Class::Warning => false,
        };
        self.blocks.iter().filter(counts).collect()
    }

    /// The failed tests that are named, but have no report of their own.
    pub fn unreported(&self) -> Vec<&Block> {
        let (mentions, mut named): (Vec<_>, Vec<_>) =
            self.of_class(Class::Test).partition(|block| block.is_mention());
        let reports = named.len();
        for mention in mentions {
            let name = mention.name();
            if !named.iter().any(|block| block.mentions(&name)) {
                named.push(mention);
            }
        }
        named.split_off(reports)
    }

    pub fn count(&self) -> usize {
        match self.failures().len() {
            0 => self.unreported().len(),
            reported => reported + self.unkept,
        }
    }
}
