// Old failures, weakened tests, and the time that the gate takes.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, say, started, until, write } from "./support/pi.ts";

const test = (name, expected) => `test("${name}", () => equal(shop.${name}, ${expected}));\n`;
const TESTS = `const { test } = require("node:test"), { equal } = require("node:assert"), shop = require("./shop");
${test("total", 5)}${test("tax", 20)}`;
const shop = (total, tax) => `module.exports = { total: ${total}, tax: ${tax} };\n`;
const project = (code) => ({
  "package.json": { scripts: { test: "echo >> ../runs; node --test" } },
  "shop.js": code,
  "shop.test.js": TESTS,
});
const bash = (command) => call("bash", { command });
const put = (path, content) => call("write", { path, content });
const tidy = put("shop.js", `${shop(5, 20)}// tidied\n`);
const runs = (root) => (existsSync(join(root, "runs")) ? readFileSync(join(root, "runs"), "utf8").length : 0);

describe("whose failure it is", { concurrency: 3 }, () => {
  it("tells the agent of an old failure once, at no cost, and names it to the user", async (t) => {
    const script = [put("a.js", ""), say("done"), say("not my task"), put("b.js", ""), say("done")];
    const { pi, model } = await started(t, { script, files: project(shop(5, 19)) });
    assert.match((await pi.run("add a")).join(), /no new failures.*tax/s);
    assert.match(model.requests[2].lastUserText, /tax.*did not cause/s);
    assert.doesNotMatch(model.requests[2].lastUserText, /repair 1/);
    assert.match((await pi.run("add b")).join(), /no new failures/);
    assert.equal(model.requests.length, 5);
  });

  it("blames an old failure whose file the prompt names", async (t) => {
    const script = [put("a.js", ""), say("done"), tidy, say("mended")];
    const { pi, model } = await started(t, { script, files: project(shop(5, 19)) });
    assert.deepEqual(await pi.run("make shop.test.js pass"), ["Sentinel: Passed: test."]);
    assert.match(model.requests[2].lastUserText, /repair 1 of 3/);
  });

  it("still blocks on a red test of an earlier prompt, and marks it when asked to accept", async (t) => {
    const red = put("shop.test.js", TESTS + test("discount", 3));
    const script = [red, say("done"), say("it is meant to fail"), put("a.js", ""), say("done"), say("later")];
    const { pi, model } = await started(t, { script, files: project(shop(5, 20)) });
    await pi.run("write a failing test");
    assert.match((await pi.run("now add a")).join(), /Gave up/);
    assert.match(model.requests[5].lastUserText, /repair 1 of 3.*discount/s);

    for (const confirmed of [false, true]) {
      const [since, accepting] = [pi.mark, pi.run("/sentinel accept")];
      const question = await pi.wait("extension_ui_request", { since, where: ({ method }) => method === "confirm" });
      assert.match(question.message, /discount.*new in this session/);
      pi.answer(question, { confirmed });
      await accepting;
      assert.deepEqual(await pi.run("/sentinel known"), [confirmed ? "test: discount" : "No failures are accepted."]);
    }
    assert.deepEqual(await pi.run("/sentinel known clear"), ["No failures are accepted."]);
  });

  it("asks once about a skipped test, and then shows it to the user", async (t) => {
    const skip = put("shop.test.js", TESTS.replace('test("tax"', 'test.skip("tax"'));
    const script = [put("shop.js", shop(5, 1)), skip, say("done"), say("the tax is abolished")];
    const { pi, model } = await started(t, { script, files: project(shop(5, 20)) });
    assert.match((await pi.run("go")).join(), /tax is skipped/);
    assert.match(model.requests[3].lastUserText, /tax is skipped.*Restore them/s);
    assert.equal(model.requests.length, 4);
    assert.match(pi.status("sentinel"), /weakened/);
  });
});

