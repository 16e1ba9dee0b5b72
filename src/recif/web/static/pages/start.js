// Starts work, after showing what it would start with.

import { form, option, words } from "../actions.js";
import { h, repaint } from "../dom.js";
import { inSeconds, limitField } from "../limits.js";
import * as ui from "../parts.js";
import { inline } from "../text.js";

const OVERSIGHT = {
  "": "As configured",
  autonomous: "Autonomous: asks nothing",
  checkpoints: "Checkpoints: asks about the plan",
  supervised: "Supervised: asks about each delivery",
};

/** What the server said of the form as it stands. Typing withdraws it. */
let preview = null;
addEventListener("hashchange", () => (preview = null));

const field = (label, name, more) =>
  h("label", label, h("input", { name, placeholder: "As configured", ...more }));
const limit = (name) => limitField(name, { placeholder: "As configured" });

const KINDS = {
  run: () =>
    h(
      "label.whole",
      "Goal",
      words("What you want, in your own words", { name: "goal", required: true, "aria-label": null }),
    ),
  backlog: () =>
    h(
      ".fields.whole",
      field("File or folder of tickets", "file", { placeholder: "Such as TODO.md" }),
      field("Or the issues with this label", "label", { placeholder: null }),
    ),
};

function terms() {
  const grouped = Object.groupBy(preview.terms, ([name]) => name);
  const rows = Object.entries(grouped).map(([name, all]) => [
    name,
    all.map(([, text]) => h("span", inline(text))),
  ]);
  return h(".notice.busy.whole", ui.facts(Object.fromEntries(rows)));
}

export async function startPage(wanted) {
  const kind = wanted in KINDS ? wanted : "run";
  const target = {
    path: `/start/${kind}${preview ? "" : "/preview"}`,
    known: { seen: preview?.seen },
    shape: inSeconds,
    oninput: () => preview && ((preview = null), repaint()),
    done: (answer) => (preview = answer.terms ? answer : null),
    refused: () => (preview = null),
  };
  const choices = Object.entries(OVERSIGHT).map(([value, title]) => h("option", { value }, title));
  return {
    title: "Start",
    body: [
      ui.heading("Start", ui.byline("Nothing is spent until you have seen the limits")),
      ui.tabs(`#/start/${kind}`, [
        ["#/start/run", "One goal"],
        ["#/start/backlog", "A backlog"],
      ]),
      h(
        ".card.item.starting",
        form(
          kind,
          target,
          KINDS[kind](),
          h(
            "label.whole",
            "Checks",
            words("One command a line. If none, they are found for you", {
              name: "checks",
              "aria-label": null,
            }),
          ),
          limit("budget_usd"),
          limit("max_time"),
          field("Team", "team"),
          h("label", "Oversight", h("select", { name: "oversight" }, choices)),
          h(".row.whole", option("require_proof", "Require proof"), option("pr", "Open a pull request")),
          preview && terms(),
          h("button.primary", preview ? "Start within these limits" : "Show the limits"),
        ),
      ),
    ],
  };
}
