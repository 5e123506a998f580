// Made-up Pi sessions of a small shop, for the browser tests and the README's screenshot.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

export const read = (path, error = undefined) => ({ name: "read", arguments: { path }, error });
export const edit = (path, error = undefined) => ({ name: "edit", arguments: { path }, error });
export const bash = (command, seconds = 0.2, error = undefined) => ({
  name: "bash",
  arguments: { command },
  seconds,
  error,
});
export const tests = (failure = undefined) =>
  bash("npm test", 14, failure && `${failure}\n1 failed, 41 passed\n\nCommand exited with code 1`);
const search = (names) => names.flatMap((name) => [bash(`rg -n ${name} src`), read(`src/${name}.ts`)]);
const ROUNDING = "FAIL test/cart.test.ts > totals: expected 19.99, got 19.98";

/** Prompts, and what the agent did about each. */
export const TASKS = {
  rounding: [
    "Fix the rounding bug in cart totals",
    read("src/cart.ts"),
    edit("src/cart.ts"),
    tests(ROUNDING),
    edit("src/cart.ts"),
    tests(ROUNDING),
    read("src/money.ts"),
    edit("src/money.ts", "Could not find the exact text in src/money.ts"),
    edit("src/money.ts"),
    tests(),
  ],
  coupons: [
    "Add percentage coupons to checkout",
    ...search(["checkout", "cart", "money", "order", "tax", "discount"]),
    edit("src/discount.ts"),
    edit("src/checkout.ts"),
    tests(),
  ],
  rename: ["Rename Invoice.total to grossTotal", read("src/invoice.ts"), edit("src/invoice.ts"), edit("src/report.ts")],
  question: ["How are refunds retried?", bash("rg -n retry src"), read("src/refund.ts")],
  docs: ["Document the webhook settings in the README", read("README.md"), edit("README.md")],
  corrected: ["No, keep the old field as an alias", edit("src/invoice.ts"), bash("npx tsc --noEmit", 6), tests()],
  covered: ["Write tests for the tax rules", read("src/tax.ts"), edit("test/tax.test.ts"), tests()],
  upgrade: [
    "Upgrade the payment client",
    edit("package.json"),
    bash("npm install", 21),
    tests("FAIL test/payment.test.ts > charges a card: client.charge is not a function"),
  ],
  guided: [
    "/skill:verify-before-done Add a CSV export of orders",
    read("src/order.ts"),
    edit("src/export.ts"),
    tests(),
  ],
};

let serial = 0;

/** The entries of one task that begins at `start`, and when it ends. */
export function taskEntries([prompt, ...calls], start) {
  const entries = [];
  let now = start;
  const add = (message) =>
    entries.push({ type: "message", timestamp: new Date(now).toISOString(), message: { ...message, timestamp: now } });
  const reply = (content, stopReason) => {
    now += 2500 + ((++serial * 7919) % 6000);
    const usage = { input: 900, output: 260, cacheRead: 21_000, cost: { total: 0.012 + (serial % 7) * 0.004 } };
    add({ role: "assistant", model: "sample-model", content, stopReason, usage });
  };
  add({ role: "user", content: prompt });
  for (const { name, arguments: args, seconds = 0.02, error, output = "done" } of calls) {
    const id = `call_${serial}`;
    reply([{ type: "toolCall", id, name, arguments: args }], "toolUse");
    now += seconds * 1000;
    add({
      role: "toolResult",
      toolCallId: id,
      toolName: name,
      isError: Boolean(error),
      content: [{ type: "text", text: error ?? output }],
    });
  }
  reply([{ type: "text", text: "Done." }], "stop");
  return entries;
}

export const asLines = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** Writes a session for each of 14 days into `folder`, and gives the last one's path. */
export function writeSample(folder, project) {
  const kinds = Object.values(TASKS);
  let path = "";
  for (let day = 0; day < 14; day++) {
    const start = Date.UTC(2026, 2, 2 + day, 9);
    const id = ((day + 1) * 0x11d3_7a91).toString(16).padStart(8, "0");
    const tasks = Array.from({ length: 2 + ((day * 5) % 7) }, (_, at) => kinds[(day * 4 + at) % kinds.length]);
    const entries = tasks.flatMap((task, at) => taskEntries(task, start + at * 1_800_000));
    path = join(folder, `${id}.jsonl`);
    writeFileSync(
      path,
      asLines([
        { type: "session", version: 3, id, timestamp: new Date(start).toISOString(), cwd: project },
        ...entries,
      ]),
    );
  }
  return path;
}
