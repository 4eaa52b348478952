// The entry point of the live page.
import { Card, KEYS_HELP } from "lagloop/card.js";
import { extent, pageData, present } from "lagloop/data.js";
import { button, element, prose } from "lagloop/dom.js";
import { counted, number } from "lagloop/format.js";
import { History } from "lagloop/history.js";
import { trafficFigure } from "lagloop/network.js";
import { VERMILION } from "lagloop/palette.js";
import { listen, orderer } from "lagloop/remote.js";
import * as run from "lagloop/run_figures.js";
import { scoreFigures } from "lagloop/score_figures.js";
import { Slider } from "lagloop/slider.js";
import { growthFigure, rateOf } from "lagloop/theory_figures.js";
import { headlineOf } from "lagloop/verdict.js";

const SECONDS_OF_NOW = 0.25; // for the present delay
const SECONDS_OF_THETA = 2; // more would blur its oscillation
const SECONDS_OF_SILENCE = 3;
const LEAST_PAUSE_MS = 80;
const PAUSE_PER_DRAWING = 2; // a slow machine draws less often, and leaves the loop its time

/** @type {LivePage} */
const page = pageData();
const { prediction } = page.theory;
const history = new History(page.seconds_shown);
const heading = element("h1", { "aria-live": "polite" }, "Waiting for the first step.");
const status = element("p", { id: "status" });
const notice = element("p", { role: "alert" });
const kicker = element("p", { class: "kicker" }, element("b", {}, "lagloop live"), page.title);
const header = element("header", {}, kicker, heading, status, notice);
const grid = element("div", { class: "figures" });
/** @type {Map<string, Card>} */
const cards = new Map();

/** @param {string} text */
function tell(text) {
  notice.textContent = text;
}

const sliders = page.sliders.map((plan) => ({
  plan,
  slider: new Slider(plan, prediction, orderer(`latency/${plan.role}`, tell)),
}));
const kick = orderer("kick", tell);
const controls = element(
  "fieldset",
  { "aria-label": "Controls" },
  element("div", {}, ...sliders.map(({ slider }) => slider.node)),
  button("Kick θ", "Kick θ away from the root", () => kick()),
);

/** @param {Digest} now @param {string} role */
function delayNow(now, role) {
  const delays = now.traffic.find(({ name }) => name === role)?.delay?.y;
  if (!delays) return undefined;
  const [min, max] = extent(delays);
  return { min, max, mean: delays[delays.length - 1] };
}

/** @param {Frame} frame @returns {Verdict} */
function verdictNow({ digest: { end }, verdict }) {
  const summary = end ?? verdict;
  return summary
    ? headlineOf(summary)
    : { text: "Waiting for replies at this latency…", tone: "plain" };
}

/** @param {Frame} frame @param {Digest} now */
function describeNow({ run: count, digest }, now) {
  const delays = now.traffic.map(({ name: role }) => {
    const delay = delayNow(now, role);
    return delay && `${role} delay ${counted(delay.mean, "step")}`;
  });
  return present([
    count > 1 && `run ${count}`,
    `step ${number(now.n)}`,
    ...delays,
    now.error && `error ${number(now.error.y.at(-1))}`,
    ...digest.events.map(run.describeEvent),
  ]).join(" · ");
}

/** @param {Frame} frame @param {Digest} now */
function figuresNow({ verdict }, now) {
  const [all, recent] = [history.digest(), history.digest(SECONDS_OF_THETA)];
  const delay = delayNow(now, prediction?.varied);
  const here = delay ? [{ name: "now", delay, ...rateOf(verdict), colour: VERMILION }] : [];
  return present([
    run.errorFigure(all),
    growthFigure(page.theory, here),
    ...scoreFigures({ digest: all }),
    run.trajectoryFigure(recent, {}),
    run.phaseFigure(recent),
    trafficFigure(all, "delay"),
    trafficFigure(all, "rtt"),
  ]);
}

function showWords() {
  const frame = history.last;
  if (!frame) return;
  const now = history.digest(SECONDS_OF_NOW);
  const { text, tone, detail } = verdictNow(frame);
  // The figure in the sentence changes with every frame, and a screen reader would never finish.
  heading.ariaLive = tone === header.className ? "off" : "polite";
  heading.replaceChildren(...prose(text));
  header.className = tone;
  status.textContent = detail || describeNow(frame, now);
  /** @param {SliderPlan} plan */
  const latencyOf = ({ role }) =>
    frame.latencies[now.traffic.findIndex(({ name }) => name === role)];
  const moved = sliders.filter(({ plan }) => latencyOf(plan) !== plan.latency);
  for (const { plan, slider } of sliders) {
    slider.showTheory(moved.every((other) => other.slider === slider));
    slider.follow(latencyOf(plan));
  }
}

function showPlots() {
  if (!history.last) return;
  for (const figure of figuresNow(history.last, history.digest(SECONDS_OF_NOW))) {
    const card = cards.get(figure.title) ?? new Card(figure, true);
    if (!card.node.isConnected) grid.append(card.node);
    cards.set(figure.title, card);
    card.update(figure);
  }
}

/** Returns a function that asks for `show` to run soon, however often it is called. */
function paced(/** @type {() => void} */ show) {
  let [isDue, notBefore] = [false, 0];
  const showNow = () => {
    const began = performance.now();
    isDue = false;
    show();
    const ended = performance.now();
    notBefore = ended + Math.max(LEAST_PAUSE_MS, PAUSE_PER_DRAWING * (ended - began));
  };
  return () => {
    if (!isDue) setTimeout(() => requestAnimationFrame(showNow), notBefore - performance.now());
    isDue = true;
  };
}

const refreshers = [paced(showWords), paced(showPlots)];

const remarks = present([
  page.sliders.some((plan) => !plan.moves_delay) &&
    "The delays are set by the scenario, so latency changes only the pace. To let it move a " +
      "delay, run with a tick and --set cloud.delay=measured.",
  page.theory.reason && `There is no prediction: ${page.theory.reason}.`,
]);
document.title = `live: ${page.title} · lagloop`;
document.body.className = "live";
document.body.append(
  header,
  element(
    "main",
    {},
    controls,
    ...remarks.map((text) => element("p", { class: "caption" }, text)),
    grid,
  ),
  element("footer", {}, `The plots show the last ${page.seconds_shown} s. ${KEYS_HELP}`),
);

let silence = 0;

/** A loop that waits sends no frames, and its last verdict must not pass for the present. */
function watchForSilence() {
  clearTimeout(silence);
  silence = setTimeout(() => {
    heading.textContent = `No news of the run for over ${SECONDS_OF_SILENCE} s: it may be waiting for an evaluator.`;
    header.className = "plain";
  }, 1e3 * SECONDS_OF_SILENCE);
}

listen({
  open() {
    history.clear();
    controls.disabled = false;
    tell("");
  },
  frame(frame) {
    watchForSilence();
    history.add(frame);
    for (const refresh of refreshers) refresh();
  },
  close(isOver) {
    clearTimeout(silence);
    controls.disabled = true;
    tell(
      isOver
        ? `The run is over. Its report is in ${page.folder}.`
        : "The connection to lagloop is lost, so these are its last figures.",
    );
  },
});
