// Elements with `data-action` call the server: a button when clicked, a field when changed.

import { byId, closest, isField } from "./dom.js";
import { listen, send } from "./socket.js";

/** @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} field */
function fieldValue(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked;
  const isNumber = field.type === "number" || field.type === "range";
  return isNumber ? Math.trunc(Number(field.value)) : field.value.toWellFormed();
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, unknown>} [values]
 */
function act(element, values = {}) {
  const { action = "", arguments: given = "{}" } = element.dataset;
  send(action, { ...JSON.parse(given), ...values });
}

addEventListener("click", (event) => {
  const element = closest(event, "[data-action]");
  if (element && !isField(element) && !(element instanceof HTMLFormElement)) act(element);
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    const isInside = event.composedPath().includes(menu);
    if (!isInside || (element && !isField(element) && !element.closest(".key"))) {
      menu.removeAttribute("open");
    }
  }
});

addEventListener("keydown", (event) => {
  const element = closest(event, "[data-action][tabindex]:not(button)");
  if (element === event.target && element && !isField(element) && /^(Enter| )$/.test(event.key)) {
    event.preventDefault();
    act(element);
  }
  const menu = closest(event, "details.menu[open]");
  if (menu && event.key === "Escape") {
    menu.removeAttribute("open");
    menu.querySelector("summary")?.focus();
  }
});

for (const type of ["input", "change"]) {
  addEventListener(type, ({ target }) => {
    if (!isField(target) || !target.dataset.action) return;
    if ("live" in target.dataset !== (type === "input")) return;
    act(target, { [target.dataset.as ?? target.name]: fieldValue(target) });
  });
}

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) {
    const fields = [...event.target.elements].filter(isField).filter((field) => field.name);
    act(event.target, Object.fromEntries(fields.map((field) => [field.name, fieldValue(field)])));
  }
});

listen("fill", ({ id, value }) => {
  const field = byId(id);
  if (isField(field)) field.value = value;
  field.focus();
});
