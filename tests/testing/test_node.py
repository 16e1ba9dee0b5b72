"""One suite, on each of the four runners."""

import json
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.slow

RUNNERS = {
    "node:test": ("node --test", 'const { describe, it, beforeEach } = require("node:test");'),
    "jest": ("jest --bail", ""),
    "vitest": ("vitest --globals --bail=1", ""),
    "mocha": ("mocha --bail", ""),
}
TESTS = """
describe("adding", () => {
  it("fails", () => { throw new Error("wrong sum"); });
  it("passes", () => {});
  it.skip("waits", () => {});
  it("twin", () => { throw new Error("no"); });
  it("twin", () => {});
});
describe("database", () => {
  beforeEach(() => { throw new Error("no database"); });
  it("reads", () => {});
});
"""
PASSING = 'it("passes", () => {});'


@pytest.fixture(params=RUNNERS)
def runner(request, tools):
    command, header = RUNNERS[request.param]
    tools("npm", command.split()[0])

    def files(**texts):
        manifest = {"scripts": {"test": f"NODE_OPTIONS=--no-warnings {command}"}}
        tests = {f"test/{name}.test.js": header + text for name, text in texts.items()}
        return {"package.json": json.dumps(manifest), **tests}

    return SimpleNamespace(name=request.param, command=command, files=files)


def test_every_test_is_recorded_under_npm(record, runner):
    done = record("npm test", runner.files(a='require("./no-such-file");', m=TESTS))
    assert (done.state, done.runners) == ("complete", [runner.name])
    assert done.outcomes == {
        "test/m.test.js::adding > fails": "failed",
        "test/m.test.js::adding > passes": "passed",
        "test/m.test.js::adding > waits": "skipped",
        "test/m.test.js::adding > twin": "failed",
        "test/m.test.js::adding > twin (2)": "passed",
        "test/m.test.js::database > reads": "error",
    }
    assert list(done.load_errors) == ["test/a.test.js"]
    assert "no-such-file" in done.load_errors["test/a.test.js"]
    assert done.code
    assert "wrong sum" in done.output


def test_only_the_named_file_runs_and_its_own_runners_are_not_recorded(record, runner):
    nesting = """it("nests", () => {
      if (JSON.stringify(process.env).includes("scratch é")) throw new Error("hooked");
      require("child_process").execFileSync("node", ["-e", "require('node:test')('inner', () => {})"]);
    });"""
    done = record(runner.command, runner.files(a=nesting, m=TESTS), only=["test/a.test.js"])
    assert (done.state, done.code, done.outcomes) == ("complete", 0, {"test/a.test.js::nests": "passed"})


def test_a_file_that_cannot_load_still_fails_mocha(record, tools):
    tools("mocha")
    done = record("mocha", {"test/a.mjs": "import { novelty } from 'fs';", "test/b.js": PASSING})
    assert (done.code, done.outcomes, list(done.load_errors)) == (
        1,
        {"test/b.js::passes": "passed"},
        ["test/a.mjs"],
    )


def test_a_mocha_file_that_runs_alone_keeps_what_other_files_set_up(record, tools):
    tools("mocha")
    files = {
        "test/a.js": f"before(() => {{ global.check = () => {{}}; }}); {PASSING}",
        "test/b.js": 'it("uses", () => check());',
    }
    assert record("mocha", files, only=["test/b.js"]).outcomes == {"test/b.js::uses": "passed"}


def test_parallel_mocha_is_recorded(record, tools):
    tools("mocha")
    done = record("mocha --parallel --jobs 2", {"test/a.js": PASSING, "test/b.js": PASSING})
    assert done.outcomes == {"test/a.js::passes": "passed", "test/b.js::passes": "passed"}


@pytest.mark.parametrize("command", ["mocha", "jest"])
def test_exiting_on_import_is_incomplete(record, tools, command):
    tools(command)
    done = record(command, {"package.json": "{}", "test/a.test.js": "process.exit(0);"})
    assert (done.code, done.state) == (0, "incomplete")


def test_vitest_keeps_the_reporters_of_its_settings(record, tools, worktree):
    tools("vitest")
    settings = (
        'export default { test: { globals: true, reporters: ["tap", ["json", { outputFile: "r.json" }]] } };'
    )
    done = record("vitest run", {"vitest.config.mjs": settings, "a.test.js": PASSING})
    assert done.outcomes == {"a.test.js::passes": "passed"}
    assert "TAP version" in done.output
    assert json.loads((worktree / "r.json").read_text())["numPassedTests"] == 1


@pytest.mark.parametrize("command", ["node a.test.mjs", "node --test --test-reporter=dot"])
def test_node_is_recorded_as_a_script_and_with_a_reporter_of_its_own(record, tools, command):
    tools("node")
    done = record(command, {"a.test.mjs": f'import {{ it }} from "node:test"; {PASSING}'})
    assert (done.state, done.code, done.outcomes) == ("complete", 0, {"a.test.mjs::passes": "passed"})


def test_bun_is_recorded_under_a_script(record, tools):
    tools("bun")
    files = {
        "web/package.json": '{"scripts": {"test": "bun test"}}',
        "web/a.test.ts": 'import "./no-such-file";',
        "web/m.test.ts": f'describe("adding", () => {{ {PASSING} }});',
    }
    done = record("cd web && bun run test", files)
    assert (done.state, done.runners, done.code) == ("complete", ["bun"], 1)
    assert done.outcomes == {"web/m.test.ts::adding::passes": "passed"}
    assert "no-such-file" in done.load_errors["web/a.test.ts"]


def test_a_plain_script_of_assertions_is_one_test(record, tools):
    tools("node")
    done = record("node --test", {"a.test.js": "", "b.test.js": 'require("assert").equal(1, 2);'})
    assert done.outcomes == {"a.test.js::(file)": "passed", "b.test.js::(file)": "failed"}
