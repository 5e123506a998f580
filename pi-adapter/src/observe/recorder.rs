//! Pi's live events as session entries, so that the live record is read exactly as an import is.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use host_core::epoch_millis;
use host_core::sync::lock;
use observe_core::import::PiSession;
use observe_core::{Activation, Config, Event, Redactor, Skill, TaskRun};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::pi::Pi;
use crate::protocol::{Action, Request, Session, ToolCall};

/// As many as Pi keeps of a script's calls.
const MAX_NESTED_CALLS: usize = 256;

pub struct Recorder {
    pi: Pi,
    redactor: Redactor,
    session: Mutex<PiSession>,
    skills: Mutex<Vec<Skill>>,
    /// For each call of a script, the calls that it made, in the shape of Pi's `nestedCalls`.
    nested: Mutex<HashMap<String, Vec<Value>>>,
}

impl Recorder {
    pub fn new(pi: &Pi, session: &Session, config: Config) -> Self {
        let (pi, redactor) = (pi.clone(), config.redactor.clone());
        let session = Mutex::new(PiSession::new(&session.id, &session.cwd, config));
        Self { pi, redactor, session, skills: Mutex::default(), nested: Mutex::default() }
    }

    pub fn peek(&self) -> Option<TaskRun> {
        lock(&self.session).peek()
    }

    /// Records an event that Pi's own entries lack, and leaves it in the session for later imports.
    pub fn note(&self, event: Event) {
        if let Some(data) = PiSession::note(&event).filter(|_| self.peek().is_some()) {
            self.pi.act(Action::Entry {
                custom_type: PiSession::NOTE.into(),
                data: self.redactor.redact_json(&data),
            });
        }
        lock(&self.session).record(SystemTime::now(), event);
    }

    /// Gives the run that `event` ends.
    pub async fn record(&self, event: &Request) -> Option<TaskRun> {
        match event {
            Request::Prompt { skills, .. } => {
                let skills = skills.clone().into_iter();
                let load = || {
                    skills
                        .filter_map(|(name, file)| Skill::load(&name, Path::new(&file)).ok())
                        .collect()
                };
                let loaded = spawn_blocking(load).await.unwrap_or_default();
                *lock(&self.skills) = loaded;
            }
            Request::Message { message } => return self.message(message),
            Request::ToolCall {
                call: ToolCall { id, parent: Some(parent), tool, args },
                poll: false,
                ..
            } => {
                let mut nested = lock(&self.nested);
                let calls = nested.entry(parent.clone()).or_default();
                if calls.len() < MAX_NESTED_CALLS {
                    calls.push(
                        json!({"id": id, "name": tool, "arguments": args, "status": "unfinished"}),
                    );
                }
            }
            Request::ToolEnd {
                call: ToolCall { id, parent: Some(parent), .. },
                is_error,
                text,
            } => {
                let mut nested = lock(&self.nested);
                let call = nested.get_mut(parent)?.iter_mut().rfind(|call| call["id"] == **id)?;
                call["status"] = if *is_error { "error" } else { "ok" }.into();
                call["error"] = json!(is_error.then_some(text));
            }
            Request::ToolEnd { call: ToolCall { id, tool, .. }, is_error, text } => {
                let calls = lock(&self.nested).remove(id);
                self.message(&json!({
                    "role": "toolResult", "toolCallId": id, "toolName": tool, "isError": is_error, "content": text,
                    "nestedCalls": { "calls": calls },
                }));
            }
            Request::Settled { .. } => return self.settle(),
            _ => {}
        }
        None
    }

    fn settle(&self) -> Option<TaskRun> {
        lock(&self.nested).clear();
        let used = self.peek()?.skills;
        let is_active = |skill: &&Skill| {
            used.iter().any(|it| it.name == skill.name() && it.activation != Activation::Loaded)
        };
        lock(&self.skills)
            .iter()
            .filter(is_active)
            .for_each(|skill| self.note(Event::SkillLoaded(skill.clone())));
        lock(&self.session).settle()
    }

    fn message(&self, message: &Value) -> Option<TaskRun> {
        let (now, mut session) = (SystemTime::now(), lock(&self.session));
        let ended = session.entry(
            &json!({"type": "message", "timestamp": epoch_millis(now), "message": message})
                .to_string(),
        );
        if message["role"] != "toolResult" {
            lock(&self.skills)
                .iter()
                .for_each(|skill| session.record(now, Event::SkillLoaded(skill.clone())));
        }
        ended.ok()?
    }
}
