// Comments on lines that have not been sent yet. They outlast a reload of the tab.

import { h, repaint } from "./dom.js";

const keyOf = ({ old, new: now, file, line, removed }) => `comment ${old} ${now} ${file} ${line} ${removed}`;

/** The comments on a branch, of which those on the diff from `old` to `new` are drawn under their lines. */
export function commentsOn({ branch, old, new: now }) {
  const store = `comments ${branch}`;
  const read = () => JSON.parse(sessionStorage.getItem(store) ?? "{}");
  const save = (key, comment) => sessionStorage.setItem(store, JSON.stringify({ ...read(), [key]: comment }));
  const all = read();

  function editor(key, label) {
    const oninput = (event) => save(key, { ...all[key], text: event.target.value });
    const onclick = () => (save(key, undefined), repaint());
    return h(
      ".comment",
      { "data-key": key },
      h("textarea", { rows: 1, placeholder: "Your comment", "aria-label": label, oninput }, all[key].text),
      h("button", { onclick }, "Remove"),
    );
  }

  return {
    async add(place) {
      const comment = { old, new: now, ...place, text: "" };
      const key = keyOf(comment);
      if (!read()[key]) save(key, comment);
      await repaint();
      document.querySelector(`[data-key="${key}"] textarea`)?.focus();
    },
    under(place) {
      const key = keyOf({ old, new: now, ...place });
      return key in all && editor(key, `Your comment on line ${place.line}`);
    },
    listed: Object.entries(all).map(([key, comment]) => ({
      ...comment,
      outdated: comment.old !== old || comment.new !== now,
      remove: () => (save(key, undefined), repaint()),
    })),
    /** As they are at this moment, for the server. */
    written: () => Object.values(read()).map(({ path, ...comment }) => comment),
    clear: () => sessionStorage.removeItem(store),
  };
}
