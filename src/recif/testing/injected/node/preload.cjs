// Node loads this at start-up. It hooks each runner as that is loaded. It keeps to the syntax of Node 12.
"use strict";
const Module = require("module");
const { hook, real } = require("./report.cjs");

function watchModules() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (request === "jest-config" && parent && /@jest[\\/]core/.test(parent.filename)) {
      return require("./jest.cjs").hooked(loaded);
    }
    if (/mocha(\.c?js)?$/.test(request) && typeof loaded === "function" && loaded.name === "Mocha") {
      require("./mocha.cjs")(loaded);
    }
    return loaded;
  };
}

if (require("worker_threads").isMainThread) {
  hook("PATH"); // A shim takes its folder off PATH, and the programs that this one starts need it.
  const program = real(process.argv[1] || "");
  if (/[\\/]vitest[\\/](vitest\.mjs|dist[\\/]cli\.m?js)$/.test(program)) require("./vitest.cjs")(program);
  watchModules();
  require("./node_test.cjs")(program);
}
