//! The commands that a host may offer its user.

use sentinel_core::{Level, Session, Status, VerifyError, Workspace, tools};

use super::core::Core;
use super::permission::USER_THINKS;
use crate::Engine;

const SENTINEL_USAGE: &str = "status, checks, verify [step], accept [step], known [clear], skip, off, on, cancel, approve, diff [id], rewind [id] [--path P…] [--merge] [--force]";

pub(super) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A command for [`Hooks::command`](crate::Hooks::command).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UserCommand {
    /// Without the host's prefix.
    pub name: &'static str,
    /// One line, with its arguments.
    pub description: String,
}

impl Engine {
    /// The commands that it gives the user.
    pub fn commands(self) -> Vec<UserCommand> {
        let command =
            |name, description: &str| UserCommand { name, description: description.into() };
        match self {
            Self::Lookout => vec![command(
                "lookout",
                "Show the lookout's state, or turn it on or off: status, on, off",
            )],
            Self::Watch => {
                vec![command("watches", "List the watches and background processes, and end one")]
            }
            Self::Monitor => vec![
                command("monitor_status", "Show the monitors, or one: [id]"),
                command("monitor_cancel", "Stop a monitor: [id|all]"),
            ],
            Self::Sentinel => {
                vec![command("sentinel", &format!("Checks and checkpoints: {SENTINEL_USAGE}"))]
            }
            Self::Observe => Vec::new(),
        }
    }
}

impl Core {
    pub async fn run_command(&self, name: &str, args: &str) {
        let has_it = |engine: &Engine| engine.commands().iter().any(|command| command.name == name);
        let Some(engine) = Engine::ALL.into_iter().find(has_it) else {
            return self.notify(Level::Warning, format!("Deckwatch has no command \"{name}\"."));
        };
        let run = async {
            match (name, self.sentinel()) {
                ("lookout", _) => self.switch_lookout(args),
                ("watches", _) => self.end_a_watch().await,
                ("monitor_status", _) => self
                    .notify(Level::Info, monitor_core::tools::status_command(&self.monitors, args)),
                ("monitor_cancel", _) => self
                    .notify(Level::Info, monitor_core::tools::cancel_command(&self.monitors, args)),
                (_, Some(session)) => {
                    if let Err(error) = self.sentinel_command(session, args).await {
                        self.notify(Level::Error, format!("Sentinel: {error}"));
                    }
                }
                (_, None) => {}
            }
        };
        if self.guard(engine, run).await.is_none() {
            self.notify(Level::Warning, self.why_off(engine));
        }
        self.sync_waits();
        self.publish();
    }

    fn switch_lookout(&self, args: &str) {
        match args.to_lowercase().as_str() {
            "" | "status" => {}
            word @ ("on" | "off") => {
                self.state.update(|state| state.lookout.is_switched_off = word == "off")
            }
            _ => {
                let name = self.command_named("lookout").unwrap_or_default();
                return self.notify(
                    Level::Warning,
                    format!("Usage: {name} status, {name} on or {name} off"),
                );
            }
        }
        self.notify(Level::Info, self.show_lookout());
    }

    async fn end_a_watch(&self) {
        use watch_core::tools::{Request, perform};
        let (now, watches, processes) =
            (self.host.now(), self.watches.watches(), self.watches.processes());
        let cancels = watches
            .iter()
            .map(|it| (format!("Cancel {}", it.summary(now)), Request::WatchCancel(it.id)));
        let running = processes.iter().filter(|it| it.ended.is_none());
        let kills = running.map(|it| (format!("Kill {it}"), Request::ProcessKill(it.id)));
        let (options, mut requests): (Vec<_>, Vec<_>) = cancels.chain(kills).unzip();
        if options.is_empty() {
            return self.notify(Level::Info, "No watches or background processes.");
        }
        if let Some(chosen) = self.choose("Watches and processes", &options).await {
            let reply = perform(&self.watches, requests.swap_remove(chosen)).await;
            self.notify(
                Level::Info,
                reply.map_or_else(|error| error.to_string(), |reply| reply.text),
            );
        }
    }

