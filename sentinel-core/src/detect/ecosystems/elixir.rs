//! Elixir.

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};

pub(super) const ELIXIR: Ecosystem = Ecosystem {
    language: "Elixir",
    manifests: &["mix.exs"],
    launchers: &["mix"],
    detect,
    includes: |folder, _| is_umbrella(folder),
    install,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let path = ELIXIR.manifest_in(folder);
    Found::tests(path.map(|path| folder.test("mix-test", "mix test", format!("{path} exists"))))
}

fn is_umbrella(folder: Folder) -> bool {
    folder.text("mix.exs").is_some_and(|text| text.contains("apps_path:"))
}

fn install(folder: Folder) -> Option<InstallAdvice> {
    let text = folder.text("mix.exs")?;
    // One that is only for development is not needed by the tests.
    let is_needed = |line: &str| {
        let is_fetched = line.contains("{:") && (line.contains("\"~>") || line.contains("\">="));
        let is_for_tests = !line.contains("only:") || line.contains(":test");
        is_fetched && is_for_tests && !line.trim_start().starts_with('#')
    };
    let is_missing = text.lines().any(is_needed) && folder.nearest("deps").is_none();
    Some(InstallAdvice::new(folder.path, "mix deps.get", is_missing))
}
