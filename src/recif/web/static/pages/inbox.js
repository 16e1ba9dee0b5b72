// All that waits for a person.

import { question, ruling } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../parts.js";
import { patch } from "../text.js";
import { workRow } from "../work.js";
import { evidence, proposer } from "./memory.js";

const HINT = "Why you reject it (optional)";

export const waitingIn = ({ questions, tickets, skills }) =>
  questions.length + tickets.length + skills.length;

function ticket(each) {
  return h(
    "article.card.item",
    { "data-key": each.id },
    h("header", h("h3.written", each.text), ui.pill(each.trust)),
    ui.byline(each.kind, `${each.scope} scope`, each.subject, proposer(each.source)),
    ui.facts({
      Evidence: evidence(each),
      "Why it waits": each.reason || "The curator has not seen it yet.",
      "Would replace": each.replaces.map((entry) => entry.text),
    }),
    ruling(each.id, `/tickets/${each.id}`, { seen: each.seen }, { hint: HINT }),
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
    ruling(each.id, `/skills/${each.id}`, { seen: each.seen }, terms),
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

const runs = ({ runs, older }) =>
  runs.length > 0 &&
  h(
    "section.stack",
    { "data-key": "runs" },
    h("h2.divider", "Work to review"),
    h(
      ".card",
      runs.map(workRow),
      older > 0 &&
        h("p.footnote", h("a", { href: "#/history" }, `History has ${counted(older, "older run")}.`)),
    ),
  );

export async function inboxPage() {
  const [inbox, home] = await Promise.all([get("/inbox"), get("/home")]);
  const waiting = waitingIn(inbox);
  const about = ui.byline(
    waiting > 0 && `${counted(waiting, "decision")} to make`,
    home.runs.length > 0 && `${counted(home.runs.length, "run")} to review`,
  );
  return {
    title: "Inbox",
    body: [
      ui.heading("Inbox", about, h("a.button", { href: "#/start" }, "Start work")),
      ui.damage([...inbox.damaged, ...home.damaged]),
      section("Questions from runs", inbox.questions, (asked) => question(asked, true)),
      runs(home),
      section("Memory tickets", inbox.tickets, ticket),
      section("Candidate skills and roles", inbox.skills, skill),
      !waiting &&
        !home.runs.length &&
        ui.empty(
          "Nothing needs you.",
          "Questions, finished work, memory tickets and candidate skills come here.",
        ),
    ],
  };
}
