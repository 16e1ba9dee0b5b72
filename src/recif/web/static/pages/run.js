// One run: where it stands, its organisation, its spend, and what it left.

import { form, question } from "../actions.js";
import { get, snapshot } from "../api.js";
import { againstLimit, legend, timeline } from "../charts.js";
import { h } from "../dom.js";
import { compact, counted, dollars, duration, firstLine, moment } from "../format.js";
import * as ui from "../parts.js";

const PHASES = ["forming", "storming", "norming", "performing", "adjourning"];
const STEPS = { work: "busy", resolve: "busy", review: "review", vote: "review" };
const ORIGINS = { user: "you", detected: "detected", model: "a model" };

const lastName = (path) => path.split("/").at(-1);
const depth = (agent) => agent.path.split("/").length - 1;

function controls(run) {
  const [path, known] = [`/runs/${run.run}`, { seen: run.seen }];
  const idle = run.resumable && run.status !== "exhausted" && !run.questions.length;
  const cancellable = run.live || (run.resumable && run.status !== "cancelled");
  return [
    idle && form("resume", `${path}/resume`, known, h("button.primary", "Resume")),
    cancellable && form("cancel", `${path}/cancel`, known, h("button", "Cancel run")),
  ];
}

function largerBudget(run) {
  const field = (name, label, step = 1) => {
    const value = run.limits[name] * (run.limit === name ? 2 : 1);
    return h("label", label, h("input", { name, value, type: "number", min: 0, step, required: true }));
  };
  return form(
    "budget",
    `/runs/${run.run}/resume`,
    { seen: run.seen },
    field("budget_usd", "Dollars in all", "any"),
    field("max_tokens", "Tokens in all"),
    field("max_time", "Seconds in all", "any"),
    field("max_agents", "Agents in all"),
    h("button.primary", "Resume"),
  );
}

function standing(run) {
  const commands = !snapshot && !run.resumable && run.next.map((command) => h("code", command));
  const outcome = run.outcome && (run.status === "exhausted" || !run.questions.length);
  return h(
    ".stack",
    run.questions.map((asked) => question(asked, false)),
    run.proof_line && ui.notice(run.proof.level === "proven" ? "ok" : "quiet", h("strong", run.proof_line)),
    run.caveats
      .filter((caveat) => !run.warnings.includes(caveat.text))
      .map((caveat) => ui.notice("warn", `Caveat (${caveat.from}, ${caveat.agent}): ${caveat.text}`)),
    run.warnings.slice(0, 5).map((warning) => ui.notice("warn", warning)),
    outcome &&
      ui.notice(
        `${ui.tone(run.status)}.outcome`,
        h("strong", run.outcome),
        commands,
        run.status === "exhausted" && largerBudget(run),
      ),
  );
}

function stats(run) {
  const { agents, limits } = run;
  const delivered = agents.filter((agent) => agent.status === "delivered").length;
  const atWork = run.live ? run.sessions.filter((session) => !session.ending).length : 0;
  const note = atWork ? `delivered, ${atWork} at work` : "delivered";
  const against = (label, shown, used, limit, format) =>
    ui.stat(label, shown, `of ${format(limit)}`, ui.meter(used / limit));
  const priced = run.sessions.reduce((sum, session) => sum + (session.cost_usd ?? 0), 0);
  return h(
    ".stats",
    run.cost === "unknown"
      ? ui.stat("Spend", run.cost, "no session gave a price")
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
    ["Cost", (agent) => agent.sessions > 0 && dollars(agent.cost_usd), "figure"],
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

function spend(run) {
  // Subscriptions report no dollars, so tokens are what there is to draw.
  const [field, limit, format] =
    run.sessions.some((session) => session.cost_usd) || !run.tokens
      ? ["cost_usd", run.limits.budget_usd, dollars]
      : ["tokens", run.limits.max_tokens, compact];
  let total = 0;
  const points = run.sessions
    .toSorted((a, b) => a.end - b.end)
    .map((each) => [each.end, (total += each[field] ?? 0)]);
  const unit = field === "tokens" ? "in tokens" : "in dollars";
  return ui.card("Spend against budget", unit, againstLimit(points, run.seconds || 1, limit, format));
}

function checks(run) {
  const result = (outcome) =>
    outcome ? ui.pill(outcome) : h("span.muted", run.live ? "not yet" : "not run");
  const columns = [
    ["Command", (check) => h("code", { title: check.command }, check.command), "wide"],
    ["From", (check) => h("span.muted", ORIGINS[check.origin])],
    ["Before", (check) => result(check.before)],
    ["On the branch", (check) => [result(check.after), check.flaky && ui.pill("flaky")]],
  ];
  const rows = ui.capped(`${run.run} checks`, run.checks, (shown) => ui.table(columns, shown), 20);
  return ui.card("Checks", null, run.checks.length ? rows : ui.empty("This run has no checks."));
}

function grave(run, { agent, status, attempt, judge, reason, ref, successor, note }) {
  const title = [
    h("a", { href: ui.agentLink(run.run, agent, "diff") }, agent),
    attempt && `, attempt ${attempt}`,
  ];
  return h(
    "article.card.item",
    h(
      "header",
      h("h3", title),
      ui.pill(attempt ? "rejected" : status, judge ? `${status}: ${judge}` : status),
    ),
    ui.text(reason),
    ui.facts({
      "Kept on": ref && h("code", ref),
      Successor: successor && h("a", { href: ui.agentLink(run.run, successor) }, successor),
      Handover: ui.text(note),
    }),
  );
}

const TABS = {
  "": (run) => [stats(run), organisation(run), h(".pair", sessions(run), spend(run)), checks(run)],
  async graveyard(run) {
    const { graves } = await get(`/runs/${run.run}/graveyard`);
    return graves.length
      ? ui.capped(`${run.run} graves`, graves, (shown) => shown.map((each) => grave(run, each)))
      : ui.empty("The graveyard is empty.", "Rejected attempts and retired agents are kept here.");
  },
  report: async (run) => h(".card.sheet", ui.prose((await get(`/runs/${run.run}/report`)).text)),
};

export async function runPage(id, tab = "") {
  const run = await get(`/runs/${id}`);
  const about = [
    h("code", run.run),
    run.team,
    run.topology,
    counted(run.sessions.length, "session"),
    moment(run.began),
  ];
  return {
    key: run.run,
    address: ui.runLink(run.run, tab).slice(1),
    title: firstLine(run.goal),
    live: run.live,
    body: [
      ui.heading(firstLine(run.goal), h(".row", ui.pill(run.status), ui.byline(...about)), controls(run)),
      standing(run),
      ui.tabs(ui.runLink(run.run, tab), [
        [ui.runLink(run.run), "Overview"],
        [ui.runLink(run.run, "graveyard"), "Graveyard", run.graves],
        [ui.runLink(run.run, "report"), "Report"],
      ]),
      h(".stack", { "data-key": `tab ${tab}` }, await (TABS[tab] ?? TABS[""])(run)),
    ],
  };
}
