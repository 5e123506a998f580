//! Pi's events and tool calls as calls on a sentinel session.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use futures_lite::future;
use host_core::{Reply, async_trait};
use sentinel_core::tools;
use sentinel_core::{
    Config, Disk, Outcome, Project, Session, Status, Workspace, Writes, checkpoint,
};
use serde_json::Value;
use tokio::sync::Notify;

use super::permission::{AskFirst, forbidden_rewind};
use super::settings::SentinelAction;
use crate::binding::{Binding, Deed, Engine};
use crate::context::Context;
use crate::errands::Errands;
use crate::protocol::{Description, Event, Level, Message, Reaction, ToolResult};

pub(super) const NAME: &str = "sentinel";
const OWED: &str = "sentinelOwed";

pub fn engine() -> Option<Engine> {
    let description = Description {
        name: NAME.into(),
        tools: tools::specs().into_iter().map(Into::into).collect(),
        commands: vec![(NAME.into(), format!("Checks and checkpoints: {}", super::command::USAGE))],
        cards: vec![NAME.into()],
    };
    let start = |context: Rc<Context>| -> Rc<dyn Binding> {
        match Sentinel::new(context.clone()) {
            Ok(sentinel) => Rc::new(sentinel),
            Err(problem) => {
                context.notify(Level::Warning, format!("Deckwatch's sentinel is off: {problem}"));
                Rc::new(Off(problem.to_string()))
            }
        }
    };
    Some(Engine { description, marks: &["/sentinel"], start })
}

struct Off(String);

#[async_trait(?Send)]
impl Binding for Off {
    fn state(&self) -> String {
        format!("off: {}", self.0)
    }
}

pub(super) struct Sentinel {
    pub context: Rc<Context>,
    pub session: Session<Disk>,
    pub permission: AskFirst,
    driver: Cell<Option<future::Boxed<()>>>,
    /// The text of a JavaScript configuration, and what it exported.
    pub loaded: RefCell<Option<(String, Config)>>,
    /// Ends the gates that Escape cannot reach.
    pub cancel: Notify,
    pub busy: Cell<bool>,
    events: mpsc::Receiver<sentinel_core::Event>,
    has_events: Arc<Notify>,
    pub begun: Cell<bool>,
    /// Whether the last reply ended the agent's turn, so that a user's message is a new prompt.
    turn_ended: Cell<bool>,
    /// Whether the gate is held up by a watch or a monitor.
    pub deferred: Cell<bool>,
    /// Pi can be told to go on only later than the gate can be cancelled, so the message waits here.
    pub pending: RefCell<Option<(Message, bool)>>,
    standing: RefCell<Option<String>>,
}

impl Sentinel {
    fn new(context: Rc<Context>) -> Result<Self, Box<dyn std::error::Error>> {
        let home = std::env::home_dir();
        let state_home = crate::environment::state_home()?;
        let project = Project::find(&context.session.cwd, state_home, home.as_deref())?;
        let mut store = checkpoint::Config::default();
        store.home = home;
        store.host_files.extend(context.session.file.iter().map(Into::into));
        store.host_files.push(crate::observe::store_of(&context.session).path().to_owned());
        let disk = Disk::new(project, &context.session.id, store);

        let (sender, events) = mpsc::channel();
        let has_events = Arc::new(Notify::new());
        let signal = has_events.clone();
        let (session, driver) = Session::new(&context.host, disk, move |event| {
            let _ = sender.send(event);
            signal.notify_one();
        });
        let permission =
            AskFirst::new(Errands::new(&context), context.session.has_ui, context.redactor.clone());
        session.require(permission.clone());
        if context.kept(OWED) == true {
            session.owe();
        }
        let (loaded, cancel, busy, begun, turn_ended, deferred, pending, standing) =
            Default::default();
        Ok(Self {
            context,
            session,
            permission,
            driver: Cell::new(Some(Box::pin(driver))),
            loaded,
            cancel,
            busy,
            events,
            has_events,
            begun,
            turn_ended,
            deferred,
            pending,
            standing,
        })
    }

