//! CMake, with CTest or with test programs that CI runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{Ecosystem, Folder, Found, ROW};
use crate::manifests::paths::{self, join};
use crate::scripts::{Call, quote};

const LISTS: &str = "CMakeLists.txt";
const NEGATIONS: [&str; 5] = ["DISABLE", "NO", "OMIT", "SKIP", "WITHOUT"];
const TEST_FOLDERS: [&str; 4] = ["test", "tests", "unittest", "testing"];

static PROJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*project\s*\("));
static TESTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)"));
/// An option's name and its default.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+"[^"]*"\s*(\w*)"#)
});
/// The first variable in a condition, which need not be declared as an option.
static CONDITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*if\s*\(\s*(?:\$\{)?(\w+)"));
static ADDED_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?im)^\s*add_subdirectory\s*\(\s*"?([^\s")]+)"#));
/// The name of a program that is built.
static PROGRAM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(?:add_executable\s*\(|\sOUTPUT_NAME\s)\s*"?([\w.-]+)"#));
/// `SHOP_BUILD_TESTS`, but not `SHOP_BUILD_FUZZ_TESTS`.
static BUILDS_TESTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^([a-z0-9]+_)?|(build|enable|with)_?)(unit_?)?test(s|ing)?$"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

pub(super) const CMAKE: Ecosystem = Ecosystem {
    language: "C",
    manifests: &[LISTS],
    launchers: &["cmake", "ctest"],
    detect,
    yields_to_others: true,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let Some(text) = folder.text(LISTS).filter(|text| PROJECT.is_match(text)) else {
        return Found::default();
    };
    let build = build_folder(folder);
    let run = ctest(folder, &text, &build).or_else(|| test_programs(folder, &build));
    Found::tests(run.map(|Run { name, cmd, why }| {
        let options = test_options(folder, &text);
        let build = quote(&build);
        let cmd = format!("cmake -S . -B {build}{options} && cmake --build {build} && {cmd}");
        folder.test(name, cmd, why)
    }))
}

/// How the tests are run once they are built.
struct Run {
    name: &'static str,
    cmd: String,
    why: String,
}

fn ctest(folder: Folder, lists: &str, build: &str) -> Option<Run> {
    // CTest finds tests only at and below the folder that enables them.
    let enables_tests = |name: &&str| {
        let own = folder.text(&join(name, LISTS)).unwrap_or_default();
        TESTING.is_match(&own) && (!PROJECT.is_match(&own) || adds_folder(lists, name))
    };
    let is_in_module = || {
        let modules = folder.project.list(&folder.file("cmake"));
        let mut included =
            modules.iter().filter(|it| lists.contains(it.trim_end_matches(".cmake")));
        included.any(|it| folder.text(&join("cmake", it)).is_some_and(|it| TESTING.is_match(&it)))
    };
    let tests = if TESTING.is_match(lists) || is_in_module() {
        ""
    } else {
        TEST_FOLDERS.into_iter().find(enables_tests)?
    };
    let built = quote(join(build, tests).trim_end_matches('/'));
    Some(Run {
        name: "ctest",
        cmd: format!("ctest --test-dir {built} --output-on-failure"),
        why: format!("{} enables testing", folder.file(&join(tests, LISTS))),
    })
}

fn adds_folder(lists: &str, name: &str) -> bool {
    ADDED_FOLDER.captures_iter(lists).any(|added| paths::name(&added[1]) == name)
}

/// Without CTest, only CI tells a program that tests from one that waits for a person.
fn test_programs(folder: Folder, build: &str) -> Option<Run> {
    let mut programs = Vec::new();
    let mut ci_file = None;
    for place in [""].into_iter().chain(TEST_FOLDERS) {
        let lists = folder.text(&join(place, LISTS)).unwrap_or_default();
        if lists.contains("RUNTIME_OUTPUT_DIRECTORY") || lists.contains("EXECUTABLE_OUTPUT_PATH") {
            return None;
        }
        for name in PROGRAM.captures_iter(&lists).map(|program| program[1].to_owned()) {
            let is_it = |call: &Call| call.command.words[0].ends_with(&format!("/{name}"));
            let is_test = name.to_lowercase().contains("test");
            if let Some(file) = folder.survey.ci().running(is_it).filter(|_| is_test) {
                ci_file = Some(file);
                programs.push(quote(&join(build, &join(place, &name))));
            }
        }
    }
    programs.dedup();
    let why = format!("{} builds test programs that {} runs", folder.file(LISTS), ci_file?);
    Some(Run { name: "cmake-test", cmd: programs.join(" && "), why })
}

/// The options without which no test would be built.
fn test_options(folder: Folder, lists: &str) -> String {
    let is_on = |value: &str| ["ON", "TRUE", "1"].contains(&&*value.to_uppercase());
    let defaults: BTreeMap<_, _> =
        OPTION.captures_iter(lists).map(|it| (it[1].to_owned(), is_on(&it[2]))).collect();
    let has_ctest_option = |name: &str| name == "BUILD_TESTING" && lists.contains("CTest");
    let undeclared = CONDITION.captures_iter(lists).map(|it| it[1].to_owned()).filter(|name| {
        !has_ctest_option(name)
            && !lists.to_lowercase().contains(&format!("set({}", name.to_lowercase()))
    });
    let configuring = folder.survey.ci().calls().filter(|(_, it)| it.command.program() == "cmake");
    let in_ci = configuring.flat_map(|(_, call)| call.command.args()).filter_map(|word| {
        let (name, value) = word.strip_prefix("-D")?.split_once('=')?;
        let name = name.split(':').next()?;
        (is_on(value) && !has_ctest_option(name)).then(|| name.to_owned())
    });
    let names = defaults.keys().cloned().chain(undeclared).chain(in_ci).filter(|name| {
        let turns_off = name.to_uppercase().split('_').any(|word| NEGATIONS.contains(&word));
        BUILDS_TESTS.is_match(name) && !turns_off && defaults.get(name) != Some(&true)
    });
    BTreeSet::from_iter(names.map(|name| format!(" {}", quote(&format!("-D{name}=ON")))))
        .into_iter()
        .collect()
}

/// One that is configured already, or else one that holds nothing of the project's.
fn build_folder(folder: Folder) -> String {
    let is_configured = |name: &str| folder.has(&join(name, "CMakeCache.txt"));
    let mut others = folder.project.subfolders(folder.path).into_iter();
    if is_configured("build") {
        "build".to_owned()
    } else if let Some(configured) = others.find(|name| is_configured(name)) {
        configured
    } else if folder.text("build").is_some() || folder.has_folder("build") {
        "build-tests".to_owned()
    } else {
        "build".to_owned()
    }
}
