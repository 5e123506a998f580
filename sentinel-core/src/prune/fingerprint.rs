//! Recognising a failure again after the lines around it have moved.

use std::fmt;
use std::sync::LazyLock;

use host_core::Exit;
use regex::{Captures, Regex};
use sha2::{Digest, Sha256};

use super::block::{Block, Class, Line, Role};
use super::found::{Found, MAX_FINGERPRINTS};
use super::shape::ALARMING;
use super::{Kind, regex};

/// What differs between two runs that fail in the same way.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"\d{4}-\d\d-\d\d[T ][\d:.,]+Z?|\b0x[0-9a-fA-F]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"(/private)?(/tmp|/var/folders)/\S+",
        r"(:\d+)+\b|\(\d+(,\d+)*\)|:\[\d+(,\d+)?\]|\b[Ll]ine \d+",
        r"[(\[]?\s*\b\d+(\.\d+)? ?(ms|s|sec|µs)\b[)\]]?|\[\s*\d+%\]|\(\s*\d+/\d+\)",
        r"^\s*(not ok \d+|\d+\)|\d+:\d+|==\d+==|✖ \d+)|^_+|_+$",
    ])
});

/// A runner's own count of its failures.
static TOTAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"\b(\d+) (?:failed|failing|failures?|errors?|tests? failed|FAILED TESTS?)\b",
        r"(?:[#ℹ] fail |\bfailures=|\bFailures: )(\d+)",
    ])
});
/// Stands for a failure that the runner counted and the output does not show.
const UNSEEN: Fingerprint = Fingerprint(0);

/// Identifies one failure, whatever its line numbers and timings. It displays as hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub(crate) u128);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// The separate failures in one output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failures {
    /// How many tests failed or errors were reported.
    pub count: usize,
    /// One for everything in the output that looks like a failure, sorted. Equal ones repeat.
    pub fingerprints: Vec<Fingerprint>,
}

impl Failures {
    pub(super) fn of(found: &Found, kind: Kind, exit: Exit) -> Option<Self> {
        // A check that could not run at all has no failures to accept.
        if kind != Kind::Code && !found.blocks.iter().any(|block| block.class == Class::Test) {
            return None;
        }
        // After a crash there is no telling what else would have failed.
        exit.code().filter(|code| (1..124).contains(code) || *code == 255)?;
        let count = found.count();
        let mut fingerprints = found.fingerprints.clone();
        let unseen = reported_total(found).saturating_sub(count);
        if unseen > MAX_FINGERPRINTS {
            return None;
        }
        fingerprints.extend(std::iter::repeat_n(UNSEEN, unseen));
        fingerprints.sort();
        (count > 0 && !found.overflowed).then_some(Self { count, fingerprints })
    }
}

/// The most failures that one summary line counts.
fn reported_total(found: &Found) -> usize {
    let number = |found: Captures<'_>| found.iter().skip(1).flatten().next()?.as_str().parse().ok();
    let total = |line: &Line| {
        TOTAL.captures_iter(&line.text).filter_map(number).fold(0, usize::saturating_add)
    };
    found.summaries.iter().map(total).max().unwrap_or_default()
}

fn hash<'a>(parts: impl Iterator<Item = &'a str>) -> Fingerprint {
    let mut hasher = Sha256::new();
    for word in parts.flat_map(str::split_whitespace) {
        hasher.update(word);
        hasher.update(" ");
    }
    let digest: [u8; 32] = hasher.finalize().into();
    Fingerprint(digest[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte)))
}

fn steady<'a>(lines: impl Iterator<Item = &'a Line>) -> Fingerprint {
    let texts: Vec<_> = lines.map(|line| VOLATILE.replace_all(&line.text, "")).collect();
    hash(texts.iter().map(|text| &**text))
}

pub(super) fn of_line(line: &Line) -> Fingerprint {
    steady([line].into_iter())
}

pub(super) fn of_block(block: &Block) -> Fingerprint {
    // An error of an unknown shape lands in the block before it, and must not pass for known.
    let complains = |line: &&Line| match line.role {
        Role::Assertion | Role::Error => true,
        Role::Detail | Role::Other => ALARMING.is_match(&line.text),
        _ => false,
    };
    steady(
        block
            .gist()
            .chain(block.with(Role::Place).take(1))
            .chain(block.lines.iter().filter(complains)),
    )
}

/// The same for two blocks only if one is the other printed again.
pub(super) fn identity(block: &Block) -> Fingerprint {
    hash(block.gist().chain(block.with(Role::Place).take(1)).map(|line| &*line.text))
}

/// The same for two blocks that fail for one reason, in whichever test or place.
pub(super) fn reason(block: &Block) -> Fingerprint {
    let is_name =
        |line: &&Line| line.role == Role::File || (line.role == Role::Head && !block.located);
    steady(block.gist().filter(|line| !is_name(line)))
}

/// Drops the blocks that are `known`, unless that leaves no failure to show. Of a failure that is
/// there more often than it was accepted, there is no telling which is new, so all stay.
pub(super) fn remove_known(found: &mut Found, known: &[Fingerprint]) {
    if known.is_empty() || found.overflowed {
        return;
    }
    let all = &found.fingerprints;
    let times = |list: &[Fingerprint], one| list.iter().filter(|it| **it == one).count();
    let is_new = |block: &Block| {
        let fingerprint = of_block(block);
        times(all, fingerprint) > times(known, fingerprint)
    };
    let new: Vec<_> = found.blocks.iter().filter(|block| is_new(block)).cloned().collect();
    if !new.is_empty() || all.len() > known.len() {
        found.blocks = new;
    }
}
