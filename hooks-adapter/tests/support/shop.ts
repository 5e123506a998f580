// A little Node project whose suite counts its runs.

export const RIGHT = "export const total = (a, b) => a + b;";
export const WRONG = "export const total = (a, b) => a - b;";

export const testFile = (...tests) =>
  [
    'import assert from "node:assert";',
    'import { test } from "node:test";',
    'import { total } from "../shop.js";',
    ...tests,
    "",
  ].join("\n");

export const ADDS = 'test("adds prices", () => assert.equal(total(2, 3), 5));';

/** In Codex's sandbox, Node loses the output of a test file that runs in a process of its own. */
export const SHOP = {
  "package.json": JSON.stringify({
    type: "module",
    scripts: { test: "echo >> runs.log && node --test --experimental-test-isolation=none" },
  }),
  ".gitignore": "*.log\n",
  "shop.js": `${RIGHT}\n`,
  "test/shop.test.js": testFile(ADDS),
};

/** How often the suite has run in the project itself. */
export const runs = (agent) => Number(agent.sh("cat runs.log 2>/dev/null | wc -l"));
