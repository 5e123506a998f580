use std::time::Duration;

use serde_json::{Value, json};
use watch_core::host_core::sim::{Script, Sim};
use watch_core::{Command, Condition, Config, Field, Poll, Source, Spec};

use crate::harness::{fake_token, truth_of};

fn compile(condition: &Value) -> Condition {
    Condition::from_json(condition).unwrap_or_else(|error| panic!("{condition}: {error}"))
}

fn refusal(condition: &Value, source: &Source) -> Option<String> {
    let success = match Condition::from_json(condition) {
        Ok(success) => success,
        Err(error) => return Some(error.to_string()),
    };
    let checked = Spec::new("", success, Duration::from_secs(1)).check(source, &Config::default());
    checked.err().map(|error| error.to_string())
}

fn poll() -> Source {
    Source::Poll(Poll::new(Command::shell("status")))
}

#[test]
fn operators_and_paths() {
    let value = json!({
        "code": 0, "text": "200", "version": "0.2.0", "line": "Listening on :3000", "nothing": null,
        "on": true, "id": 9_007_199_254_740_993_u64, "jobs": [{"state": "done"}], "a.b": 1,
    });
    let cases = [
        (json!({"code": {"eq": 0}}), Some(true)),
        (json!({"code": {"eq": "0"}}), Some(true)),
        (json!({"code": {"eq": false}}), Some(false)),
        (json!({"line": {"regex": "Listening on :\\d+"}}), Some(true)),
        (json!({"line": {"contains": 3000}}), Some(true)),
        (json!({"version": {"eq": "0.2.0"}}), Some(true)),
        (json!({"text": {"eq": 200}}), Some(true)),
        (json!({"text": {"eq": "200.0"}}), Some(false)),
        (json!({"text": {"gt": 5, "lte": "200"}}), Some(true)),
        (json!({"text": {"gte": 200, "lt": 200}}), Some(false)),
        (json!({"text": {"in": [204, 200]}}), Some(true)),
        (json!({"version": {"gt": 0}}), None),
        (json!({"code": {"contains": "0"}}), None),
        (json!({"on": {"eq": true}, "code": {"ne": null}}), Some(true)),
        (json!({"id": {"eq": 9_007_199_254_740_992_u64}}), Some(false)),
        (json!({"jobs[0].state": {"eq": "done"}, "jobs.0.state": {"ne": "x"}}), Some(true)),
        (json!({"jobs.length": {"eq": 1}, "[\"a.b\"]": {"eq": 1}}), Some(true)),
        (json!({"jobs[1].state": {"ne": "done"}}), None),
        (json!({"nothing": {"ne": 1}}), None),
        (json!({"not": {"missing": {"eq": 1}}}), None),
        (json!({"line": {"not": {"contains": "error"}}}), Some(true)),
        (json!({"any": [{"missing": {"eq": 1}}, {"code": {"eq": 0}}]}), Some(true)),
        (json!({"not": {"all": [{"missing": {"eq": 1}}, {"code": {"eq": 1}}]}}), Some(true)),
        (json!({"all": [{"missing": {"eq": 1}}], "code": {"eq": 0}}), None),
    ];
    for (condition, truth) in cases {
        assert_eq!(truth_of(&compile(&condition), &value), truth, "{condition}");
    }
}

#[test]
fn built_in_rust() {
    let field = |path| Field::new(path).unwrap();
    let healthy =
        Condition::all([field("up").at_least(2), !field("state").one_of(["draining", "down"])]);
    assert!(healthy.matches(&json!({"up": 2, "state": "ok"})));
    assert!(!healthy.matches(&json!({"up": 2})));
    assert_eq!(
        healthy.explain(&json!({"state": "down"})).to_string(),
        r#"up: expected gte 2, but it is absent; state: expected not in ["draining","down"], saw "down""#
    );
    assert!(healthy.explain(&json!({"up": 3, "state": "ok"})).to_string().is_empty());
}

