//! Scoring the built-in judge on one folder of recordings; the tests and the benchmarks share it.

use std::path::Path;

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

pub const FOLDERS: [&str; 7] = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh"];

/// `each` is told of every recording: its case, and the seconds until the suspicion and the stop.
pub fn score(folder: &str, mut each: impl FnMut(&Value, f64, f64)) -> Score {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../lookout-core/tests/corpus").join(folder);
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let (mut score, mut delays) = (Score::default(), Vec::new());
    for case in serde_json::from_str::<Vec<Value>>(&read("cases.json")).unwrap() {
        let name = case["name"].as_str().unwrap();
        let mut config = Config::default();
        (config.purpose, config.stdin) =
            (case["purpose"].as_str().map(Into::into), Stdin::OpenPipe);
        let replay = Recording::parse(&read(&format!("{name}.cast")))
            .unwrap()
            .replay(case["command"].as_str(), &config);
        let time = |notice: Option<Notice>| {
            notice.map_or(f64::INFINITY, |notice| notice.elapsed.as_secs_f64())
        };
        let (stop, suspect) = (time(replay.stop), time(replay.suspect));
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
