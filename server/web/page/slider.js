// A latency slider, painted with the latencies at which theory says that the loop is stable.
import { element } from "lagloop/dom.js";
import { duration } from "lagloop/format.js";

// After a move here, the frames still tell of the latency before it for a while.
const QUIET_MS = 1500;

/**
 * Whether a latency is among the prediction's stable ones, or undefined if it does not say.
 * @param {Json | undefined} prediction @param {number} ticks @param {number} tick in seconds
 */
function isStableAt(prediction, ticks, tick) {
  if (!prediction) return undefined;
  const hasJitter = "stable_latencies_ms" in prediction;
  /** @type {[number[][] | null | undefined, number, number]} */
  const [windows, searched, at] = hasJitter
    ? [prediction.stable_latencies_ms, prediction.latencies_up_to_ms, 1e3 * ticks * tick]
    : [prediction.stable_delays, prediction.up_to, ticks];
  // Fixed delays say nothing of a loop in which another delay varies, or whose noise was left out.
  if (!windows || (!hasJitter && (prediction.if_fixed || prediction.assumes?.stable_delays)))
    return undefined;
  if (at <= searched) return windows.some(([from, to]) => from <= at && at <= to);
  return hasJitter || prediction.beyond === "unknown" ? undefined : prediction.beyond === "stable";
}

/** A stretch of the track for each verdict. @param {Json | undefined} prediction */
function paint(prediction, /** @type {number} */ notches, /** @type {number} */ notch) {
  const stretches = [];
  for (let from = 0, to = 0; to <= notches; to++) {
    const isStable = isStableAt(prediction, from, notch);
    if (to < notches && isStableAt(prediction, to + 1, notch) === isStable) continue;
    const word = isStable ? "stable" : isStable === false ? "unstable" : "";
    const style = `flex-grow: ${to + 1 - from}`;
    const edge = element("i", {}, from ? duration(from * notch).replace(/ .*/, "") : "0");
    stretches.push(element("span", { class: word, style }, element("b", {}, word), edge));
    from = to + 1;
  }
  return stretches;
}

export class Slider {
  #input;
  #output = element("output");
  #plan;
  #prediction;
  #track = element("div", { class: "track", "aria-hidden": "true" });
  #notches;
  #applies = true;
  #movedAt = -Infinity;

  /**
   * @param {SliderPlan} plan @param {Json | undefined} prediction
   * @param {(seconds: number) => void} onMove
   */
  constructor(plan, prediction, onMove) {
    const { role, longest, notch, moves_delay: movesDelay } = (this.#plan = plan);
    const [id, notches] = [`${role}-latency`, Math.floor(longest / notch + 1e-9)];
    this.#prediction = movesDelay && prediction?.varied === role ? prediction : undefined;
    this.#input = element("input", { type: "range", id, min: "0", max: String(notches) });
    this.#input.addEventListener("input", () => {
      this.#movedAt = performance.now();
      this.#describe(this.#input.valueAsNumber * notch);
      onMove(this.#input.valueAsNumber * notch);
    });
    this.#notches = notches;
    this.#paint();
    this.node = element(
      "div",
      { class: "slider" },
      element("label", { for: id }, `${role} latency`, this.#output),
      element("div", { class: "rail" }, this.#track, this.#input),
    );
    this.follow(plan.latency);
  }

  /** The prediction holds only while every other latency is the scenario's. @param {boolean} applies */
  showTheory(applies) {
    if (applies === this.#applies) return;
    this.#applies = applies;
    this.#paint();
  }

  get #theory() {
    return this.#applies ? this.#prediction : undefined;
  }

  #paint() {
    const { notch } = this.#plan;
    const end = element("i", {}, duration(this.#notches * notch));
    this.#track.replaceChildren(...paint(this.#theory, this.#notches, notch), end);
  }

  /** Shows the run's latency, which another page may have set. @param {number} seconds */
  follow(seconds) {
    if (performance.now() < this.#movedAt + QUIET_MS || this.#input.matches(":active")) return;
    this.#input.valueAsNumber = seconds / this.#plan.notch;
    this.#describe(seconds);
  }

  /** @param {number} seconds */
  #describe(seconds) {
    const isStable = isStableAt(this.#theory, this.#input.valueAsNumber, this.#plan.notch);
    const theory = isStable === undefined ? "" : `, predicted ${isStable ? "" : "un"}stable`;
    this.#output.textContent = duration(seconds);
    this.#input.setAttribute("aria-valuetext", duration(seconds) + theory);
  }
}
