// The page's state: loading, refreshing, and what the reader does.

/** @import { Details, Summary } from "./api.js" */
import { createSkill, fetchRun, fetchSummary } from "./api.js";
import { h, patch } from "./dom.js";
import { title } from "./format.js";
import { emptyView, insightsView } from "./insights.js";
import { currentRoute, filtered, href, withQuery } from "./route.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { sidebar } from "./sidebar.js";

const REFRESH_MS = 5000;
const PAGE_ROWS = 200;

/** @type {Summary | undefined} */
let summary;
/** @type {Details | undefined} */
let details;
let limit = PAGE_ROWS;
/** @type {Map<string, string>} */
const results = new Map();

/** @type {(id: string) => HTMLElement} */
const part = (id) => document.getElementById(id) ?? document.body;

function render() {
  if (!summary) return;
  const route = currentRoute();
  const rows = filtered(summary.runs, route);
  const shown = route.view === "run" && details?.row.id === route.id ? details : undefined;
  document.body.dataset.view = route.view;
  document.title = `${shown ? title(shown.row) : route.view === "insights" ? "Insights" : "Runs"} · Deckwatch`;
  const link = (/** @type {string} */ view, /** @type {string} */ text) =>
    h("a", { href: href(view), "aria-current": route.view === view && "page" }, text);
  patch(part("views"), [h("div.tabs", {}, link("insights", "Insights"), link("runs", "Runs"))]);
  patch(part("sidebar"), summary.runs.length > 0 ? sidebar(summary, rows, route, limit) : []);

  if (summary.runs.length === 0) patch(part("main"), [emptyView()]);
  else if (route.view === "insights") patch(part("main"), [insightsView(summary)]);
  else if (route.view === "runs") patch(part("main"), [runsView(summary, rows, route, limit)]);
  else if (shown) patch(part("main"), [runView(shown, route, results)]);
  else
    patch(part("main"), [
      h("section.card.empty", {}, h("h1", {}, "There is no such run"), h("a", { href: href("runs") }, "See all runs")),
    ]);
}

/** @type {(again: boolean) => Promise<void>} */
async function loadRun(again) {
  const { view, id } = currentRoute();
  if (view !== "run" || (details?.row.id === id && !again) || !summary?.runs.some((row) => row.id === id)) return;
  const loaded = await fetchRun(id);
  // The reader may have moved on meanwhile.
  if (currentRoute().id === id) details = loaded;
}

/** @type {(work: () => Promise<void>) => Promise<void>} */
async function connected(work) {
  try {
    await work();
    part("connection").textContent = "";
  } catch {
    part("connection").textContent = "The server has stopped; showing what was loaded.";
  }
}

async function refresh() {
  await connected(async () => {
    const known = summary;
    summary = await fetchSummary(known);
    if (summary === known) return;
    await loadRun(true);
    render();
    if (!known) revealSelection();
  });
  setTimeout(refresh, REFRESH_MS);
}

function revealSelection() {
  const step = part("main").querySelector(".step[aria-current]");
  if (step instanceof HTMLElement) {
    step.scrollIntoView({ block: "center" });
    step.focus({ preventScroll: true });
  }
  part("sidebar").querySelector(".entry[aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function navigated() {
  const hash = location.hash;
  await connected(() => loadRun(false));
  if (location.hash !== hash) return;
  render();
  part("main").scrollTop = 0;
  if (document.activeElement === document.body) part("main").focus();
  revealSelection();
}

/** @type {Record<string, (button: HTMLElement) => void>} */
const ACTIONS = {
  skip: () => part("main").focus(),
  more() {
    limit += PAGE_ROWS;
    render();
  },
  theme() {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", dataset.theme);
  },
  generate: ({ dataset: { number = "" } }) =>
    connected(async () => {
      const { id } = currentRoute();
      results.set(`${id} ${number}`, await createSkill(id, number));
      await loadRun(true);
      render();
    }),
};

/** @type {(by: number) => void} */
function stepThroughRuns(by) {
  const entries = [...part("sidebar").querySelectorAll("a.entry")];
  const next = entries[Math.max(entries.findIndex((entry) => entry.hasAttribute("aria-current")) + by, 0)];
  if (next instanceof HTMLElement) next.click();
}

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.action) ACTIONS[target.dataset.action]?.(target);
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
  history.replaceState(null, "", withQuery(currentRoute(), { [target.name]: target.value }));
  render();
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") stepThroughRuns(event.key === "j" ? 1 : -1);
  if (event.key === "/") {
    event.preventDefault();
    part("sidebar").querySelector("input")?.focus();
  }
});

addEventListener("hashchange", navigated);
const theme = localStorage.getItem("theme");
if (theme) document.documentElement.dataset.theme = theme;
refresh();
