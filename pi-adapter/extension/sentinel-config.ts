// Loading sentinel.config.ts, .js or .mjs in a child process, where it can neither hang nor crash Pi.

import { execFile } from "node:child_process";
import type { Loaded } from "./sentinel-protocol.ts";

const TIMEOUT_MS = 20_000;
const MAX_OUTPUT_BYTES = 512 * 1024;
/** Goes before the result, since the configuration may print too. */
const MARK = "\u001edeckwatch:";

// `defineConfig` only gives types, so it is supplied here and its package need not be installed.
// The file's own syntax decides its format, whatever the project's package.json says.
const LOADER = String.raw`
import { readFileSync, realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { pathToFileURL } from "node:url";

const file = realpathSync(process.argv[1]);
const url = pathToFileURL(file).href;
const helper = new URL("deckwatch-define-config.cjs", url).href;
const isModule = /(^|[;}])\s*export[\s{*]/m.test(readFileSync(file, "utf8"));
const format = (isModule ? "module" : "commonjs") + (file.endsWith(".ts") ? "-typescript" : "");
registerHooks({
  resolve: (name, context, next) =>
    ["@patimweb/pi-sentinel", "deckwatch"].includes(name) ? { url: helper, shortCircuit: true } : next(name, context),
  load(target, context, next) {
    if (target === helper) return { format: "commonjs", source: "exports.defineConfig = (it) => it", shortCircuit: true };
    return target === url ? { format, source: readFileSync(file, "utf8"), shortCircuit: true } : next(target, context);
  },
});

let result;
try {
  const module = isModule ? await import(url) : { default: createRequire(url)(file) };
  result = JSON.stringify({ exported: module.default?.config ?? module.default ?? module.config ?? null });
} catch (error) {
  const line = /sentinel\.config\.\w+:(\d+)/.exec(error?.stack)?.[1];
  result = JSON.stringify({ failed: (line ? "line " + line + ": " : "") + (error?.message ?? error) });
}
process.stdout.write(${JSON.stringify(MARK)} + result, () => process.exit());
`;

export function loadConfig(cwd: string, file: string, signal: AbortSignal): Promise<Loaded> {
  // In a Pi compiled with Bun, the running program is not Node.
  const node = process.versions.bun ? "node" : process.execPath;
  const args = ["--no-warnings", "--input-type=module", "--eval", LOADER, file];
  const options = { cwd, signal, timeout: TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES } as const;
  return new Promise((resolve) => {
    const child = execFile(node, args, options, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout.split(MARK)[1] ?? "") as Loaded);
      } catch {
        const ending = error?.killed ? `took over ${TIMEOUT_MS / 1000} s` : `ended early (${error?.code ?? 0})`;
        resolve({ failed: `loading it ${ending}` });
      }
    });
    child.stdin?.end();
  });
}
