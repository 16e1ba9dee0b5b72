// One entry of memory: what it rests on, how it came to be, and what a person can do about it.

import { confirmed, form, words } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import * as ui from "../parts.js";

export const WHY_UNTOLD = {
  stale: "The lines that it cites have changed.",
  waiting: "The code that it cites is not in your checkout yet.",
  disputed: "Another entry says otherwise.",
  superseded: "A newer entry has replaced it.",
  forgotten: "It was removed.",
};

export const when = (time) => !Number.isNaN(Date.parse(time)) && moment(Date.parse(time) / 1000);
export const entryLink = ({ id, text }, kind = "a") =>
  h(kind, { href: `#/memory/entry/${encodeURIComponent(id)}` }, text);
export const proposer = ({ agent, run }) =>
  run ? h("a", { href: ui.runLink(run) }, `${agent} in run ${run}`) : agent;

/** Each citation with its lines, where they have been read. */
export function evidence(claim, cited = claim.evidence.map((each) => ({ cited: each }))) {
  const citation = ({ cited, text, problem }) =>
    h(".verbatim", h("code", cited), ui.text(text), problem && h("span.warn.toned", problem));
  return cited.length ? cited.map(citation) : "None was given.";
}

function decisionsOn(entry, seen, rivals) {
  const to = (action) => ({
    path: `/memory/entries/${encodeURIComponent(entry.id)}/${action}`,
    known: { seen },
  });
  const isVouched = entry.status === "active" && entry.trust === "person";
  return h(
    "section.card.item",
    h("h2", "Is it true?"),
    rivals.length > 0 && h("p.muted", "Confirming or correcting it retires what it clashes with."),
    form(
      "correct",
      to("correct"),
      words("The entry, in your words", { required: true }, entry.text),
      h("button", "Correct"),
    ),
    h(
      ".row.top",
      !isVouched && form("confirm", to("confirm"), h("button.primary", "Confirm")),
      confirmed("Forget", "No agent will be told it again.", to("forget"), h("button.danger", "Forget it")),
    ),
  );
}

export async function entryTab(id) {
  const trace = await get(`/memory/entries/${encodeURIComponent(id)}`);
  const { entry, ticket, decisions, seen, rivals } = trace;
  const subject = entry ?? ticket;
  const links = (entries) => entries?.map((each) => entryLink(each));
  const columns = [
    ["When", (decision) => h("span.muted", when(decision.time))],
    ["Decision", (decision) => ui.tag(decision.action)],
    ["By", (decision) => decision.by],
    ["Why", (decision) => decision.reason, "wrapped"],
  ];
  const untold = entry && WHY_UNTOLD[entry.status];
  return [
    h(
      "article.card.item",
      h("header", h("h3.written", subject.text), ui.pill(subject.status)),
      untold && ui.notice(ui.tone(entry.status), `${untold} Agents are not told it.`),
      ui.facts({
        "Replaced by": links(trace.successors),
        "Clashes with": links(rivals),
        Kind: `${subject.kind}, ${subject.scope} scope${subject.always ? ", told to every agent" : ""}`,
        Subject: subject.subject,
        Trust: ui.pill(subject.trust),
        "Proposed by": ticket ? proposer(ticket.source) : entry.source,
        "It quoted": untold && entry.lines.map((lines) => ui.text(lines.quote)),
        Evidence: evidence(subject, trace.cited),
        Replaces: links(trace.predecessors),
      }),
    ),
    entry && !["superseded", "forgotten"].includes(entry.status) && decisionsOn(entry, seen, rivals),
    decisions.length > 0 && ui.card("How it came to be here", null, ui.table(columns, decisions)),
  ];
}
