// A page on the sample sessions.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchDashboard } from "./launch.ts";
import { asLines, taskEntries, writeSample } from "./sample.ts";

/** The test fails on any request to another address and, unless requests `mayFail`, on any console error. */
export async function openPage(browser, t, { empty = false, mayFail = false, ...options } = {}) {
  const root = mkdtempSync(join(tmpdir(), "deckwatch-"));
  const [sessions, project] = [join(root, "sessions"), join(root, "shop")];
  for (const folder of [sessions, project]) mkdirSync(folder);
  const latest = empty ? "" : writeSample(sessions, project);
  const { url, server, stop } = await launchDashboard(sessions);
  const page = await browser.newPage({ viewport: { width: 1280, height: 600 }, ...options });
  const problems = [];
  page.on(
    "console",
    (message) => !mayFail && ["error", "warning"].includes(message.type()) && problems.push(message.text()),
  );
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(url).origin && problems.push(request.url()),
  );
  t.after(async () => {
    await page.close();
    stop();
    rmSync(root, { recursive: true });
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  const main = page.getByRole("main");
  return {
    ...{ page, main, sessions, project, latest, url, server },
    click: (name) => main.getByRole("link", { name }).first().click(),
    addTask: (task) => appendFileSync(latest, asLines(taskEntries(task, Date.UTC(2026, 2, 20)))),
    /** Resolves when the page has fetched something new by itself. */
    refreshed: () =>
      page.waitForResponse((response) => response.url().includes("summary") && response.status() === 200),
    /** Opens a tab of the run that has this `prompt`. */
    async show(prompt, tab) {
      await page.reload();
      await page.locator("#sidebar").getByText(prompt, { exact: true }).click();
      await main.getByRole("navigation").getByRole("link", { name: tab }).click();
      await main.locator(`.parts[data-key="${tab.toLowerCase()}"]`).waitFor();
    },
  };
}
