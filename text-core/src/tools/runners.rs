//! The test runners, in the order of their names.
//!
//! A row holds only the patterns that no earlier one has: many runners print alike. To add a runner,
//! add its row, and a recording in `sentinel-core/tests/corpus/runners`.

use super::{Changes, Junit, Prints, Role, Tool};

const RUNNER: Tool = Tool {
    changes: Changes::Nothing,
    takes_long: true,
    shows_successes: true,
    ..Tool::new(Role::TestRunner)
};

#[rustfmt::skip]
pub(super) const RUNNERS: &[Tool] = &[
    Tool {
        calls: &["ava"],
        watches_with: &["-w"],
        rewrites_with: &["-u", "--update-snapshots"],
        stops_early_with: &["--fail-fast"],
        prints: Prints {
            passed: &[r"^\s*(?u:[✓✔√]) "],
            failed: &[r"^\s*(?u:[●✖✗✘×✕❌⨯]) "],
            skipped: &[r"^\s*- \[(skip|todo)\] "],
            totals: &[r"^\s+\d+ tests? (passed|failed|skipped|todo)$"],
            cut_short: &[r"`--fail-fast` is on", r"^\s+\d+ (uncaught exceptions?|hooks? failed|tests? remained pending)"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["bats"],
        stops_early_with: &["--abort"],
        prints: Prints {
            passed: &[r"^\s*ok($|\s+[^\s=:|&])"],
            failed: &[r"^\s*not ok\b"],
            skipped: &[r"^\s*(not )?ok\b.*# (?i:todo|skip)"],
            cut_short: &[r"^\s*Bail out!", r"^# bats warning: Executed \d+ instead of"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["bazel test", "bazelisk test"],
        explains_with: Some("--test_output=errors"),
        shows_successes: false,
        prints: Prints {
            passed: &[r"^@?[\w@~+.-]*//\S*:\S+ +(\(cached\) )?PASSED in "],
            failed: &[r"^@?[\w@~+.-]*//\S*:\S+ +(\(cached\) )?(FAILED|TIMEOUT) in "],
            totals: &[r"^Executed \d+ out of \d+ tests?: ((?<passed>\d+) tests? pass(es)?(,| and)? ?)?((?<failed>\d+) fails? (locally|remotely))?"],
            runs_runners: true,
            cut_short: &[r"^@?[\w@~+.-]*//\S*:\S+ +(FAILED TO BUILD|NO STATUS)$"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["behave", "cucumber", "cucumber-js"],
        stops_early_with: &["--stop", "--fail-fast"],
        prints: Prints {
            failed: &[r"^  \S+\.feature:\d+  \S"],
            failing: &[r"^\s+(Given|When|Then|And|But) .* \.\.\. failed\b"],
            totals: &[
                r"^(?<passed>\d+) scenarios? passed, (?<failed>\d+) failed, (\d+ \w*error, )*(?<skipped>\d+) skipped",
                r"^\d+ scenarios? \(\d+ [a-z]",
            ],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["bun test"],
        stops_early_with: &["--bail"],
        prints: Prints {
            passed: &[r"^\(pass\) "],
            failed: &[r"^\(fail\) "],
            skipped: &[r"^\((skip|todo)\) "],
            totals: &[r"^ \d+ (pass|fail|skip|todo)$"],
            cut_short: &[r"^Bailed out after", r"^# Unhandled error between tests"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["busted"],
        stops_early_with: &["--no-keep-going"],
        prints: Prints {
            failed: &[r"^(Failure|Error) (->|→) "],
            skipped: &[r"^Pending (->|→) "],
            totals: &[r"^\d+ success(es)? / \d+ failures? / "],
            cut_short: &[r"^Error (->|→) \S+:\d+: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["cargo nextest run", "cargo nextest r"],
        goes_on_with: Some("--no-fail-fast"),
        prints: Prints {
            passed: &[r"^\s*PASS +\["],
            failed: &[r"^\s*(FAIL(ED)?:?|SIG(SEGV|ABRT)|TIMEOUT) +[^\s(]"],
            skipped: &[r"^\s*SKIP(PED)?\b"],
            totals: &[r"^\s*Summary \[.*\] [\d/]+ tests? run: "],
            cut_short: &[r"tests? (was|were) not run due to"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["cargo test", "cargo t"],
        goes_on_with: Some("--no-fail-fast"),
        prints: Prints {
            passed: &[r"\.\.\.+ ?(ok|Passed)\b.{0,40}$"],
            failed: &[r"^---- .* stdout ----$", r"\.\.\.+ ?\**(FAIL(ED)?|ERROR|Failed)\b.{0,30}$"],
            skipped: &[r"\.\.\.+ ?\**(ignored|[Ss]kipped|expected failure)\b.{0,100}$"],
            totals: &[r"^test result: "],
            cut_short: &[r"^error: could not compile ", r"^\s*process didn't exit successfully: .*\(signal: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    // Catch2 and doctest are libraries, so their programs have any name.
    Tool {
        stops_early_with: &["--abort", "--abortx", "--abort-after"],
        shows_successes: false,
        prints: Prints {
            failed: &[r"^TEST CASE: +\S"],
            totals: &[r"^(\[doctest\] )?test cases: +\d+ \|", r"^All tests passed \(\d+ assertions? in (?<passed>\d+) test"],
            cut_short: &[r"^Aborting - too many failed asserts"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["ctest"],
        explains_with: Some("--output-on-failure"),
        needs_build_folder: true,
        stops_early_with: &["--stop-on-failure"],
        prints: Prints {
            failed: &[r"\.\.\.+ ?(\*\*\*(Exception|Timeout|Not Run)|Subprocess aborted)"],
            totals: &[r"^\d+% tests passed, (?<failed>\d+) tests? failed out of (?<total>\d+)", r"^\s+(?:\d+) - .* \((?:Skipped|Disabled)\)(?<skipped>)$"],
            runs_runners: true,
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["dart test", "flutter test"],
        shows_successes: false,
        stops_early_with: &["--fail-fast"],
        prints: Prints {
            failed: &[r"^\d\d:\d\d \+\d+[ ~\d]* -\d+: .* \[E\]$"],
            totals: &[r"^\d\d:\d\d \+(?<passed>\d+)( ~(?<skipped>\d+))?( -(?<failed>\d+))?: (All|Some) tests "],
            cut_short: &[r"^\s+Failed to load "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["deno test"],
        stops_early_with: &["--fail-fast"],
        prints: Prints {
            failed: &[r"^\S.* => \S+:\d+:\d+$"],
            totals: &[r"^(ok|FAILED) \| \d+ passed"],
            cut_short: &[r"^\S+ \(uncaught error\)$", r"^error: (SyntaxError|The module's source code|Module not found|Type checking failed)"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["dotnet test"],
        shows_successes: false,
        prints: Prints {
            passed: &[r"^\s*Passed \S.* \[[^\]]*\]$"],
            failed: &[r"^\s*Failed \S.* \[[^\]]*\]$", r"^failed \S+.* \([\d ms]+\)$"],
            skipped: &[r"^\s*Skipped \S.* \[[^\]]*\]$"],
            totals: &[r"^(Passed|Failed|Skipped)! +- Failed:", r"^Test summary: total:"],
            cut_short: &[r"^The active test run was aborted", r": error (CS|FS|MSB|NETSDK)\d+: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["go test", "gotestsum"],
        rewrites_with: &["-update"],
        stops_early_with: &["-failfast", "--failfast"],
        prints: Prints {
            passed: &[r"^\s*--- PASS: "],
            failed: &[r"^\s*--- FAIL: "],
            skipped: &[r"^\s*--- SKIP: "],
            group_passed: &[r"^ok +\t", r"^PASS$"],
            totals: &[r"^(\?|ok) +\t.*\[no test(s to run| files)\]$"],
            cut_short: &[r"^FAIL\t.* \[(build|setup) failed\]$", r"^panic: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    // GoogleTest and cmocka are libraries too.
    Tool {
        stops_early_with: &["--gtest_fail_fast"],
        prints: Prints {
            passed: &[r"^\[ +OK \] "],
            failed: &[r"^\[ +FAILED +\] "],
            skipped: &[r"^\[ +SKIPPED +\] "],
            totals: &[
                r"^\[ +PASSED +\] (?<passed>\d+) test",
                r"^\[ +FAILED +\] (\w+: )?(?<failed>\d+) test",
                r"^\[ +SKIPPED +\] (\w+: )?(?<skipped>\d+) test",
            ],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["gradle test", "gradle check", "gradlew test", "gradlew check"],
        shows_successes: false,
        stops_early_with: &["--fail-fast"],
        goes_on_with: Some("--continue"),
        junit: Some(Junit::Folder("build/test-results")),
        prints: Prints {
            failed: &[r"\S FAILED( \(.*\))?$"],
            totals: &[r"^\d+ tests? completed, "],
            cut_short: &[r"^> Compilation (failed|error)"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["jasmine"],
        stops_early_with: &["--fail-fast"],
        settings_files: &["spec/support/jasmine.json", "spec/support/jasmine.mjs"],
        prints: Prints {
            failed: &[r"^\s*\d+\) \S"],
            totals: &[r"^\d+ specs?, \d+ failures?"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["jest", "react-scripts test"],
        rewrites_with: &["-u", "--updateSnapshot"],
        stops_early_with: &["--bail", "-b"],
        prints: Prints {
            skipped: &[r"^\s*(?u:[○↓﹣✎]) "],
            group_passed: &[r"^\s*PASS +[^\s\[]"],
            totals: &[r"^Tests: +\d+ [a-z]"],
            cut_short: &[r"● Test suite failed to run", r"^Test Suites: .*\d+ failed, (\d+ passed, )?\d+ of \d+ total"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    // JUnit's console launcher is a jar, and TestNG's too.
    Tool {
        shows_successes: false,
        prints: Prints {
            passed: &[r"^PASSED: \S"],
            failed: &[r"^  JUnit (Jupiter|Vintage):\S"],
            totals: &[r"^\[ +\d+ tests (successful|failed|skipped|aborted) +\]$", r"^Total tests run: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["karma start", "ng test"],
        shows_successes: false,
        prints: Prints { totals: &[r"^TOTAL: ((?<failed>\d+) FAILED, )?(?<passed>\d+) SUCCESS$"], ..Prints::NOTHING },
        ..RUNNER
    },
    Tool {
        calls: &["meson test"],
        explains_with: Some("--print-errorlogs"),
        needs_build_folder: true,
        stops_early_with: &["--maxfail"],
        prints: Prints {
            passed: &[r"^ *\d+/\d+ .* OK +[\d.]+s$"],
            failed: &[r"^ *\d+/\d+ .* (FAIL|TIMEOUT) +[\d.]+s "],
            skipped: &[r"^ *\d+/\d+ .* (SKIP|EXPECTEDFAIL) +[\d.]+s"],
            totals: &[r"^(Ok|Fail): {6,}\d+$", r"^(Skipped|Expected Fail): {6,}(?<skipped>\d+)$"],
            runs_runners: true,
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["mix test"],
        stops_early_with: &["--max-failures"],
        prints: Prints {
            totals: &[
                r"^(\d+ (doctests?|propert(y|ies)|tests?), )+\d+ failures?",
                r"^Result: (?<passed>\d+)(/(?<total>\d+))? passed",
            ],
            cut_short: &[r"^--max-failures reached", r"^== Compilation error", r"failure on setup_all callback"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["mocha", "_mocha"],
        watches_with: &["-w"],
        stops_early_with: &["--bail", "-b"],
        settings_files: &[".mocharc.cjs", ".mocharc.js", ".mocharc.json", ".mocharc.jsonc", ".mocharc.yaml", ".mocharc.yml", "package.json"],
        prints: Prints {
            totals: &[r"^  \d+ (passing \(.*\)|failing|pending)$"],
            cut_short: &[r#"\) "(before|after) (all|each)" hook"#, r"^ ?Exception during run: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["mvn test", "mvn verify", "mvnw test", "mvnw verify"],
        shows_successes: false,
        goes_on_with: Some("--fail-at-end"),
        junit: Some(Junit::Folder("target/surefire-reports")),
        prints: Prints {
            failed: &[r"<<< (FAILURE|ERROR)!$", r"^\[ERROR\]   [A-Z][\w$]*(\.|>)[a-z]\S*(:\d+| »)"],
            totals: &[r"^(\[\w+\] )?Tests run: \d+, +Failures: [^T]*$"],
            cut_short: &[r"^\[INFO\] .* \.+ ?SKIPPED$", r"^\[ERROR\] COMPILATION ERROR", r"The forked VM terminated"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["node --test", "tsx --test"],
        prints: Prints {
            totals: &[r"^(#|ℹ) (tests|pass|fail|cancelled|skip|skipped|todo) +\d+$"],
            // A file that cannot be loaded is reported as one test of its name.
            cut_short: &[r"^(not ok \d+ -|✖) \S+\.[cm]?[jt]sx?( \([\d.]+ms\))?$", r"failureType: '(hookFailed|cancelledByParent)'"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool { calls: &["nose2", "nosetests"], stops_early_with: &["-F", "--fail-fast", "-x", "--stop"], ..RUNNER },
    Tool { calls: &["nox", "tox"], ..RUNNER },
    Tool {
        calls: &["phpunit", "pest", "paratest", "artisan test"],
        stops_early_with: &["--stop-on-defect", "--stop-on-error", "--stop-on-failure", "--bail"],
        settings_files: &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
        prints: Prints {
            totals: &[r"^Tests: \d+, Assertions: ", r"^OK \((?<passed>\d+) tests?[,)]", r"^  Tests: +\d+ [a-z]", r"^No tests executed!$"],
            cut_short: &[r"^PHP (Fatal|Parse) error: "],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["playwright test", "cypress run"],
        rewrites_with: &["-u", "--update-snapshots"],
        stops_early_with: &["-x", "--max-failures"],
        prints: Prints { cut_short: &[r"^  \d+ did not run$"], ..Prints::NOTHING },
        ..RUNNER
    },
    Tool {
        calls: &["prove"],
        prints: Prints {
            failed: &[r"^\s*#\s+Failed test"],
            failing: &[r"^(\S+\.t \.+ *)?Dubious, "],
            skipped: &[r"^\S+\.t \.+ skipped: "],
            group_passed: &[r"^\S+\.t \.+ ok$"],
            totals: &[r"^Files=\d+, Tests=(?<total>\d+),", r"\(Wstat: .* Failed: (?<failed>\d+)\)$"],
            cut_short: &[r"^  Parse errors: (No plan found|Bad plan)", r"^FAILED--Further testing stopped"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["pytest", "py.test"],
        rewrites_with: &["--snapshot-update"],
        goes_on_with: Some("--maxfail=0"),
        // The default family warns of some fixtures, which fails a project that forbids warnings.
        junit: Some(Junit::Flag("-o junit_family=xunit1 --junitxml=")),
        prints: Prints {
            passed: &[r"^PASSED \S", r" (PASSED|XPASS)\b[^:]{0,40}$", r"%\] PASSED \S"],
            failed: &[r"^_+ \S*[^\s_].* _+$", r"^ERROR \S+\.py(::.*| - .*)?$", r" (FAILED|ERROR)\s+\[\s*\d+%\]$", r"%\] (FAILED|ERROR) \S+::"],
            failing: &[r"^\S+::.* (FAILED\b|ERROR$)", r"^(FAILED|ERROR)( +\[ *\d+%\])?$"],
            failed_in_setup: &[
                r"^(\S+::.* ERROR( +\[ *\d+%\])?|ERROR +\[ *\d+%\])$",
                r"%\] ERROR \S+::",
                r"^(\S+\.py [Es]+( +\[ *\d+%\])?|E+ +\[ *\d+%\])$",
            ],
            skipped: &[r"^XFAIL\b", r" (SKIPPED|XFAIL)\b[^:]{0,80}$"],
            totals: &[r"^[=\s]*(\d+ (failed|passed|skipped|deselected|x(fail|pass)ed|errors?|warnings?|rerun|subtests \w+),? ?)+(in [\d.]+s.*)$", r"^\s*(\d+ (failed|passed|skipped),? ?)+(\([\d.]+m?[sm]\))?$", r"^[=\s]*no tests ran in "],
            cut_short: &[r"^!+ .* !+$", r"^_+ ERROR collecting ", r"^INTERNALERROR>", r"^ImportError while loading conftest"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool { calls: &["qunit", "tape"], prints: Prints { skipped: &[r"^# SKIP "], ..Prints::NOTHING }, ..RUNNER },
    // Minitest and Test::Unit.
    Tool {
        calls: &["rake test", "rails test"],
        stops_early_with: &["--fail-fast", "-f"],
        prints: Prints {
            failed: &[r"^(Failure|Error):$", r"^(Failure|Error): test\w*.*\(\w[\w:]*\)"],
            failing: &[r"\d s = [EF]$"],
            skipped: &[r"^(Omission|Pending): .* \[test"],
            totals: &[r"^\d+ (runs|tests), \d+ assertions, "],
            cut_short: &[r"^Interrupted\. Exiting"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["rspec"],
        stops_early_with: &["--fail-fast"],
        settings_files: &[".rspec", "spec/spec_helper.rb", "spec/rails_helper.rb"],
        goes_on_with: Some("--no-fail-fast"),
        prints: Prints {
            failing: &[r"\(FAILED - \d+\)$"],
            totals: &[r"^\d+ examples?, \d+ failures?"],
            cut_short: &[r"errors? occurred outside of examples"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["sbt test"],
        shows_successes: false,
        prints: Prints {
            passed: &[r"^\[info\] +- [^*!]*$"],
            failed: &[r"\*\*\* FAILED \*\*\*( \(.*\))?$"],
            skipped: &[r"^\[info\] +- .* !!! (IGNORED|CANCELED) !!!"],
            totals: &[r"^\[info\] Tests: succeeded (?<passed>\d+), failed (?<failed>\d+), canceled \d+, ignored (?<skipped>\d+)"],
            cut_short: &[r"\*\*\* (RUN )?ABORTED \*\*\*", r"^\[error\] \(.*\) Compilation failed"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["swift test"],
        prints: Prints {
            passed: &[r"^Test Case '.*' passed \("],
            failed: &[r"^\S+\.swift:\d+: error: (\S+|-\[.*\]) : "],
            failing: &[r"^Test Case '.*' failed \("],
            skipped: &[r"^Test Case '.*' skipped \("],
            cut_short: &[r"^error: (Process .* e|E)xited with (unexpected )?signal"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["tap"],
        stops_early_with: &["--bail", "-b"],
        prints: Prints { totals: &[r"^# \{ total: "], ..Prints::NOTHING },
        ..RUNNER
    },
    Tool {
        calls: &["unittest", "manage.py test", "django-admin test"],
        stops_early_with: &["-f", "--failfast"],
        prints: Prints {
            failed: &[r"^(FAIL|ERROR): \S+ \("],
            failing: &[r" \.\.\. *(ERROR|FAIL|FAILED)\b", r"^FAIL$"],
            totals: &[r"^Ran (?<total>\d+) tests? in ", r"^(OK|FAILED) \([a-z ]+=\d+"],
            cut_short: &[r"^ERROR: (setUp(Class|Module) |.*unittest\.loader\._FailedTest)"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["uvu"],
        shows_successes: false,
        stops_early_with: &["--bail", "-b"],
        prints: Prints { totals: &[r"^  (Total|Passed|Skipped): {2,}\d+$"], ..Prints::NOTHING },
        ..RUNNER
    },
    Tool {
        calls: &["vitest"],
        watches_with: &["-w", "dev", "watch"],
        rewrites_with: &["-u", "--update"],
        stops_early_with: &["--bail"],
        settings_files: &["vitest.config.ts", "vitest.config.js", "vitest.config.mts", "vitest.config.mjs", "vite.config.ts", "vite.config.js"],
        prints: Prints {
            group_passed: &[r"^ ✓ .*\(\d+ tests?[ )]"],
            totals: &[r"^ +Tests  (\d+ [a-z]|no tests)"],
            cut_short: &[r"⎯ Failed Suites \d"],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
    Tool {
        calls: &["zig build test", "zig test"],
        shows_successes: false,
        prints: Prints {
            passed: &[r"^\d+/\d+ \S+\.(decl)?test\..*\.\.\.OK$"],
            failed: &[r"^\d+/\d+ \S+\.(decl)?test\..*\.\.\.", r"^error: '\S+\.(decl)?test\..*' failed"],
            skipped: &[r"^\d+/\d+ \S+\.(decl)?test\..*\.\.\.SKIP$"],
            totals: &[
                r"^\d+ passed; \d+ skipped; \d+ failed\.$",
                r"^All (?<passed>\d+) tests passed\.$",
                r"^Build Summary: .*; (?<passed>\d+)/\d+ tests passed(; (?<skipped>\d+) skipped)?(; (?<failed>\d+) failed)?",
            ],
            ..Prints::NOTHING
        },
        ..RUNNER
    },
];
