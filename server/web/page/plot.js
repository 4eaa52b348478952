// A Figure in Plotly's terms. Every plot on every page goes through here.
import { distinct, extent } from "lagloop/data.js";
import { number } from "lagloop/format.js";
import { BLUE, GREY, INK, ORANGE, RULE, SKY, VERMILION } from "lagloop/palette.js";
import { colourAt, faded } from "lagloop/palette.js";

export const MOST_LABELLED_MARKS = 8;
const STRIP = 0.035; // of a plot's height
const SYMBOLS = ["circle", "diamond", "square", "triangle-up", "x", "triangle-down", "star"];

/** Plotly reads some tags in its labels. @template T @param {T} text */
function plain(text) {
  if (typeof text !== "string") return text;
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** @param {Style} style @param {string} colour @param {number} order @param {number} scale */
function lookOf(style, colour, order, scale) {
  const line = { color: colour, width: 2 * scale };
  const marker = { color: colour, size: 8 * scale, symbol: SYMBOLS[order % SYMBOLS.length] };
  return {
    line: { mode: "lines", line },
    dashed: { mode: "lines", line: { ...line, dash: "7px,4px" } },
    dotted: { mode: "lines", line: { ...line, dash: "2px,3px" } },
    faint: { mode: "lines", line: { color: faded(colour, 0.45), width: scale } },
    edge: { mode: "lines", line: { ...line, width: 0 }, hoverinfo: "skip" },
    points: { mode: "markers", marker: { ...marker, size: 11 * scale } },
    "line-points": { mode: "lines+markers", line, marker },
    interval: {
      mode: "lines+markers",
      line: { ...line, width: 16 * scale },
      marker: { ...marker, symbol: "line-ns-open", size: 16 * scale },
    },
    bars: { type: "bar", marker: { color: colour } },
  }[style];
}

/** @param {string} label */
function colourBar(label) {
  const title = { text: plain(label), side: "right" };
  return { title, thickness: 14, outlinewidth: 0, exponentformat: "power" };
}

/** @param {Series} series @param {string} colour */
function extrasOf({ x, fills, yError, xRange, shade }, colour) {
  const bar = { type: "data", color: colour, thickness: 2 };
  return {
    ...(fills && { fill: "tonexty", fillcolor: faded(colour, 0.22) }),
    ...(yError && { error_y: { ...bar, array: yError } }),
    ...(xRange && {
      error_x: {
        ...bar,
        array: xRange.map(([, to], i) => to - Number(x[i])),
        arrayminus: xRange.map(([from], i) => Number(x[i]) - from),
      },
    }),
    ...(shade && {
      showlegend: false,
      marker: {
        size: 5,
        color: shade.values,
        colorscale: "Viridis",
        colorbar: colourBar(shade.label),
      },
    }),
  };
}

/** Each sign has the whole of its own ramp, so that the boundary shows however lopsided they are. */
function signedColours(/** @type {number[]} */ values) {
  const [low, high] = extent(values);
  const [zmin, zmax] = [Math.min(low, -high / 20, -1e-300), Math.max(high, -low / 20, 1e-300)];
  const zero = zmin / (zmin - zmax);
  const colorscale = [
    [0, BLUE],
    [zero, "#d3e8f5"],
    [zero, "#fbe3cf"],
    [1, VERMILION],
  ];
  return { zmin, zmax, colorscale };
}

/** @param {{colour: string}[]} categories */
function categoryColours(categories) {
  const count = categories.length;
  const colorscale = categories.flatMap(({ colour }, i) =>
    [i, i + 1].map((at) => [at / count, colour]),
  );
  return { zmin: -0.5, zmax: count - 0.5, colorscale, showscale: false };
}

/** @param {HeatMap} map */
function heatMapTraces({ label, x, y, z, signed, log, categories = [] }) {
  const values = z.flat();
  const colours = categories.length ? categoryColours(categories) : signed && signedColours(values);
  const map = {
    type: "heatmap",
    x: x.map(plain),
    y: y.map(plain),
    z: log ? z.map((row) => row.map(Math.log10)) : z,
    text: z.map((row) => row.map((value) => categories[value]?.name ?? number(value))),
    hoverongaps: false,
    hoverinfo: "x+y+text",
    colorbar: colourBar(log ? `log₁₀ of ${label}` : label),
    ...(colours || { colorscale: "Viridis" }),
  };
  // A heat map has no legend of its own, so empty traces stand in.
  const legend = categories
    .filter((_, index) => values.includes(index))
    .map(({ name, colour }) => {
      const marker = { color: colour, symbol: "square", size: 14 };
      return { name, x: [null], y: [null], mode: "markers", marker, showlegend: true };
    });
  return [map, ...legend];
}

/** @param {Figure} figure @param {number} scale of lines and text */
function tracesOf(figure, scale) {
  const names = distinct(figure.series.map((series) => series.name));
  const listed = new Set();
  const traces = figure.series.map((series) => {
    const { name, style = "line" } = series;
    const order = names.indexOf(name);
    const colour = series.colour ?? colourAt(order);
    const showlegend =
      !listed.has(name) && !series.unlisted && (style !== "edge" || Boolean(series.fills));
    if (showlegend) listed.add(name);
    return {
      name: plain(name),
      legendgroup: String(order),
      showlegend,
      x: series.x.map(plain),
      y: series.y,
      ...lookOf(style, colour, order, scale),
      ...extrasOf(series, colour),
    };
  });
  return figure.map ? [...heatMapTraces(figure.map), ...traces] : traces;
}

/** @param {Figure} figure */
function spanShapes({ spans = [] }) {
  return spans.map(({ name, from, to, atFoot }, index) => ({
    type: "rect",
    layer: "below",
    x0: from,
    x1: to,
    yref: "paper",
    y0: 0,
    y1: atFoot ? STRIP : 1,
    fillcolor: atFoot ? faded(ORANGE, 0.8) : faded(SKY, 0.25),
    line: { width: 0 },
    name: plain(name),
    legendgroup: `span ${name}`,
    showlegend: spans.findIndex((span) => span.name === name) === index,
  }));
}

/** @param {Figure} figure */
function markShapes({ marks = [] }) {
  const line = { color: GREY, width: 1, dash: "dot" };
  return marks.map(({ x }) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line }));
}

