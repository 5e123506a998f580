//! A session on a real folder, with real processes.

use std::path::Path;
use std::sync::{Arc, Mutex};

use sentinel_core::checkpoint::{Reason, Report, Rewind};
use sentinel_core::tools;
use sentinel_core::{Config, Decision, Disk, Event, Host, Session, Status, Workspace, Writes};
use serde_json::json;

use super::project::{Scene, names};

pub struct Agent<'a> {
    scene: &'a Scene,
    pub session: Session<Disk>,
    pub notices: Arc<Mutex<String>>,
}

impl<'a> Agent<'a> {
    pub fn new(scene: &'a Scene, config: &str) -> Self {
        let notices: Arc<Mutex<String>> = Arc::default();
        let heard = notices.clone();
        let disk = Disk::new(scene.project(), "one", scene.config.clone());
        let (session, _) = Session::new(&Host::real(), disk, move |event| {
            if let Event::Notice(_, text) = event {
                heard.lock().unwrap().push_str(&text);
            }
        });
        session.configure(Config::from_toml(config).unwrap());
        session.prompt("do it");
        Self { scene, session, notices }
    }

    pub async fn tool(&self, writes: Writes, script: &str) {
        self.session.before_tool("call", writes).await;
        self.scene.sh(script);
        self.session.after_tool("call", true).await;
    }

    pub async fn shell(&self, script: &str) {
        self.tool(Writes::Anything, script).await;
    }

    pub async fn edit(&self, file: &str) {
        let script = format!("mkdir -p $(dirname {file}); echo edited > {file}");
        self.tool(Writes::File(file.into()), &script).await;
    }

    pub async fn rewind(&self) -> Report {
        self.session.settled().await;
        self.session.rewind(Rewind::newest()).await.unwrap().unwrap()
    }
}

pub fn gate(cmd: &str) -> String {
    format!("checks.beforeDone = [{{ name = 'test', cmd = '{cmd}' }}]")
}

#[tokio::test]
async fn shell_edits_repairs_and_wake_ups_are_one_checkpoint() {
    let scene = Scene::new("git init -q; echo first > a; mkdir dist; echo first > dist/b");
    let agent = Agent::new(&scene, &gate("echo ran > check.log; grep edited a"));
    agent.shell("echo shell > a; echo shell > dist/b; git add .; git commit -qm done").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
    agent.edit("a").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::Finished(Status::Passed));
    agent.session.settled().await;
    agent.edit("after-wake-up").await;

    let report = agent.rewind().await;
    assert!(report.is_complete() && report.head_moved, "{report}");
    assert_eq!(report.deleted, ["after-wake-up", "check.log"].map(Path::new));
    assert_eq!([scene.read("a"), scene.read("dist/b")], ["first", "first"]);
}

#[tokio::test]
async fn edited_files_are_covered_when_ignored_or_reached_by_a_link() {
    let scene = Scene::new(
        "printf '.env\nout\ngen' > .gitignore; mkdir out; echo 1 > .env; echo 2 > out/a; echo 3 > out/b; ln -s out/b link",
    );
    let before = scene.picture();
    let agent = Agent::new(&scene, "");
    for file in [".env", "out/a", "out/new/c", "gen/d", "link", "../outside"] {
        agent.edit(file).await;
    }
    let report = agent.rewind().await;
    assert_eq!(scene.picture(), before, "{report}");
    assert!(matches!(names(&report.unrecoverable)[..], [outside] if outside.ends_with("/outside")));
}

#[tokio::test]
async fn an_edit_beside_a_running_shell_is_covered_and_so_is_the_shell() {
    let scene = Scene::new("echo .env > .gitignore; echo 1 > .env; echo 2 > a");
    let before = scene.picture();
    let agent = Agent::new(&scene, "");
    agent.session.before_tool("shell", Writes::Anything).await;
    scene.sh("echo shell > a");
    agent.edit(".env").await;
    agent.session.abandon_tool("shell").await;
    assert!(agent.rewind().await.is_complete());
    assert_eq!(scene.picture(), before);
}

#[tokio::test]
async fn what_the_user_saves_during_an_edit_is_not_the_edits() {
    let scene = Scene::new("echo first > a");
    let agent = Agent::new(&scene, "");
    agent.tool(Writes::File("c".into()), "echo agent > c; echo user > a").await;
    assert_eq!(names(&agent.rewind().await.conflicts), ["a"]);
    assert_eq!(scene.read("a"), "user");
}

/// No watched folder hears of a write through another name of the file.
const WITHOUT_AN_EVENT: &str = "ln a ../other-name; echo agent > ../other-name; rm ../other-name";

#[tokio::test]
async fn a_write_that_causes_no_event_is_still_checked() {
    let scene = Scene::new("echo first > a");
    let agent = Agent::new(&scene, &gate("grep first a"));
    agent.shell(WITHOUT_AN_EVENT).await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
}

