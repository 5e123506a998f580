//! Shortening long values around the place where they differ.

use std::sync::Arc;

use super::line::{LINE_CHARS, Line};

/// How much of a line's start and end is kept, and how much on each side of the difference.
const END_BYTES: usize = 50;
const AROUND_BYTES: usize = 45;
/// The stretch of one value by which the other is found. It begins past any label.
const PROBE: std::ops::Range<usize> = 48..72;

/// Shortens each long line: around its difference from the next one, or from itself if it holds both
/// values, or else in the middle.
pub(super) fn shorten(lines: &mut [Line]) {
    let long: Vec<_> = (0..lines.len()).filter(|at| lines[*at].text.len() > LINE_CHARS).collect();
    let mut long = long.into_iter().peekable();
    while let Some(at) = long.next() {
        let text = lines[at].text.clone();
        let with_next =
            long.peek().and_then(|next| Some((*next, difference(&text, &lines[*next].text, 0)?)));
        if let Some((next, [here, there])) = with_next {
            lines[at].text = around(&text, &[here]);
            lines[next].text = around(&lines[next].text, &[there]);
            long.next();
        } else if let Some(places) =
            second_value(&text).and_then(|from| difference(&text, &text, from))
        {
            lines[at].text = around(&text, &places);
        }
    }
    lines.iter_mut().for_each(|line| *line = line.clipped());
}

/// Two values on one line are about equally long, and one that repeats itself must not be found in itself.
fn second_value(line: &str) -> Option<usize> {
    (line.len() > 2 * PROBE.end).then_some(line.len() * 2 / 5)
}

/// Where `one` first differs from its likeness in `other`, which begins after `from`.
fn difference(one: &str, other: &str, from: usize) -> Option<[usize; 2]> {
    let (one, other) = (one.as_bytes(), other.as_bytes());
    let probe = one.get(PROBE)?;
    let found = from + other.get(from..)?.windows(probe.len()).position(|it| it == probe)?;
    let same = one[PROBE.start..].iter().zip(&other[found..]).take_while(|(a, b)| a == b).count();
    let places = [PROBE.start + same, found + same];
    (places[0] < one.len() || places[1] < other.len()).then_some(places)
}

fn around(text: &str, places: &[usize]) -> Arc<str> {
    let middles = places.iter().map(|at| at.saturating_sub(AROUND_BYTES)..at + AROUND_BYTES);
    let last = text.len().saturating_sub(END_BYTES)..text.len();
    let (mut short, mut end) = (String::new(), 0);
    for part in std::iter::once(0..END_BYTES).chain(middles).chain([last]) {
        let [from, to] = [part.start, part.end].map(|at| text.floor_char_boundary(at.max(end)));
        short.extend([if from > end { "…" } else { "" }, &text[from..to]]);
        end = to;
    }
    short.into()
}
