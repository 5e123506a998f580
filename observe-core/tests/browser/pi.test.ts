import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { call, profile, say, write } from "../../../pi-adapter/tests/support/pi.ts";
import { launchBrowser } from "./launch.ts";

it("leads from real Pi through /observe and Generate to a Skill that Pi loads", async (t) => {
  const made = await profile(t, {
    script: [call("write", { path: "a.js", content: "1" }), say("Done."), say("Hello.")],
  });
  const reloader = 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })';
  const pi = await made.start("--approve", "-e", write(join(made.root, "reloader.ts"), reloader));
  await pi.run("Add the file");

  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(/http\S+/.exec((await pi.run("/observe"))[0])[0]);
  await page.locator("#sidebar").getByText("Add the file").click();
  await page.getByRole("link", { name: "Lessons" }).click();
  await page.getByRole("button", { name: "Generate Skill" }).click();
  await page.getByText(/^Created/).waitFor();

  assert.doesNotMatch(made.model.last.system, /verify-before-done/);
  await pi.run("/again");
  await pi.run("Say hello");
  assert.match(made.model.last.system, /<name>verify-before-done<\/name>/);
});
