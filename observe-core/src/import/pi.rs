//! Pi's session files, formats 1 to 3.

use std::collections::HashSet;
use std::time::SystemTime;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::json::{hash, text_of};
use super::pi_format::{Kind, Line, Message, spent_by_subagents};
use super::{DamagedLine, gate, steers};
use crate::{Agent, Config, Correlator, EngineEvent, Event, Skill, StopReason, TaskRun};

/// The gate's messages send the agent back to the same task.
const GATE_MESSAGE: &str = "sentinel";
/// As many as Pi keeps of a script's calls.
const MAX_NESTED_CALLS: usize = 256;

/// Reads the entries of a Pi session in file order, so that every branch counts once.
///
/// A user's message begins a run, unless it steers one that is waiting for tool results. So does a
/// message that wakes the agent.
#[derive(Clone, Debug)]
pub struct PiSession {
    config: Config,
    correlator: Correlator,
    now: SystemTime,
    /// When the open run last did something; absent if there is none.
    active: Option<SystemTime>,
    last_entry: Option<String>,
    seen: HashSet<u64>,
    /// The open run's last reply wanted tool results.
    working: bool,
    /// The open run has had its final reply, or there is none.
    finished: bool,
    /// The summary of a message that begins a run if a reply follows, and the id of its wait.
    wake_up: Option<(String, Option<String>)>,
    is_in_copy: bool,
    /// Whether the engines have had their own say in the open run.
    has_notes: bool,
    pub(crate) forked_at: Option<SystemTime>,
}

impl PiSession {
    /// The type of the custom entries in which a live record keeps what Pi's own entries lack.
    pub const NOTE: &str = "deckwatch-note";

    /// The type of the custom entry that a live record writes when a run settles.
    pub const CARD: &str = "deckwatch-observe";

    /// `session` and `project` hold until a header says otherwise.
    pub fn new(session: &str, project: &str, config: Config) -> Self {
        Self {
            correlator: Correlator::new(session, project, config.clone()).of(Agent::Pi),
            config,
            now: SystemTime::UNIX_EPOCH,
            active: None,
            last_entry: None,
            seen: HashSet::new(),
            working: false,
            finished: true,
            wake_up: None,
            is_in_copy: false,
            has_notes: false,
            forked_at: None,
        }
    }

