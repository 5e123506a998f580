//! The lines that the built-in judge remembers. Each is read once, and given its template.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use text_core::tools::Role;

use super::Intent;
use super::reading::{Form, Reading};
use crate::config::Outlet;
use crate::processes::Processes;
use crate::review::Line;

const MAX_LINES: usize = 3000;
/// Older lines are let go, so that a check of a long, slow command costs little.
const MAX_AGE: Duration = Duration::from_secs(300);
const MIN_LINES: usize = 64;
/// Bounds the work on output in which every line differs.
const MAX_TEMPLATES: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Memory {
    readings: VecDeque<Arc<Reading>>,
    /// Whether it has lost its oldest lines.
    is_cut: bool,
    /// The latest in use first.
    templates: VecDeque<(Form, u64)>,
    lines_read: u64,
}

/// What the built-in judge knows at one check.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub(super) intent: Arc<Intent>,
    /// The lines that it remembers, and then those that have not ended.
    pub(super) readings: Vec<Arc<Reading>>,
    pub(super) is_cut: bool,
    pub(super) outlet: Outlet,
    /// See [`Processes::only_shells_last`].
    pub(super) only_shells_last: Option<bool>,
    /// Whether the command or one of its processes is a test runner of the table.
    pub(super) has_runner: bool,
}

impl Memory {
    pub fn learn(&mut self, lines: &[Line]) {
        for line in lines {
            let reading = self.read(line);
            self.readings.push_back(reading);
        }
        let Some(newest) = lines.last().map(|line| line.at) else { return };
        let old = self.readings.partition_point(|it| it.line.at + MAX_AGE < newest);
        let count = self.readings.len();
        let excess = old.min(count.saturating_sub(MIN_LINES)).max(count.saturating_sub(MAX_LINES));
        self.readings.drain(..excess);
        self.is_cut |= excess > 0;
    }

    pub fn forget(&mut self) {
        self.readings.clear();
        self.is_cut = true;
    }

    pub fn record(
        &mut self,
        intent: &Arc<Intent>,
        unfinished: &[Line],
        outlet: Outlet,
        processes: Option<&Processes>,
    ) -> Record {
        let mut readings: Vec<_> = self.readings.iter().cloned().collect();
        readings.extend(unfinished.iter().map(|line| self.read(line)));
        Record {
            intent: intent.clone(),
            readings,
            is_cut: self.is_cut,
            outlet,
            only_shells_last: processes.map_or(Some(false), Processes::only_shells_last),
            has_runner: intent.shape.has_runner
                || processes.is_some_and(|it| it.has(Role::TestRunner)),
        }
    }

    fn read(&mut self, line: &Line) -> Arc<Reading> {
        let (mut reading, form) = Reading::of(line, self.readings.back().map(|it| &**it));
        let known = self.templates.iter().position(|(known, _)| known.resembles(&form));
        let template =
            known.and_then(|at| self.templates.remove(at)).unwrap_or((form, self.lines_read));
        (reading.number, reading.template) = (self.lines_read, template.1);
        self.lines_read += 1;
        self.templates.push_front(template);
        self.templates.truncate(MAX_TEMPLATES);
        Arc::new(reading)
    }
}
