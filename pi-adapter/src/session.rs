//! Pi's events and requests as calls on the supervisor.
//!
//! Each request is a task that starts in the order of arrival, so whatever precedes its first
//! `await` is ordered. A cancelled request drops its future.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use host_core::Host;
use host_core::real::Family;
use host_core::sync::lock;
use serde_json::Value;
use supervisor_core::{Call, Caller, Engine, Hooks, Message, Redacted, Settings};
use tokio::task::{spawn_blocking, spawn_local};

use crate::commands::Commands;
use crate::engines::{self, WAIT_POLICY};
use crate::harness::PiHarness;
use crate::observe::{COMMANDS, Observe};
use crate::pi::Pi;
use crate::protocol::{
    self, Action, FromSidecar, Reaction, Request, Shell, ToolCall, ToolResult, VERSION, to_json,
};
use crate::stored;

pub struct Session {
    pub pi: Pi,
    hooks: Hooks,
    observe: Observe,
    commands: Commands,
    active_tools: Arc<Mutex<Vec<String>>>,
    has_ui: bool,
    /// Whether the last reply ended the agent's turn, so that a user's message is a new prompt.
    turn_ended: Cell<bool>,
}

impl Session {
    pub fn start(pi: Pi, host: Host, session: &protocol::Session) -> Self {
        let (settings, kept, active_tools) =
            (Settings::from_env(), stored::kept(&session.kept), Arc::default());
        supervisor_core::per_hook::note_hook(&settings, "pi");
        let observe = Observe::new(&pi, &settings, session);
        let (recorder, last_kept) = (observe.recorder.clone(), Mutex::new(kept.clone()));
        let harness = PiHarness {
            pi: pi.clone(),
            active_tools: Arc::clone(&active_tools),
            recorder,
            kept: last_kept,
        };
        let own_files = session.file.iter().map(Into::into).chain(observe.store.files());
        let builder = engines::builder(&pi, host, settings, session);
        let (hooks, driver) = builder.harness(harness).kept(kept).host_files(own_files).hooks();
        pi.send(FromSidecar::Ready { version: VERSION, offer: engines::offer(&hooks) });
        hooks.recall_monitors(&session.monitors);
        spawn_local(driver);
        spawn_local(check_shell(pi.clone(), hooks.clone()));
        let (commands, turn_ended) = Default::default();
        Self { pi, hooks, observe, commands, active_tools, has_ui: session.has_ui, turn_ended }
    }

    pub async fn answer(&self, request: Request) -> Value {
        let (hooks, observe) = (&self.hooks, &self.observe);
        match request {
            Request::Tool { call } => {
                let result = hooks.call(&call_of(&call)).await;
                return to_json(result.map(|it| ToolResult {
                    text: it.text,
                    details: it.details,
                    is_error: it.is_error,
                }));
            }
            Request::States => return to_json(Engine::ALL.map(|engine| self.state(engine))),
            Request::Follow { run, call } => {
                return to_json(self.commands.follow(&self.pi, hooks, run, &call_of(&call)).await);
            }
            Request::Command { name, args } if COMMANDS.iter().any(|(known, _)| *known == name) => {
                hooks.guard(Engine::Observe, observe.command(&name, args.trim())).await;
            }
            Request::Command { name, args } => hooks.command(&name, &args).await,
            Request::Discard => hooks.discard_waits(),
            Request::Progress { run, progress } => self.commands.forward(run, progress),
            Request::Kill { pid, variable, interrupts } => {
                let mut family = Family::find(pid, Some(variable));
                let end = move || {
                    interrupts.then(|| family.interrupt());
                    family.kill();
                };
                let _ = spawn_blocking(end).await;
            }
            event => {
                let record = hooks.guard(Engine::Observe, observe.event(&event));
                return to_json(tokio::join!(biased; record, self.react(&event)).1);
            }
        }
        Value::Null
    }

    fn state(&self, engine: Engine) -> String {
        let is_ours = engine == Engine::Observe && self.hooks.is_on(engine);
        let state = if is_ours { self.observe.state() } else { self.hooks.state(engine) };
        format!("{engine:<9}{state}")
    }

