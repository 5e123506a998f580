//! Whether Pi loads our extension.

use std::path::Path;

use hooks_adapter::{items, read_json};
use host_core::real::programs::on_path;
use serde_json::Value;
use supervisor_core::{Engine, Settings};

use super::{Finding, fault};

pub(super) fn examine(settings: &Settings, folder: &Path) -> Finding {
    let home = settings.pi_home();
    let mut finding = Finding {
        name: "pi",
        title: "Pi",
        is_found: on_path("pi").is_some() || home.as_ref().is_some_and(|home| home.is_dir()),
        how_to_install: "run `pi install` with Deckwatch's folder or address".into(),
        ..Finding::default()
    };
    for folder in home.into_iter().chain([folder.join(".pi")]) {
        let file = folder.join("settings.json");
        let json = read_json(&file).unwrap_or_default();
        let sources = items(&json["packages"]).chain(items(&json["extensions"]));
        for source in sources.filter_map(|it| it.as_str().or(it["source"].as_str())) {
            let manifest =
                read_json(&folder.join(source).join("package.json")).unwrap_or(Value::Null);
            let is_gone = source.starts_with(['.', '/']) && !folder.join(source).exists();
            if is_gone && source.contains("deckwatch") {
                let problem = format!("{} names {source}, which is gone", file.display());
                finding.faults.push(fault(problem, &finding.how_to_install));
            } else if source.contains("deckwatch") || manifest["name"] == "deckwatch" {
                finding.engines = Engine::ALL.into();
            }
        }
    }
    let named = std::env::var_os("DECKWATCH_BIN")
        .filter(|it| !it.is_empty() && !finding.engines.is_empty());
    if let Some(binary) = named.filter(|binary| !Path::new(binary).is_file()) {
        let problem = format!("DECKWATCH_BIN names {}, which is gone", binary.display());
        finding.faults.push(fault(problem, "correct or unset it"));
    }
    finding
}
