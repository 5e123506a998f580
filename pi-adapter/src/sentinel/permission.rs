//! Checks run the agent's code on this machine. Where its own shell may not, the user is asked first.
//! A rewind writes files, so an agent that may not write may not rewind.

use std::sync::Arc;

use host_core::async_trait;
use sentinel_core::{Check, Permission, tools};
use serde_json::Value;
use text_core::Redactor;
use tokio::sync::Mutex;

use crate::errands::Errands;
use crate::protocol::Action;
use crate::shell::{Access, OPT_IN, access};

/// Why this tool call must be blocked, if it is a rewind by an agent that may not write.
pub fn forbidden_rewind(tool: &str, args: &Value, active_tools: &[String]) -> Option<String> {
    let may_write = active_tools.iter().any(|it| it == "edit" || it == "write");
    (tool == tools::REWIND && args["action"] != "list" && !may_write).then(|| {
        "The edit and write tools are off, so only the user can rewind, with /sentinel rewind."
            .into()
    })
}

#[derive(Clone)]
pub struct AskFirst {
    pi: Errands,
    has_ui: bool,
    redactor: Redactor,
    /// The reason that the user was given, and their answer. Held while the question is open.
    answer: Arc<Mutex<Option<(String, bool)>>>,
}

impl AskFirst {
    pub fn new(pi: Errands, has_ui: bool, redactor: Redactor) -> Self {
        Self { pi, has_ui, redactor, answer: Arc::default() }
    }

    /// Lets the user think again about a no.
    pub fn forget_refusal(&self) {
        if let Ok(mut answer) = self.answer.try_lock() {
            answer.take_if(|(_, agreed)| !*agreed);
        }
    }

    /// `what` would run next. One answer covers the session.
    pub async fn ask(&self, what: &str) -> Result<(), String> {
        let Access::Withheld(reason) = access(&self.pi).await else { return Ok(()) };
        if !self.has_ui {
            return Err(format!("{reason}; {OPT_IN}=1 lets checks run on this machine"));
        }
        let mut answer = self.answer.lock().await;
        answer.take_if(|(given, _)| *given != reason);
        if answer.is_none() {
            let title = "Run this project's checks on this machine?".into();
            let text = format!(
                "They run code that the agent can edit, although {reason}. \
                 Your answer holds for this session. First:\n{}",
                self.redactor.redact(what)
            );
            let agreed = self.pi.ask(Action::Confirm { title, text }).await == true;
            *answer = Some((reason.clone(), agreed));
        }
        match *answer {
            Some((_, true)) => Ok(()),
            _ => Err(format!(
                "{reason}, and the user has not let checks run on this machine; /sentinel verify asks again"
            )),
        }
    }
}

#[async_trait]
impl Permission for AskFirst {
    async fn may_run(&self, checks: &[Check]) -> Result<(), String> {
        let commands: Vec<_> = checks.iter().map(|check| check.cmd.as_str()).collect();
        self.ask(&commands.join("\n")).await
    }
}
