use super::{CI, checks, gate, workflow};

#[test]
fn python_tools_are_found_by_name_and_not_by_substring() {
    assert!(gate(&[("requirements.txt", "truffle\nmypy-extensions==1\n# pytest\n")]).is_empty());
    let prose = "[project]\ndescription = \"ruff and pytest\"\nkeywords = [\"mypy\"]";
    assert!(gate(&[("pyproject.toml", prose)]).is_empty());

    for manifest in [
        ("requirements.txt", "Ruff[extra] >= 0.5 ; python_version > '3'"),
        ("requirements/lint.txt", "ruff"),
        ("dev-requirements.txt", "ruff==1 # lint"),
        ("pyproject.toml", "[project.optional-dependencies]\ndev = [\"ruff\"]"),
        ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\nruff = { version = \"1\" }"),
        ("setup.cfg", "[options.extras_require]\ndev =\n    black\n    ruff>=1"),
        ("Pipfile", "[dev-packages]\nruff = \"*\""),
        ("ruff.toml", ""),
    ] {
        let found = gate(&[manifest]);
        assert!(
            found.len() == 1 && found[0].ends_with("ruff check --no-fix ."),
            "{manifest:?}: {found:?}"
        );
    }
    assert_eq!(gate(&[("requirements.txt", "flask\rruff\r")]), ["ruff check --no-fix ."]);
    let included = [("requirements.txt", "-r ci/a.txt"), ("ci/a.txt", "pytest-cov\n-r a.txt")];
    assert!(gate(&included)[0].ends_with("pytest -q"));
}

#[test]
fn python_runs_in_the_projects_own_environment() {
    let with = |file| gate(&[("setup.cfg", "[tool:pytest]"), (file, "")]).remove(0);
    assert_eq!(with(".venv/pyvenv.cfg"), ".venv/bin/python -m pytest -q");
    assert_eq!(with("uv.lock"), "uv run pytest -q");
    assert_eq!(with("poetry.lock"), "poetry run pytest -q");
}

#[test]
fn a_manager_is_used_unless_another_environment_has_the_tool() {
    let manifest = ("pyproject.toml", "[project.optional-dependencies]\ntests = [\"pytest\"]");
    let with = |settings, tool| {
        gate(&[manifest, ("uv.lock", ""), (".venv/pyvenv.cfg", settings), (tool, "")])
    };
    assert_eq!(with("", ".venv/bin/python"), ["uv run --extra tests pytest -q"]);
    assert_eq!(with("", ".venv/bin/pytest"), [".venv/bin/python -m pytest -q"]);
    assert_eq!(with("uv = 0.9", ".venv/bin/pytest"), ["uv run --extra tests pytest -q"]);
}

#[test]
fn mypy_keeps_to_the_files_that_the_project_gives_it() {
    assert_eq!(gate(&[("mypy.ini", "[mypy]\nstrict = true")]), ["mypy ."]);
    assert_eq!(gate(&[("mypy.ini", "[mypy]\npackages = shop")]), ["mypy"]);
    assert_eq!(gate(&[("pyproject.toml", "[tool.mypy]\nfiles = [\"src\"]")]), ["mypy"]);
    let ci = workflow("python -m mypy --install-types --strict src");
    assert_eq!(gate(&[("mypy.ini", ""), (CI, &ci)]), ["mypy --strict src"]);
    assert!(!checks(&[("mypy.ini", ""), (CI, &ci)]).before_done[0].warn_only);
    assert!(checks(&[("mypy.ini", ""), (CI, &workflow("make docs"))]).before_done[0].warn_only);
}

#[test]
fn a_target_that_would_miss_the_projects_environment_is_not_used() {
    let ci = workflow("make test");
    let with = |recipe: &str| {
        let makefile = format!("test:\n\t{recipe}");
        gate(&[("pytest.ini", ""), ("uv.lock", ""), ("Makefile", &makefile), (CI, &ci)])
    };
    assert_eq!(with("uv run pytest"), ["make test"]);
    assert_eq!(with("pytest"), ["uv run pytest -q"]);
}

const CASE: &str = "import unittest\nclass Cart(unittest.TestCase): pass\n";

#[test]
fn unittest_is_told_where_to_look_if_it_would_not_find_the_tests() {
    let package = [("tests/__init__.py", ""), ("tests/test_cart.py", CASE)];
    assert_eq!(gate(&package), ["python3 -m unittest"]);
    assert_eq!(gate(&package[1..]), ["python3 -m unittest discover -s tests"]);
    assert_eq!(gate(&[("cart_test.py", CASE)]), ["python3 -m unittest discover -p '*test*.py'"]);
    assert_eq!(gate(&[("go.mod", ""), package[1]]), ["go test ./..."]);
}

#[test]
fn the_tests_themselves_or_tox_name_the_runner() {
    assert!(gate(&[("tests/test_cart.py", "def test_sums(): pass")])[0].ends_with("pytest -q"));
    assert_eq!(gate(&[("manage.py", "")]), ["python3 manage.py test --noinput"]);

    let with_tox = |command: &str| {
        gate(&[("tox.ini", &format!("[testenv]\ncommands = {command}")), ("tests/test_a.py", CASE)])
    };
    assert_eq!(
        with_tox("coverage run -m unittest tests.test_a"),
        ["python3 -m unittest tests.test_a"]
    );
    assert!(with_tox("pytest {posargs:tests}")[0].ends_with("pytest -q tests"));
    assert_eq!(with_tox("python runtests.py"), ["tox -e py"]);
}

#[test]
fn tests_with_a_manifest_of_their_own_run_in_its_environment() {
    let files = [
        ("tests/pyproject.toml", "[tool.poetry.dependencies]\npytest = \"8\""),
        ("tests/test_cli.py", "def test_help(): pass"),
    ];
    assert_eq!(gate(&files), ["tests: poetry run pytest -q"]);
}

#[test]
fn a_script_that_sets_up_the_tests_goes_before_bare_unittest() {
    let tests = ("tests/test_a.py", "class A(django.test.TestCase): pass");
    assert_eq!(gate(&[("setup.py", ""), ("runtests.py", ""), tests]), ["python3 runtests.py"]);
}

#[test]
fn the_keys_of_an_ini_file_may_be_in_any_case() {
    assert_eq!(gate(&[("tox.ini", "[testenv]\nCommands =\n  ./selftest")]), ["tox -e py"]);
}
