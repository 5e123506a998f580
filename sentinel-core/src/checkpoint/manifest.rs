//! A checkpoint's record: one line of JSON, then the hash of that line.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::scan::{Digest, Omission, State};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Lock};
use super::{Checkpoint, CheckpointError, CheckpointId};
use crate::DiskError;
use crate::project::{At, write_durably};

const VERSION: u32 = 1;
const OMISSIONS: [(Omission, &str); 7] = [
    (Omission::Ignored, "ignored"),
    (Omission::Git, "git"),
    (Omission::TooLarge, "too-large"),
    (Omission::Unreadable, "unreadable"),
    (Omission::Special, "special"),
    (Omission::Narrowed, "narrowed"),
    (Omission::Late, "late"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Manifest {
    /// Since the Unix epoch.
    pub at: Duration,
    pub label: String,
    pub session: Option<String>,
    pub rewind_of: Option<CheckpointId>,
    pub head: Option<String>,
    pub entries: BTreeMap<PathBuf, Entry>,
    /// Files that something else changed while the run was open.
    pub foreign: BTreeSet<PathBuf>,
    /// Files outside the project that the run wrote.
    pub outside: BTreeSet<PathBuf>,
}

/// What the run did to one path.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub before: State,
    pub after: State,
    /// Something else changed it between two of the run's changes, so `after` holds that work too.
    pub mixed: bool,
    /// It changed while only a background process of the run can have written, or someone else did.
    pub background: bool,
    /// It may have been moved here from an uncovered place, and so be the only copy.
    pub moved_in: bool,
    /// It was a folder with entries that were not recorded.
    pub lost_entries: Option<Omission>,
}

impl Entry {
    pub fn new(before: State, after: State) -> Self {
        Self { before, after, mixed: false, background: false, moved_in: false, lost_entries: None }
    }
}

pub(super) fn is_file(state: &State) -> bool {
    matches!(state, State::File { .. } | State::Link(_))
}

pub(super) fn is_folder(state: &State) -> bool {
    matches!(state, State::Folder { .. })
}

pub(super) fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

impl Manifest {
    pub fn load(layout: &Layout, id: CheckpointId) -> Result<Self, CheckpointError> {
        let path = layout.manifest(id);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(CheckpointError::NotFound(id))?
            }
            read => read.at(&path)?,
        };
        Self::decode(&bytes).ok_or(CheckpointError::Damaged { id, path })
    }

    pub fn save(&self, layout: &Layout, _: &Lock, id: CheckpointId) -> Result<(), DiskError> {
        let path = layout.manifest(id);
        let json = serde_json::to_string(&self.stored()).at(&path)?;
        let text = format!("{json}\n{}\n", Digest::of(json.as_bytes()));
        write_durably(&path, &layout.scratch, text.as_bytes())
    }

    /// The contents that a rewind would need.
    pub fn digests(&self) -> impl Iterator<Item = Digest> {
        self.entries.values().filter_map(|entry| match entry.before {
            State::File { digest, .. } => Some(digest),
            _ => None,
        })
    }

    pub fn describe(self, id: CheckpointId) -> Checkpoint {
        let only_folder = |it: &Entry| {
            [&it.before, &it.after].into_iter().all(|it| is_folder(it) || *it == State::Absent)
        };
        let files = self.entries.into_iter().filter(|(_, entry)| !only_folder(entry));
        Checkpoint {
            id,
            at: SystemTime::UNIX_EPOCH.checked_add(self.at).unwrap_or(SystemTime::UNIX_EPOCH),
            label: self.label,
            session: self.session,
            rewind_of: self.rewind_of,
            files: files.map(|(path, _)| path).collect(),
            damaged: false,
        }
    }

    fn stored(&self) -> Stored {
        let paths = |set: &BTreeSet<PathBuf>| set.iter().map(|it| escape(it.as_os_str())).collect();
        let entries = self.entries.iter().map(|(path, entry)| StoredEntry {
            path: escape(path.as_os_str()),
            before: encode_state(&entry.before),
            after: encode_state(&entry.after),
            mixed: entry.mixed,
            background: entry.background,
            moved_in: entry.moved_in,
            lost_entries: entry.lost_entries.map(|why| encode_omission(why).to_owned()),
        });
        Stored {
            version: VERSION,
            at_seconds: self.at.as_secs(),
            label: self.label.clone(),
            session: self.session.clone(),
            rewind_of: self.rewind_of.map(|id| id.0),
            head: self.head.clone(),
            entries: entries.collect(),
            foreign: paths(&self.foreign),
            outside: paths(&self.outside),
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (json, checksum) = str::from_utf8(bytes).ok()?.trim_end().split_once('\n')?;
        if Digest::of(json.as_bytes()).to_string() != checksum {
            return None;
        }
        let stored = serde_json::from_str(json).ok().filter(|it: &Stored| it.version == VERSION)?;
        let paths = |list: Vec<String>| -> Option<_> {
            list.iter().map(|it| unescape(it).map(PathBuf::from)).collect()
        };
        let entry = |entry: &StoredEntry| {
            let path = Some(PathBuf::from(unescape(&entry.path)?)).filter(|it| is_inside(it))?;
            let (before, after) = (decode_state(&entry.before)?, decode_state(&entry.after)?);
            let lost_entries = entry.lost_entries.as_deref().map(decode_omission);
            let (mixed, background, moved_in) = (entry.mixed, entry.background, entry.moved_in);
            Some((path, Entry { before, after, mixed, background, moved_in, lost_entries }))
        };
        Some(Self {
            at: Duration::from_secs(stored.at_seconds),
            label: stored.label,
            session: stored.session,
            rewind_of: stored.rewind_of.map(CheckpointId),
            head: stored.head,
            entries: stored.entries.iter().map(entry).collect::<Option<_>>()?,
            foreign: paths(stored.foreign)?,
            outside: paths(stored.outside)?,
        })
    }
}

