// The npm packages, installed outside the checkout where there is no cargo. DECKWATCH_PACKAGES names a folder that
// scripts/pack has filled; without it, the binary under test is packed.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { machine, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, describe, it } from "node:test";
import { BINARY, call, PI, profile, ROOT, say, write } from "../pi-adapter/tests/support/pi.ts";

const STUCK = 'for n in $(seq 99); do echo "test_$n ... ERROR: connection refused"; sleep 0.5; done';
const TARGET = `${machine().replace("arm64", "aarch64")}-${process.platform === "linux" ? "unknown-linux-musl" : "apple-darwin"}`;

const scratch = mkdtempSync(join(tmpdir(), "deckwatch-packages-"));
after(() => rmSync(scratch, { recursive: true }));
const packages = process.env.DECKWATCH_PACKAGES ?? scratch;
if (packages === scratch) execFileSync("node", [join(ROOT, "npm/pack.ts"), scratch, `${TARGET}=${BINARY}`]);
const packed = (pattern) =>
  join(
    packages,
    readdirSync(packages).find((name) => pattern.test(name)),
  );
const extension = packed(/^deckwatch-\d.*\.tgz$/);
const platform = packed(new RegExp(`^deckwatch-${process.platform}-${process.arch}-`));

async function userWithoutRust(t, script = []) {
  const made = await profile(t, { packages: [], script, files: { "suite.sh": STUCK } });
  const prefix = join(made.root, "npm");
  delete made.env.DECKWATCH_BIN;
  made.env.PATH = [join(prefix, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter);
  made.env.npm_config_prefix = prefix;
  // The system's folders may have one.
  write(join(prefix, "bin/cargo"), "#!/bin/sh\nexit 127\n", 0o755);
  const sh = (command) => spawnSync("sh", ["-c", command], { cwd: made.project, env: made.env, encoding: "utf8" });
  const succeeds = (command) => {
    const { status, stdout, stderr } = sh(command);
    assert.equal(status, 0, `${command}: ${stderr}`);
    return stdout;
  };
  return { ...made, sh, succeeds };
}

const STUCK_IN_PI = [call("bash", { command: "sh suite.sh" }), say("I will start the database.")];

async function piStopsTheSuite(user) {
  assert.equal((await user.cli("-p", "test it")).stderr, "");
  assert.match(user.model.last.lastResult, /The lookout stopped this command/);
}

/** Serves the two packages as a registry would. */
async function registry(t) {
  const tarballs = [extension, platform].map((file) => ({
    file,
    manifest: JSON.parse(execFileSync("tar", ["-xzOf", file, "package/package.json"], { encoding: "utf8" })),
  }));
  const server = createServer((request, response) => {
    const [, name, wantsTarball] = request.url.split("/");
    const found = tarballs.find(({ manifest }) => manifest.name === name);
    if (!found) return response.writeHead(404).end("{}");
    if (wantsTarball) return response.end(readFileSync(found.file));
    const { version } = found.manifest;
    const release = { ...found.manifest, dist: { tarball: `http://${request.headers.host}/${name}/-/${name}.tgz` } };
    response.end(JSON.stringify({ name, "dist-tags": { latest: version }, versions: { [version]: release } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("the npm packages", { concurrency: 2 }, () => {
  it("give Pi and Claude Code all that they need, from the tarballs", async (t) => {
    const user = await userWithoutRust(t, STUCK_IN_PI);
    user.succeeds(`npm install --global --offline '${extension}' '${platform}'`);
    user.succeeds(`'${PI}' install "$(npm root --global)/deckwatch"`);
    await piStopsTheSuite(user);

    user.succeeds("deckwatch install claude");
    const { hooks } = JSON.parse(readFileSync(join(user.home, ".claude/settings.json"), "utf8"));
    const { command } = hooks.PreToolUse[0].hooks[0];
    assert.match(command, /deckwatch-\w+-\w+\/bin\/deckwatch/, "a hook starts no Node");
    const sleep = { tool_name: "Bash", tool_input: { command: "sleep 600" }, tool_use_id: "1" };
    const input = JSON.stringify({ ...sleep, hook_event_name: "PreToolUse", session_id: "one", cwd: user.project });
    assert.match(user.succeeds(`echo '${input}' | { ${command}\n}`), /"deny"/);

    assert.equal(user.sh("deckwatch run -- sh -c 'exit 7'").status, 7);
    const running = spawn("deckwatch", ["run", "--", "sh", "-c", "echo $PPID; exec sleep 60"], { env: user.env });
    const [parent] = await once(running.stdout, "data");
    running.kill("SIGTERM");
    await once(running, "close");
    assert.equal(Number(parent), running.pid, "no process stands between the caller and the binary");
  });

  it("bring the binary along when Pi installs from a registry", async (t) => {
    const user = await userWithoutRust(t, STUCK_IN_PI);
    user.env.npm_config_registry = await registry(t);
    delete user.env.PI_OFFLINE;
    const installed = await user.cli("install", "npm:deckwatch");
    assert.equal(installed.status, 0, installed.stderr);
    user.env.PI_OFFLINE = "1";
    await piStopsTheSuite(user);
  });

  it("name the package that is missing", async (t) => {
    const user = await userWithoutRust(t);
    user.succeeds(`npm install --global --offline '${extension}'`);
    assert.match(user.sh("deckwatch --version").stderr, /the package deckwatch-\w+-\w+ is missing/);
  });

  it("come with an archive that has the binary at its top", () => {
    const folder = join(scratch, "archive");
    mkdirSync(folder);
    execFileSync("tar", ["-xzf", packed(new RegExp(`^deckwatch-${TARGET}-v.*\\.tar\\.gz$`)), "-C", folder]);
    const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    assert.equal(
      execFileSync(join(folder, "deckwatch"), ["--version"], { encoding: "utf8" }),
      `deckwatch ${version}\n`,
    );
  });
});
