// What a report says about one result, and about several together.
import { commandSection } from "lagloop/command.js";
import { groupBy, present, rolesOf } from "lagloop/data.js";
import { ensembleFigures } from "lagloop/ensemble_figures.js";
import { capitalised, component, counted, duration } from "lagloop/format.js";
import { figureOf, number, signed } from "lagloop/format.js";
import { COLOURS, VERMILION, colourAt } from "lagloop/palette.js";
import * as run from "lagloop/run_figures.js";
import { delayOf, describeDelay, factsOf, stabilityOf, toneOf } from "lagloop/summary.js";
import { sweepSections } from "lagloop/sweep_figures.js";
import { ddeComponents, growthFigure, locusFigure } from "lagloop/theory_figures.js";

/** @param {Result} result @param {string} name @param {string} colour */
function occupantsOf({ summary, theory }, name, colour) {
  const delay = delayOf(summary, theory.prediction?.varied);
  return delay ? [{ name, delay, growth: summary?.growth, colour }] : [];
}

/** Theory describes one delay and no kicks. @param {Digest} digest */
function wasSteered({ events }) {
  return events.some(run.isSteering);
}

/** @param {Result} result @returns {(Figure | undefined)[]} */
function ownFigures(result) {
  const { kind, digest, theory } = result;
  if (kind === "ensemble") return ensembleFigures(result);
  if (digest) {
    const applicable = wasSteered(digest) ? {} : theory;
    return [
      run.errorFigure(digest, applicable.prediction),
      run.trajectoryFigure(digest, applicable),
      run.phaseFigure(digest),
      ...run.scoreFigures(digest),
    ];
  }
  const series = ddeComponents(theory).map((points, j) => ({ name: component(j), ...points }));
  const solution = { title: "Solution of the DDE", x: run.STEPS, y: { label: "θ" }, series };
  return [undefined, series.length ? { ...solution, series: series.slice(0, 6) } : undefined];
}

/** @param {Digest} digest @returns {Section} */
function eventSection({ events, events_omitted: omitted }) {
  const rows = events.map((event) => ({
    cells: [number(event.n), duration(event.t), run.describeEvent(event)],
  }));
  return {
    heading: "Events",
    text: omitted ? `The telemetry has ${counted(omitted, "later event")} too.` : undefined,
    rows: [{ cells: ["step", "time", "event"] }, ...rows],
  };
}

/** @param {Digest} digest @param {string[]} roles @returns {Section} */
function networkSection(digest, roles) {
  const figures = present([
    run.trafficFigure(digest, roles, "delay"),
    run.trafficFigure(digest, roles, "rtt"),
    ...run.histogramFigures(digest, roles),
  ]);
  return { heading: "The network", figures };
}

/** @param {Result} result @returns {Section[]} */
export function sectionsOf(result) {
  const { kind, digest, theory, start, summary, sweep } = result;
  if (sweep) return [...sweepSections(result, sweep), commandSection(result)];
  const [error, ...others] = ownFigures(result);
  const growth = growthFigure(theory, occupantsOf(result, `this ${kind}`, VERMILION));
  const silence =
    theory.reason ?? (!growth && theory.notes?.growth && `it is ${theory.notes.growth}`);
  const remarks = present([
    silence &&
      `There is no ${theory.prediction ? "curve of growth against delay" : "prediction"}: ${silence}.`,
    digest &&
      wasSteered(digest) &&
      "The run was steered from its live page, so its figures mix the latencies that it had.",
  ]);
  const figures = present([error, growth, ...others, locusFigure(theory)]);
  return present([
    { heading: kind === "prediction" ? "What theory says" : "What happened", figures },
    { heading: "In numbers", text: remarks.join(" "), rows: factsOf(result) },
    digest && networkSection(digest, rolesOf({ start, summary })),
    digest && digest.events.length > 0 && eventSection(digest),
    commandSection(result),
  ]);
}

/** Results with the same key share a curve of growth against delay. @param {Result} result */
function curveKey({ start, folder, theory: { prediction } }) {
  if (!start.scenario) return folder;
  const { problem, alpha, mobile, cloud } = start.scenario;
  const held = prediction?.varied === "cloud" && prediction.mobile?.delay;
  return JSON.stringify([problem, alpha, mobile?.gain, cloud?.gain, held]);
}

/** @param {Result[]} results @returns {Figure[]} */
function sharedGrowthFigures(results) {
  const curved = results.filter(({ theory }) => theory.growth?.delay.length);
  return present(
    [...groupBy(curved, curveKey).values()].map((group) => {
      const theories = group.map(({ theory }) => theory);
      theories.sort((a, b) => b.prediction?.up_to - a.prediction?.up_to);
      const occupants = group.flatMap((result) =>
        occupantsOf(result, result.name, colourAt(results.indexOf(result))),
      );
      return growthFigure(theories[0], occupants);
    }),
  );
}

/**
 * @param {Result[]} results @param {string} label @param {boolean} log
 * @param {(result: Result) => Points | undefined} pointsOf @returns {Figure | false}
 */
function overlay(results, label, log, pointsOf) {
  const series = results.flatMap((result, index) => {
    const points = pointsOf(result);
    const colour = colourAt(index);
    const style = /** @type {Style} */ (index < COLOURS.length ? "line" : "dotted");
    return points ? { name: result.name, ...points, colour, style } : [];
  });
  const title = capitalised(label);
  const caption = run.thinningNote(...series);
  return series.length > 0 && { title, caption, x: run.STEPS, y: { label, log }, series };
}

/** @param {Result[]} results none of them a sweep @returns {Section[]} */
export function comparisonSections(results) {
  const rows = results.map(({ name, start, summary, theory }) => ({
    cells: [
      name,
      describeDelay(delayOf(summary, rolesOf({ start, summary }).at(-1) ?? "")),
      figureOf(summary, "growth", signed),
      theory.prediction ? figureOf(theory.prediction, "growth", signed) : "unknown",
      figureOf(summary, "mean_square"),
      stabilityOf(summary),
    ],
    tone: toneOf(summary),
  }));
  const cells = ["result", "delay", "growth", "predicted growth", "mean square", "verdict"];
  const figures = present([
    overlay(results, "error", true, ({ digest, moments }) => (digest ?? moments)?.error),
    ...sharedGrowthFigures(results),
    overlay(results, "loss", false, ({ digest }) => digest?.loss),
    overlay(results, "accuracy", false, ({ digest }) => digest?.accuracy),
  ]);
  return [
    { heading: "Side by side", figures },
    { heading: "In numbers", rows: [{ cells }, ...rows] },
  ];
}
