//! What is known of a file besides its contents.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xattr::FileExt;

const SECOND: i64 = 1_000_000_000;
/// The longest tick of a file system that keeps fractions of a second, with room to spare.
const FINE_TICK: i64 = SECOND / 20;
/// The same for one that does not.
const COARSE_TICK: i64 = 3 * SECOND;
pub(super) const PERMISSION_BITS: u32 = 0o7777;

/// The system gives these to each new file, and would not take old ones back.
const SYSTEM_ATTRIBUTES: [&str; 5] =
    ["com.apple.macl", "com.apple.provenance", "security.evm", "security.ima", "security.selinux"];

/// The metadata that changes when a file does. Times are nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of stat(2)")]
pub struct Stat {
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
    pub mode: u32,
    pub owner: u32,
    pub group: u32,
    pub links: u32,
}

impl Stat {
    /// The part of `metadata` that matters.
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.size(),
            inode: metadata.ino(),
            modified: stamp(metadata.mtime(), metadata.mtime_nsec()),
            changed: stamp(metadata.ctime(), metadata.ctime_nsec()),
            mode: metadata.mode() & PERMISSION_BITS,
            owner: metadata.uid(),
            group: metadata.gid(),
            // A folder's count is that of its subfolders.
            links: if metadata.is_dir() {
                1
            } else {
                metadata.nlink().try_into().unwrap_or(u32::MAX)
            },
        }
    }

    /// Whether any write after `moment` is sure to leave other timestamps than these.
    pub fn settled_by(&self, moment: i64) -> bool {
        let tick = if self.changed % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
        self.modified.max(self.changed).saturating_add(tick) < moment
    }

    /// Whether anything may have been done to the file after `moment`.
    pub(crate) fn touched_after(&self, moment: i64) -> bool {
        may_be_after(self.changed, moment)
    }

    /// Whether `other` is this file with the same contents, under whatever name.
    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.inode, self.size, self.modified) == (other.inode, other.size, other.modified)
    }
}

pub(super) fn stamp(seconds: i64, nanos: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(nanos)
}

/// A file system that keeps whole seconds rounds its `stamp` down.
pub(super) fn may_be_after(stamp: i64, moment: i64) -> bool {
    stamp.saturating_add(if stamp % SECOND == 0 { COARSE_TICK } else { 0 }) > moment
}

/// `time` as a [`Stat`] has it.
pub fn nanos(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_nanos()).unwrap_or(i64::MAX)
}

/// Waits until a write is stamped later than `moment`. The clock for that lags by a few milliseconds.
pub fn wait_for_stamps_after(moment: i64) {
    #[cfg(target_os = "linux")]
    for _ in 0..FINE_TICK / 1_000_000 {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
        if stamp(now.tv_sec, now.tv_nsec) > moment {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = moment;
}

/// A file's metadata and extended attributes, among which Linux keeps its access list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    /// Its metadata.
    pub stat: Stat,
    /// Sorted by name.
    pub attributes: Vec<(OsString, Vec<u8>)>,
}

impl From<Stat> for Details {
    fn from(stat: Stat) -> Self {
        Self { stat, attributes: Vec::new() }
    }
}

impl Details {
    /// Those of an open file or folder.
    pub fn of(file: &File, stat: Stat) -> Self {
        Self::gather(stat, file.list_xattr(), |name| file.get_xattr(name))
    }

    pub(super) fn at(path: &Path, stat: Stat) -> Self {
        Self::gather(stat, xattr::list(path), |name| xattr::get(path, name))
    }

    fn gather(
        stat: Stat,
        names: std::io::Result<xattr::XAttrs>,
        value: impl Fn(&OsString) -> std::io::Result<Option<Vec<u8>>>,
    ) -> Self {
        let names = names
            .into_iter()
            .flatten()
            .filter(|name| !SYSTEM_ATTRIBUTES.iter().any(|it| name == it));
        let mut attributes: Vec<_> =
            names.filter_map(|name| Some((name.clone(), value(&name).ok()??))).collect();
        attributes.sort();
        Self { stat, attributes }
    }

    /// Whether the owner, the group and the attributes are the same.
    pub fn same_access(&self, other: &Self) -> bool {
        (self.stat.owner, self.stat.group) == (other.stat.owner, other.stat.group)
            && self.attributes == other.attributes
    }

    /// Whether `later` has lost nothing: neither its access, nor its tie to other hard links.
    pub fn live_on_in(&self, later: &Self) -> bool {
        self.same_access(later) && (self.stat.links <= 1 || self.stat.inode == later.stat.inode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_at(time: i64) -> Stat {
        Stat { modified: time, changed: time, ..Stat::default() }
    }

    #[test]
    fn metadata_proves_nothing_within_a_tick_of_the_scan() {
        let fine = 100 * SECOND + 1;
        assert!(!written_at(fine).settled_by(fine + SECOND / 100));
        assert!(written_at(fine).settled_by(fine + SECOND));

        let coarse = 100 * SECOND;
        assert!(!written_at(coarse).settled_by(coarse + 2 * SECOND));
        assert!(written_at(coarse).settled_by(coarse + 4 * SECOND));
        assert!(written_at(coarse).touched_after(coarse + SECOND));
    }
}