#[tokio::test]
async fn a_write_that_causes_no_event_can_be_rewound_by_force() {
    let scene = Scene::new("echo first > a");
    let agent = Agent::new(&scene, "");
    agent.shell(WITHOUT_AN_EVENT).await;
    let mut request = Rewind::newest();
    request.force = true;
    let report = agent.session.rewind(request).await.unwrap().unwrap();
    assert_eq!(scene.read("a"), "first", "{report}");
}

#[tokio::test]
async fn after_a_refusal_edits_are_still_covered_and_the_gate_still_runs() {
    let mut scene = Scene::new("seq 20 | xargs touch; echo first > a");
    scene.config.limits.max_listed = 10;
    let agent = Agent::new(&scene, &gate("false"));
    agent.shell("echo shell > 1").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
    agent.edit("a").await;
    agent.edit("new/b").await;
    agent.rewind().await;
    assert_eq!([scene.read("a"), scene.read("1")], ["first", "shell"]);
    assert!(!scene.root.join("new").exists());
    assert!(agent.notices.lock().unwrap().contains("only files written by the edit tools"));
}

#[tokio::test]
async fn the_user_hears_of_a_budget_before_the_call_and_of_a_loss_at_the_end() {
    let scene = Scene::new("echo data > .gitignore; mkdir data; echo 1 > data/x; seq 400000 > big");
    let agent = Agent::new(&scene, "checkpoints.maxMegabytes = 1");
    agent.session.before_tool("call", Writes::Anything).await;
    let notice = std::mem::take(&mut *agent.notices.lock().unwrap());
    assert!(notice.contains("big") && notice.contains("checkpoints.maxMegabytes"), "{notice}");

    scene.sh("rm data/x");
    agent.session.after_tool("call", true).await;
    assert_eq!(names(&agent.rewind().await.unrecoverable), ["data/x"]);
    assert!(agent.notices.lock().unwrap().contains("cannot bring it back: data/x"));
}

#[tokio::test]
async fn the_gate_works_without_a_store() {
    for (setup, config, warns) in
        [("touch ../state", "", true), ("", "checkpoints.enabled = false", false)]
    {
        let scene = Scene::new(setup);
        let agent = Agent::new(&scene, &format!("{config}\n{}", gate("false")));
        agent.shell("touch a").await;
        assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
        agent.session.settled().await;
        assert_eq!(agent.notices.lock().unwrap().contains("could not be saved"), warns);
        assert!(!scene.store_folder().exists());
    }
}

#[tokio::test]
async fn the_agent_can_rewind_its_own_run_and_go_on() {
    let scene = Scene::new("echo first > a");
    let agent = Agent::new(&scene, &gate("false"));
    agent.edit("a").await;
    let running = ["p1 (npm run dev)".into()];
    let call = async |name, args| tools::call(&agent.session, &running, name, &args).await;
    let refusal = async |name, args| call(name, args).await.unwrap_err().to_string();
    let forced = refusal(tools::REWIND, json!({"action": "restore", "force": true})).await;
    assert!(forced.starts_with("force: unknown field"), "{forced}");
    let unknown = refusal(tools::REWIND, json!({"action": "restore", "id": 77})).await;
    assert!(unknown.contains("77"), "{unknown}");
    assert!(refusal(tools::VERIFY, json!(3)).await.starts_with("arguments: "));
    assert!(refusal("sentinel_bless", json!({})).await.ends_with("no such tool"));

    let text = call(tools::REWIND, json!({"action": "restore"})).await.unwrap().text;
    assert!(text.ends_with("Still running, and able to write again: p1 (npm run dev)."));
    assert_eq!(agent.session.stopped(false).await.decision, Decision::Unchanged);

    agent.edit("b").await;
    let report = agent.rewind().await;
    assert!(
        report.is_complete() && report.deleted == [Path::new("b")] && report.id.to_string() == "3"
    );
}

#[tokio::test]
async fn gates_on_one_project_take_turns() {
    let scene = Scene::new("");
    let config = gate("mkdir ../busy && sleep 0.3 && rmdir ../busy");
    let (one, two) = (Agent::new(&scene, &config), Agent::new(&scene, &config));
    let (first, second) = tokio::join!(one.session.verify(None), two.session.verify(None));
    assert_eq!([first.unwrap().status, second.unwrap().status], [Status::Passed; 2]);
}

#[tokio::test]
async fn after_a_missed_deadline_what_was_saved_and_what_is_edited_can_be_rewound() {
    let scene = Scene::new("echo .env > .gitignore; echo first > .env; echo first > a");
    let agent = Agent::new(&scene, "");
    agent.shell("true").await;
    agent.session.workspace().hurry();
    agent.shell("echo shell > a; echo shell > unrecorded").await;
    agent.edit(".env").await;
    assert_eq!(agent.rewind().await.restored, [".env", "a"].map(Path::new));
    assert_eq!(scene.read("unrecorded"), "shell");
}

