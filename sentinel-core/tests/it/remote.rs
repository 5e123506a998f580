//! A project that is on no disk, on the simulated host.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_lite::future;
use host_core::sim::{Script, Sim};
use sentinel_core::{
    Changed, Config, Event, Files, Host, Message, Moment, Scan, Session, Stop, TreeId, Workspace,
    Writes, async_trait,
};

type Contents = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Remote {
    host: Host,
    files: Arc<Mutex<Contents>>,
    scanned: Arc<Mutex<Contents>>,
    /// How long the first scan of a run takes.
    pub slowness: Arc<Mutex<Duration>>,
    pub hurried: Arc<AtomicBool>,
    /// Whether scans can tell nothing.
    pub blind: Arc<AtomicBool>,
}

impl Remote {
    pub fn write(&self, path: &str, text: &str) {
        self.files.lock().unwrap().insert(path.into(), text.into());
    }
}

impl Files for Remote {
    fn read(&self, path: &str) -> Option<String> {
        self.files.lock().unwrap().read(path)
    }
}

#[async_trait]
impl Workspace for Remote {
    fn root(&self) -> &Path {
        Path::new("/remote/app")
    }

    async fn scan(&self, moment: Moment) -> Scan {
        if matches!(moment, Moment::Prompt { .. }) {
            let done = self.host.now() + *self.slowness.lock().unwrap();
            self.host.clock().sleep_until(done).await;
        }
        if self.blind.load(SeqCst) {
            return Changed::Unknown.into();
        }
        let now = self.files.lock().unwrap().clone();
        let before = std::mem::replace(&mut *self.scanned.lock().unwrap(), now.clone());
        let changed = now.keys().filter(|path| now.get(*path) != before.get(*path));
        let mut scan = Scan::from(Changed::from_iter(changed));
        scan.created =
            now.keys().filter(|path| !before.contains_key(*path)).map(Into::into).collect();
        scan
    }

    fn tree(&self, include: &dyn Fn(&Path) -> bool) -> Option<TreeId> {
        let mut files = self.scanned.lock().unwrap().clone();
        files.retain(|path, _| include(Path::new(path)));
        (!self.blind.load(SeqCst)).then(|| TreeId::of(format!("{files:?}")))
    }

    fn hurry(&self) {
        self.hurried.store(true, SeqCst);
    }
}

/// An agent at work on a [`Remote`].
pub struct Agent {
    pub sim: Sim,
    pub remote: Remote,
    pub session: Session<Remote>,
    driver: RefCell<future::Boxed<()>>,
    events: Arc<Mutex<Vec<Event>>>,
}

impl Agent {
    /// Its `npm test` fails while `a.js` has the word "bad", once for each.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let sim = Sim::new();
        let (contents, scanned, slowness, hurried, blind) = Default::default();
        let remote =
            Remote { host: sim.host(), files: contents, scanned, slowness, hurried, blind };
        remote.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
        remote.write("a.js", "good");
        files.iter().for_each(|(path, text)| remote.write(path, text));

        let project = remote.clone();
        sim.on_each("npm test", move |_| Self::tests(&project));
        let events: Arc<Mutex<Vec<Event>>> = Arc::default();
        let heard = events.clone();
        let (session, driver) =
            Session::new(&sim.host(), remote.clone(), move |it| heard.lock().unwrap().push(it));
        Self { sim, remote, session, driver: RefCell::new(Box::pin(driver)), events }
    }

    pub fn tests(project: &Remote) -> Script {
        let source = project.read("a.js").unwrap();
        let failing = source.lines().enumerate().filter(|(_, line)| line.contains("bad"));
        let output: String = failing
            .map(|(n, line)| {
                format!("not ok {n} - {line}\n  at a.js:{}:1\n  expected: 1\n  actual: 2\n", n + 1)
            })
            .collect();
        let code = i32::from(!output.is_empty());
        Script::new().wait(Duration::from_secs(2)).stdout(output).exit(code)
    }

    /// Runs `work` after a first prompt, beside the session's driver.
    pub fn play(&self, work: impl AsyncFnOnce()) {
        self.prompt();
        self.sim.block_on(future::or(work(), &mut *self.driver.borrow_mut()));
    }

    pub fn prompt(&self) {
        match Config::load(&self.remote) {
            Ok(config) => self.session.configure(config),
            Err(refusal) => self.session.refuse(Config::default(), refusal),
        }
        self.session.prompt("do it");
    }

    pub async fn shell(&self, path: &str, text: &str) -> Option<Message> {
        self.session.before_tool("shell", Writes::Anything).await;
        self.remote.write(path, text);
        self.session.after_tool("shell", true).await
    }

    pub async fn edit(&self, path: &str, text: &str) -> Option<Message> {
        self.session.before_tool(path, Writes::File(format!("/remote/app/{path}").into())).await;
        self.remote.write(path, text);
        self.session.after_tool(path, true).await
    }

    pub async fn stop(&self) -> Stop {
        self.session.stopped(false).await
    }

    pub async fn sleep(&self, seconds: u64) {
        let host = self.sim.host();
        host.clock().sleep_until(host.now() + Duration::from_secs(seconds)).await;
    }

    pub fn runs(&self) -> usize {
        self.sim.spawned().len()
    }

    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }

    pub fn notices(&self) -> String {
        let notice = |event| {
            if let Event::Notice(level, text) = event {
                Some(format!("{level:?}: {text}"))
            } else {
                None
            }
        };
        self.events().into_iter().filter_map(notice).collect::<Vec<_>>().join("\n")
    }

    pub fn standing(&self) -> String {
        self.session.status(false).rsplit("Last result: ").next().unwrap().to_owned()
    }

    pub fn cleared(&self) -> Vec<String> {
        let name = |event| if let Event::Cleared(name) = event { Some(name) } else { None };
        self.events().into_iter().filter_map(name).collect()
    }
}
