// Each view's URL: #/insights, #/runs or #/run/<id>/<tab>, with the filters as its query.

/** @import { Row } from "./api.js" */
/** @typedef {{view: string, id: string, tab: string, query: Record<string, string>}} Route */

export const OUTCOMES = ["verified", "completed", "failed", "aborted", "running"];

/** @type {Record<string, (row: Row, value: string) => boolean>} */
const FILTERS = {
  search: (row, text) =>
    `${row.prompt} ${row.id} ${row.session} ${row.project}`.toLowerCase().includes(text.trim().toLowerCase()),
  outcome: (row, outcome) => row.outcome === outcome,
  agent: (row, agent) => row.agent === agent,
  finding: (row, id) => row.findings.includes(id),
  category: (row, category) => row.taskType === category,
  tool: (row, tool) => row.tools.includes(tool),
  skill: (row, skill) => row.skills.includes(skill),
  project: (row, project) => row.project === project,
  session: (row, session) => row.session === session,
  corrected: (row) => row.corrected,
  unclear: (row) => row.unclear,
  from: (row, ms) => row.startedAtMs >= Number(ms),
  to: (row, ms) => row.startedAtMs < Number(ms),
};

/** @type {() => Route} */
export function currentRoute() {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [view = "", id = "", tab = "overview"] = path.split("/");
  return {
    view: ["runs", "run"].includes(view) ? view : "insights",
    id,
    tab,
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** @type {(path: string, query?: Record<string, string | number | undefined>) => string} */
export function href(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value || value === 0 ? [[name, String(value)]] : []));
  return `#/${path}${pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/**
 * A run's view, with the sidebar's filters kept.
 * @type {(route: Route, id: string, tab?: string, entry?: number) => string}
 */
export const runHref = (route, id, tab = "overview", entry = undefined) =>
  href(`run/${id}/${tab}`, { ...route.query, entry });

/** @type {(route: Route, changes: Record<string, string>) => string} */
export const withQuery = ({ view, id, tab, query }, changes) =>
  href(view === "run" ? `run/${id}/${tab}` : view, { ...query, ...changes });

/** @type {(route: Route) => [string, string][]} */
export const activeFilters = ({ query }) => Object.entries(query).filter(([name]) => Object.hasOwn(FILTERS, name));

/** @type {(rows: Row[], route: Route) => Row[]} */
export function filtered(rows, route) {
  const filters = activeFilters(route);
  return rows.filter((row) => filters.every(([name, value]) => FILTERS[name]?.(row, value)));
}
