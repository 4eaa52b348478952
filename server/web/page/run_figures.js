// The figures of a run, for its report and its live page alike.
import { distinct, extent, present } from "lagloop/data.js";
import { capitalised, component, duration, signed } from "lagloop/format.js";
import { BLUE, INK, VERMILION, colourAt, colourOfRole } from "lagloop/palette.js";
import { ddeComponents, predictedErrors, verdictNote } from "lagloop/theory_figures.js";

export const STEPS = { label: "step" };
const HISTOGRAM_BINS = 60;

/** @param {Json} event */
export function describeEvent({ event, evaluator, copy, latency, by }) {
  if (event === "latency") return `${evaluator} latency ${duration(latency)}`;
  if (event === "kick") return `kick of ${signed(by)}`;
  const who = copy === undefined ? evaluator : `${evaluator}.${copy}`;
  return present([who, String(event).replaceAll("_", " ")]).join(" ");
}

/** Whether someone did it from the live page. @param {Json} event */
export function isSteering({ event }) {
  return event === "latency" || event === "kick";
}

/** A drag of a slider is many events, and only the last is marked. @param {Digest} digest */
export function marksOf({ events, n, error, norm }) {
  const near = (n - ((error ?? norm)?.x[0] ?? 0)) / 30;
  /** @param {Json} event @param {Json | undefined} next */
  const isOvertaken = (event, next) =>
    next?.event === event.event && next?.evaluator === event.evaluator && next?.n - event.n < near;
  return events
    .filter((event, i) => !isOvertaken(event, events[i + 1]))
    .map((event) => ({ label: describeEvent(event), x: event.n, isMajor: isSteering(event) }));
}

/** @param {(Points | undefined)[]} series */
export function thinningNote(...series) {
  const isThinned = series.some((points) => points?.thinned);
  return isThinned ? " Thinned: each stretch keeps its highest and lowest point." : "";
}

/** @param {Digest} digest @param {Json} [prediction] @returns {Figure | undefined} */
export function errorFigure(digest, prediction) {
  const { error, norm } = digest;
  const points = error ?? norm;
  if (!points) return undefined;
  const noRoot = digest.end?.reasons?.error ?? "no root is known";
  const meaning = error
    ? "The distance from θ to the root."
    : `The error is unknown (${noRoot}), so this is the length of θ.`;
  return {
    title: error ? "Error" : "Size of θ",
    caption: meaning + verdictNote(digest.end) + thinningNote(points),
    x: STEPS,
    y: { label: error ? "error" : "‖θ‖", log: points.y.some((value) => value > 0) },
    series: [
      { name: "measured", ...points, colour: BLUE },
      ...(error ? predictedErrors(error, prediction) : []),
    ],
    marks: marksOf(digest),
  };
}

/** @param {Points[]} dde @param {number} count @param {number} lastStep @returns {Series[]} */
export function ddeSeries(dde, count, lastStep) {
  return dde.slice(0, count).map(({ x, y }) => {
    const end = x.findLastIndex((n) => n <= lastStep) + 1;
    return { name: "DDE", x: x.slice(0, end), y: y.slice(0, end), style: "dotted", colour: INK };
  });
}

