//! Codex's session files, from the first format on.

use std::collections::HashSet;
use std::time::SystemTime;

use serde_json::Value;
use text_core::Rule;

use super::codex_calls::Calls;
use super::codex_copy::ParentCopy;
use super::codex_format::{Line, Payload, TokenCount, Tokens};
use super::json::{Raw, get, hash, tagged, text_of};
use super::{DamagedLine, gate};
use crate::{Agent, Config, Correlator, EngineEvent, Event, StopReason, TaskRun, Usage};

#[derive(Debug)]
pub(crate) struct CodexSession {
    config: Config,
    /// Absent until the header has been read.
    thread: Option<String>,
    project: String,
    is_subagent: bool,
    correlator: Correlator,
    calls: Calls,
    now: SystemTime,
    model: Option<String>,
    copy: Option<ParentCopy>,
    /// Between the records that begin and end a turn, in versions that have them.
    is_in_turn: bool,
    /// Whether the open run is that of the latest turn or prompt.
    is_current: bool,
    /// The model is in the middle of a reply.
    is_replying: bool,
    /// A message to the model, which is the prompt unless an event names one.
    message: Option<(SystemTime, String)>,
    /// The last prompt, which two records may give.
    prompt: Option<u64>,
    responses: HashSet<u64>,
    /// The running total. That of a fork begins at its parent's, which is not known.
    total: Option<Tokens>,
    /// What was spent before the first run.
    unbooked: Usage,
}

impl CodexSession {
    pub fn new(name: &str, config: &Config) -> Self {
        Self {
            config: config.clone(),
            thread: None,
            project: String::new(),
            is_subagent: false,
            correlator: Correlator::new(name, "", config.clone()).of(Agent::Codex),
            calls: Calls::default(),
            now: SystemTime::UNIX_EPOCH,
            model: None,
            copy: None,
            is_in_turn: false,
            is_current: false,
            is_replying: false,
            message: None,
            prompt: None,
            responses: HashSet::new(),
            total: Some(Tokens::default()),
            unbooked: Usage::default(),
        }
    }

    pub fn entry(&mut self, json: &str) -> Result<Option<TaskRun>, DamagedLine> {
        let line: Line = serde_json::from_str(json).map_err(|_| DamagedLine)?;
        self.now = line.timestamp.and_then(|moment| moment.0).unwrap_or(self.now);
        // The first format has no envelope.
        let (kind, payload) = match (line.r#type.as_deref(), line.payload) {
            (
                Some(
                    kind @ ("session_meta" | "turn_context" | "event_msg" | "response_item"
                    | "token_usage_record"),
                ),
                Some(payload),
            ) => (kind, payload.get()),
            (Some(_), None) => ("response_item", json),
            (None, None) if self.thread.is_none() => ("session_meta", json),
            (None, None) if line.record_type.is_none() => return Err(DamagedLine),
            _ => return Ok(None),
        };
        let payload: Payload = serde_json::from_str(payload).map_err(|_| DamagedLine)?;
        if self.is_copied(line.ordinal, &payload) {
            return Ok(None);
        }
        match kind {
            "session_meta" => self.header(&payload),
            "turn_context" => self.model = get(payload.model).or(self.model.take()),
            "token_usage_record" => {
                if self
                    .responses
                    .insert(get::<String>(payload.response_id).map_or(hash(json), hash))
                {
                    self.spend(get::<Tokens>(payload.usage).unwrap_or_default().into());
                }
            }
            "event_msg" => return Ok(self.event(&payload)),
            _ => return Ok(self.item(&payload, line.metadata)),
        }
        Ok(None)
    }

    pub fn open_run(&self) -> Option<(TaskRun, SystemTime)> {
        let mut correlator = self.correlator.clone();
        self.calls.clone().leave(&mut correlator);
        gate::let_go(&mut correlator);
        correlator.peek(SystemTime::UNIX_EPOCH).map(|run| self.marked(run)).zip(correlator.active())
    }

