//! A session's processes and watches.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use host_core::ProcessEvent;
use host_core::sync::lock;

use super::log::{LogFile, LogFolder};
use super::transcript::Transcript;
use crate::driver::Streams;
use crate::watch::Lines;
use crate::{
    Command, Error, Outbox, ProcessId, ProcessInfo, Status, Stream, Target, Time, Watch, WatchId,
    WatchInfo, tools,
};

const KEPT_EXITED: usize = 20;
const KEPT_LEFTOVERS: usize = 256;

pub type Tap = Mutex<dyn FnMut(Stream, &[u8]) + Send>;

#[derive(Default)]
pub struct State {
    last_id: u64,
    pub processes: BTreeMap<ProcessId, Process>,
    pub watches: Vec<Active>,
    pub folder: LogFolder,
    /// Processes that have exited and may have left something running, oldest first. Taking one
    /// off the list ends what it left.
    pub leftovers: VecDeque<ProcessId>,
    /// Counts the changes that a list or a status line would show.
    pub revision: u64,
}

pub struct Process {
    pub info: ProcessInfo,
    pub command: Command,
    pub streams: Streams,
    /// Raw, for the watches and taps that come later.
    pub lines: Lines,
    pub transcript: Transcript,
    pub file: Option<LogFile>,
    pub taps: Vec<Weak<Tap>>,
    pub stopping: bool,
}

pub struct Active {
    pub info: WatchInfo,
    pub watch: Watch,
}

impl Active {
    pub fn follows(&self, id: ProcessId) -> bool {
        matches!(self.info.target, Target::Process(followed) if followed == id)
    }
}

impl Process {
    pub fn add_tap(&mut self, tap: &Arc<Tap>) {
        let mut listener = lock(tap);
        listener(Stream::Stdout, self.lines.text().as_bytes());
        self.streams.unfinished().for_each(|(stream, line)| listener(stream, line.as_bytes()));
        self.taps.push(Arc::downgrade(tap));
    }
}

impl State {
    pub fn next_id(&mut self) -> u64 {
        self.revision += 1;
        self.last_id += 1;
        self.last_id
    }

    pub fn reserve(&mut self, id: WatchId) {
        self.revision += 1;
        self.last_id = self.last_id.max(id.0.min(u32::MAX.into()));
    }

    pub fn process(&mut self, id: ProcessId) -> Result<&mut Process, Error> {
        self.processes.get_mut(&id).ok_or(Error::UnknownProcess(id))
    }

    pub fn watch(&mut self, id: WatchId) -> Option<&mut Watch> {
        self.watches.iter_mut().find(|active| active.info.id == id).map(|active| &mut active.watch)
    }

    pub fn running(&self) -> usize {
        self.processes.values().filter(|process| process.info.ended.is_none()).count()
    }

    /// Gives an event of a process to its log, its watches and its taps.
    pub fn feed(&mut self, now: Time, wall: SystemTime, id: ProcessId, event: &ProcessEvent) {
        let Some(process) = self.processes.get_mut(&id) else { return };
        let following = self.watches.iter_mut().filter(|active| active.follows(id));
        let mut watches: Vec<_> = following.map(|active| &mut active.watch).collect();
        process.streams.split(event, |stream, line| {
            process.lines.push(stream, line);
            process.transcript.push(stream, line);
            watches.iter_mut().for_each(|watch| watch.line(now, stream, line));
        });
        if process.file.as_mut().is_some_and(|file| file.update(&process.transcript).is_err()) {
            (process.file, process.info.log_path) = (None, None);
        }
        match event {
            ProcessEvent::Output(stream, bytes) => process.taps.retain(|tap| {
                let Some(tap) = tap.upgrade() else { return false };
                lock(&tap)(*stream, bytes);
                true
            }),
            ProcessEvent::Exit(exit) => {
                watches
                    .iter_mut()
                    .for_each(|watch| watch.exit_after(now, *exit, Some(&process.lines)));
                process.info.ended = Some((*exit, wall));
                self.revision += 1;
            }
        }
    }

    pub fn has_ended_watch(&self) -> bool {
        self.watches.iter().any(|active| active.watch.outcome().is_some())
    }

    /// Moves each outcome to the outbox, in one step with the watch ceasing to be active.
    pub fn settle(&mut self, now: Time, outbox: &Outbox) {
        for active in self.watches.extract_if(.., |active| active.watch.outcome().is_some()) {
            self.revision += 1;
            let process = self.processes.values().find(|process| active.follows(process.info.id));
            if let Some(outcome) =
                active.watch.outcome().filter(|it| it.status != Status::Cancelled)
            {
                outbox
                    .post(now, tools::notice(active.info.id, outcome, process.map(|it| &it.info)));
            }
        }
    }

    /// Drops the watches without an outcome, and ends what exited processes left behind.
    pub fn abandon(&mut self) {
        self.watches.clear();
        self.leftovers.clear();
        self.revision += 1;
    }

    pub fn keep_leftovers(&mut self, id: ProcessId) {
        self.leftovers.push_back(id);
        if self.leftovers.len() > KEPT_LEFTOVERS {
            self.leftovers.pop_front();
        }
    }

    /// Ends what process `id` left running. False if there is nothing.
    pub fn end_leftovers(&mut self, id: ProcessId) -> bool {
        let place = self.leftovers.iter().position(|kept| *kept == id);
        place.and_then(|place| self.leftovers.remove(place)).is_some()
    }

    /// Forgets the process that ended first, if too many have.
    pub fn forget_oldest(&mut self) {
        // One whose server still runs goes last, since its log still grows.
        let ended = |process: &Process| {
            let id = process.info.id;
            Some((self.leftovers.contains(&id), process.info.ended?.1, id))
        };
        if self.processes.len() - self.running() > KEPT_EXITED
            && let Some((.., oldest)) = self.processes.values().filter_map(ended).min()
            && let Some(path) =
                self.processes.remove(&oldest).and_then(|process| process.info.log_path)
        {
            drop(std::fs::remove_file(path));
        }
    }
}
