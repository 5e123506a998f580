//! Finding short words in text, in any case of letters.
//!
//! An automaton's every step waits for the one before, which made this search most of the cost of
//! redaction. Looking up each three bytes in a table does not wait, and takes about half the time.

use super::Span;

const KEY_BYTES: usize = 3;
const BITS: usize = 5;
/// The low bits of a letter are the same in both cases.
const MASK: usize = (1 << BITS) - 1;
const KEYS: usize = 1 << (BITS * KEY_BYTES);

pub(super) struct Cues<T> {
    /// For each key, its place in `groups`. The first group is empty.
    places: Box<[u8; KEYS]>,
    groups: Vec<Vec<(T, &'static str)>>,
}

fn next_key(key: usize, byte: u8) -> usize {
    key << BITS | usize::from(byte) & MASK
}

impl<T: Copy> Cues<T> {
    pub fn new(words: impl Iterator<Item = (T, &'static str)>) -> Self {
        let mut cues = Self { places: Box::new([0; KEYS]), groups: vec![Vec::new()] };
        for (meaning, word) in words {
            // Anything may follow a word that is shorter than a key.
            let free_bits = BITS * KEY_BYTES.saturating_sub(word.len());
            let first = word.bytes().take(KEY_BYTES).fold(0, next_key) << free_bits;
            for place in &mut cues.places[first..first + (1 << free_bits)] {
                if *place == 0 {
                    *place = cues.groups.len().try_into().expect("a short fixed list");
                    cues.groups.push(Vec::new());
                }
                cues.groups[usize::from(*place)].push((meaning, word));
            }
        }
        cues
    }

    /// Gives `found` every occurrence, in the order of their starts.
    pub fn find(&self, text: &[u8], mut found: impl FnMut(T, Span)) {
        let mut key = 0;
        for (at, &byte) in text.iter().enumerate() {
            key = next_key(key, byte);
            let place = self.places[key % KEYS];
            if place == 0 {
                continue;
            }
            let Some(start) = at.checked_sub(KEY_BYTES - 1) else { continue };
            for &(meaning, word) in &self.groups[usize::from(place)] {
                let span = start..start + word.len();
                if text.get(span.clone()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
                {
                    found(meaning, span);
                }
            }
        }
    }
}
