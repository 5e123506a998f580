// Waits that outlive Pi and its sidecar.

import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call, isRunning, profile, say, together, until, write } from "./support/pi.ts";

const EXITS = { exitCode: { eq: 0 } };
const watch = (poll, success = undefined) =>
  call("watch_create", { goal: "it is ready", poll, success, timeoutMs: 600_000 });
const poll = () => watch({ cmd: "test -f ready", intervalMs: 2000 }, EXITS);
const monitor = (tool, args) =>
  call("monitor_start", { tool, args, condition: { textContains: "done" }, intervalSeconds: 2, timeoutSeconds: 600 });
/** Longer than an interval and a wake-up's wait for company, for showing that nothing comes. */
const QUIET_MS = 5500;

const HELPER = `export default (pi) => {
  pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });
  pi.registerCommand("back", { handler: async (_, ctx) => {
    await ctx.navigateTree(ctx.sessionManager.getBranch().find((entry) => entry.message?.role === "user").id);
  } });
  pi.registerTool({ name: "peek", label: "peek", description: "peek", parameters: { type: "object" },
    annotations: { readOnlyHint: true }, execute: async () => ({ content: [{ type: "text", text: "busy" }] }) });
};`;

/** Kills Pi the first time that `test` holds for an `event`. */
const killer = (event, test) => `import { existsSync, writeFileSync } from "node:fs";
export default (pi) => pi.on("${event}", (event) => {
  if (existsSync("../killed") || !(${test})) return;
  writeFileSync("../killed", "");
  process.kill(process.pid, "SIGKILL");
});`;
const IS_WAKE_UP = 'event.message.customType === "pi-watch"';

/** None if the sidecar has just removed the file. */
function recordIn(file) {
  try {
    return [JSON.parse(readFileSync(file, "utf8"))];
  } catch (error) {
    if (error.code === "ENOENT") return [];
    throw error;
  }
}

