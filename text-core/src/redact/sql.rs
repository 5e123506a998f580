//! Passwords in SQL statements.

use memchr::memmem;

use super::calls::literals;
use super::context::value_at;
use super::names::{self, Kind};
use super::values::{is_placeholder, looks_chosen};
use super::{Span, ahead, behind, run_end};

const KEYWORD: &[u8] = b"IDENTIFIED ";
const LOOK_BYTES: usize = 4096;

/// The password in `IDENTIFIED [WITH plugin] BY …`, whose first word ends at `at`.
pub(super) fn identified_by(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, 80).to_ascii_lowercase();
    let mut words = line.split(|&byte| byte == b' ');
    let lead = match words.next()? {
        b"by" => "by ".len(),
        b"with" => {
            let plugin = words.next()?;
            words.next().filter(|word| matches!(*word, b"by" | b"as"))?;
            "with ".len() + plugin.len() + " by ".len()
        }
        _ => return None,
    };
    let (value, is_quoted) = value_at(text, at + lead.min(line.len()), b"");
    let bytes = &text[value.clone()];
    // Prose has these words too: "the revision identified by '9f41c6'".
    let before = behind(text, at - KEYWORD.len(), 256).to_ascii_lowercase();
    let has = |mark: &&str| memmem::find(&before, mark.as_bytes()).is_some();
    let is_statement = text[..at].ends_with(KEYWORD)
        || ["create ", "alter ", "grant ", "'@'"].iter().any(has)
        || ahead(text, value.end, 3).contains(&b';')
        || before.trim_ascii().is_empty() && text[..value.start].ends_with(b"'");
    // Oracle takes it without quotes.
    (is_statement && !is_placeholder(bytes) && (is_quoted || looks_chosen(bytes))).then_some(value)
}

/// The strings that the `INSERT INTO` which ends at `at` puts in columns with a secret's name.
pub(super) fn inserted(text: &[u8], at: usize) -> Option<Vec<Span>> {
    let line = &text[..at + ahead(text, at, LOOK_BYTES).len()];
    let open = at + memchr::memchr(b'(', &line[at..])?;
    let close = open + memchr::memchr(b')', &line[open..])?;
    let is_secret = |name| matches!(names::classify(name), Some(Kind::Password | Kind::Token));
    let columns: Vec<bool> =
        line[open + 1..close].split(|&byte| byte == b',').map(is_secret).collect();
    let mut spans = Vec::new();
    let mut next = run_end(line, close + 1, |byte| byte.is_ascii_alphabetic() || byte == b' ');
    while columns.contains(&true) && line.get(next) == Some(&b'(') {
        let (row, end) = literals(line, next + 1, columns.len());
        let cells = row.into_iter().zip(&columns).filter(|(_, is_secret)| **is_secret);
        spans.extend(
            cells.filter_map(|(cell, _)| cell).filter(|it| !is_placeholder(&line[it.clone()])),
        );
        next = run_end(line, end, |byte| b"), ".contains(&byte));
    }
    Some(spans)
}
