// Charts made of links, so that every mark leads to its runs, also from the keyboard.

/** @import { Row } from "./api.js" */
import { dot, h } from "./dom.js";
import { count, moment, words } from "./format.js";
import { href, OUTCOMES } from "./route.js";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const PERIODS = [MINUTE, 5 * MINUTE, 15 * MINUTE, 60 * MINUTE, 360 * MINUTE, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const MAX_COLUMNS = 32;

/** @type {(items: {label: string, value: number, text: string, link: string}[], tone?: string) => HTMLElement} */
export function bars(items, tone = "neutral") {
  const most = Math.max(...items.map(({ value }) => value), Number.MIN_VALUE);
  const bar = items.map(({ label, value, text, link }) =>
    h(
      "a.bar",
      { href: link, "data-key": link, title: label },
      h("span.clipped", {}, label),
      h("span.muted", {}, text),
      h("span.track", {}, h("span.fill", { "data-tone": tone, style: `width: ${(100 * value) / most}%` })),
    ),
  );
  return h("div", {}, bar);
}

/**
 * Stacked columns for up to 32 equal periods, aligned with the local day.
 * @type {(rows: Row[], outcomes: Record<string, number>) => HTMLElement[]}
 */
export function outcomesOverTime(rows, outcomes) {
  const [last, first] = [rows[0]?.startedAtMs ?? 0, rows.at(-1)?.startedAtMs ?? 0];
  const period =
    PERIODS.find((length) => (last - first) / length < MAX_COLUMNS - 1) ?? (last - first) / (MAX_COLUMNS - 2);
  const midnight = new Date(first).setHours(0, 0, 0, 0);
  const aligned = first - ((first - midnight) % period);
  const needed = Math.floor((last - aligned) / period) + 1;
  // A few runs should not look like a wall, so empty periods go before them.
  const length = Math.max(needed, 12);
  const start = aligned - (length - needed) * period;
  const groups = Map.groupBy(rows, (row) => Math.floor((row.startedAtMs - start) / period));
  const tallest = Math.max(...[...groups.values()].map((group) => group.length));
  const label = (/** @type {number} */ ms) =>
    period >= DAY ? new Date(ms).toLocaleDateString(undefined, { dateStyle: "medium" }) : moment(ms);

  const columns = Array.from({ length }, (_, at) => {
    const [from, group] = [start + at * period, groups.get(at)];
    if (!group) return h("span.column");
    const parts = OUTCOMES.map((outcome) => ({
      outcome,
      runs: group.filter((row) => row.outcome === outcome).length,
    })).filter(({ runs }) => runs > 0);
    const text = `${label(from)}: ${parts.map(({ outcome, runs }) => `${runs} ${outcome}`).join(", ")}`;
    const attributes = {
      href: href("runs", { from, to: from + period }),
      title: text,
      "aria-label": text,
      style: `height: ${(100 * group.length) / tallest}%`,
    };
    return h(
      "a.column",
      attributes,
      parts.map(({ outcome, runs }) => h("span", { "data-tone": outcome, style: `flex: ${runs}` })),
      h("b", {}, group.length),
    );
  });
  const legend = OUTCOMES.map((outcome) =>
    h(
      "a",
      { href: href("runs", { outcome }), title: count(outcomes[outcome] ?? 0, "run") },
      dot(outcome),
      `${words(outcome)} ${outcomes[outcome] ?? 0}`,
    ),
  );
  return [
    h("div.row.legend", {}, legend),
    h("div.plot", {}, columns),
    h("div.axis", {}, h("span", {}, label(start)), h("span", {}, label(last))),
  ];
}
