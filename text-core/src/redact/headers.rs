//! Credentials in the syntax of HTTP headers and URLs.

use super::context::value_at;
use super::values::{is_code, is_placeholder, looks_chosen, looks_random};
use super::{Span, ahead, run_end};

const LOOK_BYTES: usize = 512;
const MAX_COOKIE_BYTES: usize = 8192;
const COOKIE_ATTRIBUTES: &[&str] =
    &["path", "domain", "expires", "max-age", "samesite", "priority"];

fn in_credential(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~+/=:%|".contains(&byte)
}

/// The credential of an `Authorization` value that starts at `at`; its scheme stays.
pub(super) fn authorization(text: &[u8], at: usize) -> Option<Span> {
    let opening = run_end(text, at, |byte| b"[\\\"'".contains(&byte));
    let line = ahead(text, opening, LOOK_BYTES);
    let scheme = run_end(line, 0, |byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let has_scheme =
        scheme > 0 && line.get(scheme) == Some(&b' ') && !looks_random(&line[..scheme]);
    // Digest and signed requests have parameters, of which one is the proof.
    let lower = line.to_ascii_lowercase();
    let proof = |name: &str| Some(memchr::memmem::find(&lower, name.as_bytes())? + name.len());
    if let Some(proof) = proof("response=").or_else(|| proof("signature=")).filter(|_| has_scheme) {
        return Some(value_at(text, opening + proof, b"").0);
    }
    let start = if has_scheme { scheme + 1 } else { 0 };
    let value = &line[start..run_end(line, start, in_credential)];
    let known = ["bearer", "basic", "token"]
        .iter()
        .any(|name| line[..scheme].eq_ignore_ascii_case(name.as_bytes()));
    let plain_word = value.iter().all(u8::is_ascii_lowercase) && value.len() < 12;
    let secret = !is_placeholder(value)
        && !is_code(value)
        && (looks_chosen(value) || has_scheme && known && !plain_word);
    secret.then(|| opening + start..run_end(text, opening + start, in_credential))
}

pub(super) fn bearer(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, LOOK_BYTES);
    let value = &line[..run_end(line, 0, in_credential)];
    (value.len() >= 12 && looks_chosen(value) && !is_placeholder(value))
        .then(|| at..run_end(text, at, in_credential))
}

/// The values in a `Cookie` or `Set-Cookie` header that are more than a preference.
pub(super) fn cookies(text: &[u8], at: usize, spans: &mut Vec<Span>) {
    let mut start = run_end(text, at, |byte| b"[\\\"'".contains(&byte));
    for pair in ahead(text, start, MAX_COOKIE_BYTES).split(|&byte| byte == b';') {
        let name = run_end(pair, 0, |byte| byte == b' ');
        let sign =
            run_end(pair, name, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if pair.get(sign) == Some(&b'=') {
            let from = run_end(pair, sign + 1, |byte| byte == b'"');
            let to = run_end(pair, from, |byte| {
                !byte.is_ascii_whitespace() && !b"\\\"',".contains(&byte)
            });
            let attribute = COOKIE_ATTRIBUTES
                .iter()
                .any(|known| pair[name..sign].eq_ignore_ascii_case(known.as_bytes()));
            let value = &pair[from..to];
            if !attribute && !is_placeholder(value) && (looks_chosen(value) || value.len() >= 16) {
                spans.push(start + from..start + to);
            }
        } else if sign < pair.len() {
            break;
        }
        start += pair.len() + 1;
    }
}

/// The password in `user:password@host`, which starts at `at`; or the user, if that is a token.
pub(super) fn url_password(text: &[u8], at: usize) -> Option<Span> {
    let line = ahead(text, at, 4 * LOOK_BYTES);
    let url =
        &line[..run_end(line, 0, |byte| !byte.is_ascii_whitespace() && !b"\"'<>".contains(&byte))];
    let first_sign = memchr::memchr(b'@', url)?;
    // An unescaped password may hold further at signs.
    let authority = run_end(url, first_sign, |byte| !b"/?,".contains(&byte));
    let user_info = &url[..memchr::memrchr(b'@', &url[..authority])?];
    let colon = memchr::memchr(b':', user_info);
    let user = &user_info[..colon.unwrap_or(user_info.len())];
    if user.iter().any(|byte| b"/?[".contains(byte)) {
        return None;
    }
    let password = colon.map_or(&[][..], |colon| &user_info[colon + 1..]);
    let after_port = password.get(run_end(password, 0, |byte| byte.is_ascii_digit()));
    if password.first().is_some_and(u8::is_ascii_digit) && matches!(after_port, Some(b'/' | b'?')) {
        return None;
    }
    if user.len() >= 20 && looks_random(user) {
        return Some(at..at + user_info.len());
    }
    (!is_placeholder(password)).then(|| at + user.len() + 1..at + user_info.len())
}
