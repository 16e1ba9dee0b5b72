// How well teams, topologies, roles and models have done.

import { get } from "../api.js";
import { bars } from "../charts.js";
import { h } from "../dom.js";
import { counted, decimal, dollars, duration, number, percent } from "../format.js";
import * as ui from "../parts.js";

const GROUPS = { team: "Runs", topology: "Runs", role: "Tasks", model: "Tasks" };
const times = (value) => (value == null ? "–" : `${value.toFixed(1)}×`);
const FIGURES = {
  delivery_rate: ["Delivered", percent],
  first_pass_rate: ["First pass", percent],
  cost_per_delivery: ["Cost per delivery", dollars],
  undelivered_usd: ["Spent on failures", dollars],
  lead_seconds: ["Lead time", duration],
  rework: ["Rework", decimal],
  cache_share: ["Cached", percent],
  speed_up: ["Speed-up", times],
  review_miss_rate: ["Review misses", percent],
};
const CHARTED = ["delivery_rate", "lead_seconds", "cost_per_delivery", "undelivered_usd"];

/** A sum of the known costs, which is not the whole if some are unknown. */
const money = (rates, amount) =>
  amount === null ? "unknown" : `${rates.unpriced ? "at least " : ""}${dollars(amount)}`;

function costPerDelivery(rates) {
  if (rates.spent_usd === null) return "unknown";
  if (!rates.delivered) return `${money(rates, rates.spent_usd)}, no delivery`;
  return money(rates, rates.spent_usd / rates.delivered);
}

function inWords(rates, field) {
  if (field === "cost_per_delivery") return costPerDelivery(rates);
  if (field === "undelivered_usd")
    return rates.delivered < rates.count ? money(rates, rates[field]) : "no failure";
  return FIGURES[field][1](rates[field]);
}

function headline(all) {
  return h(
    ".stats",
    ui.stat(
      "Delivered",
      percent(all.delivery_rate),
      `${number(all.delivered)} of ${counted(all.count, "run")}`,
    ),
    ui.stat("First pass", percent(all.first_pass_rate), "with nothing sent back"),
    ui.stat(
      "Cost per delivery",
      all.delivered ? costPerDelivery(all) : "no delivery",
      all.unpriced ? `${counted(all.unpriced, "run")} of unknown cost left out` : "failed runs included",
    ),
    ui.stat(
      "Spent on failures",
      inWords(all, "undelivered_usd"),
      `in ${counted(all.count - all.delivered, "run")} that did not deliver`,
    ),
  );
}

function comparison(group, rates) {
  const chart = (field) => {
    const [title, format] = FIGURES[field];
    const rows = rates
      .slice(0, 8)
      .map((each) => [
        each.name,
        field.endsWith("usd") && each.unpriced ? null : each[field],
        inWords(each, field),
      ]);
    return ui.card(
      title,
      rates.length > 8 && "The 8 largest",
      bars(rows, format, format === percent ? 1 : undefined),
    );
  };
  const columns = [
    ["Name", (each) => each.name, "wide"],
    [GROUPS[group], (each) => number(each.count), "figure"],
    ...Object.entries(FIGURES).map(([field, [title]]) => [title, (each) => inWords(each, field), "figure"]),
  ];
  return [
    h(".pair", CHARTED.map(chart)),
    ui.card(`All figures by ${group}`, "A dash: not known", ui.table(columns, rates)),
  ];
}

function intelligence({ intelligence, formula }) {
  const factor = ({ c }) =>
    c == null ? h("span.muted", "too few runs") : h("b", `${c > 0 ? "+" : ""}${c.toFixed(2)}`);
  const columns = [
    ["Team", (each) => each.team, "wide"],
    ["c", factor, "figure"],
    ["Sample", (each) => `${counted(each.runs, "run")}, ${counted(each.kinds, "kind")}`, "figure"],
    ["Evenness", (each) => decimal(each.evenness), "figure"],
    ["Role diversity", (each) => decimal(each.role_diversity), "figure"],
    ["Model diversity", (each) => decimal(each.model_diversity), "figure"],
  ];
  return ui.card("Collective intelligence", null, ui.table(columns, intelligence), h("p.footnote", formula));
}

export async function metricsPage(wanted) {
  const metrics = await get("/metrics");
  const group = wanted in GROUPS ? wanted : "team";
  const content = () => [
    headline(metrics.overall),
    ui.tabs(
      `#/metrics/${group}`,
      Object.keys(GROUPS).map((name) => [`#/metrics/${name}`, `By ${name}`]),
    ),
    comparison(group, metrics[`by_${group}`]),
    intelligence(metrics),
  ];
  const about = ui.byline(
    counted(metrics.runs, "finished run"),
    metrics.unsettled > 0 && `${metrics.unsettled} unfinished left out`,
  );
  return {
    title: "Metrics",
    body: [
      ui.heading("Metrics", about),
      h(
        ".stack",
        ui.damage(metrics.damaged),
        metrics.runs ? content() : ui.empty("No run has finished yet."),
      ),
    ],
  };
}
