// What a report says about one result, and about several together.
import { commandSection } from "lagloop/command.js";
import { evaluatorIn, groupBy, isKnown, namesIn, present, rolesOf } from "lagloop/data.js";
import { ensembleFigures } from "lagloop/ensemble_figures.js";
import { capitalised, component, counted, duration } from "lagloop/format.js";
import { figureOf, number, signed } from "lagloop/format.js";
import { COLOURS, VERMILION, colourAt } from "lagloop/palette.js";
import * as run from "lagloop/run_figures.js";
import { comparedScoreFigures, scoreFigures } from "lagloop/score_figures.js";
import {
  delayOf,
  describeDelay,
  describeMeanSquare,
  factsOf,
  isHeld,
  partSections,
} from "lagloop/summary.js";
import { sweepSections } from "lagloop/sweep_figures.js";
import {
  ddeComponents,
  growthFigure,
  locusFigure,
  rateOf,
  stripFigures,
} from "lagloop/theory_figures.js";
import { clockOf, withTimeChoice } from "lagloop/time_axis.js";
import { tuningSections } from "lagloop/tune_figures.js";
import { qualifiedName, toneOf } from "lagloop/verdict.js";

/** The delay that a stretch ended with. @param {Result} result @param {Json} stretch */
function delayIn({ digest, theory }, { to }) {
  const varied = digest?.traffic.find(({ name }) => name === theory.prediction?.varied);
  const { x = [], y = [] } = varied?.delay ?? {};
  const mean = y[x.findLastIndex((n) => n <= to)];
  return isKnown(mean) ? { min: mean, mean, max: mean } : undefined;
}

/** @param {Result} result @param {string} name @param {string} colour */
function occupantsOf(result, name, colour) {
  const { summary, theory } = result;
  /** @type {Json[]} */
  const stretches = summary?.stretches ?? [];
  const occupants =
    stretches.length > 1
      ? stretches.map((one, i) => ({
          name: `${name}, stretch ${i + 1}`,
          delay: delayIn(result, one),
          ...rateOf(one),
          colour,
        }))
      : [
          {
            name,
            delay: delayOf(summary, theory.prediction?.varied),
            ...rateOf(summary),
            colour,
          },
        ];
  return occupants.filter(({ delay }) => delay);
}

/** @param {Digest} digest */
function wasSteered({ events }) {
  return events.some(run.isSteering);
}

/**
 * What may be drawn over the data. Theory's paths have one equilibrium, one latency and no kicks.
 * @param {Result} result @returns {Theory}
 */
function overlaidTheory(result) {
  const { digest, summary, theory } = result;
  const isMixed = (digest && wasSteered(digest)) || summary?.equilibria?.length > 1;
  const misleads = isHeld(result) && summary?.stable !== theory.prediction?.stable;
  return isMixed || misleads ? {} : theory;
}

