//! Whose turn it is, what the agent waits for, and the order of the engines' hooks.

mod events;
pub(crate) mod loops;
mod mail;
mod shell_calls;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, SystemTime};

use host_core::Role;
use sentinel_core::Writes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use text_core::Redactor;
use watch_core::Guard;

pub use events::{Effect, Event};
pub use loops::Step;

use crate::{Caller, Engine, Message, Outcome, Topic, WaitId};
use loops::Loops;
use mail::{Mail, Route};
use shell_calls::ShellCalls;

const VERSION: u32 = 1;
/// A host can be busy without a run, as when it compacts the conversation.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A run that fails to start never settles, so a silent one is not believed for long.
const DOUBT_BUSY_AFTER: Duration = Duration::from_secs(10);
const MAX_NOTES: usize = 20;

/// The settings of a [`Supervisor`], which are not saved with it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// Judges shell calls.
    pub guard: Guard,
    /// Applied to the guard's texts.
    pub redactor: Redactor,
    /// As [`Abilities::wakes`](crate::Abilities::wakes).
    pub wakes: bool,
}

/// The pure value beneath a [`Deck`](crate::Deck): an event and the time go in, and effects come out.
///
/// ```
/// use std::time::SystemTime;
/// use supervisor_core::{Config, Effect, Engine, Event, Supervisor, WaitId};
///
/// let (mut supervisor, now) = (Supervisor::new(Config::default()), SystemTime::now());
/// supervisor.handle(now, Event::Prompt);
/// supervisor.handle(now, Event::Waiting(vec![(WaitId(Engine::Watch, "w1".into()), false)]));
///
/// let mut later = Supervisor::load(&supervisor.save(), Config::default()).unwrap();
/// assert_eq!(later.handle(now, Event::Stopped), [Effect::RunGate { waiting: true }]);
/// ```
#[derive(Clone, Debug)]
pub struct Supervisor {
    config: Config,
    state: State,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    version: u32,
    agent: Agent,
    commands: ShellCalls,
    #[serde(default)]
    loops: Loops,
    mail: Mail,
    /// The gate's message, until the host can hand it over.
    verdict: Option<Message>,
    is_gate_put_off: bool,
    /// The check on which the gate has given up, until that passes.
    given_up: Option<String>,
    /// For the next prompt.
    notes: Vec<Message>,
    /// The checks of which no failure is on show.
    cleared: BTreeSet<String>,
    /// Nothing is delivered before this.
    quiet_until: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Agent {
    #[default]
    Idle,
    Working,
    Stopped,
    /// It has stopped, and the gate has had its say.
    Judged,
}

impl Supervisor {
    /// One whose agent is idle.
    pub fn new(config: Config) -> Self {
        Self { config, state: State { version: VERSION, ..State::default() } }
    }

    /// For [`load`](Self::load). It holds the commands that are running.
    pub fn save(&self) -> Value {
        serde_json::to_value(&self.state).unwrap_or_default()
    }

    /// `None` if `saved` is damaged, or of a later version.
    pub fn load(saved: &Value, config: Config) -> Option<Self> {
        let state = State::deserialize(saved).ok().filter(|state| state.version == VERSION)?;
        Some(Self { config, state })
    }

    /// Like [`load`](Self::load), with the settings that it has.
    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn restore(&mut self, saved: &Value) {
        if let Some(restored) = Self::load(saved, self.config.clone()) {
            *self = restored;
        }
    }

    /// Takes in `event`, and says what to do about it.
    pub fn handle(&mut self, now: SystemTime, event: Event) -> Vec<Effect> {
        let state = &mut self.state;
        match event {
            Event::Prompt => {
                state.mail.prompt();
                state.loops = Loops::default();
                let mut effects = self.go_to_work(now);
                effects.extend(self.state.notes.drain(..).map(Effect::Tell));
                return effects;
            }
            Event::Working => return self.go_to_work(now),
            Event::CallBegan { id, role, caller, can_watch } => {
                return self.call_began(now, id, role, caller, can_watch);
            }
            Event::CallEnded { id, succeeded } => return self.call_ended(now, id, succeeded),
            Event::Scanned { has_changed } => state.loops.scanned(has_changed),
            Event::Answered(step) => return Vec::from_iter(self.answered(now, step)),
            // The lookout's own text says what to do next.
            Event::CallCut(id) => state.commands.cut(&id),
            Event::Stopped if state.agent == Agent::Judged => {}
            Event::Stopped => {
                state.agent = Agent::Stopped;
                state.commands.cut_all();
                let gate = Effect::RunGate { waiting: state.mail.is_waiting() };
                return self.drop_verdict().into_iter().chain([gate]).collect();
            }
            Event::Judged { message, is_put_off } => return self.judged(message, is_put_off),
            Event::Finishing => return self.finishing(now),
            Event::Settled { aborted } => return self.settled(now, aborted),
            Event::Waiting(running) => state.mail.set_running(running),
            Event::Posted(outcome) => state.mail.post(now, outcome, None),
            Event::Reposted { outcome, delivery } => state.mail.post(now, outcome, delivery),
            Event::Outlasted(wait) => state.mail.outlasted(&wait),
            Event::Received(delivery) => state.mail.received(&delivery),
            Event::Lost(delivery) => state.mail.take_back(&delivery, |route| match route {
                Route::Join => Route::Wake,
                Route::Wake | Route::Show => Route::Show,
            }),
            Event::Refused(message) => return self.refused(now, message),
            Event::Noted(note) => self.note(note),
            Event::FailureShown(check) => drop(state.cleared.remove(&check)),
            Event::Cleared(check) if state.cleared.insert(check.clone()) => {
                state.given_up.take_if(|failing| *failing == check);
                return vec![Effect::Supersede(check)];
            }
            Event::Cleared(_) => {}
            Event::BranchSwitched => {
                state.mail.drop_monitors();
                state.cleared.clear();
            }
            Event::Tick if self.deadline().is_some_and(|due| due <= now) => return self.tick(now),
            Event::Tick => {}
        }
        Vec::new()
    }

