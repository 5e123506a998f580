import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call, isRunning, profile, say, started, together, until, write } from "./support/pi.ts";

const EXITS = { exitCode: { eq: 0 } };
const watch = (goal, success = EXITS) => ({ goal, success, timeoutMs: 120_000 });
const start = (cmd, inline = undefined) => call("process_start", { cmd, watch: inline });
const WHEN_TOLD = "until [ -f go ]; do sleep 0.1; done";
const SERVER = `import { createServer } from "node:http";
const server = createServer((_, reply) => reply.end("ok"));
server.listen(0, "127.0.0.1", () => console.log("Listening on :" + server.address().port));`;
const SUSPECT = `echo $$ > job.pid
until [ -f go ]; do echo "error: 401 Unauthorized"; sleep 0.5; done; echo finished; exit 7`;
/** Longer than a wake-up waits for company, for showing that none comes. */
const QUIET_MS = 3500;

const pidIn = (project, name) =>
  until(() => existsSync(join(project, name)) && readFileSync(join(project, name), "utf8").trim());
const wakeUps = async (pi) =>
  (await pi.command("get_messages")).messages.filter(({ customType }) => customType === "pi-watch");

/** Lets the jobs finish, and waits for the run that this starts. */
async function release(pi, project) {
  const since = pi.mark;
  write(join(project, "go"), "");
  await pi.wait("agent_settled", { since });
}

