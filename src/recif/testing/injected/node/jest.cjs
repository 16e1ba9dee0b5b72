// A reporter for Jest, and the hook that adds it to those of the project.
"use strict";
const { Report, only } = require("./report.cjs");

let report;

function withReporter({ globalConfig, configs, ...rest }) {
  const files = only().map((file) => file.replace(/[^\w/]/g, "\\$&"));
  const others = files.length ? [`^(?!(${files.join("|")})$)`] : [];
  const reporters = [...(globalConfig.reporters || [["default", {}]]), [__filename, {}]];
  const passWithNoTests = globalConfig.passWithNoTests || files.length > 0;
  return {
    ...rest,
    globalConfig: Object.freeze({ ...globalConfig, reporters, passWithNoTests, bail: 0 }),
    configs: configs.map((config) =>
      Object.freeze({ ...config, testPathIgnorePatterns: [...config.testPathIgnorePatterns, ...others] }),
    ),
  };
}

function outcome({ status, failureMessages }) {
  if (status !== "failed") return status === "passed" ? status : "skipped";
  // Only the stack tells a failed hook from a failed test.
  return /\b_?callCircusHook\b/.test(failureMessages[0]) ? "error" : "failed";
}

module.exports = class Reporter {
  static hooked(jestConfig) {
    function readConfigs(argv) {
      const read = jestConfig.readConfigs.apply(this, arguments);
      if (Report.busy || argv.showConfig || argv.listTests || argv.clearCache) return read;
      report = new Report("jest");
      return read.then ? read.then(withReporter) : withReporter(read);
    }
    return { ...jestConfig, __esModule: true, readConfigs };
  }

  onTestResult(test, { testFilePath, testResults, testExecError, failureMessage }) {
    const project = (test.context.config.displayName || {}).name;
    for (const result of testResults) {
      report.test(outcome(result), testFilePath, [project, ...result.ancestorTitles, result.title]);
    }
    if (testExecError && testResults.length) report.test("failed", testFilePath, [project, "(file)"]);
    else if (testExecError) report.add("load_error", testFilePath, failureMessage || testExecError.message);
  }

  onRunComplete(_, { wasInterrupted }) {
    report.finished = report.finished && !wasInterrupted;
    report.close();
  }
};
