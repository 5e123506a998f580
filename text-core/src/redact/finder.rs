//! One pass over whole lines that gathers what every rule finds.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::multiline::Carry;
use super::{Redactor, Span, ahead, behind, context, formats, headers};
use crate::escape::{Byte, ESC, Escape};
use crate::row::{CLIP_MARK_END, CLIP_MARK_START};

/// How much goes on each side of the cut in a clipped line, where half a secret would go unnoticed.
const CLIP_MARGIN: usize = 4096;

#[derive(Clone, Copy)]
enum Cue {
    Name,
    Url,
    Dsn,
    Bearer,
    Program,
    Sql,
    Armour,
    Clip,
}

const CUES: &[(Cue, &[&str])] = &[
    (
        Cue::Name,
        &[
            "pass",
            "pwd",
            "secret",
            "token",
            "key",
            "auth",
            "cookie",
            "credential",
            "sig",
            "sessid",
            "_pw",
            "_pat=",
            "session=",
            ".login=",
        ],
    ),
    (Cue::Url, &["://"]),
    (Cue::Dsn, &["@tcp("]),
    (Cue::Bearer, &["bearer "]),
    (
        Cue::Program,
        &[
            "curl ",
            "mysql",
            "mariadb",
            "sshp",
            "login ",
            "redis-cli",
            "mongo",
            "sqlcmd",
            "mosquitto_",
            "ldap",
        ],
    ),
    (Cue::Sql, &["identified by "]),
    (Cue::Armour, &["-begin "]),
    (Cue::Clip, &[CLIP_MARK_END]),
];

static CUE_FINDER: LazyLock<(AhoCorasick, Vec<Cue>)> = LazyLock::new(|| {
    let (cues, words): (Vec<Cue>, Vec<&str>) =
        CUES.iter().flat_map(|(cue, words)| words.iter().map(|word| (*cue, *word))).unzip();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(words);
    (finder.expect("a short fixed list"), cues)
});

/// The secrets in `text`, in order and without overlaps.
pub(super) fn find(redactor: &Redactor, text: &[u8], carry: &mut Carry) -> Vec<Span> {
    let mut spans = Vec::new();
    if memchr::memchr(ESC, text).is_some() {
        let visible = Visible::of(text);
        gather(redactor, &visible.text, carry, true, &mut spans);
        spans.iter_mut().for_each(|span| {
            *span = visible.original(span.start)..visible.original(span.end - 1) + 1
        });
        // A link or a title can hold a secret too.
        for hidden in visible.strings {
            let from = spans.len();
            gather(redactor, &text[hidden.clone()], &mut Carry::default(), true, &mut spans);
            spans[from..]
                .iter_mut()
                .for_each(|span| *span = span.start + hidden.start..span.end + hidden.start);
        }
    } else {
        gather(redactor, text, carry, true, &mut spans);
    }
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

fn gather(
    redactor: &Redactor,
    text: &[u8],
    carry: &mut Carry,
    decode: bool,
    spans: &mut Vec<Span>,
) {
    let first = spans.len();
    redactor.exact.find(text, spans);
    for word in formats::long_words(text) {
        formats::tokens(text, word.clone(), spans);
        for (encoded, decoded) in formats::base64_texts(text, word).filter(|_| decode) {
            let mut inside = Vec::new();
            gather(redactor, &decoded, &mut Carry::default(), false, &mut inside);
            if !inside.is_empty() {
                spans.push(encoded);
            }
        }
    }

    let mut followed = carry.follow(text, 0, spans);
    let (finder, cues) = &*CUE_FINDER;
    let mut named_until = 0;
    for found in finder.find_iter(text) {
        let before = spans.len();
        let mut opened = None;
        match cues[found.pattern()] {
            Cue::Name if found.start() < named_until => {}
            Cue::Name => {
                let name = context::name_around(text, found.range());
                opened = context::named_value(text, name.clone(), spans);
                named_until = spans[before..].last().map_or(name.end, |span| span.end);
            }
            Cue::Url => spans.extend(headers::url_password(text, found.end())),
            Cue::Dsn => spans.extend(headers::dsn_password(text, found.start())),
            Cue::Bearer => spans.extend(headers::bearer(text, found.end())),
            Cue::Program => headers::program_flags(text, found.start(), spans),
            Cue::Sql => spans.extend(context::quoted(text, found.end())),
            Cue::Armour => opened = Carry::private_key(text, found.end(), spans),
            Cue::Clip => spans.extend(around_clip(text, found.range())),
        }
        if let Some(opened) = opened.filter(|_| found.start() >= followed) {
            *carry = opened;
            let next_line =
                memchr::memchr(b'\n', &text[found.end()..]).map(|at| found.end() + at + 1);
            followed = next_line
                .filter(|&at| at < text.len())
                .map_or(text.len(), |at| carry.follow(text, at, spans));
        }
    }
    let found = spans.split_off(first);
    spans.extend(found.into_iter().filter(|span| !span.is_empty()));
}

fn around_clip(text: &[u8], mark_end: Span) -> Vec<Span> {
    let (before, after) =
        (behind(text, mark_end.start, CLIP_MARGIN), ahead(text, mark_end.end, CLIP_MARGIN));
    match memchr::memmem::rfind(before, CLIP_MARK_START.as_bytes()) {
        Some(mark) if before.len() == CLIP_MARGIN && after.len() == CLIP_MARGIN => {
            let start = mark_end.start - before.len();
            vec![start..start + mark, mark_end.end..mark_end.end + after.len()]
        }
        _ => Vec::new(),
    }
}

/// Text without its escape sequences, which could otherwise split a secret or hide its name.
struct Visible {
    text: Vec<u8>,
    /// Where each stretch starts here and in the original.
    stretches: Vec<(usize, usize)>,
    /// The strings inside sequences, in the original.
    strings: Vec<Span>,
}

impl Visible {
    fn of(original: &[u8]) -> Self {
        let mut visible = Self {
            text: Vec::with_capacity(original.len()),
            stretches: Vec::new(),
            strings: Vec::new(),
        };
        let mut at = 0;
        while at < original.len() {
            let plain = memchr::memchr(ESC, &original[at..]).unwrap_or(original.len() - at);
            visible.stretches.push((visible.text.len(), at));
            visible.text.extend_from_slice(&original[at..at + plain]);
            at += plain;
            let mut escape = Escape::Outside;
            while at < original.len() && !matches!(escape.read(original[at]), Byte::Plain) {
                match visible.strings.last_mut() {
                    _ if escape != Escape::Text => {}
                    Some(string) if string.end == at => string.end += 1,
                    _ => visible.strings.push(at..at + 1),
                }
                at += 1;
            }
        }
        visible
    }

    fn original(&self, at: usize) -> usize {
        let (here, there) =
            self.stretches[self.stretches.partition_point(|&(start, _)| start <= at) - 1];
        there + at - here
    }
}
