// Writes one runner's report, in the format of report.py, and keeps the hooks from what its tests start.
"use strict";
const { openSync, writeSync, readFileSync, realpathSync } = require("fs");
const path = require("path");

const scratch = path.dirname(__dirname);
const shims = path.join(scratch, "bin");
const preload = `--require ${JSON.stringify(path.join(__dirname, "preload.cjs"))}`;
const hooks = [
  ["PATH", shims, ":"],
  ["PYTHONPATH", path.join(scratch, "python"), ":"],
  ["NODE_OPTIONS", preload, " "],
];
const { stringify } = JSON; // Tests may replace it.

function unhook() {
  for (const [name, hook, separator] of hooks) {
    const rest = (process.env[name] || "").split(hook + separator).join("").split(separator + hook).join("");
    if (rest === hook) delete process.env[name];
    else if (rest) process.env[name] = rest;
  }
}

function hook(...names) {
  for (const [name, added, separator] of hooks) {
    const value = process.env[name] || "";
    if (names.includes(name) && !value.includes(added)) process.env[name] = added + (value && separator + value);
  }
}

// The real paths of the test files to run. Empty for all.
function only() {
  return JSON.parse(readFileSync(path.join(scratch, "only.json"), "utf8"));
}

function real(file) {
  try {
    return realpathSync(file);
  } catch (_) {
    return file;
  }
}

class Report {
  constructor(runner) {
    const name = `${runner}@${process.pid}${Math.random()}`;
    try {
      this.file = openSync(path.join(scratch, "reports", name), "a");
    } catch (_) {
      // A command that changes its user has no results, and runs all the same.
    }
    this.seen = new Map();
    this.finished = true;
    Report.busy = true; // A runner that starts now in this process was started by a test.
    unhook();
  }

  add(kind, file, text) {
    try {
      writeSync(this.file, `${stringify([kind, file || "", text])}\n`);
    } catch (_) {
      this.finished = false;
    }
  }

  // Tests of one name are numbered, so that neither hides the other.
  test(outcome, file, titles) {
    const name = titles.filter(Boolean).join(" > ");
    const count = (this.seen.get(`${file}::${name}`) || 0) + 1;
    this.seen.set(`${file}::${name}`, count);
    this.add(outcome, file, count > 1 ? `${name} (${count})` : name);
  }

  close() {
    if (this.finished) this.add("end", "", "");
    Report.busy = false;
    hook("PATH", "PYTHONPATH", "NODE_OPTIONS");
  }
}

module.exports = { Report, hook, unhook, only, real };
