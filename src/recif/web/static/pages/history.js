// Past runs.

import { get } from "../api.js";
import { columns, legend } from "../charts.js";
import { h, repaint } from "../dom.js";
import { counted, day, dollars, duration, moment, number } from "../format.js";
import * as ui from "../parts.js";
import { inline } from "../text.js";

const CHARTED = 40;
const COLUMNS = [
  ["Goal", (run) => h("a", { href: ui.runLink(run.run), title: run.run }, inline(run.goal)), "wide"],
  ["Status", (run) => ui.pill(run.status)],
  ["Team", (run) => h("span.muted", run.team)],
  ["Topology", (run) => h("span.muted", run.topology)],
  ["Agents", (run) => number(run.agents), "figure"],
  ["Time", (run) => duration(run.seconds), "figure"],
  ["Cost", (run) => run.cost, "figure"],
  ["Started", (run) => h("span.muted", moment(run.began)), "figure"],
];

const filters = { words: "", from: "", to: "" };

function filter(name, type, label) {
  const oninput = (event) => ((filters[name] = event.target.value), repaint());
  return h("input", {
    type,
    "data-key": name,
    placeholder: label,
    "aria-label": label,
    value: filters[name],
    oninput,
  });
}

function matches(run) {
  const { words, from, to } = filters;
  const began = day(run.began);
  const texts = [run.run, run.goal, run.status, run.team, run.topology, began];
  return ui.hasWords(words, ...texts) && began >= from && (!to || began <= to);
}

function chart(title, runs, field, format) {
  const column = (run) => ({
    value: run[field],
    kind: ui.tone(run.status),
    title: `${run.goal}: ${run.status}, ${run[field] === null ? run.cost : format(run[field])}`,
    href: ui.runLink(run.run),
  });
  const unknown = runs.slice(0, CHARTED).some((run) => run[field] === null) && { "quiet.unknown": "unknown" };
  const key = legend({ ok: "delivered", warn: "stopped short", bad: "failed", busy: "running", ...unknown });
  return ui.card(title, key, columns(runs.slice(0, CHARTED).reverse().map(column), format));
}

export async function historyPage() {
  const { runs, damaged } = await get("/history");
  const found = runs.filter(matches);
  const listing = found.length
    ? ui.capped("history", found, (shown) => ui.table(COLUMNS, shown))
    : ui.empty("No run matches.");
  const content = [
    h(
      ".row.filters",
      filter("words", "search", "Filter the runs"),
      h("label.option", "From", filter("from", "date", "From")),
      h("label.option", "To", filter("to", "date", "To")),
    ),
    found.length > 0 &&
      h(
        ".pair",
        chart("Cost of each run", found, "cost_usd", dollars),
        chart("Time of each run", found, "seconds", duration),
      ),
    ui.card(
      "Runs",
      found.length < runs.length && `${number(found.length)} of ${number(runs.length)}`,
      listing,
    ),
  ];
  const about = ui.byline(
    counted(runs.length, "run"),
    runs.length > CHARTED && `the charts show the latest ${CHARTED}`,
  );
  return {
    title: "History",
    body: [
      ui.heading("History", about),
      h(
        ".stack",
        ui.damage(damaged),
        runs.length ? content : ui.empty("There is no run yet.", 'Start one: recif run "your goal"'),
      ),
    ],
  };
}
