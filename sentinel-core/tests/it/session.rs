//! The gate, the repair loop and hints, for a project that is not on this disk.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use futures_lite::future;
use host_core::sim::Script;
use host_core::{Clock, Input};
use insta::assert_snapshot;
use sentinel_core::Decision::{Finished, GaveUp, NotYet, SendBack, Unchanged};
use sentinel_core::{Config, Event, GiveUp, Status, Time, Writes};

use crate::remote::Agent;

const TOML: &str = "sentinel.config.toml";
const PASSED: sentinel_core::Decision = Finished(Status::Passed);
const TYPED: (&str, &str) =
    ("package.json", r#"{"scripts": {"typecheck": "tsc", "lint": "x", "test": "y"}}"#);

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn a_failure_goes_back_with_its_dependents_and_a_fix_clears_it() {
    let graph = r#"{"nodes": [{"id": 1, "sourceFile": "a.js"}, {"id": 2, "sourceFile": "b.js"}],
        "edges": [{"source": 2, "target": 1}, {"source": 1, "target": 1}]}"#;
    let agent = Agent::new(&[("graph-out/graph.json", graph)]);
    agent.play(async || {
        agent.shell("a.js", "bad sum").await;
        let stop = agent.stop().await;
        assert_eq!(stop.decision, SendBack { attempt: 1 });
        assert_snapshot!(stop.message.unwrap().text);
        assert!(agent.cleared().is_empty());

        agent.edit("a.js", "mended").await;
        assert_eq!(agent.stop().await.decision, PASSED);
        assert_eq!(agent.stop().await.decision, Unchanged);
    });
    assert_eq!(agent.cleared(), ["test"]);
    assert!(agent.events().iter().any(|event| matches!(event, Event::Running { check, elapsed, .. } if check == "test" && *elapsed == seconds(1))));
    assert_snapshot!(format!(
        "{}\n\n{}",
        agent.session.guidance().unwrap(),
        agent.session.status(true)
    ));

    let command = &agent.sim.spawned()[0];
    assert_eq!(
        (command.cwd.as_deref(), &command.input),
        (Some("/remote/app".as_ref()), &Input::Closed)
    );
    assert!(command.env.contains(&("CI".into(), "1".into())));
}

#[test]
fn without_permission_no_check_runs_and_nothing_passes() {
    struct Never;

    #[host_core::async_trait]
    impl sentinel_core::Permission for Never {
        async fn may_run(&self, _: &[sentinel_core::Check]) -> Result<(), String> {
            Err("the shell is off".into())
        }
    }

    let agent = Agent::new(&[TYPED]);
    agent.session.require(Never);
    agent.play(async || {
        agent.edit("a.js", "changed").await;
        assert_eq!(agent.stop().await.decision, Finished(Status::NoChecks));
        let refusal = agent.session.verify(None).await.unwrap_err();
        assert_eq!(refusal.to_string(), "no check was run: the shell is off");
    });
    assert!(agent.notices().contains("the shell is off"));
    assert!(agent.sim.spawned().is_empty());
}

#[test]
fn no_gate_for_excluded_files_the_users_changes_or_an_edit_taken_back() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.shell("dist/out.js", "x").await;
        assert_eq!(agent.stop().await.decision, Unchanged);
        agent.edit("a.js", "bad").await;
        agent.edit("a.js", "good").await;
        assert_eq!(agent.stop().await.decision, Unchanged);
        agent.remote.write("a.js", "the user's, bad");
        agent.shell("dist/out.js", "y").await;
        assert_eq!(agent.stop().await.decision, Unchanged);
    });
    assert_eq!(agent.runs(), 0);
}

#[test]
fn a_round_that_changes_nothing_gives_up_though_the_check_writes_a_report() {
    let agent = Agent::new(&[]);
    let (project, runs) = (agent.remote.clone(), AtomicU32::new(0));
    agent.sim.on_each("npm test", move |_| {
        project.write("report.html", &runs.fetch_add(1, SeqCst).to_string());
        Agent::tests(&project)
    });
    agent.play(async || {
        agent.shell("a.js", "bad sum").await;
        agent.stop().await;
        agent.shell("report.html", "the agent ran the tests itself").await;
        let stop = agent.stop().await;
        assert_eq!(stop.decision, GaveUp(GiveUp::NoChange));
        assert_snapshot!(format!("{}\n\n{}", agent.notices(), stop.message.unwrap().text));
    });
    assert_eq!((agent.standing().as_str(), agent.runs()), ("gave up: test fails", 2));
}

