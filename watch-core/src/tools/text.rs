//! Results as text for the model and the user, and as `details`.

use std::fmt;

use host_core::{epoch_millis, millis};
use serde_json::{Value, json};
use text_core::clip_end;
use text_core::phrase::{count, one_line, span};

use crate::{
    Logs, Notice, Outcome, ProcessId, ProcessInfo, Session, Status, Target, Time, WatchId,
    WatchInfo,
};

/// The [`Notice::kind`] of a watch's outcome.
pub const NOTICE_KIND: &str = "watch";
const SHOWN_CHARS: usize = 100;
const OBSERVED_LINE_CHARS: usize = 500;

/// `⏳ 2 watches · 1m12s · 1 proc`, with the age of the oldest watch; `None` if nothing runs.
pub fn status_line(session: &Session) -> Option<String> {
    let watches = session.watches();
    let running = session.processes().iter().filter(|process| process.ended.is_none()).count();
    let mut parts = Vec::new();
    if let Some(oldest) = watches.iter().map(|watch| watch.age(session.now())).max() {
        let age = std::time::Duration::from_secs(oldest.as_secs());
        parts
            .extend([format!("⏳ {}", count(watches.len() as u64, "watch", "watches")), span(age)]);
    }
    if running > 0 {
        parts.push(count(running as u64, "proc", "procs"));
    }
    (!parts.is_empty()).then(|| parts.join(" · "))
}

/// A line for each process that is still running, as for a warning that it may write again.
pub fn running(session: &Session) -> Vec<String> {
    let processes = session.processes();
    processes.iter().filter(|process| process.ended.is_none()).map(ToString::to_string).collect()
}

/// What a shell call says when it returns early and its command goes on as `process`.
pub fn handed_over(process: &ProcessInfo) -> String {
    let id = process.id;
    format!(
        "The command was NOT stopped and has no exit status yet: it is still running as background \
         process {id}, and its timeout, if it had one, still holds. Do not run it again. {} To wait \
         for it, call watch_create with processId \"{id}\" and end your turn.",
        next_steps(id)
    )
}

/// The same for a server, which is not stuck.
pub fn goes_on_serving(process: &ProcessInfo) -> String {
    let id = process.id;
    format!(
        "It goes on as background process {id}, so you can use it now; its timeout, if it had one, \
         still holds. Do not start it again. Read its output with process_logs, and end it with \
         process_kill and id \"{id}\"."
    )
}

/// The wake-up for a watched `process` that the lookout suspects, given its reason and evidence.
pub fn suspected(process: &ProcessInfo, reason: &str, evidence: &str) -> Notice {
    let summary = format!("{} ({}) may be stuck", process.id, process.name);
    let text = format!(
        "The lookout suspects that background process {summary}. It was NOT stopped, and its watch is \
         still active. {reason}\nEvidence:\n{evidence}\n{} If this output is expected, end your turn: \
         you will not be warned of it again.",
        next_steps(process.id),
    );
    Notice::new("lookout", summary, text)
}

/// What the agent can do about a process that may be stuck.
fn next_steps(id: ProcessId) -> String {
    format!("Read more with process_logs; if it is stuck, call process_kill with id \"{id}\".")
}

pub(crate) fn notice(id: WatchId, outcome: &Outcome, process: Option<&ProcessInfo>) -> Notice {
    let Outcome { goal, status, reason, observation, tail, matched, elapsed, .. } = outcome;
    let summary = format!("{id} {outcome}");
    let mut text = format!(
        "Watch {id} ended in {status} after {}.\nGoal: {goal}\nReason: {reason}",
        span(*elapsed)
    );
    let facts = ["line", "exitCode", "signal", "status", "size", "attempt"].into_iter().filter_map(
        |name| {
            let value = observation.get(name).filter(|value| !value.is_null())?;
            Some(format!("{name} {}", clip_end(&value.to_string(), OBSERVED_LINE_CHARS)))
        },
    );
    if let Some(facts) = facts.reduce(|before, fact| format!("{before}, {fact}")) {
        text += &format!("\nObserved: {facts}");
    }
    let shown = outcome.brief_tail();
    for quote in matched.iter().filter(|quote| **quote != shown) {
        text += &format!("\nMatched: {quote}");
    }
    if let Some(process) = process {
        text += &format!("\nProcess: {process}");
    }
    if outcome.is_pruned {
        let rest = if process.is_some() { " (process_logs has all of it)" } else { "" };
        text += &format!("\nThe output, pruned{rest}:\n{shown}");
    } else if !shown.is_empty() {
        text += &format!("\nEnd of the output:\n{shown}");
    }
    Notice::new(NOTICE_KIND, summary, text).ending(id).details(json!({
        "watchId": id.to_string(),
        "goal": goal,
        "outcome": status.to_string(),
        "reason": reason,
        "observation": observation,
        "tail": tail,
        "elapsedMs": millis(*elapsed),
    }))
}