/** Pi in a session of a known file, after `calls` have been scripted. The model answers all else with "ok". */
async function session(t, calls, extension = undefined) {
  const made = await profile(t, { script: [together(...calls), ...Array(6).fill(say("ok"))] });
  write(join(made.agent, "extensions/helper.ts"), HELPER);
  if (extension) write(join(made.agent, "extensions/other.ts"), extension);
  const file = join(made.root, "session.jsonl");
  const folder = join(made.home, ".local/state/deckwatch/waits");
  made.env.DECKWATCH_HOME = join(folder, "..");
  const wakeUps = () =>
    readFileSync(file, "utf8")
      .split("\n")
      .filter((line) => line.includes('"type":"custom_message"') && line.includes('"delivery"'))
      .map((line) => JSON.parse(line).content);
  const open = (...args) => made.start("--session", file, ...args);
  return {
    ...made,
    file,
    open,
    wakeUps,
    pi: await open(),
    makeReady: () => write(join(made.project, "ready"), "done\n"),
    saved: () =>
      (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
        .filter((name) => String(name).endsWith(".json"))
        .flatMap((name) => recordIn(join(folder, String(name)))),
    /** Gives the one wake-up that the session's file comes to hold. */
    async onlyWakeUp() {
      await until(() => wakeUps().length > 0);
      await sleep(QUIET_MS);
      assert.equal(wakeUps().length, 1, wakeUps().join("\n---\n"));
      return wakeUps()[0];
    },
  };
}

async function kill(pi) {
  const sidecar = await pi.sidecarPid();
  pi.process.kill("SIGKILL");
  await until(() => !isRunning(sidecar));
}

describe("a kill of Pi, and then the session open twice, give one wake-up", { concurrency: 3 }, () => {
  const stages = {
    "before the call's result is stored": killer("tool_result", 'event.toolName === "watch_create"'),
    "as the turn ends": killer("agent_end", "true"),
    "as the wake-up starts its run": killer("before_agent_start", 'event.messageType === "custom"'),
    "just before the wake-up is stored": killer("message_end", IS_WAKE_UP),
    "once the wake-up is stored": killer("context", `event.messages.some((it) => it.customType === "pi-watch")`),
  };
  for (const [stage, extension] of Object.entries(stages)) {
    it(stage, async (t) => {
      const made = await session(t, [poll()], extension);
      made.pi.send("prompt", { message: "wait" });
      await until(
        () => made.pi.events.some(({ type }) => type === "agent_settled") || existsSync(join(made.root, "killed")),
      );
      made.makeReady();
      await made.pi.exited;
      await Promise.all([made.open(), made.open()]);
      assert.match(await made.onlyWakeUp(), /^Watch w1 ended in success/);
      await until(() => made.saved().length === 0);
    });
  }

  it("while it waits", async (t) => {
    const made = await session(t, [poll()]);
    await made.pi.run("wait");
    await kill(made.pi);
    const windows = await Promise.all([made.open(), made.open()]);
    const told = () => windows.flatMap((pi) => pi.notices()).sort();
    await until(() => told().length === 2);
    assert.match(told().join("\n"), /^Left to another window.*\nResumed: watch w1 \(it is ready\)\.$/);
    made.makeReady();
    assert.match(await made.onlyWakeUp(), /^Watch w1 ended in success/);
  });

  it("while the outcome waits for a busy agent", async (t) => {
    const made = await session(t, [poll()]);
    made.model.script[1] = say("never", 600_000);
    await made.pi.command("prompt", { message: "wait" });
    await until(() => made.model.requests.length === 2);
    made.makeReady();
    await until(() => made.saved()[0].stage.kind === "ended");
    await kill(made.pi);
    rmSync(join(made.project, "ready"));
    await Promise.all([made.open(), made.open()]);
    assert.match(await made.onlyWakeUp(), /^Watch w1 ended in success/);
  });
});

describe("waits go on", { concurrency: 3 }, () => {
  const asksOnce = `export default (pi) => pi.on("tool_call", ({ toolName, input }, ctx) => {
    if (toolName === "bash") input.command = "SANDBOX=1\\n" + input.command;
    if (["bash", "read"].includes(toolName) && process.argv.includes("--verbose")) ctx.ui.notify("asked");
  });`;
  const endings = {
    "a quit": async ({ pi, open }) => pi.close().then(() => open("--verbose")),
    "a reload": async ({ pi }) => pi.run("/again").then(() => pi),
    "a crash of the sidecar": async ({ pi }) => process.kill(await pi.sidecarPid(), "SIGKILL") && pi,
  };
  for (const [ending, end] of Object.entries(endings)) {
    it(`after ${ending}, as the hooks left them and without asking again`, async (t) => {
      const inSandbox = 'test "$SANDBOX" && cat ready';
      const calls = [
        watch({ cmd: inSandbox, intervalMs: 2000 }, EXITS),
        monitor("bash", { command: inSandbox }),
        monitor("read", { path: "@ready" }),
      ];
      const made = await session(t, calls, asksOnce);
      await made.pi.run("wait");
      const pi = await end(made);
      const notice = await until(() => pi.notices().find((text) => text.startsWith("Resumed")));
      assert.equal(notice.match(/watch w1|monitor mon_/g).length, 3);
      made.makeReady();
      await until(() => made.saved().length === 0);
      assert.equal(
        made
          .wakeUps()
          .join()
          .match(/ended (in success|as completed)/g).length,
        3,
      );
      assert.doesNotMatch(pi.notices().join(), /asked|nterrupted/);
    });
  }

  it("for a port and a URL of a real server", async (t) => {
    let status = 503;
    const server = createServer((_, reply) => reply.writeHead(status).end('{"state": "done"}'));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const { port } = server.address() as { port: number };
    const url = `127.0.0.1:${port}/health`;
    const made = await session(t, [
      watch({ port }),
      watch({ url }),
      call("monitor_start", { tool: "probe", args: { url }, condition: { field: "status", equals: 200 } }),
    ]);
    await made.pi.run("wait");
    await until(() => made.saved().length === 2);
    await made.pi.close();
    status = 200;
    await made.open();
    await until(() => made.saved().length === 0);
    assert.equal(
      made
        .wakeUps()
        .join()
        .match(/ended (in success|as completed)/g).length,
      3,
    );
  });

  it("in print mode, which tells of what has ended meanwhile", async (t) => {
    const made = await session(t, [poll()]);
    await made.pi.run("wait");
    await made.pi.close();
    made.makeReady();
    assert.match((await made.cli("--session", made.file, "-p", "any news?")).stderr, /Resumed: watch w1/);
    assert.match(made.model.last.lastUserText, /^Watch w1 ended in success/);
  });

  it("in print mode, through a crash of the sidecar", async (t) => {
    const crashOnce = "test -f crashed || { touch crashed; sleep 3; kill -9 $PPID; false; }";
    const { cli } = await profile(t, { script: [watch({ cmd: crashOnce }, EXITS), say("waiting"), say("Done.")] });
    assert.equal((await cli("-p", "wait")).stdout.trim(), "Done.");
  });
});

describe("a wait is not resumed", { concurrency: 3 }, () => {
  it("in a fork, a copy of the file, another session or another branch", async (t) => {
    const made = await session(t, [watch({ cmd: "test -f ready && touch ran", intervalMs: 2000 }, EXITS)]);
    await made.pi.run("wait");
    const copy = join(made.root, "copy.jsonl");
    copyFileSync(made.file, copy);
    await made.pi.run("/back");
    await made.pi.run("something else");
    await made.pi.close();
    made.makeReady();
    const windows = [
      await made.start("--fork", copy),
      await made.start("--session", copy),
      await made.start(),
      await made.open(),
    ];
    await sleep(QUIET_MS);
    assert.deepEqual(
      windows.flatMap((pi) => pi.notices()),
      [],
    );
    assert(!existsSync(join(made.project, "ran")) && made.saved().length === 1);
  });

  it("from a session in memory, which leaves nothing on disk", async (t) => {
    const made = await session(t, [poll()]);
    const pi = await made.start("--no-session");
    await pi.run("wait");
    assert.equal(made.saved().length, 1);
    await pi.close();
    assert.deepEqual(made.saved(), []);
  });

  const touches = "test -f ready && touch ran && cat ready";
  const refusals = {
    "bash is now off": (made) => made.open("--exclude-tools", "bash,read"),
    "a Deny rule now names it": (made) =>
      write(join(made.agent, "pi-monitor.md"), "## Deny\n- bash\n- read\n") && made.open(),
  };
  for (const [refusal, open] of Object.entries(refusals)) {
    it(`if ${refusal}`, async (t) => {
      const calls = [
        watch({ cmd: touches }, EXITS),
        watch({ file: "ready" }),
        monitor("bash", { command: touches }),
        monitor("read", { path: "ready" }),
      ];
      const made = await session(t, calls);
      await made.pi.run("wait");
      await made.pi.close();
      made.makeReady();
      await open(made);
      assert.equal((await made.onlyWakeUp()).match(/is not resumed/g).length, 4);
      assert(!existsSync(join(made.project, "ran")));
    });
  }

  it("if the hooks never allowed it, or only the agent can call its tool", async (t) => {
    const blocks = `export default (pi) => pi.on("tool_call", ({ toolName }) =>
      ["bash", "read"].includes(toolName) ? { block: true, reason: "no" } : undefined);`;
    const calls = [
      monitor("bash", { command: touches }),
      monitor("read", { path: "ready" }),
      monitor("peek", { job: "private-argument" }),
    ];
    for (const {
      calls: [{ args }],
    } of calls)
      args.maxRetries = 10;
    const made = await session(t, calls, blocks);
    await made.pi.run("wait");
    await kill(made.pi);
    assert.doesNotMatch(JSON.stringify(made.saved()), /private-argument|touch ran/);
    made.makeReady();
    const pi = await made.open();
    assert.equal((await made.onlyWakeUp()).match(/call monitor_start again/g).length, 3);
    assert.match(pi.notices().join("\n"), /^Could not be resumed[^\n]*\(peek\)[^\n]*$/);
    assert(!existsSync(join(made.project, "ran")));
  });
});
