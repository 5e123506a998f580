import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, say, started, until } from "./support/pi.ts";

const files = {
  "package.json": { scripts: { test: "grep -q 42 answer.txt || { echo 'FAIL answer.txt is not 42'; exit 1; }" } },
  "answer.txt": "42\n",
  "suite.sh": 'for n in $(seq 400); do echo "test_$n ... ERROR: connection refused"; sleep 0.5; done',
};

describe("all five engines in one session", { concurrency: 2 }, () => {
  it("stop, wait, monitor, send back, rewind, and trace all of it", async (t) => {
    const watch = { goal: "the database listens", success: { line: { contains: "Listening" } }, timeoutMs: 60_000 };
    const drained = {
      tool: "bash",
      args: { command: `echo '{"queue": 0}'` },
      condition: { field: "queue", equals: 0 },
    };
    const seen = {};
    const after = (name, reply) => (shown) => {
      seen[name] = shown;
      return reply;
    };
    const script = [
      call("bash", { command: "sh suite.sh", purpose: "Run the tests" }),
      after("stop", call("process_start", { cmd: "sleep 1; echo Listening on :5432; exec sleep 600", watch })),
      say("Waiting for the database."),
      after("wake", call("monitor_start", drained)),
      say("Waiting for the queue."),
      after("monitor", call("bash", { command: "echo 41 > answer.txt" })),
      say("Done."),
      after("gate", call("write", { path: "answer.txt", content: "42, surely\n" })),
      say("Mended."),
    ];
    const { pi, model, project } = await started(t, { script, files });
    const cards = () =>
      pi.events.filter((event) => event.entry?.customType === "deckwatch-observe").map(({ entry }) => entry.data.run);
    await pi.run("Get the tests running");
    await until(() => model.script.length === 0 && cards().at(-1).outcome === "verified");
    // The card comes just before Pi says that it has settled.
    await pi.wait("agent_settled", { since: pi.events.findLastIndex(({ type }) => type === "agent_end") });

    assert.match(seen.stop.lastResult, /The lookout stopped/);
    assert.match(seen.wake.lastUserText, /the database listens.*Listening on :5432/s);
    assert.match(seen.monitor.lastUserText, /completed/);
    assert.match(seen.gate.lastUserText, /FAIL answer\.txt is not 42/);

    model.script.push(call("sentinel_rewind", { action: "restore" }), say("Undone."));
    await pi.run("Take it all back");
    assert.equal(readFileSync(join(project, "answer.txt"), "utf8"), "42\n");

    const traces = [];
    for (const { id } of cards()) traces.push(...(await pi.run(`/trace ${id}`)));
    assert.match(
      traces.join("\n"),
      /· stopped .*· woke .*database listens.*monitor_start.*· woke .*gate-failed.*gate-passed.*· rewound /s,
    );

    const database = pi.events.find((event) => event.toolName === "process_start" && event.result).result.details
      .process.pid;
    await pi.close();
    assert(!isRunning(database));
  });

  it("add under 2,500 tokens to a request, and name only tools that exist", async (t) => {
    const request = async (options) => {
      const { pi, model, root } = await started(t, { script: [say("Hello.")], files, ...options });
      await pi.run("Hello");
      return { shown: model.last, size: JSON.stringify(model.last.body).replaceAll(root, "").length };
    };
    const [ours, bare] = await Promise.all([request({}), request({ packages: [] })]);
    const tokens = (ours.size - bare.size) / 4;
    t.diagnostic(`${tokens} tokens added`);
    assert(tokens > 500 && tokens < 2500, `${tokens} tokens`);
    const named = JSON.stringify(ours.shown.body).match(/\b(process|watch|monitor|sentinel)_[a-z]+\b/g);
    assert.deepEqual(
      named.filter((name) => !(name in ours.shown.tools)),
      [],
    );
  });
});
