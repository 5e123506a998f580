//! Values that a name gives away: assignments, fields, query parameters and flags.

use super::carry::Open;
use super::lists::List;
use super::names::{self, Kind};
use super::nested::Nested;
use super::pairs::Pair;
use super::quotes::quoted;
use super::tables::Table;
use super::values::{is_code, is_generated, is_placeholder, looks_chosen, looks_random};
use super::{Span, ahead, behind, calls, connections, headers, run_end, run_start};

const MAX_NAME_BYTES: usize = 80;
/// A value is judged by its start; the rest is read only if it is a secret.
const SAMPLE_BYTES: usize = 256;
const MIN_RANDOM_BYTES: usize = 16;

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `name=value`, `--name value` and `<name>value<`: hardly ever prose or code.
    Binding,
    /// `name: value` and `name = value`, which prose and code use too.
    Loose,
    /// `name value` and `name is value`.
    Prose,
}

pub(super) fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub(super) fn name_around(text: &[u8], cue: Span) -> Span {
    let (before, after) =
        (behind(text, cue.start, MAX_NAME_BYTES), ahead(text, cue.end, MAX_NAME_BYTES));
    // A cue may end in the sign that follows the name.
    let end =
        if text[cue.end - 1] == b'=' { cue.end - 1 } else { cue.end + run_end(after, 0, in_name) };
    cue.start - (before.len() - run_start(before, before.len(), in_name))..end
}

/// Tries every rule that starts from a name. Returns where the next name can start.
pub(super) fn read_name(
    text: &[u8],
    name: Span,
    spans: &mut Vec<Span>,
    opened: &mut Vec<Open>,
) -> usize {
    spans.extend(calls::argument(text, &name));
    opened.extend(List::begin(text, &name, spans).map(Open::List));
    let Some(kind) = names::classify(&text[name.clone()]) else { return name.end };
    let before = behind(text, name.start, MAX_NAME_BYTES);
    let is_two_words = || {
        [&b"api "[..], b"secret ", b"access "]
            .iter()
            .any(|word| before.to_ascii_lowercase().ends_with(word))
    };
    let kind = if kind == Kind::Doubtful && is_two_words() { Kind::Token } else { kind };
    if !matches!(text.get(name.end), Some(b'=' | b':')) {
        if kind.is_certain()
            || text[name.clone()].eq_ignore_ascii_case(b"pass") && !before.is_empty()
        {
            opened.extend(Table::begin(text, &name, spans).map(Open::Table));
        }
        if kind != Kind::Doubtful
            && let Some(pair) = Pair::named_by(text, &name, kind)
        {
            opened.extend(pair.begin(text, &name, spans).map(Open::Pair));
            return name.end;
        }
    }
    let found = spans.len();
    named_value(text, name.clone(), kind, spans, opened);
    spans[found..].last().map_or(name.end, |span| span.end)
}

/// Finds the secret that follows `name`, or notes how it may come on the next lines.
fn named_value(text: &[u8], name: Span, kind: Kind, spans: &mut Vec<Span>, opened: &mut Vec<Open>) {
    let before = behind(text, name.start, MAX_NAME_BYTES);
    let rest = ahead(text, name.end, SAMPLE_BYTES);
    let Some((link, offset)) = link(before, &text[name.clone()], rest) else { return };
    let start =
        name.end + offset + if link == Link::Loose { yaml_mark(&rest[offset..]) } else { 0 };
    match kind {
        Kind::Authorization if link != Link::Prose => {
            spans.extend(headers::authorization(text, start))
        }
        Kind::Cookie if link != Link::Prose => headers::cookies(text, start, spans),
        Kind::Authorization | Kind::Cookie => {}
        _ => {
            if link != Link::Prose && kind != Kind::Doubtful {
                announce(before, kind, ahead(text, start, 8 * 1024), opened);
            }
            if link != Link::Prose
                && kind == Kind::Password
                && let Some(inside) = connections::braced_password(text, start, before)
            {
                return spans.push(inside);
            }
            if link == Link::Loose && kind.is_certain() && text.get(start) == Some(&b'{') {
                Pair::under(0, kind).begin(text, &(start..start), spans);
            }
            let sample = &text[..start + ahead(text, start, SAMPLE_BYTES).len()];
            let (value, is_quoted) = value_at(sample, start, before);
            let line_ends = sample[value.end..].trim_ascii().is_empty();
            let name = &text[name];
            let sighting =
                Sighting { kind, link, before, name, value: &sample[value], is_quoted, line_ends };
            if sighting.is_secret() {
                spans.push(value_at(text, start, before).0);
            }
        }
    }
}

