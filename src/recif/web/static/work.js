// What is known of a run's branch: its proof, its caveats, its tests and where it has got to.

import { h } from "./dom.js";
import { number } from "./format.js";
import * as ui from "./parts.js";
import { inline, verbatim } from "./text.js";

const ORIGINS = { user: "you", detected: "detected", model: "a model" };

export const caveat = ({ from, agent, text }) =>
  h("li", h("span.written", inline(text)), " ", h("span.muted", `(${agent === "root" ? from : `${from}, ${agent}`})`));

export const warning = (text) => h("li", inline(text));

const provenAs = (work) => (work.unchecked_commits ? "changed since its checks" : work.proof);

export function pullLink(pull) {
  if (!pull) return null;
  const name = `${pull.draft ? "Draft pull" : "Pull"} request ${pull.number}`;
  const isWeb = /^https?:\/\//.test(pull.url);
  return [
    isWeb ? h("a", { href: pull.url, target: "_blank", rel: "noreferrer" }, name) : name,
    pull.state !== "open" && ` (${pull.state})`,
  ];
}

export const fitPill = (fit) =>
  fit?.applied ? ui.pill("applied") : fit?.conflicts.length > 0 && ui.pill("conflicts");

function tests(summary) {
  if (!summary || summary.state === "none") return null;
  const counts = ["passed", "failed", "skipped"].filter((name) => summary[name] || name === "passed");
  const said = counts.map((name) => `${number(summary[name])} ${name}`);
  return h("span.muted", [...said, ...(summary.state === "complete" ? [] : ["not all known"])].join(", "));
}

export const outcomeOf = (outcome, summary, otherwise) =>
  h(".row", outcome ? ui.pill(outcome) : h("span.muted", otherwise), tests(summary));

export const outcomeAfter = (check, otherwise) =>
  h(
    ".row",
    outcomeOf(check.after, check.tests, otherwise),
    check.flaky && ui.pill("flaky"),
    check.failed_attempt && ui.pill("failed", "failed on rejected work"),
  );

export const origin = (check) => ORIGINS[check.origin];

/** One branch in a list. A ticket that has not started has no run. */
export function workRow(work) {
  const { round, caveats = [], warnings = [] } = work;
  const title = inline(work.title);
  const remarks = [...caveats.map(caveat), ...warnings.map(warning)];
  return h(
    ".work",
    { "data-key": work.key ?? work.run },
    h("h3", work.run ? h("a", { href: ui.runLink(work.run, work.fit ? "change" : "") }, title) : title),
    h(
      ".row",
      work.unattended ? ui.pill("interrupted", "unattended: still spending") : ui.pill(work.status),
      work.proof && ui.pill(work.unchecked_commits ? "stale" : work.proof, provenAs(work)),
      fitPill(work.fit),
      work.set_aside && ui.tag("set aside"),
      ui.byline(
        round && h("a", { href: ui.runLink(round.run) }, `follow-up ${round.status}`),
        pullLink(work.pull),
        work.cost === "unknown" ? "cost unknown" : work.cost,
      ),
    ),
    work.status !== "delivered" && work.reason && h("p.muted", inline(work.reason)),
    work.needs?.length > 0 &&
      work.status !== "blocked" &&
      h("p.muted", "Builds on: ", inline(work.needs.join("; "))),
    work.pr_error && !work.pull && h("p.warn.toned", "No pull request: ", inline(work.pr_error)),
    work.goal?.trim().includes("\n") && h("details", h("summary", "The ticket"), verbatim(work.goal)),
    remarks.length > 0 &&
      h(
        "ul.caveats",
        ui.capped(`${work.run} caveats`, remarks, (shown) => shown, 3),
      ),
  );
}
