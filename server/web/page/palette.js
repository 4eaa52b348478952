// Okabe and Ito's colours, which stay apart in the common kinds of colour blindness.
export const BLUE = "#0072b2";
export const VERMILION = "#d55e00";
export const GREEN = "#009e73";
export const ORANGE = "#e69f00";
export const SKY = "#56b4e9";
export const PINK = "#cc79a7";
export const INK = "#1b2430";
export const GREY = "#66707d";
export const SILVER = "#c3c9d1";
export const RULE = "#e6e9ee";

/** @type {Record<string, string>} */
export const VERDICT_COLOURS = {
  stable: BLUE,
  "no verdict": SILVER,
  "unstable in mean square": PINK,
  diverged: "#8a3300",
  unstable: ORANGE,
  failed: INK,
};

export const COLOURS = [BLUE, VERMILION, GREEN, ORANGE, SKY, PINK];

/** @param {number} index */
export function colourAt(index) {
  return COLOURS[index % COLOURS.length];
}

/** Past the last colour, they come round again dotted. @param {number} index */
export function lookAt(index) {
  const style = /** @type {Style} */ (index < COLOURS.length ? "line" : "dotted");
  return { colour: colourAt(index), style };
}

/** @param {string} colour as #rrggbb @param {number} opacity */
export function faded(colour, opacity) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return `rgba(${channels.join(",")},${opacity})`;
}

const OTHER_ROLES = [GREEN, PINK, SKY, VERMILION, GREY, INK];

/** @param {string} role @param {number} index among those shown */
export function colourOfRole(role, index) {
  return role === "cloud" ? BLUE : role === "mobile" ? ORANGE : OTHER_ROLES[index];
}
