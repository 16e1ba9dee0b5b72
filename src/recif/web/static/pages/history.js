// Past runs.

import { get } from "../api.js";
import { columns, legend } from "../charts.js";
import { h, redraw } from "../dom.js";
import { counted, dollars, duration, moment, number } from "../format.js";
import * as ui from "../parts.js";

const CHARTED = 40;
const COLUMNS = [
  ["Goal", (run) => h("a", { href: ui.runLink(run.run), title: run.run }, run.goal), "wide"],
  ["Status", (run) => ui.pill(run.status)],
  ["Team", (run) => h("span.muted", run.team)],
  ["Topology", (run) => h("span.muted", run.topology)],
  ["Agents", (run) => number(run.agents), "figure"],
  ["Time", (run) => duration(run.seconds), "figure"],
  ["Cost", (run) => run.cost, "figure"],
  ["Started", (run) => h("span.muted", moment(run.began)), "figure"],
];

let filter = "";

function chart(title, runs, field, format) {
  const column = (run) => ({
    value: run[field],
    kind: ui.tone(run.status),
    title: `${run.goal}: ${run.status}, ${format(run[field])}`,
    href: ui.runLink(run.run),
  });
  const key = legend({ ok: "delivered", warn: "stopped short", bad: "failed", busy: "running" });
  return ui.card(title, key, columns(runs.slice(0, CHARTED).reverse().map(column), format));
}

export async function historyPage() {
  const { runs, damaged } = await get("/history");
  const matches = (run) =>
    [run.run, run.goal, run.status, run.team].join(" ").toLowerCase().includes(filter.toLowerCase());
  const found = runs.filter(matches);
  const oninput = (event) => ((filter = event.target.value), redraw());
  const search = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the runs",
    value: filter,
    oninput,
  });
  const listing = found.length
    ? ui.capped("history", found, (shown) => ui.table(COLUMNS, shown))
    : ui.empty("No run matches.");
  const content = [
    found.length > 0 &&
      h(
        ".pair",
        chart("Cost of each run", found, "cost_usd", dollars),
        chart("Time of each run", found, "seconds", duration),
      ),
    ui.card("Runs", search, listing),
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
