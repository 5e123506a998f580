//! Supervising the commands of Pi's `bash` tool, which Pi itself runs.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use host_core::{Exit, ProcessEvent, Stream, async_trait};
use lookout_core::{Alarm, Config, Feed, Notice, Report, supervise, tools};
use serde_json::{Value, json};
use text_core::Redacted;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::{OnceCell, oneshot};

use super::remote::RemoteChild;
use super::{ChosenJudge, judge_from_env};
use crate::binding::{Binding, Deed, Engine, HandBack};
use crate::context::Context;
use crate::environment::VariableError;
use crate::protocol::{Action, Description, Level, Message, from_json, to_json, wire};
use crate::watch::courier::WATCH_CARD;

const NAME: &str = "lookout";
const SWITCHED_OFF: &str = "lookoutOff";
/// How much of a command's output goes with it when it is handed back.
const KEPT_BYTES: usize = 256 * 1024;
const QUOTED_CHARS: usize = 200;
const SIGKILL: i32 = 9;

wire! {
    /// `run` numbers the commands of a session.
    #[serde(tag = "type")]
    pub enum LookoutRequest {
        /// The reply is an `Ending`, or null if the command is not supervised. `can_hand_back` is
        /// false for a script's call, which needs an exit status.
        Supervise { run: u32, call: String, args: Value, can_hand_back: bool },
        Started { run: u32, pid: u32 },
        Output { run: u32, base64: String },
        Skipped { run: u32, bytes: u64 },
        /// Without a code, it was killed.
        Exited { run: u32, code: Option<i32> },
        /// Whose `bash` is in place, if not ours.
        Displaced { by: Option<String> },
    }

    pub struct Ending {
        pub keep_running: bool,
        #[cfg_attr(test, ts(type = "string"))]
        pub text: Redacted,
    }

    /// Ends a command that was handed back.
    pub struct Kill {
        pub run: u32,
    }
}

pub fn engine() -> Option<Engine> {
    let description = Description {
        name: NAME.into(),
        tools: tools::specs().into_iter().map(Into::into).collect(),
        commands: vec![(
            NAME.into(),
            "Show the lookout's state, or turn it on or off: status, on, off".into(),
        )],
        cards: Vec::new(),
    };
    let start = |context| -> Rc<dyn Binding> {
        let (judge, runs, displaced_by, degraded) = Default::default();
        Rc::new(Lookout { context, judge, runs, displaced_by, degraded })
    };
    Some(Engine { description, marks: &["/lookout"], start })
}

enum Run {
    Supervised { feed: Feed, output: VecDeque<u8>, pid: Option<u32> },
    HandedBack(UnboundedSender<ProcessEvent>),
}

struct Lookout {
    context: Rc<Context>,
    judge: OnceCell<Result<Rc<ChosenJudge>, VariableError>>,
    runs: RefCell<HashMap<u32, Run>>,
    displaced_by: RefCell<Option<String>>,
    degraded: RefCell<Option<String>>,
}

impl Lookout {
    fn is_switched_off(&self) -> bool {
        self.context.kept(SWITCHED_OFF) == true
    }

    /// Has the agent told if the command `run` dies with this sidecar, or no longer.
    fn guard_against_loss(&self, run: u32, if_lost: Option<Message>) {
        self.context.act(Action::Wait { engine: NAME.into(), id: run.to_string(), if_lost });
    }

    fn show_state(&self) {
        let judge = self
            .judge
            .get()
            .and_then(|judge| judge.as_ref().ok())
            .filter(|_| !self.is_switched_off());
        self.context.lookout.replace(judge.cloned());
        self.context.status(NAME, Some(format!("{NAME}: {}", self.state())));
    }

    async fn supervise(
        &self,
        run: u32,
        call: String,
        args: &Value,
        can_hand_back: bool,
    ) -> Option<Ending> {
        let (arguments, command) = (tools::Arguments::from_json(args), args["command"].as_str()?);
        let chosen = self.context.lookout.borrow().clone().filter(|_| arguments.lookout)?;
        let mut config = Config::default();
        (config.purpose, config.redactor) = (arguments.purpose, chosen.redactor.clone());
        let (feed, mut supervision) =
            supervise(&self.context.host, &*chosen.judge, command, &config);
        self.runs
            .borrow_mut()
            .insert(run, Run::Supervised { feed, output: VecDeque::new(), pid: None });
        loop {
            let alarm = supervision.next().await;
            // `/lookout off` also covers the commands that are running.
            self.runs.borrow().get(&run)?;
            match alarm {
                Alarm::Stop(notice) => {
                    self.context.announce(&Deed::Stopped { call, reason: reason(&notice) });
                    return Some(Ending { keep_running: false, text: self.context.clean(notice) });
                }
                Alarm::Report(Report::Suspect(notice)) => {
                    match can_hand_back.then(|| self.hand_back(run, command, &notice)).flatten() {
                        Some(text) => {
                            self.context
                                .announce(&Deed::HandedBack { call, reason: reason(&notice) });
                            return Some(Ending {
                                keep_running: true,
                                text: self.context.clean(text),
                            });
                        }
                        None => self.context.notify(Level::Warning, notice),
                    }
                }
                Alarm::Report(Report::Degraded(error)) => {
                    drop(self.degraded.replace(Some(error.to_string())))
                }
                _ => drop(self.degraded.take()),
            }
            self.show_state();
        }
    }

