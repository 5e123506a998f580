//! Sharing the lines allowed between the failures.

use std::collections::{BTreeMap, HashMap};

use text_core::{clip_end, clip_middle, output};

use super::block::{Block, Class};
use super::found::Found;
use super::line::{LINE_CHARS, Line, Role};
use super::rank::Rank;

/// Shorter than this, a clipped line says nothing.
const MIN_LINE_CHARS: usize = 40;
/// How many failures, beyond those shown in full, are at least named.
const NAMED: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Caps {
    pub lines: usize,
    pub chars: usize,
}

struct Selection<'a> {
    lines: BTreeMap<u64, &'a Line>,
    room: usize,
}

impl<'a> Selection<'a> {
    /// Takes all of `lines`, or none if they do not fit.
    fn take_all(&mut self, lines: impl IntoIterator<Item = &'a Line>) -> bool {
        let new: Vec<_> =
            lines.into_iter().filter(|it| !self.lines.contains_key(&it.number)).collect();
        let fits = self.lines.len() + new.len() <= self.room;
        if fits {
            self.lines.extend(new.into_iter().map(|line| (line.number, line)));
        }
        fits
    }

    /// Takes those that fit and that say something new.
    fn take_each(&mut self, lines: impl IntoIterator<Item = &'a Line>) {
        for line in lines {
            if !self.lines.values().any(|taken| taken.text.trim() == line.text.trim()) {
                self.take_all([line]);
            }
        }
    }

