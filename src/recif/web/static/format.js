// Numbers and times in words. What is not known is a dash, never a zero.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const compactly = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const moments = new Intl.DateTimeFormat("en", {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const days = new Intl.DateTimeFormat("sv"); // Swedish writes dates as ISO does.

export const number = orDash((value) => value.toLocaleString("en"));
export const compact = orDash(compactly.format);
export const decimal = orDash((value) => value.toFixed(2));
export const percent = orDash((value) => `${Math.round(value * 100)}%`);
export const dollars = orDash((value) => `$${value.toFixed(value > 0 && value < 0.01 ? 4 : 2)}`);
export const moment = (seconds) => moments.format(seconds * 1000);
/** In the reader's time zone, as a date field gives it. */
export const day = (seconds) => days.format(seconds * 1000);
export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;
export const firstLine = (text) =>
  text
    .trim()
    .split("\n")[0]
    .replace(/^#+\s*/, "")
    .slice(0, 300);

export const duration = orDash((seconds) => {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  const units = [
    [Math.floor(whole / 3600), "h"],
    [Math.floor(whole / 60) % 60, "min"],
    [whole % 60, "s"],
  ];
  const largest = units.findIndex(([amount]) => amount);
  return units
    .slice(largest, largest + 2)
    .filter(([amount]) => amount)
    .flat()
    .join(" ");
});
