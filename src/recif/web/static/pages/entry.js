// One entry of memory: what it rests on, how it came to be, and what a person can do about it.

import { confirmed, form, words } from "../actions.js";
import { get } from "../api.js";
import { h, repaint } from "../dom.js";
import { moment } from "../format.js";
import * as ui from "../parts.js";

export const WHY_UNTOLD = {
  stale: "The lines that it cites have changed.",
  waiting: "The code that it cites is not in your checkout yet.",
  disputed: "Another entry says otherwise.",
  superseded: "A newer entry has replaced it.",
  forgotten: "It was removed.",
};

const TRUST = {
  person: "You wrote or said it.",
  approved: "You approved it.",
  verified: "A curator read its evidence, and found that it holds.",
  cited: "The lines that it cites exist. No one has checked that it is true of them.",
  reported: "A run's journal says so.",
  unverified: "Nothing shows that it is true.",
};

export const trustPill = (trust) => h(`span.pill.${ui.tone(trust)}`, { title: TRUST[trust] }, trust);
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

/** The entry whose text the person has changed. Confirming it then would throw their words away. */
let edited = null;
addEventListener("hashchange", () => (edited = null));

function decisionsOn(entry, seen, rivals) {
  const to = (action, known) => ({
    path: `/memory/entries/${encodeURIComponent(entry.id)}/${action}`,
    known: { seen, ...known },
  });
  const isEdited = edited === entry.id;
  function oninput({ target }) {
    edited = target.value.trim() === entry.text.trim() ? null : entry.id;
    repaint();
  }
  const isVouched = entry.status === "active" && entry.trust === "person";
  return h(
    "section.card.item",
    h("h2", "Is it true?"),
    rivals.length > 0 && h("p.muted", "Confirming or correcting it retires what it clashes with."),
    form(
      "correct",
      { ...to("correct"), oninput },
      words("The entry, in your words", { required: true }, entry.text),
      h(isEdited ? "button.primary" : "button", { disabled: !isEdited }, "Correct"),
    ),
    h(
      ".row.top",
      !isVouched && !isEdited && form("confirm", to("confirm"), h("button.primary", "Confirm")),
      !entry.always &&
        !isEdited &&
        confirmed(
          "Make it a rule",
          "Every agent will be told it, whatever its task.",
          to("confirm", { always: true }),
          h("button.primary", "Tell every agent"),
        ),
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
        Trust: h(".row", trustPill(subject.trust), TRUST[subject.trust]),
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