fn is_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|it| matches!(it, Component::Normal(_)))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: u32,
    at_seconds: u64,
    label: String,
    session: Option<String>,
    rewind_of: Option<u64>,
    head: Option<String>,
    entries: Vec<StoredEntry>,
    foreign: Vec<String>,
    outside: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredEntry {
    path: String,
    before: String,
    after: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    mixed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    background: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    moved_in: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lost_entries: Option<String>,
}

fn encode_state(state: &State) -> String {
    match state {
        State::Absent => "absent".to_owned(),
        State::File { digest, mode } => format!("file {mode:o} {digest}"),
        State::Link(target) => format!("link {}", escape(target)),
        State::Folder { mode } => format!("folder {mode:o}"),
        State::Unrecorded(why) => format!("unrecorded {}", encode_omission(*why)),
        _ => "unrecorded unreadable".to_owned(),
    }
}

fn decode_state(text: &str) -> Option<State> {
    let mode = |octal| u32::from_str_radix(octal, 8).ok();
    Some(match text.split_once(' ').unwrap_or((text, "")) {
        ("absent", "") => State::Absent,
        ("file", rest) => {
            let (octal, hex) = rest.split_once(' ')?;
            let bytes = hex.as_bytes().chunks(2).map(hex_byte).collect::<Option<Vec<_>>>()?;
            State::File { digest: Digest(bytes.try_into().ok()?), mode: mode(octal)? }
        }
        ("link", target) => State::Link(unescape(target)?),
        ("folder", octal) => State::Folder { mode: mode(octal)? },
        ("unrecorded", why) => State::Unrecorded(decode_omission(why)),
        _ => return None,
    })
}

fn encode_omission(why: Omission) -> &'static str {
    OMISSIONS.iter().find(|(known, _)| *known == why).map_or("unreadable", |(_, name)| name)
}

fn decode_omission(name: &str) -> Omission {
    OMISSIONS.iter().find(|(_, known)| *known == name).map_or(Omission::Unreadable, |(why, _)| *why)
}

/// A name as text: `%` and the bytes that are not UTF-8 become `%XX`.
fn escape(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(&chunk.valid().replace('%', "%25"));
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}

fn unescape(text: &str) -> Option<OsString> {
    let mut parts = text.as_bytes().split(|byte| *byte == b'%');
    let mut bytes = parts.next()?.to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(hex_byte(hex)?);
        bytes.extend(rest);
    }
    Some(OsString::from_vec(bytes))
}

fn hex_byte(digits: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
