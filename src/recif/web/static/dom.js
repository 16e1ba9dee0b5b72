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

/** Makes `shown` like `wanted` in place, so that focus, scrolling, typing and open folds survive. */
export function morph(shown, wanted) {
  const key = (node) => node.getAttribute?.("data-key");
  if (shown.nodeName !== wanted.nodeName || key(shown) !== key(wanted)) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (name === "style") shown.style.cssText = wanted.style.cssText;
    else if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) shown[name] = wanted[name];
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  const kept = new Map(before.filter(key).map((node) => [key(node), node]));
  const stillWanted = new Set(after.map(key));
  const others = before.filter((node) => !key(node));
  for (const [name, node] of kept) if (!stillWanted.has(name)) node.remove();
  for (const node of others.splice(after.filter((each) => !key(each)).length)) node.remove();
  let place = shown.firstChild;
  for (const node of after) {
    const match = key(node) ? kept.get(key(node)) : others.shift();
    if (match === place) place = place.nextSibling;
    else shown.insertBefore(match ?? node, place);
    if (match) morph(match, node);
  }
}

export const redraw = () => dispatchEvent(new Event("redraw"));
