//! A checkpoint's record as it is stored: one line of JSON, then the hash of that line.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use host_core::scan::{Details, Digest, Omission, Stat, State};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Lock};
use super::manifest::{Entry, Manifest, Marks};
use crate::DiskError;
use crate::checkpoint::{CheckpointError, CheckpointId};
use crate::project::{At, write_durably};

/// Version 1 lacks the fields that have defaults.
const VERSION: u32 = 2;
const OMISSIONS: [(Omission, &str); 9] = [
    (Omission::Ignored, "ignored"),
    (Omission::Git, "git"),
    (Omission::TooLarge, "too-large"),
    (Omission::Unreadable, "unreadable"),
    (Omission::Special, "special"),
    (Omission::Narrowed, "narrowed"),
    (Omission::Late, "late"),
    (Omission::Cache, "cache"),
    (Omission::Changing, "changing"),
];

impl Manifest {
    pub fn load(layout: &Layout, id: CheckpointId) -> Result<Self, CheckpointError> {
        let path = layout.manifest(id);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(CheckpointError::NotFound(id))?
            }
            read => read.at(&path)?,
        };
        decode(&bytes).ok_or(CheckpointError::Damaged { id, path })
    }

    pub fn save(&self, layout: &Layout, _: &Lock, id: CheckpointId) -> Result<(), DiskError> {
        let path = layout.manifest(id);
        write_durably(&path, &layout.scratch, encode(self).at(&path)?.as_bytes())
    }
}

pub fn encode(manifest: &Manifest) -> serde_json::Result<String> {
    let paths = |set: &BTreeSet<PathBuf>| set.iter().map(|it| escape(it.as_os_str())).collect();
    let entries = manifest.entries.iter().map(|(path, entry)| StoredEntry {
        path: escape(path.as_os_str()),
        before: encode_state(&entry.before),
        after: encode_state(&entry.after),
        old: entry.old.as_ref().map(encode_details),
        new: entry.new.as_ref().map(encode_details),
        lost_entries: entry.lost_entries.map(|why| encode_omission(why).to_owned()),
        marks: entry.marks,
    });
    let touched = manifest.touched.iter();
    let json = serde_json::to_string(&Stored {
        version: VERSION,
        at_seconds: manifest.at.as_secs(),
        began: Some(manifest.began),
        label: manifest.label.clone(),
        session: manifest.session.clone(),
        rewind_of: manifest.rewind_of.map(|id| id.0),
        in_part: manifest.in_part,
        head: manifest.head.clone(),
        entries: entries.collect(),
        foreign: paths(&manifest.foreign),
        outside: paths(&manifest.outside),
        touched: touched
            .map(|(it, why)| (escape(it.as_os_str()), encode_omission(*why).into()))
            .collect(),
        moved_head: manifest.moved_head,
        lost_data: manifest.lost_data,
        surveyed: manifest.surveyed,
        incomplete: manifest.incomplete,
        removed_root: manifest.removed_root,
    })?;
    Ok(format!("{json}\n{}\n", Digest::of(json.as_bytes())))
}

pub fn decode(bytes: &[u8]) -> Option<Manifest> {
    let (json, checksum) = str::from_utf8(bytes).ok()?.trim_end().split_once('\n')?;
    if Digest::of(json.as_bytes()).to_string() != checksum {
        return None;
    }
    let stored = serde_json::from_str(json).ok().filter(|it: &Stored| it.version <= VERSION)?;
    let path = |text: &String| unescape(text).map(PathBuf::from);
    let entry = |stored: StoredEntry| {
        let entry = Entry {
            before: decode_state(&stored.before)?,
            after: decode_state(&stored.after)?,
            old: stored.old.and_then(decode_details),
            new: stored.new.and_then(decode_details),
            lost_entries: stored.lost_entries.as_deref().map(decode_omission),
            marks: stored.marks,
        };
        Some((path(&stored.path).filter(|it| is_inside(it))?, entry))
    };
    let touched = |(folder, why): &(String, String)| Some((path(folder)?, decode_omission(why)));
    let at = Duration::from_secs(stored.at_seconds);
    Some(Manifest {
        at,
        began: stored.began.unwrap_or(at.as_nanos().try_into().unwrap_or(i64::MAX)),
        label: stored.label,
        session: stored.session,
        rewind_of: stored.rewind_of.map(CheckpointId),
        in_part: stored.in_part,
        head: stored.head,
        entries: stored.entries.into_iter().map(entry).collect::<Option<_>>()?,
        foreign: stored.foreign.iter().map(path).collect::<Option<_>>()?,
        outside: stored.outside.iter().map(path).collect::<Option<_>>()?,
        touched: stored.touched.iter().map(touched).collect::<Option<_>>()?,
        moved_head: stored.moved_head,
        lost_data: stored.lost_data,
        surveyed: stored.surveyed,
        incomplete: stored.incomplete,
        removed_root: stored.removed_root,
    })
}

fn is_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|it| matches!(it, Component::Normal(_)))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: u32,
    at_seconds: u64,
    began: Option<i64>,
    label: String,
    session: Option<String>,
    rewind_of: Option<u64>,
    #[serde(default)]
    in_part: bool,
    head: Option<String>,
    entries: Vec<StoredEntry>,
    foreign: Vec<String>,
    outside: Vec<String>,
    #[serde(default)]
    touched: Vec<(String, String)>,
    #[serde(default)]
    moved_head: bool,
    #[serde(default)]
    lost_data: bool,
    #[serde(default)]
    surveyed: bool,
    #[serde(default)]
    incomplete: bool,
    removed_root: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredEntry {
    path: String,
    before: String,
    after: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<StoredDetails>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<StoredDetails>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_entries: Option<String>,
    #[serde(flatten)]
    marks: Marks,
}

/// Owner, group, size, time of modification, inode, number of links, and attributes.
type StoredDetails = (u32, u32, u64, i64, u64, u32, Vec<(String, String)>);

fn encode_details(Details { stat, attributes }: &Details) -> StoredDetails {
    let attributes =
        attributes.iter().map(|(name, value)| (escape(name), escape(OsStr::from_bytes(value))));
    (stat.owner, stat.group, stat.size, stat.modified, stat.inode, stat.links, attributes.collect())
}

fn decode_details(stored: StoredDetails) -> Option<Details> {
    let (owner, group, size, modified, inode, links, attributes) = stored;
    let attribute =
        |(name, value): &(String, String)| Some((unescape(name)?, unescape(value)?.into_vec()));
    Some(Details {
        stat: Stat { owner, group, size, modified, inode, links, ..Stat::default() },
        attributes: attributes.iter().map(attribute).collect::<Option<_>>()?,
    })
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
