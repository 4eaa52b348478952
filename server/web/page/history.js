// The live page's memory: the last seconds of the present run.
import { distinct, extent, present } from "lagloop/data.js";

/** @param {(Band | undefined)[]} parts @returns {Band | undefined} */
function joinPoints(parts) {
  const found = present(parts);
  if (!found.length) return undefined;
  return {
    x: found.flatMap(({ x }) => x),
    y: found.flatMap(({ y }) => y),
    low: joinPoints(found.map(({ low }) => low)),
    high: joinPoints(found.map(({ high }) => high)),
    thinned: found.some(({ thinned }) => thinned),
  };
}

export class History {
  /** @type {Frame[]} */
  #frames = [];
  #seconds;

  /** @param {number} seconds */
  constructor(seconds) {
    this.#seconds = seconds;
  }

  get last() {
    return this.#frames.at(-1);
  }

  clear() {
    this.#frames = [];
  }

  /** @param {Frame} frame */
  add(frame) {
    if (frame.run !== this.last?.run) this.clear();
    this.#frames.push(frame);
    while (this.#frames[0].t < frame.t - this.#seconds) this.#frames.shift();
  }

  /** The frames of the last seconds, as one. @returns {Digest} */
  digest(seconds = this.#seconds) {
    const from = (this.last?.t ?? 0) - seconds;
    const digests = this.#frames.filter(({ t }) => t >= from).map(({ digest }) => digest);
    /** @param {(digest: Digest) => Points | undefined} pick */
    const join = (pick) => joinPoints(digests.map(pick));
    const path = (/** @type {"n" | "x" | "y"} */ key) =>
      digests.flatMap(({ phase }) => phase?.[key] ?? []);
    const [, components] = extent([0, ...digests.map(({ theta }) => theta.length)]);
    const keys = distinct(digests.flatMap(({ scores }) => Object.keys(scores)));
    return {
      scores: Object.fromEntries(keys.map((key) => [key, join(({ scores }) => scores[key])])),
      n: extent([0, ...digests.map(({ n }) => n)])[1],
      error: join(({ error }) => error),
      norm: join(({ norm }) => norm),
      loss: join(({ loss }) => loss),
      accuracy: join(({ accuracy }) => accuracy),
      theta: present(Array.from({ length: components }, (_, j) => join(({ theta }) => theta[j]))),
      phase: components > 1 ? { n: path("n"), x: path("x"), y: path("y") } : undefined,
      traffic: (digests[0]?.traffic ?? []).map(({ name, count }, i) => ({
        name,
        count,
        delay: join(({ traffic }) => traffic[i].delay),
        rtt: join(({ traffic }) => traffic[i].rtt),
      })),
      events: digests.flatMap(({ events }) => events),
      events_omitted: 0,
      end: digests.at(-1)?.end,
    };
  }
}
