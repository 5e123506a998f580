// Packs binaries that have been built: `node npm/pack.ts FOLDER TARGET=BINARY…`. scripts/pack builds them first.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

type Platform = { os: string; cpu: string };

const PLATFORMS: Record<string, Platform> = {
  "x86_64-unknown-linux-musl": { os: "linux", cpu: "x64" },
  "aarch64-unknown-linux-musl": { os: "linux", cpu: "arm64" },
  "x86_64-apple-darwin": { os: "darwin", cpu: "x64" },
  "aarch64-apple-darwin": { os: "darwin", cpu: "arm64" },
};
const ROOT = resolve(import.meta.dirname, "..");
const { name, version, description, license, type, keywords, engines, pi } = JSON.parse(
  readFileSync(join(ROOT, "package.json"), "utf8"),
);

const packageName = ({ os, cpu }: Platform): string => `${name}-${os}-${cpu}`;

/** Gives `work` a folder with the licence and with `files`, which are named by their place in it. */
function staged(files: Record<string, string>, work: (folder: string) => void): void {
  const folder = mkdtempSync(join(tmpdir(), "deckwatch-pack-"));
  try {
    for (const [place, source] of Object.entries({ LICENSE: "LICENSE", ...files })) {
      cpSync(resolve(ROOT, source), join(folder, place), { recursive: true, dereference: true });
    }
    work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function npmPack(folder: string, manifest: object, destination: string): void {
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ version, license, ...manifest }, null, 2)}\n`);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: folder });
}

function packBinary(target: string, binary: string, destination: string): void {
  const platform = PLATFORMS[target];
  if (!platform) throw new Error(`${target} is not one of ${Object.keys(PLATFORMS).join(", ")}`);
  staged({ "bin/deckwatch": binary }, (folder) => {
    chmodSync(join(folder, "bin/deckwatch"), 0o755);
    const manifest = { name: packageName(platform), description: `The ${name} binary for ${target}` };
    npmPack(folder, { ...manifest, os: [platform.os], cpu: [platform.cpu] }, destination);
    // cargo-binstall looks for this name, with the binary at the top.
    const archive = join(destination, `${name}-${target}-v${version}.tar.gz`);
    execFileSync("tar", ["-czf", archive, "-C", folder, "LICENSE", "-C", join(folder, "bin"), "deckwatch"]);
  });
}

function packExtension(destination: string): void {
  const paths = ["README.md", "docs", "npm/deckwatch.js", "pi-adapter/extension"];
  const optionalDependencies = Object.fromEntries(Object.values(PLATFORMS).map((it) => [packageName(it), version]));
  const manifest = { name, description, type, keywords, engines, pi, bin: "npm/deckwatch.js", optionalDependencies };
  staged(Object.fromEntries(paths.map((path) => [path, path])), (folder) => {
    rmSync(join(folder, "docs/check"), { recursive: true });
    npmPack(folder, manifest, destination);
  });
}

const [folder = "dist", ...binaries] = process.argv.slice(2);
const destination = resolve(folder);
mkdirSync(destination, { recursive: true });
for (const pair of binaries) {
  const [target = "", ...binary] = pair.split("=");
  packBinary(target, resolve(binary.join("=")), destination);
}
packExtension(destination);
