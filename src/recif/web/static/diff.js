// One file's changes.

import { h } from "./dom.js";
import { card } from "./parts.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk" };

export function diff(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const body = lines.slice(first < 0 ? 1 : first);
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  const size = h(".row", h("span.ok.toned", `+${count("+")}`), h("span.bad.toned", `−${count("-")}`));
  const drawn = body.map((line) => h(`span.${LINE_KINDS[line[0]] ?? "same"}`, `${line}\n`));
  return card(h("code", lines[0].split(/ [ab]\//).at(-1)), size, h("pre.diff", { tabindex: 0 }, drawn));
}
