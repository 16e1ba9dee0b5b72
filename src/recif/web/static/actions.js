// Forms that change something, and the word that says how it went.

import { post, snapshot } from "./api.js";
import { verbatim } from "./diff.js";
import { h } from "./dom.js";
import { firstLine, moment } from "./format.js";
import { agentLink, byline, pill, runLink } from "./parts.js";

const toasts = document.body.appendChild(h(".toasts", { role: "status" }));
const sending = new Set();

function toast(kind, message) {
  const shown = toasts.appendChild(h(`.notice.${kind}`, message));
  setTimeout(() => shown.remove(), kind === "ok" ? 4000 : 12000);
}

/** `request` takes the form's fields and the value of the button pressed, and gives [body, what to say]. */
export function form(key, path, request, ...content) {
  if (snapshot) return null;
  async function onsubmit(event) {
    event.preventDefault();
    if (sending.has(key)) return;
    const element = event.target;
    const [body, done] = request(Object.fromEntries(new FormData(element)), event.submitter?.value);
    sending.add(key);
    element.setAttribute("aria-busy", "true");
    try {
      await post(path, body);
      element.reset();
      toast("ok", done);
    } catch (error) {
      toast("bad", error.message);
    }
    sending.delete(key);
    dispatchEvent(new Event("changed"));
  }
  return h("form", { "data-key": key, "aria-busy": sending.has(key) && "true", onsubmit }, content);
}

/** `done` is what to say after a yes, and `fields` are sent along with the choice and the comment. */
export function ruling(key, path, { hint, yes = "Approve", done, barred }, ...fields) {
  const request = (given, choice) => {
    const approved = choice === "yes";
    return [{ ...given, approved }, approved ? done : "Rejected."];
  };
  // A text area, in which Enter does not submit: a reason for refusing must never approve.
  return form(
    key,
    path,
    request,
    fields,
    h("textarea", { name: "text", rows: 1, placeholder: hint, "aria-label": hint }),
    h("button.primary", { value: "yes", disabled: barred }, yes),
    h("button", { value: "no" }, "Reject"),
  );
}

const planEditor = ({ text, edited }) =>
  h(
    "details.editor",
    { open: edited, "data-key": `edited ${edited}` },
    h("summary", edited ? "This edited plan will be approved in its place" : "Edit the plan"),
    h("textarea", { name: "plan", "aria-label": "The plan", spellcheck: "false" }, text),
  );

export function question(asked, withRun) {
  const key = `${asked.run}:${asked.id}`;
  const terms = asked.wants_text
    ? { hint: "Your answer", yes: "Answer", done: "Answered. The run goes on." }
    : { hint: "A comment for the agent (optional)", done: "Approved. The run goes on." };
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
      terms,
      h("input", { type: "hidden", name: "question", value: asked.id }),
      asked.plan && planEditor(asked.plan),
    ),
  );
}