/// The length of YAML's `&anchor ` or `!!str ` at the start of a value.
fn yaml_mark(value: &[u8]) -> usize {
    let sign = match value {
        [b'&', ..] => 1,
        [b'!', b'!', ..] => 2,
        _ => return 0,
    };
    let end = run_end(value, sign, in_name);
    // Rust's `&mut name` is no anchor.
    if value.get(end) == Some(&b' ') && &value[sign..end] != b"mut" { end + 1 } else { 0 }
}

/// Notes what the next lines may hold, if `rest`, which follows the name's sign, leaves that open.
fn announce(before: &[u8], kind: Kind, rest: &[u8], opened: &mut Vec<Open>) {
    let rest = rest.trim_ascii_end();
    let indent = run_end(before, 0, |byte| b" \t-".contains(&byte));
    let lead = &before[indent..];
    let starts_line = matches!(lead, [] | [b'"' | b'\'']);
    let is_declared = ["const ", "let ", "var ", "val ", "export "]
        .iter()
        .any(|it| lead.starts_with(it.as_bytes()));
    match Nested::after(indent, kind, rest) {
        // Behind a log's prefix, only a block is plain enough.
        Some(Nested::Block { .. }) => {
            opened.push(Open::Nested(Nested::Block { indent: before.len() }))
        }
        Some(_) if rest == b"\\" => opened.push(Open::Nested(Nested::Scalar { indent: 0, kind })),
        Some(nested) if starts_line || is_declared => opened.push(Open::Nested(nested)),
        _ => {}
    }
    if starts_line && matches!(rest, [] | [b'{']) {
        opened.push(Open::Pair(Pair::under(indent, kind)));
    }
}

/// Whether `value` is a secret, as all that a setting of this kind is given.
pub(super) fn is_setting_value(kind: Kind, value: &[u8], is_quoted: bool) -> bool {
    let (link, before, name) = (Link::Loose, &[][..], &b"setting"[..]);
    Sighting { kind, link, before, name, value, is_quoted, line_ends: true }.is_secret()
}

