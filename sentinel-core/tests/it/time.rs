//! What the gate need not run, or say again.

use std::path::Path;

use host_core::sim::Script;
use sentinel_core::Decision::{Finished, SendBack, Unchanged};
use sentinel_core::{Exit, Status, Writes};

use crate::remote::Agent;

const TOML: &str = "sentinel.config.toml";

/// The agent runs `script`, which succeeds.
async fn run_itself(agent: &Agent, script: &str, folder: &str) {
    let session = &agent.session;
    let is_check = session.announce("own", script, Path::new(folder), true);
    session.before_tool("own", Writes::Anything).await;
    if is_check {
        session.ran("own", Exit::Code(0), Vec::new());
    }
    session.after_tool("own", true).await;
}

#[test]
fn only_the_very_command_in_its_own_folder_stands_for_a_check() {
    for (script, folder, gate_runs) in [
        ("npm test", "", 0),
        ("npm run test 2>&1", "", 0),
        ("cd /remote/app && npm test", "", 0),
        ("npm test", "other", 1),
        ("cd other && npm test", "", 1),
        ("npm test -- one.test.js", "", 1),
        ("npm test || true", "", 1),
        ("npm test &", "", 1),
        ("SKIP=1 npm test", "", 1),
    ] {
        let agent = Agent::new(&[]);
        agent.play(async || {
            agent.edit("a.js", "changed").await;
            run_itself(&agent, script, folder).await;
            assert_eq!(agent.stop().await.decision, Finished(Status::Passed));
        });
        assert_eq!(agent.runs(), gate_runs, "{script} in {folder:?}");
    }
}

#[test]
fn a_check_with_variables_runs_again_unless_they_only_turn_bytecode_off() {
    for (variable, gate_runs) in [("PYTHONDONTWRITEBYTECODE", 0), ("STRICT", 1)] {
        let config =
            format!("[[checks.beforeDone]]\nname = 'test'\ncmd = 'npm test'\nenv.{variable} = '1'");
        let agent = Agent::new(&[(TOML, &config)]);
        agent.play(async || {
            agent.edit("a.js", "changed").await;
            run_itself(&agent, "npm test", "").await;
            assert_eq!(agent.stop().await.decision, Finished(Status::Passed));
        });
        assert_eq!(agent.runs(), gate_runs, "{variable}");
    }
}

#[test]
fn the_agents_own_pass_does_not_outlast_anyones_change() {
    for is_the_users in [false, true] {
        let agent = Agent::new(&[]);
        agent.play(async || {
            agent.edit("a.js", "changed").await;
            run_itself(&agent, "npm test", "").await;
            if is_the_users {
                agent.remote.write("a.js", "bad");
            } else {
                agent.shell("a.js", "bad").await;
            }
            assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
        });
    }
}

#[test]
fn a_repair_round_begins_with_the_failed_check_unless_it_needs_a_build() {
    for (first, expected) in [
        ("npm run lint", ["npm run lint", "npm test", "npm test", "npm run lint"]),
        ("npm run build", ["npm run build", "npm test", "npm run build", "npm test"]),
    ] {
        let check = |name, cmd| format!("[[checks.beforeDone]]\nname = '{name}'\ncmd = '{cmd}'\n");
        let agent = Agent::new(&[(TOML, &(check("first", first) + &check("test", "npm test")))]);
        agent.sim.on(first, Script::new().exit(0));
        agent.play(async || {
            agent.edit("a.js", "bad").await;
            agent.stop().await;
            agent.edit("a.js", "mended").await;
            assert_eq!(agent.stop().await.decision, Finished(Status::Passed));
        });
        let ran: Vec<_> = agent.sim.spawned().iter().map(ToString::to_string).collect();
        assert_eq!(ran, expected);
    }
}

#[test]
fn a_hint_whose_list_has_only_shrunk_is_not_repeated() {
    let agent = Agent::new(&[("package.json", r#"{"scripts": {"typecheck": "tsc"}}"#)]);
    agent.play(async || {
        let mut hinted = Vec::new();
        for names in ["a b c", "a c", "c", "c d"] {
            let error = |name| format!("a.ts(1,1): error TS2304: Cannot find name '{name}'.\n");
            let errors: String = names.split(' ').map(error).collect();
            agent.sim.on("typecheck", Script::new().stdout(errors).exit(2));
            hinted.push(agent.edit("a.ts", names).await.is_some());
        }
        assert_eq!(hinted, [true, false, false, true]);
    });
}

#[test]
fn skipped_changes_are_checked_with_the_next_one() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.edit("a.js", "bad").await;
        agent.session.skip();
        assert_eq!(agent.stop().await.decision, Unchanged);
        agent.prompt();
        assert_eq!(agent.stop().await.decision, Unchanged);
        assert_eq!((agent.standing().as_str(), agent.runs()), ("not verified: skipped", 0));
        agent.edit("b.js", "fine").await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
    });
}
