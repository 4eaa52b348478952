// The live page's theory, which follows the latencies.
import { consult } from "lagloop/remote.js";

export class Forecast {
  /** @type {Outlook} */
  #outlook;
  #isAsking = false;
  #onChange;

  /** @param {LivePage} page @param {() => void} onChange */
  constructor({ sliders, theory }, onChange) {
    const latencies = Object.fromEntries(sliders.map(({ role, latency }) => [role, latency]));
    this.#outlook = { latencies, theories: [theory] };
    this.#onChange = onChange;
  }

  /**
   * Theory over the delays of `role`, which depends on every other latency. It is undefined while
   * it is being worked out.
   * @param {string} role @param {Map<string, number>} latencies those that move a delay
   * @returns {Theory | undefined}
   */
  over(role, latencies) {
    const { latencies: assumed, theories } = this.#outlook;
    const holds = [...latencies].every(([name, now]) => name === role || now === assumed[name]);
    const theory = theories.find(({ prediction }) => prediction?.varied === role);
    if (holds && (theory || theories.some(({ reason }) => reason))) return theory ?? {};
    this.#ask();
    return undefined;
  }

  async #ask() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    const outlook = await consult();
    this.#isAsking = false;
    if (!outlook || JSON.stringify(outlook) === JSON.stringify(this.#outlook)) return;
    this.#outlook = outlook;
    this.#onChange();
  }
}
