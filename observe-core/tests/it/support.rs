use std::time::{Duration, SystemTime};

use observe_core::{Config, Correlator, Event, StopReason, TaskRun};
use serde_json::{Value, json};

pub const TYPE_ERROR: &str =
    "src/cart.ts(3,1): error TS2304: Cannot find name 'total'.\n\nCommand exited with code 2";

/// Plays an agent: each call is a reply of its own, and each event takes a second.
pub struct Task {
    pub correlator: Correlator,
    now: SystemTime,
    calls: u32,
}

impl Task {
    pub fn new(prompt: &str) -> Self {
        Self::with(prompt, "/work/shop", 0, Config::default())
    }

    pub fn with(prompt: &str, project: &str, hour: u64, config: Config) -> Self {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600 + 3600 * hour);
        Self { correlator: Correlator::new("session-1", project, config), now, calls: 0 }
            .event(Event::Prompt(prompt.into()))
    }

    pub fn event(mut self, event: Event) -> Self {
        self.correlator.record(self.now, event);
        self.now += Duration::from_secs(1);
        self
    }

    pub fn call(self, tool: &str, args: Value, result: Result<&str, &str>) -> Self {
        self.slow_call(1, tool, args, result)
    }

    pub fn slow_call(
        mut self,
        seconds: u64,
        tool: &str,
        args: Value,
        result: Result<&str, &str>,
    ) -> Self {
        self.calls += 1;
        let id = self.calls.to_string();
        let mut task = self
            .event(Event::Reply { stop: StopReason::ToolUse, model: None })
            .event(Event::call(&id, tool, args));
        task.now += Duration::from_secs(seconds - 1);
        task.event(Event::result(id, result))
    }

    pub fn read(self, path: &str) -> Self {
        self.call("read", json!({ "path": path }), Ok("the file's content"))
    }

    pub fn edit(self, path: &str) -> Self {
        self.call("edit", json!({ "path": path, "newText": "the file's content" }), Ok("edited"))
    }

    pub fn bash(self, command: &str, result: Result<&str, &str>) -> Self {
        self.call("bash", json!({ "command": command }), result)
    }

    pub fn pass(self) -> Self {
        self.bash("npm test", Ok("4 passed"))
    }

    pub fn fail(self) -> Self {
        self.bash("npm test", Err(TYPE_ERROR))
    }

    pub fn times(self, count: usize, step: impl Fn(Self, usize) -> Self) -> Self {
        (0..count).fold(self, step)
    }

    pub fn end(self, stop: StopReason) -> TaskRun {
        let mut task = self.event(Event::Reply { stop, model: Some("model-1".into()) });
        task.correlator.settle(task.now).unwrap()
    }

    pub fn done(self) -> TaskRun {
        self.end(StopReason::Done)
    }
}

pub fn finding_ids(run: &TaskRun) -> Vec<&str> {
    run.findings.iter().map(|finding| finding.id.as_str()).collect()
}

/// A run with a repair, a failed edit and a change after its last check.
pub fn eventful(project: &str, hour: u64) -> TaskRun {
    Task::with("Fix the cart total", project, hour, Config::default())
        .read("src/cart.ts")
        .edit("src/cart.ts")
        .bash("cd web && npm run check 2>&1 | tail -3", Ok(TYPE_ERROR))
        .call("edit", json!({ "path": "src/cart.ts" }), Err("Could not find the exact text"))
        .read("src/cart.ts")
        .edit("src/cart.ts")
        .bash("cd web && npm run check", Ok(""))
        .edit("src/money.ts")
        .done()
}
