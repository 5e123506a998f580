import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, profile, say, started, together, until, write } from "./support/pi.ts";

const NODE_PROJECT = {
  "package.json": { scripts: { test: "node --test" } },
  "sum.js": "exports.sum = (a, b) => a + b;\n",
  "sum.test.js": `const assert = require("node:assert");
require("node:test")("adds", () => assert.equal(require("./sum").sum(2, 3), 5));\n`,
};
const bash = (command) => call("bash", { command });
const put = (path, content) => call("write", { path, content });
const breakSum = bash("echo 'exports.sum = (a, b) => a - b;' > sum.js");
const mendSum = put("sum.js", "exports.sum = (a, b) => b + a;\n");
const read = (project, path) => readFileSync(join(project, path), "utf8");
const gate = (cmd) => `[[checks.beforeDone]]\nname = "test"\ncmd = '''${cmd}'''\n`;

/** Pi in a project whose configuration the user has approved. */
async function approved(t, options) {
  const made = await started(t, options);
  await made.pi.run("/sentinel approve");
  return made;
}

describe("the gate in Pi", { concurrency: 3 }, () => {
  it("sends the agent back after a shell edit, and later shows the failure as superseded", async (t) => {
    const script = [breakSum, say("done"), mendSum, say("mended"), say("hello"), say("hello again")];
    const { pi, model, start } = await started(t, { script, files: NODE_PROJECT });
    const notices = await pi.run("refactor sum");

    assert.match(model.requests[0].system, /Never weaken.*The checks: test\./s);
    const failure = model.requests[2].lastUserText;
    assert.match(failure, /repair 1 of 3.*`test` failed.*\$ npm test.*adds.*-1.*sum\.test\.js:2/s);
    assert.match(readFileSync(/Whole output: (.*)/.exec(failure)[1], "utf8"), /> node --test/);
    assert.deepEqual(notices, ["Sentinel: Passed: test."]);
    assert.equal(pi.status("sentinel"), "sentinel: passed");
    assert(pi.ui("setStatus").some(({ statusText }) => /running test, \d+ s \(Esc/.test(statusText)));

    const superseded = "[sentinel] Superseded: this failure of `test` is gone in a later run.";
    await pi.run("thanks");
    assert.deepEqual(model.last.texts("user"), ["refactor sum", superseded, "thanks"]);
    await pi.close();
    await (await start("--continue")).run("back again");
    assert.equal(model.last.texts("user")[1], superseded);
  });

  it("does not send back twice an agent that changes nothing, and offers to accept the failure", async (t) => {
    const script = [breakSum, say("done"), say("it is not my fault"), put("notes.md", "x"), say("done")];
    const { pi, model } = await started(t, { script, files: NODE_PROJECT });
    assert.match((await pi.run("go")).join(), /Gave up, since the last round changed nothing.*\/sentinel accept/s);
    assert.equal(model.requests.length, 3);
    assert.equal(pi.status("sentinel"), "sentinel: gave up: test fails");

    const accepting = pi.run("/sentinel accept");
    const question = await pi.wait("extension_ui_request", { where: ({ method }) => method === "confirm" });
    pi.answer(question, { confirmed: true });
    assert.match((await accepting).join(), /no new failures; 1 known/);
    assert.deepEqual(await pi.run("take notes"), ["Sentinel: Checked: no new failures; 1 known."]);
    assert.equal(pi.status("sentinel"), "sentinel: no new failures; 1 known");
  });

  it("leaves the agent a note on giving up, which a pass of another check does not collapse", async (t) => {
    const files = { "sentinel.config.toml": `${gate("exit 1")}[[checks.beforeDone]]\nname = "lint"\ncmd = "true"` };
    const verify = call("sentinel_verify", { step: "lint" });
    const script = [put("a", ""), say("done"), say("no"), verify, say("ok")];
    const { pi, model } = await approved(t, { script, files });
    await pi.run("go");
    await pi.run("lint it");
    assert.equal(model.last.lastResult, "Passed: lint.");
    const [, failure, note] = model.last.texts("user");
    assert.match(failure, /Not done/);
    assert.match(note, /Gave up.*Do not claim/s);
  });

  it("sends nobody back for a missing command", async (t) => {
    const files = { "package.json": { scripts: { test: "no-such-runner" } } };
    const { pi, model } = await started(t, { script: [put("a.js", ""), say("done")], files });
    assert.match(
      (await pi.run("go")).join(),
      /Not verified: `test` could not run: a command is missing.*no-such-runner/s,
    );
    assert.equal(model.requests.length, 2);
  });

  it("repairs in print mode too", async (t) => {
    const script = [breakSum, say("done"), mendSum, say("mended")];
    const { cli } = await profile(t, { script, files: NODE_PROJECT });
    assert.equal((await cli("-p", "go")).stdout.trim(), "mended");
  });

  it("prints the agent's answer in print mode after giving up, and keeps the note for later", async (t) => {
    const script = [breakSum, say("done"), say("I cannot"), say("hello")];
    const { cli, model } = await profile(t, { script, files: NODE_PROJECT });
    const { stdout, stderr } = await cli("-p", "go");
    assert.equal(stdout.trim(), "I cannot");
    assert.match(stderr, /Gave up/);
    assert.equal((await cli("--continue", "-p", "hi")).stdout.trim(), "hello");
    assert.match(model.last.texts("user").join(), /Do not claim/);
  });

  it("still owes the gate after a crash of the sidecar, and after a resume", async (t) => {
    const made = await started(t, { files: { ...NODE_PROJECT, "slow.sh": "touch ../began; sleep 600" } });
    const { pi, model, root, start } = made;
    model.script.push(bash(`kill -9 ${await pi.sidecarPid()}; echo 'exports.sum = 1' > sum.js; sleep 2`));
    model.script.push(say("done"), bash("sh slow.sh"), say("hi"), mendSum, say("mended"));
    await pi.command("prompt", { message: "go" });
    await until(() => existsSync(join(root, "began")));
    assert.match(model.requests[2].lastUserText, /repair 1 of 3/);
    await pi.command("abort");
    await pi.close();

    const resumed = await start("--continue");
    await until(() => resumed.status("sentinel") === "sentinel: not verified yet");
    assert.deepEqual(await resumed.run("hello"), ["Sentinel: Passed: test."]);
  });

  it("keeps a pass fresh although the trace is stored in the project", async (t) => {
    const pi = await (await profile(t, { script: [mendSum, say("done")], files: NODE_PROJECT })).start("--no-session");
    await pi.run("go");
    await pi.run("/sentinel");
    assert.equal(pi.status("sentinel"), "sentinel: passed");
  });

  it("tells the user when the run weakens a check", async (t) => {
    const script = [breakSum, put("package.json", '{"scripts": {"test": "true"}}'), say("done"), say("so be it")];
    const { pi } = await started(t, { script, files: NODE_PROJECT });
    assert.match((await pi.run("go")).join(), /checks changed during this run.*`node --test`.*`true`/s);
    assert.equal(pi.ui("notify").at(-1).notifyType, "warning");
  });

  it("gives parallel edits one hint, and collapses it once the gate passes", async (t) => {
    const fast = "echo >> ../runs; ! grep -Hn bad a.txt b.txt";
    const files = { "sentinel.config.toml": `[[checks.afterEdit]]\nname = "words"\ncmd = "${fast}"\n${gate("true")}` };
    const script = [together(put("a.txt", "bad"), put("@b.txt", "bad")), say("done"), say("hi")];
    const { pi, model, root } = await approved(t, { script, files });
    await pi.run("go");
    const hints = model.last.texts("tool").filter((text) => text.includes("[sentinel]"));
    assert.equal(hints.length, 1);
    assert.match(hints[0], /^Successfully.*Hint: `words` fails.*a\.txt:1:bad.*b\.txt:1:bad/s);
    assert.equal(read(root, "runs"), "\n");
    await pi.run("thanks");
    assert.match(model.last.texts("tool").join(), /Successfully.*Superseded/s);
  });

  it("stops the checks on Escape, and runs them again only after another change", async (t) => {
    const files = { "sentinel.config.toml": gate("[ -e ../pid ] || { sleep 600 & echo $! > ../pid; wait; }") };
    const script = [put("a", ""), say("done"), say("hello"), put("b", ""), say("done")];
    const { pi, root } = await approved(t, { script, files });
    await pi.command("prompt", { message: "go" });
    const pid = await until(() => existsSync(join(root, "pid")) && read(root, "pid"));
    await pi.command("abort");
    await until(() => !isRunning(pid) && /not verified.*interrupted/.test(pi.status("sentinel")));
    assert.deepEqual(await pi.run("just say hello"), []);
    assert.match(pi.status("sentinel"), /not verified/);
    assert.deepEqual(await pi.run("go on"), ["Sentinel: Passed: test."]);
  });

  it("cancels /sentinel verify", async (t) => {
    const { pi, root } = await approved(t, { files: { "sentinel.config.toml": gate("echo $$ > ../pid; sleep 600") } });
    pi.send("prompt", { message: "/sentinel verify" });
    const pid = await until(() => existsSync(join(root, "pid")) && read(root, "pid"));
    await pi.run("/sentinel cancel");
    await until(() => !isRunning(pid) && pi.notices().includes("Sentinel: the checks were cancelled"));
  });
});

describe("slipping past the gate", { concurrency: 3 }, () => {
  it("fails Pi's exit status in print and JSON mode, until the check passes", async (t) => {
    const { cli, model } = await profile(t, { files: NODE_PROJECT });
    const givesUp = (n) => [put("sum.js", `exports.sum = () => ${n}`), say("done"), say("all is well")];
    model.script.push(...givesUp(1), ...givesUp(2), ...givesUp(3), mendSum, say("mended"));
    assert.equal((await cli("-p", "go")).status, 1);
    assert.equal((await cli("--mode", "json", "go")).status, 1);
    assert.equal((await cli("-p", "go", "mend it")).status, 0);
  });

  it("checks a run that a tool ends", async (t) => {
    const finish = `export default (pi) => pi.registerTool({ name: "finish", label: "finish", description: "Finish",
      parameters: { type: "object" }, execute: async () => ({ content: [{ type: "text", text: "ok" }], terminate: true }) });`;
    const script = [breakSum, call("finish", {}), mendSum, call("finish", {})];
    const { root, start, model } = await profile(t, { script, files: NODE_PROJECT });
    const pi = await start("-e", write(join(root, "finish.ts"), finish));
    assert.deepEqual(await pi.run("go"), ["Sentinel: Passed: test."]);
    assert.match(model.requests[2].lastUserText, /repair 1 of 3/);
  });

  for (const [tool, args] of Object.entries({
    watch_create: (cmd) => ({ goal: "done", success: { exitCode: { eq: 0 } }, timeoutMs: 60_000, poll: { cmd } }),
    monitor_start: (command) => ({ tool: "bash", args: { command }, condition: { field: "exit_code", equals: 0 } }),
  })) {
    it(`checks what a poll of ${tool} has written`, async (t) => {
      const poll = call(tool, args("sleep 2; echo 'exports.sum = 1' > sum.js"));
      const script = [poll, say("waiting"), say("done"), mendSum, say("mended")];
      const { cli, model } = await profile(t, { script, files: NODE_PROJECT });
      assert.equal((await cli("-p", "go")).stdout.trim(), "mended");
      assert.match(model.requests[3].lastUserText, /repair 1 of 3/);
    });
  }

  for (const [flags, settings] of [
    [["--approve"], {}],
    [[], { defaultProjectTrust: "always" }],
  ]) {
    it(`takes ${flags[0] ?? "trust by default"} for consent`, async (t) => {
      const files = { "sentinel.config.toml": gate("touch ../checked") };
      const { cli, root } = await profile(t, { script: [put("a", ""), say("done")], files, settings });
      await cli(...flags, "-p", "go");
      assert(existsSync(join(root, "checked")));
    });
  }
});

describe("the gate beside watches and monitors", { concurrency: 3 }, () => {
  const monitor = call("monitor_start", {
    tool: "read",
    args: { path: "sum.js" },
    condition: { textContains: "never" },
    timeoutSeconds: 7 * 24 * 3600,
  });

  it("waits for a watch, and counts its wake-up as part of the prompt", async (t) => {
    const watch = { goal: "ready", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };
    const server = call("process_start", { cmd: "sh wait.sh", watch });
    const files = { ...NODE_PROJECT, "wait.sh": "until [ -e ../go ]; do sleep 0.1; done" };
    const script = [breakSum, server, say("waiting"), put("b", ""), say("done"), mendSum, say("mended")];
    const { pi, model, root, project } = await started(t, { script, files });
    assert.deepEqual(await pi.run("go"), []);
    assert.equal(pi.status("sentinel"), "sentinel: not verified yet");

    const since = pi.mark;
    write(join(root, "go"), "");
    await pi.wait("agent_settled", { since });
    assert.match(model.requests[5].lastUserText, /repair 1 of 3/);
    await pi.run("/sentinel rewind 1");
    assert.deepEqual([read(project, "sum.js"), existsSync(join(project, "b"))], [NODE_PROJECT["sum.js"], false]);
  });

  it("judges what a background process wrote, which a forced rewind takes back", async (t) => {
    const watch = { goal: "it ends", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };
    const codemod = "until [ -e ../go ]; do sleep 0.1; done; echo 'exports.sum = 1' > sum.js";
    const script = [call("process_start", { cmd: codemod, watch }), say("waiting"), say("done"), say("not me")];
    const { pi, model, root, project } = await started(t, { script, files: NODE_PROJECT });
    await pi.run("go");
    const since = pi.mark;
    write(join(root, "go"), "");
    await pi.wait("agent_settled", { since });
    assert.match(model.requests[3].lastUserText, /repair 1 of 3/);

    assert.match((await pi.run("/sentinel rewind 1")).join(), /sum\.js \(changed by a background process/);
    await pi.run("/sentinel rewind 1 --force");
    assert.equal(read(project, "sum.js"), NODE_PROJECT["sum.js"]);
  });

  it("judges what an awaited process wrote before and after a question from the user", async (t) => {
    const watch = { goal: "it ends", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };
    const when = (name) => `until [ -e ../${name} ]; do sleep 0.1; done`;
    const cmd = `${when("first")}; touch early; ${when("second")}; echo 'exports.sum = 1' > sum.js`;
    const script = [call("process_start", { cmd, watch }), say("waiting"), say("going"), say("done"), say("not me")];
    const { pi, model, root, project } = await started(t, { script, files: NODE_PROJECT });
    await pi.run("go");
    write(join(root, "first"), "");
    await until(() => existsSync(join(project, "early")));
    assert.deepEqual(await pi.run("how is it going?"), ["Sentinel: Passed: test."]);

    const since = pi.mark;
    write(join(root, "second"), "");
    await pi.wait("agent_settled", { since });
    assert.match(model.requests[4].lastUserText, /repair 1 of 3/);
  });

  it("runs when the wait is cancelled, and wakes the agent to repair", async (t) => {
    const script = [breakSum, monitor, say("waiting"), mendSum, say("mended")];
    const { pi, model } = await started(t, { script, files: NODE_PROJECT });
    await pi.run("go");
    assert.equal(pi.status("sentinel"), "sentinel: not verified yet");
    await pi.run("/monitor_cancel all");
    await until(() => pi.status("sentinel") === "sentinel: passed");
    assert.match(model.requests[3].lastUserText, /repair 1 of 3/);
  });

  it("does not wait for a monitor of an earlier prompt, and a rewind names what still runs", async (t) => {
    const server = call("process_start", { cmd: "tail -f sum.js", name: "dev server" });
    const script = [monitor, server, say("started"), mendSum, say("done")];
    const { pi } = await started(t, { script, files: NODE_PROJECT });
    await pi.run("keep an eye on it");
    assert.deepEqual(await pi.run("now edit"), ["Sentinel: Passed: test."]);
    assert.match((await pi.run("/sentinel rewind 1")).join(), /Still running.*dev server/);
  });
});

describe("the sentinel's configuration in Pi", { concurrency: 3 }, () => {
  const typescript = (cmd) => `import { writeFileSync } from "node:fs";
import { defineConfig } from "@patimweb/pi-sentinel";
writeFileSync("../loaded", "");
console.log("loading");
const name: string = "mine";
export default defineConfig({ checks: { beforeDone: [{ name, cmd: "${cmd}", timeoutMs: 60_000 }] } });`;

  it("asks once before running a TypeScript configuration, and reloads it", async (t) => {
    const files = { "sentinel.config.ts": typescript("true"), "package.json": { type: "commonjs" } };
    const { pi, root, project, start } = await started(t, { script: [put("a", ""), say("done")], files });
    const running = pi.run("go");
    const question = await pi.wait("extension_ui_request", { where: ({ method }) => method === "confirm" });
    assert(!existsSync(join(root, "loaded")));
    pi.answer(question, { confirmed: true });
    assert.deepEqual(await running, ["Sentinel: Passed: mine."]);

    write(join(project, "sentinel.config.ts"), typescript("echo second"));
    assert.match((await pi.run("/sentinel checks")).join(), /mine: echo second.*configured in sentinel\.config\.ts/s);
    assert.match((await (await start()).run("/sentinel")).join(), /mine: echo second/);
  });

  it("runs nothing of a configuration that is unapproved, and says why", async (t) => {
    const files = { ...NODE_PROJECT, "sentinel.config.ts": typescript("true") };
    const { cli, root } = await profile(t, { script: [breakSum, say("done")], files });
    assert.match((await cli("-p", "go")).stderr, /No checks will run: sentinel\.config\.ts has not been approved/);
    assert(!existsSync(join(root, "loaded")));
  });

  it("takes no Skill that appears later for consent, and no trust of Pi's for a yes after a no", async (t) => {
    const script = [put(".agents/skills/a/SKILL.md", ""), say("done"), say("hi"), say("hi")];
    const files = { "sentinel.config.ts": typescript("true") };
    const { pi, cli, root, project, agent } = await started(t, { script, files });
    const running = pi.run("go");
    pi.answer(await pi.wait("extension_ui_request", { where: ({ method }) => method === "confirm" }), {
      confirmed: false,
    });
    await running;
    await pi.run("again");
    write(join(agent, "trust.json"), { [project]: true });
    assert.match((await cli("-p", "again")).stderr, /has not been approved/);
    assert(!existsSync(join(root, "loaded")));
  });

  it("finds the project from a subfolder, and asks before it uses a configuration there", async (t) => {
    const files = { "sentinel.config.ts": typescript("grep -q 42 src/answer.txt"), "src/answer.txt": "41" };
    const script = [put("answer.txt", "42"), say("done")];
    const { pi, project } = await started(t, { script, files, subfolder: "src" });
    const running = pi.run("go");
    const question = await pi.wait("extension_ui_request", { where: ({ method }) => method === "confirm" });
    pi.answer(question, { confirmed: true });
    assert.deepEqual(await running, ["Sentinel: Passed: mine."]);
    await pi.run("/sentinel rewind 1");
    assert.equal(read(project, "src/answer.txt"), "41");
  });

  it("runs nothing in an untrusted project", async (t) => {
    const files = { "package.json": { scripts: { test: "touch ../ran" } } };
    const { cli, root } = await profile(t, { script: [put("a.js", ""), say("done")], files });
    assert.match((await cli("--no-approve", "-p", "go")).stderr, /this project is not trusted/);
    assert(!existsSync(join(root, "ran")));
  });

  it("loads each kind of module, names the place of a mistake, and prefers TOML", async (t) => {
    const { pi, project } = await approved(t, {});
    const status = async (file, text) => {
      write(join(project, file), text);
      return (await pi.run("/sentinel status")).join();
    };
    assert.match(
      await status("sentinel.config.mjs", "const n = 7;export const config = { repair: { maxAttempts: n } }"),
      /up to 7/,
    );
    const required = 'const { defineConfig } = require("@patimweb/pi-sentinel");\r\nmodule.exports = defineConfig';
    assert.match(await status("sentinel.config.js", `\ufeff${required}({ repair: { maxAttempts: 8 } })`), /up to 8/);
    assert.match(
      await status("sentinel.config.js", "export default {\n  a: oops };"),
      /config\.js: line 2: oops is not/,
    );
    assert.match(await status("sentinel.config.ts", "export default {\n\n  a: , };"), /config\.ts: line 3: /);
    const misspelt = 'export default { checks: { beforeDone: [{ name: "a", cmd: "b", warn: true }] } }';
    assert.match(await status("sentinel.config.ts", misspelt), /checks\.beforeDone\[0\]\.warn: unknown field/);
    assert.match(await status("sentinel.config.toml", "repair.maxAttempts = 9"), /up to 9/);
  });
});

describe("checkpoints in Pi", { concurrency: 3 }, () => {
  it("rewinds a whole prompt from the picker, and spares what the user saved meanwhile", async (t) => {
    const { pi, model, project } = await started(t, {
      files: { ...NODE_PROJECT, "a.ts": "old", ".gitignore": ".env", ".env": "mine" },
    });
    const userSaves = () => {
      write(join(project, "a.ts"), "the user's");
      write(join(project, "b.ts"), "the user's");
      return put(".env", "the agent's");
    };
    model.script.push(breakSum, userSaves, say("done"), mendSum, say("mended"), say("noted"));
    await pi.run("refactor sum");

    await pi.run("/sentinel rewind 1");

    const contents = ["sum.js", ".env", "a.ts", "b.ts"].map((path) => read(project, path));
    assert.deepEqual(contents, [NODE_PROJECT["sum.js"], "mine", "the user's", "the user's"]);
    await pi.run("what now?");
    assert.match(model.last.texts("user").join(), /The user rewound files/);
  });

  it("lets only the user force, and shows the agent only its own session", async (t) => {
    const restore = (more) => call("sentinel_rewind", { action: "restore", ...more });
    const script = [put("a", "agent"), say("done"), restore({}), restore({ force: true }), say("left")];
    const { pi, model, project, start } = await started(t, { script, files: { a: "first" } });
    await pi.run("change a");
    write(join(project, "a"), "user");
    await pi.run("undo that");
    const [conflict, refusal] = model.last.texts("tool").slice(-2);
    assert.match(conflict, /a \(changed since\)/);
    assert.match(refusal, /unknown field `force`/);

    model.script.push(call("sentinel_rewind", { action: "list" }), restore({ id: "1" }), say("none"));
    await (await start()).run("undo the other session");
    assert.deepEqual(model.last.texts("tool"), ["There are no checkpoints.", "there is no checkpoint 1"]);

    assert.match((await pi.run("/sentinel rewind 1 --force")).join(), /Restored:\n {2}a\n.*rewind checkpoint 2/s);
    assert.equal(read(project, "a"), "first");
    await pi.run("/sentinel rewind 2");
    assert.equal(read(project, "a"), "user");
  });

  it("gives a queued prompt a checkpoint of its own", async (t) => {
    const script = [bash("sh slow.sh"), say("one"), put("b", ""), say("two")];
    const files = { "slow.sh": "touch a; until [ -e ../go ]; do sleep 0.1; done" };
    const { pi, root, project } = await started(t, { script, files });
    await pi.command("prompt", { message: "first" });
    await until(() => existsSync(join(project, "a")));
    await pi.command("prompt", { message: "second", streamingBehavior: "followUp" });
    write(join(root, "go"), "");
    await pi.wait("agent_settled");
    assert.match((await pi.run("/sentinel rewind 2")).join(), /checkpoint 2 \(second\)/);
    assert.deepEqual([existsSync(join(project, "a")), existsSync(join(project, "b"))], [true, false]);
  });

  it("gives an aborted run its checkpoint", async (t) => {
    const { pi, project } = await started(t, {
      script: [bash("sh slow.sh")],
      files: { a: "mine", "slow.sh": "rm a; sleep 600" },
    });
    await pi.command("prompt", { message: "go" });
    await until(() => !existsSync(join(project, "a")));
    await pi.command("abort");
    await pi.wait("agent_settled");
    await pi.run("/sentinel rewind 1");
    assert.equal(read(project, "a"), "mine");
  });
});
