//! Making a host's text safe and small enough to keep.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use text_core::{LineSplitter, Redacted, Redactor};

use super::shell::KnownChecks;

const EXCERPT_END_BYTES: usize = 8000;
const PATH_CHARS: usize = 300;

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub folder: String,
    pub redactor: Redactor,
    pub(super) checks: KnownChecks,
}

impl Project {
    pub fn new(folder: String, redactor: Redactor) -> Self {
        Self { folder, redactor, checks: KnownChecks::default() }
    }

    /// For the result of `command`, which may quote the command's secrets bare.
    pub fn for_command(&self, command: &str) -> Self {
        Self::new(self.folder.clone(), self.redactor.clone().with_command([command]))
    }

    /// The start of `text` on one line: whole lines are redacted, and only then clipped.
    pub fn line(&self, text: &str, max_chars: usize) -> Redacted {
        let mut lines = String::new();
        let mut add = |line: &str| lines.extend([line, "\n"]);
        // Enough lines to fill the preview, in all but odd cases.
        let enough = text.ceil_char_boundary(2 * max_chars);
        let end = text[enough..].find('\n').map_or(text.len(), |at| enough + at);
        let mut splitter = LineSplitter::new();
        splitter.push(&text.as_bytes()[..end], &mut add);
        splitter.finish(&mut add);
        self.redactor.clean(&lines).one_line().clip_end(max_chars)
    }

    /// Relative to the project if it lies inside, else absolute or under `~`.
    pub fn path(&self, raw: &str) -> Redacted {
        let raw = raw.strip_prefix('@').unwrap_or(raw);
        let is_normal = is_inside(raw)
            && raw
                .as_bytes()
                .split(|&byte| byte == b'/')
                .all(|part| !matches!(part, b"" | b"." | b".."));
        let path = if is_normal { raw.into() } else { Cow::from(self.normalised(raw)) };
        self.redactor.clean(&path).clip_middle(PATH_CHARS).without_controls()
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