    /// When to send [`Event::Tick`], if no other event comes first.
    pub fn deadline(&self) -> Option<SystemTime> {
        let state = &self.state;
        let is_due_now = self.is_gate_due() || (self.is_idle() && state.verdict.is_some());
        let due = if is_due_now { SystemTime::UNIX_EPOCH } else { state.mail.due()?.1 };
        self.config.wakes.then(|| state.quiet_until.map_or(due, |quiet| due.max(quiet)))
    }

    /// Whether the agent is neither working nor about to finish.
    pub fn is_idle(&self) -> bool {
        self.state.agent == Agent::Idle
    }

    /// Whether something that the agent has started since the prompt will wake it.
    pub fn is_waiting(&self) -> bool {
        self.state.mail.is_waiting()
    }

    /// Whether the gate has given up on a check that has not passed since.
    pub fn has_given_up(&self) -> bool {
        self.state.given_up.is_some()
    }

    /// The deliveries for which to send [`Event::Received`] or [`Event::Lost`] before
    /// [`Event::Finishing`] and [`Event::Settled`].
    pub fn unconfirmed(&self) -> BTreeSet<String> {
        self.state.mail.unconfirmed().cloned().collect()
    }

    /// An id that no outcome of this conversation has had.
    pub(crate) fn next_outcome_id(&self, now: SystemTime) -> String {
        self.state.mail.next_id(now)
    }

    /// The outcomes, each with the message that may have brought it to the agent.
    pub(crate) fn letters(&self) -> impl Iterator<Item = (&Outcome, Option<&String>)> {
        self.state.mail.letters()
    }

    pub(crate) fn waits(&self) -> impl Iterator<Item = &WaitId> {
        self.state.mail.waits()
    }

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.state.mail.outcomes()
    }

    /// When [`Event::Finishing`] will have outcomes to hand over.
    pub(crate) fn outcomes_due(&self) -> Option<SystemTime> {
        self.state.mail.due().filter(|(route, _)| *route == Route::Join).map(|(_, due)| due)
    }

    pub(crate) fn waits_run_commands(&self) -> bool {
        self.state.mail.runs_commands()
    }

    pub(crate) fn notes(&self) -> &[Message] {
        &self.state.notes
    }

    fn go_to_work(&mut self, now: SystemTime) -> Vec<Effect> {
        (self.state.agent, self.state.is_gate_put_off) = (Agent::Working, false);
        self.state.quiet_until = Some(now + DOUBT_BUSY_AFTER);
        [Effect::CancelChecks].into_iter().chain(self.drop_verdict()).collect()
    }

    fn call_began(
        &mut self,
        now: SystemTime,
        id: String,
        role: Role,
        caller: Caller,
        can_watch: bool,
    ) -> Vec<Effect> {
        let mut effects = Vec::new();
        if let (Role::Shell { command, timeout }, true) = (&role, can_watch) {
            // Some models ask for a long timeout out of habit.
            let doubted = timeout.filter(|_| !self.state.commands.was_quick(command));
            match catch_unwind(AssertUnwindSafe(|| self.config.guard.check(command, doubted))) {
                Ok(Some(block)) => {
                    let text = self.config.guard.explain(&block);
                    return vec![Effect::Block(self.config.redactor.clean(&text))];
                }
                Ok(None) if caller == Caller::Model => {
                    self.state.commands.begin(now, &id, command, *timeout);
                }
                Ok(None) => {}
                Err(_) => effects.push(Effect::Fail(Engine::Watch)),
            }
        }
        if let Some(writes) = Writes::of_role(role).filter(|_| caller != Caller::Monitor) {
            self.state.agent = Agent::Working;
            effects.push(Effect::SaveFiles { id, writes });
        }
        effects
    }

    fn call_ended(&mut self, now: SystemTime, id: String, succeeded: bool) -> Vec<Effect> {
        let hint = self.state.commands.end(now, &id).and_then(|(command, took)| {
            let hint = self.config.guard.hint(&command, took)?;
            let text = self.config.redactor.clean(&hint);
            Some(Effect::Tell(Message { text, topic: Topic::Hint { check: None }, at: now }))
        });
        hint.into_iter().chain([Effect::RecordFiles { id, succeeded }]).collect()
    }

