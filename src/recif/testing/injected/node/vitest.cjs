// A reporter for Vitest, and the arguments that add it.
"use strict";
const { existsSync } = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { Report, only } = require("./report.cjs");

const RUNS_NO_TESTS = ["list", "init", "bench", "complete", "doctor"];

// A reporter on the command line displaces those of the project's settings, so they are put back.
async function configuredReporters(vitest, program) {
  const dist = path.join(program.replace(/[\\/](vitest\.mjs|dist[\\/]cli\.m?js)$/, ""), "dist");
  const [library] = ["reporters.js", "node.js"].map((name) => path.join(dist, name)).filter(existsSync);
  const { ReportersMap } = await import(pathToFileURL(library));
  const settings = (vitest.vite || vitest.server).config.test || {};
  const wanted = [].concat(settings.reporters || []);
  const made = (wanted.length ? wanted : ["default"]).map(async (entry) => {
    const [name, options = {}] = [].concat(entry);
    if (typeof name !== "string") return name;
    if (ReportersMap[name]) return new ReportersMap[name](options);
    const id = name === "html" ? "@vitest/ui/reporter" : name;
    return new (await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id))).default(options);
  });
  return Promise.all(made);
}

function write(report, file, task, titles, unrun) {
  const { state, errors = [], hooks = {} } = task.result || {};
  // A hook that threw is left as running.
  const brokenSetUp = [hooks.beforeAll, hooks.beforeEach].some((hook) => hook === "run" || hook === "fail");
  if (!task.tasks) {
    const ran = { pass: task.fails ? "skipped" : "passed", fail: brokenSetUp ? "error" : "failed" }[state];
    report.test(unrun ? "error" : ran || "skipped", file, titles);
    return;
  }
  for (const child of task.tasks) write(report, file, child, [...titles, child.name], unrun || brokenSetUp);
  if (state !== "fail" || !errors.length || brokenSetUp) return;
  if (task.tasks.length) report.test("failed", file, [...titles, "(suite)"]);
  else report.add("load_error", file, `${errors[0].name}: ${errors[0].message}`);
}

module.exports = function install(program) {
  const given = process.argv.slice(2);
  if (RUNS_NO_TESTS.includes(given[0])) return;
  const namesReporter = given.some((word) => /^--reporter(=|$)/.test(word));

  global[Symbol.for("recif.reporter")] = class {
    async onInit(vitest) {
      this.vitest = vitest;
      this.report = new Report("vitest");
      for (const { config } of [vitest, ...(vitest.projects || [])]) config.bail = 0;
      if (only().length) vitest.config.passWithNoTests = true;
      for (const reporter of namesReporter ? [] : await configuredReporters(vitest, program)) {
        vitest.reporters.push(reporter);
        if (reporter.onInit) await reporter.onInit(vitest);
      }
    }

    onFinished() {
      const { report, vitest } = this;
      this.report = undefined; // Vitest 3 calls this under both names.
      if (!report) return;
      for (const file of vitest.state.getFiles()) {
        write(report, file.filepath, file, [file.projectName], false);
        if (["run", "queued"].includes((file.result || {}).state)) report.finished = false;
      }
      report.close();
    }

    onTestRunEnd() {
      this.onFinished();
    }
  };

  const filters = only().map((file) => path.relative(".", file));
  const end = given.includes("--") ? given.indexOf("--") : given.length;
  process.argv.splice(2 + end, 0, `--reporter=${path.join(__dirname, "vitest_reporter.mjs")}`, ...filters);
};
