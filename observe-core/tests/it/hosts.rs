//! The sessions of Claude Code and Codex.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use observe_core::{Agent, Config, History, Outcome, TaskRun, Totals, Verdict, report};
use serde_json::{Value, json};

use crate::import::{START, folder_of, import, lines};

const CLAUDE: &str = "claude/34e9c5e2-ca66-4f66-b630-872bb5e51535.jsonl";
const CLAUDE_FORK: &str = "claude/788885b1-bd6f-4390-a7d0-116bd7caf5de.jsonl";
const CODEX: &str = "codex/rollout-2026-12-26T21-17-36-01a2b437-5d49-7632-89fc-60cde38e3777.jsonl";
const CODEX_CHILD: &str =
    "codex/rollout-2026-12-26T21-17-38-01a2b437-6445-7513-a095-16ce3a1ceae2.jsonl";
const CODEX_FORK: &str =
    "codex/rollout-2026-12-26T21-17-40-01a2b437-6bca-7491-8d7c-c5d5e11513ff.jsonl";
const SENT_BACK: &str = "[sentinel] Not done (repair 1 of 3): `test` failed.\n$ pytest\nFAILED test_calc.py::test_add - assert 1 == 2";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/hosts").join(name)
}

fn open(name: &str) -> History {
    History::open([fixture(name)], Config::default()).unwrap()
}

/// Runs, calls, failed calls, and input, cached and output tokens.
fn figures(history: &History) -> [u64; 6] {
    let Totals { runs, tool_calls, failed_calls, unanswered_calls, usage, .. } =
        Totals::of(history.runs());
    assert_eq!((unanswered_calls, history.skipped()), (0, Vec::new()));
    [runs, tool_calls, failed_calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens]
}

fn outcomes(history: &History) -> Vec<(&str, &str)> {
    history.runs().map(|run| (&*run.prompt, run.outcome.as_str())).collect()
}

fn only(history: &History) -> &TaskRun {
    assert_eq!(history.runs().len(), 1);
    history.runs().next().unwrap()
}

#[test]
fn each_call_and_token_counts_once_across_forks_subagents_and_resumes() {
    for (name, [runs, calls, failed, replies]) in [
        (CLAUDE, [4, 9, 3, 12]),
        ("claude/34e9c5e2-ca66-4f66-b630-872bb5e51535", [1, 1, 0, 2]),
        (CLAUDE_FORK, [4, 10, 3, 14]),
        ("claude", [6, 11, 3, 16]),
        (CODEX, [3, 11, 3, 14]),
        (CODEX_CHILD, [1, 1, 0, 2]),
        (CODEX_FORK, [1, 1, 0, 2]),
        ("codex", [5, 13, 3, 18]),
        ("codex-direct", [1, 7, 3, 8]),
    ] {
        let expected = [runs, calls, failed, 100 * replies, 1000 * replies, 20 * replies];
        assert_eq!(figures(&open(name)), expected, "{name}");
    }
}

#[test]
fn the_story_has_the_same_outcomes_in_both() {
    let (fix, build) = ("Fix the failing test.", "Have a sub-agent list the files, then build.");
    let claude = [
        (fix, "verified"),
        (build, "completed"),
        ("List the Python files.", "completed"),
        (build, "completed"),
        ("What changed?", "completed"),
        ("Summarise the work.", "failed"),
    ];
    assert_eq!(outcomes(&open("claude")), claude);
    assert_eq!(outcomes(&open(CODEX)), [claude[0], claude[1], claude[5]]);
    for name in [CLAUDE, CODEX, "codex-direct"] {
        let history = open(name);
        let timeline = &history.runs().next().unwrap().timeline;
        let failed = timeline.iter().find(|entry| entry.check.is_some()).unwrap();
        assert_eq!(failed.file.as_deref(), Some("test_calc.py"), "{name}");
        let changed = timeline.iter().filter(|it| it.reason.is_none()).flat_map(|it| &it.writes);
        assert_eq!(changed.collect::<Vec<_>>(), ["calc.py", "NOTES.md"], "{name}");
        assert!(!format!("{timeline:?}").contains("subtracted"), "{name} keeps a file's content");
    }
}

