//! A program's arguments, redacted before they are quoted.

use super::carry::Carry;
use super::finder::{find, merged};
use super::stream::replace_in;
use super::{REDACTED, Redactor, Span};

/// `words` without their secrets, which a word gives away by itself or its neighbours do.
pub(super) fn redact(redactor: &Redactor, words: &[&str]) -> Vec<String> {
    let (line, places) = on_one_line(words);
    let by_neighbours = find(&Redactor::new(), &line, &mut Carry::default());
    let mut rest = &by_neighbours[..];
    // The words may also be the lines of a private key.
    let mut carry = Carry::default();
    let clean = |(word, place): (&&str, Span)| {
        rest = &rest[rest.partition_point(|span| span.end <= place.start)..];
        let within = |at: usize| at.clamp(place.start, place.end) - place.start;
        let here = rest.iter().take_while(|span| span.start < place.end);
        let mut spans = find(redactor, word.as_bytes(), &mut carry);
        spans.extend(here.map(|span| within(span.start)..within(span.end)));
        replace_in(word, &merged(spans))
    };
    words.iter().zip(places).map(clean).collect()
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
