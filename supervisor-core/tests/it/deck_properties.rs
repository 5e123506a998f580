//! A whole deck on the simulated host, under an agent and a harness that do anything in any order.

use std::time::Duration;

use proptest::prelude::*;
use supervisor_core::Next;
use supervisor_core::host_core::sim::Script;
use supervisor_core::sentinel_core::{Config, Status};
use supervisor_core::serde_json::json;

use crate::agent::Agent;

#[derive(Clone, Debug)]
enum Step {
    Prompt,
    /// A call writes this text, and its hooks are called so often before and after it.
    Write {
        text: String,
        before: u8,
        after: u8,
    },
    Watch {
        seconds: u64,
    },
    Stop,
    Abort,
}

fn steps(with_watches: bool) -> impl Strategy<Value = Vec<Step>> {
    let write = ("(bad|bad|good) [0-9]", 1..3u8, 0..3u8);
    let watch = move |seconds| if with_watches { Step::Watch { seconds } } else { Step::Stop };
    let step = prop_oneof![
        1 => Just(Step::Prompt),
        8 => write.prop_map(|(text, before, after)| Step::Write { text, before, after }),
        1 => (0..9u64).prop_map(watch),
        8 => Just(Step::Stop),
        1 => Just(Step::Abort),
    ];
    prop::collection::vec(step, 0..30)
}

/// Plays `steps`, checks the gate's promises at each stop, and gives what the agent was told.
fn play(steps: &[Step], restarts: bool) -> Vec<String> {
    let mut agent = Agent::new(|it| it);
    let (mut told, mut rounds, mut watches) = (Vec::new(), 0, 0);
    for step in [Step::Prompt].iter().chain(steps).chain(&[const { Step::Stop }; 20]) {
        let hooks = agent.deck.hooks();
        match step {
            Step::Prompt => {
                agent.run(agent.deck.prompt("go"));
                rounds = 0;
            }
            Step::Write { text, before, after } => {
                let call = agent.call("exec", json!({"cmd": "./codemod"}));
                (0..*before).for_each(|_| agent.run(hooks.before_tool(&call)).unwrap());
                agent.project.text.lock().unwrap().clone_from(text);
                (0..*after).for_each(|_| drop(agent.run(hooks.after_tool(&call, true))));
            }
            Step::Watch { seconds } => {
                watches += 1;
                let cmd = format!("job-{watches}-");
                agent.sim.on(&cmd, Script::new().wait(Duration::from_secs(*seconds)).exit(0));
                agent.watch(&cmd).unwrap();
            }
            Step::Abort => drop(agent.run(agent.deck.abort())),
            Step::Stop => match agent.stop() {
                Next::Continue(message) => {
                    rounds += u32::from(message.contains("Not done"));
                    assert!(rounds <= Config::default().max_attempts);
                    told.push(message);
                }
                Next::Waiting(wait) => told.push(agent.run(wait.into_future())),
                Next::Done(report) => {
                    let text = agent.project.text.lock().unwrap().clone();
                    let status = report.checks.map(|checks| checks.status);
                    assert!(status.is_none_or(|it| (it == Status::Passed) != text.contains("bad")));
                    assert!(
                        text.is_empty() || agent.project.checked.lock().unwrap().contains(&text)
                    );
                    told.extend(status.map(|status| status.as_str().to_owned()));
                    // A watch of an earlier prompt holds nothing up.
                    agent.run(
                        agent
                            .sim
                            .host()
                            .clock()
                            .sleep_until(agent.sim.host().now() + Duration::from_secs(1)),
                    );
                }
            },
        }
        if restarts {
            agent = agent.restarted();
        }
    }
    for watch in 1..=watches {
        assert_eq!(told.concat().matches(&format!("Goal: job-{watch}-")).count(), 1, "{told:?}");
    }
    told
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn repairs_are_bounded_each_watch_ends_once_and_no_unchecked_tree_passes(steps in steps(true)) {
        play(&steps, false);
    }

    #[test]
    fn a_new_deck_between_every_two_steps_changes_nothing(steps in steps(false)) {
        prop_assert_eq!(play(&steps, true), play(&steps, false));
    }
}
