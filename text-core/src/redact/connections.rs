//! Passwords in the ways of naming a database, other than a URL.

use super::values::{is_code, is_placeholder, looks_chosen};
use super::{Span, ahead, behind, names, run_end, run_start};

const LOOK_BYTES: usize = 512;

fn in_word(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\"'".contains(&byte)
}

/// The password in Go's `user:password@tcp(host)`, whose at sign is at `at`.
pub(super) fn go_password(text: &[u8], at: usize) -> Option<Span> {
    let line = behind(text, at, LOOK_BYTES);
    let word = &line[run_start(line, line.len(), in_word)..];
    let password = &word[memchr::memrchr(b':', word)? + 1..];
    (!is_placeholder(password)).then(|| at - password.len()..at)
}

/// The password in `jdbc:oracle:thin:user/password@host`, whose driver's name starts at `at`.
pub(super) fn oracle_password(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, LOOK_BYTES);
    let word = &line[..run_end(line, 0, |byte| !byte.is_ascii_whitespace())];
    let slash = run_end(word, 0, |byte| !b"/@".contains(&byte));
    let sign = memchr::memrchr(b'@', word).filter(|&sign| sign > slash && word[slash] == b'/')?;
    (!is_placeholder(&word[slash + 1..sign])).then(|| at + slash + 1..at + sign)
}

/// The password in Oracle's `user/password@//host`, whose at sign is at `at`.
pub(super) fn easy_connect_password(text: &[u8], at: usize) -> Option<Span> {
    let line = behind(text, at, LOOK_BYTES);
    let word = &line[run_start(line, line.len(), in_word)..];
    let password = &word[memchr::memchr(b'/', word).filter(|&slash| slash > 0)? + 1..];
    // Bazel's labels end paths in the same way.
    (!is_placeholder(password) && !password.contains(&b'/')).then(|| at - password.len()..at)
}

/// The inside of the braces at `at`, in which ODBC and JDBC put a password that may hold any sign.
pub(super) fn braced_password(text: &[u8], at: usize, before: &[u8]) -> Option<Span> {
    let line = ahead(text, at, LOOK_BYTES).strip_prefix(b"{")?;
    let mut end = memchr::memchr(b'}', line)?;
    while line[end..].starts_with(b"}}") {
        end += 2 + memchr::memchr(b'}', &line[end + 2..])?;
    }
    let inside = &line[..end];
    let is_connection = before.trim_ascii_end().ends_with(b";") || line[end..].starts_with(b"};");
    // Braces are also where a template names the variable to put in.
    let is_name = inside.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && (inside.contains(&b'_') && !inside.iter().any(u8::is_ascii_digit)
            || !looks_chosen(inside)
            || names::classify(inside).is_some());
    (is_connection && !is_name && !is_code(inside) && !is_placeholder(inside))
        .then(|| at + 1..at + 1 + end)
}

/// The password in a line of `.pgpass`, `host:port:database:user:password`, that holds `at`.
pub(super) fn pgpass_password(text: &[u8], at: usize) -> Option<Span> {
    let before = behind(text, at, LOOK_BYTES);
    let start = at - (before.len() - run_start(before, before.len(), in_word));
    let line = ahead(text, start, LOOK_BYTES);
    let word = &line[..run_end(line, 0, in_word)];
    let mut fields = word.splitn(5, |&byte| byte == b':');
    let [host, port, database, user, password] = std::array::from_fn(|_| fields.next());
    let (host, port, password) = (host?, port?, password?);

    let is_plain =
        |it: &[u8]| it.iter().all(|&it| it.is_ascii_alphanumeric() || b"_-.@".contains(&it));
    let is_name =
        |it: &[u8]| it == b"*" || it.first().is_some_and(u8::is_ascii_alphabetic) && is_plain(it);
    let is_usual_port = matches!(port, b"*" | [b'5' | b'6', b'4', b'3', b'0'..=b'9']);
    let is_port = matches!(port.len(), 4 | 5) && port.iter().all(u8::is_ascii_digit);
    let is_last = matches!(line[word.len()..].trim_ascii(), [] | [b'"' | b'\'' | b'>', ..]);
    let has_more_fields = password.windows(2).any(|pair| pair[1] == b':' && pair[0] != b'\\');
    let is_entry = (host == b"*" || !host.is_empty() && is_plain(host))
        && is_name(database?)
        && is_name(user?)
        && is_last
        && !has_more_fields
        && (is_usual_port || is_port && looks_chosen(password));
    (is_entry && !is_placeholder(password))
        .then(|| start + word.len() - password.len()..start + word.len())
}
