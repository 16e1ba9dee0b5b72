// A backlog: where it stands, and each ticket's work with what most needs the person first.

import { confirmed, form } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { dollars } from "../format.js";
import { largerLimits } from "../limits.js";
import * as ui from "../parts.js";
import { inline } from "../text.js";
import { workRow } from "../work.js";

const to = ({ backlog, seen }, action) => ({ path: `/backlogs/${backlog}/${action}`, known: { seen } });

function about({ status, tickets, cost, limits }) {
  const delivered = tickets.filter((ticket) => ticket.status === "delivered").length;
  return h(
    ".row",
    ui.pill(status),
    ui.byline(
      `${delivered} of ${tickets.length} delivered`,
      cost === "unknown" ? "cost unknown" : `${cost} of ${dollars(limits.budget_usd)}`,
    ),
  );
}

function controls(backlog) {
  const { status, resumable, approved } = backlog;
  const needsMore = status === "exhausted" || !approved || backlog.tickets.some((ticket) => ticket.asks);
  const idle = resumable && (status === "cancelled" || !needsMore);
  const cancellable = approved && (status === "running" || (resumable && status !== "cancelled"));
  const warning = "Every ticket stops. The work so far is saved, and the backlog can be resumed.";
  return [
    idle && form("resume", to(backlog, "resume"), h("button.primary", "Resume")),
    cancellable &&
      confirmed("Cancel backlog", warning, to(backlog, "cancel"), h("button.danger", "Stop the agents")),
  ];
}

function needs(backlog) {
  const { status, approved, terms, reason } = backlog;
  const pushed = backlog.opens_pulls ? " Each is then pushed, and gets a pull request." : "";
  if (!approved && status !== "cancelled")
    return ui.notice(
      "warn",
      h("strong", `Start all these tickets within ${terms}?${pushed}`),
      form(
        "approval",
        to(backlog, "answer"),
        h("button.primary", { value: "yes" }, "Approve"),
        h("button", { value: "no" }, "Reject"),
      ),
    );
  return (
    status === "exhausted" &&
    ui.notice(
      "warn",
      h("strong", inline(reason)),
      largerLimits(to(backlog, "resume"), backlog, ["budget_usd", "max_tokens", "max_time"]),
    )
  );
}

const content = (backlog) => [
  needs(backlog),
  backlog.warnings.map((text) => ui.notice("quiet", h("span", inline(text)))),
  h(
    ".card",
    ui.capped(backlog.backlog, backlog.tickets, (shown) => shown.map(workRow)),
  ),
];

export const backlogSection = (backlog) =>
  h(
    "section.stack.backlog",
    { "data-key": backlog.backlog },
    h(
      "header.heading",
      h(
        "div",
        h("h2", h("a.plain", { href: ui.backlogLink(backlog.backlog) }, `Backlog: ${backlog.source}`)),
        about(backlog),
      ),
      h(".actions", controls(backlog)),
    ),
    content(backlog),
  );

export async function backlogPage(id) {
  const backlog = await get(`/backlogs/${id}`);
  return {
    key: backlog.backlog,
    address: ui.backlogLink(backlog.backlog).slice(1),
    title: backlog.source,
    body: [
      ui.heading(`Backlog: ${backlog.source}`, about(backlog), controls(backlog)),
      content(backlog),
      ui.byline(h("code", backlog.backlog), backlog.terms),
    ],
  };
}
