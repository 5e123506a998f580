//! Failures that are older than a run, with real runners.

use serde_json::{Value, json};

use crate::Project;

const TESTS: &str = "import unittest
from shop import *
class Shop(unittest.TestCase):
    def test_total(self): self.assertEqual(total(), 5)
    def test_tax(self): self.assertEqual(tax(), 20)
";

fn shop(total: u32, tax: u32) -> String {
    format!("def total(): return {total}\ndef tax(): return {tax}\n")
}

fn config(cmd: &str) -> String {
    format!("[[checks.beforeDone]]\nname = 'test'\ncmd = '''{cmd}'''\n")
}

/// `test_tax` fails. Each run of the check adds a line to `../runs`.
fn red_project() -> Project {
    let project = Project::new(&[("shop.py", &shop(5, 19)), ("test_shop.py", TESTS)]);
    let runs = project.root.with_file_name("runs");
    let cmd = format!("echo >> {}; python3 -B -m unittest", runs.display());
    project.write("sentinel.config.toml", &config(&cmd));
    project
}

/// Gives the verdict on a run that writes `text` to `path`.
fn after_writing(project: &Project, path: &str, text: &str) -> Value {
    project.write("../new", text);
    assert!(project.sh(&format!("deckwatch checkpoint -- cp ../new {path}")).status.success());
    project.json("verify --since last").1
}

fn gist(verdict: &Value) -> (&str, usize) {
    (verdict["outcome"].as_str().unwrap(), verdict["old"].as_array().unwrap().len())
}

#[test]
fn an_old_failure_is_named_and_tried_only_once() {
    let project = red_project();
    let code = shop(5, 19) + "# tidied\n";
    let verdict = after_writing(&project, "shop.py", &code);
    assert_eq!(gist(&verdict), ("known_failures", 1), "{verdict}");
    assert!(verdict["text"].as_str().unwrap().contains("test_tax"), "{verdict}");
    assert_eq!((project.read("shop.py"), project.read("../runs").len()), (code, 2));

    assert_eq!(project.outcome("verify --since 1"), "known_failures");
    assert_eq!(project.read("../runs").len(), 3);
    assert_eq!(project.outcome("verify"), "failed");
}

#[test]
fn a_green_run_tries_nothing_else() {
    let project = red_project();
    assert_eq!(gist(&after_writing(&project, "shop.py", &shop(5, 20))), ("passed", 0));
    assert_eq!(project.read("../runs").len(), 1);
}

#[test]
fn a_new_failure_beside_an_old_one_is_all_that_is_blamed() {
    let verdict = after_writing(&red_project(), "shop.py", &shop(6, 19));
    assert_eq!(verdict["outcome"], "failed");
    let text = verdict["text"].as_str().unwrap();
    assert!(text.contains("6 != 5") && !text.contains("19 != 20"), "{text}");
}

#[test]
fn one_that_fails_differently_is_new() {
    assert_eq!(gist(&after_writing(&red_project(), "shop.py", &shop(5, 18))), ("failed", 0));
}

#[test]
fn one_that_the_run_names_is_its_task() {
    for name in ["test_tax", "test_shop.py"] {
        let project = red_project();
        project.sh(&format!("deckwatch checkpoint -- sh -c 'echo >> shop.py # mend {name}'"));
        assert_eq!(gist(&project.json("verify --since last").1), ("failed", 0), "{name}");
    }
}

#[test]
fn a_copy_that_runs_the_new_code_excuses_nothing() {
    let tests = format!("import os, sys; sys.path.insert(0, os.environ['INSTALLED'])\n{TESTS}");
    let project = Project::new(&[
        ("src/shop.py", &shop(5, 20)),
        ("test_shop.py", &tests),
        ("sentinel.config.toml", &config("python3 -B -m unittest")),
        ("../new", &shop(6, 20)),
    ]);
    let script = "export INSTALLED=$PWD/src; deckwatch checkpoint -- cp ../new src/shop.py
        deckwatch verify --since last --json";
    let verdict: Value = serde_json::from_slice(&project.sh(script).stdout).unwrap();
    assert_eq!(gist(&verdict), ("failed", 0), "{verdict}");
}

