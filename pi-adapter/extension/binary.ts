// Finding the `deckwatch` binary.

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const SOURCE = join(ROOT, "cli");

/** The step that gives the user a binary which fits this extension. */
export const INSTALL = existsSync(SOURCE)
  ? `run \`cargo install --locked --path ${SOURCE}\`, then /reload`
  : "install the npm package deckwatch again, with its optional dependencies, then /reload";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function platformPackage(): string[] {
  try {
    return [createRequire(import.meta.url).resolve(`deckwatch-${process.platform}-${process.arch}/bin/deckwatch`)];
  } catch {
    return [];
  }
}

/** Throws with the reason and the fix. */
export function findBinary(): string {
  const override = process.env.DECKWATCH_BIN;
  if (override) {
    if (isProgram(override)) return resolve(override);
    throw new Error(`DECKWATCH_BIN names ${override}, which is not a program: correct or unset it, then restart Pi`);
  }
  // A relative entry of PATH would let the project supply the binary.
  const onPath = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const folders = [join(ROOT, "bin"), join(ROOT, "target", "release"), ...onPath];
  const found = [...platformPackage(), ...folders.map((folder) => join(folder, "deckwatch"))].find(isProgram);
  if (!found) throw new Error(`the deckwatch binary was not found: ${INSTALL}`);
  return found;
}
