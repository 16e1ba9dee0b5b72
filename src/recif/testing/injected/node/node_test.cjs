// Reports each test of node:test, from the events that its reporters get.
// A reporter in NODE_OPTIONS would crash older versions, and any command that names one of its own.
"use strict";
const { EventEmitter } = require("events");
const path = require("path");
const { Readable } = require("stream");
const { Report, hook, unhook, only, real } = require("./report.cjs");

const NEVER_RAN = ["hookFailed", "cancelledByParent", "parentAlreadyFinished"];

class Listener {
  constructor(program) {
    this.program = program;
    this.only = only();
    this.titles = [];
    this.errors = new Map();
    this.withTests = new Set();
    this.report = new Report("node:test");
    process.once("exit", () => this.ended && this.report.close());
  }

  hear(type, data) {
    if (type === "test:start") this.titles.splice(data.nesting, Infinity, data.name);
    else if (type === "test:stderr") this.noteError(real(data.file), data.message);
    else if (type === "test:plan") this.ended = data.nesting === 0;
    else if (type === "test:pass" || type === "test:fail") this.add(data, type === "test:fail");
  }

  noteError(file, text) {
    this.errors.set(file, ((this.errors.get(file) || "") + text).slice(-20000));
  }

  add({ name, nesting, file: place, skip, todo, details = {} }, failed) {
    const file = real((place || this.program).replace(/^file:.*/, (url) => require("url").fileURLToPath(url)));
    const cause = (details.error || {}).failureType;
    if (nesting === 0 && real(path.resolve(name)) === file) return this.addFile(file, failed);
    this.withTests.add(file);
    if (details.type === "suite" && (!failed || cause === "subtestsFailed")) return;
    const unrun = NEVER_RAN.includes(cause) || details.type === "suite";
    const outcome = skip || todo ? "skipped" : !failed ? "passed" : unrun ? "error" : "failed";
    this.report.test(outcome, file, [...this.titles.slice(0, nesting), name]);
  }

  // Node reports a file itself when it crashed, or when it is a plain script of assertions.
  addFile(file, failed) {
    if (this.only.length && !this.only.includes(file)) return;
    const errors = this.errors.get(file) || "";
    const ran = this.withTests.has(file) || errors.includes("AssertionError");
    if (!failed || ran) this.report.test(failed ? "failed" : "passed", file, ["(file)"]);
    else this.report.add("load_error", file, errors.slice(Math.max(errors.search(/^\w*Error\b/m), 0)));
  }
}

module.exports = function install(program) {
  if (process.env.NODE_TEST_CONTEXT) {
    // One file of `node --test`, whose parent reports.
    Report.busy = true;
    unhook();
    const wanted = only();
    if (wanted.length && !wanted.includes(program)) process.exit(0);
    return;
  }
  let listener, stream;
  if (process.execArgv.includes("--test")) {
    listener = new Listener(program);
    if (listener.only.length) hook("NODE_OPTIONS");
  }
  function emit(type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      if (!listener && !Report.busy) listener = new Listener(program);
      stream = stream || this;
      try {
        if (listener && this === stream) listener.hear(type, data);
      } catch (_) {
        listener.report.finished = false;
      }
    }
    return EventEmitter.prototype.emit.apply(this, arguments);
  }
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
};
