//! The examples, run as a reader would, and what all the engines have in common.

mod examples;
mod harness;
mod send;

use std::process::Command;

/// The example `name`, which `cargo test` builds beside this test unless it is given `--test`.
fn example(name: &str) -> Command {
    let test = std::env::current_exe().unwrap();
    let program = test.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(program.exists(), "{program:?} is not built; run cargo test without --test");
    let mut command = Command::new(program);
    command.env_remove("HARNESS_URL").env_remove("HARNESS_MODEL").env_remove("HARNESS_KEY");
    command
}

/// Runs `command`, which must succeed and print `facts` in this order.
#[track_caller]
fn prints(command: &mut Command, facts: &[&str]) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}\n{}", String::from_utf8_lossy(&output.stderr));
    let mut rest = text.as_str();
    for fact in facts {
        (_, rest) = rest.split_once(fact).unwrap_or_else(|| panic!("no {fact:?} next in:\n{text}"));
    }
    text
}
