// What the extension adds to Pi's start and to each `read`, and what an idle sidecar costs.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, profile, ROOT, say, write } from "../pi-adapter/tests/support/pi.ts";
import { report } from "./report.ts";
import { quantile, STOPWATCH } from "./stopwatch.ts";

const STARTS = 15;
const ROUNDS = 10;
const READS = 40;

const cleanUps: (() => Promise<void>)[] = [];

async function side(packages: string[]) {
  const made = await profile(
    { after: (cleanUp: () => Promise<void>) => cleanUps.push(cleanUp) },
    { packages, files: { "a.txt": "text\n".repeat(200) } },
  );
  const args = ["-e", write(join(made.root, "stopwatch.ts"), STOPWATCH)];
  return { made, args, pi: await made.start(...args), starts: [] as number[], reads: [] as number[] };
}

const [ours, bare] = [await side([ROOT]), await side([])];
for (let round = 0; round < STARTS; round++) {
  for (const { made, args, starts } of [ours, bare]) {
    const began = performance.now();
    const pi = await made.start(...args);
    starts.push(performance.now() - began);
    await pi.close();
  }
}
for (let round = 0; round < ROUNDS; round++) {
  for (const { made, pi, reads } of [ours, bare]) {
    made.model.script.push(...Array.from({ length: READS }, () => call("read", { path: "a.txt" })), say("done"));
    await pi.run("read it");
    reads.push(...JSON.parse((await pi.run("/times"))[0]));
  }
}

const added = (what: string, field: "starts" | "reads", share: number, atMost: number): void => {
  const [withUs, without] = [quantile(ours[field], share), quantile(bare[field], share)];
  report(`${what} (${withUs.toFixed(2)} ms against ${without.toFixed(2)} ms)`, withUs - without, " ms", atMost);
};
added("added to Pi's start, median", "starts", 0.5, 100);
added("added to a read, median", "reads", 0.5, 1);
added("added to a read, 95th percentile", "reads", 0.95, 5);

const pid = await ours.pi.sidecarPid();
const cpuMs = (): number => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
await sleep(3000);
const before = cpuMs();
await sleep(10_000);
report("CPU time of an idle sidecar in 10 s", cpuMs() - before, " ms", 0);
for (const cleanUp of cleanUps) await cleanUp();
