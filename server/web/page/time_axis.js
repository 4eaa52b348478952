// Figures against the step, and the same against time.
import { STEPS } from "lagloop/run_figures.js";

const TIME = { label: "time (s)" };

/** The curve's value at `at`, or NaN outside it. @param {Points} points @param {number} at */
export function valueAt({ x, y }, at) {
  let [low, high] = [0, x.length - 1];
  if (!(at >= x[low] && at <= x[high])) return NaN;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (x[middle] <= at) low = middle;
    else high = middle;
  }
  if (at === x[high]) return y[high];
  return y[low] + ((y[high] - y[low]) * (at - x[low])) / (x[high] - x[low]);
}

/** When each step was made, if any time passed. @param {Result} result */
export function clockOf({ digest, moments }) {
  const clock = (digest ?? moments)?.t;
  return Number(clock?.y.at(-1)) > 0 ? clock : undefined;
}

/** A series with no clock is left out. @param {Figure} figure @param {Points} [shared] @returns {Figure} */
function againstTime(figure, shared) {
  if (figure.x !== STEPS) return figure;
  const series = figure.series.flatMap((one) => {
    const clock = one.clock ?? shared;
    return clock ? { ...one, x: one.x.map((n) => valueAt(clock, Number(n))) } : [];
  });
  const marks = shared && figure.marks?.map((mark) => ({ ...mark, x: valueAt(shared, mark.x) }));
  const spans =
    shared &&
    figure.spans?.map((span) => ({
      ...span,
      from: valueAt(shared, span.from),
      to: valueAt(shared, span.to),
    }));
  return { ...figure, x: TIME, series, marks, spans };
}

/**
 * Lets the reader put time on the x axis.
 * @param {Section} section @param {Points} [shared] the clock of series that have none of their own
 * @returns {Section}
 */
export function withTimeChoice(section, shared) {
  const { figures = [] } = section;
  const isOffered = figures.some(
    ({ x, series }) => x === STEPS && (shared || series.some(({ clock }) => clock)),
  );
  /** @param {number} option */
  const figuresAt = (option) => figures.map((one) => (option ? againstTime(one, shared) : one));
  return isOffered
    ? { ...section, choice: { label: "Against", options: ["step", "time"], figuresAt } }
    : section;
}