#[test]
fn a_cost_is_that_on_record_or_unknown() {
    for (name, thousandths) in [(CLAUDE, 15.0), (CLAUDE_FORK, 16.0), ("claude", 17.0)] {
        let totals = Totals::of(open(name).runs());
        assert!(
            (1000.0 * totals.usage.cost.unwrap() - thousandths).abs() < 1e-6,
            "{name}: {totals:?}"
        );
        assert_eq!(totals.unpriced_runs, 0);
    }
    let codex = open("codex");
    let mut json = Vec::new();
    report::write_json(&codex, &mut json).unwrap();
    let json: Value = serde_json::from_slice(&json).unwrap();
    assert!(json["totals"]["costUsd"].is_null() && json["runs"][0]["costUsd"].is_null());
    let text = report::overview(&codex);
    assert!(text.contains("cost unknown") && !text.contains('$'), "{text}");
    assert!(report::overview(&open("")).contains("$0.02, and 6 runs of unknown cost"));
}

#[test]
fn one_agent_can_be_picked() {
    let mut history = open("");
    history.keep_only(Agent::Claude);
    assert_eq!(figures(&history), figures(&open("claude")));
}

#[test]
fn a_file_reads_the_same_as_it_grows_and_with_a_bom_and_crlf() {
    for name in [CLAUDE, CODEX, CODEX_CHILD] {
        let text = format!(
            "\u{feff}{}",
            fs::read_to_string(fixture(name)).unwrap().replace('\n', "\r\n\r\n")
        );
        let folder = folder_of(&[("s.jsonl", "")]);
        let mut history = History::open([folder.path()], Config::default()).unwrap();
        let mut file =
            fs::OpenOptions::new().append(true).open(folder.path().join("s.jsonl")).unwrap();
        for piece in text.as_bytes().chunks(4001) {
            file.write_all(piece).unwrap();
            history.refresh();
        }
        assert!(history.runs().eq(open(name).runs()), "{name}");
    }
}

/// As a version without ordinals and records of usage would have written it.
fn older(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture(name)).unwrap();
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let unmarked = |mut record: Value| {
        record["ordinal"].take();
        let times = if record["payload"]["type"] == "token_count" { 2 } else { 1 };
        vec![record; times]
    };
    records.filter(|record| record["type"] != "token_usage_record").flat_map(unmarked).collect()
}

#[test]
fn older_codex_repeats_its_counts_and_does_not_mark_what_a_subagent_has_copied() {
    let mut child = older(CODEX_CHILD);
    let mut count =
        older(CODEX).into_iter().find(|it| it["payload"]["type"] == "token_count").unwrap();
    count["payload"]["info"]["total_token_usage"]["output_tokens"] = 160.into();
    child.insert(20, count);
    for records in [child, older(CODEX_FORK)] {
        assert_eq!(figures(&import(&lines(&records))), [1, 1, 0, 200, 2000, 40]);
    }
}

fn codex(records: &[(&str, Value)]) -> History {
    let header = ("session_meta", json!({"id": "t1", "cwd": "/work/shop"}));
    let records = [header].into_iter().chain(records.iter().cloned()).zip(0..);
    let line = |((kind, payload), second): (_, u64)| json!({"timestamp": START + 1000 * second, "type": kind, "payload": payload});
    import(&lines(&records.map(line).collect::<Vec<_>>()))
}

fn asks(text: &str) -> (&'static str, Value) {
    ("event_msg", json!({"type": "user_message", "message": text}))
}

