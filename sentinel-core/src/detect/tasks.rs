//! Test commands that belong to no ecosystem: a Make target, a just recipe, a script, a step of CI.

use text_core::shell::SimpleCommand;

use super::effects;
use super::folder::{Folder, Survey, defined_in, quoted};
use crate::Check;
use crate::scripts::just::Justfile;
use crate::scripts::make::Makefile;
use crate::scripts::{self, Call, Trace, quote};

/// In order of preference.
const NAMES: [&str; 9] = [
    "test",
    "tests",
    "check",
    "test-unit",
    "test_unit",
    "unit-test",
    "unit-tests",
    "unittest",
    "unit",
];
const SCRIPTS: [&str; 10] = [
    "script/test",
    "scripts/test",
    "scripts/test.sh",
    "bin/test",
    "test.sh",
    "run-tests.sh",
    "run_tests.sh",
    "runtests.sh",
    "test/run.sh",
    "tests/run.sh",
];

pub(super) struct Task {
    pub check: Check,
    pub trace: Trace,
    pub is_in_ci: bool,
}

/// A way to run tests that the folder seems to offer.
struct Offer {
    runner: &'static str,
    kind: &'static str,
    file: String,
    name: String,
    cmd: String,
}

/// The first that is harmless and tests something, with those that CI runs before the others.
pub(super) fn test_task(folder: Folder) -> Option<Task> {
    let in_ci = |offer: &Offer| {
        folder.survey.ci().running(|call| call.folder == folder.path && offer.is_run_by(call))
    };
    let mut offers = offers(folder);
    offers.sort_by_cached_key(|offer| in_ci(offer).is_none());
    offers.iter().find_map(|offer| {
        let trace = scripts::trace(folder.project, folder.path, &offer.cmd)?;
        let cmd = match unrun_program(&offer.name, &trace) {
            Some(program) => format!("{} && {program}", offer.cmd),
            None if tests_something(&offer.name, &trace) => offer.cmd.clone(),
            None => return None,
        };
        folder.harmless(&cmd)?;
        let mut why = match offer.runner {
            "script" => format!("{} exists{}", offer.file, quoted(&trace.definitions)),
            _ => defined_in(&offer.file, offer.kind, &offer.name, &trace),
        };
        why.extend(in_ci(offer).map(|file| format!("; {file} runs it")));
        let check = folder.test(&format!("{}-test", offer.runner), cmd, why);
        Some(Task { check, trace, is_in_ci: in_ci(offer).is_some() })
    })
}

fn offers(folder: Folder) -> Vec<Offer> {
    let mut offers = Vec::new();
    let mut offer_each = |runner, kind, file: &str, has: &dyn Fn(&str) -> bool| {
        for name in NAMES.into_iter().filter(|name| has(name)) {
            let cmd = format!("{runner} {name}");
            offers.push(Offer { runner, kind, file: file.to_owned(), name: name.to_owned(), cmd });
        }
    };
    if let Some(path) = Makefile::path_in(folder.project, folder.path)
        && let Some(makefile) = Makefile::read(folder.project, folder.path, &path, &[])
    {
        offer_each("make", "target", &path, &|name| makefile.has_target(name));
    }
    if let Some(justfile) = Justfile::read(folder.project, folder.path) {
        offer_each("just", "recipe", &justfile.path, &|name| justfile.can_run(name));
    }
    for name in SCRIPTS {
        let Some(text) = folder.text(name) else { continue };
        // Whether it may be executed is unknown, so it is given to its shell.
        let Some(shell) = scripts::shell_of(name, &text) else { continue };
        let cmd = format!("{shell} {name}");
        let file = folder.file(name);
        offers.push(Offer { runner: "script", kind: "script", file, name: name.to_owned(), cmd });
    }
    offers.extend(test_program(folder));
    offers
}

/// The only target that builds a program such as `shop-test`. Several are more often samples.
fn test_program(folder: Folder) -> Option<Offer> {
    let file = Makefile::path_in(folder.project, folder.path)?;
    let makefile = Makefile::read(folder.project, folder.path, &file, &[])?;
    let mut names = makefile.targets().filter(|name| !name.contains('.') && is_about_tests(name));
    let name = names.next().filter(|_| names.next().is_none())?;
    let cmd = format!("make {}", quote(name));
    unrun_program(name, &scripts::trace(folder.project, folder.path, &cmd)?)?;
    Some(Offer { runner: "make", kind: "target", file, name: name.to_owned(), cmd })
}

