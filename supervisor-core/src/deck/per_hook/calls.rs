//! The hooks around a tool call.

use futures_lite::future;
use host_core::{Exit, Role};
use sentinel_core::{Project, Writes};
use text_core::{Redacted, Rule, shell};

use super::file::OpenCall;
use super::visit::Visit;
use super::{Ran, texts};
use crate::{Call, Engine};

/// How many ended calls are remembered, to know a repeat.
const MAX_ENDED: usize = 200;
/// From the lookout's 123 on, an exit status says that something else has ended the command.
const FIRST_FOREIGN_STATUS: i32 = 123;

impl Visit<'_> {
    pub(super) async fn before(&mut self, call: &Call, replaces: Option<&str>) {
        if self.conversation.work_tree.is_some() && self.stored.sentinel.is_null() {
            self.core().begin_run(Some(texts::IN_A_WORK_TREE)).await;
        }
        let role = self.core().role(call);
        let is_edit = matches!(role, Role::Edit(_));
        if may_send_a_prompt(&role) && speaks_for_the_user(call) {
            self.answer.refusal = Some(Redacted::literal(texts::FOR_THE_USER));
            return;
        }
        if matches!(&role, Role::Shell { command, .. } if self.is_verify(command))
            && self.is_in_project(call)
        {
            self.core().begin_run(None).await;
            self.core().with_sentinel(|session| session.announce_all(&call.id));
        }
        self.answer.refusal = self.hooks.before_tool(call).await.err();
        if self.answer.refusal.is_none() {
            self.stored.open.push(OpenCall { id: call.id.clone(), is_edit });
        }
        if let Some(id) = replaces {
            self.close(id).await;
        }
    }

    fn is_verify(&self, script: &str) -> bool {
        let rest = script.trim().strip_prefix(self.conversation.program());
        rest.is_some_and(|rest| [" verify", " verify 2>&1"].contains(&rest))
    }

    /// In a project below this one, `verify` runs that project's checks.
    fn is_in_project(&self, call: &Call) -> bool {
        let settings = &self.conversation.settings;
        let folder = call.folder.as_ref().unwrap_or(&self.stored.folder);
        let find = |state| Project::find(folder, state, settings.home().as_deref()).ok();
        settings.state_home().ok().and_then(find).is_some_and(|it| it.root() == self.stored.root)
    }

    pub(super) async fn after(&mut self, call: &Call, succeeded: bool, ran: Option<&Ran>) {
        let is_repeat = self.stored.ended.contains(&call.id);
        if !is_repeat {
            self.open_if_missed(call).await;
            self.close_edits_before(&call.id).await;
            self.stored.open.retain(|open| open.id != call.id);
            self.stored.ended.drain(..self.stored.ended.len().saturating_sub(MAX_ENDED - 1));
            self.stored.ended.push_back(call.id.clone());
            ran.inspect(|ran| self.witness(&call.id, ran));
        }
        let core = &self.hooks.0;
        core.state.lock().host_tasks.is_any_running |= call.is_background && succeeded;
        if self.conversation.is_confined {
            core.with_sentinel(|session| session.put_off_hints());
        }

        let hints = async {
            match core.sentinel().filter(|_| is_repeat) {
                // This hook may have driven away the one that it repeats.
                Some(session) => {
                    let hint = core.guard(Engine::Sentinel, session.late_hint()).await.flatten();
                    Vec::from_iter(hint.map(|hint| core.clean(hint.text)))
                }
                None => self
                    .hooks
                    .after_tool(call, succeeded)
                    .await
                    .into_iter()
                    .map(|it| it.text)
                    .collect(),
            }
        };
        let give_way = async {
            core.host.until(self.began.deadline, self.locked.knocked(&core.host)).await;
            core.with_sentinel(|session| session.put_off_hints());
            future::pending().await
        };
        self.answer.context = future::or(hints, give_way).await;
        let has_changed = core.state.lock().gate.has_changed;
        has_changed.inspect(|has_changed| self.conversation.scanned(*has_changed));
    }

    async fn open_if_missed(&self, call: &Call) {
        let core = self.core();
        let is_missed = self.stored.open.iter().all(|open| open.id != call.id);
        if let Some(writes) = Writes::of_role(core.role(call)).filter(|_| is_missed) {
            core.begin_run(None).await;
            self.hooks.working();
            core.with_sentinel(|session| session.missed_tool(&call.id, writes));
        }
    }

    /// An edit takes no time, so an earlier one that is still open has failed without a hook. If its
    /// hook does come, it counts as a call whose beginning was missed.
    async fn close_edits_before(&mut self, id: &str) {
        let earlier = self.stored.open.iter().take_while(|open| open.id != id);
        let edits: Vec<_> = earlier.filter(|open| open.is_edit).map(|it| it.id.clone()).collect();
        for id in edits {
            self.close(&id).await;
        }
    }

    pub(super) async fn over(&mut self, calls: &[Call]) {
        // A call that the user has denied changed nothing, but they may have while they were asked.
        self.core().with_sentinel(|session| session.doubt_open_calls());
        for call in calls {
            self.close(&call.id).await;
        }
    }

    async fn close(&mut self, id: &str) {
        self.stored.open.retain(|open| open.id != id);
        self.hooks.abandon_tool(id).await;
    }

    pub(super) fn wake_up(&mut self, ended: Option<&(String, Ran)>) {
        self.hooks.working();
        ended.inspect(|(id, ran)| self.witness(id, ran));
    }

    fn witness(&self, id: &str, Ran { code, output }: &Ran) {
        if (0..FIRST_FOREIGN_STATUS).contains(code) {
            let output = output.clone().into_bytes();
            self.core().with_sentinel(|session| session.ran(id, Exit::Code(*code), output));
        }
    }
}

/// A commit message or a search may well mention a command of the user's.
fn may_send_a_prompt(role: &Role) -> bool {
    let is_harmless =
        |it: &shell::SimpleCommand| ["cd", "git", "grep", "rg"].contains(&it.program());
    match role {
        Role::Edit(_) => false,
        Role::Shell { command, .. } => {
            !shell::commands(command).is_ok_and(|commands| commands.iter().all(is_harmless))
        }
        _ => true,
    }
}

/// Some tools send a prompt, now or later, and a hook cannot tell that from the user's own.
fn speaks_for_the_user(call: &Call) -> bool {
    static COMMAND: Rule = Rule::any(&[r":sentinel +(approve|accept|skip|off|rewind)\b"]);
    let args = call.args.to_string();
    args.contains(":sentinel") && COMMAND.is_match(&args)
}