fn says(role: &str, text: &str) -> (&'static str, Value) {
    ("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
}

fn calls(id: &str, name: &str, arguments: Value, output: &str) -> [(&'static str, Value); 2] {
    [
        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
        json!({"type": "function_call_output", "call_id": id, "output": output}),
    ]
    .map(|item| ("response_item", item))
}

#[test]
fn each_shell_tool_of_codex_tells_its_exit_status_in_its_own_way() {
    let in_json = json!({"output": "1 failed", "metadata": {"exit_code": 1}}).to_string();
    for (tool, arguments, output) in [
        (
            "shell",
            json!({"command": ["bash", "-lc", "pytest"], "workdir": "/work/shop/api"}),
            &*in_json,
        ),
        ("shell", json!({"command": ["pytest"], "workdir": "api"}), &in_json),
        (
            "shell_command",
            json!({"command": "pytest", "workdir": "api"}),
            "Exit code: 1\nWall time: 1 seconds\nOutput:\n1 failed",
        ),
    ] {
        let printed = calls(
            "b",
            "shell_command",
            json!({"command": "cat log"}),
            "Exit code: 0\nOutput:\nExit code: 1",
        );
        let history = codex(
            &[
                &[asks("Test it")],
                &calls("a", tool, arguments, output)[..],
                &printed,
                &[says("assistant", "No.")],
            ]
            .concat(),
        );
        let run = only(&history);
        assert_eq!(
            (run.outcome, &*run.timeline[1].input, figures(&history)[2]),
            (Outcome::Failed, "cd api && pytest", 1)
        );
    }
}

#[test]
fn a_check_that_outlasts_its_call_has_the_verdict_of_its_end() {
    let running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n..";
    for (last, outcome, failed) in [
        (running, Outcome::Completed, 0),
        ("Process exited with code 0\nOutput:\n3 passed", Outcome::Verified, 0),
        ("Process exited with code 1\nOutput:\n1 failed", Outcome::Failed, 1),
    ] {
        let begin = calls("a", "exec_command", json!({"cmd": "pytest"}), running);
        let poll = calls("b", "write_stdin", json!({"session_id": 7}), last);
        let history =
            codex(&[&[asks("Test it")], &begin[..], &poll, &[says("assistant", "Done.")]].concat());
        assert_eq!((only(&history).outcome, &figures(&history)[1..3]), (outcome, &[2, failed][..]));
    }
}

#[test]
fn the_first_format_of_codex_has_no_envelope() {
    let header = json!({"id": "t1", "timestamp": "2025-08-01T10:00:00Z", "instructions": null});
    let items = [
        &[
            says("user", "<environment_context><cwd>/work/shop</cwd></environment_context>"),
            says("user", "List it"),
        ][..],
        &calls("a", "shell", json!({"command": ["ls"]}), "a.rs"),
        &[says("assistant", "One."), says("user", "Thanks"), says("assistant", "Welcome.")],
    ];
    let records = [header, json!({"record_type": "state"})]
        .into_iter()
        .chain(items.concat().into_iter().map(|it| it.1));
    let history = import(&lines(&records.collect::<Vec<_>>()));
    assert_eq!(figures(&history)[..2], [2, 1]);
    assert!(history.runs().all(|run| run.project == "/work/shop" && run.agent == Agent::Codex));
}

fn record(second: u64, kind: &str, message: Value) -> Value {
    json!({"type": kind, "uuid": format!("u{second}"), "sessionId": "s1", "cwd": "/work/shop", "timestamp": START + 1000 * second, "message": message})
}

fn prompt(second: u64, text: &str) -> Value {
    record(second, "user", json!({"content": text}))
}

fn answer(second: u64, id: &str, output_tokens: u64, block: Value) -> Value {
    record(
        second,
        "assistant",
        json!({"id": id, "content": [block], "usage": {"output_tokens": output_tokens}}),
    )
}

fn done(second: u64) -> Value {
    answer(second, &format!("m{second}"), 1, json!({"type": "text", "text": "Done."}))
}

fn uses(second: u64, name: &str, input: Value, result: Result<&str, &str>) -> [Value; 2] {
    let (id, Ok(text) | Err(text)) = (format!("t{second}"), result);
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": result.is_err()});
    [
        answer(
            second,
            &format!("m{second}"),
            1,
            json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        ),
        record(second + 1, "user", json!({"content": [result]})),
    ]
}

#[test]
fn older_claude_has_partial_usage_summaries_and_its_subagents_in_the_same_file() {
    let aside = |mut record: Value, parent: Option<&str>| {
        (record["isSidechain"], record["parentUuid"]) = (true.into(), json!(parent));
        record
    };
    let [task, report] = uses(3, "Task", json!({}), Ok("Found."));
    let mut records = vec![
        json!({"type": "summary", "summary": "Earlier", "leafUuid": "x"}),
        prompt(1, "Survey it"),
        answer(2, "m3", 7, json!({"type": "text", "text": "I will."})),
        task,
        aside(prompt(5, "No, look left"), None),
        aside(prompt(6, "Look right"), None),
        aside(done(7), Some("u5")),
        aside(done(8), Some("u6")),
        report,
        done(9),
    ];
    records[3]["message"]["usage"]["output_tokens"] = 90.into();
    let history = import(&lines(&records));
    assert_eq!(figures(&history), [3, 1, 0, 0, 0, 93]);
    assert!(history.runs().all(|run| run.outcome == Outcome::Completed && !run.was_corrected()));
}

#[test]
fn a_fork_that_goes_on_inside_a_run_adds_only_its_own_replies() {
    let shared =
        [&[prompt(1, "Fix it")][..], &uses(2, "Bash", json!({"command": "ls"}), Ok("a"))].concat();
    let branch = |second| {
        lines(
            &[&shared[..], &uses(second, "Read", json!({}), Ok("")), &[done(second + 2)]].concat(),
        )
    };
    let folder =
        folder_of(&[("a.jsonl", &branch(10)), ("b.jsonl", &branch(20).replace("s1", "s2"))]);
    assert_eq!(
        figures(&History::open([folder.path()], Config::default()).unwrap()),
        [2, 3, 0, 0, 0, 5]
    );
}

#[test]
fn only_a_slash_command_that_the_model_answers_is_a_run() {
    let history = import(&lines(&[
        prompt(1, "<command-name>/clear</command-name>"),
        prompt(2, "<local-command-stdout></local-command-stdout>"),
        prompt(3, "<bash-input>pwd</bash-input>"),
        prompt(
            4,
            "<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>167</command-args>",
        ),
        done(5),
        prompt(6, "[Request interrupted by user]"),
    ]));
    assert_eq!(outcomes(&history), [("/review 167", "aborted")]);
}

#[test]
fn a_check_that_was_refused_or_runs_in_the_background_has_no_verdict() {
    for result in [
        Err("The user doesn't want to proceed with this tool use."),
        Err("PreToolUse:Bash hook error: not now"),
        Ok("Command running in background with ID: b1."),
    ] {
        let test = uses(2, "Bash", json!({"command": "pytest"}), result);
        let history = import(&lines(&[&[prompt(1, "Test it")][..], &test, &[done(4)]].concat()));
        assert_eq!(only(&history).outcome, Outcome::Completed, "{result:?}");
    }
}

#[test]
fn a_send_back_is_a_failed_gate_until_a_repair_is_let_through() {
    let mut feedback = prompt(5, &format!("Stop hook feedback:\n{SENT_BACK}"));
    feedback["isMeta"] = true.into();
    let edit = |second| uses(second, "Edit", json!({"file_path": "calc.py"}), Ok("")).to_vec();
    let patch = |id| {
        calls(
            id,
            "shell",
            json!({"command": ["apply_patch", "*** Begin Patch\n*** Update File: calc.py\n"]}),
            "",
        )
        .to_vec()
    };
    for (is_repaired, outcome) in [(false, Outcome::Failed), (true, Outcome::Completed)] {
        let repair = if is_repaired { edit(6) } else { Vec::new() };
        let claude = [
            vec![prompt(1, "Fix it")],
            edit(2),
            vec![done(4), feedback.clone()],
            repair,
            vec![done(8)],
        ];
        let hook =
            says("user", &format!("<hook_prompt hook_run_id=\"stop:1\">{SENT_BACK}</hook_prompt>"));
        let repair = if is_repaired { patch("b") } else { Vec::new() };
        let stop = || says("assistant", "Done.");
        let records = [vec![asks("Fix it")], patch("a"), vec![stop(), hook], repair, vec![stop()]];
        for history in [import(&lines(&claude.concat())), codex(&records.concat())] {
            let run = only(&history);
            let gate = &run.timeline[2];
            assert_eq!((run.outcome, gate.check.unwrap().verdict), (outcome, Verdict::Failed));
            assert_eq!(gate.test.as_deref(), Some("test_calc.py::test_add"));
            assert!(run.findings.iter().all(|finding| finding.id != "unverified-mutation"));
        }
    }
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_read() {
    for name in [CLAUDE, CODEX] {
        let text = fs::read_to_string(fixture(name)).unwrap();
        let history = import(&text.replacen('\n', "\n{\"type\": \"user\", \"mess\n", 1));
        assert_eq!(history.skipped()[0].lines, [2]);
        assert!(history.runs().eq(open(name).runs()));
    }
}

#[test]
fn a_compressed_session_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let packed = ruzstd::encoding::compress_to_vec(&fs::read(fixture(CODEX)).unwrap()[..], level);
    fs::write(folder.path().join("rollout.jsonl.zst"), packed).unwrap();
    fs::write(folder.path().join("torn.jsonl.zst"), "torn").unwrap();
    let history = History::open([folder.path()], Config::default()).unwrap();
    assert!(history.runs().eq(open(CODEX).runs()));
    assert!(history.skipped()[0].path.ends_with("torn.jsonl.zst"));
}