    fn answered(&mut self, now: SystemTime, step: Step) -> Option<Effect> {
        let found = self.state.loops.step(step)?;
        let text = self.config.redactor.clean(&found.text());
        Some(match found.is_for_user {
            true => Effect::Warn(text),
            false => Effect::Tell(Message { text, topic: Topic::Hint { check: None }, at: now }),
        })
    }

    fn judged(&mut self, message: Option<Message>, is_put_off: bool) -> Vec<Effect> {
        let state = &mut self.state;
        state.is_gate_put_off = is_put_off;
        if let Some(message) = message {
            message.check().map(|check| state.cleared.remove(check));
            if let Topic::GaveUp { check } = &message.topic {
                state.given_up = Some(check.clone().unwrap_or_default());
            }
            state.verdict = Some(message);
        }
        match state.agent {
            Agent::Idle => return vec![Effect::CloseRun],
            Agent::Stopped => state.agent = Agent::Judged,
            // It has gone back to work meanwhile, and its next stop must be judged too.
            Agent::Working | Agent::Judged => {}
        }
        Vec::new()
    }

    fn finishing(&mut self, now: SystemTime) -> Vec<Effect> {
        let is_due = self.outcomes_due().is_some_and(|due| due <= now);
        let mut messages = Vec::from_iter(is_due.then(|| self.state.mail.send(now, Route::Join)));
        let verdict = self.state.verdict.take();
        let goes_on = is_due || verdict.as_ref().is_some_and(is_repair);
        match verdict {
            Some(note @ Message { topic: Topic::Unverified { .. }, .. }) if !goes_on => {
                self.note(note)
            }
            // A host that ends with the run gives the agent's answer only if that is the last message.
            Some(note) if !goes_on && !self.config.wakes => self.note(note),
            verdict => messages.extend(verdict),
        }
        let mut effects: Vec<_> = messages.into_iter().map(Effect::Tell).collect();
        self.state.quiet_until = Some(now + DOUBT_BUSY_AFTER);
        if goes_on {
            self.state.agent = Agent::Working;
            effects.push(Effect::Continue);
        } else if self.is_waiting() || self.outcomes_due().is_some() {
            effects.push(Effect::Wait);
        }
        effects
    }

    fn settled(&mut self, now: SystemTime, aborted: bool) -> Vec<Effect> {
        let mut effects = Vec::from_iter(self.drop_verdict());
        (self.state.agent, self.state.quiet_until) = (Agent::Idle, None);
        self.state.loops = Loops::default();
        self.state.commands.cut_all();
        if aborted && self.config.wakes && self.state.mail.due().is_some() {
            self.state.mail.only_show();
            effects.push(Effect::Deliver {
                message: self.state.mail.send(now, Route::Show),
                wake: false,
            });
        }
        effects.push(Effect::CloseRun);
        effects
    }

    /// A wait that is cancelled wakes nobody, so the gate that it held up has to run by itself.
    fn is_gate_due(&self) -> bool {
        self.is_idle() && self.state.is_gate_put_off && !self.is_waiting()
    }

    fn tick(&mut self, now: SystemTime) -> Vec<Effect> {
        if self.is_gate_due() {
            self.state.is_gate_put_off = false;
            return vec![Effect::RunGate { waiting: false }];
        }
        let is_idle = self.is_idle();
        if let Some(message) = self.state.verdict.take_if(|_| is_idle) {
            return vec![Effect::Deliver { wake: is_repair(&message), message }];
        }
        let wake = self.state.mail.due().is_some_and(|(route, _)| route != Route::Show);
        let message = self.state.mail.send(now, if wake { Route::Wake } else { Route::Show });
        vec![Effect::Deliver { message, wake }]
    }

    fn refused(&mut self, now: SystemTime, message: Message) -> Vec<Effect> {
        self.state.quiet_until =
            Some(now + if self.is_idle() { RETRY_AFTER } else { DOUBT_BUSY_AFTER });
        if let Topic::Outcomes { delivery, .. } = &message.topic {
            let as_before = |route| if route == Route::Wake { Route::Join } else { route };
            self.state.mail.take_back(delivery, as_before);
            return Vec::new();
        }
        self.state.verdict = Some(message);
        if self.is_idle() { Vec::new() } else { Vec::from_iter(self.drop_verdict()) }
    }

    /// The gate's message has been overtaken, by an abort or by more work.
    fn drop_verdict(&mut self) -> Option<Effect> {
        let verdict = self.state.verdict.take()?;
        if is_repair(&verdict) {
            return Some(Effect::TakeBackRound);
        }
        self.note(verdict);
        None
    }

    fn note(&mut self, note: Message) {
        let notes = &mut self.state.notes;
        notes.retain(|other| *other != note);
        notes.drain(..notes.len().saturating_sub(MAX_NOTES - 1));
        notes.push(note);
    }
}

fn is_repair(message: &Message) -> bool {
    matches!(message.topic, Topic::Repair { .. })
}