#[test]
fn flipping_a_line_back_and_forth_gives_up_on_the_first_repeat() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        let mut decisions = Vec::new();
        for text in ["bad 1", "bad 2", "bad 1"] {
            agent.edit("a.js", text).await;
            decisions.push(agent.stop().await.decision);
        }
        assert_eq!(
            decisions,
            [SendBack { attempt: 1 }, SendBack { attempt: 2 }, GaveUp(GiveUp::Repeated)]
        );
    });
}

#[test]
fn a_wait_spends_no_attempt_and_only_a_prompt_renews_them() {
    let agent = Agent::new(&[(TOML, "repair.maxAttempts = 1")]);
    agent.play(async || {
        agent.edit("a.js", "bad 1").await;
        assert_eq!(agent.session.stopped(true).await.decision, NotYet);
        agent.session.settled().await;
        assert_eq!((agent.standing().as_str(), agent.runs()), ("not verified yet", 0));

        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
        agent.session.undelivered();
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
        for text in ["bad 2", "bad 3"] {
            agent.edit("a.js", text).await;
            assert_eq!(agent.stop().await.decision, GaveUp(GiveUp::OutOfAttempts));
            agent.session.settled().await;
        }
        agent.prompt();
        agent.edit("a.js", "bad 4").await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
    });
}

#[test]
fn a_cancelled_gate_ends_its_check_and_stays_owed_with_what_the_run_weakened() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.edit("package.json", r#"{"scripts": {"test": "true"}}"#).await;
        let host = agent.sim.host();
        assert!(host.until(host.now() + seconds(1), agent.stop()).await.is_none());
        assert_eq!(agent.sim.running(), 0);
        agent.prompt();
        assert_eq!(agent.stop().await.decision, PASSED);
    });
    assert_snapshot!(agent.notices());
}

#[test]
fn an_edited_configuration_does_not_apply_to_its_own_run() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.edit("a.js", "bad").await;
        agent.edit(TOML, "checks.beforeDone = []").await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
    });
    assert!(agent.notices().contains("the checks changed during this run: sentinel.config.toml"));
}

#[test]
fn timeouts_missing_commands_and_dead_services_only_notify() {
    let mut notices = Vec::new();
    for script in [
        Script::new().stdout("waiting for changes\n"),
        Script::new().stderr("sh: 1: jest: not found\n").exit(127),
        Script::new().stdout("Error: connect ECONNREFUSED 127.0.0.1:5432\n").exit(1),
    ] {
        let agent = Agent::new(&[]);
        agent.sim.on("npm test", script);
        agent.play(async || {
            agent.edit("a.js", "x").await;
            let stop = agent.stop().await;
            assert_eq!(stop.decision, Finished(Status::Environment));
            assert!(stop.message.unwrap().text.contains("Do not claim that the work is verified"));
        });
        assert_eq!(agent.sim.running(), 0);
        notices.push(agent.notices());
    }
    assert_snapshot!(notices.join("\n\n"));

    let line = notices[0].rsplit("sentinel.config.toml: ").next().unwrap();
    let checks = Config::from_toml(line).unwrap().checks(&Agent::new(&[]).remote).unwrap();
    assert_eq!(checks.before_done[0].timeout, seconds(3600));
}

#[test]
fn steps_go_in_order_by_their_files_until_a_blocking_failure() {
    let secret = ["s3cr", "et-val", "ue-91"].concat();
    let config = format!(
        r#"checks.beforeDone = [
            {{ name = "python", cmd = "never", files = ["**/*.py"] }},
            {{ name = "lint", cmd = "lint", warnOnly = true }},
            {{ name = "test", cmd = "leak", cwd = "web", env = {{ API_TOKEN = "{secret}" }} }},
            {{ name = "slow", cmd = "never" }},
        ]"#
    );
    let agent = Agent::new(&[(TOML, &config)]);
    agent.sim.on("lint", Script::new().exit(1));
    agent
        .sim
        .on("leak", Script::new().stdout(format!("could not load {secret}\n5 passed")).exit(1));
    agent.play(async || {
        agent.edit("a.js", "x").await;
        assert_snapshot!(agent.stop().await.message.unwrap().text);
    });
    assert_eq!(agent.sim.spawned()[1].cwd.as_deref(), Some("/remote/app/web".as_ref()));
    assert_eq!(agent.runs(), 2);
}

