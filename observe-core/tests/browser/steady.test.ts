// The dashboard on data that grows, and on a server that goes away.

import assert from "node:assert/strict";
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { launchBrowser, launchDashboard } from "./launch.ts";
import { openPage } from "./page.ts";
import { asLines, bash, edit, read, TASKS, taskEntries, tests } from "./sample.ts";

const browser = await launchBrowser();
after(() => browser.close());

const START = Date.UTC(2026, 2, 20);
const open = (t, options = {}) => openPage(browser, t, options);
const top = async (locator) => Math.round((await locator.boundingBox()).y);
const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

/** A run with one finding, on its `tab`. `grow` adds calls to it, which put two findings before that. */
async function growingRun(t, tab, options = {}) {
  const made = await open(t, options);
  const repairs = [1, 2, 3, 4, 5, 6].map(() => edit("src/tax.ts"));
  const misses = [1, 2, 3].map(() => edit("src/tax.ts", "Could not find the exact text"));
  const entries = taskEntries(["Mend the tax rules", read("src/tax.ts"), ...repairs, tests(), ...misses], START);
  appendFileSync(made.latest, asLines(entries.slice(0, -7)));
  await made.show("Mend the tax rules", tab);
  const grow = async () => {
    appendFileSync(made.latest, asLines(entries.slice(-7)));
    await made.refreshed();
    await made.main.getByRole("link", { name: "Findings (3)" }).waitFor();
  };
  return { ...made, entries, grow, lesson: made.main.locator(".card", { hasText: "plan-edits-first" }) };
}

it("writes the Skill that was previewed, though another tab has loaded more since", async (t) => {
  const { page, project, latest, entries, lesson, url } = await growingRun(t, "Lessons");
  const preview = await lesson.locator("pre").first().textContent();
  appendFileSync(
    latest,
    asLines([...entries.slice(-7), ...taskEntries(["More", ...Array(6).fill(edit("a"))], START + 9e6)]),
  );
  await fetch(url.replace("/?", "/api/summary?"));
  await page.getByRole("button", { name: "Generate Skill" }).click();
  await lesson.getByText(/^Created/).waitFor();
  assert.deepEqual(readdirSync(join(project, ".agents/skills")), ["plan-edits-first"]);
  assert.equal(readFileSync(join(project, ".agents/skills/plan-edits-first/SKILL.md"), "utf8"), preview);
});

it("keeps a lesson's message, its closed preview and the focus when others come before it", async (t) => {
  const { main, lesson, grow } = await growingRun(t, "Lessons");
  await lesson.getByRole("button").click();
  await lesson.getByText(/^Created/).waitFor();
  const summary = lesson.locator("summary").first();
  await summary.click();
  await grow();
  assert.deepEqual([await main.getByText(/^Created/).count(), await lesson.getByText(/^Created/).count()], [1, 1]);
  assert.deepEqual([await lesson.locator("details[open]").count(), await hasFocus(summary)], [0, true]);
});

it("keeps a piece of evidence in focus and in place", async (t) => {
  const { main, grow } = await growingRun(t, "Findings", { viewport: { width: 1280, height: 400 } });
  const evidence = main.locator(".card", { hasText: "changed over and over" }).locator(".evidence").last();
  await evidence.focus();
  const before = await top(evidence);
  await grow();
  assert.deepEqual([await hasFocus(evidence), await top(evidence)], [true, before]);
});

it("keeps a row and a sidebar entry in focus and in place when their order changes", async (t) => {
  const { page, main, sessions, click, refreshed } = await open(t);
  await click(/^Cost/);
  const oldest = join(sessions, readdirSync(sessions).sort()[0]);
  for (const [hour, item] of [main.locator("tbody a"), page.locator("a.entry")].entries()) {
    const link = (hour === 0 ? main : page.locator("#sidebar")).locator(
      `a[href="${await item.nth(-1).getAttribute("href")}"]`,
    );
    await link.focus();
    const before = await top(link);
    appendFileSync(oldest, asLines(taskEntries([`Dear task ${hour}`, ...TASKS.coupons.slice(1)], START + hour * 9e6)));
    await refreshed();
    await main.getByText(`Dear task ${hour}`).waitFor();
    assert(await hasFocus(link));
    // An entry that has moved to the top of its list cannot stay lower down.
    if (hour === 0) assert.equal(await top(link), before);
    else assert((await top(link)) > 0 && (await top(link)) < 600);
  }
});

it("comes back to the same place in each view", async (t) => {
  const { page, main } = await open(t, { viewport: { width: 1280, height: 400 } });
  const steps = [/Several rounds of repair/, /Fix the rounding bug/, /npm test/];
  const places = [];
  for (const name of steps) {
    const link = main.getByRole("link", { name }).last();
    await link.scrollIntoViewIfNeeded();
    places.push({ link, y: await top(link), heading: await main.locator(".view").textContent() });
    assert((await main.evaluate((element) => element.scrollTop)) > 0);
    await link.click();
    await page.waitForFunction((text) => document.querySelector(".view")?.textContent !== text, places.at(-1).heading);
  }
  for (const { link, y, heading } of places.reverse()) {
    await page.goBack();
    await page.waitForFunction((text) => document.querySelector(".view")?.textContent === text, heading);
    assert.equal(await top(link), y);
  }
});

