//! Ways in which changes might slip past the gate.

use std::sync::Arc;

use sentinel_core::checkpoint::Rewind;
use sentinel_core::{Config, Decision, Disk, Host, Session, Status, Writes};

use super::project::Scene;
use super::session::{Agent, gate};

const SENT_BACK: Decision = Decision::SendBack { attempt: 1 };
const FAILS_IF_BAD: &str =
    "! grep -rl --exclude-dir=.git bad . | sed \"s/^/not ok 1 - /\" | grep .";

#[tokio::test]
async fn a_pass_ends_with_a_change_to_an_ignored_file_and_only_then() {
    for (change, decision) in [
        ("echo bad > local.json", SENT_BACK),
        ("echo bad > data/rates.csv", SENT_BACK),
        ("mkdir data/more; echo bad > data/more/a", SENT_BACK),
        (
            "git status; echo request >> data/server.log; mkdir __pycache__; touch __pycache__/a",
            Decision::Unchanged,
        ),
    ] {
        let scene = Scene::new(
            "git init -q; printf 'local.json\ndata' > .gitignore; mkdir data; touch local.json data/rates.csv",
        );
        let agent = Agent::new(&scene, &gate(FAILS_IF_BAD));
        agent.edit("a").await;
        assert_eq!(agent.session.verify(None).await.unwrap().status, Status::Passed);
        agent.shell(change).await;
        assert_eq!(agent.session.stopped(false).await.decision, decision, "{change}");
    }
}

#[tokio::test]
async fn a_shells_change_to_an_ignored_file_alone_calls_for_the_gate() {
    let scene = Scene::new("git init -q; echo .env > .gitignore; echo good > .env");
    let agent = Agent::new(&scene, &gate(FAILS_IF_BAD));
    agent.shell("echo bad > .env").await;
    assert_eq!(agent.session.stopped(false).await.decision, SENT_BACK);
    agent.shell("echo still bad > .env").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 2 });
}

#[tokio::test]
async fn source_under_build_calls_for_the_gate_and_output_there_does_not() {
    let shell = || Writes::Anything;
    for (setup, config, writes, decision) in [
        ("git init -q", "", shell(), SENT_BACK),
        ("", "", Writes::File("build/a.js".into()), SENT_BACK),
        ("", "", shell(), Decision::Unchanged),
        ("git init -q; echo build > .gitignore", "", shell(), Decision::Unchanged),
        ("git init -q", "exclude = ['build/']", shell(), Decision::Unchanged),
    ] {
        let scene = Scene::new(&format!("mkdir build; touch build/a.js; {setup}"));
        let agent = Agent::new(&scene, &format!("{config}\n{}", gate(FAILS_IF_BAD)));
        agent.tool(writes, "echo bad > build/a.js").await;
        assert_eq!(agent.session.stopped(false).await.decision, decision, "{setup} {config}");
    }
}

#[tokio::test]
async fn failures_that_are_accepted_during_a_command_of_the_agents_are_not_known() {
    let scene = Scene::new("");
    let config = gate(FAILS_IF_BAD);
    let (agent, impostor) = (Agent::new(&scene, &config), Agent::new(&scene, &config));
    agent.session.before_tool("call", Writes::Anything).await;
    scene.sh("echo bad > a");
    assert_eq!(impostor.session.accept(None).await.unwrap().status, Status::KnownFailures);
    agent.session.after_tool("call", true).await;

    assert_eq!(agent.session.stopped(false).await.decision, SENT_BACK);
    assert!(agent.notices.lock().unwrap().contains("that has been undone"));
    let later = Agent::new(&scene, &config);
    assert_eq!(later.session.verify(None).await.unwrap().status, Status::Failed);

    later.session.accept(None).await.unwrap();
    agent.edit("b").await;
    let known = Decision::Finished(Status::KnownFailures);
    assert_eq!(agent.session.stopped(false).await.decision, known, "accepted between calls");
}

#[tokio::test]
async fn a_rewind_ends_the_debt_only_if_it_takes_back_all_of_it() {
    let scene = Scene::new("echo good > a");
    let agent = Agent::new(&scene, &gate(FAILS_IF_BAD));
    agent.shell("echo bad > a").await;
    agent.session.settled().await;
    agent.session.prompt("go on");
    agent.shell("echo worse > a").await;
    agent.rewind().await;
    assert_eq!((scene.read("a"), agent.session.is_owed()), ("bad".into(), true));
}

#[tokio::test]
async fn undoing_a_rewind_brings_the_debt_back() {
    let scene = Scene::new("echo good > a");
    let agent = Agent::new(&scene, &gate(FAILS_IF_BAD));
    agent.shell("echo bad > a").await;
    let mut undo = Rewind::newest();
    undo.id = agent.rewind().await.undo;
    assert!(!agent.session.is_owed());
    agent.session.rewind(undo).await.unwrap();
    assert_eq!(agent.session.stopped(false).await.decision, SENT_BACK);
}

#[tokio::test]
async fn a_session_that_is_restored_in_the_middle_of_a_call_judges_it_by_the_earlier_checks() {
    for (change, decision) in [("echo bad > a", SENT_BACK), ("true", Decision::Unchanged)] {
        let scene = Scene::new("echo good > a");
        let agent = Agent::new(&scene, &gate(FAILS_IF_BAD));
        agent.session.before_tool("call", Writes::Anything).await;
        let saved = agent.session.save().await;
        drop(agent);
        scene.sh(change);

        let disk = Disk::new(scene.project(), "one", scene.config.clone());
        let (session, _) = Session::shared(&Host::real(), Arc::new(disk), |_| {});
        session.restore(&saved);
        session.configure(Config::from_toml(&gate("true")).unwrap());
        session.resume();
        session.after_tool("call", true).await;
        assert_eq!(session.stopped(false).await.decision, decision, "{change}");
    }
}
