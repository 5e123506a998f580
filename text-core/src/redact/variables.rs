//! Which values in an environment are secrets.

use super::exact::is_short_word;
use super::headers::url_password;
use super::names::{self, Kind};
use super::values::{is_generated, is_location, looks_chosen, looks_random};

/// Nobody asked for these values to go, so a shorter one is taken for a stand-in.
pub(super) const MIN_BYTES: usize = 6;
const MIN_RANDOM_BYTES: usize = 16;
/// The shell's folders, whose names read like a password's.
const FOLDERS: [&str; 2] = ["PWD", "OLDPWD"];
/// Endings of variables whose values ordinary output is full of.
const PUBLIC_ENDINGS: [&str; 7] = ["USER", "NAME", "DB", "DATABASE", "HOST", "HOME", "PWD"];

/// The secrets among `variables`.
pub(super) fn secrets<'a>(variables: &[(&str, &'a str)]) -> Vec<&'a str> {
    let is_public = |name: &str| {
        PUBLIC_ENDINGS.iter().any(|ending| name.ends_with(ending))
            && (FOLDERS.contains(&name) || names::classify(name.as_bytes()).is_none())
    };
    // Local set-ups use the name of the user or the project as the password.
    let is_also_a_name = |secret: &str| {
        let mut public = variables.iter().filter(|(name, _)| is_public(name));
        is_short_word(secret) && public.any(|(_, value)| value.split('/').any(|it| it == secret))
    };
    variables
        .iter()
        .flat_map(|(name, value)| [named(name, value.trim()), in_url(value)])
        .flatten()
        .filter(|secret| secret.len() >= MIN_BYTES && !is_also_a_name(secret))
        .collect()
}

/// The secret in `value`, if `name` announces one.
fn named<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let bytes = value.as_bytes();
    if FOLDERS.contains(&name) || is_location(bytes) {
        return None;
    }
    let is_count = bytes.len() < 10 && bytes.iter().all(u8::is_ascii_digit);
    let is_secret = match names::classify(name.as_bytes())? {
        // The scheme, as in `Bearer …`, is no part of it.
        Kind::Authorization => return value.rsplit(' ').next(),
        Kind::Password => true,
        Kind::Token | Kind::Cookie => !is_count,
        Kind::Qualified => is_generated(bytes) || looks_chosen(bytes) || bytes.len() >= 12,
        Kind::Doubtful if name.eq_ignore_ascii_case("pass") => looks_chosen(bytes),
        Kind::Doubtful => bytes.len() >= MIN_RANDOM_BYTES && looks_random(bytes),
    };
    is_secret.then_some(value)
}

/// The password in an address, such as that of `DATABASE_URL`.
fn in_url(value: &str) -> Option<&str> {
    value.get(url_password(value.as_bytes(), value.find("://")? + 3)?)
}
