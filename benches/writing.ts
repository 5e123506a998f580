// What the extension adds to a shell command that writes a file, in a small repository and a large one.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { call, profile, ROOT, say, write } from "../pi-adapter/tests/support/pi.ts";
import { report } from "./report.ts";
import { quantile, STOPWATCH } from "./stopwatch.ts";

const ROUNDS = 5;
const CALLS = 20;
const FILES_PER_FOLDER = 100;

const cleanUps: (() => Promise<void>)[] = [];

async function side(packages: string[], size: number) {
  const names = Array.from({ length: size }, (_, n) => `d${Math.floor(n / FILES_PER_FOLDER)}/f${n}.rs`);
  const files = Object.fromEntries(names.map((name) => [name, `// ${name}\n`.repeat(100)]));
  const made = await profile({ after: (cleanUp: () => Promise<void>) => cleanUps.push(cleanUp) }, { packages, files });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: made.project, env: made.env });
  git("init", "-q");
  git("add", "-A");
  git("-c", "gc.auto=0", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "all");
  const pi = await made.start("-e", write(join(made.root, "stopwatch.ts"), STOPWATCH));
  return { made, git, pi, calls: [] as number[] };
}

const [bare, small, large] = [await side([], 100), await side([ROOT], 5000), await side([ROOT], 50_000)];
execFileSync("sync");
const statuses: number[] = [];
for (let round = 0; round < ROUNDS; round++) {
  for (const { made, pi, calls } of [bare, small, large]) {
    const writes = Array.from({ length: CALLS }, (_, n) => call("bash", { command: `echo ${round} > d0/f${n}.rs` }));
    made.model.script.push(...writes, say("done"));
    await pi.run("change them");
    calls.push(...JSON.parse((await pi.run("/times"))[0]));
  }
  for (let n = 0; n < ROUNDS; n++) {
    const began = performance.now();
    large.git("status");
    statuses.push(performance.now() - began);
  }
}

const added = (calls: number[]): number => quantile(calls, 0.5) - quantile(bare.calls, 0.5);
const compare = (what: string, baseline: number, atMost: number): void => {
  const times = `${added(large.calls).toFixed(1)} ms against ${baseline.toFixed(1)} ms`;
  report(`added to a command on 50,000 files, against ${what} (${times})`, added(large.calls) / baseline, "×", atMost);
};
compare("git status", quantile(statuses, 0.5), 0.5);
compare("5,000 files", added(small.calls), 2);
for (const cleanUp of cleanUps) await cleanUp();
