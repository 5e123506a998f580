//! The watch tools, `/watches`, the guards and the status line.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use host_core::{Reply, Time, async_trait};
use serde_json::{Value, json};
use text_core::Redacted;
use tokio::task::spawn_local;
use watch_core::tools::Request;
use watch_core::{Adopted, Guard, ProcessId, Session, Target, tools};

use super::courier::{Courier, WATCH_CARD};
use super::overseer::oversee;
use super::permission::{self, WhileAllowed};
use super::{config_from_env, guard_from_env};
use crate::binding::{Binding, Deed, Engine, HandBack};
use crate::context::Context;
use crate::environment::{VariableError, state_home};
use crate::errands::Errands;
use crate::protocol::{Action, Description, Event, Level, Reaction, ToolResult};
use crate::shell::{Access, access};

const NAME: &str = tools::NOTICE_KIND;
const STATUS_TICK: Duration = Duration::from_secs(1);

pub fn engine() -> Option<Engine> {
    let description = Description {
        name: NAME.into(),
        tools: tools::specs().into_iter().map(Into::into).collect(),
        commands: vec![(
            "watches".into(),
            "List the watches and background processes, and end one".into(),
        )],
        cards: vec![WATCH_CARD.into()],
    };
    Some(Engine {
        description,
        marks: &["/watches"],
        start: |context| Rc::new(Watches::new(context)),
    })
}

struct Watches {
    context: Rc<Context>,
    session: Session,
    courier: Rc<Courier>,
    guard: Guard,
    pi: Errands,
    driver: Cell<Option<futures_lite::future::Boxed<()>>>,
    /// Whether the agent has the tools that a block or a hand-back would send it to.
    usable: Cell<bool>,
    /// Whether, as of the last prompt, those tools would refuse every command.
    withheld: Cell<bool>,
    /// When each running `bash` call began.
    calls: RefCell<HashMap<String, Time>>,
    /// The processes that the lookout is reading, or has warned of.
    overseen: Rc<RefCell<HashSet<ProcessId>>>,
    /// Those from before the user's last prompt.
    older: RefCell<HashSet<ProcessId>>,
}

impl Watches {
    fn new(context: Rc<Context>) -> Self {
        let warn = |error: &VariableError| {
            context.notify(Level::Warning, format!("{error}; the watch defaults apply."))
        };
        let guard = guard_from_env().inspect_err(warn).unwrap_or_default();
        let mut config = config_from_env().inspect_err(warn).unwrap_or_default();
        (config.cwd, config.redactor) =
            (Some((&context.session.cwd).into()), context.redactor.clone());
        config.log_root = state_home().ok().map(|home| home.join("logs"));
        let courier = Courier::of(&context);
        let pi = Errands::new(&context);
        let host =
            context.host.with_process(WhileAllowed { pi: pi.clone(), host: context.host.clone() });
        let (session, driver) = Session::new(&host, &courier.outbox, config);
        Self {
            context,
            session,
            courier,
            guard,
            driver: Cell::new(Some(Box::pin(driver))),
            pi,
            usable: Cell::default(),
            withheld: Cell::default(),
            calls: RefCell::default(),
            overseen: Rc::default(),
            older: RefCell::default(),
        }
    }

    fn note_tools(&self, active: &[String]) -> bool {
        let is_active = |tool: &str| active.iter().any(|it| it == tool);
        self.usable
            .set(!self.withheld.get() && is_active("process_start") && is_active("watch_create"));
        self.usable.get()
    }

    async fn answer(
        &self,
        call: &str,
        name: &str,
        args: &Value,
    ) -> Result<Reply, watch_core::Error> {
        let mut request = Request::from_json(name, args)?;
        permission::clear(&self.pi, self.context.session.cwd.as_ref(), call, &mut request).await?;
        tools::perform(&self.session, request).await
    }

    async fn show_status(&self) {
        let (host, mut shown) = (&self.context.host, None);
        if !self.context.session.has_ui {
            return;
        }
        loop {
            let (changed, line) = (self.session.changed(), tools::status_line(&self.session));
            if line != shown {
                self.context.status(NAME, line.clone());
                shown = line;
            }
            let tick = if self.session.is_waiting(Time::ZERO) {
                host.now() + STATUS_TICK
            } else {
                Time::NEVER
            };
            host.until(tick, changed).await;
        }
    }

    fn oversee_watched_processes(&self) {
        let (processes, mut overseen) = (self.session.processes(), self.overseen.borrow_mut());
        overseen.retain(|id| processes.iter().any(|process| process.id == *id));
        for watch in self.session.watches() {
            let Target::Process(id) = watch.target else { continue };
            let Some(process) =
                processes.iter().find(|it| it.id == id).filter(|_| overseen.insert(id)).cloned()
            else {
                continue;
            };
            let (context, session) = (self.context.clone(), self.session.clone());
            let (outbox, overseen) = (self.courier.outbox.clone(), self.overseen.clone());
            spawn_local(async move {
                match oversee(&context, &session, &process, watch.goal).await {
                    Some(warning) => outbox.post(context.host.now(), warning),
                    None => drop(overseen.borrow_mut().remove(&id)),
                }
            });
        }
    }
}

