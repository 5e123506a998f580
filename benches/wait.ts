// `deckwatch wait` beside wait-on, and the memory that a poll of large JSON takes.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, ROOT } from "../pi-adapter/tests/support/pi.ts";
import { report } from "./report.ts";

const WAIT_ON = join(ROOT, ".tools/wait-on/node_modules/.bin/wait-on");
const ROUNDS = 15;
const JSON_BYTES = 4_000_000;
const PEAK_KB = `import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)`;

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** The milliseconds from a port's opening, `delay` after the start of the waiter, to that one's exit. */
async function latency(waiter: (port: number) => [string, string[]], delay: number): Promise<number> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  const exit = once(spawn(...waiter(port), { stdio: "ignore" }), "exit");
  await sleep(delay);
  await once(server.listen(port, "127.0.0.1"), "listening");
  const opened = performance.now();
  assert.equal((await exit)[0], 0);
  server.close();
  return performance.now() - opened;
}

const ours: number[] = [];
const theirs: number[] = [];
for (let round = 0; round < ROUNDS; round++) {
  // Both have started by then, and ours has slowed to its longest pause. The step falls in with neither's rhythm.
  const delay = 3000 + round * 37;
  ours.push(await latency((port) => [BINARY, ["wait", "--port", `127.0.0.1:${port}`]], delay));
  theirs.push(await latency((port) => [WAIT_ON, [`tcp:127.0.0.1:${port}`]], delay));
}
const times = `${median(ours).toFixed(0)} ms against ${median(theirs).toFixed(0)} ms`;
report(`from a port opening to the exit, against wait-on (${times})`, median(ours) / median(theirs), "×", 1);

const folder = mkdtempSync(join(tmpdir(), "deckwatch-"));
function peakMb(command: string, spec: object, expectedStatus: number): number {
  writeFileSync(join(folder, "spec.json"), JSON.stringify(spec));
  const printed = execFileSync("python3", ["-c", PEAK_KB, BINARY, command, "--json", "spec.json"], { cwd: folder });
  const [status, kb] = String(printed).split(" ").map(Number);
  assert.equal(status, expectedStatus);
  return Number(kb) / 1024;
}

const watches: number[] = [];
const monitors: number[] = [];
for (const item of ['{"id":123456,"name":"build","state":"done"}', '{"a":1}', "0", '[["a"]]']) {
  const items = Array(Math.floor(JSON_BYTES / (item.length + 1))).fill(item);
  writeFileSync(join(folder, "big.json"), `{"items":[${items}],"state":"done"}`);
  for (const poll of [{ cmd: "cat big.json", intervalMs: 2000 }, { file: "big.json" }]) {
    const watch = (success: object) => ({ goal: "g", poll, success, timeoutMs: 3000 });
    watches.push(peakMb("wait", watch({ "json.state": { eq: "done" }, "json.items.length": { gt: 9 } }), 0));
    watches.push(peakMb("wait", watch({ "json.items": { eq: 0 } }), 124));
  }
  const condition = { field: "state", equals: "done" };
  monitors.push(peakMb("monitor", { tool: "bash", args: { command: "cat big.json" }, condition }, 0));
}
report("peak memory of a watch on 4 MB of JSON, worst of 16", Math.max(...watches), " MB", 100);
report("peak memory of a monitor on 4 MB of JSON, worst of 4", Math.max(...monitors), " MB", 100);
rmSync(folder, { recursive: true });