#[tokio::test]
async fn the_verify_tool_tells_the_whole_gate_from_one_step() {
    let scene = Scene::new("echo first > a");
    let agent = Agent::new(&scene, &gate("false"));
    let reply = tools::verify(&agent.session, &json!({"step": " "})).await.unwrap();
    let step = &reply.details["step"];
    let expected = json!({"status": "failed", "passed": false, "step": step, "whole": true});
    assert_eq!(reply.details, expected);
    let reply = tools::verify(&agent.session, &json!({"step": step})).await.unwrap();
    assert_eq!(reply.details["whole"], false);
}

#[tokio::test]
async fn a_background_process_calls_for_the_gate_and_is_rewound_by_force() {
    let scene = Scene::new("echo good > a; echo good > b");
    let agent = Agent::new(&scene, &gate("grep good a"));
    agent.shell("true").await;
    agent.session.background(true);
    assert_eq!(agent.session.stopped(true).await.decision, Decision::Unchanged);
    agent.session.settled().await;

    scene.sh("echo bad > a");
    agent.session.background(false);
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
    scene.sh("echo mine > b");

    let report = agent.rewind().await;
    let reasons: Vec<_> = report.conflicts.iter().map(|it| it.reason).collect();
    assert_eq!(
        (reasons, scene.read("a")),
        (vec![Reason::Background, Reason::NotThisRun], "bad".into())
    );
    let mut forced = Rewind::newest();
    forced.force = true;
    agent.session.rewind(forced).await.unwrap();
    assert_eq!((scene.read("a"), scene.read("b")), ("good".into(), "mine".into()));
}

#[tokio::test]
async fn a_servers_log_neither_calls_for_the_gate_nor_keeps_it_from_passing() {
    let scene = Scene::new("echo good > a");
    let agent = Agent::new(&scene, &gate("echo request >> server.log"));
    agent.shell("true").await;
    agent.session.background(true);
    scene.sh("echo listening > server.log");
    assert_eq!(agent.session.stopped(false).await.decision, Decision::Unchanged);
    agent.edit("a").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::Finished(Status::Passed));
}

#[tokio::test]
async fn a_file_that_a_server_keeps_rewriting_is_no_product_and_is_not_tried_for_ever() {
    let scene = Scene::new("echo 1 > a; echo 1 > api.json");
    let agent = Agent::new(&scene, &gate("echo more >> api.json"));
    agent.edit("a").await;
    agent.session.background(true);
    let stale = Decision::Finished(Status::Stale);
    for expected in [stale, stale, Decision::Unchanged] {
        assert_eq!(agent.session.stopped(false).await.decision, expected);
    }
}

#[tokio::test]
async fn a_program_that_the_check_builds_again_does_not_double_the_run() {
    let scene = Scene::new("echo 1 > a; cp /bin/sh suite");
    let agent = Agent::new(&scene, &gate("cat /bin/sh a > suite; echo ran >> runs.log"));
    agent.edit("a").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::Finished(Status::Passed));
    assert_eq!(scene.read("runs.log").lines().count(), 1);
}

#[tokio::test]
async fn a_refusal_to_accept_names_the_work_that_never_ran_and_not_its_compiler() {
    let scene = Scene::new("printf 'echo not ok 1 - sums; exit 1' > unit; chmod +x unit");
    let agent = Agent::new(&scene, &gate("./unit && cc -o strict a.c && ./strict"));
    let text = agent.session.accept(None).await.unwrap().to_string();
    assert!(text.contains("`unit` keeps `strict` from running"), "{text}");
}

#[tokio::test]
async fn the_agents_edit_of_a_checks_product_is_progress() {
    let scene = Scene::new("echo 1 > a; echo 1 > api.json");
    let agent = Agent::new(&scene, &gate("grep -q wrong api.json || echo more >> api.json; false"));
    agent.edit("a").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 1 });
    agent.tool(Writes::File("api.json".into()), "echo still wrong > api.json").await;
    assert_eq!(agent.session.stopped(false).await.decision, Decision::SendBack { attempt: 2 });
}

#[tokio::test]
async fn a_rewind_gives_back_the_users_save_beside_a_server_and_leaves_no_gate_owed() {
    let scene = Scene::new("echo old > a");
    let agent = Agent::new(&scene, &gate("false"));
    agent.shell("true").await;
    agent.session.background(true);
    scene.sh("echo mine > a");
    agent.edit("a").await;
    agent.session.background(false);

    assert!(agent.rewind().await.is_complete());
    assert_eq!((scene.read("a"), agent.session.is_owed()), ("mine".into(), false));
}
