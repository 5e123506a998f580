import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { launchBrowser } from "./launch.ts";
import { openPage } from "./page.ts";
import { TASKS, writeSample } from "./sample.ts";

const browser = await launchBrowser();
after(() => browser.close());

const open = (t, options = {}) => openPage(browser, t, options);

it("leads from an insight to a run, its finding and the evidence, each with its own URL", async (t) => {
  const { page, main, click } = await open(t);
  await click(/Several rounds of repair/);
  await click("Fix the rounding bug in cart totals");
  await main.getByText("A check failed, was repaired and ran again 2 times.").waitFor();
  await click(/npm test/);
  for (const reloaded of [false, true]) {
    if (reloaded) await page.reload();
    assert.match(await main.locator(".step[aria-current]").innerText(), /npm test.*expected 19\.99, got 19\.98/s);
  }
  assert.match(await page.locator("#sidebar [aria-current]").innerText(), /Run \d\/\d/);

  const widths = await main
    .locator(".step .fill")
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
  assert(widths[3] > 10 * widths[2], "a 14 s test run is drawn far longer than an edit");
});

it("shows a failure's reason in the overview, the timeline and beside its file", async (t) => {
  const { main, click } = await open(t);
  await click(/^Runs/);
  await click(/Fix the rounding bug/);
  for (const tab of ["Overview", "Timeline", "Files"]) {
    await main.getByRole("navigation").getByRole("link", { name: tab }).click();
    await main
      .locator(`[data-key="${tab.toLowerCase()}"]`)
      .getByText("Could not find the exact text in src/money.ts")
      .waitFor();
  }
  await click("Validations");
  await main.getByText("passed", { exact: true }).waitFor();
});

it("generates a Skill's three files, and overwrites nothing on a second click", async (t) => {
  const { main, project, click } = await open(t);
  await click(/Changes that no check followed/);
  await click(/Rename Invoice/);
  await click("Lessons");
  const skill = join(project, ".agents/skills/verify-before-done");
  const preview = await main.locator("pre").first().textContent();
  await main.getByRole("button", { name: "Generate Skill" }).click();
  await main.getByText(/^Created/).waitFor();
  assert.deepEqual(readdirSync(skill, { recursive: true }).sort(), [
    "SKILL.md",
    "agents",
    "agents/openai.yaml",
    "observability.json",
  ]);
  assert.equal(readFileSync(join(skill, "SKILL.md"), "utf8"), preview);

  writeFileSync(join(skill, "SKILL.md"), "edited");
  await main.getByRole("button", { name: "Generate Skill" }).click();
  await main.getByText(/already exists/).waitFor();
  assert.equal(readFileSync(join(skill, "SKILL.md"), "utf8"), "edited");
});

it("shows a new run by itself, and keeps scroll, selection and focus", async (t) => {
  const { page, main, addTask } = await open(t);
  await main.getByRole("heading", { name: "Tool use" }).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("the");
  await page.keyboard.press("Shift+ArrowLeft");
  await main.evaluate((element) => element.scrollTo(0, 250));
  addTask(["Tidy the imports", ...TASKS.docs.slice(1)]);
  await page.locator("#sidebar").getByText("Tidy the imports").waitFor();
  const state = await page.evaluate(() => {
    const { name, value, selectionStart, selectionEnd } = document.activeElement;
    return [name, value, selectionStart, selectionEnd, document.querySelector("main").scrollTop];
  });
  assert.deepEqual(state, ["search", "the", 2, 3, 250]);
});

it("keeps hostile text inert in every view", async (t) => {
  const { page, main, addTask, click } = await open(t);
  const hostile = `<script>window.ran=1</script><img src=x onerror="window.ran=1">`;
  const failing = { name: "edit", arguments: { path: hostile }, error: `error: ${hostile}` };
  addTask([`No, ${hostile}`, failing, failing, failing, { name: hostile, arguments: {} }]);
  await page.reload();
  await page.locator("#sidebar").getByText(hostile).click();
  for (const tab of ["Timeline", "Files", "Findings", "Lessons", "Overview"]) {
    await click(new RegExp(`^${tab}`));
    assert(
      (await main.locator(`.parts[data-key="${tab.toLowerCase()}"]`).textContent()).includes("<script>window.ran=1"),
    );
    assert.equal(await main.locator("script, img").count(), 0);
  }
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

it("filters, steps through runs by keyboard, and switches theme", async (t) => {
  const { page, main } = await open(t);
  await page.getByLabel("Outcome", { exact: true }).selectOption("failed");
  await main.focus();
  await page.keyboard.press("j");
  await main.getByRole("heading", { name: "Upgrade the payment client" }).waitFor();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByRole("button", { name: /light and dark/ }).click();
  assert.notEqual(await background(), light);
});

it("fits a narrow window", async (t) => {
  const { page, main } = await open(t, { viewport: { width: 380, height: 700 } });
  const overflow = () => main.evaluate((element) => element.scrollWidth - element.clientWidth);
  await main.getByRole("heading", { name: "Insights" }).waitFor();
  assert.equal(await overflow(), 0);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await main.getByText("Fix the rounding bug").first().click();
  await main.getByRole("link", { name: "Timeline" }).click();
  await main.locator(".step").last().waitFor();
  assert.equal(await overflow(), 0);
});

it("says what to do when there are no runs, and notices the first", async (t) => {
  const { main, sessions, project } = await open(t, { empty: true });
  await main.getByText("Give Pi a task").waitFor();
  writeSample(sessions, project);
  await main.getByRole("heading", { name: "Insights" }).waitFor();
});

it("filters by agent, and shows a cost that is not recorded as unknown", async (t) => {
  const { page, main, sessions, click } = await open(t, { empty: true });
  cpSync(join(import.meta.dirname, "../fixtures/hosts"), sessions, { recursive: true });
  await page.reload();
  await main.getByText("not recorded for 6 runs").waitFor();
  await click(/^Runs/);
  await page.getByLabel("Agent", { exact: true }).selectOption("Codex");
  await main.getByRole("heading", { name: "6 runs" }).waitFor();
  assert.equal(await main.getByRole("cell", { name: "unknown" }).count(), 6);
});
