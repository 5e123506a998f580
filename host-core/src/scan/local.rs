//! What may be relied on only where this kernel makes every change itself.

use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, StatFs, StatxFlags, StatxTimestamp};

use super::details::{PERMISSION_BITS, Stat, stamp};

/// btrfs, bcachefs, ext2 to ext4, F2FS, overlay, tmpfs, XFS and ZFS. Others, such as NFS, FUSE or a
/// folder shared with a virtual machine, can change without an event or a new time on the folder.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0x9123_683e,
    0xca45_1a4e,
    0xef53,
    0xf2f5_2010,
    0x794c_7630,
    0x0102_1994,
    0x5846_5342,
    0x2fc1_2fc1,
];

pub(super) fn is_local(system: rustix::io::Result<StatFs>) -> bool {
    system.is_ok_and(|it| LOCAL_FILE_SYSTEMS.contains(&(it.f_type as u32)))
}

/// Looks up files by name in `folder`, if its time is sure to change whenever its names do.
pub(super) fn files_in(folder: &Path) -> Option<impl Fn(&[u8]) -> Option<Stat>> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags, Mode::empty()).ok()?;
    is_local(rustix::fs::fstatfs(&folder)).then_some(move |name: &[u8]| {
        let found =
            rustix::fs::statx(&folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BASIC_STATS)
                .ok()?;
        let time = |time: StatxTimestamp| stamp(time.tv_sec, time.tv_nsec.into());
        Some(Stat {
            size: found.stx_size,
            inode: found.stx_ino,
            modified: time(found.stx_mtime),
            changed: time(found.stx_ctime),
            mode: u32::from(found.stx_mode) & PERMISSION_BITS,
            owner: found.stx_uid,
            group: found.stx_gid,
            links: found.stx_nlink,
        })
    })
}