    /// Passes on the session's events. Done before each reply too, so that none comes after it.
    pub fn flush(&self) {
        use sentinel_core::{Event, Level as Weight};
        let status = |text: &str| self.context.status(NAME, Some(format!("{NAME}: {text}")));
        for event in self.events.try_iter() {
            match event {
                Event::Notice(weight, text) => {
                    let level = match weight {
                        Weight::Info => Level::Info,
                        Weight::Error => Level::Error,
                        _ => Level::Warning,
                    };
                    self.context.notify(level, format!("Sentinel: {text}"));
                }
                Event::Running { check, elapsed, .. } => {
                    let key = if self.busy.get() { "Esc" } else { "/sentinel cancel" };
                    status(&format!("running {check}, {} s ({key} stops it)", elapsed.as_secs()));
                }
                Event::Queued => status("waiting for another run of the checks"),
                Event::Standing(standing) => {
                    status(&standing);
                    self.standing.replace(Some(standing));
                }
                Event::Cleared(check) => {
                    let text = self.context.clean(tools::superseded(&check));
                    self.context
                        .act(Context::for_engine(NAME, SentinelAction::Cleared { check, text }));
                }
                _ => {}
            }
        }
        self.context.keep(OWED, self.session.is_owed().then_some(true).into());
    }

    pub fn now(&self) -> SystemTime {
        self.context.host.clock().wall()
    }

    pub fn running_processes(&self) -> Vec<String> {
        self.context.engines().iter().flat_map(|engine| engine.running()).collect()
    }

    /// `whole` is false if only one check was asked for.
    pub fn announce(&self, outcome: &Outcome, whole: bool) {
        let passed = whole && outcome.status == Status::Passed;
        let status = outcome.status.as_str().to_owned();
        self.context.announce(&Deed::Gate { passed, status, detail: outcome.to_string() });
    }

    /// Pi's own folder relative to the project; empty unless it was started in a subfolder.
    pub fn subfolder(&self) -> PathBuf {
        self.session.workspace().locate(self.context.session.cwd.as_ref()).unwrap_or_default()
    }

    fn guidance(&self) -> Option<String> {
        let mut text = self.session.guidance()?.to_string();
        if self.subfolder().file_name().is_some() {
            let root = self.session.workspace().root().display();
            text += &format!("\nThe checks run in {root}, and their paths are relative to it.");
        }
        Some(text)
    }

    fn writes(&self, tool: &str, args: &Value) -> Option<Writes> {
        Writes::of(tool, args).map(|writes| match writes {
            Writes::File(path) => as_pi_reads(&path.to_string_lossy())
                .map_or(Writes::Anything, |path| Writes::File(self.subfolder().join(path))),
            other => other,
        })
    }

    async fn begin(&self, prompt: &str) {
        self.begun.set(true);
        self.configure().await;
        self.session.prompt(prompt);
    }

    /// A sidecar that starts in the middle of a run has not heard its prompt.
    async fn begin_if_restarted(&self) {
        if !self.begun.get() {
            self.begin("(after a restart)").await;
        }
    }

