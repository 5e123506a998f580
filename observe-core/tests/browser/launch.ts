// Headless Chromium, and a dashboard on a folder.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const BINARY = process.env.DECKWATCH_BIN ?? resolve(import.meta.dirname, "../../../target/debug/deckwatch");

export function launchBrowser() {
  const found = spawnSync(
    "sh",
    ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"],
    { encoding: "utf8" },
  );
  const executablePath = process.env.CHROMIUM ?? found.stdout.trim();
  if (!executablePath) throw new Error("The browser tests need Chromium on PATH, or its path in CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function launchDashboard(folder, ...flags) {
  const server = spawn(BINARY, ["dashboard", folder, ...flags], { stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(createInterface({ input: server.stdout }), "line");
  return { url, server, stop: () => server.kill("SIGKILL") };
}
