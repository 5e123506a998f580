// Building elements without ever parsing markup, and updating them in place.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * `tag` may carry classes, as in "a.card.figure". Strings become text.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  const [name = "div", ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) setAttribute(element, key, String(value));
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** @type {(element: HTMLElement, name: string, value: string) => void} */
function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @type {(node: Node) => string} */
const keyOf = (node) => `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? node.className) : ""}`;

/**
 * Makes `parent` hold `wanted`, reusing the nodes that it has, so that focus, selection and scroll stay.
 * @type {(parent: HTMLElement, wanted: Node[]) => void}
 */
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map((node) => {
    const existing = spare.get(keyOf(node))?.shift();
    if (existing) update(existing, node);
    return existing ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(existing: Node, wanted: Node) => void} */
function update(existing, wanted) {
  if (!(existing instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (existing.nodeValue !== wanted.nodeValue) existing.nodeValue = wanted.nodeValue;
    return;
  }
  // Whether a preview is open is the reader's choice.
  wanted.toggleAttribute("open", existing.hasAttribute("open"));
  const dropped = existing.getAttributeNames().filter((name) => !wanted.hasAttribute(name));
  for (const name of dropped) existing.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (existing.getAttribute(name) !== value) setAttribute(existing, name, value);
  }
  patch(existing, [...wanted.childNodes]);
  const isField = existing instanceof HTMLInputElement || existing instanceof HTMLSelectElement;
  if (isField && existing.value !== wanted.dataset.value) existing.value = wanted.dataset.value ?? "";
}

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const card = (title, ...children) => h("section.card", { "data-key": title }, h("h2", {}, title), ...children);

/** @type {(tone: string) => HTMLElement} */
export const dot = (tone) => h("span.dot", { "data-tone": tone });

/** @type {(tone: string, text?: string) => HTMLElement} */
export const badge = (tone, text = tone) => h("span.badge", { "data-tone": tone }, dot(tone), text);

/** @type {(label: string, value: string, note: string, href: string) => HTMLElement} */
export const figure = (label, value, note, href) =>
  h(
    "a.card.figure",
    { href, "data-key": label },
    h("span.muted", {}, label),
    h("strong", {}, value),
    h("small", {}, note),
  );

/**
 * The column at `wide` takes the spare width.
 * @type {(headings: string[], rows: {key: string, cells: (Child | Child[])[]}[], wide?: number) => HTMLElement}
 */
export function table(headings, rows, wide = 0) {
  const body = rows.map(({ key, cells }) =>
    h(
      "tr",
      { "data-key": key },
      cells.map((cell, at) => h(at === wide ? "td.wide" : "td.tight", {}, cell)),
    ),
  );
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th.tight", { scope: "col" }, heading)),
  );
  return h("div.scrolls", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}