    async fn sentinel_command(&self, session: &Session<dyn Workspace>, args: &str) -> Result {
        let (verb, rest) = args.split_once(char::is_whitespace).unwrap_or((args, ""));
        let rest = Some(rest.trim()).filter(|rest| !rest.is_empty());
        if verb == "approve" {
            session.workspace().set_consent(true)?;
        }
        let is_between_runs = self.state.update(|state| {
            if matches!(verb, "approve" | "verify" | "accept") {
                // The user may think again about a no.
                state.gate.permission.take_if(|(_, answer)| *answer != Some(true));
            }
            // A run, and the gate that it still owes, keep the checks that it began with.
            !state.gate.has_begun || state.supervisor.is_idle() && !session.is_owed()
        });
        if verb == "approve"
            || is_between_runs && !matches!(verb, "diff" | "rewind" | "cancel" | "skip" | "off")
        {
            self.configure().await;
        }
        match (verb, rest) {
            ("" | "status" | "checks" | "approve", None) => {
                session.refresh().await;
                self.notify(Level::Info, session.status(verb == "checks"));
            }
            ("verify" | "accept", step) => self.run_checks(session, step, verb == "accept").await?,
            ("known", None) => self.notify(Level::Info, tools::known(&session.known())),
            ("known", Some("clear" | "--clear")) => {
                session.forget_known()?;
                self.notify(Level::Info, tools::known(&session.known()));
            }
            ("cancel", None) => {
                if self.state.lock().gate.is_judging {
                    session.interrupted();
                }
                self.cancel_checks();
            }
            ("skip", None) => {
                session.skip();
                self.cancel_checks();
                self.notify(Level::Info, "Sentinel: the checks are skipped once. The next change is checked together with these.");
            }
            ("on", None) => self.switch_gate(session, true),
            ("off", None) => self.switch_gate(session, false),
            #[cfg(all(feature = "disk", unix))]
            ("diff", rest) => self.diff(session, rest.unwrap_or_default()).await?,
            #[cfg(all(feature = "disk", unix))]
            ("rewind", rest) => self.rewind(session, rest.unwrap_or_default()).await?,
            _ => return Err(format!("expected one of: {SENTINEL_USAGE}").into()),
        }
        Ok(())
    }

    async fn run_checks(
        &self,
        session: &Session<dyn Workspace>,
        step: Option<&str>,
        accepts: bool,
    ) -> Result {
        let confirm = async |failures: String| {
            let text = self.clean(failures);
            !self.abilities.has_user
                || self.confirm("Accept these failures?", &text, USER_THINKS).await == Some(true)
        };
        let run = async {
            if accepts {
                session.accept_if(step, confirm).await
            } else {
                session.verify(step).await
            }
        };
        let outcome = match self.unless_cancelled(run).await.ok_or("the checks were cancelled")? {
            Err(declined @ VerifyError::Declined) => {
                self.notify(Level::Info, format!("Sentinel: {declined}"));
                return Ok(());
            }
            found => found?,
        };
        let level = match outcome.status {
            Status::Passed | Status::KnownFailures if outcome.caveats.is_empty() => Level::Info,
            Status::Failed => Level::Error,
            _ => Level::Warning,
        };
        self.notify(level, format!("Sentinel: {outcome}"));
        Ok(())
    }

    fn switch_gate(&self, session: &Session<dyn Workspace>, is_on: bool) {
        self.state.lock().gate.is_switched_off = !is_on;
        session.switch(is_on);
        if is_on {
            return self.notify(Level::Info, "Sentinel: the checks are on.");
        }
        self.cancel_checks();
        self.notify(
            Level::Info,
            "Sentinel: the checks are off for this session. Checkpoints go on.",
        );
    }
}