describe("watches in Pi", { concurrency: 4 }, () => {
  it("starts a server, ends the turn, and is woken by its Listening line", async (t) => {
    const listening = watch("the server is up", { line: { regex: "Listening on :\\d+" } });
    const script = [start(`${WHEN_TOLD}; node server.mjs`, listening), say("waiting"), say("it is up")];
    const { pi, model, project } = await started(t, { script, files: { "server.mjs": SERVER } });
    await pi.run("serve");
    assert.match(model.last.system, /Never wait with sleep/);
    await until(() => /^⏳ 1 watch · \d+s · 1 proc$/.test(pi.status("watch")));

    await release(pi, project);
    const [, port] = /success.*the server is up.*Listening on :(\d+)/s.exec(model.last.lastUserText);
    assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), "ok");
    const [{ details }] = await wakeUps(pi);
    assert.match(details.summary, /^w2 ✓ success · the server is up/);
    assert.equal(details.results[0].observation.stream, "stdout");
    assert.equal(pi.status("watch"), "1 proc");
  });

  it("explains a poll's timeout, and runs it with Pi's shell and command prefix", async (t) => {
    const poll = { cmd: 'echo "{\\"state\\": \\"$STATE\\"}"' };
    const create = call("watch_create", { ...watch("done", { "json.state": { eq: "done" } }), poll, timeoutMs: 5000 });
    const script = [create, say("waiting"), say("it timed out")];
    const { model, root, configure, start } = await profile(t, { script });
    const shellPath = write(join(root, "shell"), '#!/bin/sh\nFROM_SHELL=queued exec bash "$@"', 0o755);
    configure({ shellPath, shellCommandPrefix: "STATE=$FROM_SHELL" });
    await (await start()).run("wait");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /timeout.*json\.state: expected eq "done", saw "queued"/s);
  });

  it("blocks a sleep and a high timeout, and hints after a slow call", async (t) => {
    const bash = (command, timeout = undefined) => call("bash", { command, timeout });
    const script = [together(bash("sleep 60"), bash("true", 600), bash("sleep 1.5; echo slow")), say("ok")];
    const { pi, model } = await started(t, { script, env: { PI_WATCH_SLOW_BASH_HINT_S: "1" } });
    await pi.run("wait");
    const [slept, timeout, slow] = model.last.texts("tool");
    assert.match(slept, /^Blocked: sleeping 1m.*watch_create/);
    assert.match(timeout, /^Blocked: a timeout of 10m.*process_start/);
    assert.match(slow, /^slow.*held up the turn/s);
  });

  it("blocks nothing while the agent lacks the watch tools", async (t) => {
    const script = [call("bash", { command: "true || sleep 60; echo ran", timeout: 600 }), say("ok")];
    const made = await profile(t, { script });
    await (await made.start("--tools", "bash")).run("go");
    assert.match(made.model.last.lastResult, /^ran/);
    assert.doesNotMatch(made.model.last.system, /Never wait with sleep/);
  });

  it("queues an outcome while the agent is busy, and delivers it before the run settles", async (t) => {
    const script = [start("echo built", watch("the build")), say("thinking", QUIET_MS * 2), say("got it")];
    const { pi, model } = await started(t, { script });
    await pi.run("build");
    await until(() => model.requests.length === 3);
    await sleep(QUIET_MS);
    assert.match(model.last.lastUserText, /the build.*built/s);
    assert.equal((await wakeUps(pi)).length, 1);
  });

  it("shows ten outcomes after Escape, each once, and starts no turn", async (t) => {
    const jobs = Array.from({ length: 10 }, (_, n) => start("true", watch(`job-${n}.`)));
    const { pi, model } = await started(t, { script: [together(...jobs), say("never", 600_000), say("seen")] });
    await pi.command("prompt", { message: "go" });
    await until(async () => model.requests.length === 2 && pi.ui("setStatus").some((it) => it.statusKey === "watch"));
    await until(() => pi.status("watch") === undefined);
    await pi.command("clear_queue");
    await pi.command("abort");
    assert.equal((await until(async () => (await wakeUps(pi))[0])).details.results.length, 10);
    await sleep(QUIET_MS);
    assert.equal(model.requests.length, 2);

    await pi.run("what happened?");
    const seen = model.last.texts("user").join("\n");
    for (const n of jobs.keys()) assert.equal(seen.split(`Goal: job-${n}.`).length, 2);
  });

  it("waits in print mode, and says so", async (t) => {
    const script = [start("sleep 3; echo built", watch("the build")), say("waiting"), say("It is built.")];
    const { stdout, stderr, status } = await (await profile(t, { script })).cli("-p", "build");
    assert.deepEqual([stdout.trim(), status], ["It is built.", 0]);
    assert.match(stderr, /waiting for watch w2/);
  });

  it("hands a suspect command back, then awaits its real exit status", async (t) => {
    const awaitIt = call("watch_create", { ...watch("it ends", { exitCode: { eq: 7 } }), processId: "p1" });
    const script = [call("bash", { command: "sh job.sh" }), awaitIt, say("waiting"), say("it ended")];
    const { pi, model, project } = await started(t, { script, files: { "job.sh": SUSPECT } });
    await pi.run("go");
    const [handedBack] = model.last.texts("tool");
    assert.match(handedBack, /^error: 401.*Evidence.*NOT stopped.*process p1.*process_kill.*watch_create/s);
    assert(isRunning(await pidIn(project, "job.pid")));

    await release(pi, project);
    assert.match(model.last.lastUserText, /success.*exitCode 7.*401 Unauthorized\nfinished/s);
  });

  it("tells the agent when a command that was handed back dies with the sidecar", async (t) => {
    const script = [call("bash", { command: "sh job.sh" }), say("it goes on"), say("noted")];
    const { pi, model } = await started(t, { script, files: { "job.sh": SUSPECT } });
    await pi.run("go");
    process.kill(await pi.sidecarPid(), "SIGKILL");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /was ended, because Deckwatch had to restart: sh job\.sh/);
  });

  it("ends a command that was handed back on process_kill, or at its own timeout", async (t) => {
    const bash = (name, timeout) => call("bash", { command: `mkdir ${name}; cd ${name}; sh ../job.sh`, timeout });
    const kill = (shown) => call("process_kill", { id: /process (p\d)/.exec(shown.texts("tool")[0])[1] });
    const script = [together(bash("a", undefined), bash("b", 25)), kill, say("done")];
    const { pi, model, project } = await started(t, { script, files: { "job.sh": SUSPECT } });
    await pi.run("go");
    assert.match(model.last.lastResult, /^Stopped p\d/);
    assert.match(model.last.texts("tool")[1], /NOT stopped/);
    const pids = [await pidIn(project, "a/job.pid"), await pidIn(project, "b/job.pid")];
    await until(() => !pids.some(isRunning));
  });

  it("warns once of a watched process that looks stuck, and never kills it", async (t) => {
    const suite = `echo $$ > job.pid; n=0
until [ -f go ]; do n=$((n+1)); echo "test_$n ... ERROR (fixture 'db' failed: Connection refused)"; sleep 0.5; done`;
    const script = [start("sh suite.sh", watch("the tests pass")), say("waiting"), say("noted"), say("done")];
    const { pi, model, project } = await started(t, { script, files: { "suite.sh": suite } });
    await pi.run("test");
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /p1 \(sh suite.sh\) may be stuck.*NOT stopped.*Connection refused/s);
    await sleep(15_000);
    assert(model.requests.length === 3 && isRunning(await pidIn(project, "job.pid")));
    await release(pi, project);
    assert.match(model.last.lastUserText, /ended in success/);
  });

  it("lists in /watches, and cancels or kills what is picked", async (t) => {
    const script = [start("echo $$ > job.pid; exec sleep 600", watch("for ever")), say("waiting")];
    const { pi, project } = await started(t, { script });
    await pi.run("go");
    for (const [option, notice] of [
      [/^Cancel w2 \(for ever\)/, "Cancelled w2."],
      [/^Kill p1/, "Stopped p1: signal SIGTERM."],
    ]) {
      const [since, ran] = [pi.mark, pi.run("/watches")];
      const dialog = await until(() => pi.ui("select", since)[0]);
      assert.match(dialog.options[0], option);
      pi.answer(dialog, { value: dialog.options[0] });
      assert.deepEqual(await ran, [notice]);
    }
    assert(!isRunning(await pidIn(project, "job.pid")));
    assert.deepEqual(await pi.run("/watches"), ["No watches or background processes."]);
    await sleep(QUIET_MS);
  });

  const RELOADER = `export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });`;
  async function wokenOnce(model, end) {
    model.script.push(say("I will check."));
    await end();
    await until(() => model.requests.length === 3);
    assert.match(model.last.lastUserText, /^The watch w\d \(a\) was interrupted.*ended with the session[^\n]*$/);
  }
  const endings = {
    "Pi is killed": (pi) => pi.process.kill("SIGKILL"),
    "Pi quits": (pi) => pi.close(),
    "a new session": (pi) => pi.command("new_session"),
    "a reload": (pi, model) => wokenOnce(model, () => pi.run("/again")),
    "a resume": async (pi, model) => {
      const { sessionFile } = await pi.command("get_state");
      await wokenOnce(model, () => pi.command("switch_session", { sessionPath: sessionFile }));
    },
    "a fork": async (pi) =>
      pi.command("fork", { entryId: (await pi.command("get_fork_messages")).messages[0].entryId }),
    "the sidecar is killed": (pi, model) =>
      wokenOnce(model, async () => process.kill(await pi.sidecarPid(), "SIGKILL")),
  };
  for (const [ending, end] of Object.entries(endings)) {
    it(`leaves no process or poll after ${ending}`, async (t) => {
      const stubborn = (name) => `trap '' TERM; sleep 600 & echo $! > ${name}; wait`;
      const poll = call("watch_create", { ...watch("b"), poll: { cmd: stubborn("poll.pid"), execTimeoutMs: 600_000 } });
      const made = await profile(t, {
        script: [together(start(stubborn("job.pid"), watch("a")), poll), say("waiting")],
      });
      write(join(made.agent, "extensions/again.ts"), RELOADER);
      const pi = await made.start();
      await pi.run("go");
      const pids = [await pidIn(made.project, "job.pid"), await pidIn(made.project, "poll.pid")];
      assert(pids.every(isRunning));
      await end(pi, made.model);
      await until(() => !pids.some(isRunning));
      await sleep(QUIET_MS);
    });
  }
});