fn workspace() -> Project {
    let tests = "const { test } = require('node:test'), { equal } = require('node:assert');
        test('total', () => equal(require('own').total, 5));
        test('tax', () => equal(require('theirs').tax, 20));";
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("node_modules/theirs/index.js", "exports.tax = 19;"),
        ("packages/own/index.js", "exports.total = 5;"),
        ("shop.test.js", tests),
        ("sentinel.config.toml", &config("node --test shop.test.js")),
    ]);
    project.sh("ln -s $PWD/packages/own node_modules/own");
    project
}

#[test]
fn the_copy_has_the_dependencies_and_its_own_linked_packages() {
    let tidied = after_writing(&workspace(), "packages/own/index.js", "exports.total = 2 + 3;");
    assert_eq!(tidied["old"], json!(["tax"]), "{tidied}");
    let broken = after_writing(&workspace(), "packages/own/index.js", "exports.total = 6;");
    assert_eq!(broken["outcome"], "failed", "{broken}");
}

#[test]
fn after_a_change_to_the_dependencies_no_failure_is_old() {
    let verdict = after_writing(&workspace(), "node_modules/theirs/index.js", "exports.tax = 1;");
    assert_eq!(gist(&verdict), ("failed", 0), "{verdict}");
}

/// `test_tax` passes as long as it can read `file`, and fails without naming it.
fn reading(file: &str) -> Project {
    let tax = format!("int(open('{file}').read()) if os.path.exists('{file}') else 0");
    let project = red_project();
    project
        .write("shop.py", &format!("import os\ndef total(): return 5\ndef tax(): return {tax}\n"));
    project.write(".gitignore", "build\ndist\nlog\n");
    project.write(file, "20");
    project
}

#[test]
fn a_failure_for_want_of_built_files_is_not_excused_by_a_copy_without_them() {
    let project = reading("dist/tax");
    project.sh("touch dist/other; deckwatch checkpoint -- sh -c 'rm dist/tax; echo >> shop.py'");
    assert_eq!(gist(&project.json("verify --since last").1), ("failed", 0));
}

#[test]
fn the_copy_has_output_that_is_as_it_was() {
    for file in ["build/tax", "log/tax"] {
        let verdict = after_writing(&reading(file), "shop.py", &shop(5, 0));
        assert_eq!(gist(&verdict), ("failed", 0), "{file}: {verdict}");
    }
    let project = red_project();
    project.sh("echo build > .gitignore; mkdir build; touch build/stale");
    let tidied = shop(5, 19) + "# tidied\n";
    assert_eq!(gist(&after_writing(&project, "shop.py", &tidied)), ("known_failures", 1));
}

#[test]
fn the_copy_has_a_repository_of_its_own() {
    let code = "import os\ndef total(): return 5
def tax(): return 0 if os.system('git show HEAD:test_shop.py >/dev/null && git tag seen') else 20\n";
    let project = red_project();
    project.write("shop.py", code);
    project.sh("git init; git add .; git -c user.name=a -c user.email=a@example.com commit -m a");
    assert_eq!(gist(&after_writing(&project, "shop.py", &shop(5, 0))), ("failed", 0));
    let tags = project.sh("git tag");
    assert!(tags.status.success() && tags.stdout.is_empty(), "{tags:?}");
}

