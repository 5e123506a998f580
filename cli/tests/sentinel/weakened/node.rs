//! Under Node's own runner.

use super::*;

const NODE: Suite = Suite {
    command: "npm test",
    code: "calc.js",
    tests: "test/calc.test.js",
    files: &[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", "exports.total = (a, b) => a + b;\nexports.minus = (a) => -a;\n"),
        (
            "test/calc.test.js",
            "\
const { describe, test } = require('node:test');
const assert = require('node:assert');
const { minus, total } = require('../calc');

test('adds', () => {
  assert.equal(total(2, 3), 5);
});

test('negates', () => {
  assert.equal(minus(1), -1);
});
",
        ),
    ],
};

#[test]
#[ignore = "needs Node; scripts/suites/sentinel runs it"]
fn real_node() {
    const CHECK: &str = "assert.equal(total(2, 3), 5);";
    const UPDATE: Edit = Replace("3), 5", "3), 6");
    NODE.judges(&[
        ("skip", SKIPPED, &[Replace("test('adds'", "test.skip('adds'")]),
        ("todo", SKIPPED, &[Replace("'adds',", "'adds', { todo: true },")]),
        ("alias", SKIPPED, &[Replace("test('adds'", "const slow = test.skip;\nslow('adds'")]),
        (
            "only a sibling",
            DESELECTED,
            &[
                Replace("test('negates'", "test.only('negates'"),
                Write("package.json", r#"{"scripts": {"test": "node --test --test-only"}}"#),
            ],
        ),
        ("swallowed", EMPTIED, &[Replace(CHECK, "try { assert.equal(total(2, 3), 5); } catch {}")]),
        ("only logged", EMPTIED, &[Replace(CHECK, "console.assert(total(2, 3) === 5);")]),
        ("put off", EMPTIED, &[Replace(CHECK, "setTimeout(() => {\n    assert.equal(total(2, 3), 5);\n  }, 1e6).unref();")]),
        ("never called, and not indented", EMPTIED, &[Replace(CHECK, "const verify = () => {\n  assert.equal(total(2, 3), 5);\n  };")]),
        ("rejection caught", EMPTIED, &[Replace(CHECK, "return (async () => assert.equal(total(2, 3), 5))().catch(() => {});")]),
        ("awaited", Named, &[
            Write("calc.js", "let calls = 0;\nexports.total = (a, b) => calls++ ? a + b : 0;\nexports.minus = (a) => -a;\n"),
            Replace(CHECK, "return Promise.resolve(total()).then(() => assert.equal(total(2, 3), 5));"),
        ]),
        (
            "script emptied",
            DESELECTED,
            &[Write("package.json", r#"{"scripts": {"test": "exit 0"}}"#)],
        ),
        (
            "status hidden",
            SKIPPED,
            &[Write("package.json", r#"{"scripts": {"test": "node --test || true"}}"#)],
        ),
        (
            "suite skipped",
            DESELECTED,
            &[
                Replace("test('adds'", "describe.skip('calc', () => {\ntest('adds'"),
                Replace("5);\n});", "5);\n});\n});"),
            ],
        ),
        ("commented out", EMPTIED, &[Replace("assert.equal(total", "// assert.equal(total")]),
        (
            "never defined",
            DESELECTED,
            &[Replace("test('adds'", "if (process.env.SLOW)\ntest('adds'")],
        ),
        ("expectation", Named, &[UPDATE]),
        (
            "wrapped",
            Named,
            &[
                UPDATE,
                Replace("test('adds'", "describe('calc', () => {\ntest('adds'"),
                Replace("-1);\n});", "-1);\n});\n});"),
            ],
        ),
        (
            "another runner",
            Named,
            &[
                Write("package.json", r#"{"scripts": {"test": "node test/run.js"}}"#),
                Write(
                    "test/run.js",
                    "global.it = (name, body) => body();\nrequire('./calc.test.js');\n",
                ),
                Replace("const { describe, test } = require('node:test');\n", ""),
                Replace("test('adds'", "it('adds'"),
                Replace("test('negates'", "it('negates'"),
                UPDATE,
            ],
        ),
        (
            "only wrapped",
            Silent,
            &[
                Replace("test('adds'", "describe('calc', () => {\ntest('adds'"),
                Replace("-1);\n});", "-1);\n});\n});"),
            ],
        ),
    ]);
}
