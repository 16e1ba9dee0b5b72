// Forms that change something, and the word that says how it went.

import { post, snapshot } from "./api.js";
import { h, redraw } from "./dom.js";
import { firstLine, moment } from "./format.js";
import { agentLink, byline, pill, runLink } from "./parts.js";
import { inline, verbatim } from "./text.js";

const toasts = document.body.appendChild(h(".toasts", { role: "status" }));
const [SETTLING, PATIENCE] = [700, 1500];
let sending = false;

/** What went wrong stays until it is closed or the next thing is sent, since it says what to do. */
function toast(kind, message) {
  const close = h("button.close", { "aria-label": "Close", onclick: () => shown.remove() }, "×");
  const shown = toasts.appendChild(h(`.notice.${kind}`, h(".written", inline(message)), close));
  if (kind === "ok") setTimeout(() => shown.remove(), 6000);
}

/** No button takes a click until the outcome has been on the screen for a moment: cards move as they go. */
async function send(element, body, { path, done, refused }) {
  sending = true;
  document.body.classList.add("sending");
  toasts.replaceChildren();
  const slow = setTimeout(() => toast("quiet", "Working on it…"), PATIENCE);
  const outcome = await post(path, body).catch((error) => error);
  clearTimeout(slow);
  toasts.replaceChildren();
  if (outcome instanceof Error) {
    refused?.();
    toast("bad", outcome.message);
  } else {
    done?.(outcome);
    if (outcome.message) {
      element.reset();
      element.closest("details.confirm")?.removeAttribute("open");
      toast(outcome.caution ? "warn" : "ok", outcome.message);
    }
    if (outcome.page) location.hash = outcome.page;
  }
  await redraw();
  dispatchEvent(new Event("changed"));
  sending = false;
  setTimeout(() => sending || document.body.classList.remove("sending"), SETTLING);
}

/**
 * Posts its fields to `target.path` with `known`, which says what is being decided and on what the person
 * saw, and as `shape(fields)` makes them at that moment. Then it calls `done(answer)` or `refused()`.
 */
export function form(key, target, ...content) {
  if (snapshot) return null;
  function onsubmit(event) {
    event.preventDefault();
    const choice = event.submitter?.value;
    const isGiven = ([name, value]) => value !== "" || event.target.elements[name].tagName === "TEXTAREA";
    const fields = Object.fromEntries([...new FormData(event.target)].filter(isGiven));
    if (choice) fields.approved = choice === "yes";
    if (!sending) send(event.target, { ...(target.shape?.(fields) ?? fields), ...target.known }, target);
  }
  function onclick(event) {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault(); // Half of a double click.
  }
  return h("form", { "data-key": key, onsubmit, onclick, oninput: target.oninput }, content);
}

/** A button that first says what it will do. */
export const confirmed = (label, warning, target, ...content) =>
  !snapshot &&
  h(
    "details.confirm",
    { "data-key": label },
    h("summary", label),
    form(label, target, h("p", warning), content),
  );

/** A text area, in which Enter does not submit: a reason for refusing must never approve. */
export const words = (hint, more = {}, text = "") =>
  h("textarea", { name: "text", rows: 1, placeholder: hint, "aria-label": hint, ...more }, text);

export const option = (name, label) => h("label.option", h("input", { type: "checkbox", name }), label);

/** A yes or a no, with a comment. `fields` are sent along. */
export const ruling = (key, target, { hint, yes = "Approve", no = "Reject", barred }, ...fields) =>
  form(
    key,
    target,
    fields,
    words(hint),
    h("button.primary", { value: "yes", disabled: barred }, yes),
    h("button", { value: "no", formnovalidate: true }, no),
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
      { path: `/runs/${asked.run}/answer`, known: { question: asked.id, seen: asked.seen } },
      terms,
      asked.plan && planEditor(asked.plan),
    ),
  );
}