#[test]
fn explanations_keep_secrets() {
    let condition =
        compile(&json!({"json.log": {"eq": "x"}, "json.db.password": {"eq": "expected-one"}}));
    let value = json!({"log": fake_token(), "db": {"password": "observed-one"}});
    let sim = Sim::new();
    sim.on("status", Script::new().stdout(value.to_string()).exit(0));
    let spec = Spec::new("it is ready", condition, Duration::from_secs(1));
    let poll = Poll::new(Command::shell("status"));
    let outcome = sim.block_on(watch_core::run(&sim.host(), spec, poll, &Config::default()));
    let text = outcome.unwrap().explanation.to_string();
    assert_eq!(text.matches("[REDACTED]").count(), 3, "{text}");
}

#[test]
fn refusals_name_the_place_and_the_remedy() {
    let deep = (0..20).fold(json!({"line": {"eq": "x"}}), |inner, _| json!({"not": inner}));
    let on_process = [
        json!({}),
        json!({"exitcode": {"eq": 0}}),
        json!({"exitCode": {}}),
        json!({"exitCode": 0}),
        json!({"exitCode": {"equals": 0}}),
        json!({"exitCode": {"regex": "0"}}),
        json!({"exitCode": {"eq": "ok"}}),
        json!({"exitCode": {"gt": 5, "lt": 3}}),
        json!({"exitCode": {"in": 0}}),
        json!({"exitCode": {"eq": null}}),
        json!({"any": []}),
        json!({"any": [{"line": {"contians": "x"}}]}),
        json!({"stdout": {"contains": "x"}}),
        json!({"line": {"contains": "ok"}, "exitCode": {"eq": 0}}),
        json!({"line": {"regex": "(?<=a)b"}}),
        json!({"line": {"regex": "a(?!b)"}}),
        json!({"line": {"regex": "(a)\\1"}}),
        json!({"line": {"regex": "("}}),
        json!({"stream": {"eq": "err"}}),
        json!({"signal": {"eq": 15}}),
        json!({"line..x": {"eq": 1}}),
        deep,
        json!({"any": vec![json!({"line": {"eq": "x"}}); 65]}),
    ];
    let on_poll = [
        json!({"line": {"contains": "x"}}),
        json!({"status": {"eq": "done"}}),
        json!({"stdout.status": {"eq": "done"}}),
        json!({"stdout": {"eq": "done\n"}}),
        json!({"stdout": {"eq": true}}),
        json!({"json": {"eq": {"a": 1}}}),
        json!({"all": [{"json.a": {"eq": "x"}}, {"json.a": {"eq": "y"}}]}),
    ];
    let messages = |conditions: &[Value], source: Source| {
        let message =
            |condition| refusal(condition, &source).unwrap_or(format!("ACCEPTED {condition}"));
        conditions.iter().map(message).collect::<Vec<_>>().join("\n")
    };
    insta::assert_snapshot!(
        messages(&on_process, Source::Process) + "\n\n" + &messages(&on_poll, poll())
    );
}

#[test]
fn what_can_match_is_accepted() {
    for condition in [
        json!({"any": [{"line": {"contains": "ok"}}, {"exitCode": {"eq": 0}}]}),
        json!({"not": {"all": [{"line": {"contains": "ok"}}, {"exitCode": {"eq": 0}}]}}),
        json!({"line": {"contains": "ok"}, "stream": {"eq": "stderr"}, "elapsedMs": {"gt": 0}}),
        json!({"exitCode": {"gte": 3, "lte": 3, "in": [1, 3]}}),
        json!({"line": {"eq": 1, "contains": ".0"}}),
    ] {
        assert_eq!(refusal(&condition, &Source::Process), None, "{condition}");
    }
    assert_eq!(
        refusal(&json!({"json[0].a": {"regex": "x"}, "execTimedOut": {"eq": false}}), &poll()),
        None
    );
}

#[test]
fn a_nested_repetition_ends() {
    let condition = compile(&json!({"line": {"regex": "(a+)+$"}}));
    assert!(!condition.matches(&json!({"line": "a".repeat(1_000_000) + "b"})));
}
