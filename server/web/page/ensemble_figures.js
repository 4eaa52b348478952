// The figures of many sample paths.
import { present } from "lagloop/data.js";
import { component, counted, number } from "lagloop/format.js";
import { BLUE, GREY, colourAt } from "lagloop/palette.js";
import { STEPS, ddeOver, thinningNote } from "lagloop/run_figures.js";
import { ddeComponents, predictedErrors, verdictNote } from "lagloop/theory_figures.js";

/**
 * The mean of a quantity, over its band.
 * @param {Record<string, Points>} moments @param {string} key @param {[string, string]} names
 * @param {string} colour @returns {Series[]}
 */
function banded(moments, key, [name, bandName], colour) {
  const [low, high] = [moments[`${key}_low`], moments[`${key}_high`]];
  return present([
    low && high && { name: bandName, label: `${bandName}: low`, ...low, style: "edge", colour },
    low &&
      high && {
        name: bandName,
        label: `${bandName}: high`,
        ...high,
        style: "edge",
        colour,
        fills: true,
      },
    moments[key] && { name, ...moments[key], colour },
  ]);
}

/** @param {Result} result @param {string} key @returns {Series[]} */
function pathSeries({ paths = [] }, key) {
  const name = counted(paths.length, "path");
  return paths.flatMap(({ [key]: points }, i) =>
    points ? { name, label: `path ${i}`, ...points, style: "faint", colour: GREY } : [],
  );
}

/** @param {Result} result @returns {Figure | undefined} */
function errorFigure(result) {
  const { moments = {}, summary, theory } = result;
  if (!moments.error) return undefined;
  const lost = summary?.diverged ? " It ends where the first path diverged." : "";
  return {
    title: "Error",
    caption:
      `The root mean square is over ${counted(summary?.paths, "path")}.` +
      lost +
      (summary?.mean_square_reliable === false && !lost
        ? " As a sample mean it is unreliable."
        : "") +
      verdictNote(summary) +
      thinningNote(moments.error),
    x: STEPS,
    y: { label: "error", log: moments.error.y.some((value) => value > 0) },
    series: [
      ...pathSeries(result, "error"),
      ...banded(
        moments,
        "error",
        ["root mean square", "± 2 standard errors"],
        result.look?.colour ?? BLUE,
      ),
      ...predictedErrors(moments.error, theory.prediction),
    ],
  };
}

/** @param {Result} result @returns {Figure[]} */
function componentFigures(result) {
  const { moments = {}, theory } = result;
  const keys = Object.keys(moments).filter((key) => /^theta_\d+$/.test(key));
  return keys.map((key, j) => {
    const data = [
      ...pathSeries(result, key),
      ...banded(moments, key, ["mean", "± 2 standard deviations"], colourAt(j)),
    ];
    const dde = ddeOver(ddeComponents(theory).slice(j, j + 1), j, data);
    return {
      title: `Paths of ${component(j)}`,
      caption: dde.note + thinningNote(...data),
      x: STEPS,
      y: { label: component(j) },
      series: [...data, ...dde.series],
    };
  });
}

/** @param {Result} result @returns {Figure | undefined} */
function tailFigure({ moments = {}, summary }) {
  const { tail, diverged } = moments;
  /** @type {Series[]} */
  const series = present([
    tail && { name: `error > ${number(summary?.epsilon)}`, ...tail },
    summary?.diverged > 0 && diverged && { name: "diverged", ...diverged, style: "dashed" },
  ]);
  if (!series.length) return undefined;
  return {
    title: "Paths far from the root",
    caption: `The share of paths with an error over ${number(summary?.epsilon)}.`,
    x: STEPS,
    y: { label: "share of paths", range: [-0.02, 1.02] },
    series,
  };
}

/** @param {Result} result @returns {(Figure | undefined)[]} the error first */
export function ensembleFigures(result) {
  return [errorFigure(result), ...componentFigures(result), tailFigure(result)];
}