describe("the gate's time", { concurrency: 3 }, () => {
  const files = project(shop(5, 20));
  const watch = { goal: "the tests end", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };

  for (const [how, steps, expected] of [
    ["in the foreground", [tidy, bash("npm test"), bash("cat shop.js")], 1],
    ["in the background", [tidy, call("process_start", { cmd: "npm test", watch }), say("waiting")], 1],
    ["before its last edit", [bash("npm test"), tidy], 2],
    ["with its status hidden", [tidy, bash("npm test | tail -3")], 2],
  ]) {
    it(`has the suite run ${expected}× if the agent ran it ${how}`, async (t) => {
      const { pi, root } = await started(t, { script: [...steps, say("done")], files });
      await pi.run("go");
      await until(() => pi.status("sentinel") === "sentinel: passed");
      assert.equal(runs(root), expected);
    });
  }

  it("sends the agent back with the failure of its own run", async (t) => {
    const script = [put("shop.js", shop(6, 20)), bash("npm test"), say("done"), tidy, bash("npm test"), say("mended")];
    const { pi, model, root } = await started(t, { script, files });
    assert.deepEqual(await pi.run("go"), ["Sentinel: Passed: test."]);
    assert.match(model.requests[3].lastUserText, /repair 1 of 3.*total/s);
    assert.equal(runs(root), 2);
  });

  it("runs once more before it gives up, and names a flaky test", async (t) => {
    const { pi, model, root } = await started(t, { files });
    const beLucky = () => {
      write(join(root, "luck"), "");
      return say("it is flaky");
    };
    model.script.push(put("shop.js", shop(5, '19 + require("fs").existsSync("../luck")')), say("done"), beLucky);
    assert.match((await pi.run("go")).join(), /Passed.*flaky: tax/s);
  });

  it("skips once, stays off across a resume, and takes checkpoints meanwhile", async (t) => {
    const script = ["a", "b", "c", "d"].flatMap((name) => [put(`${name}.js`, ""), say("done")]);
    const { pi, root, start } = await started(t, { script, files });
    await pi.run("/sentinel skip");
    await pi.run("add a");
    assert.match(pi.status("sentinel"), /not verified/);
    assert.deepEqual([await pi.run("add b"), runs(root)], [["Sentinel: Passed: test."], 1]);

    await pi.run("/sentinel off");
    await pi.close();
    const resumed = await start("--continue");
    await resumed.run("add c");
    assert.equal(runs(root), 1);
    assert.match((await resumed.run("/sentinel rewind 3")).join(), /c\.js/);
    await resumed.run("/sentinel on");
    assert.deepEqual(await resumed.run("add d"), ["Sentinel: Passed: test."]);
  });

  it("lets a typed prompt interrupt the checks, which run after its answer", async (t) => {
    const scripts = { test: "[ -e ../pid ] || { sleep 600 & echo $! > ../pid; wait; }" };
    const script = [put("a.js", ""), say("done"), say("hello")];
    const { pi, model, root } = await started(t, { script, files: { "package.json": { scripts } } });
    await pi.command("prompt", { message: "go" });
    const pid = await until(() => existsSync(join(root, "pid")) && readFileSync(join(root, "pid"), "utf8"));
    await pi.command("prompt", { message: "say hello", streamingBehavior: "steer" });
    await until(() => !isRunning(pid) && pi.status("sentinel") === "sentinel: passed");
    assert.equal(model.last.lastUserText, "say hello");
  });

  it("tells the agent of a fault of the machine, and runs once that is mended", async (t) => {
    const scripts = { test: "[ -e ../installed ] || no-such-runner" };
    const script = [put("a.js", ""), say("done"), say("hello")];
    const { pi, model, root } = await started(t, { script, files: { "package.json": { scripts } } });
    await pi.run("go");
    write(join(root, "installed"), "");
    assert.deepEqual(await pi.run("I have installed it"), ["Sentinel: Passed: test."]);
    assert.match(model.last.texts("user").join(), /Not verified.*no-such-runner/s);
  });
});