fn is_about_tests(name: &str) -> bool {
    name.split(['-', '_', '/', '.']).any(|word| ["test", "tests", "runtests"].contains(&word))
}

/// The program `name`, if the target of that name builds it and runs nothing.
fn unrun_program(name: &str, trace: &Trace) -> Option<String> {
    let commands = || trace.calls.iter().map(|call| &call.command);
    let builds = |it: &SimpleCommand| it.args().windows(2).any(|pair| pair == ["-o", name]);
    let is_built = commands().any(builds) && !commands().any(may_be_a_test);
    is_built.then(|| quote(&format!("./{name}")))
}

fn may_be_a_test(command: &SimpleCommand) -> bool {
    effects::runs_tests(command) || effects::may_run_tests(command) && !compiles(command)
}

/// Also told by its flags, since a Makefile often leaves the compiler's name to a variable.
fn compiles(command: &SimpleCommand) -> bool {
    let has = |flag: &str| command.args().iter().any(|word| word == flag);
    let is_source = |word: &String| [".c", ".cc", ".cpp", ".o"].iter().any(|it| word.ends_with(it));
    let is_own_program = command.words[0].starts_with("./");
    ["cc", "c++", "gcc", "g++", "clang", "clang++"].contains(&command.program())
        || !is_own_program && (has("-o") || has("-c")) && command.words.iter().any(is_source)
}

impl Offer {
    fn is_run_by(&self, call: &Call) -> bool {
        let is_named = |word: &String| word.trim_start_matches("./") == self.name;
        let is_runner = self.runner == "script" || call.command.program().ends_with(self.runner);
        is_runner && call.command.words.iter().any(is_named)
    }
}

/// `check` often only lints, and a `test` that only prints or lints would pass anything.
fn tests_something(name: &str, trace: &Trace) -> bool {
    let commands = || trace.calls.iter().map(|call| &call.command);
    let only_lints = name == "check" && commands().any(effects::checks_statically);
    commands().any(effects::runs_tests) || !only_lints && commands().any(may_be_a_test)
}

/// The first step of CI that runs tests, and can be run here as it is written. One with a known
/// test runner goes before one that is only named after tests, such as `make -C tests`.
pub(super) fn from_ci(survey: &Survey) -> Option<Check> {
    let has_runner =
        |_: &Call, trace: &Trace| trace.calls.iter().any(|it| effects::runs_tests(&it.command));
    let is_named_so = |call: &Call, trace: &Trace| {
        let mut names = call.command.words.iter().chain([&call.folder]);
        !trace.followed.is_empty()
            && names.any(|name| !name.contains('=') && is_about_tests(name))
            && !call.command.args().iter().any(|word| word.contains("clean"))
            && !trace.calls.iter().any(|it| writes_files(&it.command))
            && tests_something("check", trace)
    };
    first_step(survey, has_runner).or_else(|| first_step(survey, is_named_so))
}

/// Such a step may record the expected results anew, and leave it to `git diff` to compare them.
fn writes_files(command: &SimpleCommand) -> bool {
    command.written_files().any(|path| !path.starts_with("/dev/"))
}

fn first_step(survey: &Survey, runs_tests: impl Fn(&Call, &Trace) -> bool) -> Option<Check> {
    survey.ci().calls().filter(|(_, call)| call.depth == 0).find_map(|(file, call)| {
        let cmd = as_written(call)?;
        let folder = survey.folder(&call.folder);
        let trace = scripts::trace(folder.project, folder.path, &cmd)?;
        let is_here = folder.path.is_empty() || folder.project.is_folder(folder.path);
        if !runs_tests(call, &trace) || !is_here || effects::needs_earlier_step(&call.command) {
            return None;
        }
        folder.harmless(&cmd)?;
        Some(folder.test("ci-test", cmd, format!("{file} runs it{}", quoted(&trace.definitions))))
    })
}

/// The command with the wrappers that choose its environment; `None` if a part of it is unknown.
pub(super) fn as_written(call: &Call) -> Option<String> {
    let wrappers = call.command.wrappers.iter().filter_map(|wrapper| match wrapper.as_str() {
        "npx" => Some("npx --no-install".to_owned()),
        _ => (wrapper.ends_with(" run") || wrapper.ends_with(" exec")).then(|| wrapper.clone()),
    });
    let words = &call.command.words;
    let is_known = words.iter().all(|word| !word.contains(['$', '`', '*']));
    is_known.then(|| wrappers.chain(words.iter().map(|it| quote(it))).collect::<Vec<_>>().join(" "))
}
