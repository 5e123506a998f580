//! A complete agent loop with all five engines.
//!
//! It works in a temporary demo project, with a scripted model. For a real one, set `HARNESS_URL`
//! to an OpenAI-compatible base such as `http://localhost:8080/v1`, `HARNESS_MODEL` and, if needed,
//! `HARNESS_KEY`; an argument replaces the prompt. The model's commands run unconfined, as you.

mod demo;
mod model;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use host_core::{Command, Host, ToolSpec};
use lookout_core::BuiltIn;
use model::{Call, Model};
use observe_core::{Correlator, EngineEvent, Event, StopReason, report};
use sentinel_core::{Decision, Disk, Project, Writes};
use serde_json::{Value, json};
use text_core::clip_start;
use watch_core::{Guard, Outbox};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_REPLIES: usize = 50;
const BASH_TIMEOUT: Duration = Duration::from_secs(120);
const KEPT_OUTPUT: usize = 8000;

struct Agent {
    host: Host,
    root: PathBuf,
    outbox: Outbox,
    watches: watch_core::Session,
    monitors: monitor_core::Session,
    sentinel: sentinel_core::Session<Disk>,
    trace: Correlator,
    messages: Vec<Value>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let prompt = std::env::args().nth(1).unwrap_or_else(|| demo::PROMPT.into());
    let (project, state) = (demo::project()?, tempfile::tempdir()?);
    // Tools, watches and monitors all start their commands here.
    std::env::set_current_dir(&project)?;
    let (host, outbox, root) = (Host::real(), Outbox::new(), std::env::current_dir()?);

    let (watches, driver) = watch_core::Session::new(&host, &outbox, Default::default());
    tokio::spawn(driver);
    let (monitors, driver) = monitor_core::Session::new(&host, &outbox, Default::default());
    tokio::spawn(driver);
    let disk = Disk::new(Project::open(&root, &state)?, "harness", Default::default());
    let (sentinel, driver) = sentinel_core::Session::new(&host, disk, |event| {
        if let sentinel_core::Event::Notice(_, text) = event {
            println!("[sentinel] {text}");
        }
    });
    tokio::spawn(driver);
    let trace = Correlator::new("harness", root.to_string_lossy(), Default::default());

    let messages = Vec::new();
    let mut agent = Agent { host, root, outbox, watches, monitors, sentinel, trace, messages };
    let worked = agent.work(Model::from_env()?, &prompt).await;

    agent.sentinel.settled().await;
    agent.sentinel.shutdown().await;
    agent.monitors.shutdown().await;
    agent.watches.shutdown().await;
    if let Some(run) = agent.trace.settle(agent.host.clock().wall()) {
        println!("\n{}", report::trace(&run));
    }
    worked
}

fn specs() -> Vec<ToolSpec> {
    let text = json!({"type": "string"});
    let bash = json!({"type": "object", "properties": {"command": text}, "required": ["command"]});
    let write = json!({
        "type": "object",
        "properties": {"path": text, "content": text},
        "required": ["path", "content"],
    });
    let own = vec![
        lookout_core::tools::extend(ToolSpec::new("bash", "Run a shell command.", bash)),
        ToolSpec::new("write", "Write a whole file.", write),
    ];
    [own, watch_core::tools::specs(), monitor_core::tools::specs(), sentinel_core::tools::specs()]
        .concat()
}

impl Agent {
    /// Follows one prompt until the agent is done, with nothing to wait for and nothing to mend.
    async fn work(&mut self, mut model: Model, prompt: &str) -> Result<()> {
        self.sentinel.configure(sentinel_core::Config::load(self.sentinel.workspace())?);
        self.sentinel.prompt(prompt);
        self.record(Event::Prompt(prompt.into()));
        let checks = self.sentinel.guidance().unwrap_or_default();
        let rules = [watch_core::tools::GUIDANCE, monitor_core::tools::GUIDANCE, &checks];
        self.messages.push(json!({"role": "system", "content": rules.join("\n\n")}));
        self.tell(prompt);

        let (began, specs) = (self.host.now(), specs());
        for _ in 0..MAX_REPLIES {
            let (message, calls) = model.reply(&self.host, &self.messages, &specs).await?;
            message["content"].as_str().inspect(|text| println!("[agent] {text}"));
            self.messages.push(message);
            let stop = if calls.is_empty() { StopReason::Done } else { StopReason::ToolUse };
            self.record(Event::Reply { stop, model: None });
            for call in &calls {
                self.answer(call).await;
            }
            if calls.is_empty() && !self.goes_on(began).await {
                return Ok(());
            }
        }
        Err(format!("the agent was not done after {MAX_REPLIES} replies").into())
    }

