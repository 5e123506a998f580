//! Waits that outlive their deck.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::prelude::*;
use supervisor_core::host_core::Clock;
use supervisor_core::host_core::sim::{Script, Sim};
use supervisor_core::serde_json::{Value, json};
use supervisor_core::{Abilities, Harness, Message, Topic, Update, async_trait};
use tempfile::TempDir;

use crate::agent::Agent;

/// A host's conversation, which outlives its decks.
#[derive(Default)]
struct Conversation {
    messages: Vec<Message>,
    notices: Vec<String>,
    branch: &'static str,
    questions: u32,
    is_shell_off: bool,
    /// Whether a delivery is accepted and then never stored, as when the host is killed.
    drops_messages: bool,
}

#[derive(Clone, Default)]
struct Host(Arc<Mutex<Conversation>>);

#[async_trait]
impl Harness for Host {
    fn update(&self, update: Update) {
        if let Update::Notice(_, text) = update {
            self.0.lock().unwrap().notices.push(text);
        }
    }

    async fn withholds_shell(&self) -> Option<String> {
        self.0.lock().unwrap().is_shell_off.then(|| "the shell is off".into())
    }

    async fn approve(&self, _: &str, script: String) -> Result<String, String> {
        self.0.lock().unwrap().questions += 1;
        Ok(script.replace("status", "sandbox status"))
    }

    async fn deliver(&self, message: &Message, _: bool) -> bool {
        let mut conversation = self.0.lock().unwrap();
        if !conversation.drops_messages {
            conversation.messages.push(message.clone());
        }
        true
    }

    async fn has_received(&self, wanted: &str) -> bool {
        let is_it = |it: &Message| matches!(&it.topic, Topic::Outcomes { delivery, .. } if delivery == wanted);
        self.0.lock().unwrap().messages.iter().any(is_it)
    }

    async fn position(&self) -> Option<String> {
        Some(self.0.lock().unwrap().branch.into())
    }

    async fn is_on_branch(&self, position: &str) -> bool {
        self.0.lock().unwrap().branch == position
    }
}

struct World {
    sim: Sim,
    home: TempDir,
    host: Host,
}

impl World {
    fn new() -> Self {
        let sim = Sim::new();
        sim.on("sandbox status", Script::new().exit(1));
        sim.on("serve", Script::new());
        Self { sim, home: tempfile::tempdir().unwrap(), host: Host::default() }
    }

    fn open(&self, session: &str) -> Agent {
        let mut abilities = Abilities::default();
        abilities.wakes = true;
        Agent::on(self.sim.clone(), Arc::default(), |builder| {
            let builder = builder.harness(self.host.clone()).abilities(abilities);
            builder.session(session).state(self.home.path())
        })
    }

    /// A deck whose agent has called `tool` and ended its turn.
    fn waiting(&self, (tool, arguments): (&str, Value)) -> Agent {
        let agent = self.open("chat");
        agent.run(agent.deck.prompt("wait"));
        agent.tool(tool, arguments).unwrap();
        agent.run(agent.deck.hooks().settled(false));
        agent
    }

    fn make_ready(&self) {
        self.sim.listen(80);
        self.sim.on("sandbox status", Script::new().exit(0));
    }

    fn pass(&self, millis: u64) {
        self.sim.block_on(self.sim.sleep_until(self.sim.now() + Duration::from_millis(millis)));
    }

    fn conversation(&self) -> std::sync::MutexGuard<'_, Conversation> {
        self.host.0.lock().unwrap()
    }

    fn told(&self) -> Vec<String> {
        self.conversation().messages.iter().map(|message| message.text.to_string()).collect()
    }

    #[track_caller]
    fn only_message(&self) -> String {
        let [message] = &self.told()[..] else { panic!("not one message: {:?}", self.told()) };
        message.clone()
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries =
            |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
        entries(&self.home.path().join("waits")).flat_map(|folder| entries(&folder)).collect()
    }

    fn record(&self) -> PathBuf {
        self.files().into_iter().find(|path| path.extension().unwrap() == "json").unwrap()
    }
}

fn idle(agent: &Agent, millis: u64) {
    agent.run(agent.sim.sleep_until(agent.sim.now() + Duration::from_millis(millis)));
}

