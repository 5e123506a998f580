// One run: its overview, files, validations, findings and lessons.

/** @import { Details, Entry } from "./api.js" */
/** @import { Route } from "./route.js" */
import { badge, card, figure, h, table } from "./dom.js";
import { agentName, count, duration, folderName, moment, money, position, shortId, title, words } from "./format.js";
import { href, runHref } from "./route.js";
import { describe, reasonOf, timeline } from "./timeline.js";

/** @typedef {(details: Details, route: Route, results: Map<string, string>) => HTMLElement | HTMLElement[]} Tab */

/** @type {Record<string, string>} */
const MEANINGS = {
  verified: "Its last check passed, and nothing changed afterwards.",
  completed: "The agent finished. No check is known to have passed on its final state.",
  failed: "A check was left failing, or the model's provider failed.",
  aborted: "It was interrupted, or its record ends in the middle.",
  running: "It has not ended yet.",
};

/** @type {(text: string) => HTMLElement} */
const nothing = (text) => h("section.card", {}, h("p.muted", {}, text));

/** @type {({run}: Details, wanted: (entry: Entry) => unknown) => [Entry, number][]} */
const entriesWhere = ({ run }, wanted) =>
  run.timeline.flatMap((entry, at) => (wanted(entry) ? [/** @type {[Entry, number]} */ ([entry, at])] : []));

/** @type {(route: Route, entry: Entry, at: number) => HTMLElement} */
const evidence = (route, entry, at) =>
  h(
    "a.evidence",
    { href: runHref(route, route.id, "timeline", at), "data-key": at },
    h("div.clipped", {}, describe(entry)),
    reasonOf(entry),
  );

/** @type {(details: Details) => Map<string, {reads: number, writes: number, failures: [Entry, number][]}>} */
function filesOf({ run }) {
  const files = new Map();
  for (const [at, entry] of run.timeline.entries()) {
    const { reads = [], writes = [], file: blamed } = entry;
    for (const path of new Set([...reads, ...writes, ...(blamed ? [blamed] : [])])) {
      const file = files.get(path) ?? { reads: 0, writes: 0, failures: [] };
      files.set(path, file);
      if (entry.status === "ok" && reads.includes(path)) file.reads++;
      if (entry.status === "ok" && writes.includes(path)) file.writes++;
      if (entry.reason) file.failures.push([entry, at]);
    }
  }
  return files;
}

/** @type {Tab} */
function overview(details, route) {
  const { run, row } = details;
  const tab = (/** @type {string} */ name) => runHref(route, row.id, name);
  const isFailedCall = (/** @type {Entry} */ entry) => entry.kind === "call" && entry.status === "failed";
  /** @type {(name: string, wanted: (entry: Entry) => unknown, note?: string) => HTMLElement[]} */
  const failures = (name, wanted, note) => {
    const rows = entriesWhere(details, wanted).map(([entry, at]) => evidence(route, entry, at));
    const heading = h("h2", {}, `${name} (${rows.length})`);
    return rows.length > 0
      ? [h("section.card", { "data-key": name }, heading, note && h("p.muted", {}, note), rows)]
      : [];
  };
  const inTools = run.timeline.reduce((total, entry) => total + entry.durationMs, 0);
  const changed = [...filesOf(details).values()].filter(({ writes }) => writes > 0).length;
  const tokens = new Intl.NumberFormat("en", { notation: "compact" }).format(
    run.inputTokens + run.outputTokens + run.cachedTokens,
  );
  const findings = run.findings.map(({ id, title: name, summary }) =>
    h("a.evidence", { href: tab("findings"), "data-key": id }, h("b", {}, name), h("span.muted", {}, summary)),
  );
  const skills = run.skills
    .filter(({ activation }) => activation !== "loaded")
    .map(({ name, activation, checkpoints }) =>
      h(
        "div.row",
        {},
        h("b", {}, name),
        h("span.muted", {}, activation),
        checkpoints.map(([id, met]) =>
          badge(met === null ? "failed" : "passed", `${id}: ${met === null ? "no evidence" : "met"}`),
        ),
      ),
    );
  return [
    h(
      "div.figures",
      {},
      figure(
        "Time",
        duration(row.durationMs),
        `${duration(Math.min(inTools, row.durationMs))} in tools`,
        tab("timeline"),
      ),
      figure("Calls", String(row.calls), `${row.failedCalls} failed`, tab("timeline")),
      figure("Files changed", String(changed), `of ${count(filesOf(details).size, "file")} named`, tab("files")),
      figure("Cost", money(row.costUsd), `${tokens} tokens`, href("runs", { sort: "costUsd" })),
    ),
    h(
      "section.card",
      { "data-key": "outcome" },
      h("h2", {}, words(row.outcome)),
      h("p.muted", {}, MEANINGS[row.outcome]),
      findings,
    ),
    ...failures("Failed calls", isFailedCall),
    ...failures(
      "Other failures",
      (entry) => entry.reason && !isFailedCall(entry),
      "Checks whose exit status was hidden, calls that a script made, the gate and the provider.",
    ),
    ...(skills.length > 0 ? [card("Skills used", skills)] : []),
  ];
}

