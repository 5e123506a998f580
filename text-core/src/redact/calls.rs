//! Passwords written into source code and SQL as arguments.

use super::context::value_at;
use super::names::{self, Kind};
use super::quotes::{after_quotes, quoted};
use super::values::{is_common, is_placeholder, looks_chosen, looks_random};
use super::{Span, ahead, run_end};

const LOOK_BYTES: usize = 512;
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

    let literals = literals(line, bracket + 1);
    let value = match &literals[..] {
        [Some(only)] if takes_password && is_call => only,
        [_, Some(second)] | [_, _, Some(second)] if takes_login => second,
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

/// The first arguments from `at`: the inside of each that is a string.
fn literals(line: &[u8], mut at: usize) -> Vec<Option<Span>> {
    let mut found = Vec::new();
    while found.len() < 4 {
        at = run_end(line, at, |byte| byte == b' ');
        at += if line[at..].starts_with(b"Some(") { "Some(".len() } else { 0 };
        let inside = quoted(line, at);
        at = inside.as_ref().map_or(at, |inside| after_quotes(line, inside.end));
        at = run_end(line, at, |byte| !b",)]".contains(&byte));
        found.push(inside);
        if line.get(at) != Some(&b',') {
            break;
        }
        at += 1;
    }
    found
}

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
    // Oracle takes it without quotes, but so does prose.
    let is_statement = text[..at].ends_with(b"IDENTIFIED ") || text[value.end..].starts_with(b";");
    (!is_placeholder(bytes) && (is_quoted || is_statement && looks_chosen(bytes))).then_some(value)
}

/// The password after `SET PASSWORD FOR user =` or `ConvertTo-SecureString`, which ends at `at`.
pub(super) fn next_string(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, 160);
    let start = memchr::memmem::find(line, b"= ").filter(|_| text[..at].ends_with(b" "));
    let start = start.map_or(0, |sign| sign + 1);
    let start = run_end(line, start, |byte| byte.is_ascii_alphabetic() || b" -(".contains(&byte));
    quoted(text, at + start).filter(|value| !is_placeholder(&text[value.clone()]))
}
