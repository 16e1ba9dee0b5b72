// A run's organisation, sessions, spend and checks.

import { againstLimit, legend, timeline } from "../charts.js";
import { h } from "../dom.js";
import { compact, counted, dollars, duration } from "../format.js";
import * as ui from "../parts.js";
import { origin, outcomeAfter, outcomeOf } from "../work.js";

const PHASES = ["forming", "storming", "norming", "performing", "adjourning"];
const STEPS = { work: "busy", resolve: "busy", review: "review", vote: "review" };

const lastName = (path) => path.split("/").at(-1);
const depth = (agent) => agent.path.split("/").length - 1;

function stats(run) {
  const { agents, limits } = run;
  const delivered = agents.filter((agent) => agent.status === "delivered").length;
  const atWork = run.live ? run.sessions.filter((session) => !session.ending).length : run.at_work.length;
  const note = atWork ? `delivered, ${atWork} at work` : "delivered";
  const against = (label, shown, used, limit, format) =>
    ui.stat(label, shown, `of ${format(limit)}`, ui.meter(used / limit));
  const priced = run.sessions.reduce((sum, session) => sum + (session.cost_usd ?? 0), 0);
  return h(
    ".stats",
    run.cost === "unknown"
      ? ui.stat("Spend", run.cost, "no session has given a price")
      : against("Spend", run.cost, priced, limits.budget_usd, dollars),
    against("Tokens", compact(run.tokens), run.tokens, limits.max_tokens, compact),
    against("Time", duration(run.seconds), run.seconds, limits.max_time, duration),
    ui.stat("Agents", `${delivered} of ${agents.length}`, note, ui.meter(delivered / agents.length, "ok")),
  );
}

/** For each agent, the lines that lead to it in the tree. */
function branches(agents) {
  const lastChild = new Map(agents.map(({ path }) => [path.slice(0, path.lastIndexOf("/")), path]));
  return (agent) => {
    const names = agent.path.split("/");
    return names.slice(1).map((_, level) => {
      const last = lastChild.get(names.slice(0, level + 1).join("/")) === names.slice(0, level + 2).join("/");
      const own = level === depth(agent) - 1;
      return h(`i.branch${last ? "" : ".through"}${own ? ".elbow" : ""}`);
    });
  };
}

function checksOf({ checks, checks_passed: passed, checks_failed: failed }) {
  return (
    passed + failed > 0 &&
    h(`span.${failed ? "bad" : "ok"}.toned`, `${failed ? "✗" : "✓"} ${passed}/${checks}`)
  );
}

function organisation(run) {
  const lines = branches(run.agents);
  const name = (agent) =>
    h(".node", lines(agent), h("a", { href: ui.agentLink(run.run, agent.path) }, lastName(agent.path)));
  const doing = ({ action, reason, path }) =>
    h(
      action || reason ? "span" : "span.muted",
      { title: run.goals[path] },
      action || reason || run.goals[path],
    );
  const columns = [
    ["Agent", name, "tree"],
    ["Role", (agent) => h("span.muted", agent.role)],
    ["State", (agent) => ui.pill(agent.status)],
    ["Work", doing, "wide"],
    ["Checks", checksOf, "figure"],
    ["Review", (agent) => agent.score != null && `${agent.score}/10`, "figure"],
    ["Retries", (agent) => agent.retries || "", "figure"],
    ["Cost", (agent) => agent.sessions > 0 && agent.cost, "figure"],
  ];
  const phases = PHASES.map((phase) => h("li", { "aria-current": phase === run.phase && "step" }, phase));
  return ui.card(
    "Organisation",
    h("ol.phases", { "aria-label": "Phase" }, phases),
    ui.capped(`${run.run} agents`, run.agents, (agents) => ui.table(columns, agents)),
  );
}

function sessions(run) {
  const span = ({ agent, name, step, start, end, ending }) => ({
    start,
    end,
    kind: ui.tone(ending) === "bad" ? "bad" : `${STEPS[step] ?? "plan"}${ending ? "" : ".open"}`,
    title: `${agent} ${name}: ${ending ?? "unfinished"}, ${duration(end - start)}`,
    href: ui.agentLink(run.run, agent, "transcript"),
  });
  const byAgent = Map.groupBy(run.sessions, (session) => session.agent);
  const lanes = run.agents.filter(({ path }) => byAgent.has(path));
  const lane = ({ path }) => ({
    label: h("span", { title: path }, lastName(path)),
    spans: byAgent.get(path).map(span),
  });
  return ui.card(
    "Sessions",
    legend({ plan: "plan", busy: "work", review: "review", bad: "broke" }),
    lanes.length
      ? ui.capped(`${run.run} lanes`, lanes, (shown) => timeline(shown.map(lane), run.seconds || 1))
      : ui.empty("No session has started."),
  );
}

/** The total at each moment when its slope changes. A session's spend is spread over its time. */
function runningTotal(sessions, field) {
  const turns = sessions.flatMap(({ start, end, [field]: amount }) => {
    const length = Math.max(end - start, 0.001);
    return [
      [start, (amount ?? 0) / length],
      [start + length, -(amount ?? 0) / length],
    ];
  });
  let [total, slope, last] = [0, 0, 0];
  return turns
    .sort(([a], [b]) => a - b)
    .map(([at, change]) => {
      [total, slope, last] = [total + slope * (at - last), slope + change, at];
      return [at, total];
    });
}

function spend(run) {
  // Subscriptions report no dollars, so tokens are what there is to draw.
  const [field, limit, format, unit] = run.sessions.some((session) => session.cost_usd)
    ? ["cost_usd", run.limits.budget_usd, dollars, "in dollars"]
    : ["tokens", run.limits.max_tokens, compact, "in tokens"];
  if (!run.sessions.some((session) => session[field]))
    return ui.card("Spend against budget", null, ui.empty("No session has reported any."));
  const unknown = run.sessions.filter((session) => session[field] === null).length;
  const note = unknown ? `${unit}, without ${counted(unknown, "unpriced session")}` : unit;
  const points = runningTotal(run.sessions, field);
  return ui.card("Spend against budget", note, againstLimit(points, run.seconds || 1, limit, format));
}

function checks(run) {
  const otherwise = run.live ? "not yet" : "not run";
  const columns = [
    ["Command", (check) => h("code", { title: check.command }, check.command), "wide"],
    ["From", (check) => h("span.muted", origin(check))],
    ["Before", (check) => outcomeOf(check.before, check.tests_before, otherwise)],
    ["On the branch", (check) => outcomeAfter(check, otherwise)],
  ];
  const rows = ui.capped(`${run.run} checks`, run.checks, (shown) => ui.table(columns, shown), 20);
  return ui.card("Checks", null, run.checks.length ? rows : ui.empty("This run has no checks."));
}

export const overviewTab = (run) => [
  stats(run),
  organisation(run),
  h(".pair", sessions(run), spend(run)),
  checks(run),
];
