//! One task while it goes on.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use host_core::{Role, Roles};
use text_core::Redacted;

use super::IDLE;
use super::entries::{engine_entry, prompt_entry, reply_entry};
use crate::analysis::{self, Intent, Project, excerpt};
use crate::run::Reply;
use crate::{Entry, EntryKind, Event, Mutation, Status, StopReason, Usage};

const MAX_ENTRIES: usize = 5000;
/// What a full timeline gives up. Its start says what was asked, and its end how that went.
const FORGOTTEN: Range<usize> = 500..1000;
const MAX_REPLIES: usize = 20_000;
const MAX_OPEN_CALLS: usize = 10_000;
const MAX_EARLY_RESULTS: usize = 256;
const MAX_FILES_OF_A_CALL: usize = 100;
const NAME_CHARS: usize = 100;

/// A call that has no result yet.
#[derive(Clone, Debug)]
struct OpenCall {
    /// Absent if the timeline has forgotten it.
    entry: Option<usize>,
    counted: bool,
    intent: Intent,
    /// How long it can work in silence.
    patience: Duration,
    /// What a scan has found before the result came.
    changed: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(super) struct Task {
    pub started: SystemTime,
    pub latest: SystemTime,
    /// The time since the start in which nobody worked.
    idle: Duration,
    pub timeline: Vec<Entry>,
    pub overflow: [u64; 3],
    has_forgotten: bool,
    turn: u32,
    pub replies: Vec<Reply>,
    /// When the model was last given something to answer.
    asked: Duration,
    /// Nothing has followed the user's message.
    is_unanswered: bool,
    pub stop: Option<StopReason>,
    pub model: Option<Redacted>,
    pub usage: Usage,
    open: HashMap<String, Vec<OpenCall>>,
    early_results: HashMap<String, (bool, String)>,
    /// The user's own words, bounded but not yet clipped to a preview.
    pub prompts: Vec<String>,
    pub invoked_skills: Vec<Redacted>,
}

impl Task {
    pub fn new(now: SystemTime) -> Self {
        Self {
            started: now,
            latest: now,
            idle: Duration::ZERO,
            timeline: Vec::new(),
            overflow: [0; 3],
            has_forgotten: false,
            turn: 0,
            replies: Vec::new(),
            asked: Duration::ZERO,
            is_unanswered: false,
            stop: None,
            model: None,
            usage: Usage::default(),
            open: HashMap::new(),
            early_results: HashMap::new(),
            prompts: Vec::new(),
            invoked_skills: Vec::new(),
        }
    }

    /// Moves on to `now`. A long silence is idle, unless a command may have run through it.
    pub fn advance(&mut self, now: SystemTime, ending_call: Option<&str>) {
        let silence = now.duration_since(self.latest).unwrap_or_default();
        if silence > IDLE {
            let call = ending_call.and_then(|id| self.open.get(id)?.last());
            if call.is_none_or(|call| call.patience < silence) {
                self.idle += silence;
            }
        }
        self.latest = self.latest.max(now);
    }

    /// The working time from the start until `now`.
    pub fn offset(&self, now: SystemTime) -> Duration {
        now.duration_since(self.started).unwrap_or_default().saturating_sub(self.idle)
    }

    /// Whether the model has yet to answer a message or a tool's result.
    pub fn is_unfinished(&self) -> bool {
        self.is_unanswered || self.stop == Some(StopReason::ToolUse)
    }

    /// Whether something happened that the timeline lacks.
    pub fn has_gaps(&self) -> bool {
        self.has_forgotten || !self.early_results.is_empty()
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn record(&mut self, project: &Project, roles: &Roles, now: SystemTime, event: Event) {
        self.advance(now, if let Event::Result { id, .. } = &event { Some(id) } else { None });
        if !matches!(event, Event::Usage(_) | Event::Changed { .. } | Event::Engine(..)) {
            self.is_unanswered = matches!(event, Event::Prompt(_));
        }
        match event {
            Event::Prompt(text) => {
                let (entry, skill, words) = prompt_entry(project, &text);
                self.push(now, entry);
                if self.prompts.len() < MAX_ENTRIES {
                    self.invoked_skills.extend(skill);
                    self.prompts.push(excerpt(words).to_lowercase());
                }
            }
            Event::Reply { stop, model } => self.reply(project, now, stop, model),
            Event::Usage(usage) => {
                self.usage += usage;
                // Anything further was spent by a tool, or on a summary.
                if let Some(reply) = self.replies.last_mut().filter(|it| it.usage.is_empty()) {
                    reply.usage = usage;
                }
            }
            Event::Call { id, tool, args, nested } => {
                let kind = if nested { EntryKind::NestedCall } else { EntryKind::Call };
                let (role, tool) = (roles.of(&tool, &args), project.line(&tool, NAME_CHARS));
                let (entry, intent) = analysis::call(project, kind, &tool, &role, &args);
                let patience = match role {
                    Role::Shell { timeout, .. } => timeout.unwrap_or(Duration::MAX),
                    _ => Duration::ZERO,
                };
                let entry = Some(self.push(now, Entry { call_id: id.clone(), ..entry }));
                let early = self.early_results.remove_entry(&id);
                if self.open.len() < MAX_OPEN_CALLS {
                    let call =
                        OpenCall { entry, counted: !nested, intent, patience, changed: None };
                    self.open.entry(id).or_default().push(call);
                }
                if let Some((id, (is_error, text))) = early {
                    self.result(project, now, id, is_error, &text);
                }
            }
            Event::Result { id, is_error, text } => self.result(project, now, id, is_error, &text),
            Event::Changed { id, files } => {
                match self.open.get_mut(&id).and_then(|it| it.last_mut()) {
                    Some(call) => call.changed = Some(files),
                    None => self.changed(project, &id, &files),
                }
            }
            Event::Engine(deed, text) => drop(self.push(now, engine_entry(project, deed, &text))),
            Event::SkillLoaded(_) => {}
        }
    }

    /// A later part of the last reply has come, with the usage of all of it.
    pub fn restate(&mut self, now: SystemTime, stop: StopReason, usage: Usage) {
        self.advance(now, None);
        let (end, is_heard) = (self.offset(now), self.open.is_empty() || stop != StopReason::Done);
        let Some(reply) = self.replies.last_mut() else { return };
        reply.duration = end.saturating_sub(reply.offset);
        if !usage.is_empty() {
            self.usage.take_back(std::mem::replace(&mut reply.usage, usage));
            self.usage += usage;
        }
        if is_heard {
            self.stop = Some(stop);
        }
    }

    /// The position of the latest call that has this id.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.timeline.iter().rposition(|entry| entry.is_call() && entry.call_id == id)
    }

