//! The user's commands on checkpoints.

use sentinel_core::checkpoint::Rewind;
use sentinel_core::{Level, Session, Workspace, tools};

use super::commands::Result;
use super::core::Core;
use super::permission::USER_THINKS;
use crate::{Event, Topic};

impl Core {
    pub(super) async fn rewind(&self, session: &Session<dyn Workspace>, args: &str) -> Result {
        let mut request = Rewind::newest();
        for word in args.split_whitespace() {
            match word {
                "--force" => request.force = true,
                id if request.id.is_none() => request.id = Some(id.parse()?),
                _ => return Err("expected: rewind [id] [--force]".into()),
            }
        }
        let running = || watch_core::tools::running(&self.watches);
        if request.id.is_none() {
            let (checkpoints, now) = (session.checkpoints().await?, self.host.clock().wall());
            if checkpoints.is_empty() || !self.abilities.has_user {
                self.notify(Level::Info, tools::checkpoint_list(&checkpoints, now));
                return Ok(());
            }
            let options: Vec<_> =
                checkpoints.iter().map(|it| tools::checkpoint_line(it, now)).collect();
            let Some(chosen) = self.choose("Rewind which run?", &options).await else {
                return Ok(());
            };
            request.id = Some(checkpoints[chosen].id);
            let mut preview = request.clone();
            preview.dry_run = true;
            let text = tools::rewound(session.rewind(preview).await?.as_ref(), &running());
            if self.confirm("Rewind these files?", &text, USER_THINKS).await != Some(true) {
                return Ok(());
            }
        }
        let Some(report) = session.rewind(request).await? else { return Ok(()) };
        let mut text = tools::rewound(Some(&report), &running());
        if let Some(rewind) = self.command_named("sentinel rewind").filter(|_| report.can_force()) {
            text += &format!("\nTo replace the run's files anyway: {rewind} {} --force", report.id);
        }
        self.notify(if report.is_complete() { Level::Info } else { Level::Warning }, text);
        if report.changes_anything() {
            self.feed(Event::Noted(self.message(tools::user_rewound(&report), Topic::Rewound)));
        }
        Ok(())
    }
}