    pub async fn shutdown(&self) {
        self.commands.close();
        let observe = self
            .hooks
            .guard(Engine::Observe, self.observe.event(&Request::Settled { aborted: true }));
        tokio::join!(observe, self.hooks.shutdown());
    }

    async fn react(&self, event: &Request) -> Reaction {
        let (hooks, mut reaction) = (&self.hooks, Reaction::default());
        if let Request::Prompt { active_tools, .. }
        | Request::ToolCall { active_tools: Some(active_tools), .. } = event
        {
            lock(&self.active_tools).clone_from(active_tools);
        }
        match event {
            Request::Prompt { user, text, .. } => {
                self.turn_ended.set(false);
                hooks.working();
                let turn = if *user { hooks.prompt(text).await } else { hooks.guidance().await };
                check_shell(self.pi.clone(), hooks.clone()).await;
                self.send_notes(&turn.notes, true);
                reaction.guidance = turn
                    .guidance
                    .into_iter()
                    .map(|(engine, text)| (engine.to_string(), text))
                    .collect();
            }
            Request::AgentStart => hooks.working(),
            Request::ToolCall { call, .. }
                if call.tool == WAIT_POLICY && hooks.is_on(Engine::Monitor) =>
            {
                reaction.block = Some(Redacted::literal(
                    "Blocked: call monitor_start instead, and end your turn.",
                ));
            }
            Request::ToolCall { call, poll, active_tools: Some(_) } => {
                let mut call = call_of(call);
                call.caller = if *poll { Caller::Monitor } else { call.caller };
                reaction.block = hooks.before_tool(&call).await.err();
            }
            Request::ToolResult { call, is_error, is_passive, text } => {
                let call = call_of(call);
                let mut hints =
                    if *is_passive { Vec::new() } else { hooks.after_tool(&call, !is_error).await };
                hints.extend(hooks.answered(&call, if *is_error { Err(text) } else { Ok(text) }));
                reaction.messages = hints.iter().map(stored::message).collect();
            }
            Request::ToolEnd { call, .. } => hooks.abandon_tool(&call.id).await,
            Request::Message { message } => self.read_message(message),
            Request::Stopped => hooks.stopped().await,
            Request::BeforeSettle => {
                let mut finish = hooks.finishing().await;
                if finish.waits && !self.has_ui {
                    hooks.wait().await;
                    finish = hooks.finishing().await;
                }
                (reaction.messages, reaction.resume) =
                    (finish.messages.iter().map(stored::message).collect(), finish.goes_on);
            }
            Request::Settled { aborted } => {
                hooks.settled(*aborted).await;
                reaction.has_given_up = hooks.has_given_up();
            }
            Request::Typed => hooks.typed(),
            Request::Tree => hooks.switched_branch(),
            _ => {}
        }
        reaction
    }

    fn read_message(&self, message: &Value) {
        match (message["role"].as_str(), message["details"]["delivery"].as_str()) {
            (_, Some(delivery)) => self.hooks.received(delivery),
            (Some("assistant"), _) => self.turn_ended.set(message["stopReason"] == "stop"),
            // A prompt that was queued behind a run begins no run of Pi's, but it does begin one of ours.
            (Some("user"), _) if self.turn_ended.take() => {
                self.send_notes(
                    &self.hooks.follow_up(message["content"].as_str().unwrap_or_default()),
                    false,
                );
            }
            _ => {}
        }
    }

    fn send_notes(&self, notes: &[Message], now: bool) {
        notes
            .iter()
            .for_each(|note| self.pi.act(Action::Note { message: stored::message(note), now }));
    }
}

fn call_of(ToolCall { id, parent, tool, args }: &ToolCall) -> Call {
    let mut call = Call::new(id, tool, args.clone());
    call.caller = if parent.is_some() { Caller::Script } else { Caller::Model };
    call
}

/// Another extension can replace `bash` at any time.
async fn check_shell(pi: Pi, hooks: Hooks) {
    if let Some(Shell { owner, .. }) = pi.ask(Action::Shell).await {
        hooks.displace_lookout(owner.map(|owner| format!("bash comes from {owner}")));
    }
}
