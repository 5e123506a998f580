import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";
import { BINARY, call, profile, say, started, together, until, write } from "./support/pi.ts";

const bash = (command) => call("bash", { command });
const set = (text) => call("write", { path: "answer.txt", content: text });
const files = { "test.sh": 'grep -q 42 answer.txt || { echo "FAILED answer.txt is wrong"; exit 1; }' };
const review = (path) => JSON.parse(execFileSync(BINARY, ["review", "--json", path], { encoding: "utf8" }));
const repairs = () => [
  together(call("read", { path: "missing.txt" }), set("40")),
  ...[bash("sh test.sh"), set("41"), bash("sh test.sh 2>&1 | tail -1"), set("42"), bash("sh test.sh")],
  say("Fixed."),
];

describe("observe in Pi", { concurrency: 3 }, () => {
  it("records what an import of the same session finds, and names the files that a shell changed", async (t) => {
    const script = [...repairs(), bash("sh -c 'date | dd of=made.js'"), say("Made it."), bash("tail -f test.sh")];
    // The gate would find test.sh, and verify what the agent leaves unverified.
    const { pi, agent } = await started(t, { script, files, env: { DECKWATCH_DISABLE: "sentinel" } });
    write(
      join(agent, "skills/careful-work/SKILL.md"),
      "---\nname: careful-work\ndescription: Be careful\n---\nRead first.",
    );
    write(join(agent, "skills/careful-work/observability.json"), { checkpoints: [{ id: "read", tool: "read" }] });
    await pi.command("new_session");
    await pi.run("/skill:careful-work Fix the answer");
    await pi.run("No, I meant another file");
    const since = pi.mark;
    await pi.command("prompt", { message: "wait" });
    await pi.wait("tool_execution_start", { since });
    assert.match((await pi.run("/trace"))[0], /running.*tail -f/s);
    await pi.command("abort");
    await pi.wait("agent_settled", { since });

    const { sessionFile } = await pi.command("get_state");
    const [live, imported] = [review(join(dirname(sessionFile), "observability")), review(sessionFile)];
    const essence = ({ id, outcome, costUsd, timeline, findings }) => ({
      id,
      outcome,
      costUsd,
      calls: timeline
        .filter(({ kind }) => kind === "call")
        .map(({ input, status, fingerprint, verdict }) => [input, status, fingerprint, verdict]),
      findings: findings.filter((finding) => finding.id !== "unverified-mutation"),
    });
    assert.deepEqual(live.runs.map(essence), imported.runs.map(essence));
    assert.deepEqual(
      live.runs.map(({ findings }) => findings.map(({ id }) => id)),
      [["repair-loops", "blind-repair", "skill-checkpoint-missed"], ["unverified-mutation", "user-correction"], []],
    );
    assert.deepEqual([live.runs[0].outcome, live.totals.toolCalls, live.totals.failedCalls], ["verified", 9, 3]);
    assert.deepEqual(
      [live.runs[1].timeline[1].writes, imported.runs[1].timeline[1].mutation],
      [["made.js"], "unknown"],
    );
    assert.equal(review(dirname(sessionFile)).totals.runs, 3);
    assert.match(readFileSync(sessionFile, "utf8"), /"summary":"\[observe\] verified · 7 calls/);
  });

  it("changes nothing in what the model is sent", async (t) => {
    const requests = async (disabled) => {
      const { pi, model, root } = await started(t, {
        script: [...repairs(), say("Hello.")],
        files,
        env: { DECKWATCH_DISABLE: disabled },
      });
      await pi.run("Fix the answer");
      await pi.run("Say hello");
      return JSON.stringify(model.requests.map(({ body }) => body)).replaceAll(root, "");
    };
    assert.equal(await requests(""), await requests("observe"));
  });

  it("drafts and creates a Skill that Pi loads after /reload", async (t) => {
    const made = await profile(t, { script: [...repairs(), say("Hello.")], files });
    made.env.PI_OBSERVABILITY_DIR = join(made.root, "private");
    const reloader = 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })';
    const pi = await made.start("--approve", "-e", write(join(made.root, "reloader.ts"), reloader));
    assert.match((await pi.run("/review"))[0], /No run has finished/);
    await pi.run("Fix the answer");
    const [reviewed] = await pi.run("/review");
    assert.match(reviewed, /Several rounds of repair.*1\. repair-in-one-round \(provisional/s);
    assert(existsSync(join(made.root, "private/task-runs.jsonl")));

    const prefix = /Run (\w{5})/.exec(reviewed)[1];
    assert.match((await pi.run(`/skill-draft ${prefix}`))[0], /name: repair-in-one-round.*sh test\.sh/s);
    assert(!existsSync(join(made.project, ".agents")));
    assert.match((await pi.run("/skill-create 9"))[0], /no number 9/);
    assert.match((await pi.run("/skill-create 1 zzz"))[0], /no run's id starts with "zzz"/);
    assert.match((await pi.run(`/skill-create 1 ${prefix}`))[0], /^Created/);
    assert.match((await pi.run("/skill-create 1"))[0], /already exists/);
    await pi.run("/again");
    await pi.run("Say hello");
    assert.match(made.model.last.system, /<name>repair-in-one-round<\/name>/);
  });

  it("stores the runs of an in-memory session in the project, and serves them until told to stop", async (t) => {
    const made = await profile(t, { script: [say("Hello.")] });
    const pi = await made.start("--no-session");
    await pi.run("Say hello");
    assert(existsSync(join(made.project, ".pi/observability/task-runs.jsonl")));

    const isDown = (url) =>
      fetch(url).then(
        () => false,
        () => true,
      );
    for (const stop of [() => pi.run("/observe stop"), () => pi.command("new_session")]) {
      const url = /http\S+/.exec((await pi.run("/observe"))[0])[0];
      const summary = await (await fetch(url.replace("/?", "/api/summary?"))).json();
      assert.equal(summary.runs[0].prompt, "Say hello");
      await stop();
      await until(() => isDown(url));
    }
  });
});
