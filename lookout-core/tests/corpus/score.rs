//! Scoring the built-in judge on the recordings; the tests and the benchmarks share it.

use std::fs;
use std::path::{Path, PathBuf};

use lookout_core::{Config, Notice, Recording, Stdin};
use serde_json::Value;

/// An alarm in a run's last seconds saves nothing.
const MIN_SECONDS_SAVED: f64 = 5.0;

#[derive(Debug, Default)]
pub struct Score {
    pub wrong_stops: Vec<String>,
    pub stuck: usize,
    pub stopped: usize,
    pub caught: usize,
    pub healthy: usize,
    pub suspected: usize,
    /// From the blocker to the first alarm; a miss counts as never.
    pub median_seconds: f64,
}

/// One for each ecosystem.
pub fn folders() -> Vec<PathBuf> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../lookout-core/tests/corpus");
    let entries = fs::read_dir(corpus).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).collect()
}

pub fn cases(folder: &Path) -> Vec<Value> {
    serde_json::from_str(&fs::read_to_string(folder.join("cases.json")).unwrap()).unwrap()
}

pub fn recording(folder: &Path, case: &Value) -> String {
    fs::read_to_string(folder.join(format!("{}.cast", case["name"].as_str().unwrap()))).unwrap()
}

/// The seconds until the suspicion and until the stop, each infinite if there is none.
pub fn alarms(recording: &str, command: &str, purpose: Option<&str>) -> (f64, f64) {
    let mut config = Config::default();
    config.purpose = purpose.map(Into::into);
    config.stdin = Stdin::OpenPipe;
    let replay = Recording::parse(recording).unwrap().replay(Some(command), &config);
    let time = |notice: Option<Notice>| notice.map_or(f64::INFINITY, |it| it.elapsed.as_secs_f64());
    (time(replay.suspect), time(replay.stop))
}

/// `each` is told of every recording: its case, and its [`alarms`].
pub fn score(folders: &[PathBuf], mut each: impl FnMut(&Value, f64, f64)) -> Score {
    let (mut score, mut delays) = (Score::default(), Vec::new());
    let cases = folders.iter().flat_map(|it| cases(it).into_iter().map(move |case| (it, case)));
    for (folder, case) in cases {
        let name = case["name"].as_str().unwrap();
        let command = case["command"].as_str().unwrap();
        let (suspect, stop) = alarms(&recording(folder, &case), command, case["purpose"].as_str());
        each(&case, suspect, stop);
        let blocked = case["blocked_at"].as_f64().filter(|_| case["expect"] == "stop");
        if stop < blocked.unwrap_or(f64::INFINITY) {
            score.wrong_stops.push(name.into());
        }
        let Some(blocked) = blocked else {
            score.healthy += 1;
            score.suspected += usize::from(suspect.is_finite());
            continue;
        };
        let is_useful = |at: &f64| {
            (blocked..=case["duration"].as_f64().unwrap() - MIN_SECONDS_SAVED).contains(at)
        };
        let first = [stop, suspect].into_iter().filter(is_useful).fold(f64::INFINITY, f64::min);
        score.stuck += 1;
        score.stopped += usize::from(is_useful(&stop));
        score.caught += usize::from(first.is_finite());
        delays.push(first - blocked);
    }
    delays.sort_by(f64::total_cmp);
    score.median_seconds = (delays[(delays.len() - 1) / 2] + delays[delays.len() / 2]) / 2.0;
    score
}
