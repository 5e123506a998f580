import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFile, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { describe, it } from "node:test";
import { BINARY, call, profile, ROOT, say } from "./support/pi.ts";

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

/** The files that git would carry, as they are now, in a folder outside the checkout. */
function copyOfProject(root) {
  const folder = join(root, "deckwatch");
  for (const file of run(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard").split("\n")) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    copyFileSync(join(ROOT, file), join(folder, file));
  }
  return folder;
}

const sources = {
  "a local folder": copyOfProject,

  "a packed tarball"(root) {
    const tarball = run(copyOfProject(root), "npm", "pack", "--silent", "--pack-destination", root);
    return `npm:deckwatch@file:${join(root, tarball)}`;
  },

  async "a git URL"(root, t) {
    const folder = copyOfProject(root);
    const git = (...args) => run(folder, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args);
    for (const command of ["init", "add .", "commit -m copy", "gc", "update-server-info"]) git(...command.split(" "));
    const server = createServer((request, response) => {
      const file = join(
        folder,
        ".git",
        new URL(request.url, "http://localhost").pathname.split("/").slice(3).join("/"),
      );
      readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    return `http://127.0.0.1:${server.address().port}/team/deckwatch.git`;
  },
};

describe("pi install", { concurrency: 3 }, () => {
  for (const [kind, source] of Object.entries(sources)) {
    it(`works from ${kind}, says how to get the binary, and finds it on PATH`, async (t) => {
      const made = await profile(t, {
        packages: [],
        script: [say("Hello."), call("bash", { command: "sleep 600" }), say("I will watch it.")],
      });
      delete made.env.DECKWATCH_BIN;
      delete made.env.PI_OFFLINE;
      // The package has no dependency, so nothing is fetched.
      made.env.npm_config_offline = "true";
      made.env.PATH = [
        join(made.root, "bin"),
        dirname(process.execPath),
        dirname(run(ROOT, "which", "git")),
        "/usr/bin",
        "/bin",
      ].join(delimiter);
      const installed = await made.cli("install", await source(made.root, t));
      assert.equal(installed.status, 0, installed.stderr);
      made.env.PI_OFFLINE = "1";

      const without = await made.cli("-p", "go");
      assert.equal(without.stdout, "Hello.\n");
      const sourceFolder = /cargo install --locked --path ([^`]+)`/.exec(without.stderr)[1];
      assert.match(
        run(sourceFolder, "cargo", "metadata", "--no-deps", "--offline", "--format-version=1"),
        /"deckwatch-pi-adapter"/,
      );

      mkdirSync(join(made.root, "bin"));
      symlinkSync(BINARY, join(made.root, "bin/deckwatch"));
      assert.equal((await made.cli("-p", "go")).stderr, "");
      assert.match(made.model.last.lastResult, /watch_create|process_start/);
    });
  }
});
