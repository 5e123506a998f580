// Remakes the README's screenshot: node observe-core/tests/browser/screenshot.ts docs/dashboard.png

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser, launchDashboard } from "./launch.ts";
import { writeSample } from "./sample.ts";

const folder = mkdtempSync(join(tmpdir(), "deckwatch-"));
writeSample(folder, "/home/dev/shop");
const [browser, { url, stop }] = await Promise.all([launchBrowser(), launchDashboard(folder)]);
const page = await browser.newPage({ viewport: { width: 1400, height: 860 }, timezoneId: "UTC" });
await page.goto(url);
await page.getByRole("heading", { name: "Bottlenecks" }).waitFor();
await page.screenshot({ path: process.argv[2] });
await browser.close();
stop();
rmSync(folder, { recursive: true });
