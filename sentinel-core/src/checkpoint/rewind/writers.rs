//! The project's files that a live process is writing. It would go on writing to the replaced file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use host_core::scan::Stat;

#[derive(Default)]
pub struct Writers {
    /// Relative to the root.
    paths: HashSet<PathBuf>,
    /// Locks show even for the processes of other users.
    locked_inodes: HashSet<u64>,
}

impl Writers {
    pub fn hold(&self, path: &Path, stat: Option<Stat>) -> bool {
        self.paths.contains(path) || stat.is_some_and(|it| self.locked_inodes.contains(&it.inode))
    }

    fn note(&mut self, root: &Path, file: &Path) {
        self.paths.extend(file.strip_prefix(root).map(Path::to_owned));
    }

    #[cfg(target_os = "linux")]
    pub fn under(root: &Path) -> Self {
        use std::fs;
        use std::os::unix::fs::MetadataExt;

        let entries = |folder: &Path| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
        };
        let text =
            |file: &Path| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
        let is_process = |folder: &PathBuf| {
            folder.file_name().is_some_and(|it| it.to_string_lossy().parse::<u32>().is_ok())
        };

        let mut writers = Self::default();
        for process in entries(Path::new("/proc")).filter(is_process) {
            for descriptor in entries(&process.join("fd")) {
                // The link's own mode says how the file was opened.
                if let Ok(file) = fs::read_link(&descriptor)
                    && file.starts_with(root)
                    && descriptor.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
                {
                    writers.note(root, &file);
                }
            }
            for mapping in text(&process.join("maps")).lines().filter(|it| it.contains(" rw-s ")) {
                mapping
                    .find('/')
                    .into_iter()
                    .for_each(|at| writers.note(root, mapping[at..].as_ref()));
            }
        }
        let device = root.metadata().map_or(0, |it| it.dev());
        let device =
            format!("{:02x}:{:02x}:", rustix::fs::major(device), rustix::fs::minor(device));
        let inode = |word: &str| word.strip_prefix(&device)?.parse::<u64>().ok();
        writers.locked_inodes =
            text(Path::new("/proc/locks")).split_whitespace().filter_map(inode).collect();
        writers
    }

    #[cfg(not(target_os = "linux"))]
    pub fn under(root: &Path) -> Self {
        // One field to a line: `a` is how a file is open, and the next `n` its name.
        let listing = std::process::Command::new("/usr/sbin/lsof").args(["-nPbw", "-Fan"]).output();
        let listing = listing.map(|it| it.stdout).unwrap_or_default();
        let (mut writers, mut is_writable) = (Self::default(), false);
        for line in String::from_utf8_lossy(&listing).lines() {
            match line.split_at_checked(1) {
                Some(("a", access)) => is_writable = matches!(access, "w" | "u"),
                Some(("n", file)) if is_writable => writers.note(root, file.as_ref()),
                _ => {}
            }
        }
        writers
    }
}
