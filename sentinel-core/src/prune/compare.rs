//! Telling which signs of failure in an output are accepted ones.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::evidence::Standing;
use super::found::{Entry, Found};
use super::identity::Part;
use crate::known::Accepted;

/// The standing of each of `entries`. Each accepted failure covers one.
pub(super) fn standings(entries: &[Entry], accepted: &Accepted) -> Vec<Standing> {
    let mut left: HashMap<_, usize> = HashMap::new();
    accepted.failures.iter().for_each(|it| *left.entry(it.fingerprint).or_default() += 1);
    let standing = |entry: &Entry| match left.get_mut(&entry.identity.fingerprint) {
        Some(left @ 1..) if !entry.may_be_machines => {
            *left -= 1;
            Standing::Known
        }
        _ => Standing::New,
    };
    let mut standings: Vec<_> = entries.iter().map(standing).collect();

    // Runners list their tests in some runs and not in others, as Jest does for a single file.
    if !accepted.failures.iter().any(|it| it.part == Part::Mention) {
        let known = entries.iter().zip(&standings).filter(|(_, it)| **it != Standing::New);
        let reported: HashSet<_> = known.map(|(entry, _)| entry.identity.own_name).collect();
        for (Entry { identity, .. }, standing) in entries.iter().zip(&mut standings) {
            let is_new_mention = identity.part == Part::Mention && *standing == Standing::New;
            if is_new_mention && reported.contains(&identity.own_name) {
                *standing = Standing::Known;
            }
        }
    }
    standings
}

/// The same under the first format, which knows only which lines are `new`.
pub(super) fn carried_over(entries: &[Entry], new: &[RangeInclusive<u64>]) -> Vec<Standing> {
    let touches = |entry: &Entry, lines: &RangeInclusive<u64>| {
        entry.printed_at.start() <= lines.end() && lines.start() <= entry.printed_at.end()
    };
    let is_new =
        |entry: &Entry| entry.may_be_machines || new.iter().any(|lines| touches(entry, lines));
    entries
        .iter()
        .map(|entry| if is_new(entry) { Standing::New } else { Standing::Known })
        .collect()
}

/// Takes the accepted failures out of what is shown and blamed. Of a failure that is there more often
/// than it was accepted, there is no telling which is new, so all stay.
pub(super) fn hide_known(found: &mut Found, standings: &[Standing]) {
    let entries = || found.entries.iter().zip(standings);
    let new = entries().filter(|(_, standing)| **standing == Standing::New);
    let new: HashSet<_> = new.map(|(entry, _)| entry.identity.fingerprint).collect();
    let known = entries().filter(|(entry, _)| !new.contains(&entry.identity.fingerprint));
    let known: HashSet<_> = known.map(|(entry, _)| entry.start).collect();
    if known.is_empty() || found.overflowed {
        return;
    }
    found.blocks.retain(|block| !known.contains(&block.start()));
    found.alarms.retain(|loose| !known.contains(&loose.line.number));
    found.hides_known = true;
}
