// `fixtures/session-1.jsonl` holds the entries that the first release left in a session. It is never rewritten.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { BINARY, profile, say, until, write } from "./support/pi.ts";

const FIXTURE = join(import.meta.dirname, "fixtures/session-1.jsonl");
const LINES = readFileSync(FIXTURE, "utf8").trimEnd().split("\n");
const files = { "package.json": { scripts: { test: "grep -q 42 answer.txt" } }, "answer.txt": "42\n" };

/** Pi in a project of its own, resuming a session of these lines. */
async function resumed(t, lines) {
  const { root, project, model, start } = await profile(t, { script: [say("hello")], files });
  const text = `${lines.join("\n").replaceAll("/home/dev/shop", project)}\n`;
  return { model, pi: await start("--session", write(join(root, "session.jsonl"), text)) };
}

describe("a session of the first release", { concurrency: 2 }, () => {
  it("keeps the lookout off, the gate owed, its monitors, and a superseded failure collapsed", async (t) => {
    const { pi, model } = await resumed(t, LINES);
    await until(() => pi.status("lookout") === "lookout: off");
    await until(() => pi.status("sentinel") === "sentinel: not verified yet");
    await until(() => /Interrupted, and not restarted: monitor mon_my977v2z_0001/.test(pi.notices().join()));
    assert.match((await pi.run("/monitor_status")).join(), /mon_my977qe3_0001.*completed/);

    assert.deepEqual(await pi.run("hello"), ["Sentinel: Passed: test."]);
    const ofTheGate = model.last.texts("user").filter((text) => text.startsWith("[sentinel]"));
    assert.deepEqual(
      ofTheGate.map((text) => /Superseded|Not done|Gave up/.exec(text)[0]),
      ["Superseded", "Not done", "Gave up"],
    );
  });

  it("delivers the note that print mode kept", async (t) => {
    const delivered = LINES.findIndex((line) => line.includes('["sentinelNote",null]'));
    const { pi, model } = await resumed(t, LINES.slice(0, delivered));
    await pi.run("hello");
    assert.match(model.last.texts("user").join("\n"), /Gave up, since the last round changed nothing/);
  });

  it("gives a review the runs that its cards show, with what the gate did", () => {
    const review = JSON.parse(execFileSync(BINARY, ["review", "--json", FIXTURE], { encoding: "utf8", env: {} }));
    const cards = LINES.map((line) => JSON.parse(line)).filter((entry) => entry.customType === "deckwatch-observe");
    const outline = ({ id, outcome, timeline }) => [id, outcome, timeline.map(({ name }) => name)];
    assert.equal(review.totals.skippedLines, 0);
    assert.deepEqual(
      review.runs.map(outline),
      cards.map(({ data }) => outline(data.run)),
    );
  });
});
