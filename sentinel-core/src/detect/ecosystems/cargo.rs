//! Rust.

use std::time::Duration;

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};

pub(super) const CARGO: Ecosystem = Ecosystem {
    language: "Rust",
    manifests: &["Cargo.toml"],
    launchers: &["cargo"],
    detect,
    install: |folder| Some(InstallAdvice::new(folder.path, "cargo fetch", false)),
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let Some(path) = CARGO.manifest_in(folder) else { return Found::default() };
    // If it is broken, Cargo will say how.
    let manifest = folder.project.quietly(|project| project.toml(&path)).unwrap_or_default();
    // At a root that is also a package, Cargo would otherwise pass over the other members.
    let members = manifest.get("workspace").filter(|it| it.get("default-members").is_none());
    let all = if members.and(manifest.get("package")).is_some() { " --workspace" } else { "" };

    let why = format!("{path} exists");
    let check = folder.check("cargo-check", format!("cargo check --quiet{all}"), &why);
    let check = check.on(folder.globs(&["**/*.rs", "**/Cargo.toml"]));
    // A known failure in one test binary must not hide a new one in the next.
    let test = folder.test("cargo-test", format!("cargo test --quiet --no-fail-fast{all}"), why);
    Found { after_edit: vec![check.within(Duration::from_secs(180))], ..Found::tests([test]) }
}
