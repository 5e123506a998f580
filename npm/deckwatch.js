#!/usr/bin/env node
// The `deckwatch` command of the npm package. It becomes the binary, so signals and the exit status are the binary's.

import { createRequire } from "node:module";

const platformPackage = `deckwatch-${process.platform}-${process.arch}`;

/** @type {(reason: string) => never} */
function fail(reason) {
  console.error(`deckwatch: ${reason}`);
  process.exit(127);
}

/** @returns {string} */
function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${platformPackage}/bin/deckwatch`);
  } catch {
    return fail(`the package ${platformPackage} is missing. Install deckwatch again, with its optional dependencies.`);
  }
}

if (!process.execve) fail("it needs Node 22.19 or later, on Linux or macOS.");
process.execve(binary(), ["deckwatch", ...process.argv.slice(2)], process.env);
