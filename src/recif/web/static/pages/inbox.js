// All that waits for a person.

import { option, question, ruling, words } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../parts.js";
import { inline, patch } from "../text.js";
import { workRow } from "../work.js";
import { backlogSection } from "./backlog.js";
import { entryLink, evidence, proposer, trustPill } from "./entry.js";

const HINT = "Why you reject it (optional)";

export const waitingIn = ({ questions, unapproved, tickets, skills }) =>
  questions.length + unapproved.length + tickets.length + skills.length;

/** An entry that the ticket may contradict. Unless it is known to, the person must say which it is. */
function clash(ticket, entry) {
  const isKnown = ticket.replaces.some((each) => each.id === entry.id);
  const choice = (value, label, checked) =>
    h("label.option", h("input", { type: "radio", name: entry.id, value, checked, required: true }), label);
  return h(
    "fieldset.notice.warn.whole",
    { "data-key": entry.id },
    h("strong", isKnown ? "It clashes with: " : "It is close to: ", entryLink(entry)),
    choice("retire", "Retire that", isKnown),
    choice("keep", ticket.kind === "deprecation" ? "Keep it" : "Keep both"),
  );
}

/** The person's own words to a run, which may be a rule for every task. */
const isTheirs = (each) => each.trust === "person";

function ticket(each, cited) {
  const shape = ({ approved, text, wording, always, ...choices }) => ({
    approved,
    text,
    wording: approved && wording && wording.trim() !== each.text.trim() ? wording : "",
    always,
    replaces: Object.keys(choices).filter((id) => choices[id] === "retire"),
  });
  const makesEntry = !["deprecation", "skill", "role"].includes(each.kind);
  const terms = isTheirs(each) ? { yes: "Make it a rule", no: "Only that once" } : {};
  return h(
    "article.card.item",
    { "data-key": each.id },
    h("header", h("h3.written", each.text), trustPill(each.trust)),
    isTheirs(each)
      ? ui.byline(proposer({ ...each.source, agent: "You," }))
      : ui.byline(each.kind, `${each.scope} scope`, each.subject, proposer(each.source)),
    ui.facts({
      Evidence: !isTheirs(each) && evidence(each, cited),
      "Why it waits": each.reason ? h("span", inline(each.reason)) : "The curator has not seen it yet.",
    }),
    ruling(
      each.id,
      { path: `/tickets/${each.id}`, known: { seen: each.seen }, shape },
      { hint: HINT, ...terms },
      each.clashes.map((entry) => clash(each, entry)),
      makesEntry &&
        h(
          "details.editor.worded",
          h("summary", isTheirs(each) ? "Reword it" : "Reword it, or make it a rule"),
          words("In your words", { name: "wording" }, each.text),
          !isTheirs(each) && option("always", "Tell it to every agent"),
        ),
    ),
  );
}

function trial({ verdict, scores }, index) {
  const columns = [
    ["Task", (score) => score.task, "wide"],
    ["Passed without it", (score) => `${score.passed_without} of ${score.tries}`, "figure"],
    ["Passed with it", (score) => `${score.passed_with} of ${score.tries}`, "figure"],
  ];
  return ui.card(`Trial ${index + 1}`, ui.pill(verdict), ui.table(columns, scores));
}

function skill(each) {
  const terms = { hint: HINT, yes: "Promote", barred: each.obstacles.length > 0 };
  return h(
    "article.card.item",
    { "data-key": each.id },
    h("header", h("h3", `${each.name}: ${each.description}`), ui.tag(each.kind)),
    ui.byline(each.team, `from ${each.author}`),
    each.diff && patch(each.diff),
    each.trials.map(trial),
    ui.facts({ Review: each.review?.reason, "In its way": each.obstacles }),
    ruling(each.id, { path: `/skills/${each.id}`, known: { seen: each.seen } }, terms),
  );
}

const section = (title, items, draw) =>
  items.length > 0 &&
  h(
    "section.stack",
    { "data-key": title },
    h("h2.divider", title),
    ui.capped(title, items, (shown) => shown.map(draw), 30),
  );

const runs = ({ runs, older, backlogs }) =>
  runs.length > 0 &&
  h(
    "section.stack",
    { "data-key": "runs" },
    h("h2.divider", backlogs.length ? "Other work" : "Work to review"),
    h(
      ".card",
      runs.map(workRow),
      older > 0 &&
        h("p.footnote", h("a", { href: "#/history" }, `History has ${counted(older, "older run")}.`)),
    ),
  );

function unsettled(counts) {
  const said = Object.entries(counts).map(([status, count]) => `${count} ${status}`);
  const link = h("a", { href: "#/memory/unsettled" }, "Look at them");
  return (
    said.length > 0 &&
    ui.notice("quiet", h("strong", `Memory has entries that agents are not told: ${said.join(", ")}.`), link)
  );
}

export async function inboxPage() {
  const [inbox, home] = await Promise.all([get("/inbox"), get("/home")]);
  const waiting = waitingIn(inbox);
  const ready = [...home.backlogs.flatMap((each) => each.tickets), ...home.runs].filter(
    (work) => work.status === "delivered" && !work.dealt_with,
  );
  const { true: rules = [], false: claims = [] } = Object.groupBy(inbox.tickets, isTheirs);
  const damaged = [...inbox.damaged, ...home.damaged];
  const about = ui.byline(
    waiting > 0 && `${counted(waiting, "decision")} to make`,
    ready.length > 0 && `${counted(ready.length, "change")} to review`,
  );
  return {
    title: "Inbox",
    body: [
      ui.heading("Inbox", about, h("a.button", { href: "#/start" }, "Start work")),
      ui.damage(damaged),
      section("Questions from runs", inbox.questions, (asked) => question(asked, true)),
      home.backlogs.map(backlogSection),
      runs(home),
      section("Rules to confirm", rules, (each) => ticket(each)),
      section("Memory tickets", claims, (each) => ticket(each, home.cited[each.id])),
      home.held_back > 0 &&
        h("p.muted", `${counted(home.held_back, "weaker ticket")} will come up as these are decided.`),
      unsettled(home.unsettled),
      section("Candidate skills and roles", inbox.skills, skill),
      !waiting &&
        !home.runs.length &&
        !home.backlogs.length &&
        !damaged.length &&
        ui.empty(
          "Nothing needs you.",
          "Questions, finished work, memory tickets and candidate skills come here.",
        ),
    ],
  };
}