    fn header(&mut self, header: &Payload) {
        let id: String = get(header.id).unwrap_or_default();
        if let Some(thread) = &self.thread {
            // That of the parent, at the start of its copy.
            if *thread != id && self.correlator.active().is_none() {
                self.copy = Some(ParentCopy::new(thread, None, self.now));
            }
            return;
        }
        let first_own = get(header.subagent_history_start_ordinal);
        if first_own.is_some() || get::<String>(header.forked_from_id).is_some() {
            (self.copy, self.total) = (Some(ParentCopy::new(&id, first_own, self.now)), None);
        }
        self.is_subagent = get::<String>(header.thread_source).is_some_and(|it| it == "subagent")
            || get::<Value>(header.source).is_some_and(|it| it.get("subagent").is_some());
        self.thread = Some(id);
        self.work_in(get(header.cwd).unwrap_or_default());
        get::<String>(header.model_provider).iter().for_each(|it| self.correlator.set_provider(it));
    }

    fn work_in(&mut self, project: String) {
        let session = self.thread.clone().unwrap_or_default();
        self.correlator = Correlator::new(session, &project, self.config.clone()).of(Agent::Codex);
        self.project = project;
    }

    /// Whether the record is the parent's. Of those, only what the thread goes on from is noted.
    fn is_copied(&mut self, ordinal: Option<u64>, payload: &Payload) -> bool {
        let Some(copy) = &mut self.copy else { return false };
        let turn: Option<String> =
            get(payload.turn_id.filter(|_| payload.kind() == "task_started"));
        if !copy.includes(self.now, ordinal, turn.as_deref()) {
            self.copy = None;
            return false;
        }
        self.model = get(payload.model).or(self.model.take());
        match payload.kind() {
            "token_count" => {
                self.total =
                    get(payload.info).map(|it: TokenCount| it.total_token_usage).or(self.total);
            }
            // An old sub-agent's own task comes in the same breath.
            "user_message" => self.message = Some((self.now, text_of(payload.message))),
            _ => {}
        }
        true
    }

    fn event(&mut self, event: &Payload) -> Option<TaskRun> {
        let item: Option<Payload> = event.item.and_then(|it| serde_json::from_str(it.get()).ok());
        match (event.kind(), item.as_ref().map_or("", Payload::kind)) {
            ("task_started", _) => {
                (self.is_in_turn, self.is_current, self.message, self.prompt) =
                    (true, false, None, None);
            }
            ("user_message", _) => return self.prompt(self.now, text_of(event.message)),
            ("item_completed", "UserMessage") => {
                return self.prompt(self.now, text_of(item?.content));
            }
            ("item_completed", "CommandExecution" | "FileChange")
            | ("exec_command_end" | "patch_apply_end", _)
                if self.is_current =>
            {
                let item = item.as_ref().unwrap_or(event);
                self.calls.item(&mut self.correlator, self.now, event, item, &self.project);
            }
            ("token_count", _) => self.count(get(event.info)?),
            ("task_complete", _) => {
                let error = get::<Value>(event.error).filter(|error| !error.is_null());
                let message =
                    |it: Value| it["message"].as_str().or(it.as_str()).unwrap_or_default().into();
                self.end(error.map(message).map_or(StopReason::Done, StopReason::Error));
            }
            ("turn_aborted", _) => self.end(StopReason::Aborted),
            ("error", _) if !self.is_in_turn => self.end(StopReason::Error(text_of(event.message))),
            _ => {}
        }
        None
    }

