// A run's entries, drawn to scale.

/** @import { Details, Entry } from "./api.js" */
import { badge, dot, h } from "./dom.js";
import { duration } from "./format.js";

/**
 * A search without a match, or an aborted call, is nobody's mistake and is not drawn in red.
 * @type {(entry: Entry) => boolean}
 */
const isFault = ({ kind, reason, fingerprint }) => Boolean(reason) && (Boolean(fingerprint) || !kind.endsWith("call"));

/** @type {(entry: Entry) => HTMLElement | false} */
export const reasonOf = (entry) =>
  Boolean(entry.reason) && h(isFault(entry) ? "div.note.reason" : "div.note.reason.muted", {}, entry.reason);

/** @type {(entry: Entry) => string} */
function toneOf(entry) {
  const { kind, status, verdict, mutation } = entry;
  if (isFault(entry)) return "failed";
  if (status === "unanswered" || kind === "reply") return "unanswered";
  if (verdict === "passed") return "passed";
  return mutation === "certain" || kind === "correction" ? "warn" : "neutral";
}

/** @type {(entry: Entry) => HTMLElement[]} */
export const describe = ({ kind, name, input }) => [
  h("b", {}, kind === "nested-call" ? `↳ ${name}` : name),
  h(kind.endsWith("call") ? "code" : "span", {}, input),
];

/** @type {(entry: Entry) => (HTMLElement | false)[]} */
function notes(entry) {
  const { check, verdict, status, mutation, writes = [], input } = entry;
  const changed = mutation === "certain" && writes.length > 0 && writes[0] !== input;
  const badges = [
    Boolean(check) && badge(verdict ?? "unclear", `${check} ${verdict}`),
    status === "unanswered" && badge("unanswered"),
    mutation === "unknown" && badge("unclear", "may have changed files"),
    changed && h("span.muted", {}, `changed ${writes.join(", ")}`),
  ].filter(Boolean);
  return [reasonOf(entry), badges.length > 0 && h("div.note.row", {}, badges)];
}

/** @type {(details: Details, selected: string | undefined) => HTMLElement} */
export function timeline({ run, row }, selected) {
  const share = (/** @type {number} */ ms) => Math.min((100 * ms) / Math.max(row.durationMs, 1), 100);
  const steps = run.timeline.map((entry, at) => {
    const isSelected = String(at) === selected;
    const style = `left: min(${share(entry.offsetMs)}%, 100% - 3px); width: ${share(entry.durationMs)}%`;
    return h(
      "li.step",
      { "data-key": at, "aria-current": isSelected, tabindex: -1 },
      h("span.muted", {}, duration(entry.offsetMs)),
      // Choosing a step opens it, which takes a new element.
      h(
        "details",
        { "data-key": isSelected, open: isSelected },
        h("summary.clipped", {}, describe(entry)),
        Boolean(entry.preview) && h("code.muted", {}, entry.preview),
      ),
      h("span.track", {}, h("span.fill", { "data-tone": toneOf(entry), style })),
      h("span.muted", {}, entry.durationMs > 0 && duration(entry.durationMs)),
      notes(entry),
    );
  });
  const key = Object.entries({ neutral: "Call", warn: "Change", passed: "Passed check", failed: "Failure" });
  return h(
    "section.card",
    { "data-key": "timeline" },
    h(
      "div.row.muted",
      {},
      key.map(([tone, text]) => h("span.row", {}, dot(tone), text)),
      h("span", {}, "· Gaps are the model's time"),
    ),
    h(
      "ol",
      {},
      h(
        "li.step",
        { "aria-hidden": true },
        h(
          "span.axis",
          {},
          [0, 0.5, 1].map((part) => h("span", {}, part === 0 ? "0" : duration(part * row.durationMs))),
        ),
      ),
      steps,
    ),
  );
}
