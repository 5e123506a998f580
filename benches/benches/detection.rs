//! The cost of finding a large workspace's checks, which is paid at every prompt.

mod support;

use std::fs;
use std::path::Path;
use std::time::Duration;

use sentinel_core::{Project, detect};
use serde_json::{Map, Value, json};
use support::{median, report};

const PACKAGES: usize = 1000;
const ROUNDS: usize = 9;
const TARGET_MS: f64 = 100.0;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("workspace");
    (0..PACKAGES).for_each(|number| write_package(&root, number));
    let project = Project::open(&root, folder.path().join("state")).unwrap();

    let through_turbo =
        json!({"typecheck": "turbo typecheck", "lint": "turbo lint", "test": "turbo test"});
    for (what, pattern, scripts, expected_checks) in [
        ("each with its own checks", "packages/*", json!({}), 3 * PACKAGES),
        ("found by **", "packages/**", json!({}), 3 * PACKAGES),
        ("behind the root's scripts", "packages/*", through_turbo, 3),
    ] {
        let manifest = json!({"workspaces": [pattern], "scripts": scripts});
        fs::write(root.join("package.json"), manifest.to_string()).unwrap();
        let round = |_| {
            let before = processor_time();
            assert_eq!(detect(&project).unwrap().before_done.len(), expected_checks);
            processor_time() - before
        };
        let milliseconds = median((0..ROUNDS).map(round).collect()).as_secs_f64() * 1000.0;
        report(
            &format!("processor time for {PACKAGES} packages, {what}"),
            milliseconds,
            " ms",
            TARGET_MS,
        );
    }
}

/// It has three checks and a build, and depends on the three packages before it.
fn write_package(root: &Path, number: usize) {
    let folder = root.join(format!("packages/p{number}"));
    fs::create_dir_all(folder.join("src")).unwrap();
    let used = (number.saturating_sub(3)..number).map(|other| (format!("p{other}"), json!("*")));
    let manifest = json!({
        "name": format!("p{number}"),
        "scripts": {
            "build": "tsup",
            "typecheck": "tsc --noEmit",
            "lint": "eslint src",
            "test": "vitest run",
        },
        "dependencies": Value::Object(Map::from_iter(used)),
    });
    fs::write(folder.join("package.json"), manifest.to_string()).unwrap();
    fs::write(folder.join("src/index.ts"), "").unwrap();
}

/// The time for which this thread has run, in the kernel too.
fn processor_time() -> Duration {
    let statistics = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    Duration::from_nanos(statistics.split(' ').next().unwrap().parse().unwrap())
}
