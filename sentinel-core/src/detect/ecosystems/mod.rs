//! The kinds of project, a row for each.

mod cargo;
mod cmake;
mod deno;
mod dotnet;
mod elixir;
mod go;
mod jvm;
mod node;
mod php;
mod python;
mod ruby;
mod zig;

use text_core::shell::SimpleCommand;

use super::folder::{Folder, Found};
use super::install::InstallAdvice;

pub(super) struct Ecosystem {
    /// Two ecosystems of one language in one folder test the same code.
    pub language: &'static str,
    /// The files that mark a project. One that starts with `*` is an ending.
    manifests: &'static [&'static str],
    /// The programs through which its tools are started, and folders that hold those tools.
    launchers: &'static [&'static str],
    pub detect: fn(Folder) -> Found,
    /// Whether the checks of a project cover the one in this folder below it.
    pub includes: fn(Folder, &str) -> bool,
    /// Whether a file above names this project as one that has to be checked by itself.
    pub lists_as_module: fn(Folder) -> bool,
    /// Whether it often only builds a part of another kind of project, and counts beside one only
    /// if CI uses it.
    pub yields_to_others: bool,
    pub install: fn(Folder) -> Option<InstallAdvice>,
}

const ROW: Ecosystem = Ecosystem {
    language: "",
    manifests: &[],
    launchers: &[],
    detect: |_| Found::default(),
    includes: |_, _| true,
    lists_as_module: |_| false,
    yields_to_others: false,
    install: |_| None,
};

/// In the order in which their checks run.
pub(super) static ECOSYSTEMS: [Ecosystem; 13] = [
    node::NODE,
    deno::DENO,
    cargo::CARGO,
    go::GO,
    python::PYTHON,
    ruby::RUBY,
    php::PHP,
    elixir::ELIXIR,
    jvm::MAVEN,
    jvm::GRADLE,
    dotnet::DOTNET,
    zig::ZIG,
    cmake::CMAKE,
];

impl Ecosystem {
    /// The path of the file that marks `folder` as such a project.
    pub fn manifest_in(&self, folder: Folder) -> Option<String> {
        let names = folder.project.list(folder.path);
        self.manifests.iter().find_map(|manifest| {
            let found = match manifest.strip_prefix('*') {
                Some(ending) => names.iter().find(|name| name.ends_with(ending))?,
                // A `Files` need not list anything.
                None if names.is_empty() && folder.has(manifest) => *manifest,
                None => names.iter().find(|name| name == manifest)?,
            };
            Some(folder.file(found))
        })
    }

    /// Whether `folder` has the manifest of no other kind of project.
    fn is_alone_in(&self, folder: Folder) -> bool {
        ECOSYSTEMS.iter().all(|other| other == self || other.manifest_in(folder).is_none())
    }

    pub fn is_used_by(&self, command: &SimpleCommand) -> bool {
        let program = command.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let wrappers = || command.wrappers.iter().filter_map(|wrapper| wrapper.split(' ').next());
        self.launchers.iter().any(|launcher| {
            program == *launcher
                || wrappers().any(|wrapper| wrapper == *launcher)
                || launcher.ends_with('/') && command.words[0].contains(launcher)
        })
    }
}

impl PartialEq for Ecosystem {
    fn eq(&self, other: &Self) -> bool {
        self.manifests == other.manifests
    }
}
