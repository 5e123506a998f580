//! Two texts compared by line, in the hunks of a unified diff.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;
pub const NO_FINAL_NEWLINE: &str = "\\ No newline at end of file";

/// Each line keeps its `\n`. As in git, nothing else ends one.
pub struct Lines<'a> {
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
    hunks: Vec<Vec<DiffOp>>,
}

/// A line of a hunk, by its index.
#[derive(Clone, Copy)]
pub enum Line {
    /// In the old text; the new one has it too.
    Kept(usize),
    Removed(usize),
    Added(usize),
}

impl Line {
    /// Its sign, and itself out of `old` or `new`.
    pub fn among<'t, T>(self, old: &'t [T], new: &'t [T]) -> (char, &'t T) {
        match self {
            Self::Kept(index) => (' ', &old[index]),
            Self::Removed(index) => ('-', &old[index]),
            Self::Added(index) => ('+', &new[index]),
        }
    }
}

impl<'a> Lines<'a> {
    pub fn compare(old: &'a [u8], new: &'a [u8]) -> Self {
        let [old, new] =
            [old, new].map(|text| text.split_inclusive(|it| *it == b'\n').collect::<Vec<_>>());
        let edits = capture_diff_slices(Algorithm::Myers, &old, &new);
        Self { hunks: group_diff_ops(edits, CONTEXT_LINES), old, new }
    }

    /// Each hunk's heading and lines.
    pub fn hunks(&self) -> impl Iterator<Item = (String, impl Iterator<Item = Line>)> {
        self.hunks.iter().map(|edits| {
            let old = span(edits.iter().map(DiffOp::old_range));
            let new = span(edits.iter().map(DiffOp::new_range));
            (format!("@@ -{old} +{new} @@"), edits.iter().flat_map(lines_of))
        })
    }

    /// How many lines are added, and how many removed.
    pub fn counts(&self) -> (usize, usize) {
        let changes = || self.hunks.iter().flatten().filter(|edit| edit.tag() != DiffTag::Equal);
        (
            changes().map(|edit| edit.new_range().len()).sum(),
            changes().map(|edit| edit.old_range().len()).sum(),
        )
    }
}

fn lines_of(edit: &DiffOp) -> Vec<Line> {
    match edit.as_tag_tuple() {
        (DiffTag::Equal, old, _) => old.map(Line::Kept).collect(),
        (_, old, new) => old.map(Line::Removed).chain(new.map(Line::Added)).collect(),
    }
}

/// The first line and the count. With context, only an empty text gives a hunk no line.
fn span(ranges: impl Iterator<Item = Range<usize>>) -> String {
    let filled = ranges.filter(|range| !range.is_empty());
    match filled.reduce(|first, next| first.start..next.end) {
        None => "0,0".to_owned(),
        Some(range) if range.len() == 1 => range.end.to_string(),
        Some(range) => format!("{},{}", range.start + 1, range.len()),
    }
}
