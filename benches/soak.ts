// 10,000 mixed tool calls through real Pi and one sidecar, whose resources must stay flat.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, profile, say, write } from "../pi-adapter/tests/support/pi.ts";
import { report } from "./report.ts";

const PROMPTS = 100;
const WARM_UP_PROMPTS = 30;

/** One tool that makes 100 calls, so that the transcript stays small. Pi runs every hook for them. */
const BATCH = `export default (pi) => pi.registerTool({
  name: "batch", label: "batch", description: "batch", parameters: { type: "object" },
  async execute(id, _args, _signal, _update, ctx) {
    const run = async (name, args) => {
      const { result, isError } = await ctx.executeTool(name, args);
      if (isError) throw new Error(name + ": " + JSON.stringify(result));
      return result.details;
    };
    const watch = { goal: "it ends", success: { exitCode: { eq: 0 } }, timeoutMs: 60000 };
    for (let round = 0; round < 10; round++) {
      await run("read", { path: "a.txt" });
      await run("write", { path: "a.txt", content: id + round });
      await run("bash", { command: "seq 2000" });
      const { process } = await run("process_start", { cmd: "seq 500; exec sleep 600" });
      await run("process_logs", { id: process.id, tail: 5 });
      await run("process_kill", { id: process.id });
      await (round === 0 ? run("process_start", { cmd: "true", watch }) : run("watch_list", {}));
      await (round === 0 ? run("watch_create", { ...watch, poll: { cmd: "true" } }) : run("sentinel_verify", {}));
      await run("monitor_start", { tool: "read", args: { path: "a.txt" }, condition: { textContains: "never" } });
      await run("monitor_cancel", { monitorId: "all" });
    }
    return { content: [{ type: "text", text: "batch done" }] };
  },
})`;

const cleanUps: (() => Promise<void>)[] = [];
const files = {
  "a.txt": "",
  "sentinel.config.toml": '[checks]\nbeforeDone = [{ name = "test", cmd = "true" }]\n',
  ".pi/settings.json": "{}",
};
const made = await profile({ after: (cleanUp: () => Promise<void>) => cleanUps.push(cleanUp) }, { files });
const pi = await made.start("--approve", "-e", write(join(made.root, "batch.ts"), BATCH));
const pid = await pi.sidecarPid();

let batchesOwed = 0;
const answer = () => {
  made.model.script.push(answer);
  made.model.requests.length = 0;
  if (batchesOwed === 0) return say("ok");
  batchesOwed--;
  return call("batch");
};
made.model.script.push(answer);

async function resources(): Promise<{ mb: number; descriptors: number; children: number }> {
  await sleep(4000);
  const kb = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  const listing = spawnSync("ps", ["--ppid", String(pid), "-ww", "-o", "args="], { encoding: "utf8" }).stdout;
  // One idle shell stays for the whole session, to end the commands if the sidecar is killed.
  const commands = listing.split("\n").filter((line) => line !== "");
  const children = commands.length - Number(commands.some((line) => line.endsWith("undertaker")));
  return { mb: Number(kb) / 1024, descriptors: readdirSync(`/proc/${pid}/fd`).length, children };
}

let warm = await resources();
for (let prompt = 1; prompt <= PROMPTS; prompt++) {
  pi.events.length = 0;
  batchesOwed = 1;
  await pi.command("prompt", { message: "go", streamingBehavior: "followUp" });
  const end = await pi.wait("tool_execution_end", {
    where: ({ toolName }: { toolName: string }) => toolName === "batch",
  });
  assert(!end.isError, JSON.stringify(end.result));
  await pi.wait("agent_settled", { since: pi.events.indexOf(end) });
  if (prompt === WARM_UP_PROMPTS) warm = await resources();
}
const last = await resources();
assert.equal(await pi.sidecarPid(), pid, "the sidecar was restarted");
report(
  `memory from call 3,000 to 10,000 (${warm.mb.toFixed(1)} MB, then ${last.mb.toFixed(1)} MB)`,
  last.mb / warm.mb,
  "×",
  1.1,
);
report(
  `file descriptors gained (${warm.descriptors}, then ${last.descriptors})`,
  last.descriptors - warm.descriptors,
  "",
  0,
);
report("child processes left", last.children, "", 0);
for (const cleanUp of cleanUps) await cleanUp();
