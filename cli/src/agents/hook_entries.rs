//! Our entries under `hooks` in an agent's settings.

use std::path::Path;

use hooks_adapter::Agent;
use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use jsonc_parser::json;
use serde_json::Value;

/// An entry that is there keeps its place and its time limit, since Codex would ask again otherwise.
pub fn add(agent: Agent, root: &CstObject, binary: &Path) -> Result<(), String> {
    let events = root.object_value_or_create("hooks").ok_or("expected an object for `hooks`")?;
    let command = agent.hook_command(binary);
    for (event, seconds) in agent.events() {
        let groups = events.array_value_or_create(event);
        let groups = groups.ok_or_else(|| format!("expected a list for `hooks.{event}`"))?;
        let ours: Vec<_> =
            groups.elements().iter().flat_map(|group| ours_in(agent, group)).collect();
        if ours.is_empty() {
            let command = command.clone();
            groups.append(
                json!({"hooks": [{"type": "command", "command": command, "timeout": seconds}]}),
            );
        }
        for entry in ours.iter().filter(|entry| binary_of(agent, entry).as_deref() != Some(binary))
        {
            if let Some(old) = entry.as_object().and_then(|entry| entry.get("command")) {
                old.set_value(command.clone().into());
            }
        }
    }
    Ok(())
}

/// Also removes what is left empty, unless the settings had it `before`.
pub fn remove(agent: Agent, root: &CstObject, before: &Value) {
    let Some(events) = root.object_value("hooks") else { return };
    let mut has_removed = false;
    for event in events.properties() {
        let (Some(name), Some(groups)) = (event.decoded_name(), event.array_value()) else {
            continue;
        };
        let had_ours = remove_from(agent, &groups);
        if had_ours && groups.elements().is_empty() && before["hooks"][name].is_null() {
            event.remove();
        }
        has_removed |= had_ours;
    }
    let is_spent = has_removed && events.properties().is_empty() && before["hooks"].is_null();
    if let Some(hooks) = root.get("hooks").filter(|_| is_spent) {
        hooks.remove();
    }
}

/// Whether there was any.
fn remove_from(agent: Agent, groups: &CstArray) -> bool {
    let mut has_removed = false;
    for group in groups.elements() {
        let ours = ours_in(agent, &group);
        has_removed |= !ours.is_empty();
        if !ours.is_empty() && ours.len() == entries_of(&group).len() {
            group.remove();
        } else {
            ours.into_iter().for_each(CstNode::remove);
        }
    }
    has_removed
}

fn entries_of(group: &CstNode) -> Vec<CstNode> {
    let entries = group.as_object().and_then(|group| group.array_value("hooks"));
    entries.map(|entries| entries.elements()).unwrap_or_default()
}

fn ours_in(agent: Agent, group: &CstNode) -> Vec<CstNode> {
    entries_of(group).into_iter().filter(|entry| binary_of(agent, entry).is_some()).collect()
}

fn binary_of(agent: Agent, entry: &CstNode) -> Option<std::path::PathBuf> {
    agent.our_binary(&entry.to_serde_value()?)
}
