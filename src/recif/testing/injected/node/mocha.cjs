// Reports each test of Mocha, and has it run on after a failure or a file that cannot be loaded.
"use strict";
const path = require("path");
const { Report, only, real } = require("./report.cjs");

const hooked = new WeakSet();
const reports = new WeakMap();

let wanted;

function isWanted(file) {
  wanted = wanted || only();
  return !wanted.length || !file || wanted.includes(real(file));
}

// Opens a report, unless a test made this Mocha.
function start(mocha) {
  if (!reports.has(mocha) && !Report.busy) {
    reports.set(mocha, new Report("mocha"));
    if (mocha.options.parallel) mocha.files = mocha.files.filter(isWanted);
    mocha.options.bail = false;
    mocha.suite.bail(false);
  }
  return reports.get(mocha);
}

// Stands a failing test in for the file, so that the command still fails and says why.
function failToLoad(Mocha, mocha, file, error) {
  if (!isWanted(file)) return;
  const reason = String((error && error.message && `${error.name}: ${error.message}`) || error);
  reports.get(mocha).add("load_error", path.resolve(file), reason);
  const test = new Mocha.Test(`load ${path.relative(".", file)}`, () => Promise.reject(error));
  mocha.suite.addTest(Object.assign(test, { standsForFile: true }));
}

function titles(test) {
  return test.titlePath ? test.titlePath() : [test.fullTitle()];
}

function listen(runner, report) {
  const outcomes = new Map();
  const idOf = (test) => test.id || test;
  const note = (test, outcome) => {
    const file = test.file || (test.parent || {}).file;
    if (!test.standsForFile) outcomes.set(idOf(test), [outcome, file && real(file), titles(test)]);
  };
  const noteUnrun = (suite) => {
    for (const test of suite.tests || []) if (test && !test.state && !test.pending) note(test, "error");
    (suite.suites || []).forEach(noteUnrun);
  };
  runner.on("pass", (test) => note(test, "passed"));
  runner.on("pending", (test) => note(test, "skipped"));
  runner.on("fail", (test) => {
    const known = outcomes.size;
    const inSetUp = test.type === "hook" && /^"before/.test(test.title);
    if (test.type === "hook" && test.parent) noteUnrun(test.parent);
    if (!inSetUp || outcomes.size === known) note(test, inSetUp ? "error" : "failed");
  });
  // A test can pass and then fail, so nothing is written before the end.
  runner.once("end", () => {
    for (const result of outcomes.values()) report.test(...result);
    report.close();
  });
}

module.exports = function install(Mocha) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  if (!run || hooked.has(Mocha)) return;
  hooked.add(Mocha);

  Mocha.prototype.loadFiles = function (done) {
    if (!start(this)) return loadFiles.call(this, done);
    const files = this.files;
    for (const file of files) {
      this.files = [file];
      try {
        loadFiles.call(this);
      } catch (error) {
        failToLoad(Mocha, this, file, error);
      }
    }
    this.files = files;
    return done && done();
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...options) {
      if (!start(this) || !this.files.length) return loadFilesAsync.apply(this, options);
      const files = this.files;
      for (const file of files) {
        this.files = [file];
        await loadFilesAsync.apply(this, options).catch((error) => failToLoad(Mocha, this, file, error));
      }
      this.files = files;
    };
  }

  Mocha.prototype.run = function (...options) {
    const report = start(this);
    if (!report) return run.apply(this, options);
    const Shown = this._reporter;
    // The reporter is the first to be given the runner.
    this._reporter = function (runner, ...rest) {
      // Unwanted files are loaded all the same, since they may set globals or root hooks.
      for (const kind of ["suites", "tests"]) {
        runner.suite[kind] = runner.suite[kind].filter(({ file }) => isWanted(file));
      }
      listen(runner, report);
      return new Shown(runner, ...rest);
    };
    try {
      return run.apply(this, options);
    } finally {
      this._reporter = Shown;
      reports.delete(this);
    }
  };
};
