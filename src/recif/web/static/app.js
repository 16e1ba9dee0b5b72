// Finds the page for the address, and keeps it fresh.

import { get, reuse, snapshot, Unreachable } from "./api.js";
import { h, morph, redraw } from "./dom.js";
import { empty, notice, runLink } from "./parts.js";
import { agentPage } from "./pages/agent.js";
import { backlogPage } from "./pages/backlog.js";
import { historyPage } from "./pages/history.js";
import { inboxPage, waitingIn } from "./pages/inbox.js";
import { memoryPage } from "./pages/memory.js";
import { metricsPage } from "./pages/metrics.js";
import { runPage } from "./pages/run.js";
import { startPage } from "./pages/start.js";

// A page gives {title, body}, `live: true` if it should be fetched again soon, and an `address` if it was
// opened under one that may come to mean another, as "latest" does.
const ROUTES = [
  [/^\/runs\/([^/]+)\/agent\/([\w-]+)\/(.+)$/, "Run", agentPage],
  [/^\/runs\/([^/]+)(?:\/(\w+))?$/, "Run", runPage],
  [/^\/inbox$/, "Inbox", inboxPage],
  [/^\/backlogs\/([^/]+)$/, "Inbox", backlogPage],
  [/^\/start(?:\/(\w+))?$/, "Start", startPage],
  [/^\/history$/, "History", historyPage],
  [/^\/metrics(?:\/(\w+))?$/, "Metrics", metricsPage],
  [/^\/memory(?:\/(\w+))?(?:\/(.*))?$/, "Memory", memoryPage],
];
const SECTIONS = {
  Inbox: ["#/inbox", "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5"],
  Start: ["#/start", "M12 5v14M5 12h14"],
  Run: ["#/runs/latest", "M3 12h4l3-8 4 16 3-8h4"],
  History: ["#/history", "M12 7v5l3 2M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0"],
  Metrics: ["#/metrics", "M5 20v-7M12 20V4M19 20V9"],
  Memory: ["#/memory", "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5"],
};
const CORAL = "M12 22v-5M12 17L6 12L2.5 11M6 12L5 6M12 17l6-5 3.5-2M18 12l1-6M12 17V8L9 3.5M12 8l3-5M7 22h10";
const MOON = "M20 14A8 8 0 0 1 10 4a8 8 0 1 0 10 10";
const [SOON, LATER] = [1000, 4000];

let [latest, timer, inbox, page, outage] = [0, null, null, { title: "", body: null }, null];

const afterPaint = [];

const icon = (d) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d }));

function switchTheme() {
  const root = document.documentElement;
  const dark =
    (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = dark ? "light" : "dark";
  if (!snapshot) localStorage.theme = root.dataset.theme;
}

function sidebar() {
  const waiting = inbox ? waitingIn(inbox) : 0;
  const link = ([name, [href, shape]]) =>
    h(
      "a",
      { href, "aria-current": name === page.section && "page" },
      icon(shape),
      h("span.name", name),
      name === "Inbox" && waiting > 0 && h("span.count.warn", waiting),
    );
  return h(
    "aside",
    h(
      ".brand",
      icon(CORAL),
      h("div", h("strong", "Récif"), h("small", snapshot ? "Run report" : inbox?.project)),
    ),
    !snapshot && h("nav", { "aria-label": "Main" }, Object.entries(SECTIONS).map(link)),
    h("button.theme", { onclick: switchTheme }, icon(MOON), h("span.name", "Light or dark")),
  );
}

function paint() {
  const skip = h(
    "button.skip",
    { onclick: () => document.querySelector("main").focus() },
    "Skip to the content",
  );
  const warning = outage && h("div", { "data-key": "outage", role: "alert" }, notice("bad", outage));
  const main = h(
    "main",
    { tabindex: -1 },
    warning,
    h(".page", { "data-key": page.key ?? page.title }, page.body),
  );
  morph(document.getElementById("app"), h("div", { id: "app" }, skip, sidebar(), main));
  document.title = [page.title, "Récif"].filter(Boolean).join(" · ");
}

async function open(address) {
  const [pattern, section, show] = ROUTES.find(([each]) => each.test(address)) ?? [];
  if (!show) return { title: "Not found", body: empty("There is no such page.") };
  try {
    return { section, address, ...(await show(...address.match(pattern).slice(1))) };
  } catch (error) {
    // A page that is being read, or typed in, outlasts a refresh that fails.
    if (error instanceof Unreachable || address === page.address) throw error;
    const [problem, ...fix] = error.message.split("\n");
    return { section, title: section, body: empty(problem, fix.join(" ")) };
  }
}

async function refresh(isLocal = false) {
  const turn = ++latest;
  clearTimeout(timer);
  reuse(isLocal);
  const home = snapshot ? runLink(snapshot.run) : "#/inbox";
  const { hash } = location;
  const found = await open((hash.length > 2 ? hash : home).slice(1)).catch((error) => error);
  if (turn !== latest || hash !== location.hash) return;
  reuse(false);
  if (found instanceof Error) outage = found.message;
  else [page, outage] = [found, isLocal ? outage : null];
  if (!outage && !snapshot && page.address) history.replaceState(null, "", `#${page.address}`);
  paint();
  for (const drawn of afterPaint.splice(0)) drawn?.();
  if (!snapshot && !document.hidden) timer = setTimeout(refresh, page.live || isLocal ? SOON : LATER);
}

async function countInbox() {
  if (snapshot || document.hidden) return;
  inbox = await get("/inbox").catch(() => inbox);
  paint();
}

async function keepCounting() {
  await countInbox();
  setTimeout(keepCounting, LATER);
}

addEventListener("hashchange", async () => {
  const before = page.key ?? page.title;
  await refresh();
  if (before === (page.key ?? page.title)) return;
  scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
});
addEventListener("redraw", ({ detail: drawn }) => (afterPaint.push(drawn), refresh()));
addEventListener("repaint", ({ detail: drawn }) => (afterPaint.push(drawn), refresh(true)));
addEventListener("changed", countInbox);
document.addEventListener("visibilitychange", redraw);
if (!snapshot && localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
refresh().then(() => snapshot || keepCounting());
