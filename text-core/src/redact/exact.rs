//! Values that the redactor was given.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use serde_json::Value;

use super::Span;
use super::values::is_common;

/// A shorter value is everywhere, and removing it would show what it is.
const MIN_BYTES: usize = 4;
/// From this length, a value does not turn up inside other words by chance.
const DISTINCT_BYTES: usize = 8;
/// The same for a value of only letters or only digits.
const DISTINCT_WORD_BYTES: usize = 12;

#[derive(Clone, Debug)]
struct Spelling {
    text: String,
    whole_word_only: bool,
}

/// Every spelling of the given values.
#[derive(Clone, Debug, Default)]
pub(super) struct Exact {
    spellings: Vec<Spelling>,
    /// Built on first use, so that adding many values builds it once.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Exact {
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        // A short line of a longer secret, such as `}`, is not a secret by itself.
        let min_bytes = if value.contains('\n') { DISTINCT_BYTES } else { MIN_BYTES };
        for line in value.lines().map(str::trim) {
            if line.len() < min_bytes || is_common(line.as_bytes()) {
                continue;
            }
            let whole_word_only = line.len() < DISTINCT_BYTES || is_short_word(line);
            for text in spellings(line) {
                if !self.spellings.iter().any(|known| known.text == text) {
                    self.spellings.push(Spelling { text, whole_word_only });
                    self.finder = OnceLock::new();
                }
            }
        }
    }

    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        if self.spellings.is_empty() {
            return;
        }
        let build = || {
            let texts = self.spellings.iter().map(|spelling| &spelling.text);
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts).ok()
        };
        let Some(finder) = self.finder.get_or_init(build) else {
            // Gigabytes of secrets cannot be searched for, so nothing is let through.
            return spans.push(0..text.len());
        };
        let mut from = 0;
        while let Some(found) = finder.find(Input::new(text).range(from..)) {
            if !self.spellings[found.pattern()].whole_word_only || stands_alone(text, found.range())
            {
                spans.push(found.range());
            }
            // One secret may overlap another.
            from = found.start() + 1;
        }
    }
}

/// Only letters or only digits, and few enough to be part of a name or a number.
pub(super) fn is_short_word(value: &str) -> bool {
    let is_all = |class: fn(&u8) -> bool| value.as_bytes().iter().all(class);
    value.len() < DISTINCT_WORD_BYTES
        && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit))
}

/// Whether `word` is no part of a longer name, path or number.
fn stands_alone(text: &[u8], word: Span) -> bool {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"_/".contains(byte);
    let joined_before = match &text[..word.start] {
        [.., b'\\', b'n' | b'r' | b't'] => false,
        [.., letter, b'.' | b'-'] => letter.is_ascii_alphanumeric(),
        before => before.last().is_some_and(joins),
    };
    let joined_after = match &text[word.end..] {
        [b'.' | b'-', letter, ..] => letter.is_ascii_alphanumeric(),
        after => after.first().is_some_and(joins),
    };
    !joined_before && !joined_after
}

/// `value` as it is, and as JSON, a URL, a shell, Python and XML escape it.
fn spellings(value: &str) -> [String; 10] {
    let json = json_escaped(value);
    let url = percent_encoded(value);
    let xml = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    [
        value.to_owned(),
        json_escaped(&json),
        ascii_only(&json),
        json,
        url.replace("%20", "+"),
        url,
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        value.replace('\\', r"\\").replace('\'', r"\'"),
        xml.replace('"', "&quot;"),
    ]
}

fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn ascii_only(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

fn percent_encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
