//! What a deck remembers.

use std::collections::{BTreeMap, BTreeSet};

use observe_core::Correlator;
use text_core::Redacted;
use watch_core::{DeliveryId, ProcessId};

use super::saving::Saved;
use crate::{Engine, Supervisor};

pub(super) struct State {
    pub supervisor: Supervisor,
    /// The state of each engine that is not running, in words.
    pub off: BTreeMap<Engine, String>,
    pub gate: Gate,
    pub lookout: Lookout,
    /// The shell calls whose changes the trace is to be told, and whether each has ended.
    pub writing_calls: BTreeMap<String, bool>,
    /// Absent if the host records runs itself.
    pub trace: Option<Correlator>,
    /// Whether, as of the last prompt, the watch tools would refuse every command.
    pub is_shell_withheld: bool,
    /// The processes from before the user's last prompt.
    pub older_processes: BTreeSet<ProcessId>,
    /// What was taken from the outbox. It counts there until the agent has it, so that the engines
    /// refuse new waits if too many outcomes pile up.
    pub taken: Vec<DeliveryId>,
    pub host_tasks: HostTasks,
    pub saved: Saved,
    /// Whether this deck has seen a prompt.
    pub has_prompted: bool,
    pub is_closed: bool,
}

/// The background tasks that the host itself has started for the agent since the prompt.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct HostTasks {
    pub is_any_running: bool,
    /// Whether one will end, and wake the agent.
    pub is_any_awaited: bool,
}

#[derive(Default)]
pub(super) struct Gate {
    /// Whether this deck has begun a run, or taken one up.
    pub has_begun: bool,
    /// Whether there is a saved run to take up.
    pub is_restored: bool,
    pub standing: Option<String>,
    /// What it last found at a stop, until the agent changes files again.
    pub outcome: Option<sentinel_core::Outcome>,
    /// Whether the gate of a stop is running, or was dropped since the agent last settled.
    pub is_judging: bool,
    pub is_switched_off: bool,
    /// Whether the latest scan after a call found a change.
    pub has_changed: Option<bool>,
    /// The calls that are about to run a check, each with its command.
    pub own_runs: BTreeMap<String, String>,
    /// The call that is starting a background process, and its command.
    pub starting: Option<(String, host_core::Command)>,
    /// Raising it ends the checks that are running.
    pub cancellations: u64,
    /// The text of a configuration in JavaScript, and what it exported.
    pub loaded: Option<(String, sentinel_core::Config)>,
    /// Why the user was asked whether checks may run, and their answer, if they gave one.
    pub permission: Option<(String, Option<bool>)>,
}

#[derive(Default)]
pub(super) struct Lookout {
    pub is_switched_off: bool,
    /// Why the agent's shell tool is not the supervised one.
    pub displaced: Option<String>,
    /// Why the judge does not answer.
    pub degraded: Option<String>,
    /// The processes that it is reading, or has warned of.
    pub overseen: BTreeSet<ProcessId>,
    /// The commands that it has moved to the background.
    pub moved: BTreeMap<ProcessId, Redacted>,
    /// Those of them that were at work, and have not been awaited.
    pub may_finish: BTreeSet<ProcessId>,
}

impl State {
    pub fn new(supervisor: Supervisor) -> Self {
        Self {
            supervisor,
            off: BTreeMap::new(),
            gate: Gate::default(),
            lookout: Lookout::default(),
            writing_calls: BTreeMap::new(),
            trace: None,
            is_shell_withheld: false,
            older_processes: BTreeSet::new(),
            taken: Vec::new(),
            host_tasks: HostTasks::default(),
            saved: Saved::default(),
            has_prompted: false,
            is_closed: false,
        }
    }
}
