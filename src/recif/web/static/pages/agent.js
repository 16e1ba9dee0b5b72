// One agent: what it was given, what it did, and what was said of it.

import { form, question } from "../actions.js";
import { get } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { counted, duration } from "../format.js";
import * as ui from "../parts.js";
import { verbatim } from "../text.js";

const FOLDED_PAST = 12;

const code = (items) => items.map((item) => h("code", item));
const orEmpty = (items, draw, ...words) => (items.length ? items.map(draw) : ui.empty(...words));
const item = (title, mark, ...content) => h("article.card.item", h("header", h("h3", title), mark), content);

function brief(agent, run) {
  const { goal, checks, owns, needs, decisions } = agent.brief;
  return h(
    ".card.item",
    ui.facts({
      Goal: verbatim(goal),
      Checks: code(checks.map((check) => check.command)),
      "May change": owns.length ? code(owns) : "Anything that is not protected",
      "Starts from": needs,
      "Decided above": decisions,
      Team: agent.children.map((path) => h("a", { href: ui.agentLink(run, path) }, path)),
      "Why it ended": verbatim(agent.reason),
      "Work kept on": agent.ref && h("code", agent.ref),
    }),
  );
}

function entry({ kind, text }) {
  const lines = text.split("\n").length;
  if (kind === "prompt" || (kind === "output" && lines > FOLDED_PAST)) {
    const summary = `${kind === "prompt" ? "Prompt" : "Output"}, ${counted(lines, "line")}`;
    return h("details.entry", h("summary", summary), ui.text(text));
  }
  return h(`.entry.${kind}`, ["tool", "output", "problem"].includes(kind) ? text : verbatim(text));
}

function session(each, agent) {
  return item(
    each.name,
    ui.pill(each.ending ?? (agent.live || agent.at_work ? "running" : "interrupted")),
    ui.byline(each.role, each.runtime, each.ending && duration(each.seconds), each.cost),
    each.left_out > 0 && ui.notice("quiet", `The first ${each.left_out} steps are left out. See: recif logs`),
    each.entries.map(entry),
  );
}

function check({ check, exit_code: code, output, seconds, flaky, before, commit }) {
  const status = flaky ? "flaky" : code === 0 ? "passed" : "failed";
  return item(
    h("code", check.command),
    ui.pill(status, code === null ? "timed out" : status),
    ui.byline(
      before ? "before any work" : `on ${commit.slice(0, 8)}`,
      duration(seconds),
      code > 0 && `exit code ${code}`,
    ),
    ui.text(output),
  );
}

function verdict({ judge, passed, score, feedback, commit }) {
  const title = score == null ? `Verdict: ${judge}` : `Review: ${score} out of 10`;
  return item(
    title,
    ui.pill(passed ? "passed" : "rejected"),
    ui.byline(`on ${commit.slice(0, 8)}`),
    verbatim(feedback),
  );
}

function messages(agent, run) {
  const message = ({ from, to, kind, text }) => item(`${from} → ${to}`, ui.tag(kind), verbatim(text));
  const hint = `Say something to the next sessions of ${agent.path}`;
  const tell = form(
    "tell",
    { path: `/runs/${run}/tell`, known: { agent: agent.path } },
    h("input.grow", { name: "text", placeholder: hint, "aria-label": hint, required: true }),
    h("button.primary", "Send"),
  );
  return [orEmpty(agent.messages, message, "No messages."), !agent.ended && tell];
}

async function attempt({ attempts, path }, run, number) {
  const shown = attempts.find((each) => each.number === Number(number)) ?? attempts.at(-1);
  const choice = (each) =>
    h(
      "a",
      { href: ui.agentLink(run, path, `diff-${each.number}`), "aria-current": each === shown && "page" },
      `Attempt ${each.number}`,
      ui.pill(each.status),
    );
  return [
    h("nav.choices", { "aria-label": "Attempts" }, attempts.map(choice)),
    shown.reason && item(`Sent back by: ${shown.judge}`, null, verbatim(shown.reason)),
    await diff(shown, "This attempt has changed no file."),
  ];
}

const TABS = {
  brief,
  transcript: (agent) => orEmpty(agent.sessions, (each) => session(each, agent), "It has had no session."),
  diff: attempt,
  checks: (agent) =>
    orEmpty(
      agent.checks,
      check,
      "No check was run for it.",
      "A check runs once on the same files, whoever asks for it.",
    ),
  review: (agent) => orEmpty(agent.verdicts, verdict, "Nobody has judged its work."),
  messages,
};

/** `part` is a tab's name, or for the diff of one attempt, such as "diff-2". */
export async function agentPage(id, part, path) {
  const agent = await get(`/runs/${id}/agent/${path}`);
  const [tab, number] = part.split("-");
  const { run } = agent;
  const counts = {
    transcript: agent.sessions,
    checks: agent.checks,
    review: agent.verdicts,
    messages: agent.messages,
  };
  const link = (name) => [
    ui.agentLink(run, path, name),
    name[0].toUpperCase() + name.slice(1),
    counts[name]?.length,
  ];
  const about = ui.byline(agent.brief.role, agent.cost, counted(agent.tokens, "token"), agent.action);
  return {
    key: `${run} ${agent.path}`,
    address: ui.agentLink(run, path, part).slice(1),
    title: agent.path,
    live: (agent.live && !agent.ended) || agent.at_work,
    body: [
      h("a.back", { href: ui.runLink(run) }, `← Run ${run}`),
      ui.heading(agent.path, h(".row", ui.pill(agent.status), about)),
      agent.questions.map((asked) => question(asked, false)),
      ui.tabs(ui.agentLink(run, path, tab), Object.keys(TABS).map(link)),
      h(".stack", { "data-key": tab }, await (TABS[tab] ?? brief)(agent, run, number)),
    ],
  };
}