    /// Reads one entry, and gives the run that it ends. Entries of unknown types are passed over.
    pub fn entry(&mut self, json: &str) -> Result<Option<TaskRun>, DamagedLine> {
        let line: Line = match serde_json::from_str(json) {
            Ok(line) => line,
            Err(_) => {
                if let Some(mended) = text_core::without_surrogates(json) {
                    return self.entry(&mended);
                }
                let kind: Kind = serde_json::from_str(json).map_err(|_| DamagedLine)?;
                return if ["message", "session"].contains(&&*kind.r#type) {
                    Err(DamagedLine)
                } else {
                    Ok(None)
                };
            }
        };
        self.now = line.timestamp.and_then(|moment| moment.0).unwrap_or(self.now);
        if line.r#type == "session" {
            let ended = self.settle();
            *self = Self {
                now: self.now,
                ..Self::new(
                    &line.id.unwrap_or_default(),
                    &line.cwd.unwrap_or_default(),
                    self.config.clone(),
                )
            };
            self.forked_at = line.parent_session.or(line.branched_from).map(|_| self.now);
            return Ok(ended);
        }
        if line.id.is_some()
            && !self.seen.insert(hash((
                &line.id,
                line.timestamp.map(|moment| moment.0),
                json.len(),
            )))
        {
            return Ok(None);
        }
        // After a jump to another branch, the user is not steering the run that was left.
        self.working &=
            line.parent_id.is_none() || line.parent_id.as_deref() == self.last_entry.as_deref();
        self.last_entry = line.id;
        if let Some(usage) = line.usage {
            // Spent while the agent may be idle, so it does not lengthen the run.
            self.correlator.record(self.active.unwrap_or(self.now), Event::Usage(usage.into()));
        }
        match (&*line.r#type, line.custom_type) {
            ("message", _) => return Ok(self.message(line.message.ok_or(DamagedLine)?)),
            // With observe off, the gate has left only what it told the agent.
            ("custom_message", Some(kind)) if kind == GATE_MESSAGE && !self.has_notes => {
                gate::sent_back(&mut self.correlator, self.now, &text_of(line.content));
            }
            ("custom_message", kind) => self.custom_message(kind, line.details),
            // The live record ended here, so an aborted run is not taken for one that the user steers.
            ("custom", Some(kind)) if kind == Self::CARD => self.working = false,
            ("custom", Some(kind)) if kind == Self::NOTE => {
                let note = line.data.and_then(|data| serde_json::from_str(data.get()).ok());
                note.as_ref()
                    .and_then(event_of)
                    .into_iter()
                    .for_each(|event| self.record(self.now, event));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Adds an event that Pi's entries lack to the open run; with none open, it is dropped.
    pub fn record(&mut self, now: SystemTime, event: Event) {
        if self.active.is_some() {
            self.has_notes |= matches!(event, Event::Engine(..));
            self.correlator.record(now, event);
        }
    }

    /// The data of a [`NOTE`](Self::NOTE) entry that gives `event` back on import.
    pub fn note(event: &Event) -> Option<Value> {
        match event {
            Event::Engine(deed, text) => {
                Some(json!({ "version": 1, "engine": deed.as_str(), "text": text }))
            }
            Event::SkillLoaded(Skill { name, path, version, checkpoints }) => Some(
                json!({ "version": 1, "skill": name, "path": path, "hash": version, "checkpoints": checkpoints }),
            ),
            _ => None,
        }
    }

    /// The open run so far.
    pub fn peek(&self) -> Option<TaskRun> {
        let mut correlator = self.correlator.clone();
        if !self.has_notes {
            gate::let_go(&mut correlator);
        }
        correlator.peek(SystemTime::UNIX_EPOCH).map(priced)
    }

    /// When the open run last did something.
    pub(crate) fn active(&self) -> Option<SystemTime> {
        self.active
    }

    /// Ends the open run, as at the end of the file.
    pub fn settle(&mut self) -> Option<TaskRun> {
        (self.working, self.finished, self.active) = (false, true, None);
        if !std::mem::take(&mut self.has_notes) {
            gate::let_go(&mut self.correlator);
        }
        self.correlator.settle(SystemTime::UNIX_EPOCH).map(priced)
    }

    fn custom_message(&mut self, kind: Option<String>, details: Option<&RawValue>) {
        if self.finished && kind.as_deref() != Some(GATE_MESSAGE) {
            let details: Value =
                details.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
            let summary = details["summary"].as_str().map(str::to_owned);
            let wait = details["results"][0]["watchId"].as_str().or(details["monitorId"].as_str());
            let summary = summary.or(kind).unwrap_or_else(|| "a message".into());
            self.wake_up = Some((summary, wait.map(Into::into)));
        }
    }

    fn message(&mut self, mut message: Message) -> Option<TaskRun> {
        // A run's id comes from the message's own time, which a live record sees too.
        let began = message.timestamp.and_then(|moment| moment.0).unwrap_or(self.now);
        self.now = self.now.max(began);
        let mut ended = None;
        // A fork's copy of a run ends with the copy, since its parent counts it.
        if matches!(&*message.role, "user" | "assistant") {
            let is_copy = self.forked_at.is_some_and(|fork| began < fork);
            if std::mem::replace(&mut self.is_in_copy, is_copy) && !is_copy {
                ended = self.settle();
            }
        }
        match &*message.role {
            "user" => {
                if !self.working || !steers(self.active, began) {
                    ended = ended.or(self.settle());
                }
                (self.finished, self.wake_up) = (false, None);
                self.correlator.record(began, Event::Prompt(message.content.text()));
            }
            "assistant" => {
                if let Some((summary, wait)) = self.wake_up.take() {
                    ended = ended.or(self.settle());
                    self.correlator.expect_wake_up(wait.as_deref());
                    self.correlator.record(began, Event::Engine(EngineEvent::Woke, summary));
                }
                self.reply(began, &mut message);
            }
            "toolResult" => {
                // A live record gets what a tool has spent apart from its result.
                if message.tool_call_id.is_some() {
                    self.tool_result(&mut message);
                }
                for usage in spent_by_subagents(message.details.filter(|_| message.usage.is_none()))
                {
                    self.correlator.record(self.now, Event::Usage(usage.into()));
                }
            }
            "custom" | "hookMessage" => {
                self.custom_message(message.custom_type, message.details);
                return None;
            }
            _ => return None,
        }
        if let Some(usage) = message.usage {
            self.correlator.record(self.now, Event::Usage(usage.into()));
        }
        self.active = Some(self.now);
        ended
    }

    fn reply(&mut self, began: SystemTime, message: &mut Message) {
        let calls: Vec<_> = std::mem::take(&mut message.content.parts)
            .into_iter()
            .filter(|part| part.r#type.as_deref() == Some("toolCall"))
            .collect();
        let stop = match message.stop_reason.as_deref() {
            Some("aborted") => StopReason::Aborted,
            Some("error") => StopReason::Error(message.error_message.take().unwrap_or_default()),
            _ if calls.is_empty() => StopReason::Done,
            _ => StopReason::ToolUse,
        };
        (self.working, self.finished) = (stop == StopReason::ToolUse, stop != StopReason::ToolUse);
        message.provider.iter().for_each(|name| self.correlator.set_provider(name));
        // Opens the run, if nothing else has, at a time that a live record sees too.
        self.correlator.record(began, Event::Usage(crate::Usage::default()));
        self.correlator.record(self.now, Event::Reply { stop, model: message.model.take() });
        for call in calls {
            let args = call.arguments();
            self.correlator.record(
                self.now,
                Event::call(call.id.unwrap_or_default(), call.name.unwrap_or_default(), args),
            );
        }
    }

    fn tool_result(&mut self, message: &mut Message) {
        let nested = message.nested_calls.as_ref().and_then(|nested| nested["calls"].as_array());
        // These make a call only to ask the permission hooks, and it runs no command.
        let only_asks = matches!(
            message.tool_name.as_deref(),
            Some("process_start" | "watch_create" | "monitor_start")
        );
        for call in nested.filter(|_| !only_asks).into_iter().flatten() {
            let text = |field: &str| call[field].as_str().unwrap_or_default().to_owned();
            self.correlator.record(
                self.now,
                Event::Call {
                    id: text("id"),
                    tool: text("name"),
                    args: call["arguments"].clone(),
                    nested: true,
                },
            );
            if call["status"] != "unfinished" {
                self.correlator.record(
                    self.now,
                    Event::Result {
                        id: text("id"),
                        is_error: call["status"] == "error",
                        text: text("error"),
                    },
                );
            }
            // Pi leaves out large arguments.
            if call["arguments"].is_null() && !is_reader(call["name"].as_str()) {
                self.correlator.may_have_changed(&text("id"));
            }
        }
        let id = message.tool_call_id.take().unwrap_or_default();
        if let Some([.., last]) =
            nested.filter(|it| it.len() >= MAX_NESTED_CALLS).map(Vec::as_slice)
        {
            self.correlator.may_have_changed(last["id"].as_str().unwrap_or(&id));
        }
        let is_error = message.is_error.unwrap_or(false);
        let tool = message.tool_name.as_deref();
        let is_file = !is_error && (is_reader(tool) || matches!(tool, Some("edit" | "write")));
        let text = if is_file { String::new() } else { message.content.text() };
        self.correlator.record(self.now, Event::Result { id, is_error, text });
    }
}

fn is_reader(tool: Option<&str>) -> bool {
    matches!(tool, Some("read" | "grep" | "find" | "ls"))
}

/// Pi prices each reply, so a run without one has cost nothing.
fn priced(mut run: TaskRun) -> TaskRun {
    run.usage.cost = run.usage.cost.or(run.replies.is_empty().then_some(0.0));
    run
}

fn event_of(note: &Value) -> Option<Event> {
    let text = |field: &str| Some(note[field].as_str()?.to_owned());
    match text("skill") {
        Some(name) => {
            let checkpoints = note["checkpoints"].as_array()?.clone();
            Some(Event::SkillLoaded(Skill {
                name,
                path: text("path")?,
                version: text("hash")?,
                checkpoints,
            }))
        }
        None => {
            let (deed, text) = (EngineEvent::parse(&text("engine")?)?, text("text")?);
            // Earlier releases had no word for it.
            let is_known = deed.as_str().starts_with("gate") && gate::finds_nothing_new(&text);
            Some(Event::Engine(if is_known { EngineEvent::GateKnown } else { deed }, text))
        }
    }
}
