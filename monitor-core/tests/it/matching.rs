use monitor_core::{Config, Field, Matcher, Outcome, Spec, Status, ToolResult};
use serde_json::{Value, json};

use crate::harness::{Scripted, fake_token, status, until_done};

fn once(tool: &str, condition: Value, result: ToolResult) -> Outcome {
    let arguments = json!({"tool": tool, "args": {"command": "x"}, "condition": condition, "timeoutSeconds": 5, "maxRetries": 0});
    Scripted::new([Ok(result)]).run(&arguments)
}

fn matches(tool: &str, condition: Value, result: ToolResult) -> bool {
    let outcome = once(tool, condition, result);
    assert_ne!(outcome.status, Status::Failed, "{}", outcome.reason);
    outcome.status == Status::Completed
}

fn structured(text: &str, content: Value) -> ToolResult {
    let mut result = ToolResult::text(text);
    result.structured = Some(content);
    result
}

#[test]
fn field_operators_never_convert() {
    let fields = json!({"n": 3, "s": "3", "none": null, "list": [{"a": 1, "b": [2.0]}], "text": "not ready"});
    for (field, operator, operand, expected) in [
        ("n", "equals", json!(3.0), true),
        ("s", "equals", json!(3), false),
        ("none", "equals", json!(null), true),
        ("none", "notEquals", json!(1), true),
        ("missing", "notEquals", json!(1), false),
        ("missing", "equals", json!(null), false),
        ("list[0]", "equals", json!({"b": [2], "a": 1}), true),
        ("list.0.a", "in", json!([null, 1]), true),
        ("n", "greaterThan", json!(3), false),
        ("n", "greaterThanOrEqual", json!(3), true),
        ("n", "lessThan", json!(3.5), true),
        ("n", "lessThanOrEqual", json!(2), false),
        ("s", "greaterThan", json!(1), false),
        ("text", "contains", json!("ready"), false),
        ("text", "contains", json!("not ready"), true),
        ("n", "contains", json!("3"), false),
    ] {
        let condition = json!({"field": field, operator: operand});
        assert_eq!(
            matches("status", condition.clone(), ToolResult::json(fields.clone())),
            expected,
            "{condition}"
        );
    }
}

