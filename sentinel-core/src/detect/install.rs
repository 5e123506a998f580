//! How to install what a check depends on.

use super::ecosystems::ECOSYSTEMS;
use super::folder::Survey;
use crate::scripts::{self, quote};
use crate::{Check, Files};

/// The command that installs a project's dependencies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InstallAdvice {
    /// To be run at the root of the project.
    pub command: String,
    /// Whether some are declared, and the place where they would be is missing.
    pub is_evidently_needed: bool,
}

impl InstallAdvice {
    pub(super) fn new(folder: &str, command: &str, is_evidently_needed: bool) -> Self {
        let command = match folder {
            "" => command.to_owned(),
            _ => format!("cd {} && {command}", quote(folder)),
        };
        Self { command, is_evidently_needed }
    }
}

/// The advice for the tools that `check` runs. Of several, one that is evidently needed goes first.
pub(crate) fn install_advice(files: &dyn Files, check: &Check) -> Option<InstallAdvice> {
    let survey = Survey::new(files);
    let trace = scripts::trace(&survey.project, &check.folder(), &check.cmd)?;
    let mut used = Vec::new();
    for call in trace.followed.iter().chain(&trace.calls) {
        for ecosystem in ECOSYSTEMS.iter().filter(|it| it.is_used_by(&call.command)) {
            if !used.contains(&(ecosystem, &call.folder)) {
                used.push((ecosystem, &call.folder));
            }
        }
    }
    let advice = used.iter().filter_map(|(ecosystem, folder)| {
        let upwards = survey.folder(folder).upwards();
        let mut folders = upwards.iter().map(|(path, _)| survey.folder(path));
        (ecosystem.install)(folders.find(|folder| ecosystem.manifest_in(*folder).is_some())?)
    });
    advice.min_by_key(|advice| !advice.is_evidently_needed)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn advice(files: &[(&str, &str)], cmd: &str) -> Option<(String, bool)> {
        let files = BTreeMap::from_iter(files.iter().copied());
        install_advice(&files, &Check::new("test", cmd))
            .map(|it| (it.command, it.is_evidently_needed))
    }

    const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#;

    #[test]
    fn declared_dependencies_without_their_folder_are_evidently_missing() {
        let php = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "11"}}"#);
        let elixir = ("mix.exs", r#"defp deps, do: [{:jason, "~> 1.4"}]"#);
        for (manifest, installed, cmd, command) in [
            (("package.json", JEST), "node_modules/jest/a.js", "npm test", "npm install"),
            (php, "vendor/autoload.php", "vendor/bin/phpunit", "composer install"),
            (elixir, "deps/jason/mix.exs", "mix test", "mix deps.get"),
        ] {
            assert_eq!(advice(&[manifest], cmd), Some((command.into(), true)));
            assert_eq!(advice(&[manifest, (installed, "")], cmd), Some((command.into(), false)));
        }
        let bare = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
        assert_eq!(advice(&[bare], "npm test"), Some(("npm install".into(), false)));
    }

    #[test]
    fn the_advice_is_for_the_folder_and_the_manager_behind_the_command() {
        let files = [
            ("Makefile", "test:\n\tcd web && pnpm test\n"),
            ("web/package.json", JEST),
            ("web/pnpm-lock.yaml", ""),
            ("api/requirements.txt", "flask"),
            ("api/requirements-dev.txt", "pytest"),
        ];
        assert_eq!(advice(&files, "make test"), Some(("cd web && pnpm install".into(), true)));
        let pip = "cd api && python3 -m pip install -r requirements.txt -r requirements-dev.txt";
        assert_eq!(advice(&files, "cd api && pytest"), Some((pip.into(), false)));
        assert_eq!(advice(&files, "grep -q 42 answer.txt"), None);
    }
}
