//! The row of a terminal that is being written: text, a cursor and a size limit.

use std::borrow::Cow;

pub(crate) const MAX_LINE_BYTES: usize = 64 * 1024;
const KEPT_AT_EACH_END: usize = MAX_LINE_BYTES / 2;
pub(crate) const CLIP_MARK_END: &str = " bytes clipped…]";
pub(crate) const CLIP_MARK_START: &str = "[…";
/// Wider than any terminal; bounds the work that one cursor movement can ask for.
const MAX_MOVE: usize = 512;

/// The controls outside ASCII. A terminal takes U+009B for `ESC [`, for example.
pub(crate) fn is_c1_control(character: char) -> bool {
    ('\u{80}'..='\u{9f}').contains(&character)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    before_cursor: String,
    /// In reverse order, so that the cursor moves in constant time.
    after_cursor: String,
    dropped: u64,
    /// A carriage return waits to see what follows, since before a line feed it changes nothing.
    returned: bool,
}

impl Row {
    pub fn is_empty(&self) -> bool {
        self.before_cursor.is_empty() && self.after_cursor.is_empty()
    }

    pub fn clear(&mut self) {
        self.before_cursor.clear();
        self.after_cursor.clear();
        (self.dropped, self.returned) = (0, false);
    }

    pub fn write(&mut self, text: &str) {
        if text.is_ascii() {
            return self.write_printable(text);
        }
        text.split(is_c1_control).for_each(|part| self.write_printable(part));
    }

    fn write_printable(&mut self, mut text: &str) {
        while !text.is_empty() {
            self.apply_return();
            let (piece, rest) = text.split_at(text.floor_char_boundary(MAX_LINE_BYTES));
            text = rest;
            for _ in piece.chars() {
                if self.after_cursor.pop().is_none() {
                    break;
                }
            }
            self.before_cursor.push_str(piece);
            if self.before_cursor.len() > 4 * MAX_LINE_BYTES {
                // A few bytes more than `text` shows, so that it cuts at the same place either way.
                let middle = middle(&self.before_cursor, KEPT_AT_EACH_END + 8);
                self.dropped += middle.len() as u64;
                self.before_cursor.drain(middle);
            }
        }
    }

    pub fn carriage_return(&mut self) {
        self.returned = true;
    }

    pub fn back(&mut self, columns: usize) {
        self.apply_return();
        if !self.is_overlong() {
            self.retreat(columns.min(MAX_MOVE));
        }
    }

    pub fn forward(&mut self, columns: usize) {
        self.apply_return();
        for _ in 0..columns.min(MAX_MOVE) {
            let next = self.after_cursor.chars().next_back().unwrap_or(' ');
            self.write(next.encode_utf8(&mut [0; 4]));
        }
    }

    pub fn erase_to_end(&mut self) {
        self.apply_return();
        self.after_cursor.clear();
    }

    pub fn text(&self) -> Cow<'_, str> {
        let mut text = Cow::from(&self.before_cursor);
        if !self.after_cursor.is_empty() {
            text.to_mut().extend(self.after_cursor.chars().rev());
        }
        if self.dropped == 0 && text.len() <= MAX_LINE_BYTES {
            return text;
        }
        let middle = middle(&text, KEPT_AT_EACH_END);
        let (head, tail) = (&text[..middle.start], &text[middle.end..]);
        format!(
            "{head}{CLIP_MARK_START}{}{CLIP_MARK_END}{tail}",
            self.dropped + middle.len() as u64
        )
        .into()
    }

    fn is_overlong(&self) -> bool {
        self.dropped > 0 || self.before_cursor.len() > MAX_LINE_BYTES
    }

    fn apply_return(&mut self) {
        if std::mem::take(&mut self.returned) {
            if self.is_overlong() { self.clear() } else { self.retreat(usize::MAX) }
        }
    }

    fn retreat(&mut self, columns: usize) {
        self.after_cursor.extend(std::iter::from_fn(|| self.before_cursor.pop()).take(columns));
    }
}

fn middle(text: &str, kept: usize) -> std::ops::Range<usize> {
    text.floor_char_boundary(kept)..text.ceil_char_boundary(text.len() - kept)
}
