// Real Pi in a throwaway home, driven over RPC.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Model } from "./model.ts";

export { call, say, together } from "./model.ts";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const BINARY = process.env.DECKWATCH_BIN ?? join(ROOT, "target/debug/deckwatch");
export const PI = join(ROOT, "node_modules/.bin/pi");
const PATIENCE_MS = 90_000;

/** Polls until `probe` gives something. */
export async function until(probe, what = String(probe)) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert(Date.now() < deadline, `gave up waiting for ${what}`);
    await sleep(20);
  }
}

export function isRunning(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid).trim()], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

export function write(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode });
  return path;
}

/**
 * A home, a project and a scripted model, removed after test `t`. Options: `script`, `files` (in the
 * project), `env`, `settings`, and `packages`, which defaults to this checkout. Pi starts in the
 * project's `subfolder`, if one is named.
 */
export async function profile(t, options = {}) {
  const { script = [], files = {}, env = {}, settings = {}, packages = [ROOT], subfolder = "" } = options;
  const model = await new Model().listen();
  model.script.push(...script);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "deckwatch-")));
  const [home, project, agent] = ["home", "project", "home/.pi/agent"].map((folder) => join(root, folder));
  for (const folder of [project, agent, join(root, "tmp")]) mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) write(join(project, name), content);

  const noExtraRequests = { cacheWarming: "off", compaction: { enabled: false }, retry: { enabled: false } };
  const configure = (more) =>
    write(join(agent, "settings.json"), {
      defaultProvider: "scripted",
      defaultModel: "scripted",
      enableAnalytics: false,
      packages,
      ...noExtraRequests,
      ...settings,
      ...more,
    });
  configure({});
  const cost = { input: 10, output: 100, cacheRead: 0, cacheWrite: 0 };
  const scripted = {
    baseUrl: model.url,
    api: "openai-completions",
    apiKey: "unused",
    models: [{ id: "scripted", cost }],
  };
  write(join(agent, "models.json"), { providers: { scripted } });

  const environment = {
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: home,
    TMPDIR: join(root, "tmp"),
    LANG: "C.UTF-8",
    PI_OFFLINE: "1",
    PI_SKIP_VERSION_CHECK: "1",
    DECKWATCH_BIN: BINARY,
    ...env,
  };
  const sessions = [];
  t.after(async () => {
    await Promise.all(sessions.map((pi) => pi.close()));
    model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    assert.equal(model.unscripted, 0, "the model was asked more often than its script expects");
  });
  const cwd = join(project, subfolder);
  const launch = (args, stdin) => spawn(PI, args, { cwd, env: environment, stdio: [stdin, "pipe", "pipe"] });
  return {
    model,
    root,
    home,
    project,
    agent,
    configure,
    env: environment,
    /** Starts Pi in RPC mode. */
    async start(...args) {
      const pi = new Pi(launch(["--mode", "rpc", ...args], "pipe"));
      sessions.push(pi);
      await pi.command("get_state");
      return pi;
    },
    /** Runs Pi to its end, as for `-p` or `install`. */
    async cli(...args) {
      const child = launch(args, "ignore");
      const limit = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
      const [stdout, stderr, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "exit"),
      ]);
      clearTimeout(limit);
      return { stdout, stderr, status };
    },
  };
}

/** A profile, with Pi started in it. */
export async function started(t, options) {
  const made = await profile(t, options);
  return { ...made, pi: await made.start() };
}

class Pi {
  /** Every record that Pi has printed. */
  events = [];
  stderr = "";
  #ids = 0;
  #ended = false;
  #changed = new EventTarget();

  constructor(process) {
    this.process = process;
    let unfinished = "";
    process.stdout.setEncoding("utf8").on("data", (chunk) => {
      const lines = (unfinished + chunk).split("\n");
      unfinished = lines.pop();
      this.events.push(...lines.map((line) => JSON.parse(line)));
      this.#changed.dispatchEvent(new Event("change"));
    });
    process.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    process.stdin.on("error", () => {});
    this.exited = once(process, "exit").then(() => {
      this.#ended = true;
      this.#changed.dispatchEvent(new Event("change"));
    });
  }

  /** The position in `events`; take it before acting and pass it as `since`. */
  get mark() {
    return this.events.length;
  }

  async wait(type, { since = 0, where = (_event) => true } = {}) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    for (;;) {
      const found = this.events.slice(since).find((event) => event.type === type && where(event));
      if (found) return found;
      const recent = JSON.stringify(this.events.slice(-5)).slice(-1500);
      assert(!this.#ended && !signal.aborted, `no ${type}; last events: ${recent}; stderr: ${this.stderr}`);
      await once(this.#changed, "change", { signal }).catch(() => {});
    }
  }

  send(type, fields = {}) {
    const id = `request-${++this.#ids}`;
    this.process.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`);
    return id;
  }

  async command(type, fields) {
    const since = this.mark;
    const id = this.send(type, fields);
    const response = await this.wait("response", { since, where: (event) => event.id === id });
    assert(response.success, response.error);
    return response.data;
  }

  /** Sends a prompt or a slash command and lets it finish. Gives the notices that it raised. */
  async run(message) {
    const since = this.mark;
    const { disposition } = await this.command("prompt", { message });
    if (disposition !== "handled") await this.wait("agent_settled", { since });
    return this.notices(since);
  }

  /** Interface calls, such as `setStatus`, `setWidget`, `select` or `confirm`. */
  ui(method, since = 0) {
    return this.events.slice(since).filter((event) => event.type === "extension_ui_request" && event.method === method);
  }

  notices(since = 0) {
    return this.ui("notify", since).map(({ message }) => message);
  }

  status(key) {
    return this.ui("setStatus").findLast(({ statusKey }) => statusKey === key)?.statusText;
  }

  /** Answers a dialog with `value`, `confirmed` or `cancelled`. */
  answer(dialog, fields) {
    this.send("extension_ui_response", { id: dialog.id, ...fields });
  }

  async sidecarPid() {
    return Number(/process (\d+)/.exec((await this.run("/deckwatch")).join())[1]);
  }

  async close() {
    this.process.stdin.end();
    const limit = setTimeout(() => this.process.kill("SIGKILL"), 20_000);
    await this.exited;
    clearTimeout(limit);
  }
}
