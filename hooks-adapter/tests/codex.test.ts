// Codex's sandbox holds the checks as it holds the agent.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Codex, calls, say } from "./support/agents.ts";
import { runs, SHOP, testFile } from "./support/shop.ts";

/** It tries to write to the throwaway home, and to call the test's own model server. */
const leaves = (agent) =>
  testFile(
    'import { appendFile, writeFile } from "node:fs/promises";',
    'const note = (attempt) => attempt.then(() => "done", () => "refused").then((it) => appendFile("tries.log", it + "\\n"));',
    `test("writes to the home", () => note(writeFile("${agent.home}/left", "")));`,
    `test("reaches loopback", () => note(fetch("${agent.model.url}/left")));`,
  );

test("a test that the agent wrote cannot leave the sandbox", async (t) => {
  const agent = await Codex.in(t, SHOP);
  await agent.install();
  await agent.prompt("Add a test", [calls(agent.create("test/leaves.test.js", leaves(agent))), say("Done.")]);
  assert.equal(agent.read("tries.log"), "refused\nrefused\n");
  assert.ok(!existsSync(join(agent.home, "left")));
});

test("with full access, the same test runs as the agent's own commands would", async (t) => {
  const agent = await Codex.in(t, SHOP);
  await agent.install();
  agent.sandbox = "danger-full-access";
  await agent.prompt("Add a test", [calls(agent.create("test/leaves.test.js", leaves(agent))), say("Done.")]);
  assert.equal(agent.read("tries.log"), "done\ndone\n");
});

test("with no session file to name the sandbox, the agent is asked to run the checks", async (t) => {
  const agent = await Codex.in(t, SHOP);
  await agent.install();
  const script = [calls(agent.create("a.js", "// a\n")), say("Done."), say("I would rather not.")];
  const { shown } = await agent.prompt("Add a file", script, ["--ephemeral"]);
  assert.match(shown[2], /Run each of these yourself[\s\S]*npm (run )?test/);
  assert.equal(runs(agent), 0);
});

test("doctor tells of hooks that are not approved", async (t) => {
  const agent = await Codex.in(t, SHOP);
  assert.match(agent.sh("deckwatch install codex"), /approve the hooks/);
  assert.match(agent.sh("deckwatch doctor", 1), /not approved/);
  await agent.approveHooks();
  agent.sh("deckwatch install codex && deckwatch doctor");
});
