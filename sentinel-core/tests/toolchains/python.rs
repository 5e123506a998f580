use std::fs;

use crate::project::{Project, lend};

const OLD_FAILURE: &str = "def test_old():\n    assert 1 == 2\n";

/// `settings` are those of `pyproject.toml`, which name the tools.
fn python_project(settings: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("pyproject.toml", settings);
    lend(".tools/sentinel-python", &project, ".venv");
    project
}

fn with_pytest(options: &str, files: &[(&str, &str)]) -> Project {
    python_project(&format!("[tool.pytest.ini_options]\naddopts = '{options}'\n"), files)
}

#[test]
fn a_failure_through_its_life() {
    let source = "def total(a: int, b: int) -> int:\n    return a + b\n\n\ndef test_adds() -> None:\n    assert total(2, 3) == 5\n";
    let manifest = "[project]\nname = \"little\"\n[dependency-groups]\ndev = [\"mypy\", \"ruff\", \"pytest\"]\n";
    let project = Project::new(&[("pyproject.toml", manifest), ("test_total.py", source)]);
    lend(".tools/sentinel-python", &project, ".venv");
    project.breaks_and_mends(
        "test_total.py",
        ("a + b", "a * b"),
        &["test_adds", "assert 6 == 5", "test_total.py:6"],
        |source| format!("{source}\n\ndef test_fresh() -> None:\n    assert total(0, 0)\n"),
    );

    project.write("test_total.py", &format!("import os\n{source}"));
    project.verifies("", "passed", &["Warning: `ruff` failed", "`os` imported but unused"]);
    project.write("test_total.py", &source.replace("a + b", "'ab'"));
    project.verifies("", "failed", &["`mypy` failed", "test_total.py:2"]);
}

#[test]
fn a_known_failure_does_not_stop_the_later_tests() {
    let project =
        with_pytest("-x", &[("test_a.py", OLD_FAILURE), ("test_b.py", "def test_b(): pass")]);
    project.verifies("accept", "known_failures", &["1 known"]);
    project.write("test_b.py", "def test_b(): assert 3 == 4");
    project.verifies("", "failed", &["assert 3 == 4"]);
}

#[test]
fn a_load_error_is_not_accepted_and_makes_nothing_forgotten() {
    let project = with_pytest("", &[("test_a.py", OLD_FAILURE)]);
    project.verifies("accept", "known_failures", &["1 known"]);
    project.write("test_a.py", "def test_old(:");
    project.verifies("accept", "failed", &["SyntaxError", "Not accepted"]);
    project.write("test_a.py", OLD_FAILURE);
    project.verifies("", "known_failures", &["1 known"]);
}

#[test]
fn the_report_tells_failures_apart_where_the_text_does_not() {
    let project = with_pytest("--tb=no -rN", &[("test_a.py", OLD_FAILURE)]);
    project.verifies("accept", "known_failures", &["1 known"]);
    project.write("test_a.py", &OLD_FAILURE.replace('2', "3"));
    project.verifies("", "failed", &["test_old", "assert 1 == 3"]);
}

#[test]
fn a_project_that_has_turned_reports_off_is_judged_by_its_text() {
    let project = with_pytest("-p no:junitxml", &[("test_a.py", OLD_FAILURE)]);
    project.verifies("", "failed", &["assert 1 == 2"]);
    project.write("test_a.py", &OLD_FAILURE.replace('2', "1"));
    project.verifies("", "passed", &[]);
}

#[test]
fn no_test_at_all_passes_and_only_skipped_ones_do_not() {
    let project = with_pytest("", &[("shop.py", "RATE = 19")]);
    project.verifies("", "passed", &["No test ran"]);
    project.write("test_db.py", "import pytest\ndef test_db(): pytest.skip('no database')");
    project.verifies("", "environment", &["every test was skipped"]);
    python_project("[tool.mypy]", &[("shop.py", "RATE = 19")]).verifies(
        "",
        "passed",
        &["No test ran"],
    );
}

#[test]
fn a_test_that_met_an_outage_is_not_accepted_and_its_neighbour_is() {
    let outage = "import socket\ndef test_db():\n    unheard = socket.socket()\n    \
                  unheard.bind(('127.0.0.1', 0))\n    socket.create_connection(unheard.getsockname())\n";
    let project = with_pytest("", &[("test_a.py", OLD_FAILURE), ("test_db.py", outage)]);
    project.verifies("accept", "failed", &["A fault of the machine is not accepted"]);
    project.verifies("", "environment", &["ConnectionRefusedError"]);
    project.write("test_db.py", "def test_db(): pass");
    project.verifies("", "known_failures", &["1 known"]);
}

#[test]
fn caches_hide_no_edit_of_the_same_size_and_second() {
    let sound = "def rate() -> int:\n    return 119\n";
    let test = "from shop import rate\ndef test_rate() -> None:\n    assert rate() == 119\n";
    for (settings, wrong, fact) in [
        ("[tool.pytest.ini_options]", "107", "assert 107 == 119"),
        ("[tool.mypy]", "'7'", "Incompatible return value"),
    ] {
        let project = python_project(settings, &[("shop.py", sound), ("test_shop.py", test)]);
        let source = project.root.join("shop.py");
        let written = fs::metadata(&source).unwrap().modified().unwrap();
        project.verifies("", "passed", &[]);

        project.write("shop.py", &sound.replace("119", wrong));
        fs::File::open(&source).unwrap().set_modified(written).unwrap();
        project.verifies("", "failed", &[fact]);
    }
}

#[test]
fn a_pipe_that_shows_nothing_of_a_failure_does_not_hide_it() {
    let check = "[[checks.beforeDone]]\nname = 'test'\ncmd = '.venv/bin/pytest | wc -l'";
    with_pytest("", &[("test_a.py", OLD_FAILURE), ("sentinel.config.toml", check)]).verifies(
        "",
        "failed",
        &[],
    );
}

#[test]
fn the_detected_ruff_edits_nothing() {
    let project = python_project("[tool.ruff]\nfix = true", &[("shop.py", "import os\n")]);
    project.verifies("ruff", "failed", &["`os` imported but unused"]);
    assert_eq!(fs::read_to_string(project.root.join("shop.py")).unwrap(), "import os\n");
}