    fn item(&mut self, item: &Payload, metadata: Raw) -> Option<TaskRun> {
        let role: String = get(item.role).unwrap_or_default();
        let mut ended = None;
        match (item.kind(), &*role) {
            ("message", "user") => self.told(text_of(item.content)),
            // From another agent. Its task itself is encrypted.
            ("agent_message", _) if !self.is_current => {
                self.message = Some((self.now, text_of(item.content)))
            }
            ("message", "assistant")
                if !get::<Value>(metadata).is_some_and(|it| it["compaction_output"] == true) =>
            {
                let goes_on = get::<String>(item.phase).is_some_and(|phase| phase == "commentary");
                ended = self.reply(if goes_on { StopReason::ToolUse } else { StopReason::Done });
            }
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                ended = self.reply(StopReason::ToolUse);
                self.calls.call(&mut self.correlator, self.now, item, &self.project);
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                self.is_replying = false;
                self.calls.output(&mut self.correlator, self.now, item);
            }
            _ => {}
        }
        ended
    }

    /// The host speaks in the user's role too.
    fn told(&mut self, text: String) {
        static BY_THE_HOST: Rule =
            Rule::any(&[r"^\s*<[a-z_]+[ >]", r"^# AGENTS\.md instructions", r"^Warning: "]);
        if let Some(reason) = tagged(&text, "hook_prompt") {
            self.is_replying = false;
            let entities =
                [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
            let reason =
                entities.iter().fold(reason.to_owned(), |it, (from, to)| it.replace(from, to));
            gate::sent_back(&mut self.correlator, self.now, &reason);
        } else if !BY_THE_HOST.is_match(&text) {
            self.message = (self.prompt != Some(hash(&text))).then_some((self.now, text));
        } else if let Some(folder) = tagged(&text, "cwd")
            && self.project.is_empty()
            && self.correlator.active().is_none()
        {
            self.work_in(folder.into());
        }
    }

    fn prompt(&mut self, at: SystemTime, text: String) -> Option<TaskRun> {
        self.message = None;
        if self.prompt.replace(hash(&text)) == Some(hash(&text)) {
            return None;
        }
        // An editor puts the open files first.
        let words = text.rsplit_once("## My request for Codex:").map_or(&*text, |it| it.1.trim());
        self.begin(at, Event::Prompt(words.into()))
    }

    /// Within a turn, a further prompt steers the run.
    fn begin(&mut self, at: SystemTime, event: Event) -> Option<TaskRun> {
        let mut ended = None;
        if !(self.is_in_turn && self.is_current) {
            self.calls.leave(&mut self.correlator);
            gate::let_go(&mut self.correlator);
            ended = self.correlator.settle(SystemTime::UNIX_EPOCH).map(|run| self.marked(run));
        }
        (self.is_current, self.is_replying) = (true, false);
        self.correlator.record(at, event);
        let unbooked = std::mem::take(&mut self.unbooked);
        self.spend(unbooked);
        ended
    }

    fn reply(&mut self, stop: StopReason) -> Option<TaskRun> {
        let ended = match self.message.take().filter(|_| !(self.is_in_turn && self.is_current)) {
            Some((at, text)) => self.prompt(at, text),
            None if self.is_current => None,
            None => self.begin(
                self.now,
                Event::Engine(EngineEvent::Woke, "a turn without a prompt".into()),
            ),
        };
        self.prompt = None;
        if std::mem::replace(&mut self.is_replying, true) {
            self.correlator.restate(self.now, stop, Usage::default());
        } else {
            self.correlator.record(self.now, Event::Reply { stop, model: self.model.clone() });
        }
        ended
    }

    fn end(&mut self, stop: StopReason) {
        let has_replied = self.prompt.is_none();
        match stop {
            _ if !self.is_current => {}
            StopReason::Done if !has_replied => {}
            StopReason::Done => self.correlator.restate(self.now, stop, Usage::default()),
            _ => self.correlator.record(self.now, Event::Reply { stop, model: None }),
        }
        (self.is_in_turn, self.is_current, self.is_replying, self.prompt) =
            (false, false, false, None);
    }

    /// Old versions have only this record of tokens, and repeat it.
    fn count(
        &mut self,
        TokenCount { total_token_usage: total, last_token_usage: last }: TokenCount,
    ) {
        let earlier = self.total.replace(total);
        let has_replied = self.is_current && self.prompt.is_none();
        if !self.responses.is_empty()
            || earlier == Some(total)
            || (earlier.is_none() && !has_replied)
        {
            return;
        }
        let mut usage = Usage::from(last.unwrap_or(total));
        if last.is_none() {
            usage.take_back(earlier.unwrap_or(total).into());
        }
        self.spend(usage);
    }

    /// It does not lengthen the run, since a summary may be made long after that.
    fn spend(&mut self, usage: Usage) {
        match self.correlator.active() {
            Some(at) => self.correlator.record(at, Event::Usage(usage)),
            None => self.unbooked += usage,
        }
    }

    fn marked(&self, run: TaskRun) -> TaskRun {
        if self.is_subagent { run.of_subagent() } else { run }
    }
}
