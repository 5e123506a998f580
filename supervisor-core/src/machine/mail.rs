//! What the agent waits for, and the outcomes on their way to it.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Engine, Message, Outcome, WaitId};

/// How long the first outcome waits for others to travel with.
const WINDOW: Duration = Duration::from_secs(2);
/// How many outcomes are remembered, to know a repeat.
const MAX_SEEN: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mail {
    /// From their start until the agent has their outcome.
    waits: Vec<Wait>,
    letters: Vec<Letter>,
    seen: VecDeque<String>,
    posted: u64,
    deliveries: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wait {
    id: WaitId,
    is_since_prompt: bool,
    runs_commands: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Letter {
    outcome: Outcome,
    posted: SystemTime,
    route: Route,
    sent_in: Option<String>,
    /// The message in which an earlier supervisor sent it.
    sent_earlier_in: Option<String>,
}

/// How an outcome reaches the agent. One that is lost takes the next route, so none is tried for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Route {
    /// It joins the run that is about to end.
    Join,
    Wake,
    /// It enters the conversation and starts no turn.
    Show,
}

impl Mail {
    pub fn prompt(&mut self) {
        self.waits.iter_mut().for_each(|wait| wait.is_since_prompt = false);
    }

    pub fn set_running(&mut self, running: Vec<(WaitId, bool)>) {
        let has_outcome =
            |id: &WaitId| self.letters.iter().any(|it| it.outcome.wait.as_ref() == Some(id));
        self.waits.retain(|wait| running.iter().any(|it| it.0 == wait.id) || has_outcome(&wait.id));
        running.into_iter().for_each(|(id, runs_commands)| self.open(id, runs_commands));
    }

    pub fn outlasted(&mut self, id: &WaitId) {
        self.waits
            .iter_mut()
            .filter(|wait| wait.id == *id)
            .for_each(|it| it.is_since_prompt = false);
    }

    /// With the time, since a saved outcome keeps its id.
    pub fn next_id(&self, now: SystemTime) -> String {
        let mut ids =
            (self.posted..).map(|serial| format!("{}-{serial}", host_core::epoch_millis(now)));
        ids.find(|id| !self.seen.contains(id)).unwrap_or_default()
    }

    pub fn post(&mut self, now: SystemTime, outcome: Outcome, sent_earlier_in: Option<String>) {
        if self.seen.contains(&outcome.id) {
            return;
        }
        self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN - 1));
        self.posted += 1;
        self.seen.push_back(outcome.id.clone());
        // It may have ended before anyone saw it run.
        outcome.wait.iter().for_each(|id| self.open(id.clone(), true));
        self.letters.push(Letter {
            outcome,
            posted: now,
            route: Route::Join,
            sent_in: None,
            sent_earlier_in,
        });
    }

    fn open(&mut self, id: WaitId, runs_commands: bool) {
        if self.waits.iter().all(|wait| wait.id != id) {
            self.waits.push(Wait { id, is_since_prompt: true, runs_commands });
        }
    }

    pub fn waits(&self) -> impl Iterator<Item = &WaitId> {
        self.waits.iter().map(|wait| &wait.id)
    }

    pub fn is_waiting(&self) -> bool {
        self.waits.iter().any(|wait| wait.is_since_prompt)
    }

    pub fn runs_commands(&self) -> bool {
        self.waits.iter().any(|wait| wait.runs_commands)
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.letters.iter().map(|letter| &letter.outcome)
    }

    pub fn letters(&self) -> impl Iterator<Item = (&Outcome, Option<&String>)> {
        self.letters
            .iter()
            .map(|it| (&it.outcome, it.sent_in.as_ref().or(it.sent_earlier_in.as_ref())))
    }

    pub fn unconfirmed(&self) -> impl Iterator<Item = &String> {
        self.letters.iter().filter_map(|letter| letter.sent_in.as_ref())
    }

    /// The most forthright route of an unsent outcome, and when the oldest is due.
    pub fn due(&self) -> Option<(Route, SystemTime)> {
        let unsent = || self.letters.iter().filter(|letter| letter.sent_in.is_none());
        Some((unsent().map(|letter| letter.route).min()?, unsent().next()?.posted + WINDOW))
    }

    /// All unsent outcomes in one message, since each message costs the agent a turn.
    pub fn send(&mut self, now: SystemTime, route: Route) -> Message {
        self.deliveries += 1;
        let delivery = format!("{}-{}", host_core::epoch_millis(now), self.deliveries);
        let mut outcomes = Vec::new();
        for letter in self.letters.iter_mut().filter(|letter| letter.sent_in.is_none()) {
            (letter.sent_in, letter.route) = (Some(delivery.clone()), letter.route.max(route));
            outcomes.push(letter.outcome.clone());
        }
        if route == Route::Join {
            self.end_waits(&outcomes);
        }
        Message::of_outcomes(delivery, outcomes, now)
    }

    pub fn received(&mut self, delivery: &str) {
        let arrived = self.letters.extract_if(.., |letter| {
            [&letter.sent_in, &letter.sent_earlier_in]
                .iter()
                .any(|it| it.as_deref() == Some(delivery))
        });
        let outcomes: Vec<_> = arrived.map(|letter| letter.outcome).collect();
        self.end_waits(&outcomes);
    }

    /// `reroute` gives the next route after the one that was tried.
    pub fn take_back(&mut self, delivery: &str, reroute: impl Fn(Route) -> Route) {
        for letter in self.letters.iter_mut().filter(|it| it.sent_in.as_deref() == Some(delivery)) {
            (letter.sent_in, letter.route) = (None, reroute(letter.route));
        }
    }

    /// The user has interrupted the agent, and must not see it start again by itself.
    pub fn only_show(&mut self) {
        self.letters.iter_mut().for_each(|letter| letter.route = Route::Show);
    }

    /// A monitor belongs to the branch of the conversation that started it.
    pub fn drop_monitors(&mut self) {
        let is_monitor = |wait: &WaitId| wait.0 == Engine::Monitor;
        self.letters.retain(|letter| !letter.outcome.wait.as_ref().is_some_and(is_monitor));
        self.waits.retain(|wait| !is_monitor(&wait.id));
    }

    fn end_waits(&mut self, outcomes: &[Outcome]) {
        self.waits.retain(|wait| outcomes.iter().all(|it| it.wait.as_ref() != Some(&wait.id)));
    }
}
