// The live page's connection to lagloop.
import { parseData } from "lagloop/data.js";

/** Every request carries the token of the page's own address. @param {string} path */
function addressOf(path) {
  return new URL(path + location.search, location.origin);
}

/**
 * @param {object} on
 * @param {() => void} on.open the frames that follow start from the oldest kept
 * @param {(frame: Frame) => void} on.frame
 * @param {(isOver: boolean) => void} on.close if it is not over, the browser tries again
 */
export function listen(on) {
  const source = new EventSource(addressOf("/events"));
  source.addEventListener("open", on.open);
  source.addEventListener("error", () => on.close(false));
  source.addEventListener("message", ({ data }) => {
    const message = parseData(data);
    if (!message.is_over) return on.frame(message);
    source.close();
    on.close(true);
  });
}

/**
 * Returns a function that gives the order. One request is on its way at a time and only the newest
 * waits, so that the last place of a drag is the last to arrive.
 * @param {string} order @param {(why: string) => void} onRefused
 */
export function orderer(order, onRefused) {
  /** @type {number | undefined} */
  let waiting;
  let isBusy = false;
  return async (value = 0) => {
    waiting = value;
    if (isBusy) return;
    for (isBusy = true; waiting !== undefined;) {
      const address = addressOf(`/${order}`);
      address.searchParams.set("value", String(waiting));
      waiting = undefined;
      const response = await fetch(address, { method: "POST" }).catch(() => undefined);
      if (!response?.ok) onRefused((await response?.text()) ?? "lagloop does not answer.");
    }
    isBusy = false;
  };
}
