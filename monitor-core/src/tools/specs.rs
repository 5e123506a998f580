use host_core::ToolSpec;
use serde_json::json;

/// Rules for the system prompt, to follow those of `watch_core`.
pub const GUIDANCE: &str = "\
- Use monitor_start, not a watch, when the status comes from another tool (MCP, read), must hold \
steadily, or may take over 2 hours. Then end your turn: you are woken once.
- Monitor only read-only, idempotent checks, in a shell too.";

/// The three tools.
pub fn specs() -> Vec<ToolSpec> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let ranged = |kind: &str, minimum: u32, maximum: u32, default: u32| json!({"type": kind, "minimum": minimum, "maximum": maximum, "default": default});
    let shown = json!({"field": text, "label": text, "total": number, "totalField": text});
    let start = json!({
        "tool": {"type": "string", "description": "A read-only tool that you have, your shell tool, or \"probe\" with args {port}, {url} or {file} and the fields of watch_create, e.g. ready"},
        "args": {"type": "object", "description": "Its arguments"},
        "condition": {
            "type": "object",
            "description": "One of: {field: \"a.b[0]\"} with one of equals, notEquals, in, contains, \
                greaterThan, lessThan, greaterThanOrEqual, lessThanOrEqual; {textContains} (ignores \
                \"not ready\"); {textMatches} (regex); {resultSha256}. Fields are the result's JSON; \
                for other shell output, output and exit_code. A silent exit 1 is a miss.",
        },
        "intervalSeconds": ranged("number", 2, 300, 5),
        "timeoutSeconds": ranged("number", 5, 604_800, 120),
        "maxRetries": ranged("integer", 0, 10, 3),
        "consecutiveMatches": ranged("integer", 1, 1000, 1),
        "stableForSeconds": ranged("number", 0, 604_800, 0),
        "description": {"type": "string", "maxLength": 100},
        "display": {
            "type": "array",
            "maxItems": 4,
            "description": "Result fields to show the user as progress",
            "items": {"type": "object", "properties": shown, "required": ["field"]},
        },
    });
    vec![
        ToolSpec::new(
            "monitor_start",
            "Poll a read-only tool in the background. Returns an id at once; you are woken when the \
             condition holds steadily, the query keeps failing, or time runs out.",
            json!({"type": "object", "properties": start, "required": ["tool", "condition"]}),
        ),
        ToolSpec::new(
            "monitor_status",
            "Show monitors, with their stability so far and last result.",
            json!({"type": "object", "properties": {"monitorId": text}}),
        ),
        ToolSpec::new(
            "monitor_cancel",
            "Stop a monitor, or \"all\".",
            json!({"type": "object", "properties": {"monitorId": text, "reason": text}, "required": ["monitorId"]}),
        ),
    ]
}
