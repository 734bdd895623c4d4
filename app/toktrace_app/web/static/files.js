// Files and the clipboard: what is dropped or chosen goes up, and downloads and copies come down.

import { byId, closest } from "./dom.js";
import { keepCopy, sendFiles } from "./drops.js";
import { announce, listen, send } from "./socket.js";

const MAX_BYTES = Number(document.body.dataset.maxDropBytes);
const chooser = /** @type {HTMLInputElement} */ (byId("files"));
const cover = byId("dropping");

/** @param {File[]} files */
async function upload(files) {
  if (!files.length) return;
  if (files.reduce((size, file) => size + file.size, 0) > MAX_BYTES) {
    const text = `${files[0].name}: over ${MAX_BYTES >> 20} MB; name it to toktrace serve instead.`;
    announce("problem", { text });
    return;
  }
  const body = new FormData();
  for (const file of files) body.append("file", file);
  try {
    const { ok, text } = await sendFiles(body);
    if (!ok) return announce("problem", { text });
    await keepCopy(text, body).catch(() => {
      const warning = `This browser cannot keep ${files[0].name}, so a restart would lose it.`;
      announce("problem", { text: warning });
    });
    send("open_dropped", { name: text });
  } catch {
    announce("problem", { text: `${files[0].name} could not be sent. Drop files, not a folder.` });
  }
}

addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) {
    event.preventDefault();
    cover.hidden = false;
  }
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) cover.hidden = true;
});
addEventListener("drop", (event) => {
  cover.hidden = true;
  if (event.dataTransfer?.files.length) {
    event.preventDefault();
    upload([...event.dataTransfer.files]);
  }
});
addEventListener("click", (event) => closest(event, "[data-choose-files]") && chooser.click());
chooser.addEventListener("change", () => {
  upload([...(chooser.files ?? [])]);
  chooser.value = "";
});

listen("download", ({ address }) => {
  Object.assign(document.createElement("a"), { href: address, download: "" }).click();
});

listen("copy", ({ text, description }) => {
  navigator.clipboard.writeText(text).then(
    () => announce("done", { text: `Copied ${description}.` }),
    () => announce("problem", { text: "The browser did not allow the copy." }),
  );
});
