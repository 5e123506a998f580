//! The tools that a monitor polls, under the user's policy.

use std::sync::{Arc, OnceLock, Weak};

use host_core::{Command, Host, Role, async_trait};
use monitor_core::{
    Annotations, Direct, Grant, PROBE, Query, QueryError, Refusal, Shell, ToolResult, Tools,
};
use sentinel_core::Level;
use serde_json::{Value, json};
use watch_core::SelfMatch;

use super::core::Core;
use super::permission::{AGENT_WAITS, CLOSED, WhileAllowed};
use crate::{Engine, PolledTools, Settings, Trust, WaitId};

pub(super) struct Polls {
    core: Weak<Core>,
    origin: Origin,
    /// With the agent's permissions.
    host: Host,
    route: OnceLock<Route>,
    /// Set if a later deck may run the queries itself, with the script to run in place of the command.
    clearance: OnceLock<Option<String>>,
}

enum Origin {
    /// The tool call that starts the monitor, and the tools that the host offers it.
    Call(String, Option<Arc<dyn PolledTools>>),
    /// An earlier deck, with its clearance. Nobody is asked again.
    Saved(Option<String>),
}

/// Who runs the queries. The deck runs them with these arguments.
enum Route {
    Host(Arc<dyn PolledTools>),
    Shell(Value),
    Probe(Value),
    Read(Value),
}

impl Polls {
    pub fn new(core: &Arc<Core>, call: &str) -> Self {
        Self::of(core, Origin::Call(call.to_owned(), core.harness.polled_tools(call)))
    }

    pub fn resumed(core: &Arc<Core>, script: Option<String>) -> Self {
        Self::of(core, Origin::Saved(script))
    }

    fn of(core: &Arc<Core>, origin: Origin) -> Self {
        let host = WhileAllowed::host(&core.host, &Arc::downgrade(core));
        Self {
            core: Arc::downgrade(core),
            origin,
            host,
            route: OnceLock::new(),
            clearance: OnceLock::new(),
        }
    }

    pub fn clearance(&self) -> Option<Option<String>> {
        self.clearance.get().cloned()
    }

    async fn admit_probe(&self, core: &Core, args: &Value) -> Result<Route, String> {
        let mut probe = Direct::probe(args).map_err(|error| error.to_string())?;
        core.expand_home(&mut probe);
        match &self.origin {
            Origin::Call(call, _) => core.approve_probe(call, &probe, true).await?,
            Origin::Saved(_) => core.may_probe(&probe, true).await?,
        }
        self.clearance.get_or_init(|| None);
        Ok(Route::Probe(probe.to_json()))
    }

    /// A tool that the deck runs itself.
    async fn admit_own(&self, core: &Core, tool: &str, args: &Value) -> Result<Route, String> {
        match (core.roles.of(tool, args), &self.origin) {
            (Role::Shell { command, timeout }, origin) => {
                let command = Command::shell(command);
                SelfMatch::check(&command.clone().unlisted()).map_err(|it| it.to_string())?;
                let instead = match origin {
                    Origin::Call(call, _) => {
                        core.approve(call, &command).await.map(|it| it.map(|it| it.to_string()))
                    }
                    Origin::Saved(script) => {
                        core.refuse_if_withheld().await.map(|()| script.clone())
                    }
                };
                let instead = instead.map_err(|error| error.to_string())?;
                let script = format!(
                    "{} || exit\n{}",
                    Command::exec("cd", [&core.folder]),
                    instead.clone().unwrap_or_else(|| command.to_string())
                );
                self.clearance.get_or_init(|| instead);
                Ok(Route::Shell(
                    json!({"command": script, "timeout": timeout.map(|it| it.as_secs_f64())}),
                ))
            }
            (Role::Read(path), _) if core.harness.has_local_tool(tool).await => {
                let path = path.to_string_lossy();
                Ok(Route::Read(
                    json!({"path": path, "offset": args["offset"], "limit": args["limit"]}),
                ))
            }
            _ => Err(not_local(tool)),
        }
    }

    /// The host's rules see each query. A later deck cannot ask them, so it goes by what they say now.
    async fn seek_clearance(
        &self,
        core: &Core,
        call: &str,
        tools: &dyn PolledTools,
        query: Query<'_>,
    ) -> Option<()> {
        core.state.lock().saved.store.as_ref()?;
        let script = match core.roles.of(query.tool, query.args) {
            Role::Shell { command, .. } if core.harness.has_local_tool(query.tool).await => {
                core.approve(call, &Command::shell(command)).await.ok()?.map(|it| it.to_string())
            }
            Role::Read(_) if core.harness.has_local_tool(query.tool).await => {
                let reply =
                    core.host.until(core.host.now() + AGENT_WAITS, tools.call(query)).await?;
                (!was_refused(&reply)).then_some(None)?
            }
            _ => return None,
        };
        self.clearance.set(script).ok()
    }
}

