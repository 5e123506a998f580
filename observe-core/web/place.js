// Keeping the reader's place: through a change of the data, and through Back and Forward.

/** @type {() => HTMLElement[]} */
const panes = () => ["main", "sidebar"].flatMap((id) => document.getElementById(id) ?? []);

/**
 * What the reader is looking at in `pane`: the focus if that is in sight, else the first things in sight.
 * @type {(pane: HTMLElement) => Element[]}
 */
function anchorsOf(pane) {
  if (pane.scrollTop === 0) return [];
  const { top, bottom } = pane.getBoundingClientRect();
  const isInSight = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    return box.top >= top && box.top < bottom && !element.closest(".filters");
  };
  const focus = document.activeElement;
  const focused = focus && focus !== pane && pane.contains(focus) && isInSight(focus) ? [focus] : [];
  const first = [...pane.querySelectorAll("[data-key]")].find(isInSight);
  return first ? [...focused, first] : focused;
}

/**
 * Makes `change`, after which the same thing is at the same height and has the focus.
 * @type {(change: () => void) => void}
 */
export function keepingPlace(change) {
  const focus = document.activeElement;
  const before = panes().map((pane) => ({
    pane,
    anchors: anchorsOf(pane).map((element) => ({ element, top: element.getBoundingClientRect().top })),
  }));
  change();
  // An element that is moved loses the focus.
  if (focus instanceof HTMLElement && focus.isConnected && focus !== document.activeElement) {
    focus.focus({ preventScroll: true });
  }
  for (const { pane, anchors } of before) {
    const anchor = anchors.find(({ element }) => element.isConnected);
    if (anchor) pane.scrollTop += anchor.element.getBoundingClientRect().top - anchor.top;
  }
}

/** @type {Map<number, number[]>} */
const scrolls = new Map();
/** The entry of the browser's history that is on show. */
let shown = 0;

/** Call it before another entry of the history is drawn. */
export function leave() {
  if (shown)
    scrolls.set(
      shown,
      panes().map((pane) => pane.scrollTop),
    );
  shown = 0;
}

/**
 * Call it once that is drawn. It says whether the reader has been here before, and is back in the same place.
 * @type {() => boolean}
 */
export function arrive() {
  shown = history.state?.entry ?? Math.random();
  history.replaceState({ entry: shown }, "");
  const tops = scrolls.get(shown);
  for (const [at, pane] of panes().entries()) {
    if (tops || pane.id === "main") pane.scrollTop = tops?.[at] ?? 0;
  }
  return tops !== undefined;
}
