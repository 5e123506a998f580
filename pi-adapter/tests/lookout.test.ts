import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, profile, say, started, together, until, write } from "./support/pi.ts";

const suite = (tests) => `echo $$ > suite.pid
for n in $(seq ${tests}); do echo "test_query_$n ... ERROR (fixture 'db' failed: Connection refused)"; sleep 0.5; done
echo "suite finished"; exit 1`;
const bash = (command, more = {}) => call("bash", { command, purpose: "Run the integration tests", ...more });

describe("the lookout in Pi", { concurrency: 4 }, () => {
  it("stops a stuck suite, spares its parallel sibling, and the agent goes on", async (t) => {
    const sibling =
      "while [ ! -s suite.pid ] || kill -0 $(cat suite.pid) 2>/dev/null; do sleep 0.2; done; echo sibling done";
    const script = [together(bash("sh suite.sh"), bash("sh sibling.sh")), say("I will start the database.")];
    const { pi, model, project } = await started(t, {
      script,
      files: { "suite.sh": suite(400), "sibling.sh": sibling },
    });
    await pi.run("test it");

    assert.deepEqual(Object.keys(model.last.tools.bash.parameters.properties), [
      "command",
      "timeout",
      "lookout",
      "purpose",
    ]);
    const [stopped, other] = model.last.texts("tool");
    assert.match(stopped, /^test_query_1 \.\.\. ERROR.*The lookout stopped this command.*Evidence.*lookout: false/s);
    assert.doesNotMatch(stopped, /suite finished|Command aborted/);
    assert.match(other, /^sibling done/);
    assert(!isRunning(readFileSync(join(project, "suite.pid"), "utf8")));
    assert.equal(pi.status("lookout"), "lookout: on (built-in)");
  });

  it("leaves a command alone with lookout: false, and after /lookout off", async (t) => {
    const script = [bash("sh suite.sh", { lookout: false }), say("done"), bash("sh suite.sh"), say("done")];
    const { pi, model } = await started(t, { script, files: { "suite.sh": suite(26) } });
    await pi.run("collect everything");
    assert.match(model.last.lastResult, /suite finished.*exited with code 1/s);

    assert.deepEqual(await pi.run("/lookout off"), ["lookout: off"]);
    await pi.run("again");
    assert.match(model.last.lastResult, /suite finished/);
    assert.deepEqual(await pi.run("/lookout on"), ["lookout: on (built-in)"]);
  });

  it("tells the user of a suspect command when no engine can take it over", async (t) => {
    const loop = 'for n in $(seq 26); do echo "error: 401 Unauthorized"; sleep 0.5; done; echo finished';
    const script = [call("bash", { command: "sh loop.sh" }), say("done")];
    const { pi, model } = await started(t, { script, files: { "loop.sh": loop }, env: { DECKWATCH_DISABLE: "watch" } });
    assert.match((await pi.run("go")).join(), /suspects.*still running.*401 Unauthorized/s);
    assert.match(model.last.lastResult, /finished\s*$/);
  });

  it("lets a stopped suite run its teardown", async (t) => {
    const files = { "suite.sh": `trap 'sleep 0.3; touch torn-down; exit 1' INT\n${suite(400)}` };
    const { pi, model, project } = await started(t, { script: [bash("sh suite.sh"), say("done")], files });
    await pi.run("test it");
    assert.match(model.last.lastResult, /The lookout stopped this command/);
    assert(existsSync(join(project, "torn-down")));
  });

  it("moves an idle server to the background, and tells the agent its port", async (t) => {
    const server = `const server = require("node:http").createServer((_, reply) => reply.end("hello"));
      server.listen(0, "127.0.0.1", () => require("node:fs").writeFileSync("port", \`\${server.address().port}\`));`;
    const script = [call("bash", { command: "node app.cjs" }), say("done")];
    const { pi, model, project } = await started(t, { script, files: { "app.cjs": server } });
    await pi.run("serve it");
    const port = readFileSync(join(project, "port"), "utf8");
    assert.match(model.last.lastResult, new RegExp(`is a server.*on port ${port}\\..*background process p1`, "s"));
    assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), "hello");
  });

  it("awaits a suspect command in print mode, and says that it cut a server short", async (t) => {
    const files = {
      "export.sh": 'for n in $(seq 25); do echo "ERROR: 401 Unauthorized"; sleep 1; done; touch finished',
      "app.cjs": 'require("node:http").createServer().listen(0, "127.0.0.1")',
    };
    const calls = together(call("bash", { command: "sh export.sh" }), call("bash", { command: "node app.cjs" }));
    const { cli, project } = await profile(t, { script: [calls, say("It is under way."), say("done")], files });
    const { stderr } = await cli("-p", "go");
    assert(existsSync(join(project, "finished")));
    assert.match(stderr, /was cut short: node app\.cjs/);
    assert.doesNotMatch(stderr, /export\.sh/);
  });

  it("ends the command as Pi does when the user aborts", async (t) => {
    const { pi, project } = await started(t, { script: [bash("sh suite.sh")], files: { "suite.sh": suite(400) } });
    await pi.command("prompt", { message: "test it" });
    await pi.wait("tool_execution_update", {
      where: (event) => JSON.stringify(event.partialResult).includes("test_query_1"),
    });
    await pi.command("abort");
    assert.match((await pi.wait("tool_execution_end")).result.content[0].text, /Command aborted$/);
    await until(() => !isRunning(readFileSync(join(project, "suite.pid"), "utf8")));
  });

  it("keeps Pi's command prefix, and passes a flood through", async (t) => {
    const script = [call("bash", { command: "yes | head -c 50000000; echo $GREETING" }), say("done")];
    const { pi, model } = await started(t, { script, settings: { shellCommandPrefix: "GREETING=hello" } });
    assert.deepEqual(await pi.run("go"), []);
    assert.match(model.last.lastResult, /y\nhello\n/);
  });

  it("stays off through a restart of the sidecar", async (t) => {
    const { pi } = await started(t, {});
    await pi.run("/lookout off");
    process.kill(await pi.sidecarPid(), "SIGKILL");
    await until(() => pi.notices().some((notice) => notice.includes("restarted")));
    await until(() => pi.status("lookout") === "lookout: off");
  });

  it("stays off in a fork from before it was turned off", async (t) => {
    const { pi } = await started(t, { script: [say("one"), say("two")] });
    await pi.run("first");
    await pi.run("second");
    await pi.run("/lookout off");
    const { messages } = await pi.command("get_fork_messages");
    await pi.command("fork", { entryId: messages[1].entryId });
    assert.deepEqual(await pi.run("/lookout status"), ["lookout: off"]);
  });

  it("says why it is off when a variable to redact is unset", async (t) => {
    const { pi } = await started(t, { env: { PI_LOOKOUT_REDACT_ENV: "NOT_THERE" } });
    assert.match(
      (await pi.run("/lookout status"))[0],
      /disabled \(NOT_THERE is named in PI_LOOKOUT_REDACT_ENV but is not set\)/,
    );
  });

  for (const moment of ["factory", "session_start"]) {
    it(`steps aside for a bash that another extension registers in its ${moment}`, async (t) => {
      const made = await profile(t, { script: [bash("touch ran"), say("done")] });
      const register = `pi.registerTool({ name: "bash", label: "bash", description: "remote", parameters: { type: "object" },
        execute: async () => ({ content: [{ type: "text", text: "ran elsewhere" }] }) })`;
      const body = moment === "factory" ? register : `pi.on("session_start", () => { ${register} })`;
      made.configure({ extensions: [write(join(made.root, "remote.ts"), `export default (pi) => { ${body} }`)] });
      const pi = await made.start();
      await pi.run("go");
      assert.equal(made.model.last.lastResult, "ran elsewhere");
      assert(!existsSync(join(made.project, "ran")));
      assert.match(pi.status("lookout"), /disabled \(bash comes from .*remote\.ts\)/);
    });
  }
});
