// The textarea, kept byte for byte the same as the server's text (see editor.py).
//
// A textarea turns every CR into LF, so it shows ␍ in each one's place and `text` has the truth.
// Both have the same length. Since the browser's own history knows only what is shown, and nothing
// of a text that the server has put here, undo is ours too.

import { byId } from "./dom.js";
import { announce, listen, send } from "./socket.js";

/** @typedef {{start: number, removed: string, inserted: string}} Edit */
/** @typedef {{undo: Edit[], redo: Edit[]}} History */

const MAX_UNDO_STEPS = 500;
const MAX_BYTES = Number(document.body.dataset.maxTextBytes);
const area = /** @type {HTMLTextAreaElement} */ (byId("editor"));
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {Record<string, string>} The text of each mode. */
export const texts = {};
/** @type {Record<string, History>} */
const histories = {};
let mode = "text";
let text = "";
let shown = "";
let version = 0;
let sentCount = 0;
let knownSelection = "";
/** Where the selection started before the browser's latest edit. */
let editFrom = 0;
/** @type {Edit | null} The step that further typing joins. */
let openStep = null;
/** @type {string | null} What is being pasted or dropped, with its CRs. */
let arriving = null;

/** @param {string} part */
const byteLength = (part) => encoder.encode(part).length;
/** @param {number} index */
const byteAt = (index) => byteLength(text.slice(0, index));
/** @param {number} byte */
export const indexAt = (byte) => decoder.decode(encoder.encode(text).subarray(0, byte)).length;
/** @param {string} part */
const displayed = (part) => part.replaceAll("\r", "␍");
const selection = () => `${area.selectionStart} ${area.selectionEnd}`;
/** @param {number} code */
const isLowSurrogate = (code) => (code & 0xfc00) === 0xdc00;

function history() {
  histories[mode] ??= { undo: [], redo: [] };
  return histories[mode];
}

/** @param {Edit} edit */
function remember(edit) {
  const { undo, redo } = history();
  undo.push(edit);
  undo.splice(0, undo.length - MAX_UNDO_STEPS);
  redo.length = 0;
}

/** @param {Edit} edit One that the textarea shows already. */
function commit({ start, removed, inserted }) {
  const from = byteAt(start);
  sentCount += 1;
  send("edit", { version, start: from, end: from + byteLength(removed), text: inserted });
  text = text.slice(0, start) + inserted + text.slice(start + removed.length);
  texts[mode] = text;
  knownSelection = `${start + inserted.length} ${start + inserted.length}`;
  announce("edited");
}

/** @param {Edit} edit */
function apply(edit) {
  area.setRangeText(displayed(edit.inserted), edit.start, edit.start + edit.removed.length, "end");
  shown = area.value;
  openStep = null;
  commit(edit);
}

/** What the browser has just changed. In "aaa", only the caret tells which letter is new. */
function changeTo(/** @type {string} */ value) {
  const most = Math.min(shown.length, value.length);
  let tail = Math.min(value.length - area.selectionEnd, most);
  if (!shown.endsWith(value.slice(value.length - tail))) tail = 0;
  let start = Math.min(editFrom, most - tail);
  if (!shown.startsWith(value.slice(0, start))) {
    start = 0;
    while (start < most - tail && shown[start] === value[start]) start += 1;
  }
  if (start && isLowSurrogate(shown.charCodeAt(start))) start -= 1;
  if (isLowSurrogate(shown.charCodeAt(shown.length - tail))) tail -= 1;
  const removed = text.slice(start, text.length - tail);
  return { start, removed, inserted: value.slice(start, value.length - tail) };
}

/** @param {Edit} edit */
function fits({ removed, inserted }) {
  if (3 * (text.length + inserted.length) <= MAX_BYTES) return true;
  const growth = byteLength(inserted) - byteLength(removed);
  if (growth <= 0 || byteLength(text) + growth <= MAX_BYTES) return true;
  announce("problem", { text: `A text here has at most ${MAX_BYTES >> 20} MB.` });
  return false;
}

area.addEventListener("beforeinput", (event) => {
  editFrom = area.selectionStart;
  if (event.inputType.startsWith("history")) {
    event.preventDefault();
    step(event.inputType === "historyUndo");
  }
});

