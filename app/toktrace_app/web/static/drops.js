// Sends dropped files to the server, and keeps copies, since a server that restarts has none.

const CACHE = "toktrace-drops";
const MAX_SPARE_COPIES = 8;

/**
 * @param {FormData} files
 * @returns {Promise<{ok: boolean, text: string}>} Their name on the server, or what went wrong.
 */
export async function sendFiles(files) {
  const response = await fetch("drop", { method: "POST", body: files });
  return { ok: response.ok, text: await response.text() };
}

/**
 * Fails if the browser has no room. The header tells which server has the files already.
 * @param {string} name
 * @param {FormData} files
 */
export async function keepCopy(name, files) {
  const copy = new Response(files);
  copy.headers.set("Sent-To", location.pathname);
  await (await caches.open(CACHE)).put(`/${encodeURIComponent(name)}`, copy);
}

/**
 * Send again the files that are in use and that this server lacks. They get the names they had.
 * @param {() => unknown[]} namesInUse
 */
export async function restoreCopies(namesInUse) {
  const cache = await caches.open(CACHE);
  let spareCount = 0;
  for (const key of [...(await cache.keys())].reverse()) {
    const name = decodeURIComponent(new URL(key.url).pathname.slice(1));
    if (namesInUse().includes(name)) {
      const copy = await cache.match(key);
      if (!copy || copy.headers.get("Sent-To") === location.pathname) continue;
      const files = await copy.formData();
      if ((await sendFiles(files)).ok) await keepCopy(name, files);
    } else if (++spareCount > MAX_SPARE_COPIES) {
      await cache.delete(key); // The latest few stay, since another tab may be using them.
    }
  }
}
