// The first view: what all the runs say together.

/** @import { Row, Summary } from "./api.js" */
import { bars, outcomesOverTime } from "./charts.js";
import { card, figure, h, table } from "./dom.js";
import { count, duration, money, percent, title, words } from "./format.js";
import { href } from "./route.js";

const TOP = 6;

/** @type {(rows: Row[], field: "costUsd" | "durationMs") => number} */
const sum = (rows, field) => rows.reduce((total, row) => total + (row[field] ?? 0), 0);

/** @type {(rows: Row[]) => string} */
function costOf(rows) {
  const known = rows.filter((row) => row.costUsd !== null);
  if (known.length === 0) return "cost unknown";
  return `${known.length < rows.length ? "at least " : ""}${money(sum(known, "costUsd"))}`;
}

/** @type {(summary: Summary) => HTMLElement} */
function figures({ totals, insights, runs }) {
  const corrected = runs.filter((row) => row.corrected).length;
  const verified = `${insights.outcomes.verified ?? 0} of ${insights.verifiableRuns} possible`;
  return h(
    "div.figures",
    {},
    figure("Runs", totals.runs.toLocaleString("en"), `in ${count(totals.sessions, "session")}`, href("runs")),
    figure("Verified", percent(insights.verificationRate), verified, href("runs", { outcome: "verified" })),
    figure("Corrected", percent(insights.correctionRate), count(corrected, "run"), href("runs", { corrected: "yes" })),
    figure(
      "Time per run",
      duration(totals.durationMs / totals.runs),
      `${duration(totals.durationMs)} in all`,
      href("runs", { sort: "durationMs" }),
    ),
    figure(
      "Calls per run",
      (totals.toolCalls / totals.runs).toFixed(1),
      `${totals.failedCalls} of ${totals.toolCalls} failed`,
      href("runs", { sort: "calls" }),
    ),
    figure(
      "Cost",
      money(totals.costUsd),
      totals.runsWithoutCost > 0
        ? `not recorded for ${count(totals.runsWithoutCost, "run")}`
        : `${money((totals.costUsd ?? 0) / totals.runs)} per run`,
      href("runs", { sort: "costUsd" }),
    ),
  );
}

/** @type {(summary: Summary) => HTMLElement} */
function leads({ insights }) {
  const rows = insights.leads.map(({ id, summary, figure: spent, action, runs }) =>
    h(
      "a.evidence",
      { href: href(`run/${runs.at(-1)}/timeline`), "data-key": `${id} ${runs[0]}`, title: "Open the latest such run" },
      h("div", {}, h("b", {}, spent), summary),
      h("div.muted", {}, action),
    ),
  );
  return card("What cost the most", rows);
}

/** @type {(summary: Summary) => HTMLElement} */
function bottlenecks({ insights }) {
  const items = insights.bottlenecks.map(({ id, title: label, runs, standing }) => ({
    label,
    value: runs.length,
    text: `${standing === "provisional" ? "" : "Skill candidate · "}${count(runs.length, "run")}`,
    link: href("runs", { finding: id }),
  }));
  return card("Bottlenecks", items.length > 0 ? bars(items, "warn") : h("p.muted", {}, "No run has a finding."));
}

/**
 * Where costs are nothing or mostly unknown, time is ranked instead.
 * @type {(summary: Summary) => HTMLElement[]}
 */
function spending({ runs, totals }) {
  const field = totals.costUsd && totals.runsWithoutCost < totals.runs / 2 ? "costUsd" : "durationMs";
  const spent = (/** @type {Row[]} */ rows) => `${duration(sum(rows, "durationMs"))} · ${costOf(rows)}`;
  const categories = [...Map.groupBy(runs, (row) => row.taskType)].map(([category, rows]) => ({
    label: words(category),
    value: sum(rows, field),
    text: `${count(rows.length, "run")} · ${spent(rows)}`,
    link: href("runs", { category }),
  }));
  const dearest = runs.toSorted((a, b) => (b[field] ?? -1) - (a[field] ?? -1)).slice(0, TOP);
  return [
    card("Time and money by kind of task", bars(categories.sort((a, b) => b.value - a.value))),
    card(
      field === "costUsd" ? "Most expensive runs" : "Longest runs",
      bars(
        dearest.map((row) => ({
          label: title(row),
          value: row[field] ?? 0,
          text: spent([row]),
          link: href(`run/${row.id}/overview`),
        })),
      ),
    ),
  ];
}

