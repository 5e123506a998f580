import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, say, started, until } from "./support/pi.ts";

describe("the value of a variable with a secret's name", () => {
  it("reaches neither the model nor the session, through any engine or a log that one names", async (t) => {
    const files = {
      "package.json": { scripts: { test: "[ ! -e notes.txt ] || { sh login.sh; exit 1; }" } },
      "login.sh": 'echo "error: refused $SHOP_PASSWORD"',
    };
    const watch = { goal: "it answers", success: { line: { contains: "refused" } }, timeoutMs: 60_000 };
    const poll = { tool: "bash", args: { command: "sh login.sh" }, condition: { textMatches: "refused.*" } };
    const script = [
      call("process_start", { cmd: "sh login.sh", watch }),
      say("waiting"),
      call("process_logs", { id: "p1" }),
      (shown) => call("read", { path: /log: (.*)\]/.exec(shown.lastResult)[1] }),
      call("monitor_start", poll),
      say("waiting"),
      call("write", { path: "notes.txt", content: "tried" }),
      say("done"),
      (shown) => call("read", { path: /Whole output: (.*)/.exec(shown.lastUserText)[1] }),
      say("I cannot mend it"),
    ];
    const { pi, model } = await started(t, { script, files, env: { SHOP_PASSWORD: "blueheron" } });
    await pi.run("log in");
    await until(() => /Gave up/.test(pi.notices().join()));
    const { sessionFile } = await pi.command("get_state");
    await pi.close();

    const results = model.last.texts("tool").filter((text) => text.includes("error: refused [REDACTED]"));
    assert.equal(results.length, 3, "process_logs and the two logs");
    assert.doesNotMatch(JSON.stringify(model.requests), /heron/);
    assert.doesNotMatch(readFileSync(sessionFile, "utf8"), /heron/);
    assert.doesNotMatch(readFileSync(join(sessionFile, "../observability/task-runs.jsonl"), "utf8"), /heron/);
  });
});
