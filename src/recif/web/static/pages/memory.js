// What the project has learned.

import { get } from "../api.js";
import { h, redraw } from "../dom.js";
import { counted, number } from "../format.js";
import * as ui from "../parts.js";
import { entryLink, entryTab, when, WHY_UNTOLD } from "./entry.js";

const PAGE = 100;
const LISTS = {
  search: ["Entries", "live", "Memory is empty.", "What runs learn arrives here once it has been reviewed."],
  unsettled: ["Needs a look", "unsettled", "No entry is stale, waiting or disputed."],
  retired: ["Retired", "retired", "No entry has been replaced or forgotten."],
};

// The search box is made anew at each visit, so that it says what the address does.
let [limit, visit, unsettled] = [PAGE, 0, 0];
addEventListener("hashchange", () => ([limit, visit] = [PAGE, visit + 1]));

function summary(entry) {
  const marks = [entry.always && ui.tag("always"), entry.status !== "active" && ui.pill(entry.status)];
  return h(
    "article.card.item",
    { "data-key": entry.id },
    h("header", h("h3.written", entryLink(entry, "a.plain")), h(".row", marks, ui.pill(entry.trust))),
    ui.byline(
      WHY_UNTOLD[entry.status],
      entry.kind,
      `${entry.scope} scope`,
      `from ${entry.source}`,
      when(entry.time),
      ...entry.evidence.map((cited) => h("code", cited)),
    ),
  );
}

async function list(tab, words) {
  const [, among, ...nothing] = LISTS[tab];
  const found = await get(`/memory/entries?${new URLSearchParams({ among, words, limit })}`);
  const { entries, total } = found;
  unsettled = found.unsettled;
  function oninput(event) {
    history.replaceState(null, "", `#/memory/${tab}/${encodeURIComponent(event.target.value)}`);
    redraw();
  }
  const onclick = () => ((limit += PAGE), redraw());
  const label = "Search what the project has learned";
  const box = {
    "data-key": visit,
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: words,
    oninput,
  };
  return [
    h("input.search", box),
    ui.damage(found.damaged),
    total
      ? ui.byline(counted(total, "entry", "entries"))
      : ui.empty(...(words ? ["Nothing matches."] : nothing)),
    entries.map(summary),
    total > entries.length &&
      h("button.more", { onclick }, `Show more: ${number(total - entries.length)} left`),
  ];
}

async function soul() {
  const lines = (entries) =>
    h(
      "ul",
      entries.map((entry) => h("li.written", entryLink(entry, "a.plain"))),
    );
  const part = ({ title, told, left_out: rest }) =>
    h(
      "section.card.item",
      h("h2", title),
      told.length > 0 ? lines(told) : !rest.length && h("p.muted", "Nothing yet."),
      rest.length > 0 &&
        h(
          "details",
          h("summary", `${number(rest.length)} more, told only when they bear on the goal`),
          ui.capped(`soul ${title}`, rest, lines),
        ),
    );
  return (await get("/memory/soul")).parts.map(part);
}

/** `rest` is an entry's id, or the words searched for. */
export async function memoryPage(wanted, rest = "") {
  const tab = wanted in LISTS || ["entry", "soul"].includes(wanted) ? wanted : "search";
  const text = decodeURIComponent(rest);
  const content = await (tab === "entry" ? entryTab(text) : tab === "soul" ? soul() : list(tab, text));
  const lists = Object.entries(LISTS).map(([name, [title]]) => [
    `#/memory/${name}`,
    title,
    name === "unsettled" && tab in LISTS && unsettled,
  ]);
  return {
    key: tab === "entry" ? `entry ${text}` : "Memory",
    title: "Memory",
    body: [
      ui.heading("Memory", ui.byline("What agents are told about this project")),
      ui.tabs(`#/memory/${tab}`, [...lists, ["#/memory/soul", "Project soul"]]),
      h(".stack", { "data-key": tab }, content),
    ],
  };
}
