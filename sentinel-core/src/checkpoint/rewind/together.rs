//! Files that make sense only together. A rewind puts back all of them, or leaves all.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Omission, Stat, State, is_store};

use super::files::Files;
use super::listings::Listings;
use super::plan::Plan;
use super::reason::Reason;
use super::writers::Writers;
use crate::checkpoint::store::manifest::Manifest;

/// SQLite builds this again from the log.
const SHARED_MEMORY: &str = "-shm";
/// What SQLite and DuckDB add to a database's name for the files beside it.
const SIDECARS: [&str; 4] = ["-wal", "-journal", ".wal", SHARED_MEMORY];

/// The entries by which a folder is known to be one database.
const DATABASE_LAYOUTS: &[&[&str]] = &[
    &["PG_VERSION", "base"],         // PostgreSQL
    &["ibdata1"],                    // MySQL and MariaDB
    &["WiredTiger"],                 // MongoDB
    &["CURRENT", "LOCK"],            // LevelDB and RocksDB
    &["data.mdb", "lock.mdb"],       // LMDB
    &["appendonly.aof.manifest"],    // Redis
    &["KEYREGISTRY", "MANIFEST"],    // Badger
    &["service.properties", "seg0"], // Derby
];

/// The folders that hold any of `paths`, outermost first.
fn folders_of<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    for path in paths {
        for folder in path.ancestors().skip(1) {
            if folders.contains(folder) {
                break;
            }
            folders.insert(folder.to_owned());
        }
    }
    folders
}

/// History is never rewound. A scan knows most stores, but not one that the run made of a folder.
pub fn leave_stores(plan: &mut Plan, listings: &mut Listings<'_>) {
    for folder in folders_of(plan.moves.keys()) {
        if listings
            .of(&folder)
            .is_some_and(|names| is_store(|name| names.contains(OsStr::new(name))))
        {
            plan.moves.retain(|path, _| !path.starts_with(&folder));
            plan.left.retain(|path, _| !path.starts_with(&folder));
            let named = if folder.file_name().is_some() { folder } else { ".".into() };
            plan.left.insert(named, Reason::Unrecorded(Omission::Git));
        }
    }
}

pub struct Databases<'a, 'b> {
    pub checkpoint: &'a Manifest,
    pub files: &'a Files<'b>,
    pub listings: &'a mut Listings<'b>,
    pub writers: &'a Writers,
}

impl Databases<'_, '_> {
    /// Leaves each database of which some part cannot go back, and tells the plan of the others.
    pub fn keep_whole(&mut self, plan: &mut Plan) {
        for members in databases(self.checkpoint, self.listings, plan.moves.keys()) {
            let (moving, staying): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|it| plan.moves.contains_key(it));
            if staying.iter().all(|member| self.fits_the_old_state(member, plan)) {
                plan.groups.push(moving);
            } else {
                moving.into_iter().for_each(|member| plan.leave(member, Reason::Together));
            }
        }
    }

    /// Whether a file that the plan does not touch can stay beside the old state of the others.
    fn fits_the_old_state(&self, path: &Path, plan: &Plan) -> bool {
        let now = self.files.metadata(path).ok().map(|it| Stat::of(&it));
        let is_empty = now.is_none_or(|stat| stat.size == 0);
        if self.writers.hold(path, now) {
            return false;
        }
        match self.checkpoint.entries.get(path) {
            _ if is_rebuilt(path) => true,
            Some(_) if !plan.left.contains_key(path) => true,
            Some(entry) => {
                is_empty
                    && (entry.before == State::Absent
                        || entry.old.as_ref().is_some_and(|it| it.stat.size == 0))
            }
            None if self.checkpoint.foreign.contains(path) => false,
            None => is_empty || now.is_some_and(|stat| stat.modified <= self.checkpoint.began),
        }
    }
}

/// The files of each database near `paths`, whether they are there now or were before.
pub fn databases<'a>(
    checkpoint: &Manifest,
    listings: &mut Listings<'_>,
    paths: impl Iterator<Item = &'a PathBuf>,
) -> Vec<BTreeSet<PathBuf>> {
    let (mut databases, mut main_files) = (Vec::new(), BTreeSet::new());
    main_files.extend(
        checkpoint.entries.keys().chain(&checkpoint.foreign).filter_map(|it| main_file(it)),
    );
    for folder in folders_of(paths) {
        let names = listings.of(&folder).into_iter().flatten();
        main_files
            .extend(names.filter_map(|name| main_file(name.as_ref())).map(|it| folder.join(it)));

        let mut has = |name: &&str| {
            listings.has(&folder, name) || checkpoint.entries.contains_key(&folder.join(name))
        };
        if folder.file_name().is_some()
            && DATABASE_LAYOUTS.iter().any(|layout| layout.iter().all(&mut has))
        {
            let recorded = checkpoint.entries_in(&folder).map(|(path, _)| path);
            let foreign = checkpoint.foreign.iter().filter(|it| it.starts_with(&folder));
            databases.push(
                recorded.chain(foreign).cloned().chain(listings.files_below(&folder)).collect(),
            );
        }
    }
    for main in main_files {
        let beside = SIDECARS
            .map(|ending| [main.as_os_str(), ending.as_ref()].join("".as_ref() as &OsStr).into());
        databases.push(beside.into_iter().chain([main]).collect());
    }
    databases
}

/// Whether the database makes this file anew, whatever it holds.
pub fn is_rebuilt(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(SHARED_MEMORY.as_bytes())
}

/// The database that `path` would be a sidecar of.
fn main_file(path: &Path) -> Option<PathBuf> {
    let bytes = path.as_os_str().as_bytes();
    let main = SIDECARS.iter().find_map(|ending| bytes.strip_suffix(ending.as_bytes()))?;
    (!main.is_empty() && !main.ends_with(b"/")).then(|| OsStr::from_bytes(main).into())
}
