//! A deck on the simulated host, in a project of one file. Its tools are `exec` and `save`.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_lite::future;
use supervisor_core::host_core::sim::{Script, Sim};
use supervisor_core::sentinel_core::{Changed, Files, Moment, Scan, TreeId, Workspace};
use supervisor_core::serde_json::{Value, json};
use supervisor_core::{Builder, Call, Deck, Next, Roles, Settings, Update, async_trait};

/// `npm test` fails while the text of `a.js` has the word "bad".
#[derive(Default)]
pub struct Project {
    pub text: Mutex<String>,
    scanned: Mutex<String>,
    /// Each text that the tests have run on.
    pub checked: Mutex<Vec<String>>,
}

impl Files for Project {
    fn read(&self, path: &str) -> Option<String> {
        (path == "package.json").then(|| r#"{"scripts": {"test": "node --test"}}"#.into())
    }
}

#[async_trait]
impl Workspace for Project {
    fn root(&self) -> &Path {
        Path::new("/app")
    }

    async fn scan(&self, _: Moment) -> Scan {
        let now = self.text.lock().unwrap().clone();
        let before = std::mem::replace(&mut *self.scanned.lock().unwrap(), now.clone());
        Changed::from_iter((before != now).then_some("a.js")).into()
    }

    fn tree(&self, _: &dyn Fn(&Path) -> bool) -> Option<TreeId> {
        Some(TreeId::of(&*self.scanned.lock().unwrap()))
    }
}

pub struct Agent {
    pub sim: Sim,
    pub project: Arc<Project>,
    pub deck: Deck,
    pub updates: Arc<Mutex<Vec<Update>>>,
    driver: RefCell<future::Boxed<()>>,
    calls: Cell<u32>,
}

impl Agent {
    pub fn new(adjust: impl FnOnce(Builder) -> Builder) -> Self {
        let (sim, project) = (Sim::new(), Arc::<Project>::default());
        let tested = project.clone();
        sim.on_each("npm test", move |_| {
            let text = tested.text.lock().unwrap().clone();
            tested.checked.lock().unwrap().push(text.clone());
            match text.contains("bad") {
                true => Script::new().stdout(format!("not ok 1 - a.js is {text}\n")).exit(1),
                false => Script::new().stdout("ok 1 - a.js\n").exit(0),
            }
        });
        Self::on(sim, project, adjust)
    }

    pub fn on(sim: Sim, project: Arc<Project>, adjust: impl FnOnce(Builder) -> Builder) -> Self {
        let updates = Arc::<Mutex<Vec<Update>>>::default();
        let log = updates.clone();
        let builder = Deck::builder(sim.host(), "/app", Settings::default())
            .roles(Roles::new().shell("exec", "cmd").write("save", "file"))
            .workspace(project.clone())
            .harness(move |update| log.lock().unwrap().push(update));
        let (deck, driver) = adjust(builder).build();
        Self { sim, project, deck, updates, driver: driver.into(), calls: Cell::default() }
    }

    /// The same conversation in a new deck, as in the next process.
    pub fn restarted(self) -> Self {
        let saved: Value = self.run(self.deck.hooks().save()).to_string().parse().unwrap();
        let Self { sim, project, calls, .. } = self;
        Self { calls, ..Self::on(sim, project, |builder| builder.resume(saved)) }
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut driver = self.driver.borrow_mut();
        let background = async {
            driver.as_mut().await;
            future::pending().await
        };
        self.sim.block_on(future::or(work, background))
    }

    pub fn call(&self, tool: &str, args: Value) -> Call {
        self.calls.set(self.calls.get() + 1);
        Call::new(self.calls.get().to_string(), tool, args)
    }

    /// Calls `exec`, or one of the engines' tools.
    pub fn tool(&self, tool: &str, args: Value) -> Result<String, String> {
        let call = self.call(tool, args);
        self.run(self.deck.tool(&call, self.deck.shell(&call)))
    }

    pub fn save(&self, text: &str) {
        let write = async {
            *self.project.text.lock().unwrap() = text.into();
            Ok::<_, String>("Saved.".into())
        };
        self.run(self.deck.tool(&self.call("save", json!({"file": "a.js"})), write)).unwrap();
    }

    pub fn watch(&self, cmd: &str) -> Result<String, String> {
        let watch = json!({"goal": cmd, "success": {"exitCode": {"eq": 0}}, "timeoutMs": 600_000});
        self.tool("process_start", json!({"cmd": cmd, "watch": watch}))
    }

    pub fn stop(&self) -> Next {
        self.run(self.deck.stop())
    }

    /// Stops, and gives what the agent is sent back or woken with.
    #[track_caller]
    pub fn message(&self) -> String {
        match self.stop() {
            Next::Continue(message) => message,
            Next::Waiting(wait) => self.run(wait.into_future()),
            Next::Done(report) => panic!("it is done: {report:?}"),
        }
    }

    pub fn notices(&self) -> String {
        let text = |update: &Update| {
            if let Update::Notice(_, text) = update { Some(text.clone()) } else { None }
        };
        self.updates.lock().unwrap().iter().filter_map(text).collect::<Vec<_>>().join("\n")
    }
}
