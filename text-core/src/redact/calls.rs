//! Passwords written into source code as arguments.

use super::names::{self, Kind};
use super::quotes::{after_quotes, quoted};
use super::values::{is_common, is_placeholder, looks_chosen, looks_random};
use super::{Span, ahead, run_end};

const LOOK_BYTES: usize = 512;
const MAX_ARGUMENTS: usize = 4;
/// Endings of the names of things that take a user and then a password.
const LOGINS: &[&str] = &[
    "auth",
    "authenticate",
    "authentication",
    "authenticationtoken",
    "credential",
    "credentials",
    "getconnection",
    "login",
    "pdo",
];

/// The password among the arguments that follow `name`: `auth=("ci", "…")`, `setPassword("…")`.
pub(super) fn argument(text: &[u8], name: &Span) -> Option<Span> {
    let line = &text[..name.end + ahead(text, name.end, LOOK_BYTES).len()];
    let bracket = run_end(line, name.end, |byte| b" =:>\"'".contains(&byte));
    let is_call = *line.get(bracket).filter(|byte| b"([".contains(byte))? == b'(';
    let name = text[name.clone()].rsplit(|&byte| byte == b'.').next()?;
    let lower = name.to_ascii_lowercase();
    let takes_login = LOGINS.iter().any(|ending| lower.ends_with(ending.as_bytes()));
    let takes_password = names::classify(name) == Some(Kind::Password)
        && ["set", "with", "password"].iter().any(|start| lower.starts_with(start.as_bytes()));

    let (literals, _) = literals(line, bracket + 1, MAX_ARGUMENTS);
    let value = match &literals[..] {
        [Some(only)] if takes_password && is_call => only,
        [_, Some(second)] | [_, _, Some(second)] if takes_login => second,
        [_, _, Some(third), ..] if lower.starts_with(b"mysql") => third,
        _ => return None,
    };
    let bytes = &text[value.clone()];
    let is_secret = match is_call {
        true if lower == b"auth" => bytes.len() >= 6 && !is_common(bytes),
        true => looks_chosen(bytes),
        false => looks_random(bytes),
    };
    let is_address = bytes.contains(&b'@') && bytes.contains(&b'.') && !looks_random(bytes);
    (is_secret && !is_address && !bytes.contains(&b' ') && !is_placeholder(bytes))
        .then(|| value.clone())
}

/// Up to `limit` arguments from `at`, with the inside of each that is a string, and where they end.
pub(super) fn literals(line: &[u8], mut at: usize, limit: usize) -> (Vec<Option<Span>>, usize) {
    let mut found = Vec::new();
    while found.len() < limit {
        at = run_end(line, at, |byte| byte == b' ');
        at += if line[at..].starts_with(b"Some(") { "Some(".len() } else { 0 };
        let inside = quoted(line, at);
        at = inside.as_ref().map_or(at, |inside| after_quotes(line, inside.end));
        at = argument_end(line, at);
        found.push(inside);
        if line.get(at) != Some(&b',') {
            break;
        }
        at += 1;
    }
    (found, at)
}

/// Passes over calls inside the argument, such as `now()`.
fn argument_end(line: &[u8], at: usize) -> usize {
    let mut depth = 0_usize;
    let is_end = |byte: &u8| {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b',' | b')' | b']' => return depth == 0,
            _ => {}
        }
        false
    };
    line[at..].iter().position(is_end).map_or(line.len(), |length| at + length)
}

/// The password after `SET PASSWORD FOR user =` or `ConvertTo-SecureString`, which ends at `at`.
pub(super) fn next_string(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, 160);
    let start = memchr::memmem::find(line, b"= ").filter(|_| text[..at].ends_with(b" "));
    let start = start.map_or(0, |sign| sign + 1);
    let start = run_end(line, start, |byte| byte.is_ascii_alphabetic() || b" -(".contains(&byte));
    quoted(text, at + start).filter(|value| !is_placeholder(&text[value.clone()]))
}