#[async_trait(?Send)]
impl Binding for Watches {
    fn state(&self) -> String {
        tools::status_line(&self.session).map_or_else(|| "on".into(), |line| format!("on ({line})"))
    }

    async fn background(&self) {
        if let Some(driver) = self.driver.take() {
            tokio::join!(driver, self.courier.run(), self.show_status());
        }
    }

    async fn event(&self, event: &Event) -> Reaction {
        let (mut reaction, now) = (Reaction::default(), self.context.host.now());
        if let Event::Prompt { user: true, .. } = event {
            self.older.replace(self.session.processes().iter().map(|it| it.id).collect());
        }
        if let Event::Prompt { .. } = event {
            self.withheld.set(matches!(access(&self.pi).await, Access::Withheld(_)));
        }
        match event {
            Event::Prompt { active_tools, .. } if self.note_tools(active_tools) => {
                reaction.guidance.push((NAME.into(), Redacted::literal(tools::GUIDANCE)));
            }
            Event::ToolCall { id, parent, tool, args, active_tools, .. }
                if tool == "bash" && self.note_tools(active_tools) =>
            {
                let timeout = args["timeout"]
                    .as_f64()
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let block = self.guard.check(args["command"].as_str().unwrap_or_default(), timeout);
                reaction.block = block.map(|block| self.context.clean(block));
                self.calls.borrow_mut().extend(parent.is_none().then(|| (id.clone(), now)));
            }
            Event::ToolResult { id, args, .. } => {
                let (began, command) =
                    (self.calls.borrow_mut().remove(id), args["command"].as_str());
                reaction.append.extend(
                    began
                        .zip(command)
                        .and_then(|(began, command)| self.guard.hint(command, now.since(began)))
                        .map(|hint| self.context.clean(hint)),
                );
            }
            Event::Settled { .. } => self.calls.borrow_mut().clear(),
            _ => {}
        }
        reaction.merge(self.courier.event(NAME, event).await);
        reaction
    }

    async fn tool(&self, call: &str, name: &str, args: Value) -> ToolResult {
        let reply = match self.answer(call, name, &args).await {
            Ok(reply) => reply,
            Err(error) => {
                return ToolResult::error(self.context.clean(error));
            }
        };
        if let Some(id) = reply.details["watch"]["id"].as_str() {
            self.courier.begin_wait(NAME, id);
            self.oversee_watched_processes();
        } else if let Ok(Request::WatchCancel(id)) = Request::from_json(name, &args) {
            self.courier.end_wait(NAME, Some(&id.to_string()));
        }
        ToolResult { text: self.context.clean(reply.text), details: reply.details, is_error: false }
    }

    async fn command(&self, _name: &str, _args: &str) {
        let now = self.context.host.now();
        let cancels = self
            .session
            .watches()
            .into_iter()
            .map(|watch| format!("Cancel {}", watch.summary(now)));
        let options: Vec<_> =
            cancels.chain(self.running().iter().map(|process| format!("Kill {process}"))).collect();
        if options.is_empty() {
            return self.context.notify(Level::Info, "No watches or background processes.");
        }
        let chosen = self
            .context
            .ask(Action::Select { title: "Watches and processes".into(), options })
            .await;
        if let [verb, id, ..] =
            chosen.as_str().unwrap_or_default().split(' ').collect::<Vec<_>>()[..]
        {
            let tool = if verb == "Kill" { "process_kill" } else { "watch_cancel" };
            self.context.notify(Level::Info, self.tool("", tool, json!({"id": id})).await.text);
        }
    }

    fn hear(&self, deed: &Deed) {
        // The lookout's own text says what to do next.
        if let Deed::Stopped { call, .. } | Deed::HandedBack { call, .. } = deed {
            self.calls.borrow_mut().remove(call);
        }
    }

    fn adopt(&self, offer: &mut HandBack) -> Option<String> {
        let mut adopted = Adopted::new(&offer.command, offer.child.take_if(|_| self.usable.get())?);
        // Pi still runs the command, and so still holds it to its timeout.
        (adopted.output, adopted.elapsed) = (offer.output.clone(), offer.notice.elapsed);
        let process = self
            .session
            .adopt(adopted)
            .map_err(|refused| offer.child = Some(refused.child))
            .ok()?;
        self.overseen.borrow_mut().insert(process.id);
        Some(format!("{}\n{}", offer.notice, tools::handed_over(&process)))
    }

    fn running(&self) -> Vec<String> {
        tools::running(&self.session)
    }

    fn has_awaited_process(&self, or_recent: bool) -> bool {
        let watches = self.session.watches();
        let is_awaited = |id| {
            watches.iter().any(|watch| matches!(watch.target, Target::Process(it) if it == id))
        };
        let mut running = self.session.processes().into_iter().filter(|it| it.ended.is_none());
        running.any(|it| is_awaited(it.id) || or_recent && !self.older.borrow().contains(&it.id))
    }

    async fn shutdown(&self) {
        // The sidecar awaits its own process groups; Pi would never report the end of an adopted one.
        futures_lite::future::poll_once(self.session.shutdown()).await;
    }
}
