//! The lookout's accuracy on its recordings, and the cost of `run` and `redact`.

#[path = "../../lookout-core/tests/corpus/score.rs"]
mod corpus;
mod support;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lookout_core::{Config, Recording};
use support::{deckwatch, peak_mb_of, report, report_ratio, shell, side_by_side};

const GB: usize = 1_000_000_000;

/// A build and test log with paths, hashes, addresses and talk of tokens, and now and then a secret.
fn log_line(n: u64) -> String {
    let hash = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    match n % 10 {
        0 => format!(
            "2026-03-01T10:{:02}:{:02}.{:03}Z INFO request id={hash:016x} path=/api/v1/orders/{n} status=200",
            n % 60,
            n % 59,
            n % 1000
        ),
        1 => format!("   Compiling shop-core v0.{}.{} (/home/dev/shop/crates/core)", n % 9, n % 31),
        2 => format!("tests/test_orders.py::test_create_order[{n}] PASSED [{:3}%]", n % 100),
        3 => format!(
            "    at Object.<anonymous> (node_modules/shop/dist/index.js:{}:{})",
            n % 900,
            n % 80
        ),
        4 => format!("warning: unused variable `total` in src/cart.rs:{}", n % 400),
        5 if n % 1000 == 5 => {
            format!("DEBUG connecting to postgres://app:{hash:x}@db.internal:5432/shop")
        }
        5 => format!("DEBUG refreshed the token for user {n}, expires in 3600 s"),
        6 => format!("Downloading https://packages.internal/simple/shop-{}.tar.gz (48 kB)", n % 77),
        7 => format!("commit {hash:016x}{:016x}{:08x}", !hash, n as u32),
        8 => format!("[worker-{}] processed batch {n} of 500 items in {} ms", n % 8, n % 700),
        _ => "ok - the cart keeps its items when the session is renewed".into(),
    }
}

fn write_log(path: &Path, ending: &str) {
    let block: String = (0..100_000).map(|n| log_line(n) + ending).collect();
    let mut file = BufWriter::new(File::create(path).unwrap());
    (0..GB.div_ceil(block.len())).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    file.into_inner().unwrap().sync_all().unwrap();
}

/// `lines` lines that begin with a prompt, one in each `pause` seconds.
fn recording(lines: u32, pause: u32) -> String {
    let event = |n: u32| format!("[{}, \"o\", \"{}\\r\\n> \"]\n", n * pause, log_line(n.into()));
    "{\"version\": 2}\n".to_owned() + &(0..lines).map(event).collect::<String>()
}

/// What `run` itself uses, in percent, once its command has started. Linux only.
fn share_of_a_core() -> f64 {
    let script = "for n in $(seq 99); do sleep 70 & done; wait";
    let mut run = Command::new(deckwatch());
    let mut run =
        run.args(["run", "--", "sh", "-c", script]).stdin(Stdio::piped()).spawn().unwrap();
    let nanoseconds_used = || -> f64 {
        let threads = std::fs::read_dir(format!("/proc/{}/task", run.id())).unwrap().flatten();
        let times =
            threads.filter_map(|it| std::fs::read_to_string(it.path().join("schedstat")).ok());
        times.map(|it| it.split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    std::thread::sleep(Duration::from_secs(2));
    let (began, before) = (Instant::now(), nanoseconds_used());
    std::thread::sleep(Duration::from_secs(60));
    let share = 100.0 * (nanoseconds_used() - before) / began.elapsed().as_nanos() as f64;
    run.wait().unwrap();
    share
}

fn main() {
    let corpus::Score { wrong_stops, stuck, stopped, caught, healthy, suspected, median_seconds } =
        corpus::score(&corpus::folders(), |_, _, _| {});
    report("recordings, wrong stops", wrong_stops.len() as f64, "", 0.0);
    let found = format!("  {stopped} of {stuck} stuck runs stopped, {caught} caught; median wait");
    report(&found, median_seconds, " s", 12.0);
    let share = 100.0 * suspected as f64 / healthy as f64;
    report(&format!("  {suspected} of {healthy} healthy runs suspected"), share, "%", 15.0);

    report("run beside 100 quiet processes", share_of_a_core(), "% of a core", 0.5);
    let replay = |pause: u32| {
        let recording = recording(2000, pause);
        move || drop(Recording::parse(&recording).unwrap().replay(None, &Config::default()))
    };
    // Both pauses are long enough to be looked at for a waiting prompt.
    let times = side_by_side(5, replay(300), replay(30));
    report_ratio("replay of 2,000 lines in a week, against a tenth of the time", times, 1.5);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let log = path.display();
    for (ending, kind) in [(" ", "with no newline"), ("\n", "of log")] {
        write_log(&path, ending);
        // Long enough for a check, and so for a sample.
        let logs = format!("{log} ").repeat(20);
        let times = side_by_side(
            3,
            || shell(&format!("$DECKWATCH run -- cat {logs}")),
            || shell(&format!("cat {logs} | cat")),
        );
        report_ratio(&format!("run on 20 GB {kind}, against cat | cat"), times, 1.25);
        let piped = side_by_side(
            3,
            || shell(&format!("$DECKWATCH run -- cat {log} | cat")),
            || shell(&format!("cat {log} | cat")),
        );
        report_ratio("  1 GB into a pipe", piped, 1.25);
        report(
            "  resident",
            peak_mb_of(Command::new(deckwatch()).args(["run", "--", "cat"]).arg(&path)),
            " MB",
            32.0,
        );
    }
    let times = side_by_side(
        3,
        || shell(&format!("$DECKWATCH redact < {log}")),
        || shell(&format!("sha256sum < {log}")),
    );
    report_ratio("redact on 1 GB of log, against sha256sum", times, 2.0);
}