    /// Takes lines of one rank from each of `blocks` in turn.
    fn share(&mut self, blocks: &[&'a Block], rank: Rank) {
        let mut queues: Vec<_> =
            blocks.iter().map(|it| it.ranked(rank..=rank).into_iter()).collect();
        loop {
            let turn: Vec<_> = queues.iter_mut().filter_map(Iterator::next).collect();
            if turn.is_empty() {
                return;
            }
            self.take_each(turn);
        }
    }

    /// Takes the cores of as many of `blocks` as fit, and gives those.
    fn admit(&mut self, blocks: impl IntoIterator<Item = &'a Block>) -> Vec<&'a Block> {
        blocks.into_iter().filter(|it| self.take_all(it.ranked(Rank::Head..=Rank::Core))).collect()
    }

    fn shows(&self, block: &Block) -> bool {
        block.gist().any(|line| line.role != Role::File && self.lines.contains_key(&line.number))
    }
}

/// The same for two blocks that fail for one reason, in whichever test or place.
fn reason(block: &Block) -> Vec<String> {
    let is_name =
        |line: &&Line| line.role == Role::File || (line.role == Role::Head && !block.located);
    block.gist().filter(|line| !is_name(line)).map(|line| output::steady(line.raw.trim())).collect()
}

pub(super) fn select(found: &Found, caps: Caps, changed: &[String]) -> String {
    let room = caps.lines.min((caps.chars / MIN_LINE_CHARS).max(1));
    let mut failures = found.failures();
    failures.sort_by_cached_key(|block| !changed.iter().any(|file| block.mentions(file)));
    let left_out = |selection: &Selection<'_>| {
        failures.iter().filter(|block| !selection.shows(block)).count() + found.unkept
    };

    let mut selection = choose(found, &failures, room);
    let mut closing = None;
    if left_out(&selection) > 0 && room > 1 {
        selection = choose(found, &failures, room - 1);
        closing = Some(format!("[… {} more not shown]", left_out(&selection)));
    }
    let lines = selection.lines.values().map(|line| &*line.text).chain(closing.as_deref());
    fit(&lines.collect::<Vec<_>>(), caps.chars)
}

fn choose<'a>(found: &'a Found, failures: &[&'a Block], room: usize) -> Selection<'a> {
    let mut selection = Selection { lines: BTreeMap::new(), room };
    selection.take_each(&found.exhausted);

    // Failures with the same reason as an earlier one wait until every reason has had its turn.
    let mut reasons: HashMap<_, usize> = HashMap::new();
    let (distinct, repeats): (Vec<&Block>, Vec<_>) = failures.iter().partition(|block| {
        let times = reasons.entry(reason(block)).or_default();
        *times += 1;
        // Each place of a diagnostic needs its own fix, while tests tend to share one.
        *times <= if block.class == Class::Test { 1 } else { NAMED }
    });
    let shown = selection.admit(distinct.iter().copied());
    if shown.is_empty() {
        selection
            .take_each(distinct.iter().take(1).flat_map(|it| it.ranked(Rank::Head..=Rank::Core)));
    }
    let unreported = found.unreported();
    let names = || {
        let blocks = unreported.iter().chain(&repeats).chain(&distinct);
        blocks
            .filter(|it| !shown.iter().any(|shown| std::ptr::eq(*shown, **it)))
            .map(|it| it.ranked(Rank::Head..=Rank::Head))
    };
    names().take(NAMED).for_each(|name| _ = selection.take_all(name));

    // With no report that has a place or an assertion, the format is unknown: trust it less.
    let understood = failures.iter().any(|it| it.located || it.asserts || it.has(Role::Place));
    let alarms = || {
        let late = found.last_loose.iter().rev().filter(|it| it.alarming);
        late.take(NAMED).chain(&found.alarms).map(|it| &it.line)
    };
    let environmental = found.last_loose.iter().filter(|it| !it.signs.is_empty() && !understood);
    selection.take_each(environmental.map(|it| &it.line));
    selection.share(&shown, Rank::Useful);
    selection.admit(repeats.iter().copied().filter(|it| it.class != Class::Test));
    names().for_each(|name| _ = selection.take_all(name));
    selection.share(&repeats, Rank::Core);
    // Of the failures that are left out, nothing but the name is worth a line.
    let is_wanted = |anchor: u64| {
        let holds = |block: &&Block| block.lines.iter().any(|line| line.number == anchor);
        shown.iter().chain(&unreported).any(holds) || (!understood && !found.hides_known)
    };
    selection.take_each(found.nearby.lines(true, is_wanted));
    if !understood {
        selection.share(&unreported, Rank::Useful);
        selection.take_each(alarms());
    }
    selection.share(&shown, Rank::Context);
    // A stack trace ahead of a failed assertion was most likely logged by a test that passed.
    let asserted = failures.iter().find(|it| it.asserts).map_or(0, |it| it.lines[0].number);
    selection
        .admit(found.of_class(Class::Raised).filter(|it| it.lines[0].number > asserted).take(2));
    let failed = found.summaries.iter().rev().filter(|line| {
        let text = line.text.to_lowercase();
        text.contains(|c: char| c.is_ascii_digit())
            && (text.contains("fail") || text.contains("error"))
    });
    selection.take_each(failed.take(1));
    selection.share(&shown, Rank::Filler);
    selection.take_each(found.nearby.lines(false, is_wanted));

    if failures.is_empty() && unreported.is_empty() {
        selection.take_each(found.last_loose.iter().rev().take(NAMED).map(|it| &it.line));
        selection.admit(found.of_class(Class::Warning));
    }
    if !understood {
        selection.take_each(found.first_loose.iter().take(NAMED).map(|it| &it.line));
        selection.take_each(found.last_loose.iter().rev().map(|it| &it.line));
    }
    if selection.lines.len() < NAMED && failures.is_empty() && unreported.is_empty() {
        selection.take_each(found.tail.iter().rev().take(2 * NAMED));
    }
    selection
}

/// Joins `lines` within `max_chars`, shortening the longest in the middle.
fn fit(lines: &[&str], max_chars: usize) -> String {
    let lengths: Vec<_> = lines.iter().map(|line| line.chars().count()).collect();
    let total = |width: usize| lengths.iter().map(|it| it.min(&width) + 1).sum::<usize>();
    let width = (1..=LINE_CHARS).rev().find(|it| total(*it) <= max_chars.saturating_add(1));
    let clipped: Vec<_> = lines.iter().map(|it| clip_middle(it, width.unwrap_or(1))).collect();
    clip_end(&clipped.join("\n"), max_chars).into_owned()
}
