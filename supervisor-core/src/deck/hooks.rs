//! The calls that a host makes as its agent works.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use host_core::{Role, ToolSpec};
use sentinel_core::{Level, Writes};
use serde_json::{Value, json};
use text_core::{Redacted, shell, tools};
use watch_core::Adopted;

use super::core::Core;
use super::{Ending, ToolResult};
use crate::message::paragraphs;
use crate::{Call, Caller, Effect, Engine, Event, Message, Step, WaitId};

pub(super) const SAVED_VERSION: u32 = 1;

/// The five engines, for a host that runs its tools and its loop itself. Clones share them.
///
/// | When | Call |
/// |---|---|
/// | the user sends a prompt | [`prompt`](Self::prompt) |
/// | the agent starts or goes on | [`working`](Self::working) |
/// | a tool is about to run | [`before_tool`](Self::before_tool) |
/// | it is one of [`tools`](Self::tools) | [`call`](Self::call) |
/// | it has started a shell command | [`follow`](Self::follow) |
/// | it has ended | [`after_tool`](Self::after_tool), then [`answered`](Self::answered) |
/// | the agent ends its turn | [`stopped`](Self::stopped), then [`finishing`](Self::finishing) |
/// | the user types a prompt meanwhile | [`typed`](Self::typed) |
/// | it is not going on, or was aborted | [`settled`](Self::settled) |
/// | the conversation ends | [`shutdown`](Self::shutdown) |
///
/// Calls may overlap, repeat or go missing. Dropping a future stops its work.
#[derive(Clone)]
pub struct Hooks(pub(super) Arc<Core>);

/// What the agent is to read as a turn begins. It displays as all of that.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    /// Sections of the system prompt.
    pub guidance: Vec<(Engine, Redacted)>,
    /// What has happened since its last turn, such as a rewind.
    pub notes: Vec<Message>,
}

/// What follows the agent's turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finish {
    /// To add to the conversation.
    pub messages: Vec<Message>,
    /// Whether the agent goes on with them.
    pub goes_on: bool,
    /// Whether, instead, something will wake it.
    pub waits: bool,
}

