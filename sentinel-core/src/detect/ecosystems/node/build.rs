//! Tests that read what the build wrote, and would otherwise pass on code that has since changed.

use super::manager::Manager;
use crate::detect::folder::{Folder, quoted};
use crate::manifests::{Package, paths};
use crate::scripts::{self, Call};

const OUTPUT_FOLDERS: [&str; 4] = ["dist", "build", "lib", "out"];
const TEST_FOLDERS: [&str; 3] = ["test", "tests", "__tests__"];
const MAX_FILES_READ: usize = 5;

pub(super) struct Build {
    pub cmd: String,
    /// To be added to the check's reason.
    pub why: String,
}

/// The build that has to come before the command `test`, unless that builds by itself.
pub(super) fn needed_by(
    folder: Folder,
    package: &Package,
    manager: &Manager,
    test: &str,
) -> Option<Build> {
    package.script("build")?;
    // One that is under version control is source, or must not be written by a check.
    let ignored = folder.text(".gitignore")?;
    let is_ignored = |name: &&str| ignored.lines().any(|it| it.trim().trim_matches('/') == *name);
    let mut outputs = OUTPUT_FOLDERS.into_iter().filter(is_ignored).peekable();
    outputs.peek()?;

    let calls = scripts::trace(folder.project, folder.path, test)?.calls;
    let sources = test_sources(folder);
    let output = outputs.find(|output| {
        let is_named = |word: &String| paths::is_within(word.trim_start_matches("./"), output);
        calls.iter().any(|call| call.command.args().iter().any(is_named))
            || imports(&sources, &format!("../{output}/"))
            || imports_itself(folder, package, &sources, output)
    })?;

    let cmd = manager.run("build");
    let build = folder.harmless(&cmd)?;
    let builds = |call: &Call| {
        let last = build.calls.last();
        last.is_some_and(|it| it.command.program() == call.command.program())
    };
    let why = format!("; the tests read {}{}", folder.file(output), quoted(&build.definitions));
    (!calls.iter().any(builds)).then_some(Build { cmd, why })
}

/// The runner's settings may lead the package's name to its sources, so CI has to build too.
fn imports_itself(folder: Folder, package: &Package, sources: &str, output: &str) -> bool {
    let entries = ["main", "module", "exports"].map(|key| package.manifest[key].to_string());
    let builds = |call: &Call| {
        call.folder == folder.path && call.command.args().last().is_some_and(|it| it == "build")
    };
    ["'", "\""].iter().any(|end| imports(sources, &format!("{}{end}", package.name())))
        && entries.iter().any(|entry| entry.contains(&format!("{output}/")))
        && folder.survey.ci().running(builds).is_some()
}

fn imports(sources: &str, start: &str) -> bool {
    let openings = ["from '", "from \"", "require('", "require(\""];
    openings.iter().any(|opening| sources.contains(&format!("{opening}{start}")))
}

fn test_sources(folder: Folder) -> String {
    let paths = TEST_FOLDERS.into_iter().flat_map(|name| {
        let names = folder.project.list(&folder.file(name)).to_vec();
        names.into_iter().map(move |file| paths::join(name, &file))
    });
    let scripts = paths.filter(|path| path.ends_with("js") || path.ends_with("ts"));
    scripts.take(MAX_FILES_READ).filter_map(|path| folder.text(&path)).collect()
}
