// A run's whole change, the evidence for it, and what can be done with it.

import { confirmed, form, option, words } from "../actions.js";
import { get, snapshot } from "../api.js";
import { commentsOn } from "../comments.js";
import { diff } from "../diff.js";
import { h, redraw } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../parts.js";
import { inline } from "../text.js";
import { caveat, outcomeAfter, outcomeOf, pullLink } from "../work.js";

/** The finished change that is being read. It stays, even if its branch moves on. */
let held = null;
const letGo = () => (held = null);
addEventListener("hashchange", letGo);

const panel = (title, ...content) => h("section.card.item", { "data-key": title }, h("h2", title), content);
const code = (text) => h("code", text);
const list = (name, items, draw, most) => ui.capped(name, items, (shown) => h("ul", shown.map(draw)), most);

function evidence(change) {
  const { run, proof, shown_by: shownBy, caveats } = change;
  const warnings = change.warnings.filter((text) => !caveats.some((each) => each.text === text));
  const check = (each) => [
    code(each.command),
    ui.facts({
      Before: outcomeOf(each.before, each.tests_before, "not run"),
      After: outcomeAfter(each, "not run"),
    }),
  ];
  return [
    panel(
      "Proof",
      proof
        ? [h(".row", ui.pill(proof)), h("p", inline(change.proof_line))]
        : h("p", "None: it has not delivered."),
      shownBy.length > 3 && list(`${run} proof`, shownBy, (test) => h("li", code(test)), 6),
    ),
    panel(
      "Tests",
      change.checks.length
        ? ui.capped(`${run} tests`, change.checks, (shown) => shown.map(check), 5)
        : h("p.muted", "No check was run."),
    ),
    panel(
      "Caveats",
      caveats.length > 0 && list(`${run} all caveats`, caveats, caveat, 10),
      warnings.length > 0 && list(`${run} warnings`, warnings, (text) => h("li", inline(text)), 10),
      !caveats.length && !warnings.length && h("p.muted", "None was given."),
    ),
  ];
}

function taking(change, to) {
  const { fit, pull, status } = change;
  const [mine, whole] = [change.my_branch || "HEAD", status === "delivered"];
  const canApply = fit && !fit.applied && !fit.conflicts.length;
  const hasWork = change.old !== change.new;
  const isPublished = pull && !(pull.behind && pull.state === "open");
  return panel(
    "Take it",
    change.out && h("p", "The result is in ", code(change.out)),
    !hasWork && h("p.muted", "Nothing was accepted, so there is nothing to take."),
    fit?.applied && h(".row", ui.pill("applied"), `${mine} has all of it.`),
    fit?.conflicts.length > 0 &&
      h("p.warn.toned", `It conflicts with ${mine} in ${fit.conflicts.join(", ")}.`),
    canApply && fit.moved && h("p.muted", `${mine} has moved, so applying runs the checks again first.`),
    canApply &&
      form(
        "apply",
        to("apply", { partial: !whole }),
        h("button.primary", whole ? `Apply to ${mine}` : `Apply the accepted part to ${mine}`),
        option("squash", "as one commit"),
      ),
    whole &&
      fit?.moved &&
      confirmed(
        "Update",
        `This merges ${mine} in and checks the result. An agent resolves any conflict, within ${change.limits}.`,
        to("update"),
        h("button.primary", "Start the update"),
      ),
    pull && h("p", pullLink(pull)),
    change.has_remote &&
      hasWork &&
      !isPublished &&
      confirmed(
        pull ? "Update the pull request" : "Open a pull request",
        ["This pushes ", code(change.branch), ", where others can read it."],
        to("pull"),
        h("button.primary", "Push"),
        !pull && option("draft", "as a draft"),
      ),
  );
}

function followUp(change, to, comments) {
  const target = { ...to("follow-up"), shape: (fields) => ({ ...fields, comments: comments.written() }) };
  const listed = ({ path, line, outdated, text, remove }) =>
    h(
      "li",
      code(`${path}:${line}`),
      outdated && [
        ` On an earlier version: ${text} `,
        h("button.link", { type: "button", onclick: remove }, "Remove"),
      ],
    );
  const count = comments.listed.length;
  return panel(
    "Ask for changes",
    form(
      "follow-up",
      { ...target, done: () => (comments.clear(), letGo()) },
      count ? h("ul", comments.listed.map(listed)) : h("p.muted", "To comment on a line, press its number."),
      words("What should change?"),
      h("button", count ? `Send with ${counted(count, "comment")}` : "Send as a follow-up"),
      h("small.muted", `It adds to this branch, within ${change.limits}.`),
    ),
  );
}

function notices(change, run) {
  const { round } = change;
  const link = (id) => h("a", { href: ui.runLink(id) }, `run ${id}`);
  const say = (kind, ...content) => ui.notice(kind, h("span", content));
  return [
    round &&
      say(
        ui.tone(round.status),
        "A follow-up, ",
        link(round.run),
        `, is ${round.status}. Its work is not here.`,
      ),
    !round && !change.settled && say("quiet", "The run has not ended. This is the work accepted so far."),
    change.run !== run.run &&
      round?.run !== run.run &&
      say("quiet", "This is the branch as ", link(change.run), " left it."),
    change.settled &&
      change.status !== "delivered" &&
      say(
        "warn",
        "It did not deliver. This is the part that was accepted; the rest is in the ",
        h("a", { href: ui.runLink(change.run, "graveyard") }, "graveyard"),
        ".",
      ),
    change.has_earlier_part && say("quiet", "What your branch already has is left out."),
    change.unchecked_commits &&
      say("warn", "The branch has changed since it was checked. The proof is older than that."),
  ];
}

export async function changeTab(run) {
  const newest = await get(`/runs/${run.run}/change`);
  const overtaken = held?.branch === newest.branch && held.new !== newest.new;
  if (!overtaken && (newest.settled || held)) held = newest;
  const change = overtaken ? held : newest;
  const to = (action, known) => ({
    path: `/runs/${change.run}/${action}`,
    known: { seen: change.seen, ...known },
    done: letGo,
  });
  const comments = !snapshot && commentsOn(change);
  const onclick = () => (letGo(), redraw());
  return [
    overtaken &&
      ui.notice(
        "warn",
        h("strong", "The branch has moved since you opened this."),
        h("button", { onclick }, "Show it as it is"),
      ),
    notices(change, run),
    h(
      ".beside",
      h(".stack.main", await diff(change, "No file is changed.", comments || null)),
      h(
        ".stack.side",
        evidence(change),
        !snapshot && change.settled && [taking(change, to), followUp(change, to, comments)],
      ),
    ),
  ];
}
