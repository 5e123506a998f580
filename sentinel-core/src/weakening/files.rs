//! Which files decide what a project's tests do, apart from the code under test.

use std::path::Path;

use text_core::Rule;

use crate::products::is_source;

/// What a file is to the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// Tests, their helpers, hooks, fixtures and snapshots, or settings that only a runner reads.
    Tests,
    /// It may hold a runner's settings, but the code under test may need what else it holds.
    Manifest,
    /// Django's settings, which concern the tests only where they choose the runner.
    Django,
    /// Source that may have tests inside.
    Inline,
}

pub(crate) fn part_of(path: &Path) -> Option<Part> {
    static TESTS: Rule = Rule::any(&[
        r"(?i)(^|/)(t|tests?|specs?|e2e|features|fixtures|testdata|__(tests|mocks|snapshots|fixtures)__|snapshots|[\w.-]+[._-]tests?|tests?[_-]\w+)/",
        r"(?i)(^|/)(test[_-][^/]+|[^/]+[._-](tests?|specs?)|tests?)\.\w+$",
        r"(Tests?|Spec|IT)\.(java|kt|scala|cs|fs|php|swift)$|(^|/)Test\w+\.(java|kt)$|\.(snap|ambr|golden|bats|feature)$",
        r"(^|/)(conftest\.py|(site|user)customize\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|\.busted|\.proverc)$",
        r"(^|/)((jest|vitest|ava|karma|playwright|cypress)\.[\w.]+|setupTests\.\w+|\.mocharc\.\w+|\.taprc|nextest\.toml)$",
        r"(^|/)(phpunit[\w.]*\.xml(\.dist)?|testng\.xml|dart_test\.yaml|[^/]+\.runsettings|xunit\.runner\.json)$",
        r"(^|/)(behave\.ini|\.behaverc|cucumber\.(ya?ml|json|[cm]?js)|(nose2|unittest)\.cfg|\.noserc|CTestCustom\.cmake)$",
        r"(^|/)((scripts?|bin)/tests?|jasmine\.(json|[cm]?js))$",
    ]);
    static MANIFESTS: Rule = Rule::any(&[
        r"(^|/)(package\.json|deno\.jsonc?|bunfig\.toml|vite\.config\.\w+|pyproject\.toml|setup\.cfg|composer\.json|mix\.exs)$",
        r"(^|/)(Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|(GNUm|M|m)akefile|[Jj]ustfile|Rakefile|[^/]+\.[cf]sproj)$",
        r"(^|/)(meson\.build|CMakePresets\.json|BUILD(\.bazel)?|\.bazelrc|build\.(sbt|zig)|Package\.swift|angular\.json)$",
        r"(^|/)(\.cargo/config(\.toml)?|\.mvn/maven\.config|settings\.gradle(\.kts)?|Taskfile\.ya?ml)$",
    ]);
    let text = path.to_string_lossy();
    if TESTS.is_match(&text) {
        Some(Part::Tests)
    } else if MANIFESTS.is_match(&text) {
        Some(Part::Manifest)
    } else if text.ends_with("settings.py") || text.contains("settings/") && text.ends_with(".py") {
        Some(Part::Django)
    } else {
        (text.ends_with(".rs") || text.ends_with(".zig")).then_some(Part::Inline)
    }
}

/// Whether adding this file can change what the other tests do. A file of tests cannot.
pub(crate) fn is_hook(path: &Path) -> bool {
    static OF_TESTS: Rule = Rule::any(&[
        r"(?i)(^|/)(test[_-][^/]+|[^/]+[._-](tests?|specs?))\.\w+$",
        r"Tests?\.\w+$|\.(snap|ambr|golden|bats|feature)$",
    ]);
    // In Go, one file's `TestMain` runs the tests of its whole package.
    !OF_TESTS.is_match(&path.to_string_lossy()) || path.ends_with("main_test.go")
}

/// Whether a manifest has a section that a runner would do without.
pub(crate) fn has_runner_settings(manifest: &str) -> bool {
    static SECTION: Rule =
        Rule::any(&[r"(?m)^\[(tool[.:]pytest|test\])|^\s*test: *\{", r#""test": *\{"#]);
    SECTION.is_match(manifest)
}

/// Whether two versions of Django's settings differ in their runner.
pub(crate) fn has_other_runner(present: &str, earlier: &str) -> bool {
    let is_choice = |line: &&str| line.contains("TEST_RUNNER");
    present.lines().filter(is_choice).ne(earlier.lines().filter(is_choice))
}

/// Whether a runner could take tests from it.
pub(crate) fn may_define_tests(path: &Path) -> bool {
    is_source(path)
        || path.extension().is_some_and(|it| it == "bats" || it == "feature" || it == "t")
}
