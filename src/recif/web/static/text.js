// Words that may quote code. Only the marks around the code are left out, so nothing in them is hidden.

import { h } from "./dom.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk" };
const FENCED = /^(`{3,})(.*)\n([^]*?)\n?^\1$\n?/m;

export const patch = (text) =>
  h(
    "pre.patch",
    { tabindex: 0 },
    text
      .trimEnd()
      .split("\n")
      .map((line) => h(`span.${LINE_KINDS[line[0]] ?? "same"}`, `${line}\n`)),
  );

/** One of Récif's own sentences, with what is between backticks as code. */
export const inline = (text) =>
  text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

function* blocks(text) {
  for (let found; (found = text.match(FENCED)); text = text.slice(found.index + found[0].length)) {
    const [, , language, code] = found;
    const before = text.slice(0, found.index) + (/^(diff|text|)$/.test(language) ? "" : language);
    if (before.trim()) yield h(".written", before.trim());
    yield language === "diff" ? patch(code) : h("pre", { tabindex: 0 }, code);
  }
  if (text.trim()) yield h(".written", text.trim());
}

/** Text as it was written, with each fenced part as a block. */
export const verbatim = (text) => text && h(".verbatim", [...blocks(text)]);
