//! One file's change for a screen or a model.

use std::path::Path;

use text_core::Redactor;

use super::hunks::NO_FINAL_NEWLINE;
use super::{FileDiff, Part, patch};
use crate::checkpoint::rewind::report::printable;

pub fn lines(prefix: &Path, file: &FileDiff, redactor: &Redactor) -> Vec<String> {
    let path = prefix.join(&file.path);
    let clean = |line: String| redactor.redact(line.trim_end_matches('\t')).into_owned();
    let mut shown = Vec::new();
    for part in file.parts() {
        shown.extend(patch::header(&path, part, printable).into_iter().map(clean));
        let [old, new] = part.contents().map(<[u8]>::len);
        match (part.changes_bytes(), part.is_binary()) {
            (false, _) => {}
            (true, true) => shown.push(format!("Binary file: {old} bytes before, {new} after")),
            (true, false) => {
                shown.extend(patch::sides(&path, part, printable).map(clean));
                add_hunks(&mut shown, part, redactor);
            }
        }
    }
    shown
}

fn add_hunks(shown: &mut Vec<String>, part: Part<'_>, redactor: &Redactor) {
    let compared = part.lines();
    let [old, new] = [&compared.old, &compared.new].map(|lines| redacted(lines, redactor));
    for (heading, lines) in compared.hunks() {
        shown.push(heading);
        for line in lines {
            let (sign, text) = line.among(&old, &new);
            shown.push(format!("{sign}{}", visible(text)));
            if !line.among(&compared.old, &compared.new).1.ends_with(b"\n") {
                shown.push(NO_FINAL_NEWLINE.to_owned());
            }
        }
    }
}

/// All of the file is read, since a hunk may begin in the middle of a private key.
fn redacted(lines: &[&[u8]], redactor: &Redactor) -> Vec<String> {
    let mut stream = redactor.stream();
    lines.iter().map(|line| stream.line(&String::from_utf8_lossy(line)).into_owned()).collect()
}

/// Control characters in caret notation, as `^M` and `^[`.
fn visible(line: &str) -> String {
    let mut text = String::new();
    for character in line.strip_suffix('\n').unwrap_or(line).chars() {
        match u8::try_from(character) {
            Ok(b'\t') => text.push('\t'),
            Ok(byte) if byte.is_ascii_control() => text.extend(['^', char::from(byte ^ 0x40)]),
            _ if character.is_control() => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    text
}
