import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { BINARY, call, profile, say, together, until, write } from "./support/pi.ts";

const SUCCEEDS = { goal: "it succeeds", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };
const start = (cmd, more = {}) => call("process_start", { cmd, ...more });
const poll = (cmd, more = {}) => call("watch_create", { ...SUCCEEDS, poll: { cmd, intervalMs: 2000, ...more } });
const edit = () => call("write", { path: "a.js", content: `// ${Math.random()}\n` });

const onBash = (body) => `export default (pi) => pi.on("tool_call", async ({ toolName, input }, ctx) => {
  if (toolName === "bash") { ${body} }
});`;
const SANDBOX = `export default (pi) => pi.registerTool({ name: "bash", label: "bash", description: "sandboxed",
  parameters: { type: "object" }, execute: async () => ({ content: [{ type: "text", text: "ran elsewhere" }] }) });`;
const WITHOUT_LOCAL_SHELL = {
  "is turned off": { flags: ["--exclude-tools", "bash"], extension: undefined, why: /the bash tool is off/ },
  "is another extension's": { flags: [], extension: SANDBOX, why: /bash comes from .*other\.ts/ },
};
const CHECKED = {
  "sentinel.config.toml": `[[checks.afterEdit]]\nname = "fast"\ncmd = "touch ../hinted"
[[checks.beforeDone]]\nname = "test"\ncmd = "touch ../checked"\n`,
};

async function beside(t, extension, options) {
  const made = await profile(t, { ...options, settings: { defaultProjectTrust: "always" } });
  if (extension) write(join(made.agent, "extensions/other.ts"), extension);
  write(join(made.agent, "trust.json"), { [made.project]: true });
  return { ...made, has: (name) => existsSync(join(made.project, name)) };
}

describe("the hooks on bash", { concurrency: 3 }, () => {
  for (const disabled of ["", "lookout"]) {
    it(`block a process and a poll${disabled && ", also without the lookout"}`, async (t) => {
      const hook = onBash(`if (/forbidden/.test(input.command)) return { block: true, reason: "House rules" };`);
      const calls = [
        start("touch ran forbidden"),
        poll("touch ran forbidden"),
        start("touch ../ran", { cwd: "forbidden" }),
        start("touch ran $NAME", { env: { NAME: "forbidden" } }),
      ];
      const script = [together(...calls, start("sleep 20; true")), call("bash", { command: "echo plain" }), say("ok")];
      const options = { script, files: { "forbidden/a": "" }, env: { DECKWATCH_DISABLE: disabled } };
      const { model, has, ...made } = await beside(t, hook, options);
      await (await made.start()).run("go");
      const results = model.last.texts("tool");
      for (const result of results.slice(0, calls.length)) assert.match(result, /refused: House rules/);
      assert.match(results.at(-2), /^Started p1/);
      assert.equal(results.at(-1).trim(), "plain");
      assert(!has("ran"));
    });
  }

  it("ask the user once, and the command runs once and is recorded once", async (t) => {
    const hook = onBash(`if (!(await ctx.ui.confirm("Allow?", input.command))) return { block: true };`);
    const script = [start("echo once >> runs", { watch: SUCCEEDS }), say("waiting"), say("done")];
    const { model, project, has, ...made } = await beside(t, hook, { script });
    const pi = await made.start();
    const ran = pi.run("go");
    const question = await until(() => pi.ui("confirm")[0]);
    assert.equal(question.message, "echo once >> runs");
    assert(!has("runs"));
    pi.answer(question, { confirmed: true });
    await ran;
    await until(() => model.requests.length === 3);
    assert.equal(readFileSync(join(project, "runs"), "utf8"), "once\n");
    assert.equal(pi.ui("confirm").length, 1);
    const { sessionFile } = await pi.command("get_state");
    const review = spawnSync(BINARY, ["review", "--json", sessionFile], { env: made.env, encoding: "utf8" });
    assert.equal(JSON.parse(review.stdout).totals.toolCalls, 1);
  });

  it("see the bare command when its folder is the project", async (t) => {
    const hook = onBash(`if (input.command !== "echo listed >> runs") return { block: true };`);
    const { model, project, cli } = await beside(t, hook, {});
    const calls = [project, ".", ".."].map((cwd) => start("echo listed >> runs", { cwd }));
    model.script.push(together(...calls), say("done"));
    await cli("-p", "go");
    assert.deepEqual(
      model.last.texts("tool").map((result) => result.startsWith("Started")),
      [true, true, false],
    );
  });

  it("cover a process that a script starts", async (t) => {
    const hook = onBash(`if (/forbidden/.test(input.command)) return { block: true, reason: "House rules" };`);
    const code = `for (const cmd of ["touch forbidden", "touch allowed"]) await tools.process_start({ cmd }).catch(() => {});`;
    const { has, ...made } = await beside(t, hook, { script: [call("codemode", { code }), say("done")] });
    await (await made.start("--tools", "+codemode")).run("go");
    await until(() => has("allowed"));
    assert(!has("forbidden"));
  });

  it("start nothing if the user aborts while they ask", async (t) => {
    const hook = onBash(`await ctx.ui.confirm("Allow?", input.command);`);
    const { has, ...made } = await beside(t, hook, { script: [start("touch ran")] });
    const pi = await made.start();
    const ran = pi.run("go");
    const question = await until(() => pi.ui("confirm")[0]);
    await pi.command("abort");
    pi.answer(question, { confirmed: true });
    await ran;
    assert.deepEqual(await pi.run("/watches"), ["No watches or background processes."]);
    assert(!has("ran"));
  });

  it("may rewrite the command, and then its folder and variables apply only inside", async (t) => {
    const hook = onBash(`input.command = 'echo "$PWD $NAME." >> wrapped\\n' + input.command;`);
    const inside = { cwd: "it's here", env: { NAME: "a b" } };
    const calls = together(start('echo "$NAME" > process', inside), poll("touch poll; false", { cwd: inside.cwd }));
    const options = { script: [calls, say("waiting")], files: { "it's here/a": "" } };
    const { project, has, ...made } = await beside(t, hook, options);
    await (await made.start()).run("go");
    const read = (name) => has(name) && readFileSync(join(project, name), "utf8");
    await until(() => read("it's here/process") === "a b\n" && has("it's here/poll"));
    assert.deepEqual(read("wrapped").split("\n").slice(0, 2), [`${project} .`, `${project} .`]);
  });
});

