//! Pi's live events as session entries, so that the live record is read exactly as an import is.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use observe_core::import::PiSession;
use observe_core::{Activation, ChangeTracker, Skill, TaskRun};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::context::Context;
use crate::protocol::{Action, Event};

/// The longest that a shell call waits for a scan. After that, mutations stay unknown.
const SCAN_LIMIT: Duration = Duration::from_secs(2);
/// As many as Pi keeps of a script's calls.
const MAX_NESTED_CALLS: usize = 256;

pub struct Recorder {
    context: Rc<Context>,
    session: RefCell<PiSession>,
    skills: RefCell<Vec<Skill>>,
    tracker: RefCell<Option<Arc<Mutex<ChangeTracker>>>>,
    /// For each call that needs a scan, what the scan found.
    scanned: RefCell<HashMap<String, Option<observe_core::Event>>>,
    /// For each call of a script, the calls that it made, in the shape of Pi's `nestedCalls`.
    nested: RefCell<HashMap<String, Vec<Value>>>,
}

impl Recorder {
    pub fn new(context: Rc<Context>) -> Self {
        let session =
            PiSession::new(&context.session.id, &context.session.cwd, super::config_from_env());
        let tracker = Arc::new(Mutex::new(ChangeTracker::new(Path::new(&context.session.cwd))));
        let (skills, scanned, nested) = Default::default();
        Self {
            context,
            session: session.into(),
            skills,
            tracker: Some(tracker).into(),
            scanned,
            nested,
        }
    }

    pub fn peek(&self) -> Option<TaskRun> {
        self.session.borrow().peek()
    }

    /// Records an event that Pi's own entries lack, and leaves it in the session for later imports.
    pub fn note(&self, event: observe_core::Event) {
        if let Some(data) = PiSession::note(&event).filter(|_| self.peek().is_some()) {
            self.context.act(Action::Entry {
                custom_type: PiSession::NOTE.into(),
                data: self.context.redactor.redact_json(&data),
            });
        }
        self.session.borrow_mut().record(self.context.host.clock().wall(), event);
    }

    /// Gives the run that `event` ends.
    pub async fn record(&self, event: &Event) -> Option<TaskRun> {
        match event {
            Event::Prompt { skills, .. } => {
                let skills = skills.clone();
                let load = move || {
                    skills
                        .iter()
                        .filter_map(|it| Skill::load(&it.name, Path::new(&it.file_path)).ok())
                        .collect()
                };
                let loaded = spawn_blocking(load).await.unwrap_or_default();
                self.skills.replace(loaded);
            }
            Event::Message { message } => return self.message(message),
            Event::ToolCall { id, parent: Some(parent), poll: false, tool, args, .. } => {
                let mut nested = self.nested.borrow_mut();
                let calls = nested.entry(parent.clone()).or_default();
                calls.extend((calls.len() < MAX_NESTED_CALLS).then(
                    || json!({ "id": id, "name": tool, "arguments": args, "status": "unfinished" }),
                ));
            }
            Event::ToolCall { id, parent: None, tool, args, .. }
                if ChangeTracker::needs_scan(Path::new(&self.context.session.cwd), tool, args) =>
            {
                self.scanned.borrow_mut().insert(id.clone(), None);
                let id = id.clone();
                self.scan(move |tracker| tracker.before(&id)).await;
            }
            Event::ToolResult { id, .. } if self.scanned.borrow().contains_key(id) => {
                let call = id.clone();
                let changed = self.scan(move |tracker| tracker.after(&call)).await.flatten();
                self.scanned.borrow_mut().insert(id.clone(), changed);
            }
            Event::ToolEnd { id, parent: Some(parent), is_error, text, .. } => {
                let mut nested = self.nested.borrow_mut();
                let call = nested.get_mut(parent)?.iter_mut().rfind(|call| call["id"] == **id)?;
                (call["status"], call["error"]) = if *is_error {
                    (json!("error"), json!(text))
                } else {
                    (json!("ok"), Value::Null)
                };
            }
            Event::ToolEnd { id, tool, is_error, text, .. } => {
                let calls = self.nested.borrow_mut().remove(id);
                self.message(&json!({
                    "role": "toolResult", "toolCallId": id, "toolName": tool, "isError": is_error, "content": text,
                    "nestedCalls": { "calls": calls },
                }));
                let changed = self.scanned.borrow_mut().remove(id)??;
                self.note(changed);
            }
            Event::Settled { .. } => return self.settle(),
            _ => {}
        }
        None
    }

    pub fn settle(&self) -> Option<TaskRun> {
        drop((self.scanned.take(), self.nested.take()));
        let skills = self.peek()?.skills;
        let is_active = |skill: &&Skill| {
            skills.iter().any(|it| it.name == skill.name() && it.activation != Activation::Loaded)
        };
        self.skills
            .borrow()
            .iter()
            .filter(is_active)
            .for_each(|skill| self.note(observe_core::Event::SkillLoaded(skill.clone())));
        self.session.borrow_mut().settle()
    }

    fn message(&self, message: &Value) -> Option<TaskRun> {
        let now = self.context.host.clock().wall();
        let timestamp =
            now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let mut session = self.session.borrow_mut();
        let ended = session.entry(
            &json!({ "type": "message", "timestamp": timestamp, "message": message }).to_string(),
        );
        if message["role"] != "toolResult" {
            self.skills.borrow().iter().for_each(|skill| {
                session.record(now, observe_core::Event::SkillLoaded(skill.clone()))
            });
        }
        ended.ok()?
    }

    async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut ChangeTracker) -> T + Send + 'static,
    ) -> Option<T> {
        let tracker = self.tracker.borrow().clone()?;
        let scanning =
            spawn_blocking(move || tracker.lock().ok().map(|mut tracker| work(&mut tracker)));
        let result = self.context.host.until(self.context.host.now() + SCAN_LIMIT, scanning).await;
        if result.is_none() {
            self.tracker.take();
        }
        result?.ok()?
    }
}