#[async_trait]
impl Tools for Polls {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        let core = self.core.upgrade().ok_or(Refusal::NoSuchTool)?;
        if let (Origin::Call(call, Some(tools)), false) = (&self.origin, tool == PROBE) {
            let annotations = tools.annotations(tool).await.ok_or(Refusal::NoSuchTool)?;
            let grant = core.decide(tool, args, &annotations).await?;
            if let Role::Shell { command, .. } = core.roles.of(tool, args) {
                SelfMatch::check(&Command::shell(command))
                    .map_err(|it| Refusal::Host(it.to_string()))?;
            }
            self.seek_clearance(&core, call, &**tools, Query::new(tool, args)).await;
            self.route.get_or_init(|| Route::Host(tools.clone()));
            return Ok(grant);
        }
        let is_pollable = tool == PROBE
            || matches!(
                (core.roles.of(tool, args), &self.origin),
                (Role::Shell { .. }, _) | (_, Origin::Saved(_))
            );
        if !is_pollable {
            return Err(Refusal::Host(format!(
                "only the shell tool and {PROBE} can be monitored here"
            )));
        }
        let grant = core.decide(tool, args, &Value::Null).await?;
        let route = match tool {
            PROBE => self.admit_probe(&core, args).await,
            _ => self.admit_own(&core, tool, args).await,
        };
        let route = route.map_err(Refusal::Host)?;
        self.route.get_or_init(|| route);
        Ok(grant)
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        let closed = || QueryError::Unavailable(CLOSED.into());
        let core = self.core.upgrade().ok_or_else(closed)?;
        match self.route.get().ok_or_else(closed)? {
            Route::Host(tools) => {
                let reply = tools.call(query).await;
                if let Some(id) = query.monitor {
                    core.note_refusal(
                        &WaitId(Engine::Monitor, id.to_string()),
                        was_refused(&reply),
                    );
                }
                reply
            }
            Route::Shell(args) => Shell::new(&self.host).call(Query::new(query.tool, args)).await,
            Route::Probe(args) => {
                Direct::new(&self.host, &core.folder).call(Query::new(PROBE, args)).await
            }
            Route::Read(args) if core.harness.has_local_tool(query.tool).await => {
                Direct::new(&core.host, &core.folder).call(Query::new("read", args)).await
            }
            Route::Read(_) => Err(QueryError::Unavailable(not_local(query.tool))),
        }
    }
}

fn not_local(tool: &str) -> String {
    format!("{tool} is off, or is no longer the host's own")
}

/// A host's refusal looks like any other error, but has no exit status.
fn was_refused(reply: &Result<ToolResult, QueryError>) -> bool {
    match reply {
        Ok(result) => result.is_error && result.structured.is_none(),
        Err(error) => !matches!(error, QueryError::NotThere(_) | QueryError::Truncated),
    }
}

impl Core {
    /// What the Deny rules say to a watch that is to be resumed, as if it were a monitor on `tool`.
    pub fn not_denied(&self, tool: &str, args: &Value) -> Result<(), String> {
        let reading = self.settings.monitor_policy(&self.folder, false);
        let decision = reading.and_then(|(policy, _)| policy.decide(tool, args, None));
        decision.map(drop).map_err(|refusal| refusal.to_string())
    }

    async fn decide(
        &self,
        tool: &str,
        args: &Value,
        annotations: &Value,
    ) -> Result<Grant, Refusal> {
        let is_trusted = self.harness.trust().await == Trust::Trusted;
        let reading = self.settings.monitor_policy(&self.folder, is_trusted);
        let (mut policy, unread) =
            reading.inspect_err(|refusal| self.notify(Level::Warning, refusal))?;
        policy.roles = self.roles.clone();

        let mut remarks = Vec::from_iter(unread.map(|error| error.to_string()));
        remarks.iter().for_each(|remark| self.notify(Level::Warning, remark));
        let file = Settings::PROJECT_TRUST_FILE;
        if !is_trusted && monitor_core::Trust::locate(&self.folder.join(file)).is_some() {
            remarks.push(format!(
                "The Allow rules in {file} count only once the user has trusted this project"
            ));
        }
        match policy.decide(tool, args, Annotations::from_json(annotations)) {
            Err(refusal @ Refusal::Unproven) if !remarks.is_empty() => {
                Err(Refusal::Host(format!("{refusal}. {}", remarks.join(". "))))
            }
            decision => decision,
        }
    }
}
