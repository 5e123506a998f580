//! Noticing that a check in a copy has read the real project's code after all.

use std::path::{Path, PathBuf};

/// Set on some files of a project. Only Linux has them.
pub(crate) struct Tripwire {
    #[cfg(target_os = "linux")]
    events: std::os::fd::OwnedFd,
    /// Each watched folder, and how the names begin that count there.
    #[cfg(target_os = "linux")]
    names: Vec<(i32, String)>,
}

#[cfg(target_os = "linux")]
impl Tripwire {
    /// `None` if the system cannot watch them.
    pub fn set(root: &Path, files: &[PathBuf]) -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        let (events, mut names) =
            (init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?, Vec::new());
        for file in files.iter().map(|file| root.join(file)).filter(|file| file.is_file()) {
            let text = |part: Option<&std::ffi::OsStr>| {
                part.unwrap_or_default().to_string_lossy().into_owned()
            };
            names.push((
                add_watch(&events, file.with_file_name(""), WatchFlags::OPEN).ok()?,
                text(file.file_name()),
            ));
            // Python opens only its bytecode, if that is current.
            if let Ok(cache) =
                add_watch(&events, file.with_file_name("__pycache__"), WatchFlags::OPEN)
            {
                names.push((cache, text(file.file_stem()) + "."));
            }
        }
        Some(Self { events, names })
    }

    pub fn is_tripped(&self) -> bool {
        use rustix::fs::inotify::{ReadFlags, Reader};
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut reader = Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| name.to_string_lossy()).unwrap_or_default();
            let counts =
                |(folder, start): &(i32, String)| *folder == event.wd() && name.starts_with(start);
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) || self.names.iter().any(counts) {
                return true;
            }
        }
        false
    }
}

#[cfg(not(target_os = "linux"))]
impl Tripwire {
    pub fn set(_root: &Path, _files: &[PathBuf]) -> Option<Self> {
        None
    }

    pub fn is_tripped(&self) -> bool {
        true
    }
}
