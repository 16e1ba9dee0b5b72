// The files that differ between two commits. Each is fetched when it is opened, a page at a time.

import { getOnce } from "./api.js";
import { h, repaint } from "./dom.js";
import { counted, number } from "./format.js";
import * as ui from "./parts.js";

const LINE_KINDS = { "+": "added", "-": "removed", " ": "same" };
const [LISTED, FEW_FILES, FEW_LINES] = [100, 8, 3000];

/** For each diff: how many pages of each open file are shown, and what the list is filtered by. */
const views = new Map();

const size = (added, removed) =>
  h("span.size", h("span.ok.toned", `+${number(added)}`), h("span.bad.toned", `−${number(removed)}`));

/** One stop for Tab in each file, and the arrows from there. */
function stepThroughLines(event) {
  const buttons = [...event.currentTarget.querySelectorAll("button.number")];
  const [at, step] = [buttons.indexOf(event.target), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (at < 0 || !step) return;
  event.preventDefault();
  buttons[at + step]?.focus();
}

function lines(file, all, notes) {
  const first = all.find(([sign]) => sign !== "@");
  const line = (each) => {
    const [sign, old, now, text] = each;
    if (sign === "@") return h(".hunk", text);
    const place = { file: file.place, path: file.path, line: now ?? old, removed: sign === "-" };
    const numbers = [h("span", old), h("span", now)];
    const label = `Comment on ${place.removed ? "removed " : ""}line ${place.line}`;
    const asButton = { "aria-label": label, title: label, tabindex: each === first ? 0 : -1 };
    return [
      h(
        `.line.${LINE_KINDS[sign]}`,
        notes
          ? h("button.number", { ...asButton, onclick: () => notes.add(place) }, numbers)
          : h("span.number", numbers),
        h("code", { "data-sign": sign }, text),
      ),
      notes?.under(place),
    ];
  };
  return h(".lines", { onkeydown: stepThroughLines }, all.map(line));
}

function fileRow(file, pages, view, notes) {
  const show = (count) => () => (view.pages.set(file.place, count), repaint());
  const remaining = pages.at(-1)?.remaining;
  return h(
    ".file",
    { "data-key": file.place },
    h(
      "button.name",
      { "aria-expanded": String(pages.length > 0), onclick: show(pages.length ? 0 : 1) },
      h("code", file.old_path && `${file.old_path} → `, file.path),
      file.status !== "changed" && ui.tag(file.status),
      ui.tag(file.mode),
      file.added === null ? ui.tag("binary") : size(file.added, file.removed),
    ),
    pages.length > 0 && [
      pages[0].note && h("p.footnote", pages[0].note),
      lines(
        file,
        pages.flatMap((page) => page.lines),
        notes,
      ),
      remaining > 0 &&
        h(
          "button.more",
          { onclick: show(pages.length + 1) },
          `Show more: ${counted(remaining, "line")} left`,
        ),
    ],
  );
}

function tools(files, total, view) {
  const anyOpen = [...view.pages.values()].some(Boolean);
  const toggle = () => {
    view.pages = new Map(anyOpen ? [] : files.map((file) => [file.place, 1]));
    repaint();
  };
  const oninput = (event) => ((view.filter = event.target.value), repaint());
  const label = "Filter the files";
  return h(
    ".row",
    files.length > FEW_FILES &&
      h("input", { type: "search", placeholder: label, "aria-label": label, value: view.filter, oninput }),
    (anyOpen || (files.length <= LISTED && total <= FEW_LINES)) &&
      h("button", { onclick: toggle }, anyOpen ? "Close all" : "Open all"),
  );
}

/** With `notes`, lines take comments: `add(place)` begins one, and `under(place)` draws it. */
export async function diff({ old, new: now }, nothing, notes) {
  const path = `/diffs/${old}/${now}`;
  const listing = await getOnce(path).catch(ui.refusal);
  if (listing.error) return ui.empty(listing.error);
  const files = listing.files.map((file, place) => ({ ...file, place }));
  if (!files.length) return ui.empty(nothing);
  if (!views.has(path)) views.set(path, { pages: new Map(), filter: "" });
  const view = views.get(path);
  const read = async ([place, length]) => [
    place,
    await Promise.all(Array.from({ length }, (_, page) => getOnce(`${path}/${place}/${page}`))),
  ];
  const pages = new Map(await Promise.all([...view.pages].map(read)));
  const [added, removed] = ["added", "removed"].map((of) => files.reduce((sum, file) => sum + file[of], 0));
  const found = files.filter((file) => ui.hasWords(view.filter, file.path, file.old_path));
  const rows = (shown) => shown.map((file) => fileRow(file, pages.get(file.place) ?? [], view, notes));
  return h(
    "section.card.files",
    { "data-key": path },
    h(
      "header",
      h(
        "h2",
        view.filter && `${number(found.length)} of `,
        counted(files.length, "file"),
        size(added, removed),
      ),
      tools(files, added + removed, view),
    ),
    ui.capped(path, found, rows, LISTED),
  );
}