impl Hooks {
    /// The tools to register.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.0
            .tools
            .iter()
            .filter(|(engine, _)| self.is_on(*engine))
            .map(|(_, spec)| spec.clone())
            .collect()
    }

    /// The user has sent a prompt.
    pub async fn prompt(&self, text: &str) -> Turn {
        let notes = self.note_prompt();
        self.0.begin_run(Some(text)).await;
        Turn { notes, ..self.guidance().await }
    }

    /// The same for one that was queued behind a run, and so keeps its checks. Gives the notes.
    pub fn follow_up(&self, text: &str) -> Vec<Message> {
        let notes = self.note_prompt();
        if let Some((engine, session)) =
            self.0.files.as_ref().filter(|_| self.0.state.lock().gate.has_begun)
        {
            self.0.attempt(*engine, || session.prompt(text));
        }
        notes
    }

    pub(super) fn note_prompt(&self) -> Vec<Message> {
        let core = &self.0;
        core.sync_waits();
        core.report_background(false);
        core.state.lock().has_prompted = true;
        core.state.lock().older_processes =
            core.watches.processes().iter().map(|it| it.id).collect();
        let told = |effect| if let Effect::Tell(message) = effect { Some(message) } else { None };
        core.feed(Event::Prompt).into_iter().filter_map(told).collect()
    }

    /// The rules for a turn that no prompt began, such as after a wake-up.
    pub async fn guidance(&self) -> Turn {
        let core = &self.0;
        core.begin_run(None).await;
        let is_withheld = core.withheld().await.is_some();
        core.state.lock().is_shell_withheld = is_withheld;
        let can_monitor = core.is_on(Engine::Monitor) && core.harness.has_tool("monitor_start");
        let sections = [
            (
                Engine::Watch,
                core.can_watch().then(|| Redacted::literal(watch_core::tools::GUIDANCE)),
            ),
            (
                Engine::Monitor,
                can_monitor.then(|| Redacted::literal(monitor_core::tools::GUIDANCE)),
            ),
            (Engine::Sentinel, core.gate_guidance().map(|text| core.clean(text))),
        ];
        let guidance =
            sections.into_iter().filter_map(|(engine, text)| Some((engine, text?))).collect();
        Turn { guidance, notes: Vec::new() }
    }

    /// The agent is at work.
    pub fn working(&self) {
        self.0.feed(Event::Working);
    }

    /// Saves the files that `call` may write, or gives the error to answer it with instead.
    pub async fn before_tool(&self, call: &Call) -> Result<(), Redacted> {
        let (core, role) = (&self.0, self.0.role(call));
        if let (Role::Shell { command, .. }, Caller::Model) = (&role, call.caller)
            && core.attempt(Engine::Observe, || observe_core::may_write(&core.folder, command))
                == Some(true)
        {
            core.state.lock().writing_calls.insert(call.id.clone(), false);
        }
        core.announce(call).await;
        let began = Event::CallBegan {
            id: call.id.clone(),
            role,
            caller: call.caller,
            can_watch: core.can_wait() && !call.is_background,
        };
        core.handle(began).await.block.map_or(Ok(()), Err)
    }

    /// Runs one of the engines' tools; `None` if `call` is of another.
    pub async fn call(&self, call: &Call) -> Option<ToolResult> {
        self.0.call_tool(call).await
    }

    /// Reads the `running` command of a shell `call` under the lookout's eye.
    pub async fn follow(&self, call: &Call, running: Adopted) -> Ending {
        self.0.follow(call, running).await.0
    }

    /// Records what `call` has written, and gives the hints to append to its result.
    pub async fn after_tool(&self, call: &Call, succeeded: bool) -> Vec<Message> {
        let core = &self.0;
        // The deck that saw it begin is gone.
        let is_unseen = core.state.update(|state| !state.gate.has_begun && !state.gate.is_restored);
        if Writes::of_role(core.role(call)).is_some() {
            core.begin_run(None).await;
            is_unseen.then(|| core.with_sentinel(|session| session.owe()));
        }
        core.handle(Event::CallEnded { id: call.id.clone(), succeeded }).await.messages
    }

    /// Looks for a loop, given each `result` once and without any hints. Append what it gives.
    pub fn answered(&self, call: &Call, result: Result<&str, &str>) -> Option<Message> {
        let (core, role) = (&self.0, self.0.role(call));
        if call.caller != Caller::Model || core.state.lock().lookout.is_switched_off {
            return None;
        }
        let step = core.attempt(Engine::Lookout, || step_of(call, &role, result, &core.folder))?;
        let told = |effect| if let Effect::Tell(message) = effect { Some(message) } else { None };
        core.feed(Event::Answered(step)).into_iter().find_map(told)
    }

    /// The call `id` has no result to append to, as when it was blocked. Nothing happens if it has ended.
    pub async fn abandon_tool(&self, id: &str) {
        self.0.feed(Event::CallCut(id.to_owned()));
        if let Some((engine, session)) = &self.0.files {
            self.0.guard(*engine, session.abandon_tool(id)).await;
        }
    }

    /// The agent has ended its turn, so this runs the gate. Drop the future if the user aborts.
    pub async fn stopped(&self) {
        self.0.attempt(Engine::Watch, || self.0.await_moved_commands());
        self.0.sync_waits();
        self.0.handle(Event::Stopped).await;
    }

    /// The user has typed a prompt while the agent is busy. This ends a running gate, which stays owed.
    pub fn typed(&self) {
        self.0.cancel_checks();
    }

    /// Says whether the agent goes on.
    pub async fn finishing(&self) -> Finish {
        // This may be the last chance to tell of what has happened while no deck ran.
        if !self.0.abilities.wakes {
            self.0.caught_up().await;
        }
        self.confirm_deliveries().await;
        let reaction = self.0.handle(Event::Finishing).await;
        Finish { messages: reaction.messages, goes_on: reaction.goes_on, waits: reaction.waits }
    }

    /// For a host that cannot wake its agent: resolves when a [`Finish`] that waits has more to say.
    pub async fn wait(&self) {
        let waits: Vec<_> =
            self.0.state.lock().supervisor.waits().map(ToString::to_string).collect();
        if !waits.is_empty() {
            self.0.notify(Level::Info, format!("Deckwatch: waiting for {}.", waits.join(", ")));
        }
        self.0.hold().await;
    }

    /// The agent is idle. This completes the run's checkpoint.
    pub async fn settled(&self, aborted: bool) {
        if std::mem::take(&mut self.0.state.lock().gate.is_judging) && aborted {
            self.0.with_sentinel(|session| session.interrupted());
        }
        self.confirm_deliveries().await;
        self.0.handle(Event::Settled { aborted }).await;
    }

    /// The conversation now holds the message with this [`delivery`](crate::Topic::Outcomes).
    pub fn received(&self, delivery: &str) {
        self.0.feed(Event::Received(delivery.to_owned()));
    }

    async fn confirm_deliveries(&self) {
        let unconfirmed = self.0.state.lock().supervisor.unconfirmed();
        for delivery in unconfirmed {
            let has_arrived = self.0.harness.has_received(&delivery).await;
            self.0.feed(if has_arrived {
                Event::Received(delivery)
            } else {
                Event::Lost(delivery)
            });
        }
        self.0.forget_delivered().await;
    }

    /// The user has moved to another branch of the conversation, which ends the monitors, and resumes
    /// the waits that were saved on that branch.
    pub fn switched_branch(&self) {
        self.0.attempt(Engine::Monitor, || self.0.monitors.interrupt("branch switch"));
        self.0.sync_waits();
        self.0.feed(Event::BranchSwitched);
        self.0.state.update(|state| state.saved.rescans += 1);
    }

    /// Takes the stored [`Journal`](crate::Update::Journal) of an earlier life of this conversation.
    /// Call it before the driver runs.
    pub fn recall_monitors(&self, entries: &[Value]) {
        let mut lost =
            self.0.attempt(Engine::Monitor, || self.0.monitors.recall(entries)).unwrap_or_default();
        let saved = self.0.state.lock().saved.found.clone();
        lost.retain(|id| !saved.contains(&WaitId(Engine::Monitor, id.to_string())));
        if !lost.is_empty() {
            let ids: Vec<_> = lost.iter().map(ToString::to_string).collect();
            self.0.notify(
                Level::Warning,
                format!("Interrupted, and not restarted: monitor {}.", ids.join(", ")),
            );
        }
    }

    /// Tells the user why the agent's shell tool is not the supervised one, or that it is again.
    pub fn displace_lookout(&self, reason: Option<String>) {
        let before = std::mem::replace(&mut self.0.state.lock().lookout.displaced, reason.clone());
        if before != reason && self.is_on(Engine::Lookout) {
            let line = self.0.show_lookout();
            reason.inspect(|_| self.0.notify(Level::Warning, line));
        }
    }

    /// Runs one of the [`commands`](Engine::commands) for the user. Its answer comes as notices.
    pub async fn command(&self, name: &str, args: &str) {
        self.0.run_command(name, args.trim()).await;
    }

    /// Whether `engine` is running.
    pub fn is_on(&self, engine: Engine) -> bool {
        self.0.is_on(engine)
    }

    /// The state of `engine`, in a few words.
    pub fn state(&self, engine: Engine) -> String {
        let core = &self.0;
        let state = core.attempt(engine, || match engine {
            Engine::Lookout => Some(core.lookout_state()),
            Engine::Watch => {
                watch_core::tools::status_line(&core.watches).map(|line| format!("on ({line})"))
            }
            Engine::Monitor => Some(core.monitors.running().len())
                .filter(|count| *count > 0)
                .map(|count| format!("on ({count} running)")),
            Engine::Sentinel => {
                core.state.lock().gate.standing.as_ref().map(|standing| format!("on; {standing}"))
            }
            Engine::Observe => None,
        });
        state
            .unwrap_or_else(|| core.state.lock().off.get(&engine).cloned())
            .unwrap_or_else(|| "on".into())
    }

    /// Whether the gate has given up on a check that has not passed since.
    pub fn has_given_up(&self) -> bool {
        self.0.state.lock().supervisor.has_given_up()
    }

    /// Does the host's own `work` for `engine`, unless that is off. A panic turns it off.
    pub async fn guard<T>(&self, engine: Engine, work: impl Future<Output = T>) -> Option<T> {
        self.0.guard(engine, work).await
    }

    /// For [`Builder::resume`](crate::Builder::resume). It holds the checks' commands, so store it
    /// where only the user can read and write.
    pub async fn save(&self) -> Value {
        let core = &self.0;
        core.sync_waits();
        let mut saved =
            json!({"version": SAVED_VERSION, "supervisor": core.state.lock().supervisor.save()});
        if let Some(session) = core.sentinel() {
            saved["sentinel"] = core.guard(Engine::Sentinel, session.save()).await.into();
        }
        saved
    }

    /// The conversation will never be resumed, so its waits need not stay on disk.
    pub fn discard_waits(&self) {
        self.0.discard_saved();
    }

    /// Completes the checkpoint, ends every process and monitor, and then the driver. The waits of a
    /// [named](crate::Builder::session) conversation stay saved.
    pub async fn shutdown(&self) {
        let core = &self.0;
        core.sync_waits();
        core.publish();
        core.release_saved();
        if !core.state.lock().supervisor.is_idle() {
            core.close_run().await;
        }
        core.publish();
        core.attempt(Engine::Watch, || core.report_commands_cut_short());
        core.guard(Engine::Monitor, core.monitors.shutdown()).await;
        core.sync_waits();
        core.guard(Engine::Watch, core.watches.shutdown()).await;
        core.tasks.close();
        core.state.update(|state| state.is_closed = true);
    }
}

pub(super) fn step_of(call: &Call, role: &Role, result: Result<&str, &str>, folder: &Path) -> Step {
    let may_write = match role {
        Role::Shell { command, .. } => {
            !only_reads(command) && observe_core::may_write(folder, command)
        }
        role => matches!(role, Role::Edit(_)) && result.is_ok(),
    };
    Step::new(&call.tool, &call.args, role, result, may_write)
}

/// Whether `script` is sure to write no file.
pub(super) fn only_reads(script: &str) -> bool {
    shell::commands(script).is_ok_and(|commands| commands.iter().all(tools::only_reads))
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(Engine::ALL.map(|engine| (engine, self.state(engine)))).finish()
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = self.guidance.iter().map(|(_, text)| text);
        paragraphs(rules.chain(self.notes.iter().map(|note| &note.text))).fmt(f)
    }
}
