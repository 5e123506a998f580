//! The messages of one agent or sub-agent of Claude Code, as runs.

use std::collections::HashSet;
use std::time::SystemTime;

use serde_json::Value;
use text_core::Rule;

use super::claude_format::{Block, Line, Message};
use super::json::{get, hash, tagged, text_of};
use super::{ABORTED, gate, roles, steers, with_status};
use crate::analysis::short_hash;
use crate::{Agent, Config, Correlator, EngineEvent, Event, RunId, StopReason, TaskRun, Usage};

const INTERRUPTED: &str = "[Request interrupted by user";

#[derive(Clone, Debug)]
pub(super) struct Thread {
    /// The sub-agent's id, which may be empty.
    pub subagent: Option<String>,
    project: String,
    correlator: Correlator,
    /// The record that began the open run. A fork's copy has the same.
    opening: Option<String>,
    records: HashSet<u64>,
    replies: HashSet<u64>,
    last_reply: Option<u64>,
    calls: HashSet<u64>,
    /// The open calls of sub-agents that may write.
    delegated: HashSet<String>,
    /// A slash command or a wake-up, which begins a run only if a reply follows.
    pending: Option<Pending>,
}

#[derive(Clone, Debug)]
struct Pending {
    at: SystemTime,
    uuid: Option<String>,
    event: Event,
    /// The call that began the wait.
    call: Option<String>,
}

impl Thread {
    pub fn new(session: &str, project: &str, subagent: Option<String>, config: &Config) -> Self {
        let mut correlator = Correlator::new(session, project, config.clone()).of(Agent::Claude);
        correlator.set_provider("anthropic");
        let (opening, records, replies, last_reply, calls, delegated, pending) = Default::default();
        let project = project.to_owned();
        Self {
            subagent,
            project,
            correlator,
            opening,
            records,
            replies,
            last_reply,
            calls,
            delegated,
            pending,
        }
    }

    pub fn has_record(&self, uuid: &str) -> bool {
        self.records.contains(&hash(uuid))
    }

    pub fn open_run(&self) -> Option<(TaskRun, SystemTime)> {
        let mut correlator = self.correlator.clone();
        gate::let_go(&mut correlator);
        correlator.peek(SystemTime::UNIX_EPOCH).map(|run| self.named(run)).zip(correlator.active())
    }

    /// Gives the run that `line` ends.
    pub fn read(&mut self, now: SystemTime, mut line: Line) -> Option<TaskRun> {
        self.records.extend(line.uuid.as_ref().filter(|_| self.subagent.is_some()).map(hash));
        match (line.message.take(), &*line.r#type) {
            (Some(message), "user") => self.user(now, &line, &message),
            (Some(message), "assistant") => self.assistant(now, &line, &message),
            (_, "attachment") => {
                let attachment: Value =
                    get(line.attachment.filter(|it| it.get().contains("hook_")))?;
                if attachment["hookEvent"] == "Stop" {
                    gate::told_user(&mut self.correlator, now, attachment["content"].as_str()?);
                }
                None
            }
            _ => None,
        }
    }

