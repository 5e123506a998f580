//! Uncovered data that a run has removed or overwritten, and the new files that may be its only copy.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use host_core::scan::{Change, Details, Difference, Omission, Stat, State, Survey, Tree};

use crate::checkpoint::store::manifest::{Entry, Manifest};
use crate::products::{is_scratch, looks_generated};

/// Of more losses in one ignored folder, only the folder is named.
const MAX_NAMED: usize = 10;
/// When one of these is ignored and has been filled anew, it has been built again.
const BUILD_FOLDERS: &[&str] = &[
    ".cache", ".idea", ".vscode", "_build", "bin", "build", "coverage", "dist", "htmlcov", "obj",
    "out", "target",
];

/// An uncovered file whose contents are no longer where they were.
struct Loss<'a> {
    path: &'a Path,
    before: Stat,
    after: Option<Stat>,
    was_rebuilt: bool,
}

impl Loss<'_> {
    /// Whether nobody would think of keeping a copy.
    fn is_disposable(&self) -> bool {
        let is_log = self.path.extension().is_some_and(|it| it == "log");
        self.was_rebuilt || is_scratch(self.path) || (looks_generated(self.path) && !is_log)
    }

    /// A log or a database that is written in place still holds its data.
    fn has_gone(&self) -> bool {
        self.after.is_none_or(|now| now.inode != self.before.inode || now.size < self.before.size)
    }
}

/// Weighs what a scan has seen: single files, and folders of which there is no census.
pub fn weigh_changes(manifest: &mut Manifest, changes: &[Change]) {
    let stat = |details: &Option<Details>| details.as_ref().map(|it| it.stat);
    let mut losses = Vec::new();
    for change in changes {
        match (&change.before, change.lost_entries) {
            (_, Some(Omission::Ignored | Omission::Cache))
            | (State::Unrecorded(Omission::Special), _) => {}
            (_, Some(_)) | (State::Unrecorded(Omission::Git), _) => manifest.lost_data = true,
            (State::Unrecorded(_), None) => losses.extend(stat(&change.old).map(|before| Loss {
                path: &change.path,
                before,
                after: stat(&change.new),
                was_rebuilt: false,
            })),
            _ => {}
        }
    }
    weigh(manifest, &losses, []);
}

/// Records and weighs what has happened in the uncovered folders, apart from their `covered` files.
pub fn take_in_survey(manifest: &mut Manifest, survey: &Survey, covered: Option<&Tree>) {
    for (folder, why) in &survey.touched {
        if *why == Omission::Ignored {
            manifest.lost_data = true;
            name_loss(manifest, folder, None);
        } else if !is_named_as_lost(manifest, folder) {
            manifest.touched.insert(folder.clone(), *why);
        }
    }
    let mut losses = Vec::new();
    for (folder, differences) in &survey.counted {
        let unseen: Vec<_> =
            differences.iter().filter(|it| is_news(it, manifest, covered)).collect();
        let is_build_folder =
            folder.file_name().is_some_and(|it| BUILD_FOLDERS.iter().any(|known| it == *known));
        let was_rebuilt = is_build_folder && unseen.iter().any(|it| it.after.is_some());
        let lost: Vec<_> = unseen
            .iter()
            .filter_map(|it| {
                Some(Loss { path: &it.path, before: it.before?, after: it.after, was_rebuilt })
            })
            .collect();

        if lost.len() > MAX_NAMED {
            name_loss(manifest, folder, None);
        } else {
            lost.iter().for_each(|loss| name_loss(manifest, loss.path, Some(loss)));
        }
        if lost.len() < unseen.len() && !is_named_as_lost(manifest, folder) {
            manifest.touched.insert(folder.clone(), Omission::Ignored);
        }
        losses.extend(lost);
    }
    weigh(
        manifest,
        &losses,
        survey.counted.iter().flat_map(|(_, it)| it).filter_map(|it| it.after),
    );
}

/// Whether the checkpoint does not tell of this difference already.
fn is_news(difference: &Difference, manifest: &Manifest, covered: Option<&Tree>) -> bool {
    let Difference { path, before, after } = difference;
    if before.zip(*after).is_some_and(|(old, new)| old.is_same_file(&new) && old.mode == new.mode) {
        return false;
    }
    match manifest.entries.get(path) {
        // The file may have been covered only after a command had already changed it.
        Some(entry) => before.is_some_and(|before| {
            !entry.old.as_ref().is_some_and(|it| it.stat.is_same_file(&before))
        }),
        None => {
            covered
                .is_none_or(|tree| !matches!(tree.get(path), State::File { .. } | State::Link(_)))
                && !manifest.foreign.contains(path)
        }
    }
}

fn is_named_as_lost(manifest: &Manifest, path: &Path) -> bool {
    path.ancestors().any(|it| manifest.entries.get(it).is_some_and(|entry| entry.loss().is_some()))
}

fn name_loss(manifest: &mut Manifest, path: &Path, loss: Option<&Loss<'_>>) {
    if is_named_as_lost(manifest, path) {
        return;
    }
    let uncovered = State::Unrecorded(Omission::Ignored);
    let after =
        if loss.is_some_and(|it| it.after.is_none()) { State::Absent } else { uncovered.clone() };
    let (old, new) =
        (loss.map(|it| it.before.into()), loss.and_then(|it| it.after).map(Into::into));
    let entry = manifest.entries.entry(path.to_owned());
    entry.and_modify(|entry| entry.lost_entries = Some(Omission::Ignored)).or_insert(Entry {
        old,
        new,
        ..Entry::new(uncovered, after)
    });
}

fn weigh(manifest: &mut Manifest, losses: &[Loss<'_>], uncovered: impl IntoIterator<Item = Stat>) {
    if losses.is_empty() {
        return;
    }
    let identity = |stat: Stat| (stat.inode, stat.size, stat.modified);
    let written = manifest.entries.values().filter_map(|entry| Some(entry.new.as_ref()?.stat));
    let only_moved: HashSet<_> = written.chain(uncovered).map(identity).collect();

    // Among the many files of a build, a size alone would match by chance.
    let mut likenesses: HashSet<(u64, Option<&OsStr>)> = HashSet::new();
    for loss in
        losses.iter().filter(|it| it.before.size > 0 && !only_moved.contains(&identity(it.before)))
    {
        likenesses
            .insert((loss.before.size, loss.path.file_name().filter(|_| loss.is_disposable())));
        manifest.lost_data |= loss.has_gone() && !loss.is_disposable();
    }
    for (path, entry) in &mut manifest.entries {
        if let (State::Absent, State::File { .. }, Some(new)) =
            (&entry.before, &entry.after, &entry.new)
        {
            let is_like = |name| likenesses.contains(&(new.stat.size, name));
            entry.marks.moved_in |=
                !entry.marks.named && (is_like(None) || is_like(path.file_name()));
        }
    }
}
