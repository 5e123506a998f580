use std::time::Duration;

use supervisor_core::host_core::sim::Script;
use supervisor_core::lookout_core::{Judge, JudgeError, Review, Verdict};
use supervisor_core::observe_core::Outcome;
use supervisor_core::sentinel_core::Status;
use supervisor_core::serde_json::json;
use supervisor_core::{Engine, Next, Update, async_trait};

use crate::agent::Agent;

const SECOND: Duration = Duration::from_secs(1);

fn each_second(count: u32, line: impl Fn(u32) -> String) -> Script {
    (1..=count).fold(Script::new(), |script, n| script.wait(SECOND).stdout(line(n)))
}

#[test]
fn a_failure_comes_back_and_is_superseded_once_it_is_mended() {
    let agent = Agent::new(|it| it);
    let turn = agent.run(agent.deck.prompt("edit")).to_string();
    assert!(turn.contains("process_start") && turn.ends_with("The checks: test."), "{turn}");
    agent.save("bad");
    assert!(agent.message().contains("a.js is bad"));
    agent.save("good");

    let Next::Done(report) = agent.stop() else { panic!("it is not done") };
    assert_eq!(report.checks.unwrap().status, Status::Passed);
    let run = report.run.unwrap();
    assert_eq!(
        (run.outcome, &run.timeline[1].writes),
        (Outcome::Verified, &vec!["a.js".to_owned()])
    );
    let is_superseded =
        |it: &Update| matches!(it, Update::Superseded { check, .. } if check == "test");
    assert!(agent.updates.lock().unwrap().iter().any(is_superseded));
}

#[test]
fn no_text_names_a_command_or_a_tool_that_the_host_lacks() {
    let agent = Agent::new(|it| it);
    let mut texts =
        agent.run(agent.deck.prompt("edit")).to_string() + &format!("{:?}", agent.deck.tools());
    agent.save("bad");
    texts += &agent.message();
    assert!(matches!(agent.stop(), Next::Done(_)) && agent.deck.hooks().has_given_up());
    texts += &(agent.notices() + &agent.run(agent.deck.prompt("again")).to_string());

    assert!(texts.contains("Gave up"), "{texts}");
    for lacking in ["/sentinel", "bash", "sentinel_rewind", "Esc"] {
        assert!(!texts.contains(lacking), "{lacking} in: {texts}");
    }
}

#[test]
fn the_gate_waits_for_a_watch() {
    let agent = Agent::new(|it| it);
    agent.sim.on("build", Script::new().wait(60 * SECOND).exit(0));
    agent.run(agent.deck.prompt("edit"));
    agent.save("bad");
    agent.watch("build").unwrap();
    assert!(agent.message().starts_with("Watch w2 ended in success"));
    assert!(agent.project.checked.lock().unwrap().is_empty());
    assert!(agent.message().contains("a.js is bad"));
}

