//! Starting the engines for a Pi session, beside the other extensions.

use std::path::PathBuf;

use host_core::{Command, Host, ToolSpec};
use observe_core::import::PiSession;
use serde_json::Value;
use supervisor_core::{
    Abilities, Builder, Deck, Engine, Hooks, Role, Roles, Settings, lookout_core,
};

use crate::observe::COMMANDS;
use crate::pi::Pi;
use crate::protocol::{Level, Offer, Session, Source, Tool};
use crate::stored::{MONITOR_CARD, SENTINEL_CARD, WATCH_CARD};

/// The tool of an older extension, for which monitors stand in.
pub const WAIT_POLICY: &str = "agent_wait_policy";
const PASSIVE_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];

pub fn builder(pi: &Pi, host: Host, settings: Settings, session: &Session) -> Builder {
    let mut abilities = Abilities::default();
    // Without an interface, Pi exits when the run settles, and a later wake-up would be lost.
    (abilities.has_user, abilities.wakes) = (session.has_ui, session.has_ui);
    (abilities.command_prefix, abilities.interrupt_key) = (Some("/".into()), Some("Esc".into()));
    abilities.node = Some(PathBuf::from(&session.node));
    let edit = |args: &Value| Some(Role::Edit(vec![as_pi_reads(args["path"].as_str()?)?]));
    let read = |args: &Value| {
        Some(args["path"].as_str().and_then(as_pi_reads).map_or(Role::Search, Role::Read))
    };
    let roles = Roles::default().tool("edit", edit).tool("write", edit).tool("read", read);

    let mut builder = Deck::builder(host, &session.cwd, settings.clone()).session(&session.id);
    for engine in Engine::ALL.into_iter().filter(|engine| !settings.disables(*engine)) {
        if let Some(reason) = original_of(engine, &session.taken) {
            pi.notify(Level::Warning, format!("Deckwatch's {engine} is off, since {reason}"));
            builder = builder.without(engine, &reason);
        }
    }
    builder.transcript(session.file.as_ref().map(Into::into)).abilities(abilities).roles(roles)
}

/// Pi drops a leading `@`, expands `~` and turns odd spaces into plain ones. `None` for a URL.
fn as_pi_reads(path: &str) -> Option<PathBuf> {
    let is_odd_space =
        |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let path = path.strip_prefix('@').unwrap_or(path).replace(is_odd_space, " ");
    match path.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => (!path.starts_with("file://")).then(|| path.into()),
    }
}

/// Why `engine` steps aside, if the extension that it replaces is loaded.
fn original_of(engine: Engine, taken: &[(String, Source)]) -> Option<String> {
    let marks: &[&str] = match engine {
        Engine::Lookout => &["/lookout"],
        Engine::Watch => &["/watches"],
        Engine::Monitor => &["/monitor_status"],
        Engine::Sentinel => &["/sentinel"],
        Engine::Observe => &["/observe", "/skill-draft"],
    };
    let tools = engine.tools();
    let is_ours = |name: &str| marks.contains(&name) || tools.iter().any(|tool| tool.name == name);
    let (name, Source { origin, source, path, scope }) =
        taken.iter().find(|(name, _)| is_ours(name))?;
    let (owner, removal) = if origin == "package" && scope != "temporary" {
        let flag = if scope == "project" { "-l " } else { "" };
        (source, format!("run: pi remove {flag}{}", Command::exec(source, [""; 0])))
    } else {
        (path, "stop loading that file".to_owned())
    };
    Some(format!("{owner} already provides {name}. To use ours, {removal}"))
}

pub fn offer(hooks: &Hooks) -> Offer {
    let tool =
        |ToolSpec { name, description, parameters, .. }| Tool { name, description, parameters };
    let (tools, passive_tools) =
        (hooks.tools().into_iter().map(tool).collect(), PASSIVE_TOOLS.map(Into::into).into());
    let mut offer = Offer { tools, passive_tools, ..Offer::default() };
    for engine in Engine::ALL.into_iter().filter(|engine| hooks.is_on(*engine)) {
        offer
            .commands
            .extend(engine.commands().into_iter().map(|it| (it.name.into(), it.description)));
        match engine {
            Engine::Lookout => offer.lookout = lookout_core::tools::specs().pop().map(tool),
            Engine::Watch => offer.cards.push(WATCH_CARD.into()),
            Engine::Monitor => {
                offer.cards.push(MONITOR_CARD.into());
                offer.superseded_tools.push(WAIT_POLICY.into());
            }
            Engine::Sentinel => offer.cards.push(SENTINEL_CARD.into()),
            Engine::Observe => {
                offer.cards.push(PiSession::CARD.into());
                offer
                    .commands
                    .extend(COMMANDS.map(|(name, description)| (name.into(), description.into())));
            }
        }
    }
    offer
}