#[test]
fn a_failure_that_a_commit_or_the_index_brings_in_is_new() {
    const GIT: &str = "git -c user.name=a -c user.email=a@example.com";
    for (question, change) in [
        ("git ls-files key.pem", "add key.pem"),
        ("git log --grep=wip", "commit --allow-empty -m wip"),
    ] {
        let code = format!(
            "import os\ndef total(): return 5\ndef tax(): return 0 if os.popen('{question}').read() else 20\n"
        );
        let project = red_project();
        project.write("shop.py", &code);
        project.sh(&format!("git init; git add .; {GIT} commit -m a"));
        project.sh(&format!("deckwatch checkpoint -- sh -c 'touch key.pem; {GIT} {change}'"));
        assert_eq!(gist(&project.json("verify --since last").1), ("failed", 0), "{change}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_commit_hides_no_age_from_a_check_that_does_not_ask_git() {
    let project = red_project();
    project.sh("git init; deckwatch checkpoint -- sh -c 'echo >> shop.py; git add .'");
    assert_eq!(gist(&project.json("verify --since last").1), ("known_failures", 1));
}

#[test]
fn a_failure_for_want_of_a_neighbouring_folder_is_not_old() {
    let verdict = after_writing(&reading("../rates/tax"), "shop.py", &shop(5, 0));
    assert_eq!(gist(&verdict), ("failed", 0), "{verdict}");
}

#[test]
fn a_log_beside_the_project_hides_no_age() {
    let project = red_project();
    project.write("sentinel.config.toml", &config("echo >> ../log; python3 -B -m unittest"));
    let verdict = after_writing(&project, "shop.py", &(shop(5, 19) + "# tidied\n"));
    assert_eq!((gist(&verdict), project.read("../log").len()), (("known_failures", 1), 1));
}

#[test]
fn the_same_words_from_another_assertion_are_new() {
    let tests = "import unittest
from shop import *
class Shop(unittest.TestCase):
    def test_all(self):
        ok = total() == 5
        self.assertTrue(ok)
        ok = tax() == 20
        self.assertTrue(ok)
";
    let project = red_project();
    project.write("test_shop.py", tests);
    assert_eq!(gist(&after_writing(&project, "shop.py", &shop(6, 19))), ("failed", 0));
    project.write("shop.py", &shop(5, 19));
    assert_eq!(gist(&project.json("verify --since last").1), ("known_failures", 1));
    project.write("test_shop.py", &format!("# moved\n{tests}"));
    assert_eq!(gist(&project.json("verify --since last").1), ("known_failures", 1));
}

#[test]
fn the_files_of_the_copy_are_in_the_order_of_their_times() {
    let code = "from os.path import getmtime\ndef total(): return 5
def tax(): return 20 if getmtime('made') >= getmtime('source') else 0\n";
    let project = red_project();
    project.write("shop.py", code);
    project.sh("touch -t 202001010000 source; touch made");
    assert_eq!(gist(&after_writing(&project, "source", "edited")), ("failed", 0));
}

#[test]
fn known_lists_what_was_accepted_and_forgets_it() {
    let project = red_project();
    assert_eq!(project.json("known").1["failures"], json!([]));
    project.json("verify --accept");
    assert!(project.json("known").1["failures"][0].as_str().unwrap().contains("test_tax"));
    assert_eq!(project.json("known --clear").0, 0);
    assert_eq!(project.outcome("verify"), "failed");
}

#[test]
fn a_test_that_failed_last_time_is_followed_without_a_checkpoint() {
    let text = |project: &Project| project.json("verify").1["text"].as_str().unwrap().to_owned();
    let project = red_project();
    project.json("verify");
    project.write("test_shop.py", &TESTS.replace("test_tax", "later_tax"));
    let gone = text(&project);
    assert!(gone.contains("no longer run") && gone.contains("test_tax"), "{gone}");

    let project = red_project();
    project.write(
        "shop.py",
        "import os\ndef total(): return 5\ndef tax(): return 19 + os.path.exists('../luck')",
    );
    project.json("verify");
    project.write("../luck", "");
    let lucky = text(&project);
    assert!(lucky.contains("flaky") && lucky.contains("test_tax"), "{lucky}");
}

#[test]
fn since_names_a_run_that_is_not_there() {
    let project = red_project();
    for (id, cause) in [("last", "no run"), ("7", "no checkpoint 7")] {
        let output = project.sh(&format!("deckwatch verify --since {id}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(cause), "{message}");
    }
}
