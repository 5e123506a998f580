// Prints what the configuration in the first argument exports, as a last line of JSON.

import { readFileSync, realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { pathToFileURL } from "node:url";

const file = realpathSync(process.argv[1]);
const url = pathToFileURL(file).href;
const source = readFileSync(file, "utf8");
// The file's own syntax decides its format, whatever the project's package.json says.
const isModule = /(^|[;}])\s*export[\s{*]/m.test(source);
const format = (isModule ? "module" : "commonjs") + (file.endsWith(".ts") ? "-typescript" : "");
// `defineConfig` only gives types, so it is supplied here and its package need not be installed.
const helper = new URL("deckwatch-define-config.cjs", url).href;
const modules = {
  [url]: { format, source, shortCircuit: true },
  [helper]: { format: "commonjs", source: "exports.defineConfig = (it) => it", shortCircuit: true },
};
registerHooks({
  resolve: (name, context, next) =>
    ["@patimweb/pi-sentinel", "deckwatch"].includes(name) ? { url: helper, shortCircuit: true } : next(name, context),
  load: (target, context, next) => modules[target] ?? next(target, context),
});

let result;
try {
  const module = isModule ? await import(url) : { default: createRequire(url)(file) };
  result = JSON.stringify({ exported: module.default?.config ?? module.default ?? module.config ?? null });
} catch (error) {
  const line = /sentinel\.config\.\w+:(\d+)/.exec(error?.stack)?.[1];
  result = JSON.stringify({ failed: (line ? `line ${line}: ` : "") + (error?.message ?? error) });
}
process.stdout.write(`\n${result}`, () => process.exit());
