// From the start of `dashboard` until a fresh tab of headless Chromium has built its first view.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser, launchDashboard } from "../observe-core/tests/browser/launch.ts";
import { asLines, writeSample } from "../observe-core/tests/browser/sample.ts";
import { BINARY } from "../pi-adapter/tests/support/pi.ts";
import { report } from "./report.ts";

const RUNS = 10_000;
const ROUNDS = 7;

const folder = mkdtempSync(join(tmpdir(), "deckwatch-"));
writeSample(folder, folder);
const sample: object[] = JSON.parse(execFileSync(BINARY, ["review", "--json", folder], { encoding: "utf8" })).runs;
const browser = await launchBrowser();

function store(runs: number): string {
  const path = join(folder, `${runs}.jsonl`);
  const run = (_: unknown, at: number): object => ({
    ...sample[at % sample.length],
    id: `run-${at}`,
    sessionId: `session-${Math.floor(at / 100)}`,
    startedAtMs: Date.UTC(2026, 0) + at * 600_000,
  });
  writeFileSync(path, asLines(Array.from({ length: runs }, run)));
  return path;
}

async function firstView(path: string): Promise<number> {
  const page = await browser.newPage();
  const began = performance.now();
  const { url, stop } = await launchDashboard(path);
  await page.goto(url, { waitUntil: "commit" });
  await page.waitForFunction(() => document.querySelector(".figures"), undefined, { polling: 5 });
  const took = performance.now() - began;
  stop();
  await page.close();
  return took;
}

function review(path: string): number {
  const began = performance.now();
  execFileSync(BINARY, ["review", path], { stdio: "ignore" });
  return performance.now() - began;
}

const [many, one] = [store(RUNS), store(1)];
const rounds: number[][] = [];
while (rounds.length < ROUNDS) rounds.push([await firstView(many), await firstView(one), review(many)]);
const median = (column: number): number =>
  rounds.map((round) => round[column] ?? Number.NaN).sort((a, b) => a - b)[ROUNDS >> 1] ?? Number.NaN;
const [full, floor, baseline] = [median(0), median(1), median(2)];
const times = `${full.toFixed(0)} ms, or ${floor.toFixed(0)} ms with one run, against ${baseline.toFixed(0)} ms`;
report(`first view of 10,000 runs in Chromium, against review (${times})`, full / baseline, "×", 2);
await browser.close();
rmSync(folder, { recursive: true });
