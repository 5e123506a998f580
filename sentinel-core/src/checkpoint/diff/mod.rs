//! What a checkpoint changed, line by line.

mod binary;
mod gap;
mod gather;
mod hunks;
mod patch;
mod readable;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use text_core::Redactor;

use super::CheckpointId;
use super::contents::is_binary;
pub use gap::{Gap, GapKind};
pub(super) use gather::diff;
use hunks::Lines;
use patch::Encoding;

const PLAIN: u32 = 0o100644;
const EXECUTABLE: u32 = 0o100755;
const LINK: u32 = 0o120000;

/// What a run or a rewind changed. It holds the files **unredacted**.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// The checkpoint.
    pub id: CheckpointId,
    /// Its label.
    pub label: String,
    /// The files and links, sorted by path.
    pub files: Vec<FileDiff>,
    /// Where the patch is not just what the run did.
    pub gaps: Vec<Gap>,
    /// The project's place in its repository. `git apply` passes over paths that lack it.
    prefix: PathBuf,
}

/// The change to one file or link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    path: PathBuf,
    before: Option<Version>,
    after: Option<Version>,
    /// Version control ignores it, and nobody has asked for it by name.
    is_private: bool,
}

/// A file or a link as git sees it.
#[derive(Clone, PartialEq, Eq)]
struct Version {
    mode: u32,
    bytes: Vec<u8>,
}

/// Keeps the contents out of logs.
impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:o}, {} bytes", self.mode, self.bytes.len())
    }
}

impl Diff {
    /// Turns each ignored file that holds a secret into a gap, unless it was asked for by name.
    /// `git diff` would not show such a file, so nobody expects it in a patch that is passed on.
    pub fn withhold_ignored_secrets(&mut self, redactor: &Redactor) {
        let has_secret = |version: &Version| {
            let text = String::from_utf8_lossy(&version.bytes);
            redactor.redact(&text) != text
        };
        let withheld = self.files.extract_if(.., |file| {
            file.is_private && file.before.iter().chain(&file.after).any(has_secret)
        });
        for FileDiff { path, .. } in withheld {
            self.gaps.retain(|gap| gap.path != path);
            self.gaps.push(Gap { path, kind: GapKind::Secret });
        }
    }

    /// Writes the patch that `git apply` takes, byte for byte and so with any secret in it. As in
    /// `git diff`, its paths start at the top of the repository, if there is one.
    pub fn write_patch(&self, out: &mut dyn Write) -> io::Result<()> {
        self.files.iter().try_for_each(|file| patch::write(out, &self.prefix, file, Encoding::Any))
    }

    /// The same patch as a string. A file that is not UTF-8 is in it as a binary one.
    pub fn patch(&self) -> String {
        let mut bytes = Vec::new();
        for file in &self.files {
            // Memory takes every write.
            let _ = patch::write(&mut bytes, &self.prefix, file, Encoding::Utf8);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The lines of the patch for a screen or a model: without secrets, binary data and control
    /// characters. They cannot be applied.
    pub fn readable(&self, redactor: &Redactor) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(|file| readable::lines(&self.prefix, file, redactor))
    }

    /// The [`gaps`](Self::gaps) in words, if there are any.
    pub fn notice(&self) -> Option<String> {
        gap::notice(&self.gaps)
    }
}

impl FileDiff {
    /// Relative to the project.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether there was no file here before.
    pub fn is_new(&self) -> bool {
        self.before.is_none()
    }

    /// Whether there was no file here afterwards.
    pub fn is_deleted(&self) -> bool {
        self.after.is_none()
    }

    /// How many lines were added, and how many removed; `None` for a binary file.
    pub fn line_counts(&self) -> Option<(usize, usize)> {
        let whole = Part { before: self.before.as_ref(), after: self.after.as_ref() };
        (!whole.is_binary()).then(|| whole.lines().counts())
    }

    /// Git has a file that became a link, or the reverse, as a deletion and a creation.
    fn parts(&self) -> Vec<Part<'_>> {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        if before.zip(after).is_some_and(|(old, new)| (old.mode == LINK) != (new.mode == LINK)) {
            vec![Part { before, after: None }, Part { before: None, after }]
        } else {
            vec![Part { before, after }]
        }
    }
}

/// What stands under one header of a patch.
#[derive(Clone, Copy)]
struct Part<'a> {
    before: Option<&'a Version>,
    after: Option<&'a Version>,
}

impl<'a> Part<'a> {
    /// The bytes before and after.
    fn contents(self) -> [&'a [u8]; 2] {
        [self.before, self.after].map(|side| side.map_or(&[][..], |it| &it.bytes))
    }

    fn changes_bytes(self) -> bool {
        let [old, new] = self.contents();
        old != new
    }

    fn is_binary(self) -> bool {
        self.contents().into_iter().any(is_binary)
    }

    fn lines(self) -> Lines<'a> {
        let [old, new] = self.contents();
        Lines::compare(old, new)
    }
}
