// Numbers and times for people.

/** @type {(ms: number) => string} */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {(usd: number | null) => string} */
export function money(usd) {
  if (usd === null) return "unknown";
  return usd > 0 && usd < 0.005 ? "< $0.01" : dollars.format(usd);
}

/** @type {Record<string, string>} */
const AGENTS = { pi: "Pi", claude: "Claude Code", codex: "Codex" };

/** @type {(agent: string) => string} */
export const agentName = (agent) => AGENTS[agent] ?? "Another agent";

/** @type {(ms: number) => string} */
export const moment = (ms) => dates.format(ms);

/** @type {(share: number) => string} */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(id: string) => string} */
export const words = (id) => id.charAt(0).toUpperCase() + id.slice(1).replaceAll("-", " ");

/** @type {(path: string) => string} */
export const folderName = (path) => path.split("/").findLast(Boolean) ?? "no project";

/** @type {(row: import("./api.js").Row) => string} */
export const position = (row) => `Run ${row.position[0]}/${row.position[1]}`;

/** @type {(row: import("./api.js").Row) => string} */
export const title = (row) => row.prompt || "(no prompt)";

/** Pi's ids begin with the time, so their ends tell them apart.
 * @type {(id: string) => string} */
export const shortId = (id) => (id.length > 24 ? id.slice(-8) : id);
