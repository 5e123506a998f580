//! The `/sentinel` command.

use sentinel_core::checkpoint::{CheckpointId, Rewind};
use sentinel_core::{Status, tools};
use serde_json::json;

use super::binding::{NAME, Sentinel};
use crate::binding::Deed;
use crate::protocol::{Action, Delivery, Level, Message};

pub(super) const USAGE: &str =
    "status, checks, verify [step], accept [step], cancel, approve, rewind [id] [--force]";

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

impl Sentinel {
    pub async fn run_command(&self, args: &str) -> Result {
        let (verb, rest) = args.split_once(char::is_whitespace).unwrap_or((args, ""));
        let rest = Some(rest.trim()).filter(|rest| !rest.is_empty());
        if verb == "approve" {
            self.session.workspace().project().set_consent(true)?;
        }
        if matches!(verb, "approve" | "verify" | "accept") {
            self.permission.forget_refusal();
        }
        // A run, and the gate that it still owes, keep the checks that it began with.
        let settled = !self.begun.get() || !self.busy.get() && !self.session.is_owed();
        if verb == "approve" || (settled && !matches!(verb, "rewind" | "cancel")) {
            self.configure().await;
        }
        match (verb, rest) {
            ("" | "status" | "checks" | "approve", None) => {
                self.session.refresh().await;
                self.context.notify(Level::Info, self.session.status(verb == "checks"));
            }
            ("verify" | "accept", step) => self.verify(step, verb == "accept").await?,
            ("cancel", None) => self.cancel.notify_waiters(),
            ("rewind", rest) => self.rewind(rest.unwrap_or("")).await?,
            _ => return Err(format!("expected one of: {USAGE}").into()),
        }
        Ok(())
    }

    async fn verify(&self, step: Option<&str>, accept: bool) -> Result {
        let run = async {
            if accept { self.session.accept(step).await } else { self.session.verify(step).await }
        };
        let outcome = self.unless_cancelled(run).await.ok_or("the checks were cancelled")??;
        self.announce(&outcome, step.is_none());
        let level = match outcome.status {
            Status::Passed | Status::KnownFailures if outcome.caveats.is_empty() => Level::Info,
            Status::Failed => Level::Error,
            _ => Level::Warning,
        };
        self.context.notify(level, format!("Sentinel: {outcome}"));
        Ok(())
    }

    async fn rewind(&self, args: &str) -> Result {
        let mut request = Rewind::newest();
        for word in args.split_whitespace() {
            match word {
                "--force" => request.force = true,
                id if request.id.is_none() => request.id = Some(id.parse()?),
                _ => return Err("expected: rewind [id] [--force]".into()),
            }
        }
        if request.id.is_none() {
            request.id = self.pick().await?;
            if request.id.is_none() || !self.confirm(&request).await? {
                return Ok(());
            }
        }
        let Some(report) = self.session.rewind(request).await? else { return Ok(()) };
        let mut text = tools::rewound(Some(&report), &self.running_processes());
        if report.can_force() {
            text += &format!(
                "\nTo replace the run's files anyway: /sentinel rewind {} --force",
                report.id
            );
        }
        self.context.notify(if report.is_complete() { Level::Info } else { Level::Warning }, text);
        if report.changes_anything() {
            self.context.announce(&Deed::Rewound { summary: report.to_string() });
            let content = self.context.clean(tools::user_rewound(&report));
            let details = json!({"kind": "rewound"});
            let message = Message { custom_type: NAME.into(), content, details };
            self.context.act(Action::Send { message, delivery: Delivery::NextPrompt });
        }
        Ok(())
    }

    async fn pick(&self) -> Result<Option<CheckpointId>> {
        let checkpoints = self.session.checkpoints().await?;
        if checkpoints.is_empty() || !self.context.session.has_ui {
            self.context.notify(Level::Info, tools::checkpoint_list(&checkpoints, self.now()));
            return Ok(None);
        }
        let options: Vec<_> =
            checkpoints.iter().map(|it| tools::checkpoint_line(it, self.now())).collect();
        let title = "Rewind which run?".into();
        let chosen = self.context.ask(Action::Select { title, options: options.clone() }).await;
        Ok(options.iter().position(|line| chosen == **line).map(|index| checkpoints[index].id))
    }

    async fn confirm(&self, request: &Rewind) -> Result<bool> {
        let mut preview = request.clone();
        preview.dry_run = true;
        let text =
            tools::rewound(self.session.rewind(preview).await?.as_ref(), &self.running_processes());
        Ok(self.context.ask(Action::Confirm { title: "Rewind these files?".into(), text }).await
            == true)
    }
}
