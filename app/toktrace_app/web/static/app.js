// Starts the page, and puts each region that the server has drawn in its place.

import "./toasts.js";
import "./controls.js";
import "./files.js";
import { byId, patch } from "./dom.js";
import { restoreCopies } from "./drops.js";
import { kept, keptNames } from "./memory.js";
import "./mirror.js";
import { announce, connect, disconnect, listen, send } from "./socket.js";
import { followSelection } from "./tokens.js";

const picker = /** @type {HTMLDialogElement} */ (byId("picker"));

listen("region", ({ id, html }) => {
  const element = byId(id);
  element.ariaBusy = String(html === null);
  if (html === null) return;
  patch(element, html);
  if (id === "models") followSelection();
  if (element === picker && html && !picker.open) picker.showModal();
  if (element === picker && !html) picker.close();
  announce("drawn", { id });
});

picker.addEventListener("close", () => picker.childElementCount && send("close_picker"));
picker.addEventListener("keydown", (event) => {
  const stops = [...picker.querySelectorAll("input, .choices button")];
  const at = document.activeElement ? stops.indexOf(document.activeElement) : -1;
  const next = stops[at + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? Number.NaN)];
  if (at >= 0 && next instanceof HTMLElement) {
    event.preventDefault();
    next.focus();
  }
});

byId("theme").addEventListener("click", () => {
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = document.documentElement.dataset.theme || (isDark ? "dark" : "light");
  send("choose_theme", { theme: theme === "dark" ? "light" : "dark" });
});

listen("connected", () => {
  byId("gone").hidden = true;
});
listen("gone", () => {
  byId("gone").hidden = false;
  picker.close();
});
byId("reconnect").addEventListener("click", () => connect(kept));

// Back may bring this page out of the browser's cache, which holds no open connection.
addEventListener("pagehide", disconnect);
addEventListener("pageshow", (event) => event.persisted && connect(kept));
// If a file cannot be sent again, the server says which one it lacks.
await restoreCopies(keptNames).catch(() => {});
connect(kept);
