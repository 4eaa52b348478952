import { present } from "lagloop/data.js";

const LONG_TABLE = 40; // rows, past which it scrolls by itself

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

/**
 * lagloop's own words. What is between backticks is code, and no line breaks inside a number such
 * as 1e-05.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/(`[^`\n]+`|\de-\d+)/).map((part, i) => {
    if (i % 2 === 0) return part;
    return part.startsWith("`")
      ? element("code", {}, part.slice(1, -1))
      : element("span", { class: "whole" }, part);
  });
}

/** @param {string | undefined} colour */
export function swatch(colour) {
  return colour && element("i", { class: "swatch", style: `background: ${colour}` });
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

/** The first row is the heading. @param {Section} section */
export function table({ rows: [heading, ...rows] = [], heading: label, isVerbatim }) {
  /** @param {Row} row */
  const line = ({ cells, tone, colour }) =>
    element(
      "tr",
      tone ? { class: tone } : {},
      ...cells.map((cell, i) =>
        element("td", {}, i === 0 && swatch(colour), ...(isVerbatim ? [cell] : prose(cell))),
      ),
    );
  const isJudged = rows.some(({ tone }) => tone);
  const names = heading.cells.map((cell) => element("th", { scope: "col" }, cell));
  return element(
    "div",
    {
      class: present(["table", isJudged && "judged", rows.length > LONG_TABLE && "long"]).join(" "),
      tabindex: "0",
      role: "group",
      "aria-label": label,
    },
    element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...names)),
      element("tbody", {}, ...rows.map(line)),
    ),
  );
}
