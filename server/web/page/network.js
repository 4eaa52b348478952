// What the evaluators' links did: delays, round trips, requests and traces.
import { abridged, evaluatorIn, extent, isKnown, namesIn, present } from "lagloop/data.js";
import { rolesOf } from "lagloop/data.js";
import { capitalised, duration, number } from "lagloop/format.js";
import { BLUE, INK, ORANGE, PINK, SILVER, VERMILION, colourOfRole } from "lagloop/palette.js";
import { STEPS, marksOf, thinningNote } from "lagloop/run_figures.js";

const MOST_BINS = 96;

const TRAFFIC = {
  delay: {
    noun: "delay",
    label: "delay (steps)",
    unit: 1,
    meaning: "How many steps old each reply was when it was used.",
  },
  rtt: {
    noun: "round trip",
    label: "round trip (ms)",
    unit: 1e3,
    meaning: "From request to reply, with the injected latency.",
  },
};

/** What can become of a request. They add up to `sent`. */
const FATES = {
  used: { colour: BLUE, meaning: "a step used the reply" },
  skipped: { colour: ORANGE, meaning: "never evaluated" },
  lost: { colour: VERMILION, meaning: "the link took the reply" },
  dropped: { colour: PINK, meaning: "it arrived, and was never used" },
  pending: { colour: SILVER, meaning: "still on its way at the end" },
};