/// The link at the start of `rest`, and where the value begins.
fn link(before: &[u8], name: &[u8], rest: &[u8]) -> Option<(Link, usize)> {
    let blanks = |from| run_end(rest, from, |byte| byte == b' ' || byte == b'\t');
    let closed = run_end(rest, 0, |byte| b"\\\"']".contains(&byte));
    let sign = blanks(closed);
    Some(match &rest[sign..] {
        [b':', b':', ..] | [b'=', b'=', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (Link::Loose, blanks(sign + 2)),
        [b'=', b' ', ..] if sign == 0 => return None,
        [b'=', ..] if sign == 0 => (Link::Binding, 1),
        [b'%', b'3', b'D', ..] => (Link::Binding, sign + 3),
        // Part of a path or of a colon-separated identifier.
        [b':', ..]
            if closed == 0
                && matches!(before, [.., b'/'] | [.., b'a'..=b'z' | b'0'..=b'9', b':']) =>
        {
            return None;
        }
        [b'=' | b':', ..] => (Link::Loose, blanks(sign + 1)),
        [b'>', ..] if before.ends_with(b"<") => (Link::Binding, sign + 1),
        [b',', ..] if closed > 0 => {
            (if name.starts_with(b"--") { Link::Binding } else { Link::Prose }, blanks(sign + 1))
        }
        [b'-' | b'<', ..] | [] => return None,
        _ if sign > closed
            && let Some(length) = filler(&rest[sign..]) =>
        {
            (Link::Prose, blanks(sign + length))
        }
        _ if sign > closed => {
            (if closed == 0 && name.starts_with(b"-") { Link::Binding } else { Link::Prose }, sign)
        }
        _ => return None,
    })
}

/// The length of a word that only leads on to the value, as in "the key provided: …".
fn filler(rest: &[u8]) -> Option<usize> {
    // A prompt and its echoed answer: "Password for user ci: …".
    if rest.starts_with(b"for ") {
        let colon = memchr::memmem::find(rest, b": ")?;
        return (memchr::memchr_iter(b' ', &rest[..colon]).count() <= 2).then_some(colon + 1);
    }
    ["is ", "is:", "provided:", "used:", "was ", "set to "]
        .iter()
        .find(|word| rest.starts_with(word.as_bytes()))
        .map(|word| word.len())
}

/// The value that starts at `start`, and whether it is in quotes. `before` leads up to its name.
pub(super) fn value_at(text: &[u8], start: usize, before: &[u8]) -> (Span, bool) {
    if let Some(inside) = quoted(text, start) {
        return (inside, true);
    }
    // Go prints each header as a list: `Name:[value]`.
    let in_list = text[..start].ends_with(b":") && text.get(start) == Some(&b'[') && {
        let item = ahead(text, start + 1, SAMPLE_BYTES);
        looks_random(&item[..run_end(item, 0, in_name)])
    };
    let start = start + usize::from(in_list);
    let mut end = start;
    while let Some(&byte) = text.get(end) {
        // A password may hold a separator, which then is not followed by another field.
        let next_field = || {
            let rest = ahead(text, end + 1, MAX_NAME_BYTES);
            let word = run_end(rest, 0, |byte| in_name(byte) || byte == b' ');
            matches!(rest.get(word), Some(b'=' | b':'))
                || rest.first().is_none_or(|byte| b" \"'".contains(byte))
        };
        let stops = match byte {
            b'"' | b'\'' | b'`' => true,
            b'\\' => matches!(text.get(end + 1), Some(b'"' | b'n' | b'r')),
            b'&' | b';' | b',' => {
                next_field() || byte == b'&' && matches!(before.last(), Some(b'?' | b'&'))
            }
            b'<' => text.get(end + 1) == Some(&b'/'),
            _ => byte.is_ascii_whitespace(),
        };
        if stops {
            break;
        }
        end += 1;
    }
    let opens = text[start..end].iter().any(|byte| b"([{".contains(byte));
    let closers: &[u8] = if opens { b".:" } else { b".:)]}" };
    (start..start + run_start(&text[start..], end - start, |byte| closers.contains(&byte)), false)
}

struct Sighting<'a> {
    kind: Kind,
    link: Link,
    before: &'a [u8],
    name: &'a [u8],
    value: &'a [u8],
    is_quoted: bool,
    line_ends: bool,
}

