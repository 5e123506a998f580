//! Scanning around the tool calls that may write, to tell the agent's changes from everyone else's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::queue::{Chore, Scanning};
use super::{Ledger, NOW, Ticket};
use crate::{Changed, Event, Level, Moment, Scan, tools};

pub(super) const BEFORE_WRITING: Moment = Moment::Before { file: None, is_call: false };

/// One thing that a call may write.
#[derive(Clone)]
pub(crate) struct Target {
    /// As the tool names it; `None` for any file.
    pub named: Option<PathBuf>,
    /// Relative to the project; `None` if it is outside.
    pub located: Option<PathBuf>,
}

/// Calls that overlap, from the first one's start until the scan after the last one's end.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Span {
    pub is_open: bool,
    /// Those that are running, with the files that each edits.
    calls: BTreeMap<String, Vec<PathBuf>>,
    last_ended: String,
    edited: BTreeSet<PathBuf>,
    pub may_write_anything: bool,
    changed: Changed,
}

impl Span {
    pub fn open_calls(&self) -> impl Iterator<Item = &String> {
        self.calls.keys()
    }

    pub fn is_editing(&self) -> bool {
        self.calls.values().any(|files| !files.is_empty())
    }

    /// The files that the calls can have written; `None` for any.
    pub fn only(&self) -> Option<BTreeSet<PathBuf>> {
        (!self.may_write_anything).then(|| self.edited.clone())
    }

    pub fn after_tools(&self) -> Option<Moment> {
        self.is_open.then(|| Moment::AfterTools { only: self.only() })
    }
}

/// The agent's background processes, which can write at any time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Background {
    is_running: bool,
    /// Since the last scan.
    pub may_have_written: bool,
}

impl Ledger {
    pub fn before_tool(&mut self, id: &str, targets: &[Target]) -> Ticket {
        let targets = if self.is_enabled() { targets } else { &[] };
        let chores = targets.iter().flat_map(|target| {
            let (id, target, file) = (id.to_owned(), target.clone(), target.named.clone());
            let save = Chore::scan(move |it| match (file.clone(), &it.saved.span) {
                (file, span) if !span.is_open => Some(Moment::Before { file, is_call: true }),
                (None, span) if span.may_write_anything => None,
                (file, span) => Some(Moment::Also { file, only: span.only() }),
            });
            [save, Chore::then(move |it| it.enter(&id, &target))]
        });
        let chores: Vec<_> = chores.chain(self.note_own_run(id)).collect();
        self.request(chores)
    }

    /// The call may now write, whether or not its files have been saved.
    pub fn enter(&mut self, id: &str, target: &Target) {
        self.own_runs.enter(id);
        self.saved.is_agent_at_work = true;
        let span = &mut self.saved.span;
        span.calls.entry(id.to_owned()).or_default().extend(target.located.clone());
        span.edited.extend(target.located.clone());
        span.may_write_anything |= target.named.is_none();
        span.is_open = true;
    }

    pub fn snapshot_is_late(&mut self) {
        self.tell(Level::Warning, tools::SNAPSHOT_LATE.to_owned());
        self.saved.repair.changed(NOW, Changed::Unknown);
    }

    pub fn is_edit(&self, id: &str) -> bool {
        self.saved.span.calls.get(id).is_some_and(|files| !files.is_empty())
    }

    pub fn after_tool(&mut self, id: &str, succeeded: bool) -> Ticket {
        self.own_runs.leave(id);
        let Some(files) = self.saved.span.calls.remove(id) else { return self.new_ticket() };
        self.saved.span.last_ended = id.to_owned();
        let config = self.config();
        for file in files.into_iter().filter(|it| succeeded && !config.exclude.matches(it)) {
            // A file that the agent edits is no product of a check, whatever was learnt before.
            self.is_memory_unstored |= self.memory.products.forget(&file);
            self.want_hint(file);
        }
        self.request([
            Chore::scan(|it| {
                it.saved.span.after_tools().filter(|_| it.saved.span.calls.is_empty())
            }),
            Chore::digest_if(|it| it.is_memory_unstored),
        ])
    }

    pub fn background(&mut self, is_running: bool) {
        self.saved.background.is_running = is_running;
        self.saved.background.may_have_written |= is_running;
    }

    /// Completes the run's checkpoint.
    pub fn settle(&mut self) -> Ticket {
        self.saved.hints.call_off();
        self.saved.is_agent_at_work = false;
        let finish = Chore::scan_if(Self::is_enabled, Moment::Settled);
        self.request(Self::end_all_calls().into_iter().chain([finish]))
    }