#[test]
fn a_monitor_polls_the_shell_under_its_own_name() {
    let agent = Agent::new(|it| it);
    agent.sim.on("queue-size", Script::new().stdout(r#"{"left": 0}"#).exit(0));
    agent.run(agent.deck.prompt("wait"));
    let spec = |tool| json!({"tool": tool, "args": {"cmd": "queue-size"}, "condition": {"field": "left", "equals": 0}});
    assert!(agent.tool("monitor_start", spec("bash")).unwrap_err().contains("only the shell tool"));
    agent.tool("monitor_start", spec("exec")).unwrap();
    assert!(agent.message().contains("ended as completed"));
}

#[test]
fn the_guard_blocks_a_sleep_unless_there_are_no_watches() {
    for has_watches in [true, false] {
        let agent =
            Agent::new(
                |it| if has_watches { it } else { it.without(Engine::Watch, "it is a test") },
            );
        agent.sim.on("sleep", Script::new().wait(90 * SECOND).exit(0));
        agent.run(agent.deck.prompt("wait"));
        assert_eq!(agent.tool("exec", json!({"cmd": "sleep 90"})).is_err(), has_watches);
        assert_eq!(agent.sim.spawned().is_empty(), has_watches);
    }
}

#[test]
fn a_stuck_command_is_stopped_and_a_late_one_ends_at_its_timeout() {
    let agent = Agent::new(|it| it);
    let suite = each_second(600, |n| format!("test_{n}.py::test_it ERROR\n"));
    agent.sim.on("pytest", suite.exit(1));
    agent.run(agent.deck.prompt("test"));
    let stopped = agent.tool("exec", json!({"cmd": "pytest"})).unwrap_err();
    assert!(
        stopped.starts_with("test_1.py") && stopped.contains("The lookout stopped"),
        "{stopped}"
    );
    let late =
        agent.tool("exec", json!({"cmd": "pytest", "lookout": false, "timeout": 30})).unwrap_err();
    assert!(late.contains("test_29.py") && late.ends_with("at its time limit."), "{late}");
    assert_eq!(agent.sim.running(), 0);
}

#[test]
fn a_suspect_command_moves_to_the_background_and_its_loss_is_told() {
    let agent = Agent::new(|it| it);
    agent.sim.on("./deploy", each_second(600, |_| "connection refused, retrying\n".into()).exit(0));
    agent.run(agent.deck.prompt("deploy"));
    let moved = agent.tool("exec", json!({"cmd": "./deploy"})).unwrap_err();
    assert!(moved.contains("still running as background process p1"), "{moved}");
    assert_eq!(agent.sim.running(), 1);
    let updates = agent.updates.lock().unwrap();
    assert!(
        updates
            .iter()
            .any(|it| matches!(it, Update::IfLost(Some(lost)) if lost.text.ends_with("./deploy")))
    );
}

struct Broken;

#[async_trait]
impl Judge for Broken {
    fn name(&self) -> &str {
        "broken"
    }

    async fn judge(&self, _: &Review) -> Result<Verdict, JudgeError> {
        panic!("a bug")
    }
}

#[test]
fn a_panic_turns_off_one_engine_and_harms_neither_the_command_nor_the_others() {
    let agent = Agent::new(|it| it.judge(Broken));
    agent.sim.on("make", each_second(30, |n| format!("step {n}\n")).exit(0));
    agent.run(agent.deck.prompt("build"));
    for _ in 0..2 {
        assert!(agent.tool("exec", json!({"cmd": "make"})).unwrap().contains("step 30"));
    }
    assert_eq!(agent.notices().matches("lookout is off after an internal error").count(), 1);
    agent.save("bad");
    assert!(agent.message().contains("a.js is bad"));
}

#[test]
fn the_waits_of_an_engine_that_panics_wake_the_agent() {
    let agent = Agent::new(|it| it);
    agent.sim.on("build", Script::new().wait(60 * SECOND).exit(0));
    agent.run(agent.deck.prompt("build"));
    agent.watch("build").unwrap();
    assert_eq!(
        agent.run(agent.deck.hooks().guard(Engine::Watch, async { panic!("a bug") })),
        None::<()>
    );
    assert!(agent.message().starts_with("The watch w2 was lost"));
    assert!(agent.watch("build").unwrap_err().contains("internal error"));
    assert_eq!(agent.sim.running(), 0);
}

#[test]
fn the_trace_has_a_commands_files_also_without_the_sentinel() {
    let agent = Agent::new(|it| it.without(Engine::Sentinel, "it is a test"));
    let project = agent.project.clone();
    agent.sim.on_each("codemod", move |_| {
        *project.text.lock().unwrap() = "bad".into();
        Script::new().exit(0)
    });
    agent.run(agent.deck.prompt("edit"));
    agent.tool("exec", json!({"cmd": "./codemod"})).unwrap();
    let Next::Done(report) = agent.stop() else { panic!("it is not done") };
    assert!(report.checks.is_none());
    assert_eq!(report.run.unwrap().timeline[1].writes, ["a.js"]);
}

#[test]
fn a_saved_state_that_cannot_be_read_is_named() {
    for saved in [json!({"version": 99}), json!({"version": 1, "supervisor": []}), json!("text")] {
        let agent = Agent::new(|it| it.resume(saved));
        assert!(agent.notices().contains("cannot read its saved state"));
        agent.run(agent.deck.prompt("edit"));
        agent.save("bad");
        assert!(agent.message().contains("a.js is bad"));
    }
}

#[test]
fn a_long_timeout_is_allowed_while_the_same_command_proves_quick() {
    let agent = Agent::new(|it| it);
    agent.run(agent.deck.prompt("test"));
    let is_blocked = |cmd: &str, timeout: u32| {
        let result = agent.tool("exec", json!({"cmd": cmd, "timeout": timeout}));
        result.is_err_and(|error| error.starts_with("Blocked"))
    };
    agent.sim.on("make", Script::new().wait(3 * SECOND).exit(1));
    assert!(is_blocked("make", 600));
    assert!(
        !is_blocked("make", 2) && is_blocked("make", 600),
        "it was stopped, and did not finish"
    );
    assert!(!is_blocked("make", 60) && !is_blocked("make", 600));
    assert!(is_blocked("make all", 600));

    agent.sim.on("make", Script::new().wait(200 * SECOND).exit(0));
    assert!(!is_blocked("make", 600) && is_blocked("make", 600));
}

#[test]
fn a_failed_check_wakes_the_agent_with_what_the_gate_would_show() {
    let agent = Agent::new(|it| it);
    let passing: String = (2..3000).map(|n| format!("ok {n} - adds\n")).collect();
    let output = format!("not ok 1 - rounds\n  expected: 3\n  actual: 2\n{passing}");
    agent.sim.on("suite", Script::new().stdout(output).exit(1));
    agent.run(agent.deck.prompt("test"));
    agent.watch("./suite").unwrap();
    let message = agent.message();
    assert!(message.ends_with(":\nnot ok 1 - rounds\n  expected: 3\n  actual: 2"), "{message}");
}
