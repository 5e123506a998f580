//! Keeping the supervisor in step with the watches and the monitors, and showing them.

use std::time::{Duration, SystemTime};

use futures_lite::future;
use host_core::{Role, Time};
use text_core::Redacted;
use watch_core::{Notice, Target};

use super::core::Core;
use super::state::State;
use crate::{Engine, Event, Message, Outcome, Update, WaitId};

const STATUS_TICK: Duration = Duration::from_secs(1);

impl Core {
    /// Under one lock, so that no stale list opens a wait again.
    pub fn sync_waits(&self) {
        let journal = self.state.update(|state| {
            // Listed first, so that one which ends meanwhile is not taken for cancelled.
            let running = self.running_waits();
            if let Some(delivery) = self.outbox.take() {
                state.taken.push(delivery.id);
                delivery.notices.into_iter().for_each(|notice| self.post(state, notice));
            }
            state.supervisor.handle(self.now(), Event::Waiting(running));
            if state.supervisor.outcomes().next().is_none() {
                state.taken.drain(..).for_each(|id| self.outbox.acknowledge(id));
            }
            self.monitors.take_journal()
        });
        self.save_changes();
        journal.into_iter().for_each(|entry| self.harness.update(Update::Journal(entry)));
    }

    /// Each with whether its commands may write to the project.
    fn running_waits(&self) -> Vec<(WaitId, bool)> {
        let may_write = |script: &str| observe_core::may_write(&self.folder, script);
        let watches = self.watches.watches().into_iter().map(|watch| {
            let only_reads = match &watch.target {
                Target::Poll(poll) => !may_write(&poll.command.to_string()),
                target => matches!(target, Target::Probe(_)),
            };
            (WaitId(Engine::Watch, watch.id.to_string()), !only_reads)
        });
        let monitors = self.monitors.running().into_iter().map(|record| {
            let role = self.roles.of(&record.tool, &record.args);
            let writes = matches!(role, Role::Shell { command, .. } if may_write(&command));
            (WaitId(Engine::Monitor, record.id.to_string()), writes)
        });
        watches.chain(monitors).collect()
    }

    pub fn post(&self, state: &mut State, notice: Notice) {
        let is_monitor = notice.kind == monitor_core::tools::NOTICE_KIND;
        let wait = notice
            .ended
            .map(|id| WaitId(if is_monitor { Engine::Monitor } else { Engine::Watch }, id));
        let mut outcome = Outcome::new(
            state.supervisor.next_outcome_id(self.now()),
            wait,
            self.clean(notice.text),
        );
        (outcome.summary, outcome.details) = (notice.summary, notice.details);
        state.supervisor.handle(self.now(), Event::Posted(outcome));
    }

    /// Gives an outcome to each wait and moved command of the engines that `is_lost`.
    pub fn lose_waits(&self, is_lost: impl Fn(Engine) -> bool) {
        self.state.update(|state| {
            for (wait, text) in self.losses(state) {
                let is_resumed = wait.as_ref().is_some_and(|wait| state.saved.found.contains(wait));
                if !is_resumed && is_lost(wait.as_ref().map_or(Engine::Watch, |wait| wait.0)) {
                    let outcome =
                        Outcome::new(state.supervisor.next_outcome_id(self.now()), wait, text);
                    state.supervisor.handle(self.now(), Event::Posted(outcome));
                }
            }
        });
    }

    /// All that the agent would miss if this process died now. The next one takes up the saved waits.
    pub fn if_lost(&self, is_restarted: bool) -> Option<Message> {
        let state = self.state.lock();
        let losses =
            self.losses(&state).into_iter().map(|(wait, text)| Outcome::new("lost", wait, text));
        let unless_saved = |outcome: Outcome| match outcome
            .wait
            .clone()
            .filter(|it| state.saved.has(it))
        {
            None => Some(outcome),
            Some(_) if is_restarted => None,
            Some(wait) => {
                let text = format!(
                    "Deckwatch has stopped, so the {wait} cannot wake you until it runs again. Check the \
                     state yourself."
                );
                Some(Outcome::new("lost", Some(wait), self.clean(text)))
            }
        };
        let outcomes = state.supervisor.outcomes().cloned().chain(losses);
        let outcomes: Vec<_> = outcomes.filter_map(unless_saved).collect();
        (!outcomes.is_empty()).then(|| Message::of_outcomes("lost".into(), outcomes, self.now()))
    }

    fn losses(&self, state: &State) -> Vec<(Option<WaitId>, Redacted)> {
        let is_open =
            |wait: &&WaitId| state.supervisor.outcomes().all(|it| it.wait.as_ref() != Some(wait));
        let waits = state.supervisor.waits().filter(is_open).map(|wait| {
            let text = format!(
                "The {wait} was lost, because Deckwatch had to restart. Its outcome is unknown and its \
                 background commands were stopped. Check the state yourself, and start again if need be."
            );
            (Some(wait.clone()), self.clean(text))
        });
        let running = self.watches.processes().into_iter().filter(|it| it.ended.is_none());
        let moved = running.filter_map(|process| state.lookout.moved.get(&process.id)).map(|command| {
            let mut text = Redacted::literal(
                "The command that went on in the background was ended, because Deckwatch had to restart: ",
            );
            text.push(command);
            (None, text)
        });
        waits.chain(moved).collect()
    }

    /// Follows the engines' changes, and keeps their status lines current.
    pub async fn follow_waits(&self) {
        let mut shown = (None, Vec::new());
        loop {
            let changed = future::or(self.watches.changed(), self.monitors.changed());
            self.sync_waits();
            self.publish();
            if self.abilities.has_user {
                let line =
                    self.attempt(Engine::Watch, || watch_core::tools::status_line(&self.watches));
                if let Some(line) = line.filter(|line| *line != shown.0) {
                    self.harness.update(Update::Status(Engine::Watch, line.clone()));
                    shown.0 = line;
                }
                let lines =
                    self.attempt(Engine::Monitor, || monitor_core::tools::widget(&self.monitors));
                if let Some(lines) =
                    Some(lines.unwrap_or_default()).filter(|lines| *lines != shown.1)
                {
                    self.harness.update(Update::Monitors(lines.clone()));
                    shown.1 = lines;
                }
            }
            let shows_age =
                shown.0.is_some() && self.watches.is_waiting(Time::ZERO) || !shown.1.is_empty();
            self.host
                .until(if shows_age { self.host.now() + STATUS_TICK } else { Time::NEVER }, changed)
                .await;
        }
    }

    /// Sends the supervisor its ticks.
    pub async fn keep_time(&self) {
        loop {
            let due = self.state.lock().supervisor.deadline();
            let moved = self.state.when(|state| state.supervisor.deadline() != due);
            if self.host.until(self.time_of(due), moved).await.is_none() {
                self.handle(Event::Tick).await;
            }
        }
    }

    /// Resolves when there are outcomes to hand over, or nothing is awaited any more.
    pub async fn hold(&self) {
        let look = |state: &State| (state.supervisor.outcomes_due(), state.supervisor.is_waiting());
        loop {
            let seen @ (due, is_waiting) = look(&self.state.lock());
            let changed = self.state.when(|state| look(state) != seen);
            if due.is_none() && !is_waiting
                || self.host.until(self.time_of(due), changed).await.is_none()
            {
                return;
            }
        }
    }

    fn time_of(&self, moment: Option<SystemTime>) -> Time {
        let (origin, then) = self.started;
        moment
            .map_or(Time::NEVER, |moment| origin + moment.duration_since(then).unwrap_or_default())
    }
}
