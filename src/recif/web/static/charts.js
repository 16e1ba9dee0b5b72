// Charts. They are laid out in percentages, so they fit any width and their text stays sharp.

import { h } from "./dom.js";
import { duration } from "./format.js";
import { meter } from "./parts.js";

const TIME_STEPS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const place = (value, whole) => `${((100 * value) / whole).toFixed(3)}%`;

function timeAxis(seconds) {
  const step = TIME_STEPS.find((each) => seconds / each <= 6) ?? Math.ceil(seconds / 6 / 3600) * 3600;
  const ticks = Array.from({ length: Math.floor(seconds / step - 0.3) + 1 }, (_, index) => index * step);
  return h(
    ".axis",
    ticks.map((at) => h("span", { style: `left: ${place(at, seconds)}` }, duration(at))),
  );
}

const level = (kind, value, top, label, note) =>
  h(`.level.${kind}`, { style: `bottom: ${place(value, top)}` }, h("span", label), note && h(".note", note));

export const legend = (items) =>
  h(
    ".legend",
    Object.entries(items).map(([kind, label]) => h(`span.${kind}`, h("i"), label)),
  );

/** A running total against its limit. Each point is [seconds, total]. */
export function againstLimit(points, seconds, limit, format) {
  const spent = points.at(-1)?.[1] ?? 0;
  // A limit far above would flatten the line, so the scale then follows the spend.
  const inView = !spent || limit <= spent * 10;
  const mark = inView ? limit : spent * 2;
  const top = Math.max(mark, spent) * 1.02;
  const note = inView ? "Budget" : `Budget ${format(limit)}, above this scale`;
  const steps = points.map(
    ([at, total]) => `L${Math.min(100, (100 * at) / seconds)} ${100 - (100 * total) / top}`,
  );
  const line = `M0 100${steps.join("")}H100`;
  return h(
    ".chart",
    { role: "img", "aria-label": `${format(spent)} spent of ${format(limit)}` },
    h(
      ".plot",
      level("plain", 0, top, format(0)),
      level("plain", mark / 2, top, format(mark / 2)),
      level(inView ? "limit" : "plain", mark, top, format(mark), note),
      h(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        h("path.area", { d: `${line}V100Z` }),
        h("path.line", { d: line }),
      ),
    ),
    timeAxis(seconds),
  );
}

/** Each lane is {label, spans}, and each span {start, end, kind, title, href}. */
export function timeline(lanes, seconds) {
  const bar = ({ start, end, kind, title, href }) => {
    const style = `left: ${place(start, seconds)}; width: ${place(end - start, seconds)}`;
    return h(`a.${kind}`, { href, title, style, tabindex: -1, "aria-label": title });
  };
  return h(
    ".timeline",
    h(
      ".lanes",
      { tabindex: 0 },
      lanes.map(({ label, spans }) => h(".lane", label, h(".track", spans.map(bar)))),
    ),
    h(".lane", h("span"), timeAxis(seconds)),
  );
}

/** Each column is {value, kind, title, href}. One of unknown value is hatched, and fills the height. */
export function columns(items, format) {
  const top = Math.max(...items.map((item) => item.value ?? 0)) || 1;
  const bar = ({ value, kind, title, href }) =>
    h(`a.${kind}${value === null ? ".unknown" : ""}`, {
      href,
      title,
      tabindex: -1,
      "aria-label": title,
      style: `height: ${place(value ?? top, top)}`,
    });
  return h(
    ".chart",
    h(
      ".plot",
      items.some((item) => item.value !== null) &&
        [0, top / 2, top].map((at) => level("plain", at, top, format(at))),
      h(".columns", items.map(bar)),
    ),
  );
}

/** Each row is [label, value, words]. An unknown value gets no bar, but words in its place. */
export function bars(rows, format, top = Math.max(...rows.map(([, value]) => value ?? 0)) || 1) {
  const row = ([label, value, words]) => [
    h("span", label),
    value === null ? h("em", words) : [meter(value / top, "busy"), h("b", format(value))],
  ];
  return h(".bars", rows.map(row));
}
