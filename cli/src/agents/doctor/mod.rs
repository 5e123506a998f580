//! `doctor`: what is on for each agent, and what to do about each fault.

mod hooks;
mod pi;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use hooks_adapter::Agent;
use serde_json::{Value, json};
use supervisor_core::{Engine, Settings, per_hook};
use text_core::phrase::span;

use crate::failure::Result;
use crate::output::{print, print_json};

const SOMETHING_IS_WRONG: u8 = 1;

/// What has been found out about one agent.
#[derive(Default)]
struct Finding {
    name: &'static str,
    title: &'static str,
    is_found: bool,
    /// The engines that it has; none if Deckwatch is not installed for it.
    engines: Vec<Engine>,
    how_to_install: String,
    notes: Vec<String>,
    faults: Vec<Fault>,
}

#[derive(serde::Serialize)]
struct Fault {
    problem: String,
    fix: String,
}

fn fault(problem: impl ToString, fix: impl ToString) -> Fault {
    Fault { problem: problem.to_string(), fix: fix.to_string() }
}

pub fn run(json: bool) -> Result {
    let (settings, folder) = (Settings::from_env(), std::env::current_dir()?);
    let state = settings.state_home()?;
    let mut findings = vec![pi::examine(&settings, &folder)];
    findings.extend(Agent::ALL.map(|agent| hooks::examine(agent, &settings, &folder)));

    let mut faults = Vec::from_iter(unwritable(&state));
    // Someone who has chosen one agent of several has done nothing wrong.
    if findings.iter().all(|it| it.engines.is_empty() && it.faults.is_empty()) {
        faults.push(fault(
            "Deckwatch is on for no agent",
            "run `deckwatch install claude` or `codex`, or `pi install` with Deckwatch's folder",
        ));
    }
    for finding in &mut findings {
        let (off, on) = finding.engines.iter().partition(|it| settings.disables(**it));
        finding.engines = on;
        let off: Vec<Engine> = off;
        finding
            .notes
            .extend(off.iter().map(|engine| format!("DECKWATCH_DISABLE turns {engine} off.")));
    }
    let is_ok = faults.is_empty() && findings.iter().all(|it| it.faults.is_empty());
    let bytes = size_of_folder(&state);

    if json {
        let agents: Value = findings.iter().map(|it| describe(it, &settings)).collect();
        let state = json!({"folder": state.to_string_lossy(), "bytes": bytes});
        print_json(&json!({"ok": is_ok, "agents": agents, "state": state, "faults": faults}));
    } else {
        findings.iter().for_each(|it| show(it, &settings));
        print(format!("State: {:.1} MB in {}", bytes as f64 / 1e6, state.display()));
        faults.iter().for_each(show_fault);
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { SOMETHING_IS_WRONG.into() })
}

fn describe(finding: &Finding, settings: &Settings) -> Value {
    let last = per_hook::last_hook(settings, finding.name);
    json!({
        "agent": finding.name,
        "found": finding.is_found,
        "on": finding.engines,
        "install": finding.engines.is_empty().then_some(&finding.how_to_install),
        "lastHookAt": last.and_then(|at| Some(at.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())),
        "notes": finding.notes,
        "faults": finding.faults,
    })
}

fn show(finding: &Finding, settings: &Settings) {
    let Finding { title, how_to_install, .. } = finding;
    let engines: Vec<_> = finding.engines.iter().map(Engine::to_string).collect();
    match (engines.is_empty(), finding.is_found) {
        (true, false) => return print(format!("{title}: not found")),
        (true, true) if finding.faults.is_empty() => {
            print(format!("{title}: off. To turn it on: {how_to_install}"))
        }
        (true, true) => print(format!("{title}: off")),
        (false, _) => print(format!("{title}: on ({})", engines.join(", "))),
    }
    match per_hook::last_hook(settings, finding.name) {
        Some(at) => {
            print(format!("  A hook last ran {} ago.", span(at.elapsed().unwrap_or_default())))
        }
        None if engines.is_empty() => {}
        None => print("  No hook has run yet."),
    }
    finding.notes.iter().for_each(|note| print(format!("  {note}")));
    finding.faults.iter().for_each(show_fault);
}

fn show_fault(Fault { problem, fix }: &Fault) {
    print(format!("  \x1b[1;31mFault:\x1b[0m {problem}. To mend it, {fix}."));
}

fn unwritable(state: &Path) -> Option<Fault> {
    let existing = state.ancestors().find(|folder| folder.exists())?;
    let trial = tempfile::tempfile_in(existing)
        .and_then(|mut file| std::io::Write::write_all(&mut file, b"\n"));
    let problem =
        format!("nothing can be written in {}: {}", existing.display(), trial.err()?.kind());
    Some(fault(
        problem,
        "make room or allow writing there, or set DECKWATCH_HOME to another folder",
    ))
}

fn size_of_folder(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(about) if about.is_dir() => size_of_folder(&entry.path()),
        about => about.map_or(0, |about| about.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
