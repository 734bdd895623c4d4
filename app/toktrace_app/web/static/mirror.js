// Shows the selection in the text while the focus is elsewhere, which a textarea does not.
// An unseen copy of the text lies behind it and takes a highlight. Typing empties the copy.

import { byId } from "./dom.js";
import { indexAt } from "./editor.js";
import { listen } from "./socket.js";

const area = /** @type {HTMLTextAreaElement} */ (byId("editor"));
const mirror = byId("mirror");
const copy = mirror.appendChild(new Text());
let shownSpan = "";

function highlight() {
  const span = document.querySelector("[data-span]")?.getAttribute("data-span");
  if (!span || document.activeElement === area) {
    CSS.highlights?.delete("selected");
    shownSpan = "";
    return;
  }
  if (span === shownSpan && copy.length) return;
  shownSpan = span;
  if (!copy.length) copy.data = `${area.value}\n`;
  const [start, end] = span.split(" ").map((byte) => indexAt(Number(byte)));
  const range = new Range();
  range.setStart(copy, start);
  range.setEnd(copy, end);
  CSS.highlights?.set("selected", new Highlight(range));
  mirror.scrollTop = area.scrollTop;
  const [box, view] = [range.getBoundingClientRect(), mirror.getBoundingClientRect()];
  if (box.height && (box.bottom < view.top + 8 || box.top > view.bottom - 8)) {
    area.scrollTop += box.top - view.top - view.height / 3;
  }
}

for (const event of ["edited", "text shown"]) {
  listen(event, () => {
    copy.data = "";
  });
}
listen("drawn", ({ id }) => id === "models" && highlight());
area.addEventListener("focus", highlight);
area.addEventListener("scroll", () => {
  mirror.scrollTop = area.scrollTop;
});
