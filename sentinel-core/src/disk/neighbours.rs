//! Noticing that a check in a copy has looked for something that lies beside the real project.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::elsewhere::entries;
use crate::weakening::files::part_of;

/// Links beside a copy that have the neighbours' names and lead nowhere. A failed lookup raises no
/// event that could be watched, but following a link sets its access time.
pub(crate) struct Neighbours(Vec<PathBuf>);

impl Neighbours {
    pub fn stand_in(root: &Path, copy: &Path) -> Self {
        let never = Timespec { tv_sec: 0, tv_nsec: 0 };
        let times = Timestamps { last_access: never, last_modification: never };
        let stand_in = |neighbour: PathBuf| {
            let name = neighbour.file_name()?;
            // Tools look upwards for their settings, whether or not a test needs them.
            let is_settings = name.as_encoded_bytes().starts_with(b".")
                || neighbour.is_file() && is_manifest(Path::new(name));
            let link = Some(copy.with_file_name(name)).filter(|_| !is_settings)?;
            symlink(format!(".made-{}", name.display()), &link).ok()?;
            utimensat(CWD, &link, &times, AtFlags::SYMLINK_NOFOLLOW).ok().map(|()| link)
        };
        let all = root.parent().map(entries).unwrap_or_default();
        Self(all.into_iter().filter_map(stand_in).collect())
    }

    /// A file that the check has made for itself, such as a log, was not missed.
    pub fn were_missed(&self) -> bool {
        let was_followed = |link: &PathBuf| link.symlink_metadata().is_ok_and(|it| it.atime() != 0);
        self.0.iter().any(|link| was_followed(link) && !link.exists())
    }
}

fn is_manifest(name: &Path) -> bool {
    part_of(name).is_some() || name.to_string_lossy().contains("config")
}
