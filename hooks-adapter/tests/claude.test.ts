// What only Claude Code has: background tasks that wake, a shell prefix, and rules for commands.

import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Claude, calls, say, write } from "./support/agents.ts";
import { RIGHT, runs, SHOP, WRONG } from "./support/shop.ts";

async function installed(t, settings = {}) {
  const agent = await Claude.in(t, SHOP);
  write(join(agent.home, agent.hooksFile), JSON.stringify(settings));
  await agent.install();
  return agent;
}

test("the gate waits for a background task, and judges what that has written", async (t) => {
  const agent = await installed(t);
  const task = `deckwatch wait --file go.log --timeout 60 && echo '${WRONG}' > shop.js`;
  const settings = {
    hooks: { Stop: [{ hooks: [{ type: "command", command: "(sleep 3; touch go.log) >/dev/null 2>&1 &" }] }] },
  };
  const script = [
    calls(agent.create("a.js", "// a\n"), agent.shell(task, { run_in_background: true })),
    say("Waiting."),
    say("Done."),
    calls(agent.shell(`echo '${RIGHT}' > shop.js`)),
    say("Mended."),
  ];
  const { shown, told } = await agent.prompt("Build it", script, ["--settings", JSON.stringify(settings)]);
  assert.match(told, /wait for a background task[\s\S]*Passed/);
  assert.match(shown[3], /repair 1 of 3/);
  assert.equal(runs(agent), 2);
});

test("a suite that the agent has run in the background is not run again", async (t) => {
  const agent = await Claude.in(t, {
    ...SHOP,
    "test/slow.test.js": "await new Promise((end) => setTimeout(end, 4000));\n",
  });
  await agent.install();
  const suite = agent.shell("npm test", { run_in_background: true });
  const { told } = await agent.prompt("Add a file", [
    calls(agent.create("a.js", "// a\n")),
    calls(suite),
    say("Waiting."),
    say("Done."),
  ]);
  assert.match(told, /Passed/);
  assert.equal(runs(agent), 1);
});

test("a sub-agent's change belongs to the run of the prompt", async (t) => {
  const agent = await installed(t);
  const helper = {
    description: "Subtract",
    prompt: "Subtract.",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  const { shown } = await agent.prompt("Delegate it", [
    calls(agent.create("a.js", "// a\n")),
    calls({ name: "Agent", input: helper }),
    calls(agent.replace("shop.js", RIGHT, WRONG)),
    say("Subtracted."),
    say("Done."),
    say("So be it."),
  ]);
  assert.match(shown[5], /repair 1 of 3/);
  const { checkpoints } = JSON.parse(agent.sh("deckwatch rewind --list --json"));
  assert.deepEqual(
    checkpoints.map(({ files }) => files.filter((it) => it.endsWith(".js"))),
    [["a.js", "shop.js"]],
  );
});

test("the user's own prefix still wraps each command, and a command behaves as before", async (t) => {
  const agent = await Claude.in(t, SHOP);
  const [prefix, log] = [join(agent.home, "my prefix"), join(agent.home, "prefix.log")];
  write(prefix, `#!/bin/sh\nprintf '%s\\n' "$1" >> '${log}'\nexec bash -c "$1"\n`);
  chmodSync(prefix, 0o755);
  write(join(agent.home, agent.hooksFile), JSON.stringify({ env: { CLAUDE_CODE_SHELL_PREFIX: prefix } }));
  await agent.install();
  await agent.install();
  const { shown } = await agent.prompt("Look", [
    calls(agent.shell(`cd test && [[ "it's" == it* ]] && echo "quoted $((6 * 7))"`)),
    calls(agent.shell("basename $PWD | tr a-z A-Z; exit 7")),
    say("Done."),
  ]);
  assert.match(shown[1], /quoted 42/);
  assert.match(shown[2], /Exit code 7\nTEST/);
  assert.equal(readFileSync(log, "utf8").match(/quoted/g).length, 1);
});

test("an edit that fails again and again is a loop", async (t) => {
  const agent = await installed(t);
  const { shown } = await agent.prompt("Mend it", [
    ...Array(4).fill(calls(agent.replace("shop.js", "absent", "x"))),
    say("No."),
  ]);
  assert.match(shown[4], /the same call 4 times/);
});

test("a check that a rule denies is not run", async (t) => {
  const agent = await installed(t, { permissions: { deny: ["Bash(npm:*)"] } });
  const { told } = await agent.prompt("Add a file", [calls(agent.create("a.js", "// a\n")), say("Done.")]);
  assert.match(told, /Not verified[\s\S]*deny Bash\(npm:\*\)/);
  assert.equal(runs(agent), 0);
});

test("with its sandbox on, the agent runs the checks, and its result is judged", async (t) => {
  const agent = await installed(t);
  const { shown, told } = await agent.prompt(
    "Subtract",
    [
      calls(agent.replace("shop.js", RIGHT, WRONG)),
      say("Done."),
      calls(agent.shell("npm test")),
      say("It fails."),
      calls(agent.replace("shop.js", WRONG, `${RIGHT} // mended`)),
      calls(agent.shell("npm test")),
      say("Mended."),
    ],
    ["--settings", JSON.stringify({ sandbox: { enabled: true, failIfUnavailable: false } })],
  );
  assert.match(shown[2], /Run each of these yourself/);
  assert.match(shown[4], /repair 1 of 3/);
  assert.match(told, /Passed/);
  assert.equal(runs(agent), 2);
});
