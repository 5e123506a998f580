//! A `package.json`.

use std::rc::Rc;

use serde_json::Value;

use super::Manifests;
use super::paths::join;

const DEPENDENCY_KEYS: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

#[derive(Default)]
pub(crate) struct Package {
    pub folder: String,
    pub manifest: Value,
}

impl Manifests<'_> {
    pub fn package(&self, folder: &str) -> Option<Rc<Package>> {
        self.packages.get(folder, || {
            let manifest = self.json(&join(folder, "package.json"))?;
            Some(Rc::new(Package { folder: folder.to_owned(), manifest }))
        })
    }
}

impl Package {
    pub fn path(&self) -> String {
        join(&self.folder, "package.json")
    }

    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or(&self.folder)
    }

    /// A script, unless it is blank or the placeholder that `npm init` writes.
    pub fn script(&self, name: &str) -> Option<&str> {
        let script = self.manifest["scripts"][name].as_str()?.trim();
        (!script.is_empty() && !script.contains("no test specified")).then_some(script)
    }

    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        let scripts = self.manifest["scripts"].as_object();
        scripts.into_iter().flat_map(|scripts| scripts.keys()).map(String::as_str)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies().any(|dependency| dependency == name)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let lists = DEPENDENCY_KEYS.iter().filter_map(|key| self.manifest[key].as_object());
        lists.flat_map(|list| list.keys()).map(String::as_str)
    }
}
