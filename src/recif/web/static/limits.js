// Fields for limits. People think of time in minutes, and the server in seconds.

import { form } from "./actions.js";
import { h } from "./dom.js";

const FIELDS = {
  budget_usd: ["Dollars in all", "any"],
  max_tokens: ["Tokens in all", 1],
  max_time: ["Minutes in all", "any"],
  max_agents: ["Agents in all", 1],
};

export function limitField(name, more) {
  const [label, step] = FIELDS[name];
  return h("label", label, h("input", { name, type: "number", min: 0, step, ...more }));
}

export const inSeconds = (fields) =>
  fields.max_time ? { ...fields, max_time: Number((fields.max_time * 60).toFixed(3)) } : fields;

/** Resumes a run or a backlog, and suggests twice the limit that ran out. */
export function largerLimits(target, { limits, limit }, names = Object.keys(FIELDS)) {
  const field = (name) => {
    const amount = (limits[name] * (limit === name ? 2 : 1)) / (name === "max_time" ? 60 : 1);
    return limitField(name, { value: Number(amount.toFixed(6)), required: true });
  };
  return form("limits", { ...target, shape: inSeconds }, names.map(field), h("button.primary", "Resume"));
}
