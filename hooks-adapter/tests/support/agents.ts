// Real Claude Code and real Codex, with a throwaway home and an environment built from scratch.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { calls, Model, say } from "./model.ts";

export { calls, say };
export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BINARY = process.env.DECKWATCH_BIN ?? join(ROOT, "target/debug/deckwatch");
const AGENTS = join(ROOT, ".tools/agents/node_modules/.bin");
const RUN_LIMIT_MS = 180_000;

const codexConfig = (url) => `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, daemon_auto_start = false, remote_plugin = false }
# The throwaway home lies in /tmp, and must be out of reach as a real one is.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`;

export function write(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}

class Agent {
  /** In a new repository with `files`. `t` is the test, which cleans up. */
  static async in(t, files) {
    const agent = new this();
    agent.model = await new Model().start();
    agent.root = realpathSync(mkdtempSync(join(tmpdir(), "agents-")));
    t.after(() => {
      agent.model.stop();
      rmSync(agent.root, { recursive: true, force: true, maxRetries: 5 });
    });
    agent.furnish(files);
    return agent;
  }

  furnish(files) {
    [this.home, this.project, this.bin] = ["home", "project", "bin"].map((name) => join(this.root, name));
    for (const folder of [this.project, this.bin, join(this.root, "tmp")]) mkdirSync(folder);
    symlinkSync(BINARY, join(this.bin, "deckwatch"));
    symlinkSync(realpathSync(join(AGENTS, this.name)), join(this.bin, this.name));
    const { url } = this.model;
    this.env = {
      PATH: [this.bin, dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"].join(":"),
      HOME: this.home,
      TMPDIR: join(this.root, "tmp"),
      LANG: "C.UTF-8",
      SHELL: "/bin/bash",
      SCRIPTED_KEY: "unused",
      ANTHROPIC_API_KEY: "unused",
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      // Whatever else a host wants to fetch ends at our own server, which serves no proxy requests.
      HTTPS_PROXY: url,
      HTTP_PROXY: url,
      NO_PROXY: "127.0.0.1,localhost",
    };
    write(join(this.home, ".profile"), `export PATH='${this.env.PATH}'\n`);
    write(join(this.home, ".codex/config.toml"), codexConfig(url));
    for (const [path, contents] of Object.entries(files)) write(join(this.project, path), contents);
    this.sh("git init -q");
  }

  /** Runs a command as the user, and gives its output. */
  sh(script, status = 0) {
    const done = spawnSync("sh", ["-c", script], { cwd: this.project, env: this.env, encoding: "utf8" });
    assert.equal(done.status, status, `${script}\n${done.stdout}${done.stderr}`);
    return done.stdout;
  }

  read(path) {
    return readFileSync(join(this.project, path), "utf8");
  }

  /** Sends a prompt, in the session of the last one, and plays `script` to its end. */
  async prompt(prompt, script, flags = []) {
    const { model } = this;
    model.shown = [];
    model.script = [...script];
    const options = { cwd: this.project, env: this.env, stdio: ["ignore", "pipe", "pipe"], timeout: RUN_LIMIT_MS };
    const child = spawn(this.name, this.args(prompt, flags), options);
    const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    const events = output
      .split("\n")
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line));
    this.session ??= events.map((event) => event.session_id ?? event.thread_id).find(Boolean);
    const turns = { left: model.script.length, extra: model.unscripted };
    assert.deepEqual(
      turns,
      { left: 0, extra: 0 },
      `${errors}\n${output.slice(-3000)}\n${model.shown.at(-1)?.slice(-2000)}`,
    );
    const replies = events.filter((event) => event.subtype === "hook_response" && event.stdout?.startsWith("{"));
    const told = replies.map((event) => JSON.parse(event.stdout).systemMessage ?? "").join("\n");
    return { shown: model.shown, told, output };
  }
}

export class Claude extends Agent {
  name = "claude";
  hooksFile = ".claude/settings.json";

  args(prompt, flags) {
    const output = ["--output-format", "stream-json", "--verbose", "--include-hook-events"];
    const permissions = ["--permission-mode", "manual", "--allowedTools", "Bash,Edit,Write,Read,Agent"];
    return [
      "-p",
      ...output,
      ...permissions,
      ...(this.session ? ["--resume", this.session] : []),
      ...flags,
      "--",
      prompt,
    ];
  }

  async install() {
    this.sh("deckwatch install claude");
  }

  shell(command, more = {}) {
    return { name: "Bash", input: { command, ...more } };
  }

  create(path, content) {
    return { name: "Write", input: { file_path: join(this.project, path), content } };
  }

  replace(path, old_string, new_string) {
    return { name: "Edit", input: { file_path: join(this.project, path), old_string, new_string } };
  }
}

export class Codex extends Agent {
  name = "codex";
  hooksFile = ".codex/hooks.json";
  sandbox = "workspace-write";

  args(prompt, flags) {
    const resume = this.session ? ["resume", this.session] : [];
    return ["exec", "--json", "--sandbox", this.sandbox, ...flags, ...resume, "--", prompt];
  }

  async install() {
    this.sh("deckwatch install codex");
    await this.approveHooks();
  }

  /** As the user does with /hooks. */
  async approveHooks() {
    const server = spawn("codex", ["app-server"], {
      cwd: this.project,
      env: this.env,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
    const ask = async (method, params) => {
      server.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
      for (;;) {
        const message = JSON.parse((await lines.next()).value);
        if (message.id === method) return message.result ?? assert.fail(JSON.stringify(message));
      }
    };
    await ask("initialize", { clientInfo: { name: "tests", version: "1" } });
    const { hooks } = (await ask("hooks/list", { cwds: [this.project] })).data[0];
    const value = Object.fromEntries(hooks.map((hook) => [hook.key, { trusted_hash: hook.currentHash }]));
    await ask("config/value/write", { keyPath: "hooks.state", value, mergeStrategy: "upsert" });
    server.stdin.end();
    await once(server, "close");
  }

  #script(tool, argument) {
    return { name: "exec", input: `text(await tools.${tool}(${JSON.stringify(argument)}));` };
  }

  #patch(...lines) {
    return this.#script("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n"));
  }

  shell(cmd) {
    return this.#script("exec_command", { cmd, yield_time_ms: 30_000 });
  }

  create(path, content) {
    return this.#patch(
      `*** Add File: ${path}`,
      ...content
        .trimEnd()
        .split("\n")
        .map((line) => `+${line}`),
    );
  }

  replace(path, oldLine, newLine) {
    return this.#patch(`*** Update File: ${path}`, "@@", `-${oldLine}`, `+${newLine}`);
  }
}