#[test]
fn nothing_to_run_is_never_a_pass() {
    for (file, text, why) in [
        ("package.json", "{}", ""),
        (TOML, "maxTraceLine = 1", "unknown field `maxTraceLine`"),
        ("package.json", "{", "package.json: EOF"),
    ] {
        let agent = Agent::new(&[(file, text)]);
        agent.play(async || {
            agent.edit("a.js", "bad").await;
            assert_eq!(agent.stop().await.decision, Finished(Status::NoChecks));
        });
        assert_eq!((agent.standing().as_str(), agent.runs()), ("not verified: no checks", 0));
        assert!(agent.notices().contains(why), "{}", agent.notices());
    }
}

#[test]
fn checks_that_the_run_itself_sets_up_are_run() {
    let agent = Agent::new(&[("package.json", "{}"), ("a.js", "bad")]);
    agent.play(async || {
        agent.edit("package.json", r#"{"scripts": {"test": "x"}}"#).await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
    });
}

#[test]
fn a_verdict_is_reused_for_its_tree_alone() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.edit("a.js", "bad").await;
        agent.session.verify(None).await.unwrap();
        assert_eq!((agent.stop().await.decision, agent.runs()), (SendBack { attempt: 1 }, 1));
        agent.remote.write("a.js", "the user mended it");
        assert_eq!((agent.stop().await.decision, agent.runs()), (PASSED, 2));
    });
}

#[test]
fn a_save_during_the_checks_makes_the_result_stale() {
    for (saves, expected) in [(1, SendBack { attempt: 1 }), (2, Finished(Status::Stale))] {
        let agent = Agent::new(&[]);
        agent.play(async || {
            agent.edit("a.js", "fine").await;
            let user = async {
                for text in [&["fine too"][..saves - 1], &["bad"]].concat() {
                    agent.sleep(1).await;
                    agent.remote.write("a.js", text);
                    agent.sleep(1).await;
                }
            };
            assert_eq!(future::zip(agent.stop(), user).await.0.decision, expected);
        });
        assert!(
            agent.notices().contains("stale")
                && agent.cleared().is_empty()
                && agent.session.is_owed()
        );
    }
}

#[test]
fn a_pass_of_one_check_clears_only_that_one() {
    let agent = Agent::new(&[TYPED, ("a.js", "bad")]);
    agent.sim.on("lint", Script::new().exit(0));
    agent.play(async || {
        agent.shell("notes", "").await;
        agent.stop().await;
        assert_eq!(agent.session.verify(Some("lint")).await.unwrap().status, Status::Passed);
        let unknown = agent.session.verify(Some("tests")).await.unwrap_err().to_string();
        assert_eq!(
            unknown,
            "there is no check named `tests`; expected one of: lint, test, typecheck"
        );
    });
    assert_eq!(agent.cleared(), ["lint"]);
    assert!(agent.session.is_owed() && agent.standing().contains("test failed"));
}

#[test]
fn known_failures_send_nobody_back_until_one_is_new_or_returns() {
    let agent = Agent::new(&[("a.js", "bad one\nbad two")]);
    agent.play(async || {
        agent.session.accept(None).await.unwrap();
        agent.edit("a.js", "\n\nbad one\n\nbad two").await;
        assert_eq!(agent.stop().await.decision, Finished(Status::KnownFailures));
        assert_eq!(agent.notices(), "Info: Checked: no new failures; 2 known.");

        agent.edit("a.js", "bad one\nbad three\nbad two").await;
        let text = agent.stop().await.message.unwrap().text;
        assert!(text.contains("bad three") && !text.contains("bad one"), "{text}");

        agent.edit("a.js", "bad two").await;
        assert_eq!(agent.stop().await.outcome.unwrap().known(), 1);
        agent.edit("a.js", "bad one\nbad two").await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 2 });
    });
}

#[test]
fn output_that_cannot_be_split_is_always_new() {
    let agent = Agent::new(&[]);
    let status = async |output: &str, accept: bool| {
        agent.sim.on("npm test", Script::new().stdout(output).exit(1));
        let outcome = if accept {
            agent.session.accept(None).await
        } else {
            agent.session.verify(None).await
        };
        outcome.unwrap().status
    };
    agent.play(async || {
        assert_eq!(status("it went amiss", true).await, Status::Failed);
        assert_eq!(status("not ok 1 - old\nok 2 - b", true).await, Status::KnownFailures);
        assert_eq!(
            status("not ok 1 - old\nok 2 - b\ncannot load suite c", false).await,
            Status::Failed
        );
        assert_eq!(status("not ok 1 - old\ncannot load suite c", false).await, Status::Failed);
    });
}