/** @param {Result} result @returns {(Figure | undefined)[]} */
function ownFigures(result) {
  const { kind, digest, theory } = result;
  const applicable = overlaidTheory(result);
  if (kind === "ensemble")
    return [...ensembleFigures({ ...result, theory: applicable }), ...scoreFigures(result)];
  if (digest) {
    return [
      run.errorFigure(digest, applicable.prediction),
      run.trajectoryFigure(digest, applicable),
      run.phaseFigure(digest),
      ...scoreFigures(result),
    ];
  }
  const series = ddeComponents(theory).map((points, j) => ({ name: component(j), ...points }));
  const caption =
    "The delay differential equation is the limit of small steps, with a fixed delay and no noise. The verdict is not taken from it.";
  const solution = {
    title: "Solution of the DDE",
    caption,
    x: run.STEPS,
    y: { label: "θ" },
    series,
  };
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

/** @param {Digest} digest @returns {Section} */
function networkSection(digest) {
  const figures = present([
    run.trafficFigure(digest, "delay"),
    run.trafficFigure(digest, "rtt"),
    ...run.histogramFigures(digest),
  ]);
  return { heading: "The network", figures };
}

/** @param {Result} result @returns {Section[]} */
export function sectionsOf(result) {
  const { kind, digest, theory, summary, sweep } = result;
  if (sweep) return [...sweepSections(result, sweep), commandSection(result)];
  if (result.tuning) return [...tuningSections(result.tuning), commandSection(result)];
  const [error, ...others] = ownFigures(result);
  const growth = growthFigure(theory, occupantsOf(result, `this ${kind}`, VERMILION));
  const silence =
    theory.reason ?? (!growth && theory.notes?.growth && `it is ${theory.notes.growth}`);
  const remarks = present([
    silence &&
      `There is no ${theory.prediction ? "curve of growth against delay" : "prediction"}: ${silence}.`,
    digest &&
      wasSteered(digest) &&
      "The run was steered from its live page, so its errors and delays mix the latencies that it had.",
  ]);
  const figures = present([error, growth, ...others, locusFigure(theory)]);
  return present([
    ...partSections(result),
    withTimeChoice(
      { heading: kind === "prediction" ? "What theory says" : "What happened", figures },
      clockOf(result),
    ),
    {
      heading: isHeld(result)
        ? "What would be stable, if the delays were fixed"
        : "What would be stable",
      figures: summary?.stretches?.length > 1 ? [] : stripFigures(result),
    },
    { heading: "In numbers", text: remarks.join(" "), rows: factsOf(result) },
    digest && withTimeChoice(networkSection(digest), clockOf(result)),
    digest && digest.events.length > 0 && eventSection(digest),
    commandSection(result),
  ]);
}

/** Results with the same key share a curve of growth against delay. @param {Result} result */
function curveKey({ start, folder, theory: { prediction } }) {
  if (!start.scenario) return folder;
  const { problem, alpha, momentum } = start.scenario;
  const terms = namesIn(start.scenario).map((name) => {
    const { gain, count, weight, A, f } = evaluatorIn(start.scenario, name) ?? {};
    const held = name !== prediction?.varied && evaluatorIn(prediction, name)?.delay;
    return [name, gain, count, weight, A, f, held];
  });
  return JSON.stringify([
    problem,
    alpha,
    momentum,
    terms,
    prediction?.equilibrium,
    prediction?.stable_delays?.[0],
  ]);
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
    return points ? { name: result.name, ...points, colour, style, clock: clockOf(result) } : [];
  });
  const title = capitalised(label);
  const caption = run.thinningNote(...series);
  return series.length > 0 && { title, caption, x: run.STEPS, y: { label, log }, series };
}

/** @param {Result[]} results none of them a sweep @returns {Section[]} */
export function comparisonSections(results) {
  const rows = results.map((result) => {
    const { name, start, summary, theory } = result;
    const isPredicted = theory.prediction && !(summary?.stretches?.length > 1);
    return {
      cells: [
        name,
        describeDelay(delayOf(summary, rolesOf({ start, summary }).at(-1) ?? "")),
        figureOf(summary, "mean_square_growth", signed),
        summary ? describeMeanSquare(summary) : "unknown",
        isPredicted
          ? figureOf(theory.prediction, "mean_square") +
            (isHeld(result) ? " if the delay were fixed" : "")
          : "unknown",
        qualifiedName(summary),
      ],
      tone: toneOf(summary),
    };
  });
  const cells = ["result", "delay", "mean-square growth", "mean square", "predicted", "verdict"];
  const figures = present([
    overlay(results, "error", true, ({ digest, moments }) => (digest ?? moments)?.error),
    ...sharedGrowthFigures(results),
    ...comparedScoreFigures(results),
  ]);
  return [
    withTimeChoice({ heading: "Side by side", figures }),
    { heading: "In numbers", rows: [{ cells }, ...rows] },
  ];
}
