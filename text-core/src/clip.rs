//! Shortening text to a number of characters, the ellipsis included.

use std::borrow::Cow;

/// Keeps the start of `text`.
pub fn clip_end(text: &str, max_chars: usize) -> Cow<'_, str> {
    clip(text, max_chars, |room| room)
}

/// Keeps the end of `text`.
pub fn clip_start(text: &str, max_chars: usize) -> Cow<'_, str> {
    clip(text, max_chars, |_| 0)
}

/// Keeps both ends of `text`.
pub fn clip_middle(text: &str, max_chars: usize) -> Cow<'_, str> {
    clip(text, max_chars, |room| room.div_ceil(2))
}

fn clip(text: &str, max_chars: usize, head_share: fn(usize) -> usize) -> Cow<'_, str> {
    if text.len() <= max_chars || text.chars().nth(max_chars).is_none() {
        return text.into();
    }
    let Some(room) = max_chars.checked_sub(1) else { return "".into() };
    let head_chars = head_share(room);
    let head: usize = text.chars().take(head_chars).map(char::len_utf8).sum();
    let tail: usize = text.chars().rev().take(room - head_chars).map(char::len_utf8).sum();
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}
