//! The little that is kept of an output, however long that is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::RangeInclusive;

use text_core::output::{self, Shape, Sign, Tally};

use super::block::{Block, Class};
use super::identity::{self, Fingerprint, Identity, Part};
use super::line::{Line, Role};
use super::nearby::Nearby;
use super::{blame, shorten};

/// Of each class, beside as many as are accepted. Later failures are only counted and identified.
const MAX_BLOCKS: usize = 200;
const MAX_IDENTITIES: usize = 10_000;
/// Of lines outside any block, from the start and from the end.
const MAX_LOOSE: usize = 20;

/// A line outside any block.
#[derive(Clone, Debug)]
pub(super) struct Loose {
    pub line: Line,
    pub alarming: bool,
    /// What it says about the environment.
    pub signs: Vec<Sign>,
}

/// A sign of failure: a block, kept or not, or a stray line.
#[derive(Debug)]
pub(super) struct Entry {
    pub identity: Identity,
    /// The number of its first line.
    pub start: u64,
    /// `None` for a stray line.
    pub class: Option<Class>,
    pub is_mention: bool,
    pub may_be_machines: bool,
    /// The numbers of its lines in the output.
    pub printed_at: RangeInclusive<u64>,
}

/// All that is kept of an output.
#[derive(Default)]
pub(super) struct Found {
    pub tally: Tally,
    pub blocks: Vec<Block>,
    pub entries: Vec<Entry>,
    /// Whether there were too many entries to hold.
    pub overflowed: bool,
    /// Failures with a reason that there was no room to keep.
    pub unkept: usize,
    /// Failures that were printed again, or that another looked just like.
    pub repeated: usize,
    /// Whether accepted failures have been taken out of `blocks`.
    pub hides_known: bool,
    /// The names of failed tests that have been listed without a report.
    pub mentioned: Vec<String>,
    pub nearby: Nearby,
    pub first_loose: Vec<Loose>,
    pub alarms: Vec<Loose>,
    pub last_loose: VecDeque<Loose>,
    pub summaries: VecDeque<Line>,
    /// The number of the line with a runner's last totals.
    pub last_totals: u64,
    /// The last lines of any shape, for when nothing else is found.
    pub tail: VecDeque<Line>,
    /// A line that says that the disk or the memory ran out.
    pub exhausted: Option<Line>,
    pub misses_a_project_file: bool,
    /// How many failures are accepted.
    pub accepted: usize,
    seen: HashSet<Fingerprint>,
    /// How many blocks are kept, by class and by whether they are mentions.
    kept: [[usize; 2]; 4],
}

