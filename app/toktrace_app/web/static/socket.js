// The websocket: actions go to the server, and events come back.

/** @type {Map<string, ((details: any) => void)[]>} */
const listeners = new Map();
/** @type {WebSocket | null} */
let socket = null;

/**
 * @param {string} event
 * @param {(details: any) => void} listener
 */
export function listen(event, listener) {
  listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

/**
 * @param {string} event
 * @param {object} [details]
 */
export function announce(event, details = {}) {
  for (const listener of listeners.get(event) ?? []) listener(details);
}

/**
 * @param {string} action
 * @param {Record<string, unknown>} [values]
 */
export function send(action, values = {}) {
  if (socket?.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify({ action, arguments: values }));
  }
}

/** @param {() => unknown} kept What this browser has of an earlier visit. */
export function connect(kept) {
  socket?.close();
  const opened = new WebSocket(new URL("session", location.href.replace(/^http/, "ws")));
  socket = opened;
  opened.onopen = () => {
    announce("connected");
    opened.send(JSON.stringify(kept()));
  };
  opened.onmessage = ({ data }) => {
    for (const details of JSON.parse(data)) announce(details.event, details);
  };
  opened.onclose = () => socket === opened && announce("gone");
}

export function disconnect() {
  const closing = socket;
  socket = null;
  closing?.close();
}