#[test]
fn denied_text_does_not_match() {
    let denied = [
        ("ready", "isn't ready"),
        ("ready", "isn’t quite ready"),
        ("ready", "not ready"),
        ("ready", "already running"),
        ("ready", "NOT YET ready"),
        ("ready", "no longer ready"),
        ("ready", "unready, non-ready, not_ready"),
        ("ready", "Ready"),
        ("Ready", "node-1 NotReady KubeletNotReady"),
        ("complete", "incomplete, in-complete"),
        ("deployed", "has not been deployed"),
        ("connected", "disconnected"),
        ("0 errors", "10 errors"),
        ("ready", "not all pods ready"),
        ("ready", "never became ready"),
        ("ready", "pod web-1.prod didn't become ready"),
        ("ready", "None of the 3 replicas are ready"),
        ("ready", r#"{"message": "no pods are ready"}"#),
        ("complete", "failed to complete"),
        ("ready", "Unable to mark the node as ready"),
        ("ready", "ready: false"),
        ("Ready", "Ready=False"),
    ];
    let affirmed = [
        ("progress", "in progress"),
        ("in progress", "is in progress"),
        ("ready", "not ready\nready"),
        ("ready", "errors: no\nready"),
        ("ready", "piano ready"),
        ("ready", "no errors, server ready"),
        ("ready", "Cache not found. Server ready"),
        ("ready", "no config - server ready"),
        ("ready", "was not up but is ready"),
        ("Ready", "a   not scheduled   b   Ready"),
        ("complete", "0 failed run complete"),
        ("ready", "ready: true"),
        ("Ready", "ContainersReady"),
        ("complete", "completed"),
        ("no errors", "no: no errors"),
        ("完了", "ビルド完了"),
    ];
    for (cases, expected) in [(&denied[..], false), (&affirmed, true)] {
        for (marker, text) in cases {
            assert_eq!(
                matches("read", json!({"textContains": marker}), ToolResult::text(*text)),
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn the_whole_result_is_matched() {
    let long = "a".repeat(500_000);
    assert!(matches(
        "read",
        json!({"textContains": "END"}),
        ToolResult::text(format!("{long} END"))
    ));
    assert!(matches(
        "read",
        json!({"field": "z", "equals": 1}),
        ToolResult::text(json!({"a": long, "z": 1}).to_string())
    ));
    assert!(!matches(
        "read",
        json!({"textMatches": "(a+)+$"}),
        ToolResult::text(format!("{long}b"))
    ));
}

#[test]
fn where_fields_come_from() {
    let json = r#"{"status": "done"}"#;
    let blocks = json!([{"type": "text", "text": json}]);
    for (tool, result, expected) in [
        ("bash", ToolResult::shell(format!("{json}\n"), 0), true),
        ("hypa_shell", ToolResult::shell(json, 0), true),
        ("bash", ToolResult::shell(format!("warning\n{json}"), 0), false),
        ("read", structured(json, json.into()), true),
        ("status", ToolResult::text(format!("Here.\nstructuredContent:\n{json}")), true),
        (
            "status",
            structured("", json!({"content": [], "structuredContent": {"status": "done"}})),
            true,
        ),
        ("status", structured("[cut: truncated]", json!({"content": blocks})), true),
        ("status", structured(json, json!({"status": "other"})), false),
    ] {
        assert_eq!(
            matches(tool, until_done(json!({}))["condition"].take(), result.clone()),
            expected,
            "{result:?}"
        );
    }
    assert!(matches(
        "bash",
        json!({"field": "output", "contains": "up"}),
        ToolResult::shell("up\n", 0)
    ));
}

/// Made with `sha256sum`, of the text; the text in quotes; the envelope; and `JSON.stringify`.
#[test]
fn digests() {
    let timed = |output: &str| {
        structured(output, json!({"output": output, "exit_code": 0, "wall_time_seconds": 0.3}))
    };
    for (digest, result) in [
        ("d117fa006ba9208500b2930ce69cbde436c647afa917cb7396a9bc9111a46dd2", timed("done\n")),
        ("0a22ce0fe644172abe177a54d78500dc88ebedffc3b02adcd0fe3e2390754843", timed("done\n")),
        ("0016a5c5c490252605dcc1ef10bd232968efcc59ba866b679e071bf24c1799b8", timed("done\n")),
        (
            "afceffc7f2fdc4805c34c4f4e740cc7a6b5b7a3b1ad60a7658cc2ebccc840b60",
            timed("{ \"b\": [1.0, 1e21],\n\"a\": \"é\" }"),
        ),
    ] {
        assert!(matches("bash", json!({"resultSha256": digest}), result), "{digest}");
        assert!(!matches("bash", json!({"resultSha256": digest}), timed("other")));
    }
}

#[test]
fn only_a_silent_exit_1_is_a_miss() {
    let anything = json!({"textMatches": "^"});
    assert!(!matches("bash", anything.clone(), ToolResult::shell("", 1)));
    for result in [ToolResult::shell("no such job", 1), ToolResult::shell("", 2)] {
        assert_eq!(once("bash", anything.clone(), result).status, Status::Failed);
    }
}

#[test]
fn a_truncated_result_is_an_error() {
    let mut flagged = ToolResult::text("done");
    flagged.truncated = true;
    for (tool, result) in [
        ("read", flagged.clone()),
        (
            "read",
            ToolResult::text(
                "done\n\n[Showing lines 1-2000 of 3000. Use offset=2001 to continue.]",
            ),
        ),
        ("bash", structured("done", json!({"output": "done", "exit_code": 0, "truncated": true}))),
    ] {
        let outcome = once(tool, json!({"textContains": "done"}), result);
        assert!(
            outcome.status == Status::Failed && outcome.reason.contains("truncated"),
            "{outcome:?}"
        );
    }
    // The text for the model was cut, but the structured output is whole.
    flagged.structured = Some(json!({"output": "done", "exit_code": 0, "truncated": false}));
    assert!(matches("bash", json!({"textContains": "done"}), flagged));
}

#[test]
fn display_values_are_bounded_and_redacted() {
    let fields = json!({
        "job": {"got": 5, "of": 8}, "apiKey": "k", "note": fake_token(), "long": "x\n".repeat(100), "list": [1, 2],
    });
    let shown = |display: Value| {
        let outcome = Scripted::new([Ok(ToolResult::json(fields.clone()))])
            .run(&until_done(json!({"display": display})));
        assert!(!format!("{outcome:?}").contains(&fake_token()));
        outcome.progress.display.iter().map(ToString::to_string).collect::<Vec<_>>().join(" · ")
    };
    assert_eq!(shown(json!([{"field": "job.got", "totalField": "of", "total": 9}])), "job.got=5/8");
    assert_eq!(
        shown(json!([{"field": "job.got", "totalField": "gone", "total": 9}])),
        "job.got=5/9"
    );
    assert_eq!(
        shown(json!([{"field": "apiKey"}, {"field": "note"}, {"field": "gone"}])),
        "apiKey=[REDACTED] · note=[REDACTED]"
    );
    assert_eq!(
        shown(json!([{"field": "job"}, {"field": "list"}, {"field": "note", "label": "job"}])),
        "job=[object] · list=[array: 2]"
    );
    assert_eq!(shown(json!([{"field": "long", "label": "l"}])).chars().count(), "l=".len() + 80);
}

#[test]
fn a_password_in_the_polled_command_goes_from_its_result() {
    let tool = Scripted::new([status("refused blueheron")]);
    let matcher = Matcher::fields(Field::new("status").unwrap().contains("refused"));
    let spec = Spec::new("bash", json!({"command": "PGPASSWORD=blueheron ./status"}), matcher);
    let host = tool.sim.host();
    let outcome = tool.sim.block_on(monitor_core::run(&host, &*tool, spec, &Config::default()));
    assert_eq!(outcome.unwrap().reason, "the condition holds: status=\"refused [REDACTED]\"");
}

#[test]
fn any_condition_of_the_evaluator_can_be_used() {
    let tool = Scripted::new([status("queued"), status("done")]);
    let matcher = Matcher::fields(!Field::new("status").unwrap().one_of(["queued", "running"]));
    let spec = Spec::new("job_status", json!({}), matcher);
    let outcome = tool
        .sim
        .block_on(monitor_core::run(&tool.sim.host(), &*tool, spec, &Config::default()))
        .unwrap();
    assert_eq!((outcome.status, outcome.progress.attempts), (Status::Completed, 2));
    assert_eq!(outcome.reason, "the condition holds: status=\"done\"");
}

#[test]
fn bad_arguments_are_named() {
    let refusals = [
        json!({"tool": " "}),
        json!({"args": []}),
        json!({"interval": 5}),
        json!({"intervalSeconds": 301}),
        json!({"timeoutSeconds": 4}),
        json!({"timeoutSeconds": 604_801}),
        json!({"maxRetries": 1.5}),
        json!({"consecutiveMatches": 1001}),
        json!({"stableForSeconds": -1}),
        json!({"description": "x".repeat(101)}),
        json!({"display": vec![json!({"field": "a"}); 5]}),
        json!({"display": [{"label": "a"}]}),
        json!({"condition": null}),
        json!({"condition": {"field": "a"}}),
        json!({"condition": {"field": "a", "equals": 1, "in": [1]}}),
        json!({"condition": {"field": "a", "eq": 1}}),
        json!({"condition": {"field": "a", "in": []}}),
        json!({"condition": {"field": "a", "lessThan": "1"}}),
        json!({"condition": {"textContains": ""}}),
        json!({"condition": {"textMatches": "(?=a)"}}),
        json!({"condition": {"resultSha256": "AB"}}),
    ];
    let messages =
        refusals.map(|extra| Spec::from_json(&until_done(extra)).unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn text_is_read_as_a_watch_reads_it() {
    let printed = "\x1b[32mready\x1b[0m\r\n";
    for (condition, expected) in [
        (json!({"textContains": "ready"}), true),
        (json!({"textMatches": "^ready$"}), true),
        (json!({"textMatches": "ready\\n"}), true),
        (json!({"field": "output", "equals": "ready"}), true),
        (json!({"field": "output", "in": ["ready\n"]}), true),
        (json!({"field": "output", "notEquals": "ready"}), false),
        (json!({"field": "output", "notEquals": "ready\n"}), false),
    ] {
        assert_eq!(
            matches("bash", condition.clone(), ToolResult::shell(printed, 0)),
            expected,
            "{condition}"
        );
    }
    let coloured = ToolResult::text("\x1b[1m{\"n\": \x1b[33m3\x1b[0m}\n");
    assert!(matches("read", json!({"field": "n", "equals": 3}), coloured));
}

#[test]
fn only_a_readers_missing_file_is_a_miss() {
    for (output, code, expected) in [
        ("cat: report.txt: No such file or directory\n", 1, Status::TimedOut),
        ("grep: report.txt: No such file or directory\n", 2, Status::TimedOut),
        ("cat: report.txt: Permission denied\n", 1, Status::Failed),
        (
            "python3: can't open file 'status.py': [Errno 2] No such file or directory\n",
            2,
            Status::Failed,
        ),
    ] {
        let outcome =
            once("bash", json!({"textContains": "report"}), ToolResult::shell(output, code));
        assert_eq!(outcome.status, expected, "{output}");
    }
}

#[test]
fn large_json_is_matched_and_shown() {
    let output = json!({"jobs": vec![json!({"state": "done"}); 30_000], "left": 0}).to_string();
    let result = || ToolResult::shell(&output, 0);
    assert!(matches(
        "bash",
        json!({"field": "jobs[29999]", "equals": {"state": "done"}}),
        result()
    ));
    assert!(matches("bash", json!({"field": "jobs", "notEquals": []}), result()));
    assert!(!matches("bash", json!({"field": "jobs[30000].state", "notEquals": "done"}), result()));
}
