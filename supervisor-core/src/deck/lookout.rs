//! The lookout on the agent's shell commands, and on its watched processes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future;
use host_core::{Exit, ProcessEvent, Time};
use lookout_core::{Alarm, Config, Idle, Notice, Report, supervise, tools};
use observe_core::EngineEvent;
use sentinel_core::Level;
use text_core::Redacted;
use watch_core::{Adopted, Field, ProcessInfo, Spec, Target};

use super::core::Core;
use super::state::State;
use crate::{Call, Caller, ChosenJudge, Engine, Event, Update};

/// How much of a command's output is kept.
const KEPT_BYTES: usize = 256 * 1024;
const QUOTED_CHARS: usize = 200;
/// How long a host that ends with its agent's turn stays for a suspect command.
const LAST_WAIT: Duration = Duration::from_secs(600);

/// How a shell call's command has left it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// By itself.
    Exited(Exit),
    /// It was stopped at its deadline.
    TimedOut,
    /// The lookout stopped it. This is for the agent.
    Stopped(Redacted),
    /// It may be stuck, and goes on as a background process. This is for the agent.
    Moved(Redacted),
}

enum Next {
    Process(ProcessEvent),
    Alarm(Alarm),
}

fn is_halted(state: &State) -> bool {
    state.lookout.is_switched_off || state.off.contains_key(&Engine::Lookout)
}

impl Core {
    /// `None` while the lookout is off.
    pub async fn chosen_judge(&self) -> Option<&ChosenJudge> {
        let choose = async || {
            let chosen = self.settings.judge(&self.host).await;
            chosen
                .iter()
                .flat_map(|it| &it.warning)
                .for_each(|warning| self.notify(Level::Warning, format!("{warning}.")));
            chosen
        };
        let chosen = self.guard(Engine::Lookout, self.judge.get_or_init(choose)).await?;
        chosen.as_ref().ok().filter(|_| !is_halted(&self.state.lock()))
    }

    pub fn lookout_state(&self) -> String {
        let lookout = &self.state.lock().lookout;
        match (self.judge.get(), &lookout.displaced, &lookout.degraded) {
            (_, Some(reason), _) => format!("disabled ({reason})"),
            (Some(Err(reason)), ..) => format!("disabled ({reason})"),
            _ if lookout.is_switched_off => "off".into(),
            (None, ..) => "starting".into(),
            (Some(Ok(chosen)), _, Some(reason)) => {
                format!("degraded ({}: {reason})", chosen.judge.name())
            }
            (Some(Ok(chosen)), ..) => format!("on ({})", chosen.judge.name()),
        }
    }

    /// Gives the line that it shows.
    pub fn show_lookout(&self) -> String {
        let line = format!("lookout: {}", self.lookout_state());
        self.harness.update(Update::Status(Engine::Lookout, Some(line.clone())));
        line
    }

    /// The next alarm, or never if the lookout is off or goes off meanwhile.
    async fn alarm(&self, supervision: &mut Option<lookout_core::Supervision<'_>>) -> Alarm {
        if let Some(running) = supervision {
            let halted = async {
                self.state.when(is_halted).await;
                None
            };
            if let Some(alarm) =
                future::or(halted, self.guard(Engine::Lookout, running.next())).await
            {
                return alarm;
            }
        }
        *supervision = None;
        future::pending().await
    }

    /// Reads the command of `call` until it ends or moves. Also gives the end of its output.
    pub async fn follow(&self, call: &Call, mut running: Adopted) -> (Ending, Vec<u8>) {
        running.child = self.witness(&call.id, &running.command, running.child);
        let arguments = tools::Arguments::from_json(&call.args);
        let chosen = self.chosen_judge().await.filter(|_| arguments.lookout);
        let supervised = chosen.and_then(|chosen| {
            let mut config = Config::default();
            (config.purpose, config.redactor) = (arguments.purpose, chosen.redactor.clone());
            self.attempt(Engine::Lookout, || {
                let (feed, checks) =
                    supervise(&self.host, &*chosen.judge, &running.command, &config);
                (feed, checks.sampler(running.child.sampler()))
            })
        });
        let (feed, mut supervision) = supervised.unzip();
        let (mut output, mut ending, mut deadline) = (VecDeque::new(), None, running.deadline);
        loop {
            // The lookout goes first, so that a flood cannot starve its checks.
            let alarm = async { Next::Alarm(self.alarm(&mut supervision).await) };
            let next = future::or(alarm, async { Next::Process(running.child.next().await) });
            match self.host.until(deadline, next).await {
                None => ending = Some(Ending::TimedOut),
                Some(Next::Process(ProcessEvent::Exit(exit))) => {
                    // As in a shell, what it has put in the background stays.
                    if ending.is_none() {
                        running.child.release();
                    }
                    return (ending.unwrap_or(Ending::Exited(exit)), output.into());
                }
                Some(Next::Process(ProcessEvent::Output(stream, bytes))) => {
                    let skipped = running.child.skipped();
                    if let Some(feed) = &feed {
                        self.attempt(Engine::Lookout, || {
                            (skipped > 0).then(|| feed.skipped(skipped));
                            (!bytes.is_empty()).then(|| feed.output(stream, &bytes));
                        });
                    }
                    output.extend(bytes);
                    output.drain(..output.len().saturating_sub(KEPT_BYTES));
                    continue;
                }
                Some(Next::Alarm(Alarm::Stop(notice))) => {
                    self.cut(call, EngineEvent::Stopped, &notice);
                    ending = Some(Ending::Stopped(self.clean(notice)));
                }
                Some(Next::Alarm(Alarm::Report(Report::Suspect(notice)))) => {
                    (running.output, running.elapsed) =
                        (output.iter().copied().collect(), notice.elapsed);
                    match self.move_to_background(call, running, &notice) {
                        Ok(text) => return (Ending::Moved(text), output.into()),
                        Err(kept) => running = kept,
                    }
                    self.notify(Level::Warning, notice);
                    continue;
                }
                Some(Next::Alarm(alarm)) => {
                    let degraded = if let Alarm::Report(Report::Degraded(error)) = alarm {
                        Some(error.to_string())
                    } else {
                        None
                    };
                    self.state.lock().lookout.degraded = degraded;
                    self.show_lookout();
                    continue;
                }
            }
            match ending {
                Some(Ending::Stopped(_)) => running.child.interrupt(),
                _ => running.child.stop(),
            }
            (supervision, deadline) = (None, Time::NEVER);
        }
    }