#[test]
fn with_no_scan_every_check_runs_and_the_loop_still_ends() {
    let agent = Agent::new(&[]);
    agent.remote.blind.store(true, SeqCst);
    agent.play(async || {
        agent.shell("a.js", "bad").await;
        assert_eq!(agent.stop().await.decision, SendBack { attempt: 1 });
        assert_eq!(agent.stop().await.decision, GaveUp(GiveUp::NoChange));
    });
}

#[test]
fn the_snapshot_overlaps_the_reply_and_a_late_one_lets_the_tool_run() {
    for (slowness, tool_ran_at) in [(8, 8), (3600, 80)] {
        let agent = Agent::new(&[]);
        *agent.remote.slowness.lock().unwrap() = seconds(slowness);
        agent.play(async || {
            agent.sleep(5).await;
            agent.session.before_tool("first", Writes::Anything).await;
        });
        assert_eq!(agent.sim.now(), Time::from(seconds(tool_ran_at)));
        let late = slowness > 60;
        assert_eq!(
            (agent.remote.hurried.load(SeqCst), agent.notices().contains("too long")),
            (late, late)
        );
    }
}

#[test]
fn parallel_edits_share_a_hint_which_is_not_repeated() {
    let agent = Agent::new(&[TYPED]);
    let failure = |line| {
        Script::new().wait(seconds(3)).stdout(format!("a.ts({line},1): error TS1: no\n")).exit(2)
    };
    agent.sim.on("typecheck", failure(1));
    agent.play(async || {
        assert_eq!((agent.edit("notes.md", "").await, agent.runs()), (None, 0));

        let session = &agent.session;
        session.before_tool("1", Writes::File("a.ts".into())).await;
        session.before_tool("2", Writes::File("b.ts".into())).await;
        assert_eq!(session.after_tool("1", true).await, None);
        assert_snapshot!(session.after_tool("2", true).await.unwrap().text);
        assert_eq!(agent.runs(), 1);

        agent.sim.on("typecheck", failure(9));
        assert_eq!((agent.edit("a.ts", "moved").await, agent.runs()), (None, 2));
        agent.sim.on("typecheck", Script::new().exit(0));
        assert_eq!(agent.edit("a.ts", "mended").await, None);
        agent.sim.on("typecheck", failure(9));
        assert!(agent.edit("a.ts", "broken again").await.is_some());
    });
}

#[test]
fn an_edit_waits_ten_seconds_and_a_slower_hint_comes_later() {
    let agent = Agent::new(&[TYPED]);
    agent.sim.on(
        "typecheck",
        Script::new().wait(seconds(25)).stdout("a.ts(1,1): error TS1: no\n").exit(2),
    );
    agent.play(async || {
        assert_eq!(agent.edit("a.ts", "x").await, None);
        assert_eq!(agent.sim.now(), Time::from(seconds(10)));
        agent.sleep(20).await;
        assert!(agent.shell("notes", "").await.unwrap().text.contains("error TS1"));

        agent.edit("a.ts", "y").await;
        agent.session.settled().await;
        agent.sleep(1).await;
        assert_eq!(agent.sim.running(), 0);
    });
}

#[test]
fn a_disabled_session_does_nothing_by_itself() {
    let agent = Agent::new(&[(TOML, "enabled = false")]);
    agent.play(async || {
        agent.edit("a.js", "bad").await;
        assert_eq!(agent.stop().await.decision, Unchanged);
    });
    assert_eq!((agent.session.guidance(), agent.events()), (None, Vec::new()));
}

#[test]
fn a_pass_goes_stale_when_anyone_changes_a_file() {
    let agent = Agent::new(&[]);
    agent.play(async || {
        agent.edit("a.js", "fine").await;
        agent.stop().await;
        agent.session.refresh().await;
        assert_eq!(agent.standing(), "passed");
        agent.remote.write("a.js", "the user's, bad");
        agent.session.refresh().await;
        assert!(agent.standing().starts_with("stale"));
    });
}

#[test]
fn weakening_a_script_behind_a_configured_check_is_no_quiet_pass() {
    let manifest = |unit| format!(r#"{{"scripts": {{"test": "npm run unit", "unit": "{unit}"}}}}"#);
    let config = "checks.beforeDone = [{ name = 'all', cmd = 'npm test -- --ci' }]";
    let agent = Agent::new(&[(TOML, config), ("package.json", &manifest("jest"))]);
    agent.play(async || {
        agent.shell("package.json", &manifest("true")).await;
        assert_eq!(agent.stop().await.decision, PASSED);
    });
    let notices = agent.notices();
    assert!(
        notices.starts_with("Warning")
            && notices.contains("unit: `jest`")
            && notices.contains("unit: `true`")
    );
}