/** @param {Digest} digest @param {keyof TRAFFIC} kind @returns {Figure | undefined} */
export function trafficFigure(digest, kind) {
  const { noun, label, unit, meaning } = TRAFFIC[kind];
  const inUnits = (/** @type {Points} */ { x, y, thinned }) => ({
    x,
    y: y.map((value) => value * unit),
    thinned,
  });
  /** @type {Series[]} */
  const series = digest.traffic.flatMap(({ name, [kind]: band }, i) => {
    const { low, high } = band ?? {};
    const look = { name, colour: colourOfRole(name, i) };
    const edge = { ...look, style: /** @type {Style} */ ("edge"), unlisted: true };
    return present([
      low && { ...edge, ...inUnits(low), label: `${name}: least` },
      high && { ...edge, ...inUnits(high), label: `${name}: greatest`, fills: true },
      band && { ...look, ...inUnits(band) },
    ]);
  });
  if (!series.length) return undefined;
  const pooling = series.some(({ fills }) => fills)
    ? " A curve for several evaluators is their mean, in a band from the least to the greatest."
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

/** The narrowest width that all can be brought to, in few enough bins. @param {Bins[]} all */
function commonWidth(all) {
  const ends = all.flatMap(({ first, width, counts }) =>
    [first, first + counts.length].map((bin) => bin * width),
  );
  const [low, high] = extent(ends);
  let [, width] = extent(all.map((bins) => bins.width));
  while (high - low > MOST_BINS * width) width *= 2;
  return width;
}

/** The share in each bin, at the middle of its whole numbers. @param {Bins} bins @param {number} width */
function sharesOf({ first, width: own, counts }, width) {
  const binOf = (/** @type {number} */ i) => Math.floor(((first + i) * own) / width);
  const totals = Array(binOf(counts.length - 1) - binOf(0) + 1).fill(0);
  counts.forEach((count, i) => (totals[binOf(i) - binOf(0)] += count));
  const total = counts.reduce((sum, count) => sum + count);
  return {
    x: totals.map((_, i) => (binOf(0) + i) * width + (width - 1) / 2),
    y: totals.map((count) => count / total),
  };
}

/** @param {Bins | undefined} bins */
function varies(bins) {
  return bins !== undefined && bins.counts.length > 1;
}

/**
 * @param {string} name @param {string} colour @param {Bins | undefined} met by a run
 * @param {Bins | undefined} predicted @returns {Figure | false}
 */
function delayHistogram(name, colour, met, predicted) {
  if (!varies(met) && !predicted) return false;
  const width = commonWidth(present([met, predicted]));
  /** @type {Series[]} */
  const series = present([
    met && { name: "measured", ...sharesOf(met, width), style: "bars", colour },
    predicted && {
      name: "predicted",
      ...sharesOf(predicted, width),
      ...(met ? { style: "steps", colour: INK } : { style: "bars", colour }),
    },
  ]);
  const [, peak] = extent(series.flatMap(({ y }) => y.map(Number)));
  return {
    title: `${met ? "Distribution" : "Predicted distribution"} of ${name} delays`,
    caption: present([
      met && "Every use of a reply counts.",
      predicted && "The prediction is what the scenario gives on an instant link.",
      width > 1 && `A bin is ${number(width)} steps wide.`,
    ]).join(" "),
    x: { label: TRAFFIC.delay.label },
    // With nothing to compare, the rare delays are the news.
    y: { label: "share of replies", ...(predicted ? { range: [0, 1.08 * peak] } : { log: true }) },
    series,
  };
}

/** @param {Traffic} traffic @param {number} index @returns {Figure | false} */
function tripHistogram({ name, rtts }, index) {
  if (!rtts || !varies(rtts)) return false;
  const { x, y } = sharesOf(rtts, rtts.width);
  const colour = colourOfRole(name, index);
  return {
    title: `Distribution of ${name} round trips`,
    caption: "Only the steps that were logged count.",
    x: { label: TRAFFIC.rtt.label },
    y: { label: "share of replies", log: true },
    series: [{ name, x: x.map((nanoseconds) => nanoseconds / 1e6), y, style: "bars", colour }],
  };
}

/** @param {Result} result @returns {Section} */
function delaySection(result) {
  const { digest, summary, distributions } = result;
  const isSteered = summary?.stretches || digest?.events.some(({ event }) => event === "latency");
  const predicted = new Map(Object.entries(isSteered ? {} : (distributions ?? {})));
  /** @type {Traffic[]} */
  const traffic = digest?.traffic ?? abridged(rolesOf(result)).map((name) => ({ name, count: 1 }));
  const figures = present([
    digest && trafficFigure(digest, "delay"),
    digest && trafficFigure(digest, "rtt"),
    ...traffic.map(({ name, delays }, i) =>
      delayHistogram(name, colourOfRole(name, i), delays, predicted.get(name)),
    ),
    ...traffic.map(tripHistogram),
  ]);
  return { heading: "The network", figures };
}

/** Each evaluator's figures, of those that have `key`. @param {Result} result @param {string} key */
function evaluatorsWith({ summary }, key) {
  return namesIn(summary)
    .map((name) => ({ name, figures: evaluatorIn(summary, name) ?? {} }))
    .filter(({ figures }) => figures[key]);
}

/** An ensemble's are means. @param {number} value */
function count(value) {
  return number(value < 100 ? value : Math.round(value));
}

/** @param {Result} result @returns {Section | false} */
function requestSection(result) {
  const all = evaluatorsWith(result, "sent");
  if (!all.length) return false;
  const names = abridged(all.map(({ name }) => name));
  const drawn = all.filter(({ name }) => names.includes(name)).toReversed();
  const fates = Object.entries(FATES).filter(([key]) => all.some(({ figures }) => figures[key]));
  const keys = ["sent", ...Object.keys(FATES), "reused", "bytes"];
  const rows = all.map(({ name, figures }) => ({
    cells: [name, ...keys.map((key) => count(figures[key]))],
  }));
  /** @type {Figure} */
  const figure = {
    title: "Requests",
    caption: fates.map(([key, { meaning }]) => `${capitalised(key)}: ${meaning}.`).join(" "),
    x: { label: "share of the requests sent", range: [0, 1] },
    y: { label: "", isNames: true },
    series: fates.map(([key, { colour }]) => ({
      name: key,
      x: drawn.map(({ figures }) => figures[key] / figures.sent),
      y: drawn.map(({ name }) => name),
      style: "stack",
      colour,
    })),
    stripRows: drawn.length,
  };
  return {
    heading: "What became of the requests",
    text:
      `The counts are summed over an evaluator's copies${result.kind === "ensemble" ? ", and are means over the paths" : ""}. ` +
      "`reused` counts the uses of a reply after its first.",
    rows: [{ cells: ["evaluator", ...keys] }, ...rows],
    // Where all is used, the bars would only repeat the table.
    figures: fates.some(([key]) => key !== "used" && key !== "pending") ? [figure] : [],
  };
}

/** @param {Result} result @returns {Section | false} */
function traceSection(result) {
  const rows = evaluatorsWith(result, "trace").map(({ name, figures: { trace } }) => ({
    cells: [
      name,
      trace.format,
      number(trace.count),
      number(trace.lost),
      ...[trace.min, trace.median, trace.max].map(duration),
      (isKnown(trace.interval) ? duration(trace.interval) : "one a request") +
        (trace.interval_assumed ? " (assumed)" : ""),
    ],
  }));
  const cells = ["evaluator", "read as", "probes", "lost", "least", "median", "most", "interval"];
  return rows.length > 0 && { heading: "What was read from traces", rows: [{ cells }, ...rows] };
}

/** @param {Result} result @returns {Section[]} */
export function networkSections(result) {
  return present([delaySection(result), requestSection(result), traceSection(result)]);
}
