//! `review` against jq, and the dashboard against `review`.

mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use observe_core::{Config, History, Store};
use serde_json::{Value, json};
use support::{deckwatch, median, peak_mb_of, report, report_ratio, shell, side_by_side, time};

const RUNS_IN_A_SESSION: u64 = 100;

/// A session of about 1 MB with the proportions of real ones: 4 or 5 calls a run, and results of a few KB.
fn session(number: u64) -> String {
    let source = |lines: usize| {
        "  const total = items.reduce((sum, item) => sum + item.price, 0); // \"gross\"\n"
            .repeat(lines)
    };
    let mut now = 1_767_225_600_000 + number * 86_400_000;
    let mut text = format!(
        "{}\n",
        json!({ "type": "session", "version": 3, "id": format!("session-{number}"), "cwd": "/home/dev/shop" })
    );
    let mut add = |mut message: Value| {
        now += 3000;
        message["timestamp"] = now.into();
        text += &format!(
            "{}\n",
            json!({ "type": "message", "id": format!("{now:x}"), "timestamp": now, "message": message })
        );
    };
    for run in 0..RUNS_IN_A_SESSION {
        let path = format!("src/cart/item{}.ts", run % 13);
        let failure = format!("{path}(3,1): error TS2304: Cannot find name 'total'.\n").repeat(4);
        let calls = [
            (
                "bash",
                json!({ "command": format!("grep -n -A 10 \"total{run}\" {path} | head -20") }),
                source(10),
                false,
            ),
            ("read", json!({ "path": path }), source(40), false),
            (
                "edit",
                json!({ "path": path, "oldText": source(4), "newText": source(5) }),
                "Replaced the text.".into(),
                false,
            ),
            (
                "bash",
                json!({ "command": "cd web && npm run build 2>&1 | tail -5" }),
                "> shop@1.0.0 build\n> tsc\n".into(),
                false,
            ),
            ("bash", json!({ "command": "npm run check" }), failure, true),
        ];
        let usage = json!({ "input": 3, "output": 191, "cacheRead": 84_000, "cacheWrite": 1684, "cost": { "input": 0.00001, "output": 0.0029, "total": 0.03 } });
        let reply = |content: Value, stop| json!({ "role": "assistant", "content": content, "api": "messages", "provider": "sample", "model": "sample-model", "usage": usage, "stopReason": stop });
        add(
            json!({ "role": "user", "content": [{ "type": "text", "text": format!("Fix the total of cart {run}, and keep the rounding as it is") }] }),
        );
        for (at, (name, arguments, output, is_error)) in
            calls.into_iter().take(4 + run as usize % 2).enumerate()
        {
            let id = format!("call_{run}_{at}");
            add(reply(
                json!([{ "type": "text", "text": "Let me look at that." }, { "type": "toolCall", "id": id, "name": name, "arguments": arguments }]),
                "toolUse",
            ));
            add(
                json!({ "role": "toolResult", "toolCallId": id, "toolName": name, "content": [{ "type": "text", "text": output }], "isError": is_error }),
            );
        }
        add(reply(
            json!([{ "type": "text", "text": "The total now includes the tax. ".repeat(15) }]),
            "stop",
        ));
    }
    text
}

fn get(address: &str, target: &str) -> Vec<u8> {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream
        .write_all(format!("GET {target} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())
        .unwrap();
    stream.read_to_end(&mut reply).unwrap();
    reply
}

fn dashboard(store: &Path) {
    let (mut first_views, mut refreshes, mut reviews) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..5 {
        reviews.push(time(|| shell(&format!("$DECKWATCH review {}", store.display()))));
        let started = std::time::Instant::now();
        let mut server = Command::new(deckwatch())
            .arg("dashboard")
            .arg(store)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = url.trim_start_matches("http://").split_once("/?").unwrap();
        assert!(get(address, &format!("/api/summary?{token}")).len() > 1_000_000);
        first_views.push(started.elapsed());
        let refresh = || {
            assert!(
                get(address, &format!("/api/summary?{token}&revision=0"))
                    .starts_with(b"HTTP/1.0 204")
            )
        };
        refreshes.extend((0..20).map(|_| time(refresh)));
        let _ = (server.kill(), server.wait());
    }
    let first_view = median(first_views);
    report_ratio(
        "dashboard on 10,000 runs, from its start to the first view's data, against review",
        (first_view, median(reviews)),
        2.0,
    );
    report_ratio(
        "  a refresh with nothing new, against that",
        (median(refreshes), first_view),
        0.01,
    );
}

fn main() {
    let (sessions, stored) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (mut bytes, mut count) = (0, 0);
    while bytes < 100_000_000 {
        let text = session(count);
        std::fs::write(sessions.path().join(format!("{count}.jsonl")), &text).unwrap();
        (bytes, count) = (bytes + text.len(), count + 1);
    }
    let folder = sessions.path().display();
    let times = side_by_side(
        9,
        || shell(&format!("$DECKWATCH review --json {folder}")),
        || shell(&format!("jq -c .type {folder}/*.jsonl")),
    );
    report_ratio("review --json of 100 MB of sessions, against jq -c .type", times, 0.333);
    report(
        "  resident",
        peak_mb_of(Command::new(deckwatch()).args(["review", "--json"]).arg(sessions.path())),
        " MB",
        100.0,
    );

    (count..10_000 / RUNS_IN_A_SESSION).for_each(|number| {
        std::fs::write(sessions.path().join(format!("{number}.jsonl")), session(number)).unwrap()
    });
    let (history, store) =
        (History::open([sessions.path()], Config::default()).unwrap(), Store::new(stored.path()));
    history.runs().take(10_000).for_each(|run| store.append(run).unwrap());
    dashboard(store.path());
}