/** @param {Digest} digest @param {Theory} theory @returns {Figure | undefined} */
export function trajectoryFigure(digest, theory) {
  const { theta, n } = digest;
  if (!theta.length) return undefined;
  const dde = ddeSeries(ddeComponents(theory), theta.length, n);
  const note = theory.notes?.trajectory;
  return {
    title: "Trajectory",
    caption:
      (dde.length
        ? "The dotted curves solve the delay differential equation (DDE), linearised at the root."
        : `The components of θ.${note ? ` The DDE's solution is ${note}.` : ""}`) +
      thinningNote(...theta),
    x: STEPS,
    y: { label: "θ" },
    series: [
      ...theta.map((points, j) => ({ name: component(j), ...points, colour: colourAt(j) })),
      ...dde,
    ],
    marks: marksOf(digest),
  };
}

/** @param {Digest} digest @returns {Figure | undefined} */
export function phaseFigure({ theta: [first, second] }) {
  if (!second) return undefined;
  const points = [
    ...first.x.map((n, i) => [n, first.y[i], first.partner?.[i] ?? NaN]),
    ...second.x.map((n, i) => [n, second.partner?.[i] ?? NaN, second.y[i]]),
  ]
    .sort(([a], [b]) => a - b)
    .filter(([n], i, all) => n !== all[i - 1]?.[0]);
  const [steps, x, y] = [0, 1, 2].map((column) => points.map((point) => point[column]));
  // Lines between thinned points would show a path that θ never took.
  /** @type {Series} */
  const path = first.thinned
    ? { name: "path", x, y, style: "points", shade: { label: "step", values: steps } }
    : { name: "path", x, y, style: "faint", colour: BLUE };
  return {
    title: "Phase portrait",
    caption: `The first two components, against each other.${thinningNote(first)}`,
    x: { label: component(0), zero: true },
    y: { label: component(1), zero: true },
    series: [
      path,
      { name: "first", x: x.slice(0, 1), y: y.slice(0, 1), style: "points", colour: INK },
      { name: "last", x: x.slice(-1), y: y.slice(-1), style: "points", colour: VERMILION },
    ],
    square: true,
  };
}

const TRAFFIC = /** @type {const} */ ({
  delay: { noun: "delay", label: "delay (steps)", unit: 1, histogram: "delays" },
  rtt: { noun: "round trip", label: "round trip (ms)", unit: 1e3, histogram: "rtts" },
});

/**
 * @param {Digest} digest @param {keyof TRAFFIC} kind
 * @returns {Figure | undefined}
 */
export function trafficFigure(digest, kind) {
  const { noun, label, unit } = TRAFFIC[kind];
  const series = digest.traffic.flatMap(({ name, [kind]: points }, i) => {
    const colour = colourOfRole(name, i);
    return points ? { ...points, name, y: points.y.map((value) => value * unit), colour } : [];
  });
  if (!series.length) return undefined;
  const meaning =
    kind === "delay"
      ? "How many steps old each reply was when it was used."
      : "From request to reply, with the injected latency.";
  const pooling = digest.traffic.some(({ count }) => count > 1)
    ? " A curve for several evaluators is their mean."
    : "";
  return {
    title: `${capitalised(noun)}s`,
    caption: meaning + pooling + thinningNote(...series),
    x: STEPS,
    y: { label, log: kind === "rtt" },
    series,
    marks: marksOf(digest),
  };
}

/** Equal bins, none narrower than `finest`. @param {Points} counts @param {number} finest */
function rebin({ x, y }, finest) {
  const [low, high] = extent(x);
  const width = finest * Math.max(1, Math.ceil((high - low) / finest / HISTOGRAM_BINS));
  /** @param {number} value */
  const binOf = (value) => Math.floor((value - low) / width + 1e-9);
  const totals = Array(binOf(high) + 1).fill(0);
  x.forEach((value, i) => (totals[binOf(value)] += y[i]));
  return { x: totals.map((_, bin) => low + (bin + 0.5) * width - finest / 2), y: totals };
}

/** One for each quantity that varied. @param {Digest} digest */
export function histogramFigures(digest) {
  return Object.values(TRAFFIC).flatMap(({ noun, label, unit, histogram }) =>
    digest.traffic.flatMap(({ name: role, count, [histogram]: counts }, i) => {
      if (!counts || distinct(counts.x).length < 2) return [];
      const x = counts.x.map((value) => value * unit);
      const [finest] = extent(x.slice(1).map((value, j) => value - x[j]));
      const bins = rebin({ x, y: counts.y }, unit === 1 ? 1 : finest);
      return /** @type {Figure} */ ({
        title: `Histogram of ${role} ${noun}s`,
        x: { label },
        y: { label: (unit === 1 ? "" : "logged ") + (count > 1 ? "replies" : "steps"), log: true },
        series: [{ name: role, ...bins, style: "bars", colour: colourOfRole(role, i) }],
      });
    }),
  );
}
