// What the views do in the browser itself.
export {};
