/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string | false | undefined)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) if (child) node.append(child);
  return node;
}

/** Text in which no line breaks inside a number such as 1e-05. @param {string} text */
export function withWholeNumbers(text) {
  return text
    .split(/(\de-\d+)/)
    .map((part, i) => (i % 2 ? element("span", { class: "whole" }, part) : part));
}

/** @param {string} text @param {string} label for a screen reader @param {() => unknown} act */
export function button(text, label, act) {
  const node = element("button", { type: "button", "aria-label": label }, text);
  node.addEventListener("click", act);
  return node;
}

/** @param {string} name @param {string} text @param {string} type */
export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

/** The first row is the heading. @param {Row[]} rows @param {string} label */
export function table([heading, ...rows], label) {
  /** @param {Row} row */
  const line = ({ cells, tone = "plain" }) =>
    element("tr", { class: tone }, ...cells.map((cell) => element("td", {}, cell)));
  const names = heading.cells.map((cell) => element("th", { scope: "col" }, cell));
  return element(
    "div",
    { class: "table", tabindex: "0", role: "group", "aria-label": label },
    element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...names)),
      element("tbody", {}, ...rows.map(line)),
    ),
  );
}