    fn cut(&self, call: &Call, deed: EngineEvent, Notice { verdict, .. }: &Notice) {
        self.feed(Event::CallCut(call.id.clone()));
        let reason =
            verdict.reason.clone().unwrap_or_else(|| format!("judged stuck by {}", verdict.judge));
        self.trace(observe_core::Event::Engine(deed, reason));
    }

    /// Gives the text for the agent, or the command back if it has to stay.
    fn move_to_background(
        &self,
        call: &Call,
        running: Adopted,
        notice: &Notice,
    ) -> Result<Redacted, Adopted> {
        if call.caller != Caller::Model || !self.can_watch() {
            return Err(running);
        }
        let quoted = self.clean(&running.command).clip_middle(QUOTED_CHARS);
        let process = self.watches.adopt(running)?;
        self.state.update(|state| {
            state.lookout.overseen.insert(process.id);
            state.lookout.moved.insert(process.id, quoted);
            if notice.idle.is_none() {
                state.lookout.may_finish.insert(process.id);
            }
        });
        self.cut(call, EngineEvent::HandedBack, notice);
        let next_steps = match notice.idle {
            Some(Idle::Serves(_)) => watch_core::tools::goes_on_serving(&process),
            _ => watch_core::tools::handed_over(&process),
        };
        Ok(self.clean(format!("{notice}\n{next_steps}")))
    }

    /// Where the session ends with the agent's turn, that would kill a moved command which may well
    /// be healthy. So each that is still at work gets a watch for its end.
    pub fn await_moved_commands(&self) {
        if self.abilities.wakes || self.abilities.has_user {
            return;
        }
        let may_finish = std::mem::take(&mut self.state.lock().lookout.may_finish);
        let watches = self.watches.watches();
        let is_watched = |id| {
            watches.iter().any(|it| matches!(it.target, Target::Process(watched) if watched == id))
        };
        for process in self.watches.processes() {
            if may_finish.contains(&process.id)
                && process.ended.is_none()
                && !is_watched(process.id)
            {
                let success =
                    Field::new("exitCode").expect("a plain name is a valid path").equals(0);
                let spec = Spec::new(format!("The end of {}", process.id), success, LAST_WAIT);
                // Without a watch, the user is still told that the command was cut short.
                let _ = self.watches.watch(spec, Target::Process(process.id));
            }
        }
    }

    /// Tells the user of each moved command that the end of the session is about to end.
    pub fn report_commands_cut_short(&self) {
        let moved = self.state.lock().lookout.moved.clone();
        for process in self.watches.processes().iter().filter(|it| it.ended.is_none()) {
            if let Some(command) = moved.get(&process.id) {
                let text = format!(
                    "Deckwatch: the session has ended, so this command, which the lookout had moved to the background, was cut short: {command}"
                );
                self.notify(Level::Warning, text);
            }
        }
    }

    pub fn oversee_watched_processes(self: &Arc<Self>) {
        let (processes, mut state) = (self.watches.processes(), self.state.lock());
        let find = |id| processes.iter().find(|process| process.id == id);
        state.lookout.overseen.retain(|id| find(*id).is_some());
        state.lookout.moved.retain(|id, _| find(*id).is_some());
        state.lookout.may_finish.retain(|id| find(*id).is_some());
        for watch in self.watches.watches() {
            let Target::Process(id) = watch.target else { continue };
            let Some(process) = find(id).filter(|_| state.lookout.overseen.insert(id)).cloned()
            else {
                continue;
            };
            let core = self.clone();
            self.spawn(Engine::Lookout, async move {
                let warning = core.oversee(&process, watch.goal).await;
                core.state.update(|state| match warning {
                    Some(warning) => core.post(state, warning),
                    None => drop(state.lookout.overseen.remove(&id)),
                });
            });
        }
    }

    /// Reads `process` while it is watched, and gives the one warning that it may earn. It never kills.
    async fn oversee(&self, process: &ProcessInfo, goal: String) -> Option<watch_core::Notice> {
        let (chosen, mut config) = (self.chosen_judge().await?, Config::default());
        (config.purpose, config.redactor) =
            (Some(goal), self.watches.redactor_for(process.id, chosen.redactor.clone()));
        let (feed, supervision) = supervise(&self.host, &*chosen.judge, &process.command, &config);
        let unwatched = async {
            self.watches.tap(process.id, move |stream, bytes| feed.output(stream, bytes)).await;
            None
        };
        let suspected = async {
            let mut supervision = Some(supervision);
            loop {
                if let Alarm::Stop(notice) | Alarm::Report(Report::Suspect(notice)) =
                    self.alarm(&mut supervision).await
                {
                    return Some(notice);
                }
            }
        };
        let notice = future::or(unwatched, suspected).await?;
        let evidence = notice.evidence.lines().collect::<Vec<_>>().join("\n");
        Some(watch_core::tools::suspected(
            process,
            &notice.verdict.reason.unwrap_or_default(),
            &evidence,
        ))
    }
}
