//! The system's word on which paths have changed. It is only a shortcut: in any doubt, it gives none.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::local::is_local;
use super::rules::IGNORE_FILES;
use crate::sync::lock;

const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";
/// The user's editor needs watches too.
const SHARE_OF_WATCHES: usize = 4;
/// Looking at more paths one by one is no faster than a walk.
const MAX_PATHS: usize = 5_000;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) struct Events {
    queue: OwnedFd,
    /// Each watch's folder, relative to the root. `None` once a folder could not be watched.
    watches: Mutex<Option<HashMap<i32, PathBuf>>>,
    max_watches: usize,
    /// What has changed since the last scan of everything. `None` if that is not known.
    pending: Option<HashSet<PathBuf>>,
}

impl Events {
    pub fn new() -> Option<Self> {
        let limit: usize = std::fs::read_to_string(WATCH_LIMIT).ok()?.trim().parse().ok()?;
        Some(Self {
            queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            watches: Mutex::new(Some(HashMap::new())),
            max_watches: limit / SHARE_OF_WATCHES,
            pending: None,
        })
    }

    /// Call it before the folder is listed, so that no change falls between the two.
    pub fn watch(&self, folder: &Path, relative: &Path) {
        let changes = WatchFlags::ATTRIB | WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let only_folders = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        let added = inotify::add_watch(&self.queue, folder, changes | names | only_folders);
        let is_local = || is_local(rustix::fs::statfs(folder));
        let mut watches = lock(&self.watches);
        let Some(known) = watches.as_mut() else { return };
        match added {
            // A folder that has moved keeps its watch.
            Ok(watch)
                if known.contains_key(&watch) || known.len() < self.max_watches && is_local() =>
            {
                known.insert(watch, relative.to_owned());
            }
            // It cannot be listed either, and its parent will tell when that changes.
            Err(Errno::ACCESS | Errno::NOENT | Errno::NOTDIR) => {}
            _ => *watches = None,
        }
    }

    /// Whether some folder is not watched, so that these events are of no further use.
    pub fn is_spent(&self) -> bool {
        lock(&self.watches).is_none()
    }

    /// The paths that have changed since [`caught_up`](Self::caught_up). An event is queued before
    /// the call that causes it returns, so those of a command that has ended are all here.
    pub fn take(&mut self) -> Option<HashSet<PathBuf>> {
        let mut pending = self.pending.take();
        let mut buffer = vec![MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut watches = lock(&self.watches);
        let watches = watches.as_mut()?;
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(error) => return pending.filter(|_| error == Errno::AGAIN),
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            let changes_rules = name.is_some_and(|name| {
                name == ".git" && !event.events().contains(ReadFlags::ATTRIB)
                    || IGNORE_FILES.iter().any(|it| name == *it)
            });
            if changes_rules
                || event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT)
            {
                pending = None;
            } else if event.events().contains(ReadFlags::IGNORED) {
                watches.remove(&event.wd());
            } else if let (Some(paths), Some(folder), Some(name)) =
                (&mut pending, watches.get(&event.wd()), name)
            {
                paths.insert(folder.join(name));
            }
            pending.take_if(|paths| paths.len() > MAX_PATHS);
        }
    }

    /// A scan has seen all that was taken.
    pub fn caught_up(&mut self) {
        self.pending = Some(HashSet::new());
    }
}
