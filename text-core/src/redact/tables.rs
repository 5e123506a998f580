//! Secrets in the cells of a table: under a heading that names them, or beside such a cell.

use memchr::memmem;

use super::carry::Line;
use super::names::{self, Kind};
use super::values::{is_code, is_generated, is_placeholder, looks_chosen};
use super::{Span, ahead, behind, run_end, run_start};

const MAX_HEADING_BYTES: usize = 512;
const MAX_TITLE_WORDS: usize = 3;
const MIN_TOKEN_BYTES: usize = 12;
/// Columns that are only lined up.
const GAP: &str = "  ";
/// The start of `</td>` and `</th>`.
const HTML: &str = "</t";
/// What may part the cells, the most telling first.
const SEPARATORS: [&str; 8] = ["|", "│", "┃", HTML, "\t", ",", ";", GAP];

/// A table with a column of secrets.
#[derive(Clone, Copy)]
pub(super) struct Table {
    separator: &'static str,
    columns: usize,
    /// One bit for each column of passwords, and of tokens.
    passwords: u64,
    tokens: u64,
    /// Whether it is surely a table, so that even a plain word in it is a password.
    is_certain: bool,
}

impl Table {
    /// Looks at the line in which `name` may be a cell's title. The secret is then in the next
    /// cell, or in the rows that follow.
    pub fn begin(text: &[u8], name: &Span, spans: &mut Vec<Span>) -> Option<Self> {
        let before = behind(text, name.start, MAX_HEADING_BYTES);
        let after = ahead(text, name.end, MAX_HEADING_BYTES);
        let edge = &after[run_end(after, 0, |byte| b"\"*`".contains(&byte))..];
        let parts = |it: &&str| edge.starts_with(it.as_bytes());
        let padded = |it: &&str| edge.trim_ascii_start().starts_with(it.as_bytes());
        if !edge.trim_ascii().is_empty() && !SEPARATORS.iter().any(|it| parts(it) || padded(it)) {
            return None;
        }
        let start = name.start - before.len();
        let line = &text[..start + text[start..name.end + after.len()].trim_ascii_end().len()];
        let has = |it: &&str| memmem::find(line[start..].trim_ascii(), it.as_bytes()).is_some();
        let separator = SEPARATORS.into_iter().find(has)?;
        let cells = cells(line, start, separator);

        let kinds: Vec<_> = cells.iter().map(|cell| kind_of(&line[cell.clone()])).collect();
        // Source code lists names with commas too, indented or with one more at the end.
        let is_list = matches!(separator, "," | ";")
            && (line[start].is_ascii_whitespace() || cells.last().is_some_and(Span::is_empty));
        let mut is_heading =
            cells.len() > 1 && !is_list && cells.iter().all(|it| is_title(&line[it.clone()]));
        // A call's arguments and a pipeline are parted like cells, but have no border.
        let has_border = cells.first().is_some_and(Span::is_empty) || separator == HTML;
        let may_be_pair =
            has_border || cells.len() == 2 && !is_list && !line[cells[0].clone()].contains(&b' ');
        for (kind, next) in kinds.iter().zip(cells.iter().skip(1)).filter(|_| may_be_pair) {
            let value = &line[next.clone()];
            if kind.is_some_and(|kind| is_secret(kind, value, false)) && !value.contains(&b')') {
                spans.push(next.clone());
                is_heading = false;
            }
        }
        let columns_of = |wanted| {
            let columns = kinds.iter().take(64).enumerate();
            columns.fold(0, |bits, (at, kind)| bits | u64::from(*kind == Some(wanted)) << at)
        };
        let (passwords, tokens) = (columns_of(Kind::Password), columns_of(Kind::Token));
        let is_certain = matches!(separator, "," | ";" | "\t")
            && !line[start].is_ascii_whitespace()
            && memmem::find(&line[start..], b", ").is_none();
        (is_heading && passwords | tokens != 0).then_some(Self {
            separator,
            columns: cells.len(),
            passwords,
            tokens,
            is_certain,
        })
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let content = &line.text[line.content()];
        if is_rule(content) {
            return Some(Self { is_certain: true, ..self });
        }
        let cells = cells(line.text, line.start, self.separator);
        // An empty cell leaves no trace between lined-up columns.
        if cells.len() != self.columns {
            return (self.separator == GAP && cells.len() > 1).then_some(self);
        }
        for (column, cell) in cells.into_iter().enumerate().take(64) {
            let is_in = |columns: u64| columns >> column & 1 == 1;
            let value = &line.text[cell.clone()];
            // The first column of a manual's table lists settings, of which `password` is one.
            if is_in(self.passwords)
                && is_secret(Kind::Password, value, self.is_certain && column > 0)
                || is_in(self.tokens) && is_secret(Kind::Token, value, false)
            {
                spans.push(cell);
            }
        }
        Some(self)
    }
}