    /// A prompt that was queued behind a run begins no run of Pi's, but it does begin one of ours.
    fn notice_follow_up(&self, message: &Value) {
        match message["role"].as_str() {
            Some("assistant") => self.turn_ended.set(message["stopReason"] == "stop"),
            Some("user") if self.turn_ended.take() && self.begun.get() => {
                self.session.prompt(message["content"].as_str().unwrap_or_default());
            }
            _ => {}
        }
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = self.cancel.notified() => None,
        }
    }

    async fn react(&self, event: &Event) -> Reaction {
        let mut reaction = Reaction::default();
        self.report_background(matches!(event, Event::Settled { .. }));
        match event {
            Event::Prompt { user, text, .. } => {
                self.cancel.notify_waiters();
                self.turn_ended.set(false);
                self.deliver_kept_note();
                if *user || !self.begun.get() {
                    self.deferred.set(false);
                    self.begin(if *user { text } else { "(wake-up)" }).await;
                }
                reaction
                    .guidance
                    .extend(self.guidance().map(|text| (NAME.into(), self.context.clean(text))));
            }
            Event::AgentStart => {
                self.cancel.notify_waiters();
                self.busy.set(true);
                self.deferred.set(false);
            }
            Event::ToolCall { id, poll: false, tool, args, active_tools, .. } => {
                reaction.block =
                    forbidden_rewind(tool, args, active_tools).map(|text| self.context.clean(text));
                let Some(writes) = self.writes(tool, args) else { return reaction };
                self.begin_if_restarted().await;
                self.session.before_tool(id, writes).await;
            }
            Event::ToolResult { id, tool, args, is_error, .. } => {
                // The sidecar that saw this call begin is gone.
                if !self.begun.get() && self.writes(tool, args).is_some() {
                    self.begin_if_restarted().await;
                    self.session.owe();
                }
                let hint = self.session.after_tool(id, !is_error).await;
                reaction.append.extend(hint.map(|hint| self.context.clean(hint.text)));
            }
            Event::ToolEnd { id, .. } => self.session.abandon_tool(id).await,
            Event::Message { message } => self.notice_follow_up(message),
            Event::AgentEnd { stop_reason } => {
                self.begin_if_restarted().await;
                self.drop_pending();
                if stop_reason.as_deref() == Some("stop") {
                    self.run_gate().await;
                }
            }
            Event::BeforeSettle { .. } => return self.hand_over_pending(),
            Event::Settled { .. } => {
                self.drop_pending();
                self.session.settled().await;
                self.busy.set(false);
                self.context.waits_changed.notify_waiters();
            }
            _ => {}
        }
        reaction
    }

    async fn answer(
        &self,
        tool: &str,
        args: &Value,
    ) -> Result<ToolResult, Box<dyn std::error::Error>> {
        self.begin_if_restarted().await;
        let Reply { text, details, .. } =
            tools::call(&self.session, &self.running_processes(), tool, args).await?;
        if let Some(status) = details["status"].as_str() {
            let passed = details["passed"] == true && details["whole"] == true;
            self.context.announce(&Deed::Gate {
                passed,
                status: status.into(),
                detail: text.clone(),
            });
        } else if details["action"] == "restore" {
            self.context.announce(&Deed::Rewound { summary: text.clone() });
        }
        Ok(ToolResult { text: self.context.clean(text), details, is_error: false })
    }
}

#[async_trait(?Send)]
impl Binding for Sentinel {
    fn state(&self) -> String {
        self.standing.borrow().as_ref().map_or("on".into(), |standing| format!("on; {standing}"))
    }

    async fn background(&self) {
        let events = async {
            loop {
                self.has_events.notified().await;
                self.flush();
            }
        };
        if let Some(driver) = self.driver.take() {
            future::or(driver, future::or(events, self.run_deferred_gates())).await;
        }
    }

    async fn event(&self, event: &Event) -> Reaction {
        let reaction = self.react(event).await;
        self.flush();
        reaction
    }

    async fn tool(&self, _call: &str, name: &str, args: Value) -> ToolResult {
        let result = self.answer(name, &args).await;
        self.flush();
        result.unwrap_or_else(|error| ToolResult::error(self.context.clean(error)))
    }

    async fn command(&self, _name: &str, args: &str) {
        let result = self.run_command(args).await;
        self.flush();
        if let Err(error) = result {
            self.context
                .notify(Level::Error, self.context.redactor.redact(&format!("Sentinel: {error}")));
        }
    }

    async fn shutdown(&self) {
        if self.busy.get() {
            self.session.settled().await;
        }
    }
}

/// Pi drops a leading `@`, expands `~` and turns odd spaces into plain ones. `None` for a URL.
fn as_pi_reads(path: &str) -> Option<PathBuf> {
    let is_odd_space =
        |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let path = path.strip_prefix('@').unwrap_or(path).replace(is_odd_space, " ");
    match path.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => (!path.starts_with("file://")).then(|| path.into()),
    }
}
