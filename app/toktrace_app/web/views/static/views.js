// What the views do in the browser itself: arrow keys in a list, and scrolling into view.

import { byId, closest } from "./dom.js";
import { listen } from "./socket.js";

/** @type {Record<string, number>} */
const STEPS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -1e9, End: 1e9 };

addEventListener("keydown", (event) => {
  const list = closest(event, "[data-arrows]");
  if (!list || !(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
  const items = [...list.querySelectorAll("button, [tabindex]")];
  const index = items.indexOf(/** @type {Element} */ (event.target)) + STEPS[event.key];
  const next = items[Math.max(0, Math.min(index, items.length - 1))];
  event.preventDefault();
  if (next instanceof HTMLElement) next.focus();
  if (next instanceof HTMLTableRowElement) next.click();
});

listen("reveal_depth", () => {
  const depth = byId("depth");
  const hidden = depth.getBoundingClientRect().top - innerHeight * 0.55;
  if (hidden > 0) scrollBy({ top: hidden });
});

listen("reveal_input", () => byId("editing").scrollIntoView({ block: "nearest" }));

listen("focus_last_message", () => {
  [...byId("input").querySelectorAll("textarea")].at(-1)?.focus();
});

/** The row that each list was last scrolled to, so that the reader can scroll away from it. */
const revealed = new WeakMap();

listen("drawn", () => {
  for (const list of document.querySelectorAll(".listing")) {
    const row = list.querySelector("[aria-current]");
    if (!(row instanceof HTMLElement) || revealed.get(list) === row) continue;
    revealed.set(list, row);
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop - row.offsetHeight);
  }
});