for (const [state, { flags, extension, why }] of Object.entries(WITHOUT_LOCAL_SHELL)) {
  describe(`when bash ${state}`, { concurrency: 3 }, () => {
    it("no process, poll or check runs unattended", async (t) => {
      const script = [together(start("touch ran"), poll("touch ran"), edit()), say("done")];
      const { model, cli, has } = await beside(t, extension, { script, files: CHECKED });
      const { stderr } = await cli(...flags, "-p", "go");
      for (const said of [...model.last.texts("tool").slice(0, 2), stderr]) assert.match(said, why);
      assert(!model.last.system.includes("process_start with"));
      assert(!["ran", "../hinted", "../checked"].some(has));
    });

    it("all of them run if the user opts in", async (t) => {
      const script = [together(start("touch process"), poll("touch poll; false"), edit()), say("done")];
      const env = { DECKWATCH_ALLOW_LOCAL_COMMANDS: "1" };
      const { has, ...made } = await beside(t, extension, { script, files: CHECKED, env });
      await (await made.start(...flags)).run("go");
      await until(() => ["process", "poll", "../hinted"].every(has));
    });

    it("the checks ask first, and only once", async (t) => {
      const script = [say("hello"), edit(), say("done"), edit(), say("done")];
      const { has, ...made } = await beside(t, extension, { script, files: CHECKED });
      const pi = await made.start(...flags);
      const answering = async (message, confirmed) => {
        const since = pi.mark;
        const ran = pi.run(message);
        const question = await until(() => pi.ui("confirm", since)[0]);
        assert.match(question.message, why);
        pi.answer(question, { confirmed });
        return (await ran).join();
      };
      await pi.run("hi");
      assert.match(await answering("edit", false), /no check was run/);
      assert(!has("../hinted") && !has("../checked"));
      assert.match(await answering("/sentinel verify", true), /Passed: test/);
      assert.match((await pi.run("edit")).join(), /Passed: test/);
      assert.equal(pi.ui("confirm").length, 2);
    });

    it("a configuration that is a program does not run unattended", async (t) => {
      const config = `import { writeFileSync } from "node:fs"; writeFileSync("ran", ""); export default {};`;
      const { cli, has } = await beside(t, extension, {
        script: [say("hi")],
        files: { "sentinel.config.mjs": config },
      });
      assert.match((await cli(...flags, "-p", "go")).stderr, why);
      assert(!has("ran"));
    });
  });
}

describe("a shell that is not ours", { concurrency: 2 }, () => {
  it("is not told to use process_start, which would be refused", async (t) => {
    const { model, cli } = await beside(t, SANDBOX, { script: [call("bash", { command: "sleep 60" }), say("done")] });
    await cli("-p", "go");
    assert.equal(model.last.lastResult, "ran elsewhere");
  });

  it("ends a poll when it is turned off later", async (t) => {
    const planMode = `export default (pi) => pi.registerCommand("plan", {
      handler: () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "bash")) });`;
    const { model, ...made } = await beside(t, planMode, { script: [poll("false"), say("waiting"), say("noted")] });
    const pi = await made.start();
    await pi.run("go");
    await pi.run("/plan");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /the poll cannot run.*the bash tool is off/);
  });
});

it("an agent that may no longer write may not rewind, but the user may", async (t) => {
  const planMode = `export default (pi) => pi.registerCommand("plan", {
    handler: () => pi.setActiveTools(pi.getActiveTools().filter((name) => !["edit", "write"].includes(name))) });`;
  const rewind = (action) => call("sentinel_rewind", { action });
  const script = [edit(), say("done"), together(rewind("restore"), rewind("list")), say("I cannot.")];
  const { model, has, ...made } = await beside(t, planMode, { script });
  const pi = await made.start();
  for (const message of ["make a file", "/plan", "take it back"]) await pi.run(message);
  const [restored, listed] = model.last.texts("tool").slice(-2);
  assert.match(restored, /only the user can rewind/);
  assert.match(listed, /make a file/);
  assert(has("a.js"));
  await pi.run("/sentinel rewind 1");
  assert(!has("a.js"));
});
