// What the project has learned, and how it came to know it.

import { get } from "../api.js";
import { h, redraw } from "../dom.js";
import { counted, moment } from "../format.js";
import * as ui from "../parts.js";

let query = "";

const when = (time) => !Number.isNaN(Date.parse(time)) && moment(Date.parse(time) / 1000);

export const proposer = ({ agent, run }) =>
  run ? h("a", { href: ui.runLink(run) }, `${agent} in run ${run}`) : agent;
export const evidence = (each) =>
  each.evidence.length ? each.evidence.map((cited) => h("code", cited)) : "None was given.";

function summary(entry) {
  return h(
    "article.card.item",
    { "data-key": entry.id },
    h(
      "header",
      h("h3.written", h("a.plain", { href: `#/memory/entry/${entry.id}` }, entry.text)),
      ui.pill(entry.trust),
    ),
    ui.byline(
      entry.kind,
      `${entry.scope} scope`,
      `from ${entry.source}`,
      when(entry.time),
      ...entry.evidence.map((cited) => h("code", cited)),
    ),
  );
}

const TABS = {
  async search() {
    const { entries, total, damaged } = await get(
      `/memory/search/${encodeURIComponent(query.replaceAll(/^\.+$/g, ""))}`,
    );
    const oninput = (event) => ((query = event.target.value), redraw());
    const label = "Search what the project has learned";
    return [
      h("input.search", {
        "data-key": "query",
        type: "search",
        placeholder: label,
        "aria-label": label,
        value: query,
        oninput,
      }),
      ui.damage(damaged),
      entries.length
        ? [
            ui.byline(
              total > entries.length
                ? `The newest ${entries.length} of ${total}`
                : counted(total, "entry", "entries"),
            ),
            entries.map(summary),
          ]
        : ui.empty(
            query ? "Nothing matches." : "Memory is empty.",
            !query && "What runs learn arrives here once it has been reviewed.",
          ),
    ];
  },
  async entry(id) {
    const { entry, ticket, decisions } = await get(`/memory/entries/${id}`);
    const subject = entry ?? ticket;
    const columns = [
      ["When", (decision) => h("span.muted", when(decision.time))],
      ["Decision", (decision) => ui.tag(decision.action)],
      ["By", (decision) => decision.by],
      ["Why", (decision) => decision.reason, "wrapped"],
    ];
    return [
      h(
        "article.card.item",
        h("header", h("h3.written", subject.text), ui.pill(subject.status)),
        ui.facts({
          Kind: `${subject.kind}, ${subject.scope} scope`,
          Subject: subject.subject,
          Trust: ui.pill(subject.trust),
          "Proposed by": ticket ? proposer(ticket.source) : entry.source,
          Evidence: evidence(subject),
          "Cited code": entry?.lines.map((lines) => ui.text(lines.quote)),
          Replaces: entry?.supersedes.map((old) => h("a", { href: `#/memory/entry/${old}` }, old)),
        }),
      ),
      decisions.length > 0 && ui.card("How it came to be here", null, ui.table(columns, decisions)),
    ];
  },
  soul: async () => h(".card.sheet", ui.prose((await get("/memory/soul")).text)),
};

export async function memoryPage(wanted, id) {
  const tab = wanted in TABS ? wanted : "search";
  return {
    title: "Memory",
    body: [
      ui.heading("Memory", ui.byline("What agents are told about this project")),
      ui.tabs(`#/memory/${tab === "entry" ? "search" : tab}`, [
        ["#/memory/search", "Entries"],
        ["#/memory/soul", "Project soul"],
      ]),
      h(".stack", { "data-key": tab }, await TABS[tab](id)),
    ],
  };
}
