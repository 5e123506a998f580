//! What the benchmarks share: timing, peak memory, and one way to print a figure.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The release binary, which `scripts/bench` builds.
pub fn deckwatch() -> PathBuf {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/release/deckwatch");
    let path = std::env::var_os("DECKWATCH_BIN").map_or(built, PathBuf::from);
    path.canonicalize().expect("no release binary: run scripts/bench")
}

/// Every file differs, and compresses about as well as source does.
pub fn make_tree(root: &Path, files: usize) {
    const FILE_BYTES: usize = 2048;
    const FILES_PER_FOLDER: usize = 100;
    for n in 0..files {
        let folder = root.join(format!("d{}", n / FILES_PER_FOLDER));
        let line = |i: usize| {
            format!("let value_{i} = compute({}, {n});\n", (n + 1) * (i + 7) * 7919 % 1_000_003)
        };
        let text: String = (0..80).map(line).collect();
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("f{n}.rs")), &text[..FILE_BYTES]).unwrap();
    }
}

/// How long `work` takes.
pub fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// The median times of `ours` and `baseline`, run in turns so that both meet the same load.
pub fn side_by_side(
    rounds: usize,
    mut ours: impl FnMut(),
    mut baseline: impl FnMut(),
) -> (Duration, Duration) {
    let (ours, baseline) = (0..rounds).map(|_| (time(&mut ours), time(&mut baseline))).unzip();
    (median(ours), median(baseline))
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Runs `script` in bash, with `$DECKWATCH` set and its output discarded.
pub fn shell(script: &str) {
    let mut bash = Command::new("bash");
    bash.args(["-o", "pipefail", "-c", script]).env("DECKWATCH", deckwatch()).stdin(Stdio::null());
    assert!(bash.stdout(Stdio::null()).status().unwrap().success(), "failed: {script}");
}

/// The highest resident size that process `pid` (or "self") has had, in MB. Linux only.
pub fn peak_mb(pid: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kb = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kb.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1024.0)
}

/// Runs `command` to its end, and gives the last peak that was seen while it ran.
pub fn peak_mb_of(command: &mut Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = f64::NAN;
    while child.try_wait().unwrap().is_none() {
        peak = peak_mb(&child.id().to_string()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    peak
}

/// Prints a figure beside the most that it should be.
pub fn report(what: &str, figure: f64, unit: &str, at_most: f64) {
    let verdict = if figure <= at_most { "ok" } else { "MISSED" };
    println!("{verdict:<6} {what}: {figure:.3}{unit} (target: at most {at_most}{unit})");
}

/// Prints `ours / baseline` beside the most that it should be.
pub fn report_ratio(what: &str, (ours, baseline): (Duration, Duration), at_most: f64) {
    report(
        &format!("{what} ({ours:.3?} against {baseline:.3?})"),
        ours.div_duration_f64(baseline),
        "×",
        at_most,
    );
}
