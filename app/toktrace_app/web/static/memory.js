// What this browser keeps (see memory.py): a record for this tab, and the latest for a new one.

import { show, texts } from "./editor.js";
import { announce, listen } from "./socket.js";

const KEY = "toktrace";
const DELAY_MILLISECONDS = 400;

/** @type {Record<string, any> | null} */
let record = null;
let isSaved = true;
let hasWarned = false;
let timer = 0;

try {
  record = JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? "null");
} catch {
  announce("problem", { text: "What this browser had kept could not be read." });
}
if (record) {
  Object.assign(texts, record.texts);
  show(record.mode, texts[record.mode] ?? "");
  showTheme(record.theme);
}

export function kept() {
  return record && { ...record, texts };
}

/** The names of the models, the trace and the dataset that were open. */
export function keptNames() {
  const models = /** @type {{source: string}[]} */ (record?.models ?? []);
  return [...models.map((model) => model.source), record?.trace, record?.dataset?.[0]];
}

/** @param {string | null} theme */
function showTheme(theme) {
  document.documentElement.dataset.theme = theme ?? "";
}

function save() {
  clearTimeout(timer);
  if (isSaved || !record) return;
  try {
    const json = JSON.stringify(kept());
    sessionStorage.setItem(KEY, json);
    localStorage.setItem(KEY, json);
    isSaved = true;
  } catch {
    const text = "This browser has no room to keep the text, so a reload would lose it.";
    if (!hasWarned) announce("problem", { text });
    hasWarned = true;
  }
}

function saveSoon() {
  isSaved = false;
  clearTimeout(timer);
  timer = setTimeout(save, DELAY_MILLISECONDS);
}

listen("record", (news) => {
  record = news.record;
  showTheme(news.record.theme);
  saveSoon();
});
listen("edited", saveSoon);
listen("text shown", saveSoon);
document.addEventListener("visibilitychange", save);
addEventListener("beforeunload", (event) => {
  save();
  if (!isSaved) event.preventDefault();
});
