//! Figures for the watch engine.

mod support;

use std::hint::black_box;
use std::time::Duration;

use datalogic_rs::{DataValue, Engine, ParsedData};
use serde_json::{Value, json};
use support::{median, peak_mb, report, report_ratio, side_by_side, time};
use watch_core::{Condition, Config, Guard, Host, Outbox, Session, Time, tools};

const LINE: &str = "2026-01-01T00:00:00Z INFO request served in 12 ms to 10.20.30.40 for /api/v1/items?page=2 with 200 OK";
const WATCHES: u64 = 10;
const EVALUATIONS: usize = 200_000;

fn main() {
    // Peak memory only rises, so the figures that depend on it come first.
    flood();
    guard();
    conditions();
}

fn flood() {
    follow_printer(100_000_000);
    let small = peak_mb("self").unwrap_or(f64::NAN);
    let mut missed = 0;
    let took = time(|| missed = follow_printer(1_000_000_000));
    let large = peak_mb("self").unwrap_or(f64::NAN);
    report(
        &format!("10 watches on 1 GB ({took:.1?}): lines or matches missed"),
        missed as f64,
        "",
        0.0,
    );
    report(
        &format!("peak memory at 1 GB against 100 MB ({large:.1} against {small:.1} MB)"),
        large / small,
        "×",
        1.2,
    );
}

/// Every watch stays active to the last lines, one of which it waits for. Gives how much was missed.
fn follow_printer(bytes: u64) -> u64 {
    let (folder, lines) = (tempfile::tempdir().unwrap(), bytes / (LINE.len() as u64 + 1));
    let mut config = Config::default();
    config.log_root = Some(folder.path().into());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let outbox = Outbox::new();
        let (session, driver) = Session::new(&Host::real(), &outbox, config);
        tokio::spawn(driver);
        let printer = format!("yes '{LINE}' | head -n {lines}; seq -f 'stage %g done' {WATCHES}");
        tools::call(&session, "process_start", &json!({"cmd": printer})).await.unwrap();
        for stage in 1..=WATCHES {
            let test = match stage % 2 {
                0 => json!({"regex": format!("stage {stage} d\\w+")}),
                _ => json!({"contains": format!("stage {stage} ")}),
            };
            let watch = json!({"goal": "g", "processId": "p1", "success": {"line": test}, "timeoutMs": 600_000});
            tools::call(&session, "watch_create", &watch).await.unwrap();
        }
        session.idle(Time::ZERO).await;
        let notices = outbox.take().unwrap().notices;
        let matched = notices.iter().filter(|notice| notice.details["outcome"] == "success").count();
        let seen = session.logs("p1".parse().unwrap(), Some(1), None).unwrap().total_lines;
        session.shutdown().await;
        (WATCHES - matched as u64) + seen.abs_diff(lines + WATCHES)
    })
}

fn guard() {
    let units = [
        "a | ", "a; ", "(", ")", "$(", "$((", "${", "\"$a", "`a", "cat <<E ", "a=", "a & ",
        "eval ", "x",
    ];
    let before = peak_mb("self").unwrap_or(f64::NAN);
    let mut slowest = Duration::ZERO;
    // The smaller sizes are under the parser's caps, and so cost the most.
    for size in [1 << 20, 250_000, 25_000] {
        for command in units.map(|unit| unit.repeat(size / unit.len())) {
            let check = |_| time(|| drop(black_box(Guard::default().check(&command, None))));
            slowest = slowest.max(median((0..3).map(check).collect()));
        }
    }
    report(
        "guard, slowest of 42 degenerate commands of up to 1 MB",
        slowest.as_secs_f64() * 1e3,
        " ms",
        100.0,
    );
    report(
        "guard, rise in peak memory over all of them",
        peak_mb("self").unwrap_or(f64::NAN) - before,
        " MB",
        32.0,
    );
}

/// Each rule in our language and in JsonLogic.
fn rules() -> [(Value, Value); 6] {
    let var = |path: &str| json!({"var": path});
    [
        (json!({"exitCode": {"eq": 0}}), json!({"===": [var("exitCode"), 0]})),
        (
            json!({"stderr": {"contains": "rate limit"}}),
            json!({"in": ["rate limit", var("stderr")]}),
        ),
        (
            json!({"json.status": {"in": ["completed", "skipped"]}}),
            json!({"in": [var("json.status"), ["completed", "skipped"]]}),
        ),
        (
            json!({"json.jobs.1.seconds": {"gt": 10}}),
            json!({">": [var("json.jobs.1.seconds"), 10]}),
        ),
        (
            json!({"all": [{"json.status": {"eq": "completed"}}, {"json.conclusion": {"ne": "success"}}]}),
            json!({"and": [{"===": [var("json.status"), "completed"]}, {"!==": [var("json.conclusion"), "success"]}]}),
        ),
        (
            json!({"any": [{"attempt": {"gte": 100}}, {"not": {"json.jobs.0.state": {"eq": "done"}}}]}),
            json!({"or": [{">=": [var("attempt"), 100]}, {"!": {"===": [var("json.jobs.0.state"), "done"]}}]}),
        ),
    ]
}

fn conditions() {
    let jobs = json!([{"state": "done", "seconds": 4}, {"state": "failed", "seconds": 61}]);
    let observation = json!({
        "event": "poll", "attempt": 7, "elapsedMs": 90_000, "exitCode": 0, "execTimedOut": false,
        "stdout": "…", "stderr": LINE, "json": {"status": "completed", "conclusion": "failure", "jobs": jobs},
    });
    let parsed = ParsedData::from_json(&observation.to_string()).unwrap();
    let engine = Engine::new();
    let compile = |(ours, theirs): (Value, Value)| {
        (Condition::from_json(&ours).unwrap(), engine.compile(theirs.to_string().as_str()).unwrap())
    };
    let (rules, mut rival) = (rules().map(compile), engine.session());
    for (ours, theirs) in &rules {
        assert_eq!(
            ours.matches(&observation).to_string(),
            rival.eval_str(theirs, &observation).unwrap()
        );
    }

    let each_rule = || rules.iter().cycle().take(EVALUATIONS);
    let ours =
        || each_rule().for_each(|(rule, _)| _ = black_box(rule.matches(black_box(&observation))));
    for (input, is_parsed) in
        [("the same serde_json value", false), ("its own pre-parsed form", true)]
    {
        let theirs = || {
            for (_, rule) in each_rule() {
                let result = match is_parsed {
                    true => rival.eval_borrowed(rule, black_box(&parsed)),
                    false => rival.eval_borrowed(rule, black_box(&observation)),
                };
                black_box(matches!(result, Ok(DataValue::Bool(true))));
                rival.reset();
            }
        };
        report_ratio(
            &format!("200,000 conditions against datalogic-rs on {input}"),
            side_by_side(15, ours, theirs),
            1.0,
        );
    }
}