area.addEventListener("input", (event) => {
  const value = area.value;
  const edit = changeTo(value);
  const type = event instanceof InputEvent ? event.inputType : "";
  const asShown = edit.inserted;
  if (/^insertFrom/.test(type) && arriving?.replace(/\r\n?/g, "\n") === asShown) {
    edit.inserted = arriving;
  }
  edit.inserted = edit.inserted.toWellFormed();
  if (!fits(edit)) {
    area.value = shown;
    return;
  }
  if (edit.inserted !== asShown) {
    area.setRangeText(displayed(edit.inserted), edit.start, edit.start + asShown.length, "end");
  }
  shown = edit.inserted === asShown ? value : area.value;
  const isTyping = /^insert(Text|CompositionText)$/.test(type);
  const kept = openStep ? edit.start - openStep.start : -1;
  const continues =
    openStep && kept >= 0 && kept + edit.removed.length === openStep.inserted.length;
  if (openStep && isTyping && continues && edit.inserted !== " ") {
    openStep.inserted = openStep.inserted.slice(0, kept) + edit.inserted;
  } else {
    const copy = { ...edit };
    remember(copy);
    openStep = isTyping ? copy : null;
  }
  commit(edit);
});

area.addEventListener("paste", (event) => {
  arriving = event.clipboardData?.getData("text/plain") ?? null;
  if (!arriving || area.readOnly) return;
  event.preventDefault();
  replaceSelection(arriving.toWellFormed());
  showCaret();
});

area.addEventListener("drop", (event) => {
  arriving = event.dataTransfer?.getData("text/plain") ?? null;
});

for (const type of /** @type {const} */ (["copy", "cut"])) {
  area.addEventListener(type, (event) => {
    const selected = text.slice(area.selectionStart, area.selectionEnd);
    if (!selected.includes("\r")) return;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", selected);
    if (type === "cut") replaceSelection("");
  });
}

/** @param {string} inserted */
function replaceSelection(inserted) {
  const start = area.selectionStart;
  const edit = { start, removed: text.slice(start, area.selectionEnd), inserted };
  if (fits(edit)) {
    remember(edit);
    apply(edit);
  }
}

/** A textarea scrolls to its caret on taking the focus, and not when a script moves it. */
function showCaret() {
  if (document.activeElement === area) {
    area.blur();
    area.focus();
  }
}

/** @param {boolean} isUndo */
function step(isUndo) {
  const { undo, redo } = history();
  const edit = (isUndo ? undo : redo).pop();
  if (!edit) return;
  (isUndo ? redo : undo).push(edit);
  apply(isUndo ? { start: edit.start, removed: edit.inserted, inserted: edit.removed } : edit);
  showCaret();
}

area.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && !event.altKey && (key === "z" || key === "y")) {
    event.preventDefault();
    step(key === "z" && !event.shiftKey);
  }
});

document.addEventListener("selectionchange", () => {
  if (document.activeElement !== area || selection() === knownSelection) return;
  knownSelection = selection();
  const ends = [byteAt(area.selectionStart), byteAt(area.selectionEnd)];
  const [anchor, caret] = area.selectionDirection === "backward" ? ends.reverse() : ends;
  sentCount += 1;
  send("move_caret", { version, anchor, caret });
});

/** @param {{anchor: number, caret: number}} bytes */
function select({ anchor, caret }) {
  const [from, to] = [indexAt(Math.min(anchor, caret)), indexAt(Math.max(anchor, caret))];
  area.setSelectionRange(from, to, caret < anchor ? "backward" : "forward");
  knownSelection = selection();
}

/**
 * @param {string} newMode
 * @param {string} newText
 */
export function show(newMode, newText) {
  mode = newMode;
  const old = texts[mode];
  if (old !== undefined && old !== newText) remember({ start: 0, removed: old, inserted: newText });
  text = newText;
  texts[mode] = text;
  openStep = null;
  shown = displayed(text);
  if (area.value !== shown) area.value = shown;
  area.readOnly = false;
  area.hidden = mode === "dataset";
  knownSelection = selection();
}

let editedAtCount = 0;
listen("edited", () => {
  editedAtCount = sentCount;
});

let isSecondText = false;
listen("text", (news) => {
  version = news.version;
  if (news.is_second !== isSecondText) {
    // The other text of a pair: neither an undo nor a missed key may write this one over it.
    isSecondText = news.is_second;
    delete histories.text;
    if (news.mode === "text") texts.text = news.text;
  } else if (editedAtCount > news.seen) {
    sentCount += 1;
    editedAtCount = sentCount;
    send("set_text", { mode, text, caret: byteAt(area.selectionEnd) });
    return;
  }
  show(news.mode, news.text);
  select(news);
  announce("text shown");
});

listen("selection", (news) => news.seen === sentCount && select(news));
listen("undo", () => step(true));
listen("connected", () => {
  version = sentCount = editedAtCount = 0;
});
