// The page's state: loading, refreshing, and what the reader does.

/** @import { Details, Summary } from "./api.js" */
import { connection, createSkill, fetchRun, fetchSummary } from "./api.js";
import { h, patch } from "./dom.js";
import { title } from "./format.js";
import { emptyView, insightsView } from "./insights.js";
import { arrive, keepingPlace, leave } from "./place.js";
import { currentRoute, filtered, href, withQuery } from "./route.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { sidebar } from "./sidebar.js";

const REFRESH_MS = 5000;
/** A run that loads sooner is drawn without a "Loading" before it. */
const GRACE_MS = 300;
const PAGE_ROWS = 200;

/** @type {Summary | undefined} */
let summary;
/** @type {Details | undefined} */
let details;
let limit = PAGE_ROWS;
/**
 * What each press of Generate did, by run and lesson.
 * @type {Map<string, string>}
 */
const results = new Map();

/** @type {(id: string) => HTMLElement} */
const part = (id) => document.getElementById(id) ?? document.body;

/** The address whose view is on show. A new one is drawn only when its data has had a moment to come. */
let route = currentRoute();

function render() {
  keepingPlace(draw);
}

/** @type {(known: Summary) => HTMLElement} */
function missingRun(known) {
  const exists = known.runs.some((row) => row.id === route.id);
  const heading = !exists ? "There is no such run" : connection.problem ? "This run is not loaded" : "Loading…";
  return h(
    "section.card.empty",
    {},
    h("h1", {}, heading),
    exists && h("p", {}, connection.problem),
    h("a", { href: href("runs") }, "See all runs"),
  );
}

/** New runs must not push the one in focus off the end of a list. */
function keepFocusListed() {
  const row = document.activeElement?.closest("a.entry, tbody tr");
  const list = row?.closest("#sidebar, tbody")?.querySelectorAll("a.entry, tr") ?? [];
  if (row && [...list].indexOf(row) > limit - PAGE_ROWS / 2) limit += PAGE_ROWS;
}

function draw() {
  part("connection").textContent = connection.problem;
  if (!summary) return;
  const rows = filtered(summary.runs, route);
  const shown = route.view === "run" && details?.row.id === route.id ? details : undefined;
  document.body.dataset.view = route.view;
  document.title = `${shown ? title(shown.row) : route.view === "insights" ? "Insights" : "Runs"} · Deckwatch`;
  const link = (/** @type {string} */ view, /** @type {string} */ text) =>
    h("a", { href: href(view), "aria-current": route.view === view && "page" }, text);
  patch(part("views"), [h("div.tabs", {}, link("insights", "Insights"), link("runs", "Runs"))]);
  patch(part("sidebar"), summary.runs.length > 0 ? sidebar(summary, rows, route, limit) : []);

  if (summary.runs.length === 0) patch(part("main"), [emptyView(summary)]);
  else if (route.view === "insights") patch(part("main"), [insightsView(summary)]);
  else if (route.view === "runs") patch(part("main"), [runsView(summary, rows, route, limit)]);
  else if (shown) patch(part("main"), [runView(shown, route, results)]);
  else patch(part("main"), [missingRun(summary)]);
}

/** @type {(again: boolean) => Promise<void>} */
async function loadRun(again) {
  const { view, id } = currentRoute();
  if (view !== "run" || (details?.row.id === id && !again) || !summary?.runs.some((row) => row.id === id)) return;
  const loaded = await fetchRun(id);
  // The reader may have moved on meanwhile.
  if (loaded && currentRoute().id === id) details = loaded;
}

async function refresh() {
  const [known, shown] = [summary, details];
  summary = await fetchSummary(known);
  await loadRun(summary !== known);
  if (summary !== known || details !== shown) {
    keepFocusListed();
    render();
    if (!known) settle();
  }
  setTimeout(refresh, REFRESH_MS);
}

function settle() {
  if (!arrive()) revealSelection();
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
  leave();
  const loading = loadRun(false).then(() => true);
  const isLoaded = await Promise.race([loading, new Promise((done) => setTimeout(done, GRACE_MS))]);
  const show = () => {
    if (location.hash !== hash) return;
    route = currentRoute();
    draw();
    if (document.activeElement === document.body) part("main").focus({ preventScroll: true });
    settle();
  };
  show();
  if (!isLoaded && (await loading)) show();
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
  async generate({ dataset: { name = "", version = "" } }) {
    const { id } = route;
    const say = (/** @type {string} */ text) => {
      results.set(`${id} ${name}`, text);
      render();
    };
    say("Waiting for the server…");
    say(await createSkill(id, name, version));
    await loadRun(true);
    render();
  },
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
  history.replaceState(history.state, "", withQuery(currentRoute(), { [target.name]: target.value }));
  route = currentRoute();
  draw();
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

connection.onChange = render;
addEventListener("hashchange", navigated);
const theme = localStorage.getItem("theme");
if (theme) document.documentElement.dataset.theme = theme;
refresh();