    fn user(&mut self, now: SystemTime, line: &Line, message: &Message) -> Option<TaskRun> {
        let blocks = message.blocks();
        let mut results = blocks.iter().filter(|block| block.r#type == "tool_result").peekable();
        if results.peek().is_some() {
            results.for_each(|block| self.result(now, block, line.tool_denial_kind.is_some()));
            return None;
        }
        let text = match blocks.is_empty() {
            true => text_of(message.content),
            false => own_words(&blocks),
        };
        static LOCAL: Rule =
            Rule::any(&[r"^\s*<(local-command-|bash-(input|stdout|stderr)|user-memory-input)"]);
        let (at, uuid) = (now, line.uuid.clone());
        if text.starts_with("Stop hook feedback") {
            gate::sent_back(&mut self.correlator, now, &text);
        } else if text.starts_with(INTERRUPTED) {
            if self.correlator.active().is_some() {
                self.correlator
                    .record(now, Event::Reply { stop: StopReason::Aborted, model: None });
            }
        } else if text.starts_with("<task-notification>") {
            let summary = tagged(&text, "summary").unwrap_or("A background task has ended");
            let event = Event::Engine(EngineEvent::Woke, summary.into());
            let call = tagged(&text, "tool-use-id").map(Into::into);
            self.pending = Some(Pending { at, uuid, event, call });
        } else if line.is_meta == Some(true) || line.is_compact_summary == Some(true) {
            // The host's own words.
        } else if LOCAL.is_match(&text) {
            self.pending.take_if(|pending| matches!(pending.event, Event::Prompt(_)));
        } else if let Some(name) =
            tagged(&text, "command-name").filter(|_| text.starts_with("<command-"))
        {
            let words = tagged(&text, "command-args").unwrap_or_default();
            let event = Event::Prompt(format!("{name} {words}"));
            self.pending = Some(Pending { at, uuid, event, call: None });
        } else {
            return self.begin(Pending { at, uuid, event: Event::Prompt(text), call: None });
        }
        None
    }

    fn begin(&mut self, Pending { at, uuid, event, call }: Pending) -> Option<TaskRun> {
        let is_at_work = self.correlator.has_open_calls()
            && steers(self.correlator.active(), at)
            && self.correlator.timeline().last().is_some_and(|entry| entry.is_call());
        let mut ended = None;
        if !is_at_work {
            gate::let_go(&mut self.correlator);
            ended = self.correlator.settle(SystemTime::UNIX_EPOCH).map(|run| self.named(run));
            (self.opening, self.last_reply) = (uuid, None);
            self.correlator.expect_wake_up(call.as_deref());
        }
        self.pending = None;
        self.correlator.record(at, event);
        ended
    }

    fn assistant(&mut self, now: SystemTime, line: &Line, message: &Message) -> Option<TaskRun> {
        let is_error = line.is_api_error_message == Some(true);
        // Such as "No response requested", which the host writes itself.
        if !is_error && message.model.as_deref() == Some("<synthetic>") {
            return None;
        }
        let ended = self.pending.take().and_then(|pending| self.begin(pending));
        if self.correlator.active().is_none() {
            self.opening.clone_from(&line.uuid);
        }
        let calls: Vec<_> =
            message.blocks().into_iter().filter(|it| it.r#type == "tool_use").collect();
        let stop = match message.stop_reason.as_deref() {
            _ if is_error => StopReason::Error(text_of(message.content)),
            Some("tool_use") => StopReason::ToolUse,
            _ if calls.is_empty() => StopReason::Done,
            _ => StopReason::ToolUse,
        };
        // Each block of a reply has a record, and only the last has all of its usage.
        let (key, usage) =
            (message.id.as_ref().or(line.uuid.as_ref()).map(hash), message.usage(line.cost));
        if key.is_none_or(|key| self.replies.insert(key)) {
            let model = message.model.clone().filter(|_| !is_error);
            self.correlator.record(now, Event::Reply { stop, model });
            self.correlator.record(now, Event::Usage(usage));
            key.into_iter().for_each(|key| self.correlator.name_reply(key));
            self.last_reply = key;
        } else {
            let usage = if key == self.last_reply { usage } else { Usage::default() };
            self.correlator.restate(now, stop, usage);
        }
        for call in calls {
            if self.calls.insert(hash((key, &call.id))) {
                self.call(now, call, line.cwd.as_deref());
            }
        }
        ended
    }

    fn call(&mut self, now: SystemTime, call: Block, folder: Option<&str>) {
        let mut args = call.input();
        let (id, tool) = (call.id.unwrap_or_default(), call.name.unwrap_or_default());
        if let ("Bash", Some(command)) = (&*tool, args["command"].as_str()) {
            args = roles::script(command, folder, &self.project);
        }
        let only_looks = matches!(args["subagent_type"].as_str(), Some("Explore" | "Plan"));
        if matches!(&*tool, "Agent" | "Task") && !only_looks {
            self.delegated.insert(id.clone());
        }
        self.correlator.record(now, Event::call(id, tool, args));
    }

    fn result(&mut self, now: SystemTime, block: &Block, is_denied: bool) {
        static BY_THE_USER: Rule =
            Rule::any(&[r"^The user doesn't want to", r"^\[Request interrupted"]);
        static REFUSED: Rule = Rule::any(&[
            r"^<tool_use_error>|^(Error: )?PreToolUse\b|^\S+ operation blocked by hook",
            r"^Permission (to use|for this)|^Claude requested permissions|^This .*requires? approval",
        ]);
        static GOES_ON: Rule =
            Rule::any(&[r"^Command .*\bbackground(ed)?\b.*\bID: ", r"^Async agent launched"]);
        let Some(id) = block.tool_use_id.as_ref().filter(|_| self.correlator.active().is_some())
        else {
            return;
        };
        let (is_error, output) = (block.is_error == Some(true), text_of(block.content));
        let (first, rest) = output.split_once('\n').unwrap_or((&output, ""));
        let text = match first.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok())
        {
            _ if !is_error => output.clone(),
            _ if BY_THE_USER.is_match(&output) || rest.starts_with(INTERRUPTED) => ABORTED.into(),
            Some(code) => with_status(rest, code),
            None => tagged(&output, "tool_use_error").unwrap_or(&output).into(),
        };
        self.correlator.record(now, Event::Result { id: id.clone(), is_error, text });
        if self.delegated.remove(id) {
            self.correlator.may_have_changed(id);
        }
        if is_error && (is_denied || REFUSED.is_match(&output) || BY_THE_USER.is_match(&output)) {
            self.correlator.never_ran(id);
        } else if !is_error && GOES_ON.is_match(first) {
            self.correlator.goes_on(id);
        }
    }

    fn named(&self, mut run: TaskRun) -> TaskRun {
        if let Some(uuid) = &self.opening {
            run.id = RunId(short_hash(uuid, 16));
        }
        if self.subagent.is_some() { run.of_subagent() } else { run }
    }
}

/// The text of `blocks`, without what the host or an editor has put beside it.
fn own_words(blocks: &[Block]) -> String {
    static ADDED: Rule = Rule::any(&[r"^\s*<(system-reminder|ide_\w+)>"]);
    let texts = blocks.iter().filter_map(|block| get::<String>(block.text));
    texts.filter(|text| !ADDED.is_match(text)).collect::<Vec<_>>().join("\n")
}
