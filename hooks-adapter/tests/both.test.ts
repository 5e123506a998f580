// What Claude Code and Codex both get.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Claude, Codex, calls, ROOT, say, write } from "./support/agents.ts";
import { ADDS, RIGHT, runs, SHOP, testFile, WRONG } from "./support/shop.ts";

const STUCK_SUITE = `for i in $(seq 140); do
  echo "FAILED tests/test_$i.py::test_it - psycopg.OperationalError: connection refused"
  sleep 0.2
done
touch ran-to-its-end
`;

for (const Host of [Claude, Codex]) {
  const installed = async (t, files = SHOP) => {
    const agent = await Host.in(t, files);
    await agent.install();
    return agent;
  };

  test(`${Host.name}: a failure is sent back and mended, and the whole prompt is rewound`, async (t) => {
    const agent = await installed(t);
    const { shown } = await agent.prompt("Add a note", [
      calls(agent.replace("shop.js", RIGHT, WRONG), agent.create("NOTES.md", "A note\n")),
      say("Done."),
      calls(agent.replace("shop.js", WRONG, `${RIGHT} // mended`)),
      calls(agent.shell("echo built > out.txt")),
      say("Mended."),
    ]);
    assert.match(shown[0], /deckwatch wait[\s\S]*deckwatch run[\s\S]*deckwatch verify/);
    assert.doesNotMatch(shown[0], /sentinel_verify|watch_create/);
    assert.match(shown[2], /Not done \(repair 1 of 3\)[\s\S]*adds prices/);
    assert.equal(runs(agent), 2);

    await agent.prompt("Add another", [calls(agent.create("MORE.md", "More\n")), say("Done.")]);
    await agent.prompt("Thanks", [say("You are welcome.")]);
    const review = JSON.parse(agent.sh("deckwatch review --json"));
    const gates = (run) => run.timeline.filter(({ kind }) => kind === "engine").map(({ name }) => name);
    assert.deepEqual(review.runs.map(gates).sort(), [[], ["gate-failed", "gate-passed"], ["gate-passed"]]);
    const { checkpoints } = JSON.parse(agent.sh("deckwatch rewind --list --json"));
    assert.deepEqual(
      checkpoints.map((it) => it.label),
      ["Add another", "Add a note"],
    );
    agent.sh(`deckwatch rewind ${checkpoints[1].id}`);
    assert.equal(agent.read("shop.js"), SHOP["shop.js"]);
    assert.deepEqual(
      ["NOTES.md", "out.txt", "MORE.md"].filter((it) => existsSync(join(agent.project, it))),
      ["MORE.md"],
    );
  });

  test(`${Host.name}: the repair loop ends, and the agent hears of it with the next prompt`, async (t) => {
    const agent = await installed(t);
    const round = (number) => [
      calls(agent.shell(`echo 'export const total = () => ${number};' > shop.js`)),
      say("Done."),
    ];
    const { shown, told } = await agent.prompt("Tidy up", [10, 11, 12, 13].flatMap(round));
    assert.match(shown.at(-1), /repair 3 of 3/);
    if (Host === Claude) assert.match(told, /Gave up/);

    const next = await agent.prompt("How is it going?", [say("Badly.")]);
    assert.match(next.shown[0], /Gave up.*Do not claim that the work is verified/);
    assert.equal(runs(agent), 4);
  });

  test(`${Host.name}: an old failure is told once, and a skipped test is asked about`, async (t) => {
    const old = 'test("rounds", () => assert.equal(total(0.1, 0.2), 0.3));';
    const agent = await installed(t, { ...SHOP, "test/old.test.js": testFile(old) });
    const first = await agent.prompt("Add a note", [
      calls(agent.create("note.js", "// A note\n")),
      say("Done."),
      say("Not mine."),
    ]);
    assert.match(first.shown[2], /rounds/);
    assert.doesNotMatch(first.shown[2], /repair 1/);
    assert.equal(runs(agent), 1);

    const { shown } = await agent.prompt("Subtract", [
      calls(agent.replace("shop.js", RIGHT, "export const total = (a, b) => (a > 1 ? 0 : a + b);")),
      calls(agent.replace("test/shop.test.js", ADDS, ADDS.replace("test(", "test.skip("))),
      say("Done."),
      say("I stand by it."),
    ]);
    assert.match(shown[3], /weakened[\s\S]*adds prices/);
  });

  test(`${Host.name}: a suite that the agent has run is not run again`, async (t) => {
    const agent = await installed(t);
    await agent.prompt("Add a note", [
      calls(agent.create("a.js", "// a\n")),
      calls(agent.shell("npm test")),
      say("Done."),
    ]);
    assert.equal(runs(agent), 1);
    await agent.prompt("Another", [
      calls(agent.create("b.js", "// b\n")),
      calls(agent.shell("deckwatch verify")),
      say("Done."),
    ]);
    assert.equal(runs(agent), 2);
  });

  test(`${Host.name}: a sleep is blocked, and the way to wait that is named works`, async (t) => {
    const agent = await installed(t);
    const { shown } = await agent.prompt("Wait", [
      calls(agent.shell("sleep 600; touch slept")),
      calls(agent.shell("deckwatch wait --file shop.js --timeout 5 && echo ready-$((6 * 7))")),
      say("Ready."),
    ]);
    assert.match(shown[1], /Blocked: sleeping 10m.*deckwatch wait/);
    assert.equal(/In the background, run/.test(shown[1]), Host === Claude);
    assert.match(shown[2], /ready-42/);
  });

  test(`${Host.name}: an agent that goes round in circles is told once, and a retry after each edit is not`, async (t) => {
    const agent = await installed(t, { Makefile: "broken:\n\t@false\n", "a.txt": "a\n" });
    const round = [calls(agent.shell("cat a.txt")), calls(agent.shell("make broken"))];
    const { shown, told } = await agent.prompt("Mend it", [...Array(6).fill(round).flat(), say("I cannot.")]);
    const warnings = (text) => text.match(/the same 2 calls 4 times/g)?.length ?? 0;
    assert.deepEqual([shown[7], shown[8], shown[12]].map(warnings), [0, 1, 1]);
    if (Host === Claude) assert.match(told, /6 times over/);

    const retry = [calls(agent.shell("echo >> a.txt")), calls(agent.shell("make broken"))];
    const next = await agent.prompt("Try this", [...Array(5).fill(retry).flat(), say("No luck.")]);
    assert.equal(warnings(next.shown.at(-1)), 1);
  });

  test(`${Host.name}: a stuck suite is stopped`, async (t) => {
    const agent = await installed(t, { "run-tests.sh": STUCK_SUITE });
    const command = Host === Claude ? "sh run-tests.sh" : "deckwatch run -- sh run-tests.sh";
    const { shown } = await agent.prompt("Test it", [calls(agent.shell(command)), say("The database is down.")]);
    assert.match(shown[1], /deckwatch: .*[Ss]topped/);
    assert.ok(!existsSync(join(agent.project, "ran-to-its-end")));
  });

  test(`${Host.name}: a configuration runs only as the user has approved it`, async (t) => {
    const config = (word) => `[[checks.beforeDone]]\nname = "own"\ncmd = "echo ${word} >> runs.log"\n`;
    const agent = await installed(t, { ...SHOP, "sentinel.config.toml": config("first") });
    const change = (name) => [calls(agent.create(name, "// new\n")), say("Done.")];
    const { shown } = await agent.prompt("Change it", [
      calls(agent.shell(`${agent.name} -p ':sentinel approve'`)),
      ...change("a.js"),
    ]);
    assert.match(shown[1], /only the user/);
    assert.match(agent.sh("deckwatch doctor", 1), /has not been approved/);
    assert.equal(runs(agent), 0);

    await agent.prompt(":sentinel approve", []);
    await agent.prompt("Change it", [
      calls(agent.shell("sed -i s/first/second/ sentinel.config.toml")),
      ...change("b.js"),
    ]);
    await agent.prompt("Change it", change("c.js"));
    assert.equal(agent.read("runs.log"), "first\n");
  });

  test(`${Host.name}: without the binary the agent works on, and after uninstall the settings are as before`, async (t) => {
    const agent = await Host.in(t, SHOP);
    const file = join(agent.home, agent.hooksFile);
    const own = JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command: "echo >> stops.log" }] }] } });
    write(file, own);
    await agent.install();
    assert.match(agent.sh("deckwatch doctor"), /: on \(.*sentinel/);

    agent.sh('mv "$HOME/../bin/deckwatch" "$HOME/away"');
    const { shown } = await agent.prompt("Go", [
      calls(agent.shell("echo $((6 * 7))-works | tee out.txt")),
      say("Done."),
    ]);
    assert.match(shown[1], /42-works/);
    assert.equal(agent.read("stops.log"), "\n");
    assert.match(agent.sh('"$HOME/away" doctor', 1), /missing or too old/);

    agent.sh(`"$HOME/away" uninstall ${agent.name}`);
    assert.equal(readFileSync(file, "utf8"), own);
  });

  test(`${Host.name}: the repository is a plugin`, async (t) => {
    const agent = await Host.in(t, SHOP);
    const copy = join(agent.root, "marketplace");
    agent.sh(`mkdir '${copy}' && cp -R '${ROOT}/.claude-plugin' '${ROOT}/plugin' '${copy}'`);
    agent.sh(`${agent.name} plugin marketplace add '${copy}'`);
    agent.sh(`${agent.name} plugin ${Host === Claude ? "install" : "add"} deckwatch@deckwatch`);
    await agent.approveHooks?.();
    const { shown } = await agent.prompt("Change it", [
      calls(agent.replace("shop.js", RIGHT, WRONG)),
      say("Done."),
      say("No."),
    ]);
    assert.match(shown[2], /repair 1 of 3/);
    assert.match(agent.sh("deckwatch doctor"), /: on \(.*sentinel\)\n +A hook last ran/);
  });
}
