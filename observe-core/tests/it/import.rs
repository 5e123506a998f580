use std::fs;
use std::io::Write;

use observe_core::{Config, EntryKind, History, HistoryError, Outcome, Store, Totals};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const START: u64 = 1_767_225_600_000;

pub fn header(id: &str) -> Value {
    json!({ "type": "session", "id": id, "timestamp": "2026-01-01T00:00:00.000Z", "cwd": "/work/shop" })
}

pub fn message(second: u64, mut message: Value) -> Value {
    message["timestamp"] = json!(START + 1000 * second);
    json!({ "type": "message", "message": message })
}

pub fn user(second: u64, text: &str) -> Value {
    message(second, json!({ "role": "user", "content": text }))
}

pub fn reply(second: u64, stop: &str, calls: &[&str]) -> Value {
    let calls: Vec<Value> = calls.iter().map(|id| json!({ "type": "toolCall", "id": id, "name": "bash", "arguments": { "command": "npm test" } })).collect();
    message(
        second,
        json!({ "role": "assistant", "content": calls, "stopReason": stop, "usage": { "input": 10, "cost": { "total": 0.25 } } }),
    )
}

pub fn result(second: u64, id: &str, is_error: bool) -> Value {
    message(
        second,
        json!({ "role": "toolResult", "toolCallId": id, "isError": is_error, "content": [{ "type": "text", "text": "1 failed" }, { "type": "image", "data": "AA" }] }),
    )
}

pub fn lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

pub fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

pub fn import(text: &str) -> History {
    History::open([folder_of(&[("s.jsonl", text)]).path()], Config::default()).unwrap()
}

pub fn counts(history: &History) -> (u64, u64, u64, u64, f64) {
    let totals = Totals::of(history.runs());
    (
        totals.runs,
        totals.tool_calls,
        totals.failed_calls,
        totals.unanswered_calls,
        totals.usage.cost.unwrap(),
    )
}

fn linear() -> String {
    lines(&[
        header("s1"),
        user(1, "Fix it"),
        reply(2, "toolUse", &["a"]),
        result(3, "a", true),
        user(4, "no, the other file"),
        reply(5, "toolUse", &["a"]),
        result(6, "a", false),
        reply(7, "stop", &[]),
        user(8, "again"),
        reply(9, "aborted", &["b", "c"]),
    ])
}

#[test]
fn format_1_with_steering_a_reused_id_and_an_abort() {
    let history = import(&linear());
    assert_eq!(counts(&history), (2, 4, 1, 2, 1.0));
    let runs: Vec<_> = history
        .runs()
        .map(|run| (run.outcome, run.was_corrected(), run.duration.as_secs()))
        .collect();
    assert_eq!(runs, [(Outcome::Verified, true, 6), (Outcome::Aborted, false, 1)]);
}

#[test]
fn a_bom_crlf_blank_lines_and_no_final_newline_change_nothing() {
    let saved = format!("\u{feff}{}", linear().trim_end().replace('\n', "\r\n\r\n"));
    assert!(import(&saved).runs().eq(import(&linear()).runs()));
    assert_eq!(import(&saved).skipped(), []);
}

#[test]
fn every_branch_counts_once_through_compaction_damage_and_unknown_entries() {
    let node = |id: &str, parent: &str, mut entry: Value| {
        (entry["id"], entry["parentId"]) = (json!(id), json!(parent));
        entry
    };
    let first_reply = node("2", "1", reply(2, "toolUse", &["a"]));
    let text = lines(&[
        header("s2"),
        node("1", "0", user(1, "Try one way")),
        first_reply.clone(),
        first_reply,
        node("3", "2", result(3, "a", true)),
        node("4", "1", json!({ "type": "branch_summary", "summary": "left" })),
        node("5", "4", user(5, "Try another")),
        node("6", "5", json!({ "type": "compaction", "usage": { "cost": { "total": 2 } } })),
        node("7", "6", json!({ "type": "from_the_future", "message": 7, "usage": "?" })),
        json!("damaged"),
        node("8", "7", reply(8, "toolUse", &["b"])),
        node("9", "8", result(9, "b", true)),
    ]);
    let history = import(&text.replace("1 failed", r"half a pair: \ud83d"));
    assert_eq!(counts(&history), (2, 2, 2, 0, 2.5));
    assert_eq!(history.skipped()[0].lines, [10]);
    assert!(
        history.runs().all(|run| run.timeline[1]
            .reason
            .as_ref()
            .unwrap()
            .starts_with("half a pair"))
    );
}

#[test]
fn a_wake_up_begins_a_run_but_the_gate_and_an_unanswered_message_do_not() {
    let custom = |kind: &str| json!({ "type": "custom_message", "customType": kind });
    let old_style = message(5, json!({ "role": "hookMessage", "customType": "pi-watch" }));
    let stop = |second| reply(second, "stop", &[]);
    let history = import(&lines(&[
        header("s"),
        user(1, "go"),
        stop(2),
        custom("sentinel"),
        stop(4),
        old_style,
        stop(6),
        custom("pi-watch"),
    ]));
    let openings: Vec<_> = history.runs().map(|run| run.timeline[0].kind).collect();
    assert_eq!(openings, [EntryKind::Prompt, EntryKind::Engine]);
}

#[test]
fn a_run_counts_once_whether_stored_imported_or_inherited_by_a_fork() {
    let mut fork = header("s9");
    (fork["parentSession"], fork["timestamp"]) = (json!("s.jsonl"), json!("2026-01-01T01:00:00Z"));
    let forked =
        lines(&[fork]) + linear().split_once('\n').unwrap().1 + &lines(&[user(4000, "more")]);
    let folder = folder_of(&[
        ("s.jsonl", &linear()),
        ("fork.jsonl", &forked),
        ("notes.txt", "not a session"),
    ]);
    Store::new(folder.path().join("observability"))
        .append(import(&linear()).runs().next().unwrap())
        .unwrap();
    assert_eq!(
        counts(&History::open([folder.path()], Config::default()).unwrap()),
        (3, 4, 1, 2, 1.0)
    );
}

#[test]
fn refreshing_follows_a_file_that_grows_by_any_pieces_or_is_rewritten() {
    let folder = folder_of(&[("s.jsonl", "")]);
    let path = folder.path().join("s.jsonl");
    let mut history = History::open([folder.path()], Config::default()).unwrap();
    for piece in linear().as_bytes().chunks(37) {
        fs::OpenOptions::new().append(true).open(&path).unwrap().write_all(piece).unwrap();
        assert!(history.refresh());
    }
    assert!(history.runs().eq(import(&linear()).runs()) && history.skipped().is_empty());
    assert!(!history.refresh());

    fs::write(&path, linear().replace("s1", "migrated")).unwrap();
    assert!(history.refresh() && history.runs().all(|run| run.session == "migrated"));
    assert_eq!(counts(&history), (2, 4, 1, 2, 1.0));
}

#[test]
fn a_path_that_is_missing_or_not_json_lines_is_named() {
    let folder = folder_of(&[("notes.txt", "hello\n")]);
    let open =
        |name: &str| History::open([folder.path().join(name)], Config::default()).unwrap_err();
    assert!(
        matches!(open("gone"), HistoryError::Unreadable { path, .. } if path.ends_with("gone"))
    );
    assert!(matches!(open("notes.txt"), HistoryError::NotJsonLines(_)));
}