    fn reply(
        &mut self,
        project: &Project,
        now: SystemTime,
        stop: StopReason,
        model: Option<String>,
    ) {
        self.turn = self.turn.saturating_add(1);
        if model.is_some() && model.as_deref() != self.model.as_deref() {
            self.model = model.map(|name| project.line(&name, NAME_CHARS));
        }
        let end = self.offset(now);
        if self.replies.len() < MAX_REPLIES {
            let (offset, usage) = (self.asked.min(end), Usage::default());
            self.replies.push(Reply { offset, duration: end - offset, usage, key: None });
        }
        self.asked = end;
        if let Some(entry) = reply_entry(project, &stop) {
            self.push(now, entry);
        }
        self.stop = Some(stop);
    }

    fn push(&mut self, now: SystemTime, mut entry: Entry) -> usize {
        if self.timeline.len() == MAX_ENTRIES {
            self.make_room();
        }
        (entry.offset, entry.turn) = (self.offset(now), self.turn);
        self.asked = self.asked.max(entry.offset);
        self.timeline.push(entry);
        self.timeline.len() - 1
    }

    fn make_room(&mut self) {
        self.has_forgotten = true;
        for call in self.timeline.drain(FORGOTTEN).filter(|entry| entry.kind == EntryKind::Call) {
            self.overflow[0] += 1;
            self.overflow[1] += u64::from(call.status == Status::Failed);
            self.overflow[2] += u64::from(call.status == Status::Unanswered);
        }
        for call in self.open.values_mut().flatten() {
            let moved = |at| if at < FORGOTTEN.start { at } else { at - FORGOTTEN.len() };
            call.entry = call.entry.filter(|at| !FORGOTTEN.contains(at)).map(moved);
        }
        // What is forgotten may have changed or mended anything.
        let last = &mut self.timeline[FORGOTTEN.start - 1];
        last.mutation = last.mutation.max(Mutation::Unknown);
    }

    /// Some providers use an id again, so a result goes to the newest open call that has it.
    fn result(
        &mut self,
        project: &Project,
        now: SystemTime,
        id: String,
        is_error: bool,
        text: &str,
    ) {
        let Some(call) = self.open.get_mut(&id).and_then(Vec::pop) else {
            if self.early_results.len() < MAX_EARLY_RESULTS && self.position(&id).is_none() {
                self.early_results.insert(id, (is_error, excerpt(text).into_owned()));
            }
            return;
        };
        if self.open.get(&id).is_some_and(Vec::is_empty) {
            self.open.remove(&id);
        }
        let end = self.offset(now);
        self.asked = self.asked.max(end);
        match call.entry.map(|at| &mut self.timeline[at]) {
            Some(entry) => {
                entry.duration = end.saturating_sub(entry.offset);
                analysis::result(project, entry, &call.intent, is_error, &excerpt(text));
                call.changed.into_iter().for_each(|files| self.changed(project, &id, &files));
            }
            None if call.counted => {
                self.overflow[1] += u64::from(is_error);
                self.overflow[2] -= 1;
            }
            None => {}
        }
    }

    fn changed(&mut self, project: &Project, id: &str, files: &[String]) {
        let Some(at) = self.position(id) else { return };
        // An edit that ran beside the command shows in the scan too.
        let turn = self.timeline[at].turn;
        let siblings = self
            .timeline
            .iter()
            .rev()
            .take_while(|entry| entry.turn >= turn)
            .filter(|entry| entry.name != self.timeline[at].name);
        let edited: Vec<&str> =
            siblings.flat_map(|entry| &entry.writes).map(String::as_str).collect();
        let files = files
            .iter()
            .map(|file| project.path(file))
            .filter(|file| !edited.contains(&file.as_str()));
        let writes: Vec<Redacted> = files.take(MAX_FILES_OF_A_CALL).collect();
        let entry = &mut self.timeline[at];
        entry.mutation = if writes.is_empty() { Mutation::None } else { Mutation::Certain };
        entry.set_writes(writes);
    }
}
