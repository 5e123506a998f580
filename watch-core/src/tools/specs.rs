use host_core::ToolSpec;
use serde_json::{Value, json};

/// Rules for the system prompt.
pub const GUIDANCE: &str = "\
- Never wait with sleep, a polling loop or a long shell timeout. For a long command or a server, use \
process_start with an inline watch. For something outside (CI, a port, a URL, a file), use watch_create with a poll.
- After creating a watch, do other work or end your turn. You are woken with its outcome, so do not check on it.
- Give a failure condition when there is a known bad state, and a realistic timeoutMs.";

const CONDITIONS: &str = "A condition is {field: {op: value}}. Ops: eq, ne, gt, gte, lt, lte, in, \
regex, contains. Combine with {all: []}, {any: []}, {not: {}}. An absent field never matches.";

/// The seven tools.
pub fn specs() -> Vec<ToolSpec> {
    let text = json!({"type": "string"});
    let number = json!({"type": "number"});
    let noted = |kind: &str, note: &str| json!({"type": kind, "description": note});
    let by_id = object(json!({"id": text}), &["id"]);
    let nothing = json!({"type": "object", "properties": {}});

    let required = ["goal", "success", "timeoutMs"];
    let mut watch = json!({
        "goal": noted("string", "What you wait for; comes back with the outcome"),
        "success": noted("object", "Condition, e.g. {\"exitCode\":{\"eq\":0}}"),
        "failure": noted("object", "Condition that ends it early"),
        "timeoutMs": noted("number", "Deadline"),
    });
    let start = json!({
        "cmd": text,
        "cwd": text,
        "name": text,
        "env": {"type": "object", "additionalProperties": text},
        "watch": object(watch.clone(), &required),
    });
    let backoff =
        object(json!({"factor": number, "maxIntervalMs": number}), &["factor", "maxIntervalMs"]);
    let poll = json!({
        "cmd": noted("string", "A quick, read-only status command"),
        "port": noted("string", "5432 or host:5432"),
        "url": text,
        "file": text,
        "intervalMs": noted("number", "At least 2000; for cmd, default 15000"),
        "cwd": text,
        "execTimeoutMs": noted("number", "Per attempt; default 30000"),
        "backoff": backoff,
    });
    (watch["processId"], watch["poll"]) =
        (text.clone(), json!({"type": "object", "properties": poll}));
    let logs = json!({
        "id": text,
        "tail": noted("number", "Last lines; default 100, 0 for all"),
        "grep": noted("string", "Regex, applied before tail"),
    });
    let create = format!(
        "Wait for a condition outside the turn; you are woken once, with success, failure, timeout \
         or error. Give processId or poll. A process is tested on each line (line, stream), earlier \
         ones included, then on its exit (exitCode, signal); an exit without a match is a failure. \
         A poll has one of cmd, port, url, file. A cmd is tested on each run (exitCode, stdout, \
         stderr, attempt, and json for parsed stdout, e.g. json.jobs[0].state). The others need no \
         success: they wait for ready (open, 2xx or 3xx, exists). A url also has status, headers, \
         body, json; a file size, text, json. {CONDITIONS}"
    );
    vec![
        ToolSpec::new(
            "process_start",
            "Start a shell command in the background, without stdin, and get its id. Add watch to be \
             woken on its exit or on a line, e.g. {\"line\":{\"regex\":\"Listening\"}}; see watch_create.",
            object(start, &["cmd"]),
        ),
        ToolSpec::new("process_list", "List background processes.", nothing.clone()),
        ToolSpec::new("process_logs", "Read a background process's output.", object(logs, &["id"])),
        ToolSpec::new("process_kill", "Stop a background process and its children.", by_id.clone()),
        ToolSpec::new("watch_create", create, object(watch, &["goal", "timeoutMs"])),
        ToolSpec::new("watch_list", "List active watches.", nothing),
        ToolSpec::new("watch_cancel", "Cancel a watch. Its process keeps running.", by_id),
    ]
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}