it("says for good that the server is suspended, has stopped or was restarted", async (t) => {
  const { page, main, project, sessions, server, url, lesson } = await growingRun(t, "Lessons", { mayFail: true });
  const status = page.locator("#connection");
  server.kill("SIGSTOP");
  await lesson.getByRole("button").click();
  await status.getByText(/not answering/).waitFor();
  await lesson.getByText("Waiting for the server…").waitFor();
  server.kill("SIGKILL");
  await lesson.getByText(/No Skill is known.*has stopped/).waitFor();
  assert(!existsSync(join(project, ".agents")));

  await page.locator("a.entry").nth(3).click();
  await main.getByRole("heading", { name: "This run is not loaded" }).waitFor();
  await page.getByRole("link", { name: "Insights" }).click();
  await main.getByRole("heading", { name: "Insights" }).waitFor();
  assert.equal(await status.innerText(), "The server has stopped.");

  t.after((await launchDashboard(sessions, "--port", new URL(url).port)).stop);
  await page.locator("a.entry").nth(4).click();
  await main.getByText(/restarted. Open the new address/).waitFor();
});

it("lists the runs by cost at 800 px", async (t) => {
  const { page, main, click } = await open(t, { viewport: { width: 800, height: 700 } });
  await click(/^Cost/);
  await main.locator('[aria-current="true"]', { hasText: "Most expensive" }).waitFor();
  await page.getByLabel("Outcome", { exact: true }).selectOption("verified");
  await main.getByText("Outcome: verified ×").waitFor();
  const cells = main.locator("tbody td:nth-child(6)");
  const costs = (await cells.allInnerTexts()).map((text) => Number(text.slice(1)));
  assert(costs.length > 9 && (await cells.first().boundingBox()).x < 760);
  assert.deepEqual(
    costs,
    costs.toSorted((a, b) => b - a),
  );
});

it("shows the reason of cargo and of ESLint with its file, and opens a long command", async (t) => {
  const { page, main, addTask, show, click } = await open(t);
  const long = `echo ${"word ".repeat(120)}the-end`;
  const cargo = bash("cargo build", 1, "error[E0425]: cannot find value `x`\n --> src/lib.rs:2:5");
  const eslint = bash("npx eslint .", 1, "src/cart.js\n  3:7  error  'x' is never used  no-unused-vars");
  addTask(["Build it", cargo, eslint, bash(long)]);
  await show("Build it", "Overview");
  await main.getByText(/cannot find value `x` \(in src\/lib\.rs\)/).waitFor();
  await click("Files");
  await main.getByRole("row", { name: /^src\/cart\.js.*no-unused-vars/ }).waitFor();

  await click("Timeline");
  const command = main.locator("summary", { hasText: "the-end" });
  const isCut = () => command.evaluate((element) => element.scrollWidth > element.clientWidth);
  assert(await isCut());
  await command.click();
  assert(!(await isCut()));
  await page.keyboard.press("Enter");
  assert(await isCut());
});

it("has counts that agree with the lists that they open", async (t) => {
  const { main, sessions, addTask, show, click } = await open(t);
  const hidden = { ...bash("npm test | tail"), output: "1 failed, 41 passed" };
  const misses = [1, 2, 3].map((number) => read(`gone${number}`, `no file ${number}`));
  const header = { type: "session", id: "elsewhere", cwd: "/another/project" };
  writeFileSync(join(sessions, "other.jsonl"), asLines([header, ...taskEntries(["There", ...misses], START)]));
  addTask(["Here", ...misses, hidden, hidden]);
  await show("Here", "Overview");
  await main.getByText("3 failed", { exact: true }).waitFor();
  const entries = (name) => main.locator(".card", { hasText: name }).locator(".evidence").count();
  assert.deepEqual([await entries("Failed calls (3)"), await entries("Other failures (2)")], [3, 2]);
  await click("Lessons");
  await click("1 run");
  await main.getByRole("heading", { name: "Many failed calls: 1 run" }).waitFor();
});

it("marks an old run among more than 200 in the sidebar", async (t) => {
  const { page, latest, url } = await open(t);
  const tasks = Array.from({ length: 250 }, (_, at) => taskEntries(TASKS.question, START + at * 60_000));
  appendFileSync(latest, asLines(tasks.flat()));
  const { runs } = await (await fetch(url.replace("/?", "/api/summary?"))).json();
  await page.goto(`${url}#/run/${runs.at(-1).id}/overview`);
  await page.reload();
  const y = await top(page.locator("#sidebar [aria-current]"));
  assert(y > 0 && y < 600);
});

it("names a damaged file when there is no other", async (t) => {
  const { page, main, sessions } = await open(t, { empty: true });
  writeFileSync(join(sessions, "torn.jsonl"), '{"type": "sess\n');
  await page.reload();
  await main.getByText(/torn\.jsonl: 1 line, at line 1/).waitFor();
});
