// A result's verdict as the result has it. Nothing here judges.
import { present } from "lagloop/data.js";
import { number } from "lagloop/format.js";

const OLDER_MEANING =
  "That release left the noise out of its verdict. Today, stable means stable in mean square: " +
  "the command at the end of this page computes it again.";

/** A result from 0.2.0 has only `stable`. @param {Json | undefined} summary @returns {string} */
export function verdictName(summary) {
  const { verdict, stable } = summary ?? {};
  return verdict ?? (stable ? "stable" : stable === false ? "unstable" : "no verdict");
}

/** @param {Json | undefined} summary */
export function isOutdated(summary) {
  return summary !== undefined && !("verdict" in summary);
}

/**
 * For a list or a table: the verdict's own sentence, with every qualification, up to its figures.
 * @param {Json | undefined} summary
 */
export function qualifiedName(summary) {
  const name = verdictName(summary);
  /** @type {string[]} */
  const lines = summary?.headline?.split("\n") ?? [];
  const sentence = lines.find((line) => line.toLowerCase().startsWith(name)) ?? name;
  const [qualification] = sentence.slice(name.length).split(/: |, as |\.$/);
  return present([
    name + qualification,
    isOutdated(summary) && " (older meaning)",
    summary?.stretches?.length > 1 && " in its last stretch",
    summary?.outcome === "failed" && " until it failed",
  ]).join("");
}

/** @param {string} name of a verdict @returns {Tone} */
export function toneOfName(name) {
  if (name === "stable") return "good";
  return name.startsWith("unstable") || name === "diverged" ? "bad" : "plain";
}

/** @param {Json | undefined} summary @returns {Tone} */
export function toneOf(summary) {
  if (summary?.outcome === "failed") return "bad";
  return isOutdated(summary) ? "plain" : toneOfName(verdictName(summary));
}

/** The first line leads. @param {(string | false | undefined)[]} parts @param {Tone} tone @returns {Verdict} */
export function fromLines(parts, tone) {
  const [text, ...rest] = present(parts).flatMap((part) => part.split("\n"));
  return { text, detail: rest.join("\n"), tone };
}

/** @param {Json} summary */
function describeOutcome({ outcome, steps, failure }) {
  if (!outcome || outcome === "finished") return undefined;
  const verb = outcome === "interrupted" ? "was interrupted" : outcome;
  return `The run ${verb} at step ${number(steps)}${failure ? `: ${failure}` : ""}.`;
}

/** @param {Json} summary */
function olderHeadline(summary) {
  const { stable, diverged, paths } = summary;
  return present([
    `An earlier lagloop ${stable == null ? "gave this no verdict" : `called this ${verdictName(summary)}`}` +
      (diverged ? `, and ${number(diverged)} of its ${number(paths)} paths diverged.` : "."),
    OLDER_MEANING,
  ]).join("\n");
}

/** @param {Json} summary @returns {Verdict} */
export function headlineOf(summary) {
  const refusal = summary.refusal && `A run or an ensemble would refuse ${summary.refusal}.`;
  const headline = summary.headline ?? olderHeadline(summary);
  const lines = [headline, describeOutcome(summary)];
  // A verdict on the steps before a failure is not the news.
  if (summary.outcome === "failed") lines.reverse();
  return fromLines([...lines, refusal], toneOf(summary));
}
