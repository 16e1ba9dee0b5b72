// Forms that change something, and the word that says how it went.

import { post, snapshot } from "./api.js";
import { verbatim } from "./diff.js";
import { h } from "./dom.js";
import { firstLine, moment } from "./format.js";
import { agentLink, byline, pill, runLink } from "./parts.js";

const toasts = document.body.appendChild(h(".toasts", { role: "status" }));
const SETTLING = 700;
let sending = false;

function toast(kind, message) {
  const shown = toasts.appendChild(h(`.notice.${kind}`, message));
  setTimeout(() => shown.remove(), kind === "ok" ? 4000 : 12000);
}

/** No button takes a click until the outcome has been on the screen for a moment: cards move as they go. */
async function send(element, path, body) {
  sending = true;
  document.body.classList.add("sending");
  try {
    const { message, caution } = await post(path, body);
    element.reset();
    toast(caution ? "warn" : "ok", message);
  } catch (error) {
    toast("bad", error.message);
  }
  await new Promise((detail) => dispatchEvent(new CustomEvent("changed", { detail })));
  sending = false;
  setTimeout(() => sending || document.body.classList.remove("sending"), SETTLING);
}

/** Posts its fields with `known`, which says what is being decided and on what the person saw. */
export function form(key, path, known, ...content) {
  if (snapshot) return null;
  function onsubmit(event) {
    event.preventDefault();
    const choice = event.submitter?.value;
    const fields = Object.fromEntries(new FormData(event.target));
    if (choice) fields.approved = choice === "yes";
    if (!sending) send(event.target, path, { ...fields, ...known });
  }
  function onclick(event) {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault(); // Half of a double click.
  }
  return h("form", { "data-key": key, onsubmit, onclick }, content);
}

/** A yes or a no, with a comment. `fields` are sent along. */
export const ruling = (key, path, known, { hint, yes = "Approve", barred }, ...fields) =>
  form(
    key,
    path,
    known,
    fields,
    // A text area, in which Enter does not submit: a reason for refusing must never approve.
    h("textarea", { name: "text", rows: 1, placeholder: hint, "aria-label": hint }),
    h("button.primary", { value: "yes", disabled: barred }, yes),
    h("button", { value: "no" }, "Reject"),
  );

const planEditor = ({ text, edited }) =>
  h(
    "details.editor",
    { open: edited },
    h("summary", edited ? "This edited plan will be approved in its place" : "Edit the plan"),
    h("textarea", { name: "plan", "aria-label": "The plan", spellcheck: "false" }, text),
  );

export function question(asked, withRun) {
  const key = `${asked.run}:${asked.id}`;
  const terms = asked.wants_text
    ? { hint: "Your answer", yes: "Answer" }
    : { hint: "A comment for the agent (optional)" };
  return h(
    "article.card.item.asking",
    { "data-key": key },
    h("header", h("h3", asked.title), pill("waiting", "needs you")),
    byline(
      withRun && h("a", { href: runLink(asked.run) }, firstLine(asked.goal)),
      h("a", { href: agentLink(asked.run, asked.agent) }, asked.agent),
      moment(asked.at),
    ),
    verbatim(asked.text),
    ruling(
      key,
      `/runs/${asked.run}/answer`,
      { question: asked.id, seen: asked.seen },
      terms,
      asked.plan && planEditor(asked.plan),
    ),
  );
}
