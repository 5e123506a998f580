//! A program's arguments, redacted before they are quoted.

use super::carry::Carry;
use super::finder::{find, merged};
use super::stream::replace_in;
use super::{REDACTED, Redactor, Span};

/// `words` without their secrets.
pub(super) fn redact(redactor: &Redactor, words: &[&str]) -> Vec<String> {
    words.iter().zip(spans(redactor, words)).map(|(word, spans)| replace_in(word, &spans)).collect()
}

/// The secrets among `words` that the built-in rules find.
pub(super) fn secrets<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let found = words.iter().zip(spans(&Redactor::new(), words));
    found.flat_map(|(word, spans)| spans.into_iter().filter_map(|span| word.get(span)))
}

/// The secrets in each word, which it gives away by itself or its neighbours do.
fn spans(redactor: &Redactor, words: &[&str]) -> Vec<Vec<Span>> {
    let (line, places) = on_one_line(words);
    let by_neighbours = find(&Redactor::new(), &line, &mut Carry::default());
    let mut rest = &by_neighbours[..];
    // The words may also be the lines of a private key.
    let mut carry = Carry::default();
    let in_word = |(word, place): (&&str, Span)| {
        rest = &rest[rest.partition_point(|span| span.end <= place.start)..];
        let within = |at: usize| at.clamp(place.start, place.end) - place.start;
        let here = rest.iter().take_while(|span| span.start < place.end);
        let mut spans = find(redactor, word.as_bytes(), &mut carry);
        spans.extend(here.map(|span| within(span.start)..within(span.end)));
        merged(spans)
    };
    words.iter().zip(places).map(in_word).collect()
}

/// A line for the rules to read, and where each word is in it. Nothing is escaped: a sign that
/// would end a value early is shown as another, so that a password is taken whole.
fn on_one_line(words: &[&str]) -> (Vec<u8>, Vec<Span>) {
    let mut line = Vec::new();
    let mut places = Vec::new();
    for word in words {
        places.push(line.len()..line.len() + word.len());
        // A phrase may be a flag's value. If it is a script, it is read by itself, where its values
        // end rightly, so here its letters are hidden from the rules.
        let legible = match word.contains(char::is_whitespace) {
            true if word.starts_with('-') => word.find('=').map_or(2, |sign| sign + 1),
            true => 0,
            false => word.len(),
        };
        line.extend(word.bytes().enumerate().map(|(at, byte)| match byte {
            b'"' | b'\'' | b'`' | b'\\' | b'|' | b';' | ..=b' ' => b'^',
            b':' => byte,
            _ if at >= legible => b'q',
            _ => byte,
        }));
        line.push(b' ');
    }
    (line, places)
}

/// A word as one would type it.
pub(super) fn shell_quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.replace(REDACTED, "").chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
