import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { call, say, started } from "./support/pi.ts";

const bash = (command) => call("bash", { command });
const read = (project, path) => readFileSync(join(project, path), "utf8");
const told = async (pi, command) => (await pi.run(command)).join("\n");

describe("rewinding in part in Pi", { concurrency: 3 }, () => {
  it("shows a run's diff without its secrets, and sends none of it to the model", async (t) => {
    const secret = `ghp_${"aB3dE6gH9j".repeat(4).slice(0, 36)}`;
    const files = { a: "first\n", "../token": `${secret}\n`, ".gitignore": "lost\n", lost: "x" };
    const script = [bash("cat ../token >> a; seq 1000 > long; rm lost"), say("done"), say("hello")];
    const { pi, model, project } = await started(t, { script, files });
    assert.equal(await told(pi, "/sentinel diff"), "There is no run to show.");
    await pi.run("go");
    appendFileSync(join(project, "a"), "by hand\n");

    const diff = await told(pi, "/sentinel diff");
    assert.match(diff, /^Checkpoint 1 \(go\):\n.* first\n\+\[REDACTED\]\ndiff.*Cut after 400 lines.*lost \(ignored\)/s);
    assert.doesNotMatch(await told(pi, "/sentinel diff 1 --path a"), /long|by hand|ghp_/);
    assert.match(await told(pi, "/sentinel diff --force"), /expected: diff \[id\]/);
    await pi.run("hi");
    assert.deepEqual(model.last.texts("user"), ["go", "hi"]);
  });

  it("rewinds the paths named from a subfolder, tells the agent, and undoes it", async (t) => {
    const files = { "sentinel.config.toml": "", "src/my file": "first\n", "src/b": "first\n" };
    const script = [bash("echo run | tee 'my file' b new"), say("done"), say("noted")];
    const { pi, model, project } = await started(t, { script, files, subfolder: "src" });
    await pi.run("/sentinel approve");
    await pi.run("go");
    assert.match(await told(pi, "/sentinel rewind 1 --path c"), /checkpoint 1 has no change to src\/c/);
    assert.match(await told(pi, "/sentinel rewind 1 --path"), /expected: rewind \[id\]/);

    assert.match(await told(pi, '/sentinel rewind 1 --path "my file" new'), /rewind checkpoint 2\.$/);
    assert.deepEqual([read(project, "src/my file"), read(project, "src/b")], ["first\n", "run\n"]);
    assert(!existsSync(join(project, "src/new")));
    await pi.run("and now?");
    assert.match(model.last.texts("user").join(), /The user rewound files.*src\/my file/s);
    await pi.run("/sentinel rewind 2");
    assert.equal(read(project, "src/new"), "run\n");
  });

  it("offers a merge, previews it, and keeps the hand edit", async (t) => {
    const edit = call("write", { path: "a", content: "run\n2\n3\n" });
    const { pi, project } = await started(t, { script: [edit, say("done")], files: { a: "1\n2\n3\n" } });
    await pi.run("go");
    appendFileSync(join(project, "a"), "by hand\n");
    assert.match(await told(pi, "/sentinel rewind 1"), /run's lines in a: \/sentinel rewind 1 --merge/);

    const since = pi.mark;
    const dialog = (kind) => pi.wait("extension_ui_request", { since, where: ({ method }) => method === kind });
    const running = told(pi, "/sentinel rewind --merge");
    const choice = await dialog("select");
    pi.answer(choice, { value: choice.options[0] });
    const question = await dialog("confirm");
    assert.match(question.message, /To merge, keeping later edits:\n {2}a/);
    pi.answer(question, { confirmed: true });
    assert.match(await running, /Merged, keeping later edits/);
    assert.equal(read(project, "a"), "1\n2\n3\nby hand\n");
    await pi.run("/sentinel rewind 2");
    assert.equal(read(project, "a"), "run\n2\n3\nby hand\n");
  });
});