    /// Holds the scans for a rewind. If calls are running, what has changed so far is theirs.
    #[cfg(all(feature = "disk", unix))]
    pub fn rewind(&mut self) -> Ticket {
        let go_on = || Chore::scan_if(|it| it.saved.span.is_open, BEFORE_WRITING);
        self.request([
            Chore::scan(|it| it.saved.span.after_tools()),
            Self::recheck(),
            go_on(),
            Chore::Hold,
            go_on(),
        ])
    }

    #[cfg(all(feature = "disk", unix))]
    pub fn rewound(&mut self, paths: Changed, by_agent: bool, summary: String) {
        self.saved.repair.rewound(&paths);
        self.set_standing(if self.is_owed() { tools::NOT_YET } else { tools::NOT_RUN });
        if by_agent {
            self.owe(paths);
        }
        self.events.push(Event::Rewound(summary));
    }

    /// The agent has changed these, so the gate is owed, unless all are excluded.
    pub fn owe(&mut self, changed: Changed) {
        let changed = changed.without(&self.setup.config.exclude);
        if !changed.is_empty() {
            self.saved.repair.changed(NOW, changed);
            self.saved.fault = None;
            self.is_reusable_outdated = true;
            self.set_standing(if self.saved.is_off { tools::OFF } else { tools::NOT_YET });
        }
    }

    /// The same for changes that leave the tree's digest as it was.
    pub(super) fn owe_unseen(&mut self, changed: Changed) {
        if !changed.is_empty() {
            self.saved.repair.changed_unseen(changed);
            (self.reusable, self.saved.fault) = (None, None);
            self.memory.last_failures.values_mut().for_each(|(tree, _)| *tree = None);
            self.set_standing(if self.saved.is_off { tools::OFF } else { tools::NOT_YET });
        }
    }

    pub(super) fn end_all_calls() -> [Chore; 3] {
        [
            Chore::then(|it| {
                it.saved.span.calls.clear();
                it.own_runs.leave_all();
            }),
            Chore::scan(|it| it.saved.span.after_tools()),
            Self::recheck(),
        ]
    }

    /// Walks the tree, if file events have stood in for that.
    pub(super) fn recheck() -> Chore {
        Chore::scan_if(|it| it.has_relied_on_events, Moment::Recheck)
    }

    pub(super) fn begin_scan(&mut self, moment: &Moment) -> Scanning {
        let Background { is_running, may_have_written } = &mut self.saved.background;
        let is_after_tools = matches!(moment, Moment::AfterTools { .. });
        Scanning {
            of_calls: match moment {
                Moment::AfterTools { only } | Moment::Also { only, .. } => Some(only.clone()),
                _ => None,
            },
            closes_span: is_after_tools && self.saved.span.calls.is_empty(),
            of_background: std::mem::replace(may_have_written, *is_running),
            of_checks: matches!(moment, Moment::AfterChecks),
            is_recheck: matches!(moment, Moment::Recheck),
        }
    }

    /// Counts the changes that the agent can have made as its own.
    pub(super) fn credit(&mut self, scanning: Scanning, scan: &Scan) {
        self.has_relied_on_events =
            scan.by_events || self.has_relied_on_events && !scanning.is_recheck;
        if scanning.is_recheck && scan.changed == Changed::Unknown {
            self.owe(Changed::Unknown);
        }
        // What changes around a run of the gate is judged by that run, or makes it stale.
        let is_around_gate = scanning.of_checks || self.saved.repair.is_verifying();
        // No event has told when a recheck's files changed, so it may have been during a call.
        if scanning.is_recheck || scanning.of_background && !is_around_gate {
            let is_work = |it: &&PathBuf| !self.memory.products.contains(it);
            self.owe(scan.changed.paths().iter().filter(is_work).collect());
        }
        let Some(only) = scanning.of_calls else { return };
        self.saved.fault.iter_mut().for_each(|fault| fault.may_be_mended |= only.is_none());
        let changed = match (&only, &scan.changed) {
            (None, changed) => changed.clone(),
            (Some(files), Changed::Paths(paths)) => files.intersection(paths).collect(),
            (Some(files), Changed::Unknown) => Changed::Paths(files.clone()),
        };

        let config = &self.setup.config;
        let is_hand_written = |it: &&PathBuf| {
            config.is_taken_for_output(it)
                && (self.setup.is_versioned || self.saved.span.edited.contains(*it))
        };
        let ignored =
            scan.ignored.iter().filter(|it| only.is_none() && !config.exclude.matches(it));
        let unseen = changed.paths().iter().filter(is_hand_written).chain(ignored);
        self.owe_unseen(unseen.filter(|it| !self.memory.products.contains(it)).collect());
        self.owe(changed.clone());

        self.saved.span.changed.merge(changed);
        if scanning.closes_span && self.saved.span.calls.is_empty() {
            let Span { last_ended: call, changed, .. } = std::mem::take(&mut self.saved.span);
            self.events.push(Event::Changed { call, changed });
        }
    }
}