/** @type {(summary: Summary) => HTMLElement} */
function toolUse({ insights, runs }) {
  const tools = Object.entries(insights.tools)
    .sort((a, b) => b[1] - a[1])
    .slice(0, TOP);
  const items = tools.map(([tool, calls]) => ({
    label: tool,
    value: calls,
    text: `${count(calls, "call")} in ${count(runs.filter((row) => row.tools.includes(tool)).length, "run")}`,
    link: href("runs", { tool }),
  }));
  return card("Tool use", items.length > 0 ? bars(items) : h("p.muted", {}, "No tool has been called."));
}

/** @type {(summary: Summary) => HTMLElement} */
function skills({ insights }) {
  const rows = insights.skills.map(({ name, version, runs, verified, checkpointsMet, checkpoints }) => ({
    key: `${name}@${version}`,
    cells: [
      h("a", { href: href("runs", { skill: `${name}@${version}` }) }, name),
      h("code", {}, version || "unknown"),
      runs,
      percent(verified / runs),
      checkpoints > 0 ? `${checkpointsMet} of ${checkpoints}` : "none set",
    ],
  }));
  const none = h("p.muted", {}, "No Skill has been used yet. A run with a finding offers one under Lessons.");
  return card(
    "Skill evidence",
    rows.length > 0 ? table(["Skill", "Version", "Runs", "Verified", "Checkpoints met"], rows) : none,
  );
}

/** @type {(summary: Summary) => HTMLElement} */
export function insightsView(summary) {
  const unclear = summary.runs.filter((row) => row.unclear).length;
  return h(
    "div.view",
    { "data-key": "insights" },
    h("h1", {}, "Insights"),
    figures(summary),
    summary.insights.leads.length > 0 && leads(summary),
    unclear > 0 &&
      h(
        "p.advice",
        {},
        "In ",
        h("a", { href: href("runs", { unclear: "yes" }) }, count(unclear, "run")),
        " the last check's exit status was hidden, as by a pipe, so it cannot count as a pass.",
      ),
    card("Outcomes over time", outcomesOverTime(summary.runs, summary.insights.outcomes)),
    h("div.columns", {}, bottlenecks(summary), spending(summary), toolUse(summary)),
    skills(summary),
    damage(summary),
  );
}

/** @type {(summary: Summary) => HTMLElement | false} */
function damage({ skipped }) {
  const rows = skipped.map(({ path, count: lines, lines: numbers }) => {
    const which = `${count(lines, "line")}, at line ${numbers.slice(0, TOP).join(", ")}${lines > TOP ? ", …" : ""}`;
    return h("p", { "data-key": path }, h("code", {}, path), `: ${numbers.length > 0 ? which : "it cannot be opened"}`);
  });
  return rows.length > 0 && card("Could not be read", rows);
}

/** @type {(summary: Summary) => HTMLElement} */
export const emptyView = (summary) =>
  h(
    "section.card.empty",
    {},
    h("h1", {}, summary.skipped.length > 0 ? "No run could be read" : "No runs yet"),
    damage(summary),
    h(
      "p",
      {},
      "Give Pi a task, or Claude Code or Codex, and it will appear here within seconds. This page keeps looking.",
    ),
    h("p.muted", {}, "To see sessions that are kept elsewhere, name their files or folders:"),
    h("pre", {}, "deckwatch dashboard path/to/sessions"),
  );
