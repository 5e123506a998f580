//! Limits on the agent's commands that `codex sandbox` would not apply to a check.

use std::fs;
use std::path::{Path, PathBuf};

use host_core::real::programs::{ancestors, words_of};
use supervisor_core::Settings;
use text_core::Rule;

use crate::{Agent, Scope};

const VARIABLES_SETTING: &str = "shell_environment_policy";

/// Whether a rule forbids some command or has the user asked. Only Codex can tell which it means.
pub(super) fn has_strict_rules(settings: &Settings, folder: &Path) -> bool {
    static STRICT: Rule = Rule::any(&[r#"["'](forbidden|prompt)["']"#]);
    let scopes = folder.ancestors().map(Scope::Project).chain([Scope::User]);
    let folders = scopes.filter_map(|scope| Agent::Codex.folder(settings, scope));
    let mut texts =
        folders.chain(["/etc/codex".into()]).flat_map(|it| texts_in(it.join("rules"), "rules"));
    texts.any(|text| STRICT.is_match(&text))
}

/// Whether Codex's command line may hide variables from the agent, by itself or through a profile.
pub(super) fn hides_variables(settings: &Settings) -> bool {
    let words: Vec<_> = ancestors().flat_map(|process| words_of(&process)).collect();
    let names_profile = |word: &String| word == "-p" || word.starts_with("--profile");
    let configs = Agent::Codex.folder(settings, Scope::User).into_iter();
    let mut configs = configs.flat_map(|folder| texts_in(folder, "toml"));
    words.iter().any(|word| word.contains(VARIABLES_SETTING))
        || words.iter().any(names_profile) && configs.any(|text| text.contains(VARIABLES_SETTING))
}

fn texts_in(folder: PathBuf, extension: &str) -> impl Iterator<Item = String> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let files = files.filter(move |file| file.extension().is_some_and(|it| it == extension));
    files.filter_map(|file| Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned()))
}