/** Marks that are close together share a label, a line each. @param {Figure} figure */
function markLabels({ marks = [], series, x: axis, isStrip }) {
  const isCrowded = marks.length > MOST_LABELLED_MARKS;
  const labelled = marks.filter((mark) => mark.isMajor || !isCrowded).slice(-MOST_LABELLED_MARKS);
  const place = (/** @type {number | string} */ x) => (axis.log ? Math.log10(+x) : +x);
  const [from, to] = extent(series.flatMap(({ x }) => x.map(place)));
  /** @type {(typeof marks)[]} */
  const groups = [];
  for (const mark of labelled.toSorted((a, b) => a.x - b.x)) {
    const group = groups.at(-1);
    if (group && place(mark.x) - place(group[0].x) < (to - from) / 25) group.push(mark);
    else groups.push([mark]);
  }
  return groups.map((group) => ({
    text: group.map(({ label }) => plain(label)).join("<br>"),
    x: place(group[0].x),
    xanchor: "left",
    yref: "paper",
    ...(group[0].atTop ? { y: 1, yanchor: "top" } : { y: 2 * STRIP, yanchor: "bottom" }),
    align: "left",
    textangle: isStrip ? 0 : -90,
    showarrow: false,
    bgcolor: "rgba(255,255,255,0.7)",
  }));
}

/** Plotly's own ticks crowd a log axis of a few decades, and are uneven on a shorter one. */
function logTicks(/** @type {(number | string)[]} */ values) {
  const [low, high] = extent(values.map((value) => Math.log10(Number(value))));
  if (high - low >= 2.2) return high - low < 7 ? { dtick: 1 } : {};
  return { tickformat: "~g", ...((high - low > 0.6 || high === low) && { dtick: "D2" }) };
}

/** @param {Axis} axis @param {(number | string)[]} values */
function axisOf({ label, log, range, zero, isNames }, values) {
  return {
    title: { text: plain(label), standoff: 8 },
    ...(log && { type: "log", ...logTicks(values) }),
    ...(isNames && { type: "category" }),
    ...(range && { range: log ? range.map(Math.log10) : [...range] }),
    exponentformat: "power",
    minorloglabels: "complete",
    minexponent: 5,
    automargin: true,
    gridcolor: RULE,
    zeroline: Boolean(zero),
    zerolinecolor: GREY,
    linecolor: GREY,
    ticks: "outside",
    tickcolor: GREY,
  };
}

/** @param {HTMLElement} node @param {Figure} figure */
export function plot(node, figure) {
  const { fontFamily, fontSize } = getComputedStyle(node);
  const size = parseFloat(fontSize);
  const entries = [...figure.series, ...(figure.spans ?? [])].map((entry) => entry.name);
  /** @param {"x" | "y"} axis */
  const valuesOf = (axis) =>
    [figure.map?.[axis] ?? [], ...figure.series.map((one) => one[axis])].flat();
  const layout = {
    font: { family: fontFamily, size, color: INK },
    margin: { l: size, r: size, t: size / 2, b: size },
    width: node.clientWidth,
    height: node.clientHeight,
    xaxis: { ...axisOf(figure.x, valuesOf("x")), ...(figure.square && { nticks: 5 }) },
    yaxis: { ...axisOf(figure.y, valuesOf("y")), ...(figure.square && { scaleanchor: "x" }) },
    shapes: [...spanShapes(figure), ...markShapes(figure)],
    annotations: markLabels(figure),
    showlegend:
      (!figure.isStrip && distinct(entries).length > 1) || Boolean(figure.map?.categories),
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", tracegroupgap: 0 },
    bargap: 0.05,
    hovermode: "closest",
    // On a touch screen, a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: figure.title + figure.x.label,
  };
  const config = { displayModeBar: false, showTips: false };
  return Plotly.react(node, tracesOf(figure, size / 15), layout, config);
}

/**
 * Zooms the x axis by `factor`, and moves it by `shift` of its width.
 * @param {HTMLElement} node @param {number} factor @param {number} shift
 */
export function moveView(node, factor, shift) {
  const [from, to] = /** @type {Json} */ (node).layout.xaxis.range;
  const [middle, half] = [(from + to) / 2 + shift * (to - from), (factor * (to - from)) / 2];
  return Plotly.relayout(node, { "xaxis.range": [middle - half, middle + half] });
}

/** @param {HTMLElement} node */
export function resetView(node) {
  return Plotly.relayout(node, { "xaxis.autorange": true, "yaxis.autorange": true });
}

/** @param {HTMLElement} node */
export async function svgOf(node) {
  return Plotly.toImage(node, { format: "svg", width: null, height: null, imageDataOnly: true });
}
