//! Figures for the sentinel engine: snapshots and rewinds against git, and pruning a flood.

mod support;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use sentinel_core::Project;
use sentinel_core::checkpoint::Store;
use support::{
    deckwatch, make_tree, median, peak_mb_of, report, report_ratio, shell, side_by_side, time,
};

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    pruning(scratch.path());
    snapshots(scratch.path());
    rewinding(scratch.path());
    large_file(scratch.path());
}

/// As a new process takes it: nothing is in memory, and the store is left tidy.
fn snapshot(root: &Path, state: &Path) {
    let mut recorder =
        Store::new(Project::open(root, state).unwrap(), Default::default()).recorder();
    recorder.begin("bench", SystemTime::now());
    recorder.snapshot().unwrap();
    recorder.finish().unwrap();
}

fn snapshots(scratch: &Path) {
    let [large, small, state, git_folder] =
        ["large", "small", "state", "git"].map(|it| scratch.join(it));
    make_tree(&large, 50_000);
    make_tree(&small, 5_000);
    let (folder, tree) = (git_folder.display(), large.display());
    shell(&format!("git init -q --bare '{folder}'; sync; sleep 1"));
    let git = || {
        shell(&format!(
            "export GIT_DIR='{folder}' GIT_WORK_TREE=.; cd '{tree}'; git add -A && git write-tree"
        ))
    };

    let first = |root: &Path| {
        let _ = fs::remove_dir_all(&state);
        time(|| snapshot(root, &state))
    };
    let (of_small, of_large): (Vec<Duration>, Vec<_>) =
        (0..5).map(|_| (first(&small), first(&large))).unzip();
    let (of_small, of_large) = (median(of_small), median(of_large));
    report_ratio("first snapshot of 50,000 files against 5,000", (of_large, of_small), 12.0);
    report_ratio("first snapshot of 50,000 files against git", (of_large, time(git)), 0.2);

    shell("sync");
    let edit = |name| fs::write(large.join(name), format!("{:?}", SystemTime::now())).unwrap();
    let ours = || {
        edit("d1/f100.rs");
        snapshot(&large, &state);
    };
    let theirs = || {
        edit("d2/f200.rs");
        git();
    };
    report_ratio(
        "later snapshot, after an edit, against git",
        side_by_side(21, ours, theirs),
        1.25,
    );
}

/// A formatter has rewritten every file. Both sides start from a disk with nothing left to write.
fn rewinding(scratch: &Path) {
    let (root, state) = (scratch.join("formatted"), scratch.join("formatted-state"));
    make_tree(&root, 30_000);
    let here = |script: &str| {
        shell(&format!(
            "cd '{}'; export DECKWATCH_HOME='{}'; {script}",
            root.display(),
            state.display()
        ))
    };
    here("git init -q; git add -A");
    let format = "find . -name '*.rs' -exec truncate -s -100 {} +";
    let round = |_| {
        here(&format!("$DECKWATCH checkpoint -- {format} 2>&1; sync"));
        let ours = time(|| here("$DECKWATCH rewind && sync"));
        here(&format!("git diff --quiet && {format} && rm -r $DECKWATCH_HOME && sync"));
        (ours, time(|| here("git checkout -q . && sync")))
    };
    let (ours, git) = (0..5).map(round).unzip();
    report_ratio("rewinding 30,000 files against git", (median(ours), median(git)), 1.5);
}

/// The most memory that it takes to snapshot a file, to rewind its removal, and to undo that.
fn large_file(scratch: &Path) {
    let peak = |megabytes: usize| {
        let folder = tempfile::tempdir_in(scratch).unwrap();
        let root = folder.path().join("project");
        fs::create_dir(&root).unwrap();
        shell(&format!("head -c {megabytes}MB /dev/urandom > '{}/video'", root.display()));
        let steps = [&["checkpoint", "--", "rm", "video"][..], &["rewind"], &["rewind", "2"]];
        let peaks = steps.into_iter().zip([false, true, false]).map(|(args, is_there)| {
            let mut command = Command::new(deckwatch());
            command
                .args(args)
                .current_dir(&root)
                .env("DECKWATCH_HOME", folder.path().join("state"));
            let peak = peak_mb_of(command.stderr(Stdio::null()));
            assert_eq!(root.join("video").exists(), is_there);
            peak
        });
        peaks.fold(0.0, f64::max)
    };
    let (large, small) = (peak(1000), peak(100));
    let memory = format!(
        "peak memory with a file of 1 GB against 100 MB ({large:.1} MB against {small:.1} MB)"
    );
    report(&memory, large / small, "×", 1.1);
}

/// Passing tests, logs and warnings, with a distinct failure every hundred lines or so.
fn make_log(path: &Path, megabytes: usize) {
    let mut log = String::new();
    for n in 0.. {
        log += &format!(
            "test suite::case_{n} ... ok\n2026-01-01 10:00:00 INFO served request {n} in 3 ms\n"
        );
        log += &format!(
            "warning: unused variable: `x{n}`\n --> src/f{n}.rs:3:9\n\nplain output of step {n}\n"
        );
        if n % 16 == 0 {
            log +=
                &format!("---- case_{n} stdout ----\nthread 'main' panicked at src/f{n}.rs:9:5:\n");
            log += &format!("assertion `left == right` failed\n  left: {n}\n right: 0\n");
        }
        if log.len() >= megabytes * 1_000_000 {
            return fs::write(path, log).unwrap();
        }
    }
}

fn pruning(scratch: &Path) {
    let [large, small] = [100, 10].map(|megabytes| {
        let path = scratch.join(format!("{megabytes}.log"));
        make_log(&path, megabytes);
        path
    });
    let prune = |log: &Path| {
        let mut command = Command::new(deckwatch());
        peak_mb_of(command.args(["prune", "--exit-code", "1"]).stdin(fs::File::open(log).unwrap()))
    };
    let (mut large_peak, mut small_peak) = (0.0, 0.0);
    let times = side_by_side(3, || large_peak = prune(&large), || small_peak = prune(&small));
    report_ratio("pruning 100 MB against 10 MB", times, 12.0);
    let memory = format!("its peak memory ({large_peak:.1} MB against {small_peak:.1} MB)");
    report(&memory, large_peak / small_peak, "×", 1.1);
}
