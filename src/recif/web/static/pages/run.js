// One run: where it stands, what it needs of the person, and what it left.

import { confirmed, form, question } from "../actions.js";
import { get, snapshot } from "../api.js";
import { h } from "../dom.js";
import { counted, firstLine, moment } from "../format.js";
import { largerLimits } from "../limits.js";
import * as ui from "../parts.js";
import { inline, verbatim } from "../text.js";
import { changeTab } from "./change.js";
import { overviewTab } from "./overview.js";

const to = (run, action) => ({ path: `/runs/${run.run}/${action}`, known: { seen: run.seen } });

const ticketOf = (run) => !snapshot && run.backlog;

/** A ticket is resumed with its backlog, which holds the budget. */
function controls(run) {
  const idle = run.resumable && !run.backlog && run.status !== "exhausted" && !run.questions.length;
  const cancellable = run.live || (run.resumable && run.status !== "cancelled");
  const warning = "Every agent stops. The work so far is saved, and the run can be resumed.";
  return [
    idle && form("resume", to(run, "resume"), h("button.primary", "Resume")),
    cancellable && confirmed("Cancel run", warning, to(run, "cancel"), h("button.danger", "Stop the agents")),
  ];
}

function nextStep({ applied, status }) {
  if (snapshot) return "See the change";
  if (applied) return "Applied: see the change";
  return status === "failed" ? "Ask for another try" : "Review the change";
}

function outcome(run) {
  if (run.at_work.length) {
    const agents = counted(run.at_work.length, "agent is", "agents are");
    const fix = "Resume the run to take their work in, or cancel it to stop them.";
    return ui.notice(
      "warn",
      h("strong", `Its coordinator has died, but ${agents} still at work and spending. ${fix}`),
    );
  }
  if (!run.outcome || (run.questions.length && run.status !== "exhausted")) return null;
  return ui.notice(
    `${ui.tone(run.status)}.outcome`,
    h("strong", inline(run.outcome), " ", inline(run.proof_line)),
    !run.resumable &&
      h("a", { href: ui.runLink(run.run, "change") }, nextStep(run)),
    run.resumable && ticketOf(run) && h("a", { href: ui.backlogLink(run.backlog) }, "Go on from its backlog"),
    run.status === "exhausted" && !run.backlog && largerLimits(to(run, "resume"), run),
  );
}

function standing(run) {
  const caveats = run.caveats.filter((caveat) => !run.warnings.includes(caveat.text));
  const remarks = [
    ...caveats.map((each) => `Caveat (${each.from}, ${each.agent}): ${each.text}`),
    ...run.warnings,
  ];
  const remark = (text) => ui.notice("warn", h("span", inline(text)));
  const asked = ({ author, path, line, text }) =>
    h(
      "li",
      path && [h("code", line ? `${path}:${line}` : path), " "],
      h("span.written", text),
      " ",
      h("span.muted", author),
    );
  return [
    outcome(run),
    ui.capped(`${run.run} remarks`, remarks, (shown) => shown.map(remark), 5),
    run.remarks.length > 0 &&
      h("section.card.item", h("h2", "Comments to act on"), h("ul", run.remarks.map(asked))),
  ];
}

function grave(run, { agent, status, attempt, judge, reason, ref, successor, note }) {
  const title = [
    h("a", { href: ui.agentLink(run.run, agent, attempt ? `diff-${attempt}` : "diff") }, agent),
    attempt && `, attempt ${attempt}`,
  ];
  return h(
    "article.card.item",
    h(
      "header",
      h("h3", title),
      ui.pill(attempt ? "rejected" : status, judge ? `${status}: ${judge}` : status),
    ),
    verbatim(reason),
    ui.facts({
      "Kept on": ref && h("code", ref),
      Successor: successor && h("a", { href: ui.agentLink(run.run, successor) }, successor),
      Handover: verbatim(note),
    }),
  );
}

const TABS = {
  "": overviewTab,
  change: changeTab,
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
  const title = run.title || firstLine(run.goal);
  const about = [
    h("code", run.run),
    run.team,
    run.topology,
    counted(run.sessions.length, "session"),
    moment(run.began),
    ticketOf(run) && h("a", { href: ui.backlogLink(run.backlog) }, "its backlog"),
    run.follows && !snapshot && h("a", { href: ui.runLink(run.follows) }, `after ${run.follows}`),
  ];
  return {
    key: run.run,
    address: ui.runLink(run.run, tab).slice(1),
    title,
    live: run.live || run.at_work.length > 0,
    body: [
      ui.heading(
        inline(title),
        h(".row", ui.pill(run.status, run.at_work.length ? "unattended" : run.status), ui.byline(...about)),
        controls(run),
      ),
      h(
        ".stack",
        run.questions.map((asked) => question(asked, false)),
        (tab !== "change" || run.resumable) && standing(run),
      ),
      ui.tabs(ui.runLink(run.run, tab), [
        [ui.runLink(run.run), "Overview"],
        [ui.runLink(run.run, "change"), "Change"],
        [ui.runLink(run.run, "graveyard"), "Graveyard", run.graves],
        [ui.runLink(run.run, "report"), "Report"],
      ]),
      h(".stack", { "data-key": `tab ${tab}` }, await (TABS[tab] ?? TABS[""])(run)),
    ],
  };
}
