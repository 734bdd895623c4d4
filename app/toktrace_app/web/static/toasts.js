// Notices, in a corner. A plain one gives way to the next; a problem stays until it is closed.

import { byId, patch } from "./dom.js";
import { listen } from "./socket.js";

const MAX_SHOWN = 4;
const PLAIN_MILLISECONDS = 8000;
const toasts = byId("toasts");

/**
 * @param {string} severity
 * @param {(body: HTMLElement) => void} fill
 */
function toast(severity, fill) {
  const [box, body] = [document.createElement("div"), document.createElement("div")];
  const close = Object.assign(document.createElement("button"), {
    className: "quiet close",
    textContent: "×",
    ariaLabel: "Dismiss",
  });
  fill(body);
  box.className = "card toast";
  box.dataset.severity = severity;
  box.append(body, close);
  box.onclick = ({ target }) => target instanceof HTMLButtonElement && box.remove();
  toasts.querySelector("[data-severity=information]")?.remove();
  toasts.append(box);
  if (toasts.children.length > MAX_SHOWN) toasts.firstElementChild?.remove();
  if (severity === "information") setTimeout(() => box.remove(), PLAIN_MILLISECONDS);
}

listen("toast", ({ html, severity }) => toast(severity, (body) => patch(body, html)));
listen("done", ({ text }) => toast("information", (body) => body.append(text)));
listen("problem", ({ text }) => toast("error", (body) => body.append(`✗ ${text}`)));
addEventListener("keydown", (event) => event.key === "Escape" && toasts.replaceChildren());
