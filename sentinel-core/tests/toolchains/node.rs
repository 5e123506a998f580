use sentinel_core::Writes;

use crate::project::{Project, lend};

fn node_test(name: &str, body: &str) -> String {
    format!(
        "require('node:test')('{name}', () => {{ const assert = require('node:assert'); {body} }});\n"
    )
}

#[test]
fn a_failure_through_its_life() {
    let source = format!(
        "const sum = (a, b) => a + b;\n{}",
        node_test("adds", "assert.equal(sum(2, 3), 5)")
    );
    Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("sum.test.js", &source),
    ])
    .breaks_and_mends(
        "sum.test.js",
        ("a + b", "a * b"),
        &["adds", "6", "sum.test.js:2"],
        |source| format!("{source}{}", node_test("fresh", "assert.equal(1, 2)")),
    );
}

#[test]
fn a_runner_in_watch_mode_unless_ci_is_set() {
    let script = "if (!process.env.CI) require('node:fs').watch('.', () => {});";
    Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node run.js"}}"#),
        ("run.js", script),
    ])
    .verifies("", "passed", &[]);
}

#[test]
fn a_tsconfig_of_only_references() {
    let project = Project::new(&[
        ("package.json", r#"{"devDependencies": {"typescript": "*"}}"#),
        (
            "tsconfig.json",
            "{\"files\": [], // a solution\n\"references\": [{\"path\": \"./app\"}]}",
        ),
        ("app/tsconfig.json", r#"{"compilerOptions": {"noEmit": true, "types": []}}"#),
        ("app/a.ts", "export const a: number = 'one';"),
    ]);
    lend("node_modules", &project, "node_modules");
    project.verifies("", "failed", &["app/a.ts", "TS2322"]);
}

#[tokio::test]
async fn a_change_in_a_workspace_tests_its_dependents() {
    let manifest = |name: &str, dependencies: &str| {
        format!(
            r#"{{"name": "{name}", "scripts": {{"test": "node --test"}}, "dependencies": {{{dependencies}}}}}"#
        )
    };
    let project = Project::new(&[
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/core/package.json", &manifest("core", "")),
        ("packages/core/index.js", "exports.rate = 2;"),
        ("packages/app/package.json", &manifest("app", r#""core": "*""#)),
        (
            "packages/app/a.test.js",
            &node_test("uses the rate", "assert.equal(require('../core').rate, 2)"),
        ),
        ("packages/apart/package.json", &manifest("apart", "")),
    ]);
    let session = project.session();
    session.prompt("raise the rate");
    session.before_tool("1", Writes::Anything).await;
    project.write("packages/core/index.js", "exports.rate = 3;");
    session.after_tool("1", true).await;

    let outcome = session.stopped(false).await.outcome.unwrap();
    let ran: Vec<_> = outcome.results.iter().map(|result| result.check.name.as_str()).collect();
    assert_eq!(ran, ["test:core", "test:app"]);
    assert!(outcome.to_string().contains("uses the rate"), "{outcome}");
}

#[test]
fn a_known_failure_never_hides_the_rest_of_a_script() {
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node style.js && node --test"}}"#),
        ("style.js", "console.log('sum.js:1:1: error: too short'); process.exit(1)"),
        ("sum.test.js", &node_test("adds", "assert.equal(1, 2)")),
    ]);
    project.verifies("accept", "failed", &["Not accepted", "Make each a check of its own"]);
    project.verifies("", "failed", &["too short"]);
}

#[test]
fn missing_dependencies_name_the_command_that_installs_them() {
    let manifest = r#"{"scripts": {"test": "node --test"}, "dependencies": {"left-pad": "1"}}"#;
    Project::new(&[("package.json", manifest), ("pad.test.js", "require('left-pad')")]).verifies(
        "",
        "environment",
        &["To install them: npm install"],
    );
}

#[test]
fn an_error_about_a_port_is_the_machines_only_if_the_system_raised_it() {
    let project = Project::new(&[("package.json", r#"{"scripts": {"test": "node serve.js"}}"#)]);
    project.write("serve.js", "throw new Error('port 80: address already in use')");
    project.verifies("", "failed", &["serve.js:1"]);
    let twice = "const listen = (port, then) => require('node:net').createServer().listen(port, '127.0.0.1', then);
                 const first = listen(0, () => listen(first.address().port));";
    project.write("serve.js", twice);
    project.verifies("accept", "environment", &["EADDRINUSE"]);
}
