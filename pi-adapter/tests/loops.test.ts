import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { call, say, started } from "./support/pi.ts";

const rounds = (count, round) => [...Array.from({ length: count }, (_, at) => round(at)).flat(), say("Done.")];
const read = () => call("read", { path: "a.txt" });

/** The numbers of the results that tell of a loop, and how often the user is told. */
async function told(t, script, env = {}) {
  const { pi, model } = await started(t, { script, files: { "a.txt": "a" }, env });
  await pi.run("go");
  const results = model.last.texts("tool").flatMap((text, at) => (text.includes("[lookout] You have") ? [at + 1] : []));
  return [results, pi.notices().filter((text) => text.includes("made the same")).length];
}

describe("loops in Pi", { concurrency: 2 }, () => {
  it("tells the agent of the same read once, and then the user", async (t) => {
    assert.deepEqual(await told(t, rounds(8, read)), [[4], 1]);
  });

  it("sees a cycle of a command and a read", async (t) => {
    assert.deepEqual(
      await told(
        t,
        rounds(5, () => [call("bash", { command: "./missing" }), read()]),
      ),
      [[8], 0],
    );
  });

  it("says nothing while a file changes, or with the lookout disabled", async (t) => {
    assert.deepEqual(
      await told(
        t,
        rounds(5, () => call("bash", { command: "echo x >> a.txt" })),
      ),
      [[], 0],
    );
    assert.deepEqual(await told(t, rounds(5, read), { DECKWATCH_DISABLE: "lookout" }), [[], 0]);
  });
});