/** @type {Tab} */
function files(details, route) {
  const rows = [...filesOf(details)]
    .sort((a, b) => b[1].writes - a[1].writes)
    .map(([path, { reads, writes, failures }]) => ({
      key: path,
      cells: [
        [
          h("code", {}, path),
          ...failures.map(([entry, at]) =>
            h("a", { href: runHref(route, route.id, "timeline", at), "data-key": at }, reasonOf(entry)),
          ),
        ],
        reads || "",
        writes || "",
      ],
    }));
  const unknown = entriesWhere(details, ({ mutation, writes }) => mutation && !writes);
  return [
    rows.length > 0
      ? h("section.card", {}, table(["File", "Reads", "Changes"], rows))
      : nothing("This run named no file."),
    ...(unknown.length > 0
      ? [
          card(
            "Changes to files that are not known",
            unknown.map(([entry, at]) => evidence(route, entry, at)),
          ),
        ]
      : []),
  ];
}

/** @type {Tab} */
function validations(details, route) {
  const checks = entriesWhere(details, (entry) => entry.check);
  if (checks.length === 0) return nothing("No test, build or linter ran.");
  const rows = checks.map(([entry, at]) => ({
    key: String(at),
    cells: [badge(entry.verdict ?? "unclear"), evidence(route, entry, at), entry.check, duration(entry.offsetMs)],
  }));
  return h(
    "section.card",
    {},
    table(["Result", "Command", "Kind", "At"], rows, 1),
    checks.some(([{ verdict }]) => verdict === "unclear") &&
      h(
        "p.muted",
        {},
        "Unclear: the exit status was hidden, as by a pipe, and the output shows neither a pass nor a failure.",
      ),
  );
}

/** @type {Tab} */
function findings({ run }, route) {
  if (run.findings.length === 0) return nothing("No rule found anything in this run.");
  return run.findings.map(({ title: name, summary, threshold, advice, evidence: places }) =>
    card(
      name,
      h("p", {}, summary),
      advice && h("p.advice", {}, advice),
      h(
        "div.stack",
        {},
        places.flatMap((at) => (run.timeline[at] ? [evidence(route, run.timeline[at], at)] : [])),
      ),
      threshold && h("small.muted", {}, `Fires at ${threshold}.`),
    ),
  );
}

/** @type {Tab} */
function lessons({ row, lessons: all }, _, results) {
  if (all.length === 0) return nothing("A lesson comes from a finding, and this run has none.");
  return all.map(({ name, version, finding, standing, runs, files: texts, exists }, at) =>
    card(
      name,
      h(
        "div.row.spread",
        {},
        h(
          "div.row",
          {},
          badge(standing === "provisional" ? "unclear" : "passed", standing),
          h("a", { href: href("runs", { finding, project: row.project }) }, count(runs, "run")),
          h("code.muted", {}, `${folderName(row.project)}/.agents/skills/${name}${exists ? " (exists)" : ""}`),
        ),
        h(
          "button.primary",
          { type: "button", "data-action": "generate", "data-name": name, "data-version": version },
          "Generate Skill",
        ),
      ),
      h("p", { role: "status" }, results.get(`${row.id} ${name}`)),
      texts.map(([path, text], index) =>
        h(
          "details",
          { "data-key": path, open: index === 0 && at === 0 ? "" : undefined },
          h("summary", {}, h("code", {}, path)),
          h("pre", {}, text),
        ),
      ),
    ),
  );
}

/** @type {Record<string, Tab>} */
const TABS = {
  overview,
  timeline: (details, route) => timeline(details, route.query.entry),
  files,
  validations,
  findings,
  lessons,
};

/**
 * `results` holds what each press of Generate did.
 * @type {(details: Details, route: Route, results: Map<string, string>) => HTMLElement}
 */
export function runView(details, route, results) {
  const { run, row } = details;
  const current = Object.hasOwn(TABS, route.tab) ? route.tab : "overview";
  const tabs = Object.keys(TABS).map((tab) =>
    h(
      "a",
      { href: runHref(route, row.id, tab), "aria-current": tab === current && "page" },
      words(tab),
      tab === "findings" && run.findings.length > 0 && ` (${run.findings.length})`,
    ),
  );
  const agent = `${agentName(row.agent)}${row.subagent ? " sub-agent" : ""}`;
  const facts = [agent, position(row), words(row.taskType), moment(row.startedAtMs), run.model]
    .filter(Boolean)
    .join(" · ");
  return h(
    "div.view",
    { "data-key": row.id },
    h(
      "div.stack",
      {},
      h("h1", {}, title(row)),
      h(
        "div.row.muted",
        {},
        badge(row.outcome),
        h("a", { href: href("runs", { session: row.session }) }, `Session ${shortId(row.session)}`),
        facts,
        h("code", {}, row.id.slice(0, 8)),
      ),
    ),
    h("nav.tabs", { "aria-label": "Parts of the run" }, tabs),
    h("div.parts", { "data-key": current }, TABS[current]?.(details, route, results)),
  );
}