/// A poll, a probe, a monitor on each, and a watch on a process; each for ten minutes.
fn waits() -> [(&'static str, Value); 5] {
    let exits = json!({"exitCode": {"eq": 0}});
    let is_zero = json!({"field": "exit_code", "equals": 0});
    [
        (
            "watch_create",
            json!({"goal": "g", "poll": {"cmd": "status"}, "success": exits, "timeoutMs": 600_000}),
        ),
        ("watch_create", json!({"goal": "g", "poll": {"port": 80}, "timeoutMs": 600_000})),
        (
            "monitor_start",
            json!({"tool": "exec", "args": {"cmd": "status"}, "condition": is_zero, "timeoutSeconds": 600}),
        ),
        ("monitor_start", json!({"tool": "probe", "args": {"port": 80}, "timeoutSeconds": 600})),
        (
            "process_start",
            json!({"cmd": "serve --password blue-heron", "env": {"A": "plain-words"}, "watch": {"goal": "g", "success": exits, "timeoutMs": 600_000}}),
        ),
    ]
}

fn polls() -> impl Iterator<Item = (&'static str, Value)> {
    waits().into_iter().take(4)
}

#[test]
fn a_wait_goes_on_after_a_quit_as_it_was_approved_and_with_its_first_deadline() {
    for wait in polls() {
        let world = World::new();
        let first = world.waiting(wait);
        first.run(first.deck.shutdown());
        world.pass(500_000);

        let agent = world.open("chat");
        idle(&agent, 99_000);
        assert!(world.told().is_empty());
        idle(&agent, 4000);
        assert!(world.only_message().contains(" after 10m"), "{}", world.only_message());
        let conversation = world.conversation();
        assert!(conversation.questions == 1 && conversation.notices[0].starts_with("Resumed: "));
    }
}

#[test]
fn a_deadline_that_has_passed_gets_one_last_look() {
    for wait in polls() {
        let world = World::new();
        drop(world.waiting(wait));
        world.pass(86_400_000);
        world.make_ready();
        idle(&world.open("chat"), 5000);
        let message = world.only_message();
        assert!(message.contains("in success") || message.contains("as completed"), "{message}");
    }
}

#[test]
fn a_watch_on_a_process_wakes_the_agent_once_and_saves_no_command() {
    let world = World::new();
    let [.., process] = waits();
    drop(world.waiting(process));
    let saved = fs::read_to_string(world.record()).unwrap();
    assert!(!saved.contains("blue-heron") && !saved.contains("plain-words"), "{saved}");
    (0..2).for_each(|_| idle(&world.open("chat"), 5000));
    assert!(
        world.only_message().contains("p1 (serve --password [REDACTED]), ended with the session")
    );
    assert!(world.sim.spawned().len() == 1 && world.files().is_empty());
}

#[test]
fn a_wait_stays_with_its_session_and_its_branch() {
    let world = World::new();
    drop(world.waiting(polls().next().unwrap()));
    world.make_ready();
    idle(&world.open("fork"), 60_000);
    world.conversation().branch = "other";
    let agent = world.open("chat");
    idle(&agent, 60_000);
    assert!(world.told().is_empty());

    world.conversation().branch = "";
    agent.deck.hooks().switched_branch();
    idle(&agent, 5000);
    assert!(world.only_message().contains("in success"));
}

#[test]
fn a_second_window_runs_nothing_until_the_first_is_closed() {
    let world = World::new();
    let first = world.waiting(polls().next().unwrap());
    world.make_ready();
    let second = world.open("chat");
    idle(&second, 60_000);
    assert!(world.told().is_empty());
    assert_eq!(
        world.conversation().notices,
        ["Left to another window of this session: watch w1 (g)."]
    );
    drop(first);
    idle(&second, 5000);
    assert!(world.only_message().contains("in success"));
}

#[test]
fn a_shell_that_is_now_off_runs_nothing_and_the_agent_is_told() {
    for wait in polls() {
        let world = World::new();
        drop(world.waiting(wait));
        world.make_ready();
        world.conversation().is_shell_off = true;
        let spawned = world.sim.spawned().len();
        idle(&world.open("chat"), 60_000);
        assert!(
            world.only_message().contains("is not resumed: ")
                && world.only_message().contains("the shell is off")
        );
        assert_eq!(world.sim.spawned().len(), spawned);
    }
}

#[test]
fn a_resumed_watch_can_be_cancelled_for_good_and_its_id_is_not_given_again() {
    let world = World::new();
    drop(world.waiting(polls().next().unwrap()));
    let agent = world.open("chat");
    let (tool, arguments) = polls().nth(1).unwrap();
    assert!(agent.tool(tool, arguments).unwrap().starts_with("Watch w2 "));
    idle(&agent, 1);
    for id in ["w1", "w2"] {
        agent.tool("watch_cancel", json!({"id": id})).unwrap();
    }
    assert_eq!(world.files(), [""; 0].map(PathBuf::from));
}

#[cfg(unix)]
#[test]
fn the_files_are_private_and_one_that_others_may_write_is_not_run() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    drop(world.waiting(polls().next().unwrap()));
    let record = world.record();
    for path in world.files().iter().map(PathBuf::as_path).chain(record.ancestors().skip(1).take(2))
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    fs::set_permissions(&record, fs::Permissions::from_mode(0o666)).unwrap();
    world.make_ready();
    idle(&world.open("chat"), 60_000);
    assert!(world.told().is_empty() && world.conversation().notices[0].contains("other users"));
}

