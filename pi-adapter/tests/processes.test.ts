import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, isRunning, say, started, until, write } from "./support/pi.ts";

const STRAYS = ["group", "daemon", "scrubbed"];
/** Leaves a job in another group, an orphan in another session, and a child there without our variables. */
const SCATTER = `detach='setsid; system "echo $$ > $ARGV[0]"; exec "sleep", 600'
set -m; sleep 600 & echo $! > group; set +m
(perl -MPOSIX -e "$detach" daemon &)
env -i PATH="$PATH" perl -MPOSIX -e "$detach" scrubbed &`;
const FILES = {
  "stuck.sh": `${SCATTER}
for n in $(seq 400); do echo "test_query_$n ... ERROR (fixture 'db' failed: Connection refused)"; sleep 0.5; done`,
  "suspect.sh": `${SCATTER}\nfor n in $(seq 400); do echo "error: 401 Unauthorized"; sleep 0.5; done`,
  "silent.sh": `${SCATTER}\nwait`,
};

const read = (project, name) => (existsSync(join(project, name)) ? readFileSync(join(project, name), "utf8") : "");

/** Waits for a script to write a process id. That process does not outlive the test. */
async function follow(t, project, name) {
  const pid = Number(await until(() => read(project, name)));
  t.after(() => isRunning(pid) && process.kill(pid, "SIGKILL"));
  return pid;
}

const strays = (t, project) => Promise.all(STRAYS.map((name) => follow(t, project, name)));

describe("every descendant goes", { concurrency: 4 }, () => {
  it("when the lookout stops a command", async (t) => {
    const script = [call("bash", { command: "bash stuck.sh", purpose: "Run the integration tests" }), say("done")];
    const { pi, model, project } = await started(t, { script, files: FILES });
    await pi.run("go");
    assert.match(model.last.lastResult, /The lookout stopped this command/);
    assert(!(await strays(t, project)).some(isRunning));
  });

  const starts = {
    "a background process": call("process_start", { cmd: "bash silent.sh" }),
    "a command that was handed back": call("bash", { command: "bash suspect.sh" }),
  };
  const endings = {
    "on process_kill": async (pi, model) => {
      model.script.push(call("process_kill", { id: "p1" }), say("done"));
      await pi.run("stop it");
    },
    "when Pi quits": (pi) => pi.close(),
    "when Pi is killed": (pi) => pi.process.kill("SIGKILL"),
    "when the sidecar is killed": async (pi, model) => {
      model.script.push(say("noted"));
      process.kill(await pi.sidecarPid(), "SIGKILL");
    },
  };
  for (const [what, start] of Object.entries(starts)) {
    for (const [when, end] of Object.entries(endings)) {
      it(`of ${what}, ${when}`, async (t) => {
        const { pi, model, project } = await started(t, { script: [start, say("started")], files: FILES });
        await pi.run("go");
        const pids = await strays(t, project);
        assert(pids.every(isRunning));
        await end(pi, model);
        await until(() => !pids.some(isRunning));
      });
    }
  }

  it("of a monitor's poll, when that is cancelled", async (t) => {
    const monitor = { tool: "bash", args: { command: "bash silent.sh" }, condition: { textContains: "ready" } };
    const script = [call("monitor_start", monitor), say("waiting")];
    const { pi, model, project } = await started(t, { script, files: FILES });
    await pi.run("go");
    const pids = await strays(t, project);
    await pi.run(`/monitor_cancel ${/mon_\w+/.exec(model.last.lastResult)[0]}`);
    await until(() => !pids.some(isRunning));
  });
});

describe("a server that a start script leaves behind", { concurrency: 2 }, () => {
  const server = `echo $$ > server; until [ -e go ]; do sleep 0.1; done; echo request && echo > served; exec sleep 600`;
  for (const [how, cmd] of Object.entries({ "as a job": "sh server.sh &", "under nohup": "nohup sh server.sh &" })) {
    it(`${how} goes on and prints to the log, until the session ends`, async (t) => {
      const watch = { goal: "it starts", success: { exitCode: { eq: 0 } }, timeoutMs: 120_000 };
      const script = [call("process_start", { cmd, watch }), say("waiting"), say("started")];
      const { pi, model, project } = await started(t, { script, files: { "server.sh": server } });
      await pi.run("go");
      const pid = await follow(t, project, "server");
      await until(async () => model.requests.length === 3 && !(await pi.command("get_state")).isStreaming);
      write(join(project, "go"), "");
      await until(() => read(project, "served"));
      model.script.push(call("process_logs", { id: "p1" }), say("done"));
      await pi.run("show the log");
      // That may have returned on the late end of the wake-up's turn.
      await until(() => model.requests.length === 5);
      assert.match(model.last.lastResult, /^request$/m);
      assert(isRunning(pid));
      await pi.close();
      assert(!isRunning(pid));
    });
  }
});
