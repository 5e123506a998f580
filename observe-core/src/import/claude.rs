//! Claude Code's session files. One holds a conversation, a sub-agent's, or in old versions both.

use std::collections::HashSet;
use std::time::SystemTime;

use serde_json::Value;

use super::DamagedLine;
use super::claude_format::Line;
use super::claude_thread::Thread;
use super::json::hash;
use crate::{Config, TaskRun};

/// The running total of a session's cost, which is written when the program exits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bill {
    /// The last message before it. A fork that has that message has inherited this total.
    pub after: u64,
    pub at: SystemTime,
    pub total: f64,
}

#[derive(Debug)]
pub(crate) struct ClaudeSession {
    config: Config,
    pub session: String,
    project: Option<String>,
    now: SystemTime,
    threads: Vec<Thread>,
    seen: HashSet<u64>,
    last_message: Option<(u64, SystemTime)>,
    pub bills: Vec<Bill>,
}

impl ClaudeSession {
    pub fn new(name: &str, config: &Config) -> Self {
        Self {
            config: config.clone(),
            session: name.to_owned(),
            project: None,
            now: SystemTime::UNIX_EPOCH,
            threads: Vec::new(),
            seen: HashSet::new(),
            last_message: None,
            bills: Vec::new(),
        }
    }

    pub fn entry(&mut self, json: &str) -> Result<Option<TaskRun>, DamagedLine> {
        let Ok(mut line) = serde_json::from_str::<Line>(json) else {
            if let Some(mended) = text_core::without_surrogates(json) {
                return self.entry(&mended);
            }
            // Bookkeeping may use our fields' names for anything.
            let record: Value = serde_json::from_str(json).map_err(|_| DamagedLine)?;
            let is_other =
                record["type"].as_str().is_some_and(|it| !["user", "assistant"].contains(&it));
            return if is_other { Ok(None) } else { Err(DamagedLine) };
        };
        if line.r#type == "cost-state" {
            let total = line.total_cost.filter(|_| line.has_unknown_model_cost != Some(true));
            let bill =
                total.zip(self.last_message).map(|(total, (after, at))| Bill { after, at, total });
            self.bills.extend(bill.filter(|bill| bill.total >= 0.0));
            return Ok(None);
        }
        let is_message = matches!(&*line.r#type, "user" | "assistant");
        if is_message && line.message.is_none() {
            return Err(DamagedLine);
        }
        let key = line.uuid.as_ref().map(hash);
        if (!is_message && key.is_none()) || key.is_some_and(|key| !self.seen.insert(key)) {
            return Ok(None);
        }
        self.now = line.timestamp.and_then(|moment| moment.0).unwrap_or(self.now);
        if is_message {
            let latest = self.last_message.map_or(self.now, |(_, at)| at.max(self.now));
            self.last_message = Some((key.unwrap_or_else(|| hash(json)), latest));
        } else if self.threads.is_empty() {
            return Ok(None);
        }
        let now = self.now;
        Ok(self.thread_of(&mut line).read(now, line))
    }

    pub fn open_runs(&self) -> Vec<(TaskRun, SystemTime)> {
        self.threads.iter().filter_map(Thread::open_run).collect()
    }

    /// Whether the file has the message that a [`Bill`] follows.
    pub fn holds(&self, message: u64) -> bool {
        self.seen.contains(&message)
    }

    fn thread_of(&mut self, line: &mut Line) -> &mut Thread {
        let is_subagent = line.is_sidechain == Some(true);
        let mut threads = self.threads.iter();
        // Old versions do not name their sub-agents, whose records only link to one another.
        let known = match (&line.agent_id, &line.parent_uuid) {
            _ if !is_subagent => threads.position(|it| it.subagent.is_none()),
            (Some(id), _) => threads.rposition(|it| it.subagent.as_ref() == Some(id)),
            (None, Some(parent)) => (threads.clone().rposition(|it| it.has_record(parent)))
                .or_else(|| threads.rposition(|it| it.subagent.is_some())),
            (None, None) => None,
        };
        let at = known.unwrap_or_else(|| {
            if let Some(id) = line.session_id.take().filter(|_| self.threads.is_empty()) {
                self.session = id;
            }
            let project = self.project.get_or_insert_with(|| line.cwd.clone().unwrap_or_default());
            let subagent = is_subagent.then(|| line.agent_id.clone().unwrap_or_default());
            self.threads.push(Thread::new(&self.session, project, subagent, &self.config));
            self.threads.len() - 1
        });
        &mut self.threads[at]
    }
}