pub(super) fn push_capped<T>(queue: &mut VecDeque<T>, item: T, cap: usize) {
    if queue.len() == cap {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Found {
    pub fn add_to_tail(&mut self, line: &Line) {
        push_capped(&mut self.tail, line.clipped(), MAX_LOOSE);
    }

    pub fn add_summary(&mut self, line: &Line) {
        push_capped(&mut self.summaries, line.clipped(), MAX_LOOSE);
    }

    pub fn add_loose(&mut self, shape: Shape, line: &Line) {
        let mut signs = blame::signs(&line.raw, false);
        signs.retain(|_| !output::compares(&line.raw));
        let complains = !signs.is_empty() || output::is_alarming(&line.raw);
        if complains && self.has_room_for_an_entry() {
            self.misses_a_project_file |= blame::misses_a_project_file(&line.raw);
            self.entries.push(Entry {
                identity: Identity::of_stray(line),
                start: line.number,
                class: None,
                is_mention: false,
                may_be_machines: !signs.is_empty(),
                printed_at: line.number..=line.number,
            });
        }
        let alarming = complains || matches!(shape, Shape::Value | Shape::Frame);
        let loose = Loose { line: line.clipped(), alarming, signs };
        if alarming && self.alarms.len() < MAX_LOOSE {
            self.alarms.push(loose.clone());
        }
        if self.first_loose.len() < MAX_LOOSE {
            self.first_loose.push(loose.clone());
        }
        push_capped(&mut self.last_loose, loose, MAX_LOOSE);
    }

    pub fn add_block(&mut self, mut block: Block) {
        let is_mention = block.is_mention();
        let kept = self.kept[block.class as usize][usize::from(is_mention)];
        let has_room = kept < MAX_BLOCKS + self.accepted;
        if block.class != Class::Warning && self.has_room_for_an_entry() {
            let lines = block.gist().chain(block.with(Role::Place).take(1)).map(|line| &*line.raw);
            if !self.seen.insert(identity::hash_words(lines.chain([&*block.scope]))) {
                self.repeated += 1;
                return;
            }
            self.entries.push(self.entry_for(&block));
        }
        self.unkept += usize::from(!has_room && !is_mention && block.class != Class::Warning);
        if has_room {
            self.kept[block.class as usize][usize::from(is_mention)] += 1;
            self.misses_a_project_file |= block.class == Class::Diagnostic
                && block.with(Role::Head).any(|head| blame::misses_a_project_file(&head.raw));
            let head = block.with(Role::Head).next().filter(|_| is_mention);
            self.mentioned.extend(head.map(|head| output::test_name(&head.clipped().raw)));
            shorten::shorten(&mut block.lines);
            self.blocks.push(block);
        }
    }

    /// From here on, a failure that looks like an earlier one is another.
    pub fn forget_printed(&mut self) {
        self.seen.clear();
    }

    fn entry_for(&self, block: &Block) -> Entry {
        Entry {
            identity: Identity::of_block(block),
            start: block.start(),
            class: Some(block.class),
            is_mention: block.is_mention(),
            may_be_machines: block.may_be_machines(),
            printed_at: block.start()..=block.lines.last().map_or(0, |line| line.number),
        }
    }

    fn has_room_for_an_entry(&mut self) -> bool {
        self.overflowed |= self.entries.len() >= MAX_IDENTITIES;
        !self.overflowed
    }

    /// Decides, now that all are there, which entries are failures of their own.
    pub fn settle_entries(&mut self) {
        let is_report = |entry: &Entry| entry.class == Some(Class::Test) && !entry.is_mention;
        let reports = self.entries.iter().filter(|it| is_report(it)).count() as u64;
        let counted = self.tally.counted_failures();
        // With a report for each failure, any other trouble ahead of the totals was logged by a test.
        if reports > 0 && counted > 0 && reports + self.repeated as u64 >= counted {
            let is_logged = |it: &Entry| {
                matches!(it.class, None | Some(Class::Raised)) && it.start < self.last_totals
            };
            self.entries.retain(|entry| !is_logged(entry));
        }
        let mut named = HashSet::new();
        for entry in &mut self.entries {
            let is_first =
                entry.is_mention && reports == 0 && named.insert(entry.identity.own_name);
            if entry.is_mention && !is_first {
                entry.identity = entry.identity.as_mention();
            }
        }
    }

    /// Removes all that was found of the tests with these own names. Gives, for each name, where
    /// those tests were printed.
    pub fn take_out_tests(
        &mut self,
        names: &HashSet<Fingerprint>,
    ) -> HashMap<Fingerprint, VecDeque<RangeInclusive<u64>>> {
        let is_named =
            |it: &mut Entry| it.class == Some(Class::Test) && names.contains(&it.identity.own_name);
        let mut taken: Vec<_> = self.entries.extract_if(.., is_named).collect();
        let starts: HashSet<_> = taken.iter().map(|entry| entry.start).collect();
        self.blocks.retain(|block| !starts.contains(&block.start()));
        (self.kept[Class::Test as usize], self.unkept) = ([0, 0], 0);
        self.forget_printed();

        taken.sort_by_key(|entry| entry.is_mention);
        let mut by_name: HashMap<_, VecDeque<_>> = HashMap::new();
        for entry in taken {
            by_name.entry(entry.identity.own_name).or_default().push_back(entry.printed_at);
        }
        by_name
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.class == class)
    }

    /// The blocks that say why the check failed. A stack trace counts only where no test has a
    /// report, since passing tests log them too.
    pub fn failures(&self) -> Vec<&Block> {
        let reported = self.of_class(Class::Test).any(|block| !block.is_mention());
        let counts = |block: &&Block| match block.class {
            Class::Test if block.is_mention() => !reported && block.is_machines(),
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
        for mention in mentions.into_iter().take(MAX_BLOCKS) {
            let name = mention.with(Role::Head).next().map(|head| output::test_name(&head.text));
            let name = output::own_name(name.as_deref().unwrap_or_default());
            if !named.iter().any(|block| block.mentions(name)) {
                named.push(mention);
            }
        }
        named.split_off(reports)
    }

    /// How many failures the output shows, at most.
    pub fn shown(&self) -> usize {
        let is_failure = |entry: &&Entry| entry.identity.part != Part::Stray;
        let of_tests = |it: &&Entry| it.class == Some(Class::Test);
        let names: HashSet<_> =
            self.entries.iter().filter(of_tests).map(|it| it.identity.own_name).collect();
        let own =
            self.entries.iter().filter(is_failure).filter(|it| it.identity.part != Part::Mention);
        own.count().max(names.len()) + self.repeated
    }
}
