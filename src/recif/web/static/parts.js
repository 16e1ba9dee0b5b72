// The pieces that pages are made of.

import { Unreachable } from "./api.js";
import { h, repaint } from "./dom.js";
import { number } from "./format.js";

const TONES = {
  ok: "delivered passed done approved accepted active promoted verified person gain proven applied merged",
  bad: "failed blocked crashed rejected timeout idle capped refused lost regression",
  warn: "waiting partial exhausted interrupted cancelled flaky stale disputed unverified cited weak conflicts",
  busy: "running starting planning working resolving reviewing checking leading deliberating",
};
const toneOf = new Map(
  Object.entries(TONES).flatMap(([name, all]) => all.split(" ").map((each) => [each, name])),
);

export const tone = (status) => toneOf.get(status) ?? "quiet";
export const pill = (status, text = status) => h(`span.pill.${tone(status)}`, text);
export const tag = (text) => text && h("span.tag", text);
export const runLink = (run, tab = "") => `#/runs/${run}${tab && `/${tab}`}`;
export const backlogLink = (backlog) => `#/backlogs/${backlog}`;
export const agentLink = (run, path, tab = "brief") => `#/runs/${run}/agent/${tab}/${path}`;
export const text = (content) => content && h("pre", { tabindex: 0 }, content);
export const empty = (title, hint) => h(".empty", h("strong", title), hint && h("p", hint));
export const notice = (kind, ...content) => h(`.notice.${kind}`, content);
export const damage = (problems) => problems.map((problem) => notice("warn", `Left out: ${problem}`));
export const byline = (...items) =>
  h(
    ".byline",
    items.map((item) => item && h("span", item)),
  );

export const hasWords = (query, ...texts) =>
  query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => texts.some((each) => each?.toLowerCase().includes(word)));

/** Catches a refusal, for a part of a page to show in its place. */
export function refusal(error) {
  if (error instanceof Unreachable) throw error;
  return { error: error.message };
}

export const heading = (title, below, ...actions) =>
  h("header.heading", h("div", h("h1", title), below), h(".actions", actions));

export const card = (title, aside, ...content) =>
  h("section.card", h("header", h("h2", title), h(".aside", aside)), content);

export const stat = (label, value, note, gauge) =>
  h(".card.stat", h(".label", label), h(".value", value), h(".note", note), gauge);

export const meter = (share, kind = share >= 0.9 ? "warn" : "busy") =>
  h(`.meter.${kind}`, h("i", { style: `width: ${Math.min(1, share) * 100}%` }));

export const facts = (rows) =>
  h(
    "dl",
    Object.entries(rows).map(([name, value]) => {
      const items = [value].flat().filter(Boolean);
      return (
        items.length > 0 && [
          h("dt", name),
          h(
            "dd",
            items.map((item) => h("div", item)),
          ),
        ]
      );
    }),
  );

/** Each tab is [address, title, count]. */
export const tabs = (current, all) =>
  h(
    "nav.tabs",
    { "aria-label": "Sections" },
    all.map(([href, title, count]) =>
      h(
        "a",
        { href, "aria-current": href === current && "page" },
        title,
        count > 0 && h("span.count", count),
      ),
    ),
  );

/** Each column is [title, cell, kind], where kind is "figure" or "wide". On a phone, a row wraps. */
export function table(columns, rows) {
  const cell = (name, kind) => (kind ? `${name}.${kind}` : name);
  return h(
    ".scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map(([title, , kind]) => h(cell("th", kind), { scope: "col" }, title)),
        ),
      ),
      h(
        "tbody",
        { onkeydown: stepThroughLinks },
        rows.map((row) =>
          h(
            "tr",
            { "data-key": row.run ?? row.path },
            columns.map(([title, content, kind]) =>
              h(cell("td", kind), { "data-title": title }, content(row)),
            ),
          ),
        ),
      ),
    ),
  );
}

function stepThroughLinks(event) {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!next?.querySelector("a")) return;
  event.preventDefault();
  next.querySelector("a").focus();
}

const unfolded = new Set();

/** Draws the start of a long list, and the rest on request. */
export function capped(name, items, draw, most = 50) {
  if (items.length <= most || unfolded.has(name)) return draw(items);
  const onclick = () => (unfolded.add(name), repaint());
  return [draw(items.slice(0, most)), h("button.more", { onclick }, `Show all ${number(items.length)}`)];
}

const PROSE_TAGS = new Set(
  "h1 h2 h3 h4 h5 h6 p ul ol li blockquote pre code strong em s hr table thead tbody tr th td".split(" "),
);
const proseNode = (node) =>
  typeof node === "string"
    ? node
    : h(PROSE_TAGS.has(node[0]) ? node[0] : "span", node.slice(1).map(proseNode));
export const prose = (nodes) => h(".prose", nodes.map(proseNode));
