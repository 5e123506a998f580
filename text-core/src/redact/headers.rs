//! Credentials in the syntax of HTTP headers, URLs and well-known programs.

use super::context::{quoted, value_at};
use super::values::{is_code, is_placeholder, looks_chosen, looks_random};
use super::{Span, ahead, behind, run_end, run_start};

const LOOK_BYTES: usize = 512;
const MAX_COOKIE_BYTES: usize = 8192;
const COOKIE_ATTRIBUTES: &[&str] =
    &["path", "domain", "expires", "max-age", "samesite", "priority"];

/// Programs, and the flags after which they take a password. A trailing space means that the
/// value may be the next word; `mysql -p app` names a database.
const PASSWORD_FLAGS: &[(&str, &[&str])] = &[
    ("mysql", &["-p"]),
    ("mariadb", &["-p"]),
    ("sshpass", &["-p "]),
    ("login", &["-p "]),
    ("ldap", &["-w "]),
    ("mongo", &["-p "]),
    ("redis-cli", &["-a "]),
    ("sqlcmd", &["-P "]),
    ("mosquitto", &["-P "]),
    ("curl", &["-u ", "--user ", "-U ", "--proxy-user "]),
];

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

/// The password in Go's `user:password@tcp(host)`, whose at sign is at `at`.
pub(super) fn dsn_password(text: &[u8], at: usize) -> Option<Span> {
    let line = behind(text, at, LOOK_BYTES);
    let word = &line[run_start(line, line.len(), |byte| !b" \t\"'".contains(&byte))..];
    let password = &word[memchr::memrchr(b':', word)? + 1..];
    (!is_placeholder(password)).then(|| at - password.len()..at)
}

/// Passwords after the short flags of the program whose name starts at `at`.
pub(super) fn program_flags(text: &[u8], at: usize, spans: &mut Vec<Span>) {
    let line = ahead(text, at, LOOK_BYTES);
    let Some((program, flags)) =
        PASSWORD_FLAGS.iter().find(|(name, _)| line.starts_with(name.as_bytes()))
    else {
        return;
    };
    let command = &line[..memchr::memmem::find(line, b" | ").unwrap_or(line.len())];
    for dash in memchr::memmem::find_iter(command, b" -").map(|space| space + 1) {
        let Some(flag) =
            flags.iter().find(|flag| line[dash..].starts_with(flag.trim_end().as_bytes()))
        else {
            continue;
        };
        let mut start = dash + flag.trim_end().len();
        if flag.ends_with(' ') && matches!(line.get(start), Some(b' ' | b'=')) {
            start += 1;
        }
        let mut value = quoted(line, start).unwrap_or_else(|| value_at(line, start, b"").0);
        if *program == "curl" {
            value.start = memchr::memchr(b':', &line[value.clone()])
                .map_or(value.end, |colon| value.start + colon + 1);
        }
        let is_port = line[value.clone()].iter().all(|&byte| byte.is_ascii_digit() || byte == b':');
        let is_prose =
            *program == "login" && line[value.clone()].iter().all(u8::is_ascii_lowercase);
        if !is_port && !is_prose && !is_placeholder(&line[value.clone()]) {
            let end = if value.end == LOOK_BYTES {
                run_end(text, at + value.end, in_credential)
            } else {
                at + value.end
            };
            spans.push(at + value.start..end);
        }
    }
}
