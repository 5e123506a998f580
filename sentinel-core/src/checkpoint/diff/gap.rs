//! Where a patch says less, or more, than what the run did.

use std::fmt;
use std::path::PathBuf;

use crate::checkpoint::Reason;
use crate::checkpoint::rewind::report::{printable, section};

/// A path of which the patch does not show just what the run did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Relative to the project, unless it is outside.
    pub path: PathBuf,
    /// Why.
    pub kind: GapKind,
}

/// Why a patch does not show just what the run did to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GapKind {
    /// The checkpoint does not cover it.
    Uncovered(Reason),
    /// It is too large, alone or together with the files before it.
    TooLarge,
    /// It was changed since, and the store has no copy of what the run left.
    NotKept,
    /// The change is one that a patch has no words for.
    Inexpressible,
    /// Version control ignores it, and it holds a secret.
    Secret,
    /// It is in the patch, and its lines may not all be the run's.
    Shared(Reason),
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uncovered(reason) | Self::Shared(reason) => return reason.fmt(f),
            Self::TooLarge => "too large for this diff",
            Self::NotKept => "changed since, and the run's version was not kept",
            Self::Secret => "ignored, and holds a secret; to include it, name it with --path",
            Self::Inexpressible => "a patch cannot hold an empty folder, an owner or such a mode",
        })
    }
}

pub fn notice(gaps: &[Gap]) -> Option<String> {
    let (shared, missing): (Vec<_>, Vec<_>) =
        gaps.iter().partition(|gap| matches!(gap.kind, GapKind::Shared(_)));
    let line = |gap: &&Gap| format!("{} ({})", printable(&gap.path), gap.kind);
    let text = fmt::from_fn(|f| {
        section(f, "Not in the diff", &missing, line)?;
        section(f, "In the diff, but perhaps not all the run's work", &shared, line)
    });
    text.to_string().strip_prefix('\n').map(str::to_owned)
}
