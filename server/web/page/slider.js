// A latency slider, painted with the delays at which theory says that the loop is stable.
import { element } from "lagloop/dom.js";
import { duration } from "lagloop/format.js";

// After a move here, the frames still tell of the latency before it for a while.
const QUIET_MS = 1500;

/** Whether theory says stable at a delay, or undefined. @param {Json | undefined} prediction */
export function isStableAt(prediction, /** @type {number} */ delay) {
  /** @type {number[][] | undefined} */
  const windows = prediction?.stable_delays;
  if (!windows) return undefined;
  if (delay <= prediction?.up_to) return windows.some(([from, to]) => from <= delay && delay <= to);
  return prediction?.beyond === "unknown" ? undefined : prediction?.beyond === "stable";
}

/** A stretch of the track for each verdict. @param {Json | undefined} prediction */
function paint(prediction, /** @type {number} */ notches, /** @type {number} */ notch) {
  const stretches = [];
  for (let from = 0, to = 0; to <= notches; to++) {
    const isStable = isStableAt(prediction, from);
    if (to < notches && isStableAt(prediction, to + 1) === isStable) continue;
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
    const track = element("div", { class: "track", "aria-hidden": "true" });
    track.append(...paint(this.#prediction, notches, notch));
    track.append(element("i", {}, duration(notches * notch)));
    this.node = element(
      "div",
      { class: "slider" },
      element("label", { for: id }, `${role} latency`, this.#output),
      element("div", { class: "rail" }, track, this.#input),
    );
    this.follow(plan.latency);
  }

  /** Shows the run's latency, which another page may have set. @param {number} seconds */
  follow(seconds) {
    if (performance.now() < this.#movedAt + QUIET_MS || this.#input.matches(":active")) return;
    this.#input.valueAsNumber = seconds / this.#plan.notch;
    this.#describe(seconds);
  }

  /** @param {number} seconds */
  #describe(seconds) {
    const isStable = isStableAt(this.#prediction, this.#input.valueAsNumber);
    const theory = isStable === undefined ? "" : `, predicted ${isStable ? "" : "un"}stable`;
    this.#output.textContent = duration(seconds);
    this.#input.setAttribute("aria-valuetext", duration(seconds) + theory);
  }
}
