// What the project has learned.

import { form, words } from "../actions.js";
import { get } from "../api.js";
import { h, redraw } from "../dom.js";
import { counted, number } from "../format.js";
import * as ui from "../parts.js";
import { entryLink, entryTab, trustPill, when, WHY_UNTOLD } from "./entry.js";

const PAGE = 100;
const LISTS = {
  search: ["Entries", "live", "Memory is empty.", "What runs learn arrives here once it has been reviewed."],
  rules: ["Rules", "rules", "There is no standing rule.", "Every agent is told a rule, whatever its task."],
  unchecked: ["Unchecked", "unchecked", "No entry rests on a citation alone."],
  unsettled: ["Needs a look", "unsettled", "No entry is stale, waiting or disputed."],
  retired: ["Retired", "retired", "No entry has been replaced or forgotten."],
};

// The search box is made anew at each visit, so that it says what the address does.
let [limit, visit, counts] = [PAGE, 0, {}];
addEventListener("hashchange", () => ([limit, visit] = [PAGE, visit + 1]));

function summary(entry) {
  const marks = [entry.always && ui.tag("rule"), entry.status !== "active" && ui.pill(entry.status)];
  return h(
    "article.card.item",
    { "data-key": entry.id },
    h("header", h("h3.written", entryLink(entry)), h(".row", marks, trustPill(entry.trust))),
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

const newRule = () =>
  form(
    "rule",
    { path: "/memory/rules" },
    words("A new rule, such as: Never edit generated files", { required: true }),
    h("button.primary", "Add"),
  );

const untold = (entries) =>
  entries.length > 0 &&
  ui.notice(
    "warn",
    h("strong", "Agents are not told these rules. Forget some, or raise ", h("code", "rules_tokens"), "."),
    lines(entries),
  );

const lines = (entries) =>
  h(
    "ul.whole",
    entries.map((entry) => h("li.written", entryLink(entry, "a.plain"))),
  );

async function list(tab, query) {
  const [, among, ...nothing] = LISTS[tab];
  const found = await get(`/memory/entries?${new URLSearchParams({ among, words: query, limit })}`);
  const { entries, total } = found;
  counts = found.counts;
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
    value: query,
    oninput,
  };
  return [
    tab === "rules" ? [newRule(), untold(found.untold)] : h("input.search", box),
    ui.damage(found.damaged),
    total
      ? ui.byline(counted(total, "entry", "entries"))
      : ui.empty(...(query ? ["Nothing matches."] : nothing)),
    entries.map(summary),
    total > entries.length &&
      h("button.more", { onclick }, `Show more: ${number(total - entries.length)} left`),
  ];
}

async function soul() {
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
  const { parts, rules, asked } = await get("/memory/soul");
  const goals = asked.map((goal) => h("li", goal));
  return [
    part({ title: "Standing rules", told: rules, left_out: [] }),
    parts.map(part),
    goals.length > 0 && h("section.card.item", h("h2", "What you asked for lately"), h("ul", goals)),
  ];
}

/** `rest` is an entry's id, or the words searched for. */
export async function memoryPage(wanted, rest = "") {
  const tab = wanted in LISTS || ["entry", "soul"].includes(wanted) ? wanted : "search";
  const text = decodeURIComponent(rest);
  const content = await (tab === "entry" ? entryTab(text) : tab === "soul" ? soul() : list(tab, text));
  const lists = Object.entries(LISTS).map(([name, [title]]) => [
    `#/memory/${name}`,
    title,
    counts[name],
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