    fn hand_back(&self, run: u32, command: &str, notice: &Notice) -> Option<String> {
        let (output, pid) = match self.runs.borrow().get(&run)? {
            Run::Supervised { output, pid, .. } => (output.iter().copied().collect(), *pid),
            Run::HandedBack(_) => return None,
        };
        let (sender, events) = unbounded_channel();
        let (keep_alive, dropped) = oneshot::channel();
        let child = Box::new(RemoteChild { events, keep_alive: Some(keep_alive), pid, exit: None });
        let mut offer = HandBack {
            command: command.into(),
            notice: notice.clone(),
            output,
            child: Some(child),
        };
        let text = self.context.engines().iter().find_map(|engine| engine.adopt(&mut offer))?;
        self.runs.borrow_mut().insert(run, Run::HandedBack(sender));
        let mut content = Redacted::literal(
            "The command that went on in the background was ended, because Deckwatch had to restart: ",
        );
        content.push(&self.context.clean(command).clip_middle(QUOTED_CHARS));
        let lost = Message { custom_type: WATCH_CARD.into(), content, details: json!({}) };
        self.guard_against_loss(run, Some(lost));
        let context = self.context.clone();
        tokio::task::spawn_local(async move {
            let _ = dropped.await;
            context.act(Context::for_engine(NAME, Kill { run }));
        });
        Some(text)
    }

    fn forward(&self, request: LookoutRequest) -> Option<()> {
        let mut runs = self.runs.borrow_mut();
        match request {
            LookoutRequest::Started { run, pid: started } => {
                if let Run::Supervised { pid, .. } = runs.get_mut(&run)? {
                    *pid = Some(started);
                }
            }
            LookoutRequest::Output { run, base64 } => {
                match (runs.get_mut(&run)?, BASE64_STANDARD.decode(base64).ok()?) {
                    (Run::Supervised { feed, output, .. }, bytes) => {
                        feed.output(Stream::Stdout, &bytes);
                        output.extend(bytes);
                        output.drain(..output.len().saturating_sub(KEPT_BYTES));
                    }
                    (Run::HandedBack(events), bytes) => {
                        events.send(ProcessEvent::Output(Stream::Stdout, bytes)).ok()?
                    }
                }
            }
            LookoutRequest::Skipped { run, bytes } => match runs.get(&run)? {
                Run::Supervised { feed, .. } => feed.skipped(bytes),
                Run::HandedBack(events) => {
                    events
                        .send(ProcessEvent::Output(
                            Stream::Stdout,
                            format!("\n[{bytes} bytes dropped]\n").into(),
                        ))
                        .ok()?;
                }
            },
            LookoutRequest::Exited { run, code } => {
                if let Run::HandedBack(events) = runs.remove(&run)? {
                    self.guard_against_loss(run, None);
                    events
                        .send(ProcessEvent::Exit(code.map_or(Exit::Signal(SIGKILL), Exit::Code)))
                        .ok()?;
                }
            }
            LookoutRequest::Supervise { .. } | LookoutRequest::Displaced { .. } => {}
        }
        Some(())
    }
}

fn reason(notice: &Notice) -> String {
    notice
        .verdict
        .reason
        .clone()
        .unwrap_or_else(|| format!("judged stuck by {}", notice.verdict.judge))
}

#[async_trait(?Send)]
impl Binding for Lookout {
    fn state(&self) -> String {
        match (self.judge.get(), &*self.displaced_by.borrow(), &*self.degraded.borrow()) {
            (_, Some(owner), _) => format!("disabled (bash comes from {owner})"),
            (Some(Err(reason)), ..) => format!("disabled ({reason})"),
            _ if self.is_switched_off() => "off".into(),
            (None, ..) => "starting".into(),
            (Some(Ok(chosen)), _, Some(reason)) => {
                format!("degraded ({}: {reason})", chosen.judge.name())
            }
            (Some(Ok(chosen)), ..) => format!("on ({})", chosen.judge.name()),
        }
    }

    async fn background(&self) {
        let chosen = self
            .judge
            .get_or_init(async || judge_from_env(&self.context.host).await.map(Rc::new))
            .await;
        if let Ok(ChosenJudge { judge, passed_over: Some(reason), .. }) = chosen.as_deref() {
            self.context.notify(
                Level::Warning,
                format!("{reason}; the {} judge serves without it.", judge.name()),
            );
        }
        self.show_state();
    }

    async fn command(&self, _: &str, args: &str) {
        match args.to_lowercase().as_str() {
            "" | "status" => {}
            "on" => drop(self.context.keep(SWITCHED_OFF, false.into())),
            "off" => {
                self.context.keep(SWITCHED_OFF, true.into());
                self.runs.borrow_mut().retain(|_, run| matches!(run, Run::HandedBack(_)));
            }
            _ => {
                return self
                    .context
                    .notify(Level::Warning, "Usage: /lookout status, /lookout on or /lookout off");
            }
        }
        self.show_state();
        self.context.notify(Level::Info, format!("{NAME}: {}", self.state()));
    }

    async fn request(&self, payload: Value) -> Value {
        match from_json(payload) {
            Some(LookoutRequest::Supervise { run, call, args, can_hand_back }) => {
                return to_json(self.supervise(run, call, &args, can_hand_back).await);
            }
            Some(LookoutRequest::Displaced { by }) => {
                let before = self.displaced_by.replace(by.clone());
                if before != by {
                    self.show_state();
                    if by.is_some() {
                        self.context.notify(Level::Warning, format!("{NAME}: {}", self.state()));
                    }
                }
            }
            Some(request) => drop(self.forward(request)),
            None => {}
        }
        Value::Null
    }
}

#[test]
fn typescript_is_current() {
    crate::typescript::check("lookout-protocol.ts", declarations());
}
