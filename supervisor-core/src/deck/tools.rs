//! The engines' own tools.

use std::sync::Arc;

use host_core::{Reply, Role, ToolSpec, millis};
use serde_json::{Value, json};
use text_core::Redacted;
use watch_core::Target;
use watch_core::tools::Request;

use super::core::Core;
use super::polls::Polls;
use crate::store::Stage;
use crate::{Call, Engine, WaitId};

/// The tools after which a command may run.
const STARTERS: [&str; 3] = ["process_start", "watch_create", "monitor_start"];

/// The result of one of the engines' tools.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolResult {
    /// What the model reads.
    pub text: Redacted,
    /// The same facts, for a program; null if there are none.
    pub details: Value,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Engine {
    /// The tools that it gives the agent. The lookout adds to the host's shell tool instead; see
    /// [`lookout_core::tools::extend`].
    pub fn tools(self) -> Vec<ToolSpec> {
        match self {
            Self::Watch => watch_core::tools::specs(),
            Self::Monitor => monitor_core::tools::specs(),
            Self::Sentinel => sentinel_core::tools::specs(),
            Self::Lookout | Self::Observe => Vec::new(),
        }
    }
}

impl Core {
    /// The engine that answers `tool`. One that was left out has left its names to others.
    pub fn owner(&self, tool: &str) -> Option<Engine> {
        self.tools.iter().find(|(_, spec)| spec.name == tool).map(|(engine, _)| *engine)
    }

    pub fn role(&self, call: &Call) -> Role {
        match self.owner(&call.tool) {
            Some(_) if STARTERS.contains(&call.tool.as_str()) => Role::Other,
            Some(_) => Role::Search,
            None => self.roles.of(&call.tool, &call.args),
        }
    }

    /// Whether the agent has the tools to which a block or a moved command would send it.
    pub fn can_watch(&self) -> bool {
        let has_tools =
            ["process_start", "watch_create"].iter().all(|tool| self.harness.has_tool(tool));
        has_tools && self.is_on(Engine::Watch) && !self.state.lock().is_shell_withheld
    }

    /// Whether the guard has somewhere to send the agent.
    pub fn can_wait(&self) -> bool {
        match self.abilities.waiting {
            watch_core::Waiting::Tools => self.can_watch(),
            _ => self.is_on(Engine::Watch),
        }
    }

    pub async fn call_tool(self: &Arc<Self>, call: &Call) -> Option<ToolResult> {
        let engine = self.owner(&call.tool)?;
        let answer = async {
            match engine {
                Engine::Watch => self.watch_tool(call).await,
                Engine::Monitor => self.monitor_tool(call).await,
                _ => self.sentinel_tool(call).await,
            }
        };
        let answer = self.guard(engine, answer).await.unwrap_or_else(|| Err(self.why_off(engine)));
        self.sync_waits();
        self.publish();
        Some(match answer {
            Ok(Reply { text, details, .. }) => {
                ToolResult { text: self.clean(text), details, is_error: false }
            }
            Err(error) => {
                let text = self.clean(error);
                ToolResult { details: json!({"error": text}), text, is_error: true }
            }
        })
    }

    async fn watch_tool(self: &Arc<Self>, call: &Call) -> Result<Reply, String> {
        let mut request =
            Request::from_json(&call.tool, &call.args).map_err(|it| it.to_string())?;
        let position = self.position().await;
        let mut script = None;
        match &mut request {
            Request::ProcessStart(launch) => {
                launch.instead =
                    self.approve(&call.id, &launch.command).await.map_err(|it| it.to_string())?;
                self.state.lock().gate.starting = Some((call.id.clone(), launch.command.clone()));
            }
            Request::WatchCreate(_, Target::Poll(poll)) => {
                let instead = self.approve(&call.id, &poll.command).await;
                if let Some(instead) = instead.map_err(|it| it.to_string())? {
                    script = Some(instead.to_string());
                    poll.command = instead;
                }
            }
            Request::WatchCreate(spec, Target::Probe(probing)) => {
                self.expand_home(&mut probing.probe);
                let approval = self.approve_probe(&call.id, &probing.probe, spec.tests_content());
                approval.await.map_err(|reason| format!("the probe was refused: {reason}"))?;
            }
            _ => {}
        }
        let reply = watch_core::tools::perform(&self.watches, request).await;
        self.state.lock().gate.starting.take_if(|(id, _)| *id == call.id);
        if let Some(watch) = reply.as_ref().ok().and_then(|reply| reply.details.get("watch")) {
            self.save_watch(watch, position, &call.args, script);
        }
        self.oversee_watched_processes();
        reply.map_err(|error| error.to_string())
    }

    /// `watch` is from the details of the reply that has created it.
    fn save_watch(
        &self,
        watch: &Value,
        position: Option<String>,
        arguments: &Value,
        script: Option<String>,
    ) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let stage = if watch["source"]["kind"] == "process" {
            let id = text(&watch["source"]["id"]);
            let processes = self.watches.processes();
            let process = processes.iter().find(|process| process.id.to_string() == id);
            let name = process.map_or("", |process| &process.name);
            Stage::Following { process: self.clean(format!("{id} ({name})")) }
        } else {
            Stage::Polling { arguments: arguments.clone(), script, is_refused: false }
        };
        self.save_wait(
            WaitId(Engine::Watch, text(&watch["id"])),
            &text(&watch["goal"]),
            position,
            stage,
        );
    }

    async fn monitor_tool(self: &Arc<Self>, call: &Call) -> Result<Reply, String> {
        let polls = Arc::new(Polls::new(self, &call.id));
        let position = self.position().await;
        let reply =
            monitor_core::tools::call(&self.monitors, polls.clone(), &call.tool, &call.args);
        let reply = reply.await.map_err(|error| error.to_string())?;
        let is_new = |record: &monitor_core::Record| {
            reply.details["reused"] == false && reply.details["recordId"] == record.id.to_string()
        };
        if let Some(record) = self.monitors.records().into_iter().find(is_new) {
            let stage = match polls.clearance() {
                Some(script) => {
                    Stage::Polling { arguments: call.args.clone(), script, is_refused: false }
                }
                None => Stage::Calling {
                    tool: self.clean(&record.tool),
                    timeout_ms: millis(record.options.timeout),
                },
            };
            let label = record.description.as_ref().unwrap_or(&record.tool);
            self.save_wait(WaitId(Engine::Monitor, record.id.to_string()), label, position, stage);
        }
        Ok(reply)
    }

    async fn sentinel_tool(&self, call: &Call) -> Result<Reply, String> {
        use sentinel_core::tools;
        let session = self.sentinel().ok_or_else(|| self.why_off(Engine::Sentinel))?;
        if call.tool == tools::REWIND && call.args["action"] != "list" && !self.harness.may_edit() {
            let how =
                self.command_named("sentinel rewind").map(|rewind| format!(", with {rewind}"));
            return Err(format!(
                "You may not edit files now, so only the user can rewind{}.",
                how.unwrap_or_default()
            ));
        }
        self.begin_run(None).await;
        self.report_background(false);
        #[cfg(all(feature = "disk", unix))]
        let reply = tools::call(
            session,
            &watch_core::tools::running(&self.watches),
            &call.tool,
            &call.args,
        )
        .await;
        #[cfg(not(all(feature = "disk", unix)))]
        let reply = tools::verify(session, &call.args).await;
        reply.map_err(|error| error.to_string())
    }
}
