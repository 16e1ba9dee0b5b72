// Builds and updates the page. Strings only ever become text nodes.

const SVG_TAGS = new Set(["svg", "path"]);
const HANDLERS = ["onclick", "onsubmit", "oninput", "onkeydown"];

/** h("a.pill.ok", {href}, ...children). The attributes may be left out, and so may any child. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of rest.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const key = (node) => node.getAttribute?.("data-key") ?? "";
const kind = (node) => `${node.nodeName} ${key(node) || node.getAttribute?.("class")}`;

/**
 * Makes `shown` like `wanted` in place, so that focus, scrolling, typing and open folds survive.
 * `wanted` is only read, so it can be drawn again. A node stands for the next wanted one of its tag and
 * class, or of its `data-key`, which whatever holds a field among others of its class must have.
 */
export function morph(shown, wanted) {
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return shown;
  }
  copyAttributes(shown, wanted);
  const spare = Map.groupBy([...shown.childNodes].reverse(), kind);
  const pairs = [...wanted.childNodes].map((node) => [spare.get(kind(node))?.pop(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let place = shown.firstChild;
  for (const [match, node] of pairs) {
    // Moving a node takes its focus, so the others go round it.
    while (match && match !== place && match.contains(document.activeElement)) {
      place = place.nextSibling;
      shown.append(place.previousSibling);
    }
    const drawn = morph(match ?? node.cloneNode(), node);
    if (drawn === place) place = place.nextSibling;
    else shown.insertBefore(drawn, place);
  }
  return shown;
}

function copyAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (name === "style") shown.style.cssText = wanted.style.cssText;
    else if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) if (shown[name] !== wanted[name]) shown[name] = wanted[name];
  // A fold is the reader's. It is opened for them once, when there comes to be a reason.
  if (wanted.open && !shown.wasOpened) shown.open = shown.wasOpened = true;
}

/** Fetches and draws the page again, and says when that is done. */
export const redraw = () => new Promise((detail) => dispatchEvent(new CustomEvent("redraw", { detail })));

/** Draws it again from what was last fetched, so that the next key finds a field that has just been added. */
export const repaint = () => new Promise((detail) => dispatchEvent(new CustomEvent("repaint", { detail })));
