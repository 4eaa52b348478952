// A figure on a page: its title, plot and caption, its exports and its keys.
import { csvOf } from "lagloop/csv.js";
import { button, download, element } from "lagloop/dom.js";
import { moveView, plot, resetView, svgOf } from "lagloop/plot.js";

export const KEYS_HELP =
  "Drag over a plot to zoom, and double-click to go back. From the keyboard, Tab to a plot: " +
  "+ and − zoom, ← and → move, and 0 goes back.";

/** @type {Record<string, (node: HTMLElement) => unknown>} */
const KEYS = {
  "+": (node) => moveView(node, 0.5, 0),
  "=": (node) => moveView(node, 0.5, 0),
  "-": (node) => moveView(node, 2, 0),
  ArrowLeft: (node) => moveView(node, 1, -0.25),
  ArrowRight: (node) => moveView(node, 1, 0.25),
  0: resetView,
};

export class Card {
  #figure;
  #isStale = false;
  #isInView = false;
  #caption = element("p", { class: "caption" });
  #plot = element("div", { class: "plot", tabindex: "0", role: "img" });

  /** @param {Figure} figure */
  constructor(figure) {
    const { title } = (this.#figure = figure);
    const exports = [
      button("SVG", `Save ${title} as SVG`, async () =>
        this.#save("svg", await svgOf(this.#plot), "image/svg+xml"),
      ),
      button("CSV", `Save ${title} as CSV`, () =>
        this.#save("csv", csvOf(this.#figure), "text/csv"),
      ),
    ];
    const heading = element("figcaption", {}, element("h3", {}, title), ...exports);
    this.node = element(
      "figure",
      figure.isStrip ? { class: "strip" } : {},
      heading,
      this.#plot,
      this.#caption,
    );
    this.#describe();
    this.#plot.addEventListener("keydown", (event) => this.#onKey(event));
    // This also draws a plot for the first time, once it is on show.
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
    new IntersectionObserver((entries) => {
      this.#isInView = entries[entries.length - 1].isIntersecting;
      if (this.#isInView && this.#isStale) this.#draw();
    }).observe(this.#plot);
  }

  /** Out of view, it is drawn only once it comes back. @param {Figure} figure */
  update(figure) {
    this.#figure = figure;
    this.#isStale = true;
    this.#describe();
    if (this.#isInView) this.#draw();
  }

  #describe() {
    const { title, x, y } = this.#figure;
    this.#plot.setAttribute("aria-label", `${title}: ${y.label} against ${x.label}`);
  }

  async #draw() {
    this.#isStale = false;
    this.#caption.textContent = this.#figure.caption ?? "";
    if (this.#plot.clientWidth) await plot(this.#plot, this.#figure);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key](this.#plot);
  }

  /** @param {string} extension @param {string} text @param {string} type */
  #save(extension, text, type) {
    const words = this.#figure.title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["figure"];
    download(`${words.join("-")}.${extension}`, text, type);
  }
}
