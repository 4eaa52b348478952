// The entry point of every page that is a file.
import { Card, KEYS_HELP } from "lagloop/card.js";
import { groupBy, pageData, present } from "lagloop/data.js";
import { button, element, table, withWholeNumbers } from "lagloop/dom.js";
import { capitalised, listed } from "lagloop/format.js";
import { comparisonSections, sectionsOf } from "lagloop/sections.js";
import { verdictOf } from "lagloop/summary.js";
import { qualifiedName } from "lagloop/verdict.js";

const MOST_NAMED_IN_A_VERDICT = 6;

/** @param {string} code */
function codeBlock(code) {
  const text = element("pre", { tabindex: "0" }, code);
  const copy = button("Copy", "Copy the text below", () => {
    getSelection()?.selectAllChildren(text);
    // Where the browser refuses, the text is at least selected.
    navigator.clipboard?.writeText(code).catch(() => {});
  });
  return element("div", { class: "code" }, copy, text);
}

/** @param {NonNullable<Section["choice"]>} choice @param {Card[]} cards */
function chooser({ label = "Shown for", options, figuresAt }, cards) {
  const select = element("select", {}, ...options.map((text) => element("option", {}, text)));
  select.addEventListener("change", () =>
    figuresAt(select.selectedIndex).forEach((figure, i) => cards[i].update(figure)),
  );
  return element("label", {}, label, select);
}

/** @param {Section} section */
function sectionNode({ heading, text, rows = [], figures = [], choice, code = [] }) {
  if (!text && !rows.length && !figures.length) return undefined;
  const cards = figures.map((figure) => new Card(figure));
  return element(
    "section",
    {},
    element("h2", {}, heading),
    text && element("p", {}, text),
    rows.length > 0 && table(rows, heading),
    choice && chooser(choice, cards),
    cards.length > 0 && element("div", { class: "figures" }, ...cards.map(({ node }) => node)),
    ...code.map(codeBlock),
  );
}

/** One of several results, which is drawn when it is first opened. @param {Result} result */
function foldedNode(result) {
  const { text, tone, detail } = verdictOf(result);
  const label = element(
    "summary",
    { class: tone },
    element("b", {}, result.name),
    present([text, detail]).join(" "),
  );
  const node = element("details", {}, label);
  const fill = () => node.append(...present(sectionsOf(result).map(sectionNode)));
  node.addEventListener("toggle", fill, { once: true });
  return node;
}

/** @param {Result[]} results @returns {Verdict} */
function jointVerdict(results) {
  const groups = [
    ...groupBy(results, ({ summary, sweep, tuning }) =>
      sweep ? "swept" : tuning ? "tuned" : qualifiedName(summary),
    ),
  ];
  const clauses = groups.map(([word, group]) =>
    results.length > MOST_NAMED_IN_A_VERDICT
      ? `${word}: ${group.length} of ${results.length}`
      : `${word}: ${listed(group.map(({ name }) => name))}`,
  );
  return { text: `${clauses.map(capitalised).join(". ")}.`, tone: "plain" };
}

/** Folders of one name, and several results in one folder, get longer names. @param {Result[]} results */
function nameApart(results) {
  for (const group of groupBy(results, ({ name }) => name).values()) {
    const sharesFolder = group.every(({ folder }) => folder === group[0].folder);
    for (const result of group.length > 1 ? group : [])
      result.name = sharesFolder ? `${result.name} (${result.kind})` : result.folder;
  }
}

/** @param {Result[]} results */
function titleOf(results) {
  if (results.length > 1) return `${results.length} results`;
  const [{ kind, start, name }] = results;
  return `${kind} of ${start.name ?? name}`;
}

/** @param {Page} page */
function show({ title: givenTitle, version, verdict, results, sections }) {
  nameApart(results);
  const title = givenTitle || titleOf(results);
  const [only] = results.length === 1 ? results : [];
  const { text, tone, detail } = verdict ?? (only ? verdictOf(only) : jointVerdict(results));
  const description = only?.start.scenario?.description;
  const comparable = results.filter(({ sweep, tuning }) => !sweep && !tuning);
  const own = only ? sectionsOf(only) : comparable.length ? comparisonSections(comparable) : [];
  const folded = only ? [] : results.map(foldedNode);
  document.title = `${title} · lagloop`;
  document.body.append(
    element(
      "header",
      { class: tone },
      element("p", { class: "kicker" }, element("b", {}, "lagloop"), title),
      element("h1", {}, ...withWholeNumbers(text)),
      detail && element("p", { class: "detail" }, detail),
      description && element("p", {}, description),
    ),
    element(
      "main",
      {},
      ...[...own, ...sections].map(sectionNode),
      folded.length > 0 && element("section", {}, element("h2", {}, "One by one"), ...folded),
    ),
    element("footer", {}, `${KEYS_HELP} Made by lagloop ${version}.`),
  );
}

show(pageData());
