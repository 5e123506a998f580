//! Making a host's text safe and small enough to keep.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use text_core::{LineSplitter, Redactor, clip_end, clip_middle};

const EXCERPT_END_BYTES: usize = 8000;
const PATH_CHARS: usize = 300;

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub folder: String,
    pub redactor: Redactor,
}

impl Project {
    pub fn new(folder: String, redactor: Redactor) -> Self {
        Self { folder, redactor }
    }

    /// The start of `text` on one line: whole lines are redacted, and only then clipped.
    pub fn line(&self, text: &str, max_chars: usize) -> String {
        let (mut joined, mut redaction) = (String::new(), self.redactor.stream());
        let mut add = |line: &str| {
            for word in redaction
                .line(line)
                .split(|c: char| c.is_whitespace() || c.is_control())
                .filter(|word| !word.is_empty())
            {
                joined.extend([if joined.is_empty() { "" } else { " " }, word]);
            }
        };
        // Enough lines to fill the preview, in all but odd cases.
        let enough = text.ceil_char_boundary(2 * max_chars);
        let end = text[enough..].find('\n').map_or(text.len(), |at| enough + at);
        let mut splitter = LineSplitter::new();
        splitter.push(&text.as_bytes()[..end], &mut add);
        splitter.finish(&mut add);
        clip_end(&joined, max_chars).into_owned()
    }

    /// Relative to the project if it lies inside, else absolute or under `~`.
    pub fn path(&self, raw: &str) -> String {
        let raw = raw.strip_prefix('@').unwrap_or(raw);
        let is_normal = is_inside(raw)
            && raw
                .as_bytes()
                .split(|&byte| byte == b'/')
                .all(|part| !matches!(part, b"" | b"." | b".."));
        let path = if is_normal { raw.into() } else { Cow::from(self.normalised(raw)) };
        let clean = clip_middle(&self.redactor.redact(&path), PATH_CHARS).into_owned();
        if clean.contains(char::is_control) { clean.replace(char::is_control, " ") } else { clean }
    }

    fn normalised(&self, raw: &str) -> String {
        let root = self.folder.trim_end_matches('/');
        let joined = if raw.starts_with(['/', '~']) {
            Cow::from(raw)
        } else {
            format!("{root}/{raw}").into()
        };
        let mut parts: Vec<&str> = Vec::new();
        for (at, part) in joined.split('/').enumerate() {
            match part {
                ".." if parts.len() > 1 => drop(parts.pop()),
                "" | "." if at > 0 => {}
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        match path.strip_prefix(root) {
            Some("") => ".".into(),
            Some(rest) if rest.starts_with('/') => rest[1..].into(),
            _ => path,
        }
    }
}

pub(super) fn is_inside(path: &str) -> bool {
    !path.starts_with(['/', '~', '$'])
}

/// Whole lines from both ends of a long text. It is less than a host may have clipped it to, so
/// that a live record and an import read the same.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    if text.len() <= 2 * EXCERPT_END_BYTES {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(EXCERPT_END_BYTES)];
    let tail = &text[text.ceil_char_boundary(text.len() - EXCERPT_END_BYTES)..];
    let (head, tail) =
        (head.rsplit_once('\n').map_or("", |it| it.0), tail.split_once('\n').map_or("", |it| it.1));
    format!("{head}\n…\n{tail}").into()
}

pub(crate) fn short_hash(text: &str, digits: usize) -> String {
    let digest = Sha256::digest(text);
    let number = digest.iter().take(8).fold(0u64, |number, &byte| number << 8 | u64::from(byte));
    format!("{number:016x}")[..digits].to_owned()
}