pub(super) fn started(process: &ProcessInfo, watch: Option<&WatchInfo>) -> String {
    let next =
        watch.map_or_else(|| "It has no watch, so nothing will wake you.".to_owned(), watching);
    format!("Started {process}.\n{next}")
}

pub(super) fn watching(watch: &WatchInfo) -> String {
    let (id, timeout) = (watch.id, span(watch.timeout));
    format!(
        "Watch {id} is set, for at most {timeout}. End your turn or do other work: you will be woken."
    )
}

pub(super) fn logs(logs: &Logs) -> String {
    let mut head = format!("{}; {} in all", logs.process, count(logs.total_lines, "line", "lines"));
    if logs.dropped_bytes > 0 {
        head += &format!(", of which the first {} bytes were dropped", logs.dropped_bytes);
    }
    if let Some(path) = &logs.process.log_path {
        head += &format!("; log: {}", path.display());
    }
    format!("[{head}]\n{}", if logs.text.is_empty() { "(no lines)" } else { &logs.text })
}

pub(super) fn process_json(process: &ProcessInfo) -> Value {
    let exit = process.ended.map(|(exit, _)| exit);
    let mut json = json!({
        "id": process.id.to_string(),
        "name": process.name,
        "cmd": process.command,
        "pid": process.pid,
        "status": if exit.is_some() { "exited" } else { "running" },
        "exitCode": exit.and_then(|exit| exit.code()),
        "signal": exit.and_then(|exit| exit.signal_name()),
        "startedAt": epoch_millis(process.started_at),
        "logPath": process.log_path.as_ref().map(|path| path.to_string_lossy()),
    });
    if let Some((_, at)) = process.ended {
        json["endedAt"] = epoch_millis(at).into();
    }
    json
}

pub(super) fn watch_json(watch: &WatchInfo) -> Value {
    let source = match &watch.target {
        Target::Process(id) => json!({"kind": "process", "id": id.to_string()}),
        Target::Probe(probing) => {
            let mut source = probing.probe.to_json();
            source["kind"] = "probe".into();
            source
        }
        Target::Poll(poll) => json!({
            "kind": "poll",
            "cmd": poll.command.to_string(),
            "cwd": poll.command.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
            "intervalMs": millis(poll.interval),
            "execTimeoutMs": millis(poll.attempt_timeout),
            "backoff": poll.backoff.map(|(factor, longest)| json!({"factor": factor, "maxIntervalMs": millis(longest)})),
        }),
    };
    json!({
        "id": watch.id.to_string(),
        "goal": watch.goal,
        "source": source,
        "createdAt": epoch_millis(watch.created_at),
        "timeoutMs": millis(watch.timeout),
    })
}

fn short(text: &str) -> String {
    clip_end(&one_line(text), SHOWN_CHARS).into_owned()
}

/// `✓ success · tests pass · 1m12s`.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.status {
            Status::Success => '✓',
            Status::Failure => '✗',
            Status::Timeout => '◷',
            Status::Error | Status::Cancelled => '!',
        };
        write!(f, "{mark} {} · {} · {}", self.status, short(&self.goal), span(self.elapsed))
    }
}

/// `p1 (npm test), running, pid 4021`.
impl fmt::Display for ProcessInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}), ", self.id, self.name)?;
        match (self.ended, self.pid) {
            (Some((exit, _)), _) if self.timed_out => {
                write!(f, "stopped at its timeout, with {exit}")
            }
            (Some((exit, _)), _) => write!(f, "ended with {exit}"),
            (None, Some(pid)) => write!(f, "running, pid {pid}"),
            (None, None) => f.write_str("running"),
        }
    }
}

impl WatchInfo {
    fn age(&self, now: Time) -> std::time::Duration {
        self.earlier.saturating_add(now.since(self.started))
    }

    /// One line for a list: `w2 (tests pass), on p1, 12s of 10m`.
    pub fn summary(&self, now: Time) -> String {
        let target = match &self.target {
            Target::Process(id) => format!("on {id}"),
            Target::Poll(poll) => format!("polling `{}`", short(&poll.command.to_string())),
            Target::Probe(probing) => format!("probing {}", short(&probing.probe.to_string())),
        };
        let (age, timeout) = (span(self.age(now)), span(self.timeout));
        format!("{} ({}), {target}, {age} of {timeout}", self.id, short(&self.goal))
    }
}
