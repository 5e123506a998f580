// The runs by session, with search and filters.

/** @import { Row, Summary } from "./api.js" */
/** @import { Route } from "./route.js" */
import { dot, h } from "./dom.js";
import { agentName, count, duration, folderName, position, shortId, title, words } from "./format.js";
import { activeFilters, OUTCOMES, runHref, withQuery } from "./route.js";

const NEIGHBOURS = 20;

/** @type {(route: Route, name: string, label: string, options: string[][]) => HTMLElement} */
const select = (route, name, label, options) =>
  h(
    "select",
    { name, "aria-label": words(name), "data-key": name, "data-value": route.query[name] ?? "" },
    [["", label], ...options].map(([value, text]) =>
      h("option", { value, "data-key": value, selected: value === route.query[name] }, text),
    ),
  );

/** @type {(row: Row, route: Route) => HTMLElement} */
const entry = (row, route) =>
  h(
    "a.entry",
    {
      href: runHref(route, row.id, route.view === "run" ? route.tab : "overview"),
      "data-key": row.id,
      "aria-current": row.id === route.id,
    },
    h("span.clipped", {}, title(row)),
    h(
      "small",
      {},
      dot(row.outcome),
      `${position(row)} · ${row.outcome} · ${duration(row.durationMs)}`,
      row.findings.length > 0 && h("span.flag", {}, count(row.findings.length, "finding")),
    ),
  );

/**
 * The first `limit` rows and, wherever it is, the open run with those around it.
 * @type {(rows: Row[], route: Route, limit: number) => Row[]}
 */
function listed(rows, route, limit) {
  const open = rows.findIndex((row) => row.id === route.id);
  return rows.filter((_, at) => at < limit || (open >= 0 && Math.abs(at - open) <= NEIGHBOURS));
}

/** @type {(summary: Summary, rows: Row[], route: Route, limit: number) => HTMLElement[]} */
export function sidebar({ insights, runs }, rows, route, limit) {
  const search = route.query.search ?? "";
  const cleared = Object.fromEntries(activeFilters(route).map(([name]) => [name, ""]));
  const isFiltered = Object.keys(cleared).length > 0;
  const filters = h(
    "div.filters",
    { role: "search" },
    h("input", {
      type: "search",
      name: "search",
      placeholder: "Search runs  ( / )",
      "aria-label": "Search runs",
      value: search,
      "data-value": search,
    }),
    select(
      route,
      "outcome",
      "Any outcome",
      OUTCOMES.map((outcome) => [outcome, words(outcome)]),
    ),
    select(
      route,
      "finding",
      "Any finding",
      insights.bottlenecks.map(({ id, title: text }) => [id, text]),
    ),
    (Object.keys(insights.agents).length > 1 || route.query.agent) &&
      select(
        route,
        "agent",
        "Any agent",
        Object.keys(insights.agents).map((agent) => [agent, agentName(agent)]),
      ),
    h(
      "p.muted",
      {},
      isFiltered ? `${rows.length} of ${count(runs.length, "run")}` : count(runs.length, "run"),
      isFiltered
        ? h("a", { href: withQuery(route, cleared) }, "Clear filters")
        : h("span", {}, "j and k step through them"),
    ),
  );
  const sessions = [...Map.groupBy(listed(rows, route, limit), (row) => row.session)].map(([session, group]) =>
    h(
      "section.session",
      { "data-key": session },
      h(
        "h2.clipped",
        {},
        `${folderName(group[0]?.project ?? "")} · ${agentName(group[0]?.agent ?? "")} ${shortId(session)}`,
      ),
      group.map((row) => entry(row, route)),
    ),
  );
  return [
    filters,
    ...sessions,
    ...(rows.length > limit ? [h("button.more", { type: "button", "data-action": "more" }, "Show more")] : []),
  ];
}
