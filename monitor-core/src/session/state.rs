//! A session's monitors, its history and its journal.

use std::collections::VecDeque;

use serde_json::Value;

use super::{MonitorId, Record};
use crate::{Monitor, Outbox, Time, tools};

pub const KEPT_RECORDS: usize = 10;
const KEPT_ENTRIES: usize = 100;

#[derive(Default)]
pub struct State {
    pub serial: u64,
    pub generation: u64,
    pub running: Vec<Running>,
    pub history: VecDeque<Record>,
    /// Monitors of an earlier life of this session, as its journal left them.
    pub recalled: Vec<Value>,
    pub journal: VecDeque<Value>,
    pub revision: u64,
}

pub struct Running {
    pub fingerprint: String,
    pub record: Record,
    pub monitor: Monitor,
}

impl Running {
    pub fn snapshot(&self) -> Record {
        let (progress, outcome) =
            (self.monitor.progress().clone(), self.monitor.outcome().cloned());
        Record { progress, outcome, ..self.record.clone() }
    }
}

impl State {
    pub fn monitor(&mut self, id: &MonitorId) -> Option<&mut Monitor> {
        self.running
            .iter_mut()
            .find(|running| running.record.id == *id)
            .map(|running| &mut running.monitor)
    }

    pub fn note(&mut self, record: &Record) {
        self.write(tools::journal_entry(record));
    }

    pub fn write(&mut self, entry: Value) {
        self.revision += 1;
        push_capped(&mut self.journal, entry, KEPT_ENTRIES);
    }

    /// Moves each ended monitor to the history, in one step with its wake-up going to the outbox.
    pub fn settle(&mut self, now: Time, outbox: &Outbox) {
        let ended = self.running.extract_if(.., |running| running.monitor.outcome().is_some());
        for record in ended.map(|running| running.snapshot()).collect::<Vec<_>>() {
            if let Some(outcome) = record.outcome.as_ref().filter(|outcome| outcome.status.wakes())
            {
                outbox.post(now, tools::notice(&record, outcome));
            }
            self.note(&record);
            push_capped(&mut self.history, record, KEPT_RECORDS);
        }
    }
}

fn push_capped<T>(queue: &mut VecDeque<T>, item: T, cap: usize) {
    if queue.len() == cap {
        queue.pop_front();
    }
    queue.push_back(item);
}
