import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, call, isRunning, profile, say, started, together, until, write } from "./support/pi.ts";

const DONE = { field: "status", equals: "done" };
const monitor = (tool, args, more = {}) =>
  call("monitor_start", { tool, args, condition: DONE, intervalSeconds: 2, ...more });
const bash = (command, more = {}) => monitor("bash", { command }, more);
/** Longer than an interval and a wake-up's wait for company, for showing that nothing comes. */
const QUIET_MS = 5000;

const FLICKER = `echo >> polls; n=$(wc -l < polls)
case $n in 2|5) s=busy;; *) s=done;; esac; echo "{\\"status\\": \\"$s\\", \\"n\\": $n}"`;

const MCP_SERVER = `import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
const tool = (name, annotations) => ({ name, inputSchema: { type: "object" }, annotations });
const tools = [
  tool("job_status", { readOnlyHint: true, destructiveHint: true }),
  tool("tidy", { destructiveHint: true }),
  tool("peek"),
];
let calls = 0;
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "ci", version: "1" } }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name }) => {
    appendFileSync(process.argv[2], name + "\\n");
    return { content: [{ type: "text", text: "see fields" }], structuredContent: { status: ++calls > 1 ? "done" : "busy" } };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: methods[method]?.(params) ?? {} }));
}`;

const PEEK = `export default (pi) => {
  for (const name of ["peek", "agent_wait_policy"]) pi.registerTool({
    name, label: name, description: name, parameters: { type: "object", properties: {} },
    execute: async () => ({ content: [{ type: "text", text: "{}" }], details: {} }),
  });
};`;

const read = (...path) => (existsSync(join(...path)) ? readFileSync(join(...path), "utf8") : "");
const widgets = (pi) => pi.ui("setWidget").map(({ widgetLines }) => widgetLines?.join("\n"));

async function startedWith(t, extension, options) {
  const made = await profile(t, options);
  write(join(made.agent, "extensions/other.ts"), extension);
  return { ...made, pi: await made.start() };
}

