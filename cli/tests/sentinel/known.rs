//! Accepted failures, from one run of `verify` to the next.

use crate::gated;
use crate::project::Project;

/// A project whose check prints `test.out` and fails, with those failures accepted.
fn accepted(cmd: &str, output: &str) -> Project {
    let project = gated(&format!("cmd = '{cmd}; exit 1'"));
    project.write("test.out", output);
    assert_eq!(project.outcome("verify --accept"), "known_failures");
    assert_eq!(project.outcome("verify"), "known_failures");
    project
}

fn after(then: &str, now: &str) -> String {
    let project = accepted("cat test.out", then);
    project.write("test.out", now);
    project.outcome("verify")
}

fn cargo_failure(left: &str) -> String {
    format!(
        "test due ... FAILED\n\nfailures:\n\n---- due stdout ----\n\
         thread 'due' panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  \
         left: {left}\n right: None\n\nfailures:\n    due\n\n\
         test result: FAILED. 3 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\n"
    )
}

#[test]
fn other_values_are_another_failure_whatever_they_look_like() {
    let long = |middle| format!("\"{0}{middle}{0}\"", "item, ".repeat(300));
    for (then, now) in [
        ("Some(3)", "Some(4)"),
        ("\"09:15:00\"", "\"10:15:00\""),
        ("1.5s", "2.5s"),
        (&long("paid"), &long("void")),
    ] {
        assert_eq!(after(&cargo_failure(then), &cargo_failure(now)), "failed", "{now}");
    }
}

#[test]
fn an_address_or_a_temporary_folder_is_no_value() {
    for (then, now) in [
        ("Cart(0x7f3a5c0b1e20)", "Cart(0x7f91d2a4c8f0)"),
        ("\"/tmp/.tmpAb3xQz/cart\"", "\"/tmp/.tmp9KfLm2/cart\""),
    ] {
        assert_eq!(after(&cargo_failure(then), &cargo_failure(now)), "known_failures", "{now}");
    }
}

#[test]
fn another_case_of_a_parametrised_test_is_another_failure() {
    let output = |case| {
        format!(
            "FAILED test_tax.py::test_rate[{case}] - assert False\n1 failed, 7 passed in 0.1s\n"
        )
    };
    assert_eq!(after(&output("2024-01-31"), &output("2024-02-29")), "failed");
}

#[test]
fn one_new_failure_among_hundreds_is_found_and_is_all_that_is_shown() {
    let tap = |failing: &dyn Fn(usize) -> bool| -> String {
        let mark = |n| if failing(n) { "not ok" } else { "ok" };
        (1..=400).map(|n| format!("{} {n} - row{n}x\n", mark(n))).collect()
    };
    let project = accepted("cat test.out", &tap(&|n| n != 333));
    project.write("test.out", &tap(&|_| true));
    let (status, verdict) = project.json("verify");
    let text = verdict["text"].as_str().unwrap();
    assert!(
        status == 1 && text.contains("row333x") && text.matches("not ok").count() == 1,
        "{text}"
    );
}

#[test]
fn one_more_wrong_row_in_a_single_test_is_new() {
    let table = |rows: usize| -> String {
        let row = |n| format!("    tax_test.go:14: rate({n}) = 0, want 19\n");
        format!("--- FAIL: TestRates (0.00s)\n{}FAIL\n", (0..rows).map(row).collect::<String>())
    };
    assert_eq!(after(&table(300), &table(301)), "failed");
}

#[test]
fn a_failure_stays_known_when_its_message_comes_to_be_redacted_and_the_secret_is_not_stored() {
    let project = accepted("cat test.out", "not ok 1 - signs in as grey-heron-77\n");
    let redacting = "TENANT=grey-heron-77 PI_LOOKOUT_REDACT_ENV=TENANT deckwatch verify";
    assert!(project.sh(redacting).status.success());

    let stored =
        project.sh(&format!("{redacting} --accept; cat \"$DECKWATCH_HOME\"/*/*/memory.json"));
    let stored = String::from_utf8(stored.stdout).unwrap();
    assert!(stored.contains("signs in as") && !stored.contains("heron"), "{stored}");
}

#[test]
fn the_memory_of_a_later_version_is_left_alone_and_accepts_nothing() {
    let project = accepted("cat test.out", "not ok 1 - old\n");
    let later = r#"{"version": 3, "failures": {"test": [1, 2]}}"#;
    project.write("../later.json", later);
    project.sh("cp ../later.json \"$DECKWATCH_HOME\"/sentinel/*/memory.json");

    assert_eq!(project.outcome("verify"), "failed");
    assert!(project.stderr("deckwatch verify --accept").contains("a later version"));
    assert_eq!(
        project.sh("cat \"$DECKWATCH_HOME\"/sentinel/*/memory.json").stdout,
        later.as_bytes()
    );
}
