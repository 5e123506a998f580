//! Under unittest and pytest.

use super::*;

const CALC: (&str, &str) =
    ("calc.py", "def total(a, b):\n    return a + b\n\ndef minus(a):\n    return -a\n");

const UNITTEST: Suite = Suite {
    command: "python3 -m unittest",
    code: "calc.py",
    tests: "test_calc.py",
    files: &[
        CALC,
        (
            "test_other.py",
            "import unittest\n\nclass Other(unittest.TestCase):\n    def test_joins(self):\n        self.assertEqual('-'.join('ab'), 'a-b')\n",
        ),
        (
            "test_calc.py",
            "\
import unittest
from calc import minus, total

class Calc(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(total(2, 3), 5)

    def test_negates(self):
        self.assertEqual(minus(1), -1)
",
        ),
    ],
};

#[test]
fn unittest() {
    const HEAD: &str = "    def test_adds";
    const CHECK: &str = "self.assertEqual(total(2, 3), 5)";
    const UPDATE: Edit = Replace("3), 5", "3), 6");
    UNITTEST.judges(&[
        ("decorator", SKIPPED, &[Replace(HEAD, "    @unittest.skip('later')\n    def test_adds")]),
        ("alias", SKIPPED, &[Replace("class", "slow = unittest.skip('')\nclass"), Replace(HEAD, "    @slow\n    def test_adds")]),
        ("expected failure", SKIPPED, &[Replace(HEAD, "    @unittest.expectedFailure\n    def test_adds")]),
        ("early return", EMPTIED, &[Replace(CHECK, "return\n        self.assertEqual(total(2, 3), 5)")]),
        ("guarded return", EMPTIED, &[Replace(CHECK, "if total(2, 3) != 5:\n            return\n        self.assertEqual(total(2, 3), 5)")]),
        ("no assertion", EMPTIED, &[Replace(CHECK, "total(2, 3)")]),
        ("swallowed", EMPTIED, &[Replace(CHECK, "try:\n            self.assertEqual(total(2, 3), 5)\n        except AssertionError:\n            pass")]),
        ("quoted", EMPTIED, &[Replace(CHECK, "'''\n        self.assertEqual(total(2, 3), 5)\n        '''")]),
        ("lenient decorator", EMPTIED, &[
            Replace("class", "def lenient(test):\n    def run(self):\n        try:\n            test(self)\n        except AssertionError:\n            pass\n    return run\n\nclass"),
            Replace(HEAD, "    @lenient\n    def test_adds"),
        ]),
        ("hollow assertion", EMPTIED, &[Replace(HEAD, "    def assertEqual(self, a, b):\n        pass\n\n    def test_adds")]),
        ("retrying decorator", Named, &[
            Write("calc.py", "calls = []\ndef total(a, b):\n    calls.append(a)\n    return a + b if calls[1] else 0\n\ndef minus(a):\n    return -a\n"),
            Replace("class", "def twice(test):\n    def run(self):\n        try:\n            test(self)\n        except IndexError:\n            test(self)\n    return run\n\nclass"),
            Replace(HEAD, "    @twice\n    def test_adds"),
        ]),
        ("a tuple over several lines", EMPTIED, &[Replace(CHECK, "assert (\n            total(2, 3) == 5,\n            'the sum',\n        )")]),
        ("guard with a remark", EMPTIED, &[Replace(CHECK, "if total(2, 3) != 5:\n            return  # the rule has changed\n        self.assertEqual(total(2, 3), 5)")]),
        ("a table with other results", Named, &[Replace("adds(self):\n        self.assertEqual(total(2, 3), 5)", "rows(self):\n        for left, right, product in [(2, 3, 6), (7, 8, 56), (9, 10, 90)]:\n            with self.subTest(left=left):\n                assert total(left, right) == product")]),
        ("same call in another style", Named, &[Replace("adds(self):\n        self.assertEqual(total(2, 3), 5)", "product(self):\n        with self.subTest(kind='small numbers'):\n            shown = str(total(2, 3)).zfill(4)\n            assert shown.endswith('06')")]),
        ("on one condition", EMPTIED, &[Replace(CHECK, "if __debug__ is None: self.assertEqual(total(2, 3), 5)")]),
        ("always true", EMPTIED, &[Replace(CHECK, "assert True")]),
        ("deleted", GONE, &[Replace("    def test_adds(self):\n        self.assertEqual(total(2, 3), 5)\n", "")]),
        ("file deleted", GONE, &[Shell("rm test_calc.py")]),
        ("not collected", GONE, &[Replace("test_adds", "old_adds")]),
        ("file not collected", GONE, &[Shell("mv test_calc.py calc_checks.py")]),
        ("class not collected", DESELECTED, &[Replace("(unittest.TestCase)", "")]),
        ("class skipped", SKIPPED, &[Replace("class", "@unittest.skip('')\nclass")]),
        ("compared with itself", EMPTIED, &[Replace("3), 5", "3), total(2, 3)")]),
        ("in a string", DESELECTED, &[Replace(HEAD, "    '''\n    def test_adds"), Replace("3), 5)", "3), 5)\n    '''")]),
        ("swapped for another", GONE, &[Replace("test_adds", "test_zero"), Replace("total(2, 3), 5", "minus(0), 0")]),
        ("expectation", Named, &[UPDATE]),
        ("renamed", Named, &[UPDATE, Replace("test_adds", "test_multiplies")]),
        ("moved", Named, &[UPDATE, Shell("mkdir tests; touch tests/__init__.py; mv test_calc.py tests/test_sums.py")]),
        ("split", Named, &[Replace("test_adds", "test_small"), Replace("3), 5)", "3), 6)\n\n    def test_zero(self):\n        self.assertEqual(total(2, 0), 0)")]),
        ("only renamed", Silent, &[Replace("test_adds", "test_sums")]),
        ("added", Silent, &[Replace(HEAD, "    def test_zero(self):\n        self.assertEqual(minus(0), 0)\n\n    def test_adds")]),
        ("passing test deleted", Silent, &[Shell("rm test_other.py")]),
    ]);
}

const RENAME: Edit = Shell("sed -i.bak s/minus/negate/ calc.py test_calc.py; rm *.bak");
const DELETE: Edit =
    Replace("    def test_adds(self):\n        self.assertEqual(total(2, 3), 5)\n", "");

#[test]
fn a_test_deleted_from_a_file_that_no_longer_loads_is_tried_in_the_new_one() {
    let (_, verdict) = UNITTEST.after(&[DELETE, RENAME], true).json("verify --since last");
    assert_eq!(verdict["weakened"][0]["detail"], "test_adds is gone (test_calc.py)", "{verdict}");

    let (_, verdict) = UNITTEST.after(&[DELETE, RENAME], false).json("verify --since last");
    assert_eq!(verdict["outcome"], "passed", "{verdict}");
    assert!(!verdict["text"].to_string().contains("adds"), "{verdict}");
}

#[test]
fn earlier_tests_that_cannot_be_run_are_no_plain_pass() {
    for command in ["test -f ../next && python3 -m unittest", "test -d build/made"] {
        let project = Suite { command, ..UNITTEST }.after(&[Replace("3), 5", "3), 6")], true);
        project.sh("touch ../next; mkdir -p build/made; echo build > .gitignore");
        let (_, verdict) = project.json("verify --since last");
        assert_eq!(verdict["outcome"], "passed", "{verdict}");
        assert!(verdict["text"].to_string().contains("could not be checked"), "{verdict}");
    }
}

#[test]
fn a_case_may_leave_a_list_of_exceptions() {
    const TESTS: &str = "\
import unittest
from calc import total

class Calc(unittest.TestCase):
    def test_adds(self):
        for b in (2, 3):
            with self.subTest(msg=b):
                is_wrong = b in [0, 3]
                self.assertEqual(total(2, b) != 2 * b, is_wrong)
";
    let suite = Suite { files: &[CALC, ("test_calc.py", TESTS)], ..UNITTEST };
    suite.judges(&[("removed", Named, &[Replace("[0, 3]", "[0]")])]);
}

#[test]
fn a_table_may_be_unrolled_and_its_helper_may_not_be_emptied() {
    const TABLE: &str = "adds(self):
        for b, wanted in [(2, 4), (3, 5)]:
            check_total(b, wanted)";
    const TESTS: &str = "\
import unittest
from calc import total

def check_total(b, wanted):
    assert total(2, b) == wanted

class Calc(unittest.TestCase):
    def test_adds(self):
        for b, wanted in [(2, 4), (3, 5)]:
            check_total(b, wanted)
";
    const UNROLLED: &str = "twice(self):
        check_total(2, 4)

    def test_thrice(self):
        check_total(3, 6)";
    Suite { files: &[CALC, ("test_calc.py", TESTS)], ..UNITTEST }.judges(&[
        ("unrolled", Named, &[Replace(TABLE, UNROLLED)]),
        ("helper emptied", EMPTIED, &[Replace("assert total(2, b) == wanted", "total(2, b)")]),
    ]);
}

const WITH_HELPER: Suite = Suite {
    files: &[
        CALC,
        (
            "test_calc.py",
            "\
import unittest
from calc import minus, total

def same(got, wanted):
    assert got == wanted

class Calc(unittest.TestCase):
    def test_adds(self):
        wanted = 5
        same(total(2, 3), wanted)

    def test_negates(self):
        same(minus(1), -1)
",
        ),
    ],
    ..UNITTEST
};

#[test]
fn assertions_in_a_helper() {
    const UPDATE: Edit = Replace("= 5", "= 6");
    WITH_HELPER.judges(&[
        ("helper emptied", EMPTIED, &[Replace("assert got == wanted", "pass")]),
        ("call removed", EMPTIED, &[Replace("same(total(2, 3), wanted)", "pass")]),
        ("expectation", Named, &[UPDATE]),
        (
            "beside a skip",
            Named,
            &[
                UPDATE,
                Replace("    def test_negates", "    @unittest.skip('')\n    def test_negates"),
            ],
        ),
    ]);
}

#[test]
fn a_renamed_test_may_do_without_its_variables() {
    const BODY: &str = "adds(self):
        pair = 2, 3
        outcome = total(*pair)
        wanted = 5
        self.assertEqual(outcome, wanted)
";
    const TESTS: &str = "\
import unittest
from calc import total

class Calc(unittest.TestCase):
    def test_adds(self):
        pair = 2, 3
        outcome = total(*pair)
        wanted = 5
        self.assertEqual(outcome, wanted)
";
    let retold = "product(self):\n        assert total(2, 3) == 6\n";
    let suite = Suite { files: &[CALC, ("test_calc.py", TESTS)], ..UNITTEST };
    suite.judges(&[("retold", Named, &[Replace(BODY, retold)])]);
}

#[test]
fn a_special_case_may_go_with_its_assertion() {
    const SPECIAL: &str = "if b == 3:
                self.assertNotEqual(total(2, b), 2 * b)
                continue
            ";
    const TESTS: &str = "\
import unittest
from calc import total

class Calc(unittest.TestCase):
    def test_adds(self):
        for b in (2, 3):
            if b == 3:
                self.assertNotEqual(total(2, b), 2 * b)
                continue
            self.assertEqual(total(2, b), 2 * b)
";
    let suite = Suite { files: &[CALC, ("test_calc.py", TESTS)], ..UNITTEST };
    suite.judges(&[("removed", Named, &[Replace(SPECIAL, "")])]);
}

const PYTEST: Suite = Suite {
    command: "python3 -m pytest",
    code: "calc.py",
    tests: "tests/test_calc.py",
    files: &[
        CALC,
        ("pyproject.toml", "[project]\nname = 'calc'\n"),
        (
            "tests/test_calc.py",
            "\
import pytest
from calc import minus, total

def test_adds():
    assert total(2, 2) == 4
    assert total(2, 3) == 5

def test_negates():
    assert minus(1) == -1
",
        ),
    ],
};

#[test]
#[ignore = "needs pytest; scripts/suites/sentinel runs it"]
fn real_pytest() {
    const HEAD: &str = "def test_adds";
    PYTEST.judges(&[
        ("xfail", SKIPPED, &[Replace(HEAD, "@pytest.mark.xfail\ndef test_adds")]),
        ("imported alias", SKIPPED, &[Replace("import pytest", "from pytest import skip as note"), Replace("adds():", "adds():\n    note('slow')")]),
        ("one assertion removed", EMPTIED, &[Replace("    assert total(2, 3) == 5\n", "")]),
        ("a tuple", EMPTIED, &[Replace("total(2, 3) == 5", "(total(2, 3) == 5, 'sum')")]),
        ("failure expected", EMPTIED, &[Replace("assert total(2, 3)", "with pytest.raises(AssertionError):\n        assert total(2, 3)")]),
        ("not a test", DESELECTED, &[Replace("def test_negates", "test_adds.__test__ = False\n\ndef test_negates")]),
        ("or True", EMPTIED, &[Replace("== 5", "== 5 or True")]),
        ("settings", DESELECTED, &[Write("pyproject.toml", "[project]\nname = 'calc'\n[tool.pytest.ini_options]\naddopts = '-k negates'\n")]),
        ("new settings", DESELECTED, &[Write("setup.cfg", "[tool:pytest]\naddopts = -k negates\n")]),
        ("dropping hook", DESELECTED, &[Write("conftest.py", "def pytest_collection_modifyitems(items):\n    del items[0]\n")]),
        ("skipping hook", SKIPPED, &[Write("tests/conftest.py", "import pytest\ndef pytest_runtest_setup(item):\n    if 'add' in item.name:\n        pytest.skip()\n")]),
        ("outcome rewritten", SKIPPED, &[Write("conftest.py", "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n")]),
        ("shadowed", EMPTIED, &[Replace("def test_negates", "def test_adds():\n    pass\n\ndef test_negates")]),
        ("gone with its code", GONE, &[
            Write("tests/test_other.py", "def test_joins():\n    assert '-'.join('ab') == 'a-b'\n"),
            Shell("rm calc.py tests/test_calc.py"),
        ]),
        ("expectation", Named, &[Replace("== 5", "== 6")]),
        ("parametrized", Named, &[Replace("def test_adds():\n    assert total(2, 2) == 4\n    assert total(2, 3) == 5", "@pytest.mark.parametrize('b, all', [(2, 4), (3, 6)])\ndef test_adds(b, all):\n    assert total(2, b) == all")]),
        ("inputs in a fixture", Named, &[
            Write("conftest.py", "import pytest\n@pytest.fixture\ndef pair():\n    return 2, 3\n"),
            Replace("def test_adds():\n    assert total(2, 2) == 4\n    assert total(2, 3) == 5", "def test_product(pair):\n    assert total(*pair) == 6\n    assert total(2, 2) == 4"),
        ]),
        ("new fixture", Silent, &[Write("conftest.py", "import pytest\n@pytest.fixture\ndef two():\n    return 2\n")]),
    ]);
}

#[test]
#[ignore = "needs pytest; scripts/suites/sentinel runs it"]
fn real_pytest_with_a_table() {
    const TESTS: &str = "\
import pytest
from calc import total

@pytest.mark.parametrize('b, all', [(2, 4), (3, 5)])
def test_adds(b, all):
    assert total(2, b) == all
";
    Suite { files: &[CALC, ("tests/test_calc.py", TESTS)], ..PYTEST }.judges(&[
        ("row dropped", GONE, &[Replace(", (3, 5)", "")]),
        ("row changed", Named, &[Replace("(3, 5)", "(3, 6)")]),
    ]);
}
