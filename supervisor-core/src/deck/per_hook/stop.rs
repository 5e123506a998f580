//! The hook at the end of the agent's turn.

use futures_lite::future;
use observe_core::import::GateVerdict;
use sentinel_core::{Level, Status};
use text_core::{Redacted, shell, tools};

use super::visit::Visit;
use super::{BackgroundTask, Conversation, KeptVerdicts, texts};
use crate::deck::gate::deed_of;
use crate::deck::state::HostTasks;
use crate::message::paragraphs;
use crate::{Engine, Event, Topic};

/// The gate has its own bound. This one holds even if the gate's state is lost at each hook.
const SPARE_ROUNDS: u32 = 10;

enum Cut {
    Knock,
    Deadline,
}

impl Visit<'_> {
    /// False if it has given way to another hook.
    pub(super) async fn stop(&mut self, tasks: &[BackgroundTask]) -> bool {
        let awaited = self.take_in(tasks);
        // Not every host says that a turn has begun.
        self.hooks.working();
        if awaited.is_none() && self.asks_to_run_checks().await {
            return true;
        }

        self.stored.is_judging = true;
        let written = self.locked.write(&self.stored);
        self.stored.is_judging = false;
        if let Err(error) = written {
            self.core().notify(Level::Warning, texts::no_state(&error));
            return true;
        }
        let cut = self.judge().await;
        self.stored.open.clear();
        let core = self.core();
        match cut {
            Some(Cut::Knock) => return false,
            Some(Cut::Deadline) => {
                core.with_sentinel(|session| session.interrupted());
                core.notify(Level::Warning, texts::out_of_time(self.conversation.time_limit));
                let note = core.message(texts::OUT_OF_TIME_NOTE, Topic::Unverified { check: None });
                core.feed(Event::Noted(note));
            }
            None => {}
        }
        if let Some(task) = awaited.filter(|_| core.with_sentinel(|it| it.is_owed()) == Some(true))
        {
            core.notify(Level::Info, texts::waits_for(task, |text| core.clean(text).into()));
        }

        let finish = self.hooks.finishing().await;
        self.stored.has_asked = false;
        if !(finish.goes_on
            && self.send_back(paragraphs(finish.messages.iter().map(|it| &it.text))))
        {
            self.keep_verdict();
            self.hooks.settled(false).await;
            self.conversation.forget_loops();
        }
        self.stored.turn_ended = Some(self.core().host.clock().wall());
        true
    }

    /// Gives a task that holds up the gate, if any.
    fn take_in<'t>(&mut self, tasks: &'t [BackgroundTask]) -> Option<&'t BackgroundTask> {
        self.stored.last_tasks = tasks.iter().map(|task| task.id.clone()).collect();
        let new = || tasks.iter().filter(|task| !self.stored.older_tasks.contains(&task.id));
        let is_server = |task: &BackgroundTask| task.listens && !is_check(&task.command);
        let awaited = new().find(|task| !is_server(task) && !never_ends(&task.command));
        // What has ended since the last scan may still have written.
        self.core().report_background(false);
        self.core().state.lock().host_tasks =
            HostTasks { is_any_running: new().next().is_some(), is_any_awaited: awaited.is_some() };
        awaited
    }

    async fn asks_to_run_checks(&mut self) -> bool {
        if !self.conversation.is_confined || self.stored.has_asked {
            return false;
        }
        let open: Vec<_> = self.stored.open.iter().map(|call| call.id.clone()).collect();
        for id in open {
            self.hooks.abandon_tool(&id).await;
        }
        let checks = self.core().with_sentinel(|it| it.checks_to_run()).unwrap_or_default();
        self.stored.has_asked = !checks.is_empty()
            && self.send_back(self.core().clean(texts::run_them_yourself(&checks)));
        if self.stored.has_asked {
            self.stored.open.clear();
            self.stored.turn_ended = Some(self.core().host.clock().wall());
        }
        self.stored.has_asked
    }

    /// Runs the gate, and says what has cut it short, if anything.
    async fn judge(&self) -> Option<Cut> {
        let core = self.core();
        let judged = async {
            self.hooks.stopped().await;
            None
        };
        let cut = async {
            let knock = core.host.until(self.began.deadline, self.locked.knocked(&core.host)).await;
            Some(if knock.is_some() { Cut::Knock } else { Cut::Deadline })
        };
        future::or(judged, cut).await
    }

    fn keep_verdict(&self) -> Option<()> {
        let Conversation { agent, id, settings, .. } = self.conversation;
        let outcome = self.core().state.lock().gate.outcome.take();
        let outcome = outcome
            .filter(|it| it.status != Status::NoChecks && !settings.disables(Engine::Observe))?;
        let verdict = GateVerdict {
            prompted: self.stored.prompted?,
            stopped: self.began.at,
            deed: deed_of(outcome.status, true),
            text: self.core().clean(&outcome).into(),
        };
        KeptVerdicts(settings.state_home().ok()?).add(agent, id, &verdict);
        Some(())
    }

    fn send_back(&mut self, text: Redacted) -> bool {
        let rounds = self.stored.config.load().unwrap_or_default().max_attempts;
        self.stored.times_sent_back += 1;
        if self.stored.times_sent_back > rounds.saturating_mul(2).saturating_add(SPARE_ROUNDS) {
            self.core().notify(Level::Error, texts::TOO_MANY_ROUNDS);
            return false;
        }
        self.answer.refusal = Some(text);
        true
    }
}

/// A server wakes nobody, so to wait for it would be to leave the work unchecked.
fn never_ends(script: &str) -> bool {
    shell::commands(script).is_ok_and(|commands| commands.iter().any(tools::stays))
}

/// Tests may start a server of their own, and still end.
fn is_check(script: &str) -> bool {
    let is_check = |command: &shell::SimpleCommand| {
        tools::task(command).or(tools::script_task(command)).is_some()
            || tools::of(command).is_some_and(|tool| tool.role == tools::Role::TestRunner)
    };
    shell::commands(script).is_ok_and(|commands| commands.iter().any(is_check))
}
