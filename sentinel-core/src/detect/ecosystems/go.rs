//! Go.

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::manifests::paths;

pub(super) const GO: Ecosystem = Ecosystem {
    language: "Go",
    manifests: &["go.mod"],
    launchers: &["go", "gotestsum", "ginkgo"],
    detect,
    // `./...` stops at the next module.
    includes: |_, _| false,
    lists_as_module: is_in_workspace,
    install: |folder| Some(InstallAdvice::new(folder.path, "go mod download", false)),
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let Some(path) = GO.manifest_in(folder) else { return Found::default() };
    let why = format!("{path} exists");
    let vet = folder.check("go-vet", "go vet ./...", &why).on(folder.globs(&["**/*.go"]));
    Found { after_edit: vec![vet], ..Found::tests([folder.test("go-test", "go test ./...", why)]) }
}

fn is_in_workspace(folder: Folder) -> bool {
    let Some(path) = folder.nearest("go.work") else { return false };
    let text = folder.project.text(&path).unwrap_or_default();
    let mut used = text.split_whitespace().map(|word| paths::resolve(paths::parent(&path), word));
    used.any(|module| module.as_deref() == Some(folder.path))
}
