//! CMake, with CTest.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Ecosystem, Folder, Found, ROW};
use crate::manifests::paths::join;
use crate::scripts::quote;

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
    // CTest finds tests only at and below the folder that enables them.
    let enables_tests = |name: &&str| {
        let own = folder.text(&join(name, LISTS)).unwrap_or_default();
        TESTING.is_match(&own) && !PROJECT.is_match(&own)
    };
    let tests = if TESTING.is_match(&text) {
        Some("")
    } else {
        TEST_FOLDERS.into_iter().find(enables_tests)
    };
    let Some(tests) = tests else { return Found::default() };

    let options = OPTION.captures_iter(&text).filter(|option| {
        let name = option[1].to_uppercase();
        let turns_off = name.split('_').any(|word| NEGATIONS.contains(&word));
        BUILDS_TESTS.is_match(&name)
            && !turns_off
            && !["ON", "TRUE"].contains(&&*option[2].to_uppercase())
    });
    let options: BTreeSet<_> = options.map(|option| format!(" -D{}=ON", &option[1])).collect();
    let options = String::from_iter(options);
    let build = build_folder(folder);
    let test_folder = quote(join(&build, tests).trim_end_matches('/'));
    let build = quote(&build);
    let cmd = format!(
        "cmake -S . -B {build}{options} && cmake --build {build} \
         && ctest --test-dir {test_folder} --output-on-failure"
    );
    let why = format!("{} enables testing", folder.file(&join(tests, LISTS)));
    Found::tests([folder.test("ctest", cmd, why)])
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
