// Results in words and tables.
import { isKnown, present, rolesOf } from "lagloop/data.js";
import { counted, duration, figureOf, number, signed } from "lagloop/format.js";
import { sweepVerdict } from "lagloop/sweep_figures.js";
import { describeWindows } from "lagloop/theory_figures.js";

/** @param {Json | undefined} summary @returns {Tone} */
export function toneOf(summary) {
  if (hasDiverged(summary) || summary?.stable === false) return "bad";
  return summary?.stable ? "good" : "plain";
}

/** @param {Json | undefined} summary */
function hasDiverged(summary) {
  return (
    summary?.outcome === "diverged" ||
    summary?.diverged > 0 ||
    summary?.mean_square_stable === false
  );
}

/** @param {Json | undefined} summary */
export function stabilityOf(summary) {
  if (summary?.outcome === "diverged") return "diverged";
  if (summary?.stable && hasDiverged(summary)) return "stable only near the root or in the mean";
  return summary?.stable ? "stable" : summary?.stable === false ? "unstable" : "no verdict";
}

/** "an error halves every 403 steps" @param {number} growth */
export function describeGrowth(growth) {
  const steps = Math.LN2 / Math.abs(growth);
  const rounded = steps < 10 ? Number(steps.toPrecision(2)) : Math.round(steps);
  return `an error ${growth < 0 ? "halves" : "doubles"} every ${counted(rounded, "step")}`;
}

/** @param {Json} summary */
function describeOutcome(summary) {
  const { outcome, steps, diverged, paths, stable, mean_square, noise_floor } = summary;
  if (outcome === "diverged") return `the run diverged at step ${number(steps)}`;
  if (outcome === "interrupted") return `the run was interrupted at step ${number(steps)}`;
  if (outcome === "failed") return `the run failed at step ${number(steps)}`;
  if (diverged) return `${number(diverged)} of ${counted(paths, "path")} diverged`;
  if (stable && summary.mean_square_stable === false) return "noise makes the mean square diverge";
  if (isKnown(noise_floor)) return `noise keeps it near ${number(Math.sqrt(noise_floor))}`;
  if (stable && isKnown(mean_square)) return `the rms error is ${number(Math.sqrt(mean_square))}`;
  return undefined;
}

/** @param {Partial<Result>} result @returns {Verdict} */
export function verdictOf(result) {
  const { summary, digest, sweep } = result;
  if (sweep) return sweepVerdict(result, sweep);
  if (!summary) {
    const text = `No verdict: the run has no end, and its last record is step ${number(digest?.n)}.`;
    return { text, tone: "plain" };
  }
  const { stable, growth, reasons } = summary;
  const tone = toneOf(summary);
  let word = stable ? "Stable" : stable === false ? "Unstable" : "No verdict";
  if (tone === "bad" && stable !== false) word = stable ? "Stable when linearised" : "Diverged";
  const rate = isKnown(growth)
    ? describeGrowth(growth)
    : stable == null
      ? (reasons?.stable ?? reasons?.growth)
      : `the growth has no number, since ${reasons?.growth}`;
  const joint = stable && tone === "bad" ? ", but " : ", and ";
  return { text: `${word}: ${present([rate, describeOutcome(summary)]).join(joint)}.`, tone };
}

/** A prediction's delay is one number, and the others' are statistics. */
export function delayOf(/** @type {Json | undefined} */ summary, /** @type {string} */ role) {
  const delay = summary?.[role]?.delay;
  return isKnown(delay)
    ? { min: delay, median: delay, mean: delay, max: delay }
    : (delay ?? undefined);
}

/** @param {Json | undefined} delay */
export function describeDelay(delay) {
  if (!delay) return "";
  const range = delay.min < delay.max ? ` (${number(delay.min)} to ${number(delay.max)})` : "";
  return number(delay.median) + range;
}

/** @param {Json | undefined} times */
function describeTimes(times) {
  return times ? `${duration(times.median)} (p99 ${duration(times.p99)})` : "";
}

/** @param {string} role @returns {[string, (summary: Json) => string][]} */
function evaluatorFacts(role) {
  /** @param {Json} summary */
  const delay = (summary) =>
    present([describeDelay(delayOf(summary, role)), summary[role]?.assumed]).join(": ");
  return [
    [`${role} delay in steps`, delay],
    [`${role} round trip`, (summary) => describeTimes(summary[role]?.rtt)],
  ];
}

/** @param {string} key @param {(value: number) => string} [show] */
function fact(key, show) {
  return (/** @type {Json} */ summary) => (key in summary ? figureOf(summary, key, show) : "");
}

/** What was measured beside what was predicted. @param {Result} result @returns {Row[]} */
export function factsOf({ kind, start, summary, theory: { prediction } }) {
  const columns = present([
    kind !== "prediction" && summary && { name: "measured", summary },
    prediction && { name: "predicted", summary: prediction },
  ]);
  /** @type {[string, (summary: Json) => string][]} */
  const facts = [
    ["verdict", stabilityOf],
    ["growth a step", fact("growth", signed)],
    ["mean square error, second half", fact("mean_square")],
    ["its standard error", fact("standard_error")],
    ["largest error, second half", fact("max_error")],
    ["noise floor (mean square)", fact("noise_floor")],
    ["loss", fact("loss")],
    ["accuracy", fact("accuracy")],
    ...rolesOf({ start, summary }).flatMap(evaluatorFacts),
    [`stable ${prediction?.varied} delays`, (one) => (one.varied ? describeWindows(one) : "")],
    ["α is stable up to", fact("max_alpha")],
    ["lateness of ticks", (one) => describeTimes(one.lateness)],
    ["steps", fact("steps")],
    ["time taken", fact("seconds", duration)],
    ["failure", (one) => one.failure ?? ""],
  ];
  const rows = facts
    .map(([label, show]) => ({ cells: [label, ...columns.map(({ summary }) => show(summary))] }))
    .filter(({ cells }) => cells.slice(1).some(Boolean));
  return rows.length ? [{ cells: ["figure", ...columns.map(({ name }) => name)] }, ...rows] : [];
}
