//! What counts as a match, and what a wake-up says of it.

use proptest::prelude::*;
use serde_json::{Value, json};
use watch_core::host_core::sim::{Script, Sim};
use watch_core::{Config, Field, JsonReader};

use crate::harness::{simulate, with_agent};
use crate::polls::poll_of;

fn watch(success: Value) -> Value {
    json!({"goal": "g", "success": success, "timeoutMs": 5000})
}

fn wake_up(script: Script, config: Config, tool: &str, arguments: Value) -> String {
    let sim = Sim::new();
    sim.on("job", script);
    let mut text = String::new();
    sim.block_on(with_agent(sim.host(), config, async |agent| {
        agent.call(tool, arguments).await;
        text = agent.wake_up().await.text();
    }));
    text
}

fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("line {n}\n")).collect()
}

#[test]
fn a_failed_poll_satisfies_a_negative_condition_only_with_a_test_of_its_status() {
    let not_pending = json!({"not": {"stdout": {"contains": "Pending"}}});
    let [exits_0, exits_1] = [0, 1].map(|code| json!({"exitCode": {"eq": code}}));
    for (success, expected) in [
        (not_pending.clone(), "timeout"),
        (json!({"stdout": {"ne": "Pending"}}), "timeout"),
        (json!({"stdout": {"not": {"in": ["Pending"]}}}), "timeout"),
        (json!({"json.left": {"ne": 3}}), "timeout"),
        (
            json!({"not": {"any": [{"stdout": {"regex": "Pend"}}, {"stderr": {"eq": "x"}}]}}),
            "timeout",
        ),
        (json!({"any": [exits_0, not_pending]}), "timeout"),
        (json!({"all": [{"attempt": {"gte": 1}}, not_pending]}), "timeout"),
        (json!({"all": [exits_1, not_pending]}), "success"),
        (json!({"exitCode": {"ne": 0}}), "success"),
        (json!({"stderr": {"contains": "denied"}}), "success"),
        (json!({"json.left": {"ne": null}}), "success"),
        (json!({"not": {"json.left": {"ne": 0}}}), "success"),
        (json!({"any": [not_pending, {"json.left": {"eq": 0}}]}), "success"),
    ] {
        let failing = Script::new().stdout(r#"{"left": 0}"#).stderr("denied").exit(1);
        assert_eq!(poll_of(failing, success.clone())["outcome"], expected, "{success}");
    }
    let killed = poll_of(Script::new().signal(9), not_pending);
    assert!(killed["reason"].as_str().unwrap().contains("SIGKILL); what a failed attempt lacks"));
}

#[test]
fn a_failed_poll_satisfies_no_negative_failure_condition_either() {
    let mut arguments = watch(json!({"stdout": {"eq": "done"}}));
    arguments["failure"] = json!({"stdout": {"ne": "running"}});
    arguments["poll"] = json!({"cmd": "job"});
    let text = wake_up(Script::new().exit(1), Config::default(), "watch_create", arguments);
    assert!(text.contains("ended in timeout"), "{text}");
}

#[test]
fn a_success_carries_the_matching_line_and_a_brief_tail() {
    let output = format!("{}deployed v7\n{}", numbered(0..100), numbered(100..200));
    let mut arguments = watch(json!({"stdout": {"regex": "deployed v\\d"}}));
    arguments["poll"] = json!({"cmd": "job"});
    let text =
        wake_up(Script::new().stdout(output).exit(0), Config::default(), "watch_create", arguments);
    let expected = format!("Matched: deployed v7\nEnd of the output:\n{}", numbered(195..200));
    assert!(text.ends_with(expected.trim_end()), "{text}");
}

#[test]
fn only_the_long_output_of_a_failed_process_is_pruned_and_all_of_it_is_read() {
    let mut config = Config::default();
    config.prune = Some(|output, exit| format!("{} with {exit}", output.lines().next().unwrap()));
    for (lines, code, expected) in
        [(20_000, 3, ":\nline 0 with exit status 3"), (20_000, 0, "line 19999"), (4, 3, "line 3")]
    {
        let script = Script::new().stdout(numbered(0..lines)).exit(code);
        let start = json!({"cmd": "job", "watch": watch(json!({"exitCode": {"eq": 0}}))});
        let text = wake_up(script, config.clone(), "process_start", start);
        assert!(text.ends_with(expected), "{text}");
    }
}

#[test]
fn a_check_that_is_polled_is_pruned_too() {
    let mut config = Config::default();
    config.prune = Some(|output, _| output.lines().next().unwrap().to_owned());
    let mut arguments = watch(json!({"exitCode": {"eq": 0}}));
    arguments["poll"] = json!({"cmd": "job"});
    let script = Script::new().stdout(numbered(0..500)).exit(1);
    let text = wake_up(script, config, "watch_create", arguments);
    assert!(text.ends_with("pruned:\nline 0"), "{text}");
}

#[test]
fn a_timeout_without_output_speaks_of_buffers_and_probes() {
    for (script, is_hinted) in [
        (Script::new(), true),
        (Script::new().stderr("warning: old\n"), true),
        (Script::new().stdout("starting\n"), false),
    ] {
        let start = json!({"cmd": "job", "watch": watch(json!({"line": {"contains": "up"}}))});
        let text = wake_up(script, Config::default(), "process_start", start);
        assert_eq!(text.contains("may be buffered") && text.contains("Probe"), is_hinted, "{text}");
    }
}

#[test]
fn python_is_unbuffered_unless_the_agent_says_otherwise() {
    let sim = Sim::new();
    sim.on("job", Script::new());
    simulate(&sim, async |agent| {
        agent.call("process_start", json!({"cmd": "job"})).await;
        agent.call("process_start", json!({"cmd": "job", "env": {"PYTHONUNBUFFERED": ""}})).await;
    });
    let variables: Vec<_> = sim.spawned().into_iter().flat_map(|command| command.env).collect();
    assert_eq!(variables, ["1", ""].map(|value| ("PYTHONUNBUFFERED".to_owned(), value.to_owned())));
}

#[cfg(feature = "shell")]
#[test]
fn a_search_that_would_find_itself_is_known() {
    use watch_core::{Command, SelfMatch};
    // Whether it finds itself in a shell's arguments, and whether it does even when kept out of them.
    for (script, listed, unlisted) in [
        ("pgrep -f export-job >/dev/null && echo running", true, false),
        ("! pgrep -af 'node .*server'", true, false),
        ("test -z \"$(pgrep --full export-job)\"", true, false),
        ("pgrep -f '[e]xport' || echo export done", true, false),
        ("ps aux | grep -c export-job", true, true),
        ("ps -ef | grep export-job", true, true),
        ("ps -eo pid,args | grep -q export-job", true, true),
        ("pgrep -f export-job", false, false),
        ("pgrep -f '[e]xport-job' || echo gone", false, false),
        ("pgrep -f '^export-job' || echo gone", false, false),
        ("pgrep export-job || echo gone", false, false),
        ("ps aux | grep export-job | grep -v grep", false, false),
        ("ps aux | grep '[e]xport-job'", false, false),
        ("ps -e | grep export-job", false, false),
        ("ps -eo comm | grep export-job", false, false),
        ("ps -fp 12 | grep export-job", false, false),
        ("ps aux; grep done job.log", false, false),
        ("docker ps -a | grep web", false, false),
        ("ssh build ps aux | grep export-job", false, false),
    ] {
        let command = Command::shell(script);
        let found = [command.clone(), command.unlisted()].map(|it| SelfMatch::check(&it).is_err());
        assert_eq!(found, [listed, unlisted], "{script}");
    }
}

#[test]
fn large_json_is_matched_and_keeps_its_secrets() {
    let mut jobs = vec![json!({"state": "done"}); 30_000];
    jobs.push(json!({"name": "DB_PASSWORD", "value": "plain-words"}));
    let script = Script::new()
        .stdout(json!({"jobs": jobs, "vault": {"token": ["inner-words"]}}).to_string());
    let success = json!({"json.jobs.length": {"eq": 30_001}, "json.jobs[30000].value": {"contains": "plain"}});
    let details = poll_of(script.exit(0), success);
    assert_eq!(details["outcome"], "success");
    assert!(!details.to_string().contains("-words"), "{details}");
}

fn any_json() -> impl Strategy<Value = Value> {
    let padding = Just(json!("x".repeat(70_000)));
    let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), padding];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("a|b|0|length", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_excerpt_has_the_same_values_as_the_whole(
        json in any_json(),
        paths in prop::collection::vec(r"json(\.(a|b|0|1|length)){0,3}", 30),
    ) {
        let whole = json!({"json": json, "padding": "x".repeat(300_000)});
        let fields: Vec<_> = paths.iter().map(|path| Field::new(path).unwrap()).collect();
        let excerpt = JsonReader::of(&fields).read(&whole.to_string()).unwrap();
        for field in &fields {
            let kept = field.get(&excerpt);
            match kept.as_deref() {
                Some(part) if JsonReader::is_excerpt(part) => {
                    prop_assert!(field.get(&whole).is_some_and(|it| it.is_array() || it.is_object()));
                }
                kept => prop_assert!(kept == field.get(&whole).as_deref(), "{field}"),
            }
        }
    }
}
