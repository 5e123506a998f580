// The runs behind an aggregate, as a table.

/** @import { Row, Summary } from "./api.js" */
/** @import { Route } from "./route.js" */
import { badge, h, table } from "./dom.js";
import { count, duration, moment, money, title, words } from "./format.js";
import { activeFilters, runHref, withQuery } from "./route.js";

/** @type {Record<string, "startedAtMs" | "durationMs" | "calls" | "costUsd">} */
const ORDERS = { Newest: "startedAtMs", Longest: "durationMs", "Most calls": "calls", "Most expensive": "costUsd" };

/** @type {(summary: Summary, rows: Row[], route: Route, limit: number) => HTMLElement} */
export function runsView({ insights }, rows, route, limit) {
  const order = Object.values(ORDERS).find((field) => field === route.query.sort) ?? "startedAtMs";
  const bottleneck = insights.bottlenecks.find(({ id }) => id === route.query.finding);
  const chips = activeFilters(route).map(([name, value]) => {
    const text = `${words(name)}: ${name === "from" || name === "to" ? moment(Number(value) || 0) : value}`;
    return h(
      "a.badge",
      { href: withQuery(route, { [name]: "" }), "data-tone": "neutral", "aria-label": `Remove the filter ${text}` },
      `${text} ×`,
    );
  });
  const orders = Object.entries(ORDERS).map(([label, field]) =>
    h("a", { href: withQuery(route, { sort: field }), "aria-current": field === order }, label),
  );
  const body = rows
    .toSorted((a, b) => (b[order] ?? -1) - (a[order] ?? -1))
    .slice(0, limit)
    .map((row) => ({
      key: row.id,
      cells: [
        h(
          "div.clipped",
          {},
          h("a", { href: runHref(route, row.id, bottleneck ? "findings" : "overview") }, title(row)),
        ),
        badge(row.outcome),
        moment(row.startedAtMs),
        duration(row.durationMs),
        row.calls,
        money(row.costUsd),
        row.findings.length || "",
      ],
    }));
  return h(
    "div.view",
    { "data-key": "runs" },
    h("h1", {}, bottleneck ? `${bottleneck.title}: ${count(rows.length, "run")}` : count(rows.length, "run")),
    bottleneck?.advice && h("p.advice", {}, bottleneck.advice),
    h("div.row.spread", {}, h("nav.tabs", { "aria-label": "Order" }, orders), h("div.row", {}, chips)),
    h(
      "section.card",
      {},
      rows.length > 0
        ? table(["Prompt", "Outcome", "Started", "Time", "Calls", "Cost", "Findings"], body)
        : h("p.muted", {}, "No run matches these filters."),
      rows.length > limit && h("button.more", { type: "button", "data-action": "more" }, "Show more"),
    ),
  );
}
