"use strict";

// textual.js opens a download as a pop-up, without the secret. It also opens addresses that are
// clicked in the terminal, but there they are the user's text, and stay text.
window.open = (address) => {
  const prefix = `${location.origin}/download/`;
  if (address?.startsWith(prefix)) {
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
  startTerminal(event);
};

// Taking the focus sends a message, so it waits until the app has drawn something.
addEventListener("DOMContentLoaded", () => {
  new MutationObserver((_, observer) => {
    if (document.body.classList.contains("-first-byte")) {
      observer.disconnect();
      document.querySelector(".xterm-helper-textarea").focus();
    }
  }).observe(document.body, { attributeFilter: ["class"] });
});