#[test]
fn a_later_or_damaged_file_is_named_and_left_alone() {
    for (content, expected) in
        [(r#"{"version": 2}"#, "a later version"), (r#"{"version": 1, "eng"#, "damaged")]
    {
        let world = World::new();
        drop(world.waiting(polls().next().unwrap()));
        fs::write(world.record(), content).unwrap();
        idle(&world.open("chat"), 60_000);
        let notices = world.conversation().notices.clone();
        assert!(notices.len() == 1 && notices[0].contains(expected), "{notices:?}");
        assert_eq!(fs::read_to_string(world.record()).unwrap(), content);
    }
}

#[cfg(unix)]
#[test]
fn waits_that_nobody_resumes_are_swept_unless_a_later_version_wrote_them() {
    for is_later in [false, true] {
        let world = World::new();
        drop(world.waiting(polls().next().unwrap()));
        if is_later {
            fs::write(world.record(), r#"{"version": 2}"#).unwrap();
        }
        fs::File::open(world.record().parent().unwrap())
            .unwrap()
            .set_modified(world.sim.wall())
            .unwrap();
        for (days, is_kept) in [(29, true), (2, is_later)] {
            world.pass(days * 86_400_000);
            drop(world.open("another"));
            assert_eq!(!world.files().is_empty(), is_kept);
        }
    }
}

#[test]
fn a_wait_that_cannot_be_saved_still_runs_and_the_user_is_told() {
    let world = World::new();
    fs::write(world.home.path().join("waits"), "").unwrap();
    let agent = world.waiting(polls().next().unwrap());
    world.make_ready();
    idle(&agent, 60_000);
    assert!(world.only_message().contains("in success"));
    assert!(world.conversation().notices[0].contains("cannot save its waits"));
}

/// `fixtures/waits-1` has a file of each stage, from the format's first release. It is never rewritten.
#[test]
fn the_files_of_version_1_are_resumed() {
    let world = World::new();
    let folder = world.home.path().join("waits/c53c85868dd482286261ab38dd93eda1");
    fs::create_dir_all(&folder).unwrap();
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/waits-1")).unwrap()
    {
        let entry = entry.unwrap();
        let private = tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::write(&private, fs::read(entry.path()).unwrap()).unwrap();
        private.persist(folder.join(entry.file_name())).unwrap();
    }
    world.pass(60_000);
    world.make_ready();
    idle(&world.open("chat"), 60_000);
    let told = world.told().concat();
    for expected in [
        "Watch w1 ended in success",
        "Watch w2 ended in timeout",
        "watch w4 (the server listens) was interrupted",
        "(probe) ended as completed",
        "only you can call mcp__ci__job",
    ] {
        assert_eq!(told.matches(expected).count(), 1, "{expected} in {told}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    /// Each life lasts some milliseconds, and may lose what it delivers.
    #[test]
    fn whenever_decks_die_the_agent_is_told_once(
        kind in 0..5usize,
        ready_in in 0..4usize,
        lives in prop::collection::vec((0..4000u64, any::<bool>(), any::<bool>()), 4),
    ) {
        let world = World::new();
        let mut agent = world.waiting(waits()[kind].clone());
        for (life, (millis, drops_messages, quits)) in lives.into_iter().enumerate() {
            (life == ready_in).then(|| world.make_ready());
            world.conversation().drops_messages = drops_messages;
            idle(&agent, millis);
            quits.then(|| agent.run(agent.deck.shutdown()));
            drop(agent);
            agent = world.open("chat");
        }
        world.conversation().drops_messages = false;
        idle(&agent, 60_000);
        agent.run(agent.deck.hooks().settled(false));
        prop_assert_eq!(world.told().len(), 1);
        prop_assert!(world.files().is_empty());
    }
}
