//! Telling what in a work tree is not the project's content: caches, history and transcripts.

use std::path::Path;

/// Folders that tools fill and can fill again.
const CACHES: &[&str] = &[
    ".dart_tool",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "bower_components",
    "node_modules",
    "site-packages",
];

/// All that Python and its installers put at the top of a virtual environment.
const ENVIRONMENT_PARTS: &[&str] = &[
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
    "Include",
    "Lib",
    "Scripts",
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    "pyvenv.cfg",
    "share",
];

const STORE_NAMES: &[&str] =
    &[".bzr", ".fslckout", ".git", ".hg", ".jj", ".pijul", ".sl", ".svn", "_FOSSIL_", "_darcs"];

/// The entries by which a version control store is known under any other name.
const STORE_LAYOUTS: &[&[&str]] = &[
    &["HEAD", "objects", "refs"],        // Git
    &["HEAD", "commondir", "gitdir"],    // a linked work tree's part of it
    &["requires", "store"],              // Mercurial and Sapling
    &["format", "db", "hooks", "locks"], // a Subversion repository
    &["wc.db", "pristine"],              // and its working copy
    &["op_heads", "op_store"],           // Jujutsu
    &["branch-format", "branch-lock"],   // Breezy
    &["CVSROOT"],
];

/// How the files begin that a version control system rewrites when it is only asked for the status.
const STATUS_CACHES: &[&str] = &["dirstate", "fsmonitor", "index", "sharedindex", "wc.db"];

/// Where agents keep transcripts when their home is in the project.
const TRANSCRIPT_PLACES: &[&str] = &[
    ".aider.chat.history.md",
    ".aider.input.history",
    ".claude/projects",
    ".codex/sessions",
    ".pi/agent/sessions",
    ".pi/sessions",
];

pub(super) fn is_cache_name(name: &[u8]) -> bool {
    CACHES.iter().any(|cache| cache.as_bytes() == name)
}

/// Whether a tool has marked a folder with these entries as wholly its own, as Cargo does `target`.
/// A virtual environment that was made beside source is not.
pub(super) fn is_marked_as_cache<'a>(names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let has = |marker: &[u8]| names.clone().any(|name| name == marker);
    if has(b"pyvenv.cfg") {
        names.clone().all(|name| ENVIRONMENT_PARTS.iter().any(|part| part.as_bytes() == name))
    } else {
        has(b"CACHEDIR.TAG")
    }
}

/// Whether this name belongs to a version control system.
pub fn is_store_name(name: &[u8]) -> bool {
    STORE_NAMES.iter().any(|store| name.eq_ignore_ascii_case(store.as_bytes()))
        || name.ends_with(b".fossil")
}

/// Whether a folder that `has` these entries is a version control store.
pub fn is_store(has: impl Fn(&str) -> bool) -> bool {
    STORE_LAYOUTS.iter().any(|layout| layout.iter().all(|name| has(name)))
}

pub(super) fn is_status_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    STATUS_CACHES.iter().any(|start| name.starts_with(start))
}

/// Whether an agent keeps its sessions at `path`, whose last part is `name`.
pub(super) fn is_transcript(path: &Path, name: &[u8]) -> bool {
    let is_place = |place: &&str| place.as_bytes().ends_with(name) && path.ends_with(place);
    TRANSCRIPT_PLACES.iter().any(is_place) || is_pi_session_name(name)
}

/// Pi names a session after its start and its id, in whichever folder it is told to use.
fn is_pi_session_name(name: &[u8]) -> bool {
    const START: &[u8] = b"0000-00-00T00-00-00-000Z_";
    let fits = |(byte, shape): (&u8, &u8)| byte == shape || *shape == b'0' && byte.is_ascii_digit();
    name.ends_with(b".jsonl") && name.len() > START.len() && name.iter().zip(START).all(fits)
}
