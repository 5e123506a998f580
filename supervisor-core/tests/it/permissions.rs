use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use supervisor_core::host_core::Time;
use supervisor_core::host_core::sim::Script;
use supervisor_core::serde_json::{Value, json};
use supervisor_core::{Abilities, Harness, Next, async_trait};

use crate::agent::Agent;

struct Sandboxing;

#[async_trait]
impl Harness for Sandboxing {
    async fn approve(&self, _: &str, script: String) -> Result<String, String> {
        if script.contains("rm ") {
            Err("house rules".into())
        } else {
            Ok(format!("sandbox {script}"))
        }
    }
}

#[test]
fn the_hosts_rules_cover_processes_polls_and_monitors() {
    let agent = Agent::new(|it| it.harness(Sandboxing));
    agent.sim.on("sandbox", Script::new().exit(0));
    agent.run(agent.deck.prompt("go"));
    for (cmd, is_allowed) in [("rm a", false), ("status", true)] {
        let poll = json!({"goal": "ok", "success": {"exitCode": {"eq": 0}}, "timeoutMs": 9000, "poll": {"cmd": cmd}});
        let monitor = json!({"tool": "exec", "args": {"cmd": cmd}, "condition": {"field": "exit_code", "equals": 0}});
        for result in [
            agent.watch(cmd),
            agent.tool("watch_create", poll),
            agent.tool("monitor_start", monitor),
        ] {
            assert_eq!(result.is_ok(), is_allowed);
            assert!(result.err().is_none_or(|refusal| refusal.contains("house rules")));
        }
    }
    while let Next::Waiting(wait) = agent.stop() {
        agent.run(wait.into_future());
    }
    let spawned = agent.sim.spawned();
    assert!(
        spawned.len() >= 3 && spawned.iter().all(|it| it.to_string().ends_with("sandbox status"))
    );
}

/// Has no shell for the agent, and a user who is away.
struct Away(Arc<AtomicU32>);

#[async_trait]
impl Harness for Away {
    async fn withholds_shell(&self) -> Option<String> {
        Some("the shell is off".into())
    }

    async fn confirm(&self, _: &str, _: &str) -> Option<bool> {
        self.0.fetch_add(1, SeqCst);
        std::future::pending().await
    }
}

#[test]
fn an_unanswered_question_holds_up_the_agent_for_a_minute_and_is_neither_a_yes_nor_a_no() {
    let (questions, mut abilities) = (Arc::<AtomicU32>::default(), Abilities::default());
    abilities.has_user = true;
    let agent = Agent::new(|it| it.harness(Away(questions.clone())).abilities(abilities));
    for prompt in 1..=2 {
        agent.run(agent.deck.prompt("edit"));
        agent.save(&format!("text {prompt}"));
        assert!(agent.tool("sentinel_verify", json!({})).unwrap_err().contains("the shell is off"));
        let Next::Done(report) = agent.stop() else { panic!("it is not done") };
        assert!(report.checks.unwrap().to_string().contains("no check was run"));
        assert_eq!(questions.load(SeqCst), prompt);
        assert_eq!(agent.sim.host().now().since(Time::ZERO), Duration::from_secs(60) * prompt);
    }
    assert!(agent.sim.spawned().is_empty());
}

/// Refuses what names a vault, and has a shell unless it is told otherwise.
struct Rules {
    has_shell: bool,
}

#[async_trait]
impl Harness for Rules {
    async fn withholds_shell(&self) -> Option<String> {
        (!self.has_shell).then(|| "the shell is off".into())
    }

    async fn approve(&self, _: &str, script: String) -> Result<String, String> {
        if script.contains("vault") { Err(format!("no {script}")) } else { Ok(script) }
    }

    async fn has_local_tool(&self, name: &str) -> bool {
        name == "read"
    }
}

/// The answers to a watch and to a monitor on `target`.
fn probes(agent: &Agent, target: &Value) -> [Result<String, String>; 2] {
    [
        agent.tool("watch_create", json!({"goal": "up", "poll": target, "timeoutMs": 9000})),
        agent.tool("monitor_start", json!({"tool": "probe", "args": target})),
    ]
}

#[test]
fn a_probe_meets_the_rules_as_the_command_that_would_do_the_same() {
    let agent = Agent::new(|it| it.harness(Rules { has_shell: true }));
    for (target, command) in [
        (json!({"port": "vault:8200"}), "no nc -z vault 8200"),
        (json!({"url": "vault/v1"}), "no curl -sL http://vault/v1"),
        (json!({"file": "vault.key"}), " vault.key"),
    ] {
        for answer in probes(&agent, &target) {
            assert!(answer.as_ref().is_err_and(|it| it.ends_with(command)), "{answer:?}");
        }
    }
    assert!(probes(&agent, &json!({"port": 80})).iter().all(Result::is_ok));
}

#[test]
fn a_probe_cannot_get_around_a_sandbox() {
    let agent = Agent::new(|it| it.harness(Sandboxing));
    for answer in probes(&agent, &json!({"url": "localhost"})) {
        assert!(answer.unwrap_err().contains("a probe cannot follow"));
    }
    assert!(agent.sim.requests().is_empty());
}

#[test]
fn without_a_shell_a_probe_only_learns_whether_a_file_exists() {
    let agent = Agent::new(|it| it.harness(Rules { has_shell: false }));
    for target in [json!({"port": 80}), json!({"url": "localhost"})] {
        for answer in probes(&agent, &target) {
            assert!(answer.unwrap_err().contains("the shell is off"));
        }
    }
    let mut watch = json!({"goal": "g", "poll": {"file": "a"}, "timeoutMs": 9000});
    agent.sim.write("/app/a", "text");
    agent.tool("watch_create", watch.clone()).unwrap();
    assert!(agent.message().contains("success"));
    watch["success"] = json!({"text": {"contains": "t"}});
    assert!(agent.tool("watch_create", watch).is_err());
}