    /// The agent has ended its turn. It goes on if it is woken, or if the gate sends it back.
    async fn goes_on(&mut self, began: host_core::Time) -> bool {
        let waiting = self.watches.is_waiting(began)
            || self.monitors.is_waiting(began)
            || !self.outbox.is_empty();
        self.sentinel.background(!watch_core::tools::running(&self.watches).is_empty());
        let stop = self.sentinel.stopped(waiting).await;
        if let Some(outcome) = stop.outcome {
            self.record_gate(outcome.status.as_str(), outcome.to_string());
        }
        if let Some(message) = stop.message {
            self.tell(&message.text);
        }
        if waiting {
            self.outbox.due(&self.host).await;
            if let Some(delivery) = self.outbox.take() {
                self.tell(&delivery.text());
                self.outbox.acknowledge(delivery.id);
                for notice in delivery.notices {
                    self.record(Event::Engine(EngineEvent::Woke, notice.summary));
                }
            }
        }
        waiting || matches!(stop.decision, Decision::SendBack { .. })
    }

    /// Runs one tool call between the hooks of the sentinel and the trace.
    async fn answer(&mut self, Call { id, tool, args }: &Call) {
        println!("[call] {tool} {args}");
        self.record(Event::call(id, tool, args.clone()));
        if let Some(writes) = Writes::of(tool, args) {
            self.sentinel.before_tool(id, writes).await;
        }
        let result = self.run(tool, args).await.map_err(|error| error.to_string());
        self.record(Event::result(id, result.as_deref().map_err(String::as_str)));

        self.sentinel.background(!watch_core::tools::running(&self.watches).is_empty());
        let hint = self.sentinel.after_tool(id, result.is_ok()).await;
        let (Ok(mut text) | Err(mut text)) = result;
        text.extend(hint.map(|hint| format!("\n\n{}", hint.text)));
        println!("[result] {text}");
        self.messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
    }

    async fn run(&mut self, tool: &str, args: &Value) -> Result<String> {
        let text = |name: &str| args[name].as_str().ok_or(format!("{name}: expected text"));
        let reply = match tool {
            "bash" => return self.bash(text("command")?, args).await,
            "write" => {
                std::fs::write(self.root.join(text("path")?), text("content")?)?;
                return Ok("Written.".into());
            }
            _ if tool.starts_with("monitor_") => {
                let polled = Arc::new(monitor_core::Shell::new(&self.host));
                monitor_core::tools::call(&self.monitors, polled, tool, args).await?
            }
            _ if tool.starts_with("sentinel_") => {
                let running = watch_core::tools::running(&self.watches);
                let reply =
                    sentinel_core::tools::call(&self.sentinel, &running, tool, args).await?;
                if reply.details["whole"] == true {
                    self.record_gate(
                        reply.details["status"].as_str().unwrap_or_default(),
                        reply.text.clone(),
                    );
                }
                reply
            }
            _ => watch_core::tools::call(&self.watches, tool, args).await?,
        };
        Ok(reply.text)
    }

    async fn bash(&mut self, script: &str, args: &Value) -> Result<String> {
        if let Some(block) = Guard::default().check(script, None) {
            return Err(block.to_string().into());
        }
        let asked = lookout_core::tools::Arguments::from_json(args);
        let mut config = lookout_core::Config::default();
        (config.purpose, config.timeout) = (asked.purpose, Some(BASH_TIMEOUT));
        config.enabled = asked.lookout;

        let (command, mut output) = (Command::shell(script).merge_streams(), Vec::new());
        let keep = |event| {
            if let lookout_core::Event::Output(_, bytes) = event {
                output.extend(bytes);
                output.drain(..output.len().saturating_sub(2 * KEPT_OUTPUT));
            }
            async {}
        };
        let outcome = lookout_core::run(&self.host, &BuiltIn, &command, &config, keep).await?;
        let text =
            format!("{}{outcome}", clip_start(&String::from_utf8_lossy(&output), KEPT_OUTPUT));
        match outcome {
            lookout_core::Outcome::Exited(exit) if exit.success() => Ok(text),
            lookout_core::Outcome::Stopped(notice) => {
                self.record(Event::Engine(EngineEvent::Stopped, notice.to_string()));
                Err(text.into())
            }
            _ => Err(text.into()),
        }
    }

    fn tell(&mut self, text: &str) {
        println!("[to the agent] {text}");
        self.messages.push(json!({"role": "user", "content": text}));
    }

    fn record_gate(&mut self, status: &str, text: String) {
        let event = match status {
            "passed" => EngineEvent::GatePassed,
            "failed" => EngineEvent::GateFailed,
            _ => EngineEvent::GateUnclear,
        };
        self.record(Event::Engine(event, text));
    }

    fn record(&mut self, event: Event) {
        self.trace.record(self.host.clock().wall(), event);
    }
}
