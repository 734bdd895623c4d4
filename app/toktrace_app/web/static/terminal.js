// textual.js opens a download as a pop-up, without the secret. It also opens addresses that are
// clicked in the terminal, but there they are the user's text, and stay text.
window.open = (address) => {
  const prefix = `${location.origin}/download/`;
  if (typeof address === "string" && address.startsWith(prefix)) {
    const link = document.createElement("a");
    link.href = `download/${address.slice(prefix.length)}`;
    link.download = "";
    link.click();
  }
  return null;
};

// The terminal measures its cells once, so the font has to be there first.
const startTerminal = window.onload;
window.onload = async (event) => {
  await document.fonts.load('1em "Roboto Mono"').catch(() => {});
  startTerminal?.call(window, event);
};

// Taking the focus sends a message, so it waits until the app has drawn something.
addEventListener("DOMContentLoaded", () => {
  new MutationObserver((_, observer) => {
    if (document.body.classList.contains("-first-byte")) {
      observer.disconnect();
      document.querySelector("textarea")?.focus();
    }
  }).observe(document.body, { attributeFilter: ["class"] });
});

// textual.js keeps its websocket to itself, and a paste has to be sent past its terminal.
/** @type {WebSocket | null} */
let socket = null;
window.WebSocket = class extends WebSocket {
  /** @param {string | URL} address */
  constructor(address) {
    super(address);
    socket = this;
  }
};

let hasInput = false;
const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isCommand = event.ctrlKey || event.metaKey;
  // The terminal would take Ctrl+V as a key, and the browser would then paste nothing.
  if (isCommand && event.key.toLowerCase() === "v") event.stopPropagation();
  hasInput ||= !isCommand && /^(.|Enter|Backspace|Delete|Process)$/u.test(event.key);
}

/**
 * The terminal would make each line end a CR. A text that holds a paste's end goes in two.
 * @param {ClipboardEvent} event
 */
function onPaste(event) {
  event.preventDefault();
  event.stopPropagation();
  const text = (event.clipboardData?.getData("text/plain") ?? "").toWellFormed();
  const whole = text.replaceAll(PASTE_END, `\x1b[20${PASTE_END}${PASTE_START}1~`);
  socket?.send(JSON.stringify(["stdin", PASTE_START + whole + PASTE_END]));
  hasInput = true;
}

addEventListener("keydown", onKey, true);
addEventListener("paste", onPaste, true);

// The text lives in the tab's app, which a reload ends.
addEventListener("beforeunload", (event) => {
  if (hasInput && socket?.readyState === WebSocket.OPEN) event.preventDefault();
});
