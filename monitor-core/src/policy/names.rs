//! What a tool's name says about it.

const GATEWAYS: [&str; 11] = [
    "mcp",
    "mcpscript",
    "codemode",
    "shell",
    "exec",
    "powershell",
    "terminal",
    "sh",
    "zsh",
    "process_start",
    "agent_wait_policy",
];
const GATEWAY_PREFIXES: [&str; 3] = ["monitor_", "mcp_", "mcpscript_"];
const MUTATING: [&str; 16] = [
    "write", "edit", "patch", "replace", "delete", "remove", "rm", "kill", "cancel", "restart",
    "deploy", "create", "update", "modify", "print", "send",
];
const READING: [&str; 10] =
    ["get", "describe", "show", "list", "read", "check", "fetch", "query", "view", "inspect"];
/// Those of `READING` that are never nouns, and those of `MUTATING` that often are.
const ONLY_VERBS: [&str; 2] = ["get", "describe"];
const ALSO_NOUNS: [&str; 4] = ["deploy", "patch", "update", "edit"];
const REPORTS: [&str; 12] = [
    "status", "state", "progress", "log", "logs", "history", "info", "details", "result",
    "results", "queue", "jobs",
];
const CONJUNCTIONS: [&str; 4] = ["and", "or", "then", "n"];

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "hypa_shell")
}

pub fn reads_symbols(tool: &str) -> bool {
    matches!(tool, "hypa_symbol" | "hypa_outline")
}

/// `tool` for `mcp__server__tool`; any other name as it is.
pub fn own_name(tool: &str) -> &str {
    let inner = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    inner.map(|(_, name)| name).filter(|name| !name.is_empty()).unwrap_or(tool)
}

/// Also true of `mcp__server`, which stands for all of a server's tools.
pub fn is_gateway(tool: &str) -> bool {
    let name = own_name(tool).to_lowercase();
    let whole = name.len() == tool.len();
    GATEWAYS.contains(&name.as_str())
        || whole && GATEWAY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The word that says that the tool changes something. In `get_deploy_status` none does.
pub fn mutating_verb(tool: &str) -> Option<&'static str> {
    if tool.to_lowercase().contains("print_3mf") {
        return Some("print");
    }
    let words = words(own_name(tool));
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let is_report = words.last().is_some_and(|last| REPORTS.contains(last));
    words.iter().enumerate().find_map(|(at, word)| {
        let sets = *word == "set" && at + 1 < words.len();
        let verb = MUTATING.into_iter().find(|verb| verb == word).or(sets.then_some("set"))?;
        let mut clause =
            words[..at].iter().rev().take_while(|earlier| !CONJUNCTIONS.contains(earlier));
        let is_noun = clause.any(|earlier| {
            is_report && READING.contains(earlier)
                || ONLY_VERBS.contains(earlier) && ALSO_NOUNS.contains(word)
        });
        (!is_noun).then_some(verb)
    })
}

/// Splits at punctuation and at the humps of `deleteUser` and `DBDelete`.
fn words(name: &str) -> Vec<String> {
    let characters: Vec<_> = name.chars().collect();
    let mut spaced = String::new();
    for (at, character) in characters.iter().enumerate() {
        let small = |at: usize| {
            characters.get(at).is_some_and(|it| it.is_lowercase() || it.is_ascii_digit())
        };
        if character.is_uppercase() && (small(at.wrapping_sub(1)) || small(at + 1)) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { *character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
