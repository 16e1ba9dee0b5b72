// A run's whole change, the evidence for it, and what can be done with it.

import { confirmed, form, option, words } from "../actions.js";
import { get, snapshot } from "../api.js";
import { commentsOn } from "../comments.js";
import { diff } from "../diff.js";
import { h, redraw } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../parts.js";
import { inline } from "../text.js";
import { caveat, outcomeAfter, outcomeOf, pullLink, warning } from "../work.js";

/** The finished change that is being read. It stays, even if its branch moves on. */
let held = null;
const letGo = () => (held = null);
addEventListener("hashchange", letGo);

const SHOWN = {
  proven: "fail without the change and pass with it.",
  weak: "pass, but cannot be imported or compiled without the change.",
};

function panel(heading, ...content) {
  const [title, mark] = [heading].flat();
  return h("section.card.item", { "data-key": title }, h("header", h("h2", title), mark), content);
}

const code = (text) => h("code", text);
const list = (name, items, draw, most) => ui.capped(name, items, (shown) => h("ul", shown.map(draw)), most);

function proof({ run, proof: level, proof_line: line, shown_by: shownBy }) {
  if (!level) return panel("Proof", h("p", "None: it has not delivered."));
  const many = counted(shownBy.length, "test");
  const isLong = shownBy.length > 1 && level in SHOWN;
  return panel(
    ["Proof", ui.pill(level)],
    isLong
      ? h(
          "details",
          h("summary", `${many} ${SHOWN[level]}`),
          list(`${run} proof`, shownBy, (test) => h("li", code(test)), 20),
        )
      : h("p", inline(line)),
  );
}

function evidence(change) {
  const { run, caveats, warnings } = change;
  const remarks = [...caveats.map(caveat), ...warnings.map(warning)];
  const check = (each) => [
    code(each.command),
    ui.facts({
      Before: outcomeOf(each.before, each.tests_before, "not run"),
      After: outcomeAfter(each, "not run"),
    }),
  ];
  return [
    proof(change),
    panel(
      "Tests",
      change.checks.length
        ? ui.capped(`${run} tests`, change.checks, (shown) => shown.map(check), 5)
        : h("p.muted", "No check was run."),
    ),
    panel(
      "Caveats",
      remarks.length ? list(`${run} all caveats`, remarks, (each) => each, 10) : h("p.muted", "None was given."),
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
      change.brings_memory &&
      h("p.muted", "Git tracks your memory, so what runs have learned is committed with it."),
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
        !pull && whole && option("draft", "as a draft"),
      ),
    change.set_aside && h("p.muted", "It is set aside. Its branch is kept."),
    (change.set_aside || !change.dealt_with) &&
      form(
        "set-aside",
        to("set-aside", { aside: !change.set_aside }),
        h("button.link", change.set_aside ? "Put it back in the inbox" : "Set it aside"),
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
      count > 0 && h("ul", comments.listed.map(listed)),
      !count && change.old !== change.new && h("p.muted", "To comment on a line, press its number."),
      words("What should change?"),
      h("button", count ? `Send with ${counted(count, "comment")}` : "Send as a follow-up"),
      h("small.muted", `It adds to this branch, within ${change.limits}.`),
    ),
  );
}

function notYet(change) {
  const { run, status } = change.round ?? change;
  return panel(
    ["Take it", ui.pill(status)],
    h("p", "Not until ", h("a", { href: ui.runLink(run) }, `run ${run}`), " has ended."),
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
        change.old === change.new
          ? "It did not deliver. Its attempts are in the "
          : "It did not deliver. This is the part that was accepted; the rest is in the ",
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
        !snapshot && (change.settled ? [taking(change, to), followUp(change, to, comments)] : notYet(change)),
      ),
    ),
  ];
}
