// Pointing at tokens and stepping through them, and the tip that explains anything marked.

import { byId, closest, patch } from "./dom.js";
import { listen, send } from "./socket.js";

const GAP = 6;
const PAGE_TOKENS = 20;
/** @type {Record<string, number>} */
const STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -PAGE_TOKENS,
  PageDown: PAGE_TOKENS,
};
const tip = byId("tip");
const models = byId("models");
/** @type {Element | null} What the tip is about, or will be when the server answers. */
let subject = null;
let isStepping = false;
/** @type {WeakMap<Element, string>} */
const shownCursors = new WeakMap();

/** @param {Element} inside */
function slotOf(inside) {
  return Number(inside.closest("[data-slot]")?.getAttribute("data-slot"));
}

/** @param {Element} token */
function placeOf(token) {
  const all = [...(token.closest(".strip")?.querySelectorAll(".k") ?? [])];
  const first = Number(token.closest("[data-first]")?.getAttribute("data-first") ?? 0);
  return { slot: slotOf(token), index: first + all.indexOf(token) };
}

function showTip() {
  if (!subject?.isConnected) return;
  tip.showPopover();
  const box = subject.getBoundingClientRect();
  const right = document.documentElement.clientWidth - tip.offsetWidth - GAP;
  const fitsBelow = box.bottom + GAP + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(GAP, Math.min(box.left, right))}px`;
  tip.style.top = `${fitsBelow ? box.bottom + GAP : box.top - GAP - tip.offsetHeight}px`;
}

/** @param {Element | null} element */
function explain(element) {
  if (element === subject) return;
  subject = element;
  tip.hidePopover();
  if (element?.hasAttribute("data-tip")) {
    tip.textContent = element.getAttribute("data-tip");
    showTip();
  } else if (element) {
    send("describe_token", placeOf(element));
  }
}

listen("token", ({ slot, index, html }) => {
  const place = subject?.matches(".k") ? placeOf(subject) : null;
  if (place && place.slot === slot && place.index === index) {
    patch(tip, html);
    showTip();
  }
});

addEventListener("pointermove", (event) => {
  isStepping = false;
  explain(closest(event, "[data-tip], .strip .k"));
});
addEventListener("focusin", (event) => {
  const target = closest(event, ":focus-visible");
  isStepping = target?.matches(".strip") ?? false;
  explain(
    isStepping
      ? (target?.querySelector(".cursor") ?? null)
      : (target?.closest("[data-tip]") ?? null),
  );
});
for (const type of ["scroll", "focusout", "input", "click"]) {
  addEventListener(type, () => explain(null));
}
addEventListener("keydown", (event) => event.key === "Escape" && explain(null));

models.addEventListener("click", (event) => {
  const token = closest(event, ".strip .k");
  if (token) send("select_token", placeOf(token));
});

models.addEventListener("dblclick", (event) => {
  if (closest(event, ".strip .k")) send("show_tab", { tab: "WHY" });
});

models.addEventListener("keydown", (event) => {
  const strip = closest(event, ".strip");
  if (!strip || strip !== event.target || event.ctrlKey || event.metaKey || event.altKey) return;
  const slot = slotOf(strip);
  if (event.key in STEPS) {
    send("step_token", { slot, steps: STEPS[event.key] });
  } else if (event.key === "Home" || event.key === "End") {
    send("go_to_end", { slot, is_last: event.key === "End" });
  } else if (event.key === "Enter") {
    send("activate", { slot });
    send("show_tab", { tab: "WHY" });
  } else {
    return;
  }
  isStepping = true;
  event.preventDefault();
});

// Only the tokens near the selection are here, so scrolling past them moves the selection.
let isPaging = false;
models.addEventListener(
  "wheel",
  (event) => {
    const strip = closest(event, ".strip");
    if (!strip || isPaging || !event.deltaY) return;
    const isDown = event.deltaY > 0;
    const room = isDown
      ? strip.scrollHeight - strip.clientHeight - strip.scrollTop
      : strip.scrollTop;
    const more = strip.querySelector(`[data-key=${isDown ? "later" : "earlier"}]`);
    if (room < 1 && more instanceof HTMLElement) {
      isPaging = true;
      more.click();
    }
  },
  { passive: true },
);

/** Scroll each card to its selected token, if that is another one than before. */
export function followSelection() {
  isPaging = false;
  for (const strip of models.querySelectorAll(".strip")) {
    const cursor = strip.querySelector(".cursor");
    const details = strip.parentElement?.querySelector(".details")?.textContent ?? "";
    const identity = `${cursor?.tagName} ${details}`;
    if (cursor && shownCursors.get(strip) !== identity) {
      shownCursors.set(strip, identity);
      const [box, view] = [cursor.getBoundingClientRect(), strip.getBoundingClientRect()];
      const margin = 2 * box.height;
      strip.scrollTop +=
        Math.min(0, box.top - margin - view.top) || Math.max(0, box.bottom + margin - view.bottom);
    }
    if (isStepping && strip === document.activeElement) explain(cursor);
  }
}
