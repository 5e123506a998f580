//! An agent that goes round in circles is told once, and then its user.

use supervisor_core::host_core::sim::Script;
use supervisor_core::serde_json::json;
use supervisor_core::{Builder, Engine};

use crate::agent::Agent;

fn prompted(adjust: impl FnOnce(Builder) -> Builder) -> Agent {
    let agent = Agent::new(adjust);
    agent.run(agent.deck.prompt("go"));
    agent
}

/// Whether the agent is told of a loop with this result of `cmd`.
fn is_told(agent: &Agent, cmd: &str, result: Result<&str, &str>) -> bool {
    let call = agent.call("exec", json!({ "cmd": cmd }));
    let (Ok(text) | Err(text)) =
        agent.run(agent.deck.tool(&call, async { result.map(String::from) }));
    text.contains("[lookout] You have made the same")
}

/// The numbers of those of `calls` calls, from 1, with which it is told.
fn told_at(calls: usize, mut call: impl FnMut(usize) -> bool) -> Vec<usize> {
    (1..=calls).filter(|number| call(*number)).collect()
}

#[test]
fn a_cycle_of_up_to_four_calls_is_told_at_its_fourth_round_and_to_the_user_at_its_sixth() {
    for length in 1..=5 {
        let agent = prompted(|it| it);
        let round = |rounds| {
            told_at(rounds * length, |number| {
                is_told(&agent, &format!("cat {}", number % length), Ok("same"))
            })
        };
        assert_eq!(round(5), Vec::from_iter((length <= 4).then_some(4 * length)));
        assert_eq!(agent.notices(), "");
        assert_eq!(round(9), [0; 0]);
        assert_eq!(agent.notices().matches("6 times").count(), usize::from(length <= 4));
        assert!(agent.notices().lines().count() <= 1);
    }
}

#[test]
fn a_check_is_the_same_but_for_its_timings_and_a_poll_that_moves_is_not() {
    let agent = prompted(|it| it);
    assert_eq!(told_at(5, |n| is_told(&agent, "pytest", Err(&format!("1 failed in 0.{n}s")))), [4]);
    assert_eq!(
        told_at(5, |n| is_told(&agent, "pytest", Err(&format!("{n} failed in 0.1s")))),
        [0; 0]
    );
    for moving in ["at 12:00:0", "deployed a1b2c3d", "3 of 9"] {
        assert_eq!(
            told_at(8, |n| is_told(&agent, "curl localhost", Ok(&format!("{moving}{n}")))),
            [0; 0]
        );
    }
}

#[test]
fn a_retry_after_each_edit_is_no_loop_unless_the_edit_changes_nothing() {
    for (has_sentinel, changes, expected) in [(true, true, 0), (false, true, 0), (true, false, 1)] {
        let agent =
            prompted(|it| if has_sentinel { it } else { it.without(Engine::Sentinel, "off") });
        let told = told_at(5, |number| {
            agent.save(&if changes { number.to_string() } else { "same".into() });
            is_told(&agent, "pytest", Err("1 failed"))
        });
        assert_eq!(told.len(), expected);
    }
}

#[test]
fn a_command_that_changes_a_file_each_time_is_no_loop() {
    let agent = prompted(|it| it);
    let project = agent.project.clone();
    agent.sim.on_each("./step", move |_| {
        project.text.lock().unwrap().push('x');
        Script::new().exit(0)
    });
    assert_eq!(
        told_at(8, |_| agent.tool("exec", json!({"cmd": "./step"})).unwrap().contains("[lookout]")),
        [0; 0]
    );
}

#[test]
fn the_count_outlives_a_restart_but_not_a_prompt_and_is_off_with_the_lookout() {
    let same = |agent: &Agent, calls| told_at(calls, |_| is_told(agent, "ls", Ok("a.js")));
    let agent = prompted(|it| it);
    assert_eq!(same(&agent, 3), [0; 0]);
    agent.run(agent.deck.prompt("again"));
    assert_eq!(same(&agent, 3), [0; 0]);
    assert_eq!(same(&agent.restarted(), 2), [1]);
    assert_eq!(same(&prompted(|it| it.without(Engine::Lookout, "off")), 8), [0; 0]);
}