impl Sighting<'_> {
    fn is_secret(&self) -> bool {
        let value = self.value;
        if is_placeholder(value) || !self.is_quoted && (is_code(value) || self.is_passed_on()) {
            return false;
        }
        let spaced = value.contains(&b' ');
        let long_and_random = value.len() >= MIN_RANDOM_BYTES && !spaced && looks_random(value);
        let capitals = !self.name.iter().any(u8::is_ascii_lowercase);
        let is_flag = self.name.starts_with(b"-");
        let in_query = matches!(self.before.last(), Some(b'?' | b'&'));
        match (self.kind, self.link) {
            (Kind::Qualified, Link::Prose) => false,
            (Kind::Qualified, link) => {
                let is_variable = capitals && (link == Link::Binding || self.is_quoted);
                let is_place = value[0].is_ascii_digit() && value.contains(&b':');
                !is_place && is_generated(value)
                    || is_variable && !spaced && value.len() >= 8 && looks_chosen(value)
            }
            // FTP's or Redis's command, unlike a test runner's verdict, is followed by something random.
            (Kind::Doubtful, Link::Prose) => {
                matches!(self.name, b"PASS" | b"AUTH")
                    && self.line_ends
                    && value.iter().all(u8::is_ascii_alphanumeric)
                    && looks_random(value)
            }
            (Kind::Doubtful, _) if self.name.ends_with(b"psk") => {
                looks_chosen(value) && (self.is_quoted || self.line_ends)
            }
            (Kind::Doubtful, _) => self.is_doubtful_secret(long_and_random, capitals, in_query),
            (Kind::Password, Link::Prose) if self.is_quoted => {
                // The next in a list of constants.
                let is_constant = value.contains(&b'_')
                    && value.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
                !spaced && !is_constant && (capitals || looks_chosen(value))
            }
            (Kind::Password, Link::Prose) => {
                looks_random(value) || self.line_ends && looks_chosen(value)
            }
            // A remark, as in "cannot read master.key (CipherError)".
            (_, Link::Prose) if value[0] == b'(' => false,
            (_, Link::Prose) => {
                long_and_random && (self.name.len() > "secret".len() || !value.contains(&b'-'))
            }
            (Kind::Password, _) if self.is_quoted => {
                !spaced || capitals || self.link == Link::Binding || self.name.ends_with(b"phrase")
            }
            // After a flag, a word in a sentence or in capitals is help text.
            (Kind::Password, Link::Binding) if is_flag => {
                looks_chosen(value) || self.is_a_literal_word()
            }
            (Kind::Password, Link::Binding) => {
                capitals || looks_chosen(value) || !self.names_a_variable()
            }
            (Kind::Password, _) => {
                looks_chosen(value) || self.is_a_setting() && !self.names_a_variable()
            }
            (_, Link::Binding) if capitals || in_query => {
                value.len() >= 6 && !value.iter().all(u8::is_ascii_digit)
            }
            _ if self.is_quoted => {
                !spaced && (looks_chosen(value) || value.len() >= 12 && !self.names_a_variable())
            }
            _ => {
                let is_a_name = value.contains(&b'-') || self.names_a_variable();
                let is_a_field = value.len() < MIN_RANDOM_BYTES && value.contains(&b'=');
                !is_a_field
                    && (looks_random(value)
                        || value.len() >= 10 && looks_chosen(value) && !is_a_name)
            }
        }
    }

    fn is_doubtful_secret(&self, long_and_random: bool, capitals: bool, in_query: bool) -> bool {
        let name = self.name.to_ascii_lowercase();
        if name.ends_with(b"pass") || name.ends_with(b"pw") {
            // Test runners print `PASS: name`.
            return looks_chosen(self.value)
                && (self.link == Link::Binding
                    || self.is_quoted
                    || looks_random(self.value) && !capitals);
        }
        let variable = capitals && name.contains(&b'_');
        let generated = !self.value.iter().any(|byte| b"-/:.".contains(byte));
        long_and_random
            && (in_query
                || variable
                || name.ends_with(b"auth")
                || !name.ends_with(b"key")
                    && self.link == Link::Binding
                    && generated
                    && self.value.len() >= 24
                || name.ends_with(b"key") && name.len() > 3 && generated)
    }

    /// As in `this.oauth2Token = oauth2Token`.
    fn is_passed_on(&self) -> bool {
        self.name.strip_suffix(self.value).is_some_and(|owner| owner.ends_with(b"."))
    }

    /// As in `password=db_password`, an argument in source code.
    fn names_a_variable(&self) -> bool {
        let worded = self.value.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
        worded && names::classify(self.value).is_some() && !self.line_ends
            || self.before.ends_with(b"(")
    }

    /// A line of a configuration file: nothing but the name and the value.
    fn is_a_setting(&self) -> bool {
        let is_type =
            self.value[0].is_ascii_uppercase() && self.value.iter().all(u8::is_ascii_alphabetic);
        self.line_ends && !is_type && self.before.iter().all(|byte| b" \t-".contains(byte))
    }

    fn is_a_literal_word(&self) -> bool {
        const HELP_WORDS: &[&str] = &[
            "is", "or", "and", "to", "on", "flag", "option", "argument", "requires", "must", "via",
            "the", "instead", "for", "with", "was", "can", "cannot",
        ];
        self.value.iter().any(u8::is_ascii_lowercase)
            && self.value[0].is_ascii_lowercase()
            && !HELP_WORDS.iter().any(|word| word.as_bytes() == self.value)
    }
}
