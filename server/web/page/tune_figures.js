// What a report says about `tune`.
import { isKnown, present } from "lagloop/data.js";
import { capitalised, counted, duration, figureOf, listed, number } from "lagloop/format.js";
import { BLUE, VERMILION } from "lagloop/palette.js";
import { STEPS, thinningNote } from "lagloop/run_figures.js";
import { fromLines, toneOfName, verdictName } from "lagloop/verdict.js";

/** @type {Record<string, string>} */
const OBJECTIVES = {
  mean_square: "mean square",
  noise_floor: "noise floor",
  growth: "mean-square growth",
  loss: "loss",
};

/** @param {Tuning} tuning @returns {Verdict} */
export function tuningVerdict({ result }) {
  return fromLines([result.headline], result.best ? toneOfName(verdictName(result)) : "bad");
}

/** @param {Json} key @param {unknown} value */
function shown({ kind }, value) {
  if (!isKnown(value)) return "";
  return kind === "duration" ? duration(value) : number(value);
}

/** @param {Json} key @param {number[] | undefined} ends @param {boolean[]} isOpen */
function span(key, ends, isOpen = []) {
  const end = (/** @type {number} */ i, /** @type {string} */ more) =>
    shown(key, ends?.[i]) + (isOpen[i] ? more : "");
  return ends ? `${end(0, " or less")} to ${end(1, " or more")}` : "";
}

/** @param {Json} result @returns {Section} */
function settingSection(result) {
  const { free, robust = {}, best, margins, margins_open: open, on_bound: bounds = {} } = result;
  const rows = Object.entries(free).map(([name, key]) => ({
    cells: [
      name,
      span(key, key.range),
      shown(key, key.before),
      shown(key, best?.[name]),
      span(key, margins?.[name], open?.[name]),
    ],
  }));
  const text = present([
    Object.keys(bounds).length > 0 &&
      `The best is on a bound of ${listed(Object.keys(bounds))}: a wider range may do better.`,
    ...Object.entries(robust).map(
      ([name, key]) =>
        `Each setting was judged by its worst for ${name} from ${span(key, key.range)}.`,
    ),
    `The search made ${counted(result.evaluations, "trial")}.`,
  ]).join(" ");
  const cells = ["key", "searched from", "before", "best", "stable from"];
  return { heading: "The settings", text, rows: [{ cells }, ...rows] };
}

/** @param {Json} result @param {string} name @param {Points} profile @returns {Figure} */
function profileFigure({ free, best, margins, objective, value, robust }, name, profile) {
  const { range, kind } = free[name];
  const [from, to] = margins?.[name] ?? [];
  const label = (robust ? "worst " : "") + OBJECTIVES[objective];
  const y = profile.y.map((one) => one ?? NaN);
  return {
    title: `${capitalised(label)} along ${name}`,
    caption:
      "The other keys are at their best. The curve is as the search measured it, and has gaps where the loop is not stable.",
    x: {
      label: kind === "duration" ? `${name} in seconds` : name,
      log: kind !== "whole" && range[0] > 0,
    },
    y: { label, log: y.some((one) => one > 0) && !y.some((one) => one <= 0) },
    series: [
      { name: label, x: profile.x, y, style: "line-points", colour: BLUE },
      { name: "best", x: [best[name]], y: [value], style: "points", colour: VERMILION },
    ],
    spans: isKnown(from)
      ? [{ name: "margin", from: Math.max(from, range[0]), to: Math.min(to, range[1]) }]
      : [],
  };
}

/** @param {Tuning} tuning @returns {Section | undefined} */
function checkSection({ result: { check }, before, after }) {
  if (!check) return undefined;
  const series = present([
    before && { name: "before", ...before, colour: VERMILION },
    after && { name: "after", ...after, colour: BLUE },
  ]);
  const figure = {
    title: "Error before and after",
    caption:
      `The root mean square is over ${counted(check.paths, "path")}, and ends where one diverged.` +
      thinningNote(...series),
    x: STEPS,
    y: { label: "error", log: series.some(({ y }) => y.some((one) => one > 0)) },
    series,
  };
  const text = present([
    "These paths have random numbers that the search did not use.",
    check.headline,
    isKnown(check.loss) && `The loss was ${figureOf(check, "loss")}.`,
  ]).join(" ");
  return { heading: "The check", text, figures: series.length ? [figure] : [] };
}

/** @param {Tuning} tuning @returns {Section[]} */
export function tuningSections(tuning) {
  const { result, profiles } = tuning;
  return present([
    settingSection(result),
    {
      heading: "Along each key",
      figures: Object.entries(profiles).map(([name, one]) => profileFigure(result, name, one)),
    },
    checkSection(tuning),
  ]);
}
