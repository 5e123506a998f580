//! Running checks in the sandbox that the agent's commands have in this turn.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use host_core::real::programs::{ancestors, on_path};
use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use serde_json::Value;
use supervisor_core::Settings;
use supervisor_core::per_hook::Hook;

use super::{limits, transcript};
use crate::agent::items;

const SWITCHES: [&str; 3] = ["network_access", "exclude_tmpdir_env_var", "exclude_slash_tmp"];
/// `workspace-write` keeps these read-only in each writable folder.
const PROTECTED: [&str; 3] = [".agents", ".aws", ".codex"];
/// Codex runs the agent's commands in a login shell, which may know more folders of programs.
const ADD_LOGIN_PATH: &str = r#"more=$("${SHELL:-bash}" -lc 'printenv PATH' </dev/null 2>/dev/null | tail -n 1); PATH=$PATH${more:+:$more}"#;
const TRIAL_LIMIT: Duration = Duration::from_secs(20);

/// The host on which checks run. `None` if the turn's sandbox is unknown, or cannot be matched.
pub(crate) async fn confine(
    local: &Host,
    settings: &Settings,
    payload: &Value,
    hook: &Hook,
) -> Option<Host> {
    let turn = transcript::turn_context(payload)?;
    if limits::has_strict_rules(settings, Path::new(payload["cwd"].as_str()?)) {
        return None;
    }
    match turn["sandbox_policy"]["type"].as_str()? {
        // An external sandbox holds Codex itself, and so this hook.
        "danger-full-access" | "external-sandbox" => return Some(local.clone()),
        "workspace-write"
            if has_only_the_usual_limits(&turn) && !limits::hides_variables(settings) => {}
        _ => return None,
    }
    let folder = PathBuf::from(turn["cwd"].as_str()?);
    let sandbox = Sandbox {
        local: local.clone(),
        codex: codex(&folder)?,
        policy: turn["sandbox_policy"].clone(),
        folder,
        works: OnceLock::new(),
    };
    // After an edit there may be nothing to run, and no time to lose.
    let is_usable = !matches!(hook, Hook::Stop { .. }) || sandbox.works().await;
    is_usable.then(|| local.with_process(sandbox))
}

/// A permission profile can hide files or filter the network, which `sandbox_mode` would not.
fn has_only_the_usual_limits(turn: &Value) -> bool {
    let entries = || items(&turn["file_system_sandbox_policy"]["entries"]);
    let reads_all =
        |entry: &Value| entry["path"]["value"]["kind"] == "root" && entry["access"] == "read";
    let is_usual = |entry: &Value| {
        let path = Path::new(entry["path"]["path"].as_str().unwrap_or_default());
        let is_protected =
            PROTECTED.iter().any(|name| path.ends_with(name)) || path.iter().any(|it| it == ".git");
        entry["access"] == "write" || reads_all(entry) || entry["access"] == "read" && is_protected
    };
    turn["network"].is_null()
        && entries().all(is_usual)
        && (entries().count() == 0 || entries().any(reads_all))
}

/// The program that has started this hook, or else one that the agent cannot have written.
fn codex(workspace: &Path) -> Option<PathBuf> {
    let is_codex = |program: &PathBuf| program.file_name().is_some_and(|name| name == "codex");
    let running =
        ancestors().filter_map(|process| process.join("exe").read_link().ok()).find(is_codex);
    let is_outside = |program: &PathBuf| {
        !program.starts_with(workspace)
            && program.canonicalize().is_ok_and(|it| !it.starts_with(workspace))
    };
    running.or_else(|| on_path("codex").filter(is_outside))
}

struct Sandbox {
    local: Host,
    codex: PathBuf,
    policy: Value,
    /// The session's folder, which is what the sandbox makes writable.
    folder: PathBuf,
    works: OnceLock<bool>,
}

impl Sandbox {
    /// Otherwise its own error would be taken for a failure of the check.
    async fn works(&self) -> bool {
        if self.works.get().is_none() {
            let trial =
                self.local.output(&self.around(&Command::shell("true")), TRIAL_LIMIT, 0).await;
            self.works.get_or_init(|| trial.is_ok_and(|output| output.exit.success()));
        }
        self.works.get() == Some(&true)
    }

    fn around(&self, command: &Command) -> Command {
        let scratch = command.scratch.iter().map(|folder| Value::from(folder.to_string_lossy()));
        let roots: Value = items(&self.policy["writable_roots"]).cloned().chain(scratch).collect();
        let switches = SWITCHES.map(|name| format!("{name}={}", self.policy[name] == true));
        let mut args =
            vec!["sandbox".to_owned(), "-c".into(), r#"sandbox_mode="workspace-write""#.into()];
        for setting in switches.into_iter().chain([format!("writable_roots={roots}")]) {
            args.extend(["-c".into(), format!("sandbox_workspace_write.{setting}")]);
        }
        // Codex may filter the variables that it passes on.
        args.extend(["--".into(), "env".into()]);
        args.extend(command.env.iter().map(|(name, value)| format!("{name}={value}")));
        let enter = Command::exec("cd", [command.cwd.as_ref().unwrap_or(&self.folder)]);
        args.extend([
            "bash".into(),
            "-c".into(),
            format!("exec 2>&1; {ADD_LOGIN_PATH}; {enter} || exit\n{command}"),
        ]);
        // Its own warnings are no part of the check's output. The shells are named in full or start
        // inside the sandbox, since the agent may be able to write to a folder on `PATH`.
        let script = format!("exec {} 2>/dev/null", Command::exec(&self.codex, args));
        let mut confined = Command::exec("/bin/sh", ["-c", &script]);
        confined.unset.clone_from(&command.unset);
        confined.cwd(&self.folder).merge_streams()
    }
}

#[async_trait]
impl Process for Sandbox {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        if !self.works().await {
            return Err(SpawnError::Refused("`codex sandbox` does not work here".into()));
        }
        self.local.spawn(&self.around(command)).await
    }
}