/// The cells of the line that starts at `start` and ends with `text`, without their padding.
fn cells(text: &[u8], start: usize, separator: &str) -> Vec<Span> {
    // A heading may be drawn with heavier lines than its rows.
    let is_bar = |it: &str| matches!(it, "│" | "┃");
    let separates = |rest: &[u8]| match is_bar(separator) {
        true => ["│", "┃"].iter().any(|bar| rest.starts_with(bar.as_bytes())),
        false => rest.starts_with(separator.as_bytes()),
    };
    let mut cells = Vec::new();
    let mut from = start;
    let mut at = start;
    let mut in_quotes = false;
    while at < text.len() {
        in_quotes ^= text[at] == b'"' && matches!(separator, "," | ";");
        if !in_quotes && separates(&text[at..]) {
            cells.push(from..at);
            at += separator.len();
            from = at;
        } else {
            at += 1;
        }
    }
    cells.push(from..text.len());
    let content = |cell: Span| match separator {
        HTML => {
            let tag = ["<td", "<th"]
                .iter()
                .filter_map(|tag| memmem::rfind(&text[cell.clone()], tag.as_bytes()));
            let tag = cell.start + tag.max()?;
            Some(unpadded(text, tag + memchr::memchr(b'>', &text[tag..cell.end])? + 1..cell.end))
        }
        _ => Some(unpadded(text, cell)).filter(|cell| separator != GAP || !cell.is_empty()),
    };
    cells.into_iter().filter_map(content).collect()
}

/// Without white space and the marks of quoting, code or emphasis.
fn unpadded(text: &[u8], cell: Span) -> Span {
    let text = &text[..cell.end];
    let start = run_end(text, cell.start, |byte| byte.is_ascii_whitespace());
    let mut cell = start..start + run_start(&text[start..], cell.end - start, |it| it == b' ');
    while let [first @ (b'"' | b'\'' | b'`' | b'*'), .., last] = text[cell.clone()]
        && first == last
    {
        cell = cell.start + 1..cell.end - 1;
    }
    cell
}

fn is_title(cell: &[u8]) -> bool {
    let in_title = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-#/.()".contains(byte);
    cell.iter().all(|byte| in_title(byte) || !byte.is_ascii())
        && cell.split(|&byte| byte == b' ').count() <= MAX_TITLE_WORDS + 1
}

fn kind_of(cell: &[u8]) -> Option<Kind> {
    let is_name = is_title(cell)
        && !cell.iter().any(|byte| b"(/".contains(byte))
        && cell.split(|&byte| byte == b' ').count() <= MAX_TITLE_WORDS;
    // A column of test results has this title too, so its cells must look random.
    if cell.eq_ignore_ascii_case(b"pass") {
        return Some(Kind::Token);
    }
    let kind = is_name.then(|| names::classify(cell)).flatten();
    kind.filter(|kind| matches!(kind, Kind::Password | Kind::Token))
}

/// A line under a heading or between rows, such as `|---|---|` or `├───┼───┤`.
fn is_rule(line: &[u8]) -> bool {
    let draws = |c: char| "-=+|: ".contains(c) || ('\u{2500}'..='\u{257f}').contains(&c);
    line.len() >= 3 && str::from_utf8(line).is_ok_and(|line| line.chars().all(draws))
}

fn is_secret(kind: Kind, cell: &[u8], any_word: bool) -> bool {
    let is_value = !cell.contains(&b' ') && !is_placeholder(cell) && !is_code(cell);
    let is_name = || names::classify(cell).is_some() && is_title(cell) && !looks_chosen(cell);
    is_value
        && match kind {
            Kind::Password => looks_chosen(cell) || any_word && cell.len() >= 4 && !is_name(),
            _ => cell.len() >= MIN_TOKEN_BYTES && is_generated(cell),
        }
}
