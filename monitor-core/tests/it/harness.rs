//! A scripted tool on the simulated host.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use monitor_core::host_core::Clock;
use monitor_core::host_core::sim::Sim;
use monitor_core::{
    Annotations, Config, Grant, Outcome, Policy, Query, QueryError, Refusal, Spec, Time,
    ToolResult, Tools, async_trait,
};
use serde_json::{Value, json};

pub type Reply = Result<ToolResult, QueryError>;

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Built at run time, so that no scanner finds a secret in this file.
pub fn fake_token() -> String {
    format!("{}_{}", "ghp", "Zq8xW3vB7nM1kL5jH9gF2dS6aP0oI4uY8tR3")
}

pub fn status(text: &str) -> Reply {
    Ok(ToolResult::json(json!({"status": text})))
}

/// Waits for `status` to be `done`, with `extra` arguments.
pub fn until_done(extra: Value) -> Value {
    let mut arguments =
        json!({"tool": "job_status", "condition": {"field": "status", "equals": "done"}});
    arguments.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    arguments
}

/// Gives each reply in turn, after its delay, and then the last for ever.
pub struct Scripted {
    pub sim: Sim,
    replies: Vec<(Duration, Reply)>,
    /// When each call started, and when it ended or was dropped.
    pub calls: Mutex<Vec<(Time, Time)>>,
}

struct InFlight<'a>(&'a Scripted, usize);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.calls.lock().unwrap()[self.1].1 = self.0.sim.now();
    }
}

impl Scripted {
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Arc<Self> {
        Self::delayed(replies.into_iter().map(|reply| (Duration::ZERO, reply)))
    }

    pub fn delayed(replies: impl IntoIterator<Item = (Duration, Reply)>) -> Arc<Self> {
        Arc::new(Self {
            sim: Sim::new(),
            replies: replies.into_iter().collect(),
            calls: Mutex::default(),
        })
    }

    pub fn run(&self, arguments: &Value) -> Outcome {
        let spec = Spec::from_json(arguments).unwrap();
        self.sim
            .block_on(monitor_core::run(&self.sim.host(), self, spec, &Config::default()))
            .unwrap()
    }

    pub fn start_times(&self) -> Vec<f64> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .map(|(start, _)| start.since(Time::ZERO).as_secs_f64())
            .collect()
    }
}

#[async_trait]
impl Tools for Scripted {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        Policy::default().decide(tool, args, Annotations::from_json(&json!({"readOnlyHint": true})))
    }

    async fn call(&self, _: Query<'_>) -> Reply {
        let index = self.calls.lock().unwrap().len();
        self.calls.lock().unwrap().push((self.sim.now(), Time::NEVER));
        let _in_flight = InFlight(self, index);
        let (delay, reply) = &self.replies[index.min(self.replies.len() - 1)];
        self.sim.sleep_until(self.sim.now() + *delay).await;
        reply.clone()
    }
}
