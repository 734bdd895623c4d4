// Changing the document in place, so that the focus, a field's text and a scroll position stay.

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function closest(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * @param {Element} element
 * @param {string} html From the server's templates, which escape every value.
 */
export function patch(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(element, template.content);
}

/** @param {Node} node */
function keyOf(node) {
  const key = node instanceof Element ? node.id || node.getAttribute("data-key") : null;
  return `${node.nodeName} ${key ?? ""}`;
}

/**
 * @param {Node} parent
 * @param {Node} wanted
 */
function patchChildren(parent, wanted) {
  const nodes = [...wanted.childNodes];
  const keys = nodes.map(keyOf);
  let old = parent.firstChild;
  nodes.forEach((node, index) => {
    const key = keys[index];
    // Skipping to a named element, and not to any of its kind, keeps the rest in step.
    let match = old;
    while (match && keyOf(match) !== key && !(key.endsWith(" ") && isWanted(match, index))) {
      match = match.nextSibling;
    }
    if (!match || keyOf(match) !== key) {
      parent.insertBefore(node, old);
      return;
    }
    while (old && old !== match) old = removed(old);
    old = match.nextSibling;
    if (!match.isEqualNode(node)) patchNode(match, node);
  });
  while (old) old = removed(old);

  /**
   * @param {Node} node
   * @param {number} from
   */
  function isWanted(node, from) {
    return keys.includes(keyOf(node), from);
  }
}

/** @param {ChildNode} node */
function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function patchNode(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    old.nodeValue = wanted.nodeValue;
    return;
  }
  if (wanted.hasAttribute("data-same")) return;
  const own = old instanceof HTMLDetailsElement ? "open" : "";
  for (const name of old.getAttributeNames()) {
    if (name !== own && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (name !== own && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // What waits for an answer keeps its last drawing, which the stylesheet fades.
  if (wanted.getAttribute("aria-busy") === "true") return;
  const value = isField(wanted) ? wanted.value : "";
  patchChildren(old, wanted);
  if (old instanceof HTMLInputElement) old.checked = wanted.hasAttribute("checked");
  if (isField(old) && old !== document.activeElement) old.value = value;
}

/**
 * @param {unknown} element
 * @returns {element is HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement}
 */
export function isField(element) {
  return [HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement].some(
    (kind) => element instanceof kind,
  );
}
