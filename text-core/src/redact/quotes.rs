//! Where a quoted value ends, under any depth of quoting.

use super::{Span, ahead, run_end, run_start};

const MAX_QUOTED_BYTES: usize = 8192;
/// How a shell writes an apostrophe between apostrophes, after the one that closes the text so far.
const APOSTROPHES: [&[u8]; 2] = [br"\''", br#""'"'"#];

fn in_quoting(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'\\')
}

/// The inside of the quotes that open at `at`.
pub(super) fn quoted(text: &[u8], at: usize) -> Option<Span> {
    // Python's kinds of string, a shell's `$'…'` and SQL's `N'…'`.
    let has_prefix = matches!(text[at..], [b'b' | b'u' | b'r' | b'N', b'"' | b'\'', ..])
        || text[at..].starts_with(b"$'");
    let at = at + usize::from(has_prefix);
    if !text.get(at).is_some_and(|&byte| in_quoting(byte) || byte == b'`') {
        return None;
    }
    let line = ahead(text, at, MAX_QUOTED_BYTES);
    let (start, end) = compound(line).or_else(|| simple(line))?;
    let unclosed = || run_end(&text[at..], start, |byte| !byte.is_ascii_whitespace());
    Some(at + start..at + end.unwrap_or_else(unclosed))
}

/// Where the run of quotes and backslashes at `at` ends, if it holds three quotes or more.
fn compound_end(line: &[u8], at: usize) -> Option<usize> {
    let run = &line[at..run_end(line, at, in_quoting)];
    let run = &run[..run_start(run, run.len(), |byte| byte == b'\\')];
    (run.iter().filter(|&&byte| byte != b'\\').count() >= 3).then_some(at + run.len())
}

/// A quote spelt with several: `"""`, or `'\''` and `'"'"'` inside a shell's own quotes.
fn compound(line: &[u8]) -> Option<(usize, Option<usize>)> {
    let start = compound_end(line, 0)?;
    if line.get(start).is_none_or(|byte| b" ,;)]}".contains(byte)) && start != 3 {
        // It was an empty value.
        return Some((start, Some(start)));
    }
    let mut runs = (start + 1..line.len()).filter(|&at| !in_quoting(line[at - 1]));
    Some((start, runs.find(|&at| compound_end(line, at).is_some())))
}

/// One quote, escaped or not.
fn simple(line: &[u8]) -> Option<(usize, Option<usize>)> {
    let escapes = run_end(line, 0, |byte| byte == b'\\');
    let quote = *line.get(escapes).filter(|byte| b"\"'`".contains(byte))?;
    let start = escapes + 1;
    let mut from = start;
    while let Some(offset) = memchr::memchr(quote, &line[from..]) {
        let at = from + offset;
        from = at + 1;
        let rest = &line[from..];
        if let Some(more) = APOSTROPHES.iter().find(|it| quote == b'\'' && rest.starts_with(it)) {
            from += more.len();
        } else if at > start
            && matches!(rest, [next, more, ..] if *next == quote && more.is_ascii_alphanumeric())
        {
            // SQL, YAML and CSV double a quote.
            from += 1;
        } else if at - run_start(line, at, |byte| byte == b'\\') == escapes {
            return Some((start, Some(at - escapes)));
        }
    }
    Some((start, None))
}

/// Where the value whose inside ends at `end` ends with its quotes.
pub(super) fn after_quotes(text: &[u8], end: usize) -> usize {
    end + run_end(ahead(text, end, 64), 0, |byte| in_quoting(byte) || byte == b'`')
}
