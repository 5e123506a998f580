use proptest::prelude::*;
use sentinel_core::{Config, Exit, Kind, Pruned, Pruner};

use crate::corpus::labelled;

fn prune_with(config: &Config, output: &[u8], code: i32) -> Pruned {
    let mut pruner = Pruner::new(config);
    pruner.push(output);
    pruner.finish("", Exit::Code(code))
}

fn prune(output: &str) -> Pruned {
    prune_with(&Config::default(), output.as_bytes(), 1)
}

#[test]
fn keeps_the_needed_facts_and_tells_code_from_environment() {
    let mut misses = Vec::new();
    for (case, run) in labelled() {
        let mut pruner = Pruner::new(&Config::default());
        run.output.as_bytes().chunks(97).for_each(|chunk| pruner.push(chunk));
        let pruned = pruner.finish(&run.command, Exit::Code(run.status));

        assert!(pruned.text.lines().count() <= 20);
        let facts = case["must_keep"].as_array().unwrap().iter();
        let lost = facts.filter(|fact| !pruned.text.contains(fact.as_str().unwrap()));
        misses.extend(lost.map(|fact| format!("{} lost {fact}", case["name"])));
        if (pruned.kind == Kind::Code) != (case["kind"] == "code") {
            misses.push(format!("{} is not {:?}", case["name"], pruned.kind));
        }
    }
    assert_eq!(misses, [""; 0]);
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    for (case, run) in labelled() {
        let text = run.output;
        assert_eq!(
            prune(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            prune(&text),
            "{}",
            case["name"]
        );
    }
}

#[test]
fn a_passing_tests_name_is_no_evidence() {
    let pruned =
        prune("✓ returns permission denied for guests\n✓ retries on ECONNREFUSED\n✕ adds\n");
    assert_eq!((pruned.kind, pruned.text.as_str()), (Kind::Code, "✕ adds"));
}

#[test]
fn one_failed_assertion_outweighs_a_dead_service() {
    let dead = "  ● db\n    Error: connect ECONNREFUSED 127.0.0.1:5432\n";
    assert_eq!(prune(dead).kind, Kind::Environment);
    assert_eq!(
        prune(&format!("{dead}  ● adds\n    Expected: 1\n    Received: 2\n")).kind,
        Kind::Code
    );
}

#[test]
fn the_exit_status_names_timeouts_and_missing_commands() {
    let kind = |code| prune_with(&Config::default(), b"", code).kind;
    assert_eq!(
        [124, 127, 137, 139, 1].map(kind),
        [Kind::Timeout, Kind::MissingCommand, Kind::Environment, Kind::Code, Kind::Code]
    );
}

#[test]
fn secrets_go_and_quoted_source_stays() {
    let secret = ["ghp", "_", &"aB3dE6gH9j".repeat(4)[..36]].concat();
    let far = "x".repeat(185);
    let output = format!(
        "● logs in\n  Error: {far} {secret} {far}{far}\n  > 3 | const token = getToken(user)\n"
    );
    let text = prune(&output).text;
    assert!(!text.contains("ghp_") && !text.contains("aB3d"), "{text}");
    assert!(text.contains("const token = getToken(user)"), "{text}");
}

#[test]
fn many_failures_are_counted_and_changed_files_go_first() {
    let output: String =
        (0..500).map(|n| format!("src/f{n}.ts(1,1): error TS1: bad {n}\n")).collect();
    let mut pruner = Pruner::new(&Config::default()).favour(["src/f150.ts".to_owned()]);
    pruner.push(output.as_bytes());
    let pruned = pruner.finish("tsc", Exit::Code(2));
    assert!(pruned.text.ends_with("src/f150.ts(1,1): error TS1: bad 150\n[… 481 more not shown]"));
    assert_eq!(pruned.failures.unwrap().count, 500);
}

#[test]
fn fingerprints_survive_shifted_lines_and_timings_but_not_another_failure() {
    let tap = |number, line, ms, actual| {
        let failure = format!(
            "not ok {number} - adds\n  duration_ms: {ms}\n  location: '/a/t.js:{line}:1'\n  expected: 1\n  actual: {actual}\n  ...\n"
        );
        prune(&failure).failures.unwrap()
    };
    assert_eq!(tap(1, 10, 0.5, 2), tap(7, 42, 31.25, 2));
    assert_ne!(tap(1, 10, 0.5, 2), tap(1, 10, 0.5, 3));
    assert_eq!(prune("something went amiss\n").failures, None);
    assert_eq!(prune_with(&Config::default(), b"not ok 1 - adds\n", 139).failures, None);
}

fn any_output() -> impl Strategy<Value = Vec<u8>> {
    let real: Vec<Vec<u8>> =
        labelled().iter().flat_map(|(_, run)| run.output.lines().map(Vec::from)).collect();
    let line = prop_oneof![
        8 => proptest::sample::select(real),
        1 => proptest::collection::vec(any::<u8>(), 0..60),
        1 => (0..3000usize).prop_map(|length| format!("error: {}", "é".repeat(length)).into_bytes()),
    ];
    proptest::collection::vec(line, 0..150).prop_map(|lines| lines.join(&b'\n'))
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn the_caps_hold_for_any_output(output in any_output(), lines in 0..40usize, tokens in 0..600usize) {
        let mut config = Config::default();
        (config.max_trace_lines, config.max_output_tokens) = (lines, tokens);
        let text = prune_with(&config, &output, 1).text;
        prop_assert!(text.lines().count() <= lines);
        prop_assert!(text.chars().count() <= tokens * 4);
    }

    #[test]
    fn lines_keep_their_order(output in any_output()) {
        let lines: Vec<_> = String::from_utf8_lossy(&output)
            .lines()
            .filter(|line| line.len() < 150 && line.chars().all(|c| c == ' ' || c.is_ascii_graphic()))
            .map(|line| line.trim_end().to_owned())
            .collect();
        let text = prune(&lines.join("\n")).text;
        let mut original = lines.iter();
        for kept in text.lines().filter(|line| !line.starts_with("[…") && !line.contains("[REDACTED]")) {
            prop_assert!(original.any(|line| line == kept), "{kept}");
        }
    }
}

#[test]
fn a_wrong_path_into_a_package_is_the_codes_and_a_missing_runner_is_not() {
    let missing = "Error: Cannot find module '/app/node_modules/dates/format'";
    assert_eq!(prune(&format!("{missing} imported from /app/a.js\n")).kind, Kind::Code);
    assert_eq!(prune(&format!("{missing}\n")).kind, Kind::MissingCommand);
}

#[test]
fn a_toolchain_that_is_too_old_is_the_machines() {
    let mix = "** (Mix) You're trying to run :shop on Elixir v1.14.0 but it has declared in its \
               mix.exs file it supports only Elixir ~> 1.15\n";
    let bundler = "Your Ruby version is 3.1.2, but your Gemfile specified 3.3.0\n";
    assert_eq!([mix, bundler].map(|output| prune(output).kind), [Kind::Environment; 2]);
}

#[test]
fn a_diff_keeps_both_its_sides_when_lines_are_few() {
    let output = "1) CartTest::testLines\nFailed asserting that two strings are equal.\n@@ @@\n\
                  -'one\n-two\n-three'\n+'four\n+five\n+six'\n\n/app/tests/CartTest.php:12\n";
    let mut config = Config::default();
    config.max_trace_lines = 5;
    let text = prune_with(&config, output.as_bytes(), 1).text;
    assert!(text.contains("-'one\n+'four\n"), "{text}");
}

#[test]
fn what_a_runner_prints_around_its_failures_is_left_out() {
    let cargo = "cart::sums --- FAILED\n\nfailures:\n\n---- cart::sums stdout ----\n\
                 thread 'cart::sums' panicked at src/cart.rs:9:5:\nassertion failed: sum == 3\n";
    let pytest = "____ test_sums ____\nE   assert 2 == 3\ntest_cart.py:4: AssertionError\n\
                  ==== tests coverage ====\n____ coverage: platform linux, python 3.12.1 ____\n\
                  cart.py   40   2   95%\n==== 1 failed in 0.10s ====\n";
    let unity = "1/1 Test #1: cart ......***Failed    0.01 sec\n\
                 test/cart.c:20:should_be_empty:PASS\ntest/cart.c:9:sums:FAIL: Expected 3 Was 2\n";
    let test_unit = "Loaded suite test/cart\nStarted\nFailure: test_sums(CartTest)\n\
                     test/cart.rb:9:in `test_sums'\n<3> expected but was\n<2>\n";
    for (output, kept, dropped) in [
        (cargo, "sum == 3", "--- FAILED"),
        (pytest, "2 == 3", "95%"),
        (unity, "Expected 3 Was 2", "PASS"),
        (test_unit, "<3> expected", "Started"),
    ] {
        let text = prune(output).text;
        assert!(text.contains(kept) && !text.contains(dropped), "{text}");
    }
}
