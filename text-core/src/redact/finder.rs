//! One pass over whole lines that gathers what every rule finds.

use std::sync::LazyLock;

use super::carry::{Carry, Open, line_end};
use super::cues::Cues;
use super::manifest::Manifest;
use super::private_key::Key;
use super::programs::{self, Invocation};
use super::visible::Visible;
use super::{Redactor, Span, ahead, behind, calls, connections, context, formats, headers, sql};
use crate::row::{CLIP_MARK_END, CLIP_MARK_START};

/// How much goes on each side of the cut in a clipped line, where half a secret would go unnoticed.
const CLIP_MARGIN: usize = 4096;

/// Which rule to try where a piece of text is seen.
#[derive(Clone, Copy)]
enum Cue {
    Name,
    Call,
    Url,
    GoDsn,
    Oracle,
    EasyConnect,
    Pgpass,
    Bearer,
    Program,
    Echo,
    HereString,
    Identified,
    Insert,
    NextString,
    Manifest,
    Armour,
    Clip,
}

/// In any case of letters.
const CUES: &[(Cue, &[&str])] = &[
    (Cue::Name, &["pass", "pwd", "secret", "token", "key", "auth", "cookie", "credential"]),
    (Cue::Name, &["sig", "sessid", "psk", "_pw", "_pat=", "session=", ".login="]),
    (
        Cue::Call,
        &["login(", "getconnection(", "mysql_connect(", "mysqli_connect(", "mysqli(", "pdo("],
    ),
    (Cue::Url, &["://"]),
    (Cue::GoDsn, &["@tcp(", "@unix("]),
    (Cue::Oracle, &["jdbc:oracle:"]),
    (Cue::EasyConnect, &["@//"]),
    (Cue::Pgpass, &[":543", ":643", ":*:"]),
    (Cue::Bearer, &["bearer "]),
    (Cue::Echo, &["echo ", "printf "]),
    (Cue::HereString, &["<<<"]),
    (Cue::Identified, &["identified "]),
    (Cue::Insert, &["insert into "]),
    (Cue::NextString, &["set password ", "convertto-securestring"]),
    (Cue::Manifest, &["kind:", "kind\"", "data:", "data\"", "data\\\""]),
    (Cue::Armour, &["-begin "]),
    (Cue::Clip, &[CLIP_MARK_END]),
];

static CUE_FINDER: LazyLock<Cues<Cue>> = LazyLock::new(|| {
    let listed = CUES.iter().flat_map(|(cue, words)| words.iter().map(|word| (*cue, *word)));
    Cues::new(listed.chain(programs::names().map(|name| (Cue::Program, name))))
});

/// The secrets in `text`, in order and without overlaps.
pub(super) fn find(redactor: &Redactor, text: &[u8], carry: &mut Carry) -> Vec<Span> {
    let Some(visible) = Visible::of(text) else {
        return merged(gather(redactor, text, carry, true));
    };
    let seen = gather(redactor, &visible.text, carry, true);
    let mut spans: Vec<Span> = seen.iter().map(|span| visible.original(span)).collect();
    // A link or a title can hold a secret too.
    for hidden in visible.strings {
        let inside = gather(redactor, &text[hidden.clone()], &mut Carry::default(), true);
        spans.extend(inside.iter().map(|span| span.start + hidden.start..span.end + hidden.start));
    }
    merged(spans)
}

/// In order, without overlaps, and none of them empty.
pub(super) fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.is_empty());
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

fn gather(redactor: &Redactor, text: &[u8], carry: &mut Carry, decode: bool) -> Vec<Span> {
    let mut spans = Vec::new();
    redactor.exact.find(text, &mut spans);
    for word in formats::long_words(text) {
        formats::tokens(text, word.clone(), &mut spans);
        // No cue shows an entry with an unusual port.
        let starts_line = word.start == 0 || text[word.start - 1] == b'\n';
        if starts_line && memchr::memchr_iter(b':', &text[word.clone()]).nth(3).is_some() {
            spans.extend(connections::pgpass_password(text, word.start));
        }
        for (encoded, decoded) in formats::base64_texts(text, word).filter(|_| decode) {
            if !gather(redactor, &decoded, &mut Carry::default(), false).is_empty() {
                spans.push(encoded);
            }
        }
    }
    by_cues(text, carry, &mut spans);
    spans.retain(|span| !span.is_empty());
    spans
}

/// What is open reads each line before that line's own cues are tried, so that many lines at once
/// give the same result as one at a time.
fn by_cues(text: &[u8], carry: &mut Carry, spans: &mut Vec<Span>) {
    let mut next_line = 0;
    let mut named_until = 0;
    let mut opened = Vec::new();
    CUE_FINDER.find(text, |cue, Span { start, end }| {
        next_line = carry.follow(text, next_line, start, spans);
        match cue {
            Cue::Name if start < named_until => {}
            Cue::Name => {
                let name = context::name_around(text, start..end);
                named_until = context::read_name(text, name, spans, &mut opened);
            }
            Cue::Call => spans.extend(calls::argument(text, &(start..end - 1))),
            Cue::Url => spans.extend(headers::url_password(text, end)),
            Cue::GoDsn => spans.extend(connections::go_password(text, start)),
            Cue::Oracle => spans.extend(connections::oracle_password(text, end)),
            Cue::EasyConnect => spans.extend(connections::easy_connect_password(text, start)),
            Cue::Pgpass => spans.extend(connections::pgpass_password(text, start)),
            Cue::Bearer => spans.extend(headers::bearer(text, end)),
            Cue::Program => opened.extend(Invocation::begin(text, start, spans).map(Open::Command)),
            Cue::Echo => spans.extend(programs::piped(text, end)),
            Cue::HereString => spans.extend(programs::here_string(text, end)),
            Cue::Identified => spans.extend(sql::identified_by(text, end)),
            Cue::Insert => spans.extend(sql::inserted(text, end).into_iter().flatten()),
            Cue::NextString => spans.extend(calls::next_string(text, end)),
            Cue::Manifest => opened.extend(Manifest::begin(text, start, spans).map(Open::Manifest)),
            Cue::Armour => opened.extend(Key::begin(text, end, spans).map(Open::Key)),
            Cue::Clip => spans.extend(around_clip(text, start..end)),
        }
        if !opened.is_empty() && next_line <= start {
            next_line = line_end(text, start) + 1;
        }
        opened.drain(..).for_each(|open| carry.open(open));
    });
    carry.follow(text, next_line, text.len().saturating_sub(1), spans);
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