describe("monitors in Pi", { concurrency: 4 }, () => {
  it("wakes the agent once, after a flickering status is stable", async (t) => {
    const display = [{ field: "n", label: "poll", total: 8 }];
    const start = bash("sh status.sh private-argument", { consecutiveMatches: 3, description: "the job", display });
    const script = [start, say("waiting"), say("it is done")];
    const { pi, model, project } = await started(t, { script, files: { "status.sh": FLICKER } });
    await pi.run("wait for it");
    assert.match(model.last.system, /Use monitor_start, not a watch/);
    await until(() => model.requests.length === 3);
    await sleep(QUIET_MS);

    assert.match(model.last.lastUserText, /\(the job\) ended as completed after .* 8 queries/);
    assert.equal(read(project, "polls").length, 8);
    assert.equal(model.last.texts("tool").length, 1, "polls stay out of the model's context");
    assert(widgets(pi).some((text) => /^● the job · running .* 2 of 3 · status="done" · poll=4\/8$/.test(text)));
    assert.equal(widgets(pi).at(-1), undefined);

    const lines = read((await pi.command("get_state")).sessionFile)
      .trim()
      .split("\n");
    const entries = lines.map((line) => JSON.parse(line));
    const states = entries.filter(({ customType }) => customType === "pi-monitor-state");
    assert.deepEqual(
      states.map(({ data }) => data.event),
      ["started", "completed"],
    );
    const isTrace = ({ customType }) => customType === "deckwatch-observe";
    const traced = entries.filter(isTrace).flatMap(({ data }) => data.run?.timeline ?? []);
    assert.deepEqual(
      traced.flatMap(({ kind, name }) => (kind === "call" ? [name] : [])),
      ["monitor_start"],
    );
    // Pi also notes the call that puts the command to its hooks, in the result of the model's own.
    const withoutQuestion = (key, value) => (key === "nestedCalls" ? undefined : value);
    const withArguments = entries.filter((entry) =>
      JSON.stringify(entry, withoutQuestion).includes("private-argument"),
    );
    const { sessionFile } = await pi.command("get_state");
    assert.doesNotMatch(String(execFileSync(BINARY, ["review", "--json", sessionFile])), /private-argument/);
    assert.deepEqual(
      withArguments.map(({ message }) => message?.role),
      ["assistant"],
      "only the model's own call",
    );
    const wakeUps = entries.filter(({ customType }) => customType === "pi-monitor:notification");
    assert.deepEqual(
      wakeUps.map(({ details }) => [details.status, details.attempts]),
      [["completed", 8]],
    );
  });

  it("polls a read-only tool of an MCP server, and refuses the others", async (t) => {
    const starts = ["job_status", "tidy", "peek"].map((name) => monitor(`mcp__ci__${name}`, {}));
    const made = await profile(t, { script: [together(...starts), say("waiting"), say("done")] });
    const args = [write(join(made.root, "server.mjs"), MCP_SERVER), join(made.root, "calls")];
    write(join(made.agent, "mcp.json"), { mcpServers: { ci: { command: "node", args, exposure: "direct" } } });
    const pi = await made.start();
    await until(async () => /3 tools/.test((await pi.run("/mcp")).join()));
    await pi.run("wait");
    const [polled, destructive, unproven] = made.model.last.texts("tool");
    assert.equal(JSON.parse(polled).started, true);
    assert.match(destructive, /declares itself destructive/);
    assert.match(unproven, /nothing shows that it is read-only/);
    await until(() => made.model.requests.length === 3);
    assert.match(made.model.last.lastUserText, /completed/);
    assert.equal(read(made.root, "calls"), "job_status\njob_status\n");
  });

  it("is interrupted silently by a branch switch", async (t) => {
    const back = `export default (pi) => pi.registerCommand("back", { handler: async (_, ctx) => {
      await ctx.navigateTree(ctx.sessionManager.getBranch().find((entry) => entry.message?.role === "user").id);
    } });`;
    const { pi, project } = await startedWith(t, back, {
      script: [bash("echo >> polls; cat state || true"), say("ok")],
    });
    await pi.run("wait");
    await until(() => read(project, "polls"));
    await pi.run("/back");
    assert.match((await pi.run("/monitor_status")).join(), /interrupted.*branch switch/s);
    write(join(project, "state"), { status: "done" });
    await sleep(1000);
    const polls = read(project, "polls");
    await sleep(QUIET_MS);
    assert.equal(read(project, "polls"), polls);
  });

  it("meets the permission hooks and guards that a direct call would, under a single-use lease", async (t) => {
    const hook = `export default (pi) => pi.on("tool_call", ({ toolName, input, parentToolCallId }, ctx) => {
      if (!input.command?.includes("forbidden") || toolName !== "bash") return;
      const leases = globalThis[Symbol.for("pi-monitor.call-leases.v1")];
      const id = globalThis[Symbol.for("pi-monitor.call-context.v1")].getStore();
      const [lease, session] = [leases.get(id), ctx.sessionManager.getSessionId()];
      const checks = [lease === leases.get(parentToolCallId), id.startsWith("pi-monitor:" + lease.monitorId)];
      for (const args of [{}, input, input]) checks.push(lease.matches(session, toolName, args));
      return { block: true, reason: "not permitted " + checks };
    });`;
    const starts = together(bash("touch forbidden", { maxRetries: 0 }), bash("sleep 60", { maxRetries: 0 }));
    const { pi, model, project } = await startedWith(t, hook, { script: [starts, say("waiting"), say("failed")] });
    await pi.run("wait");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /not permitted true,true,false,true,false/);
    assert.match(model.last.lastUserText, /Blocked: sleeping 1m/);
    assert(!existsSync(join(project, "forbidden")));
  });

  it("keeps the Deny rules of a project that is not trusted, and polls nothing under a broken file", async (t) => {
    const script = [bash("touch ran"), say("refused"), monitor("read", { path: "a" }), say("refused")];
    const { pi, model, agent, project } = await started(t, { script, files: { "PI-MONITOR.md": "## Deny\n- bash\n" } });
    await pi.run("try");
    assert.match(model.last.lastResult, /the Deny rule "bash"/);
    assert(!existsSync(join(project, "ran")));

    write(join(agent, "pi-monitor.md"), "#".repeat(200_000));
    assert.match((await pi.run("again")).join(), /pi-monitor\.md cannot be used.*128 KiB/);
    assert.match(model.last.lastResult, /no monitor starts until the user mends a trust file/);
  });

  it("counts the project's Allow rules only with real consent", async (t) => {
    const script = [monitor("peek", {}), say("refused"), monitor("peek", {}), say("started")];
    const files = { "PI-MONITOR.md": "\ufeff## ALLOW\r\n- Peek\r\n" };
    const { pi, model, agent, project } = await startedWith(t, PEEK, { script, files });
    // Pi would have asked about this, had it been there at the start.
    write(join(project, ".agents/skills/a/SKILL.md"), "");
    await pi.run("try");
    assert.match(model.last.lastResult, /PI-MONITOR\.md count only once the user has trusted/);
    assert(!("agent_wait_policy" in model.last.tools));

    write(join(agent, "trust.json"), { [project]: true });
    await pi.run("again");
    const { monitorId } = JSON.parse(model.last.lastResult);
    assert.deepEqual(await pi.run("/monitor_cancel"), [`Cancelled ${monitorId}.`]);
  });

  it("reads Pi's results whole, or says that they were cut, and shares a wake-up with a watch", async (t) => {
    const big = JSON.stringify({ padding: "x".repeat(70_000), status: "done" });
    const script = [
      together(
        bash("cat big.json", { description: "shell" }),
        monitor("read", { path: "big.json" }, { description: "cut", maxRetries: 0 }),
        monitor("read", { path: "small.json" }, { description: "file" }),
        bash("test -f seen || { touch seen; false; }", {
          description: "silent",
          maxRetries: 0,
          condition: { field: "exit_code", equals: 0 },
        }),
        call("process_start", { cmd: "true", watch: { goal: "g", success: { exitCode: { eq: 0 } }, timeoutMs: 9000 } }),
      ),
      say("never", 600_000),
    ];
    const { pi } = await started(t, { script, files: { "big.json": big, "small.json": { status: "done" } } });
    await pi.command("prompt", { message: "wait" });
    await until(() => widgets(pi).length > 1 && widgets(pi).at(-1) === undefined);
    await pi.command("abort");
    const { content, details } = (await pi.command("get_messages")).messages.at(-1);
    for (const name of ["shell", "file", "silent"]) assert(content.includes(`(${name}) ended as completed`), content);
    assert.match(content, /\(cut\) ended as failed.*truncated/);
    assert.deepEqual([details.results.length, details.monitors.length], [1, 4]);
  });

  it("goes on polling after the run that started it is aborted", async (t) => {
    const script = [bash("cat state || true"), say("never", 600_000), say("done")];
    const { pi, model, project } = await started(t, { script });
    await pi.command("prompt", { message: "wait" });
    await until(() => model.requests.length === 2);
    await pi.command("abort");
    write(join(project, "state"), { status: "done" });
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /ended as completed/);
  });

  it("keeps the lookout away from a poll that looks stuck", async (t) => {
    const noisy = 'for n in $(seq 26); do echo "error: 401 Unauthorized"; sleep 0.5; done; echo finished';
    const script = [bash("sh noisy.sh", { condition: { textContains: "finished" } }), say("waiting"), say("done")];
    const { pi, model } = await started(t, { script, files: { "noisy.sh": noisy } });
    await pi.run("wait");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /completed after .* 1 query/);
    assert.deepEqual(pi.notices(), []);
  });

  it("holds print mode open, also without the watch engine", async (t) => {
    const script = [bash(`echo '{"status": "done"}'`, { consecutiveMatches: 2 }), say("waiting"), say("Done.")];
    const { stdout, stderr } = await (await profile(t, { script, env: { DECKWATCH_DISABLE: "watch" } })).cli(
      "-p",
      "wait",
    );
    assert.equal(stdout.trim(), "Done.");
    assert.match(stderr, /waiting for monitor mon_/);
  });

  it("waits for a file, a line or a folder that is not there yet", async (t) => {
    const finished = { condition: { textMatches: "finished$" }, maxRetries: 0 };
    const starts = together(
      monitor("read", { path: "report.txt" }, finished),
      monitor("read", { path: "log.txt", offset: 5, limit: 1 }, finished),
      bash("cat report.txt", finished),
      monitor("probe", { file: "report.txt" }, finished),
    );
    const { pi, project } = await started(t, { script: [starts, say("never", 600_000)], files: { "log.txt": "1\n" } });
    await pi.command("prompt", { message: "wait" });
    await until(() => widgets(pi).some((text) => text?.match(/· [2-9] queries/g)?.length === 4));
    write(join(project, "report.txt"), "\x1b[32mfinished\x1b[0m\n");
    write(join(project, "log.txt"), "1\n2\n3\n4\nfinished\n6\n");
    await until(() => widgets(pi).at(-1) === undefined);
    await pi.command("abort");
    const { content } = (await pi.command("get_messages")).messages.at(-1);
    assert.equal(content.match(/ended as completed/g).length, 4, content);
  });

  it("refuses a search that would find Pi's own shell", async (t) => {
    const { pi, model } = await started(t, { script: [bash("pgrep -f export-job || echo gone"), say("refused")] });
    await pi.run("wait");
    assert.match(model.last.lastResult, /pgrep would always find.*in brackets/);
  });

  it("leaves no poll behind when Pi is killed", async (t) => {
    const made = await started(t, { script: [bash("echo $$ > poll.pid; tail -f /dev/null"), say("waiting")] });
    await made.pi.run("wait");
    const pid = await until(() => read(made.project, "poll.pid"));
    await made.pi.run("/monitor_status");
    made.pi.process.kill("SIGKILL");
    await until(() => !isRunning(pid));
  });
});
