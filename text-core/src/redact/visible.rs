//! Text without what could split a secret or hide its name: escape sequences, and the zero bytes
//! between the letters of UTF-16.

use super::Span;
use crate::escape::{Byte, ESC, Escape};

pub(super) struct Visible {
    pub text: Vec<u8>,
    /// The strings inside sequences, in the original.
    pub strings: Vec<Span>,
    /// Where each stretch starts here and in the original.
    stretches: Vec<(usize, usize)>,
}

impl Visible {
    /// `None` if all of `original` is visible.
    pub fn of(original: &[u8]) -> Option<Self> {
        memchr::memchr2(ESC, 0, original)?;
        let mut visible = Self {
            text: Vec::with_capacity(original.len()),
            stretches: Vec::new(),
            strings: Vec::new(),
        };
        let mut at = 0;
        while at < original.len() {
            let plain = memchr::memchr2(ESC, 0, &original[at..]).unwrap_or(original.len() - at);
            visible.stretches.push((visible.text.len(), at));
            visible.text.extend_from_slice(&original[at..at + plain]);
            at += plain;
            if original.get(at) == Some(&0) {
                // Any other zero parts two things, as in the output of `env -0`.
                visible.text.extend((!is_padding(original, at)).then_some(b' '));
                at += 1;
                continue;
            }
            let mut escape = Escape::Outside;
            while at < original.len() && !matches!(escape.read(original[at]), Byte::Plain) {
                match visible.strings.last_mut() {
                    _ if escape != Escape::Text => {}
                    Some(string) if string.end == at => string.end += 1,
                    _ => visible.strings.push(at..at + 1),
                }
                at += 1;
            }
        }
        Some(visible)
    }

    /// Where `span`, which is not empty, is in the original.
    pub fn original(&self, span: &Span) -> Span {
        let original = |at: usize| {
            let (here, there) =
                self.stretches[self.stretches.partition_point(|&(start, _)| start <= at) - 1];
            there + at - here
        };
        original(span.start)..original(span.end - 1) + 1
    }
}

/// Whether the zero at `at` has another at most one letter away, on the same line.
fn is_padding(text: &[u8], at: usize) -> bool {
    let is_near = |bytes: [Option<&u8>; 2]| match bytes {
        [Some(b'\n'), _] => false,
        _ => bytes.contains(&Some(&0)),
    };
    let mut before = text[..at].iter().rev();
    is_near([text.get(at + 1), text.get(at + 2)]) || is_near([before.next(), before.next()])
}
