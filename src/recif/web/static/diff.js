// Changes to files.

import { h } from "./dom.js";
import { card } from "./parts.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk" };

const tinted = (line) => h(`span.${LINE_KINDS[line[0]] ?? "same"}`, `${line}\n`);

/** Text exactly as it is, with any patch at its end in colour. */
export function verbatim(text) {
  const lines = text.trimEnd().split("\n");
  const patch = lines.findIndex((line) => /^`{3,}diff$/.test(line));
  const line = (each, index) => (patch >= 0 && index > patch ? tinted(each) : h("span", `${each}\n`));
  return text && h("pre.verbatim", { tabindex: 0 }, lines.map(line));
}

export function diff(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const body = lines.slice(first < 0 ? 1 : first);
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  // Its first line is "diff --git a/OLD b/NEW", where a name may hold spaces.
  const [, name] = lines[0].match(/ "?a\/(.+?)"? "?b\/\1"?$/) ?? lines[0].match(/ "?b\/(.+?)"?$/) ?? [];
  const size = h(".row", h("span.ok.toned", `+${count("+")}`), h("span.bad.toned", `−${count("-")}`));
  return card(h("code", name ?? lines[0]), size, h("pre.diff", { tabindex: 0 }, body.map(tinted)));
}
