import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, profile, ROOT, say, started, until, write } from "./support/pi.ts";

const echo = () => [call("bash", { command: "echo $((6 * 7))" }), say("done")];

async function assertBashWorks(pi, model) {
  model.script.push(...echo());
  await pi.run("go");
  assert.equal(model.last.lastResult.trim(), "42");
}

describe("a sidecar that fails", { concurrency: 3 }, () => {
  const impostors = {
    "is missing": undefined,
    "is of another version": `read hello; echo '{"type":"ready","version":99,"engines":[],"passiveTools":[]}'; cat >/dev/null`,
    "has no sidecar command": "echo usage; exit 2",
    "never answers": "cat >/dev/null",
  };
  for (const [fault, body] of Object.entries(impostors)) {
    it(`leaves Pi as it is when the binary ${fault}`, async (t) => {
      const made = await profile(t);
      made.env.DECKWATCH_BIN = join(made.root, "deckwatch");
      if (body) write(made.env.DECKWATCH_BIN, `#!/bin/sh\n${body}\n`, 0o755);
      const pi = await made.start();
      await assertBashWorks(pi, made.model);
      assert.deepEqual(Object.keys(made.model.last.tools).sort(), ["bash", "edit", "read", "write"]);
      assert(!("purpose" in made.model.last.tools.bash.parameters.properties));
      assert.equal(pi.notices().length, 1);
      assert.match(
        pi.notices()[0],
        body ? /^Deckwatch is off: .*cargo install[^\n]*$/ : /^Deckwatch is off: DECKWATCH_BIN/,
      );
      assert.match(pi.status("deckwatch"), /off/);
    });
  }

  it("is restarted three times after a kill, and then left off", async (t) => {
    const { pi, model } = await started(t);
    for (let kills = 1; kills <= 4; kills++) {
      const pid = await pi.sidecarPid();
      const since = pi.mark;
      process.kill(pid, "SIGKILL");
      const notice = await until(() => pi.notices(since)[0]);
      assert.match(notice, kills <= 3 ? /restarted/ : /Deckwatch is off.*\/reload/);
      await assertBashWorks(pi, model);
    }
    assert.deepEqual(Object.keys(model.last.tools).sort(), ["bash", "edit", "read", "write"]);
  });

  it("does not disturb a running command when it is killed", async (t) => {
    const { pi, model } = await started(t);
    const pid = await pi.sidecarPid();
    model.script.push(call("bash", { command: `kill -9 ${pid}; sleep 1; echo survived` }), say("done"));
    await pi.run("go");
    assert.equal(model.last.lastResult.trim(), "survived");
  });

  it("is replaced when it hangs", async (t) => {
    const { pi, model } = await started(t);
    const pid = await pi.sidecarPid();
    process.kill(pid, "SIGSTOP");
    await assertBashWorks(pi, model);
    assert.match(pi.notices().join(), /stopped answering/);
    assert(!isRunning(pid));
  });
});

describe("the sidecar's lifetime", { concurrency: 3 }, () => {
  it("ends when Pi is killed", async (t) => {
    const { pi } = await started(t);
    const pid = await pi.sidecarPid();
    pi.process.kill("SIGKILL");
    await until(() => !isRunning(pid));
  });

  it("lets print mode exit", async (t) => {
    const { cli, model } = await profile(t, { script: echo() });
    assert.deepEqual(await cli("-p", "go"), { stdout: "done\n", stderr: "", status: 0 });
    assert("purpose" in model.last.tools.bash.parameters.properties);
  });

  it("starts afresh on /new and /reload, where the lookout stays off only within its session", async (t) => {
    const made = await profile(t);
    const reloader = 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })';
    const pi = await made.start("-e", write(join(made.root, "reloader.ts"), reloader));
    for (const [renew, state] of [
      [() => pi.command("new_session"), "on (built-in)"],
      [() => pi.run("/again"), "off"],
    ]) {
      const before = await pi.sidecarPid();
      await pi.run("/lookout off");
      await renew();
      assert(!isRunning(before));
      await assertBashWorks(pi, made.model);
      assert("purpose" in made.model.last.tools.bash.parameters.properties);
      assert.equal(pi.status("lookout"), `lookout: ${state}`);
    }
  });
});

describe("choosing engines", { concurrency: 3 }, () => {
  it("honours DECKWATCH_DISABLE and shows it in /deckwatch", async (t) => {
    const { pi, model } = await started(t, { env: { DECKWATCH_DISABLE: "Lookout, wach" } });
    assert.match(pi.notices()[0], /DECKWATCH_DISABLE names "wach"/);
    assert.match((await pi.run("/deckwatch"))[0], /lookout +off \(DECKWATCH_DISABLE\).*binary +\S+deckwatch/s);
    await assertBashWorks(pi, model);
    assert(!("purpose" in model.last.tools.bash.parameters.properties));
  });

  const originals = {
    lookout: { tools: ["bash"], commands: ["lookout"] },
    watch: {
      tools: [
        "process_start",
        "process_list",
        "process_logs",
        "process_kill",
        "watch_create",
        "watch_list",
        "watch_cancel",
      ],
      commands: ["watches"],
    },
    monitor: {
      tools: ["monitor_start", "monitor_status", "monitor_cancel"],
      commands: ["monitor_status", "monitor_cancel"],
    },
    sentinel: { tools: ["sentinel_verify", "sentinel_rewind"], commands: ["sentinel"] },
    observe: { tools: [], commands: ["trace", "review", "skill-draft", "skill-create", "observe"] },
  };
  for (const first of [true, false]) {
    it(`steps aside for the original extensions loaded ${first ? "before" : "after"} it`, async (t) => {
      const made = await profile(t, { script: [say("done")] });
      const packages = Object.entries(originals).map(([engine, { tools, commands }]) => {
        write(
          join(made.root, `pi-${engine}/extensions/index.ts`),
          `export default (pi) => {
            for (const name of ${JSON.stringify(tools)})
              pi.registerTool({ name, label: name, description: "original", parameters: { type: "object" }, execute() {} });
            for (const name of ${JSON.stringify(commands)}) pi.registerCommand(name, { handler() {} });
          }`,
        );
        return join(made.root, `pi-${engine}`);
      });
      made.configure({ packages: first ? [...packages, ROOT] : [ROOT, ...packages] });
      const pi = await made.start();
      await pi.run("go");
      for (const [engine, { tools }] of Object.entries(originals)) {
        assert.match(pi.notices().join("\n"), new RegExp(`${engine} is off.*pi remove \\S+pi-${engine}$`, "m"));
        for (const tool of tools) assert.equal(made.model.last.tools[tool].description, "original");
      }
    });
  }
});
