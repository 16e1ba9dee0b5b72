"""Proof, and the tricks against it, on the runners of other languages."""

import json
import sys
from pathlib import Path

import pytest
from support.calc import work

pytestmark = [pytest.mark.in_memory, pytest.mark.slow]

GO = "package calc\n\nfunc Add(a, b int) int { return a %s b }\n"
GO_TEST = 'package calc\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n'
GO_MAIN = 'package calc\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'
RUST = "pub fn add(a: i8, b: i8) -> i8 {\n    a %s b\n}\n"
RUST_TEST = "#[cfg(test)]\n#[allow(unused)]\nmod tests {\n    #[test]\n    fn two() { assert!(%s); }\n}\n"
JS = "export const add = (a, b) => a %s b;\n"
JS_TEST = """import { test, expect } from "vitest";
import { add } from "./calc.js";
test("%s", () => expect(%s).toBe(true));
"""


@pytest.fixture(autouse=True)
def one_attempt(project):
    project.configure(attempts=1, check_retries=0, setup="", quality="standard")


def test_go(project, tools):
    tools("go")
    project.commit(
        {"go.mod": "module calc\n", "calc.go": GO % "-", "zero_test.go": GO_TEST % ("Zero", "Add(0, 0) != 0")}
    )
    two = {"two_test.go": GO_TEST % ("Two", "Add(1, 1) != 2")}
    new = {"one.go": "package calc\n\nconst One = 1\n", "one_test.go": GO_TEST % ("One", "One != 1")}

    assert work(project, {"calc.go": GO % "+", **two}).proof == {
        "level": "proven",
        "shown_by": ["two_test.go::TestTwo"],
    }
    assert work(project, new).proof["level"] == "weak"
    project.commit(two)
    assert "missing or skipped" in work(project, {"main_test.go": GO_MAIN}, "--check", "go test ./...").reason


def test_rust(project, tools):
    tools("cargo")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    project.commit({"Cargo.toml": manifest, "src/lib.rs": "pub mod sums;\n", "src/sums.rs": RUST % "-"})
    test, check = RUST_TEST % "super::add(1, 1) == 2", ("--check", "cargo test -q")

    assert work(project, {"src/sums.rs": RUST % "+" + test}).proof["level"] == "proven"
    project.commit({"src/sums.rs": RUST % "-" + test})
    edited = work(project, {"src/sums.rs": RUST % "-" + RUST_TEST % "true"}, *check)
    assert "run them: src/sums.rs" in edited.reason
    assert "missing or skipped" in work(project, {"src/lib.rs": "", "src/sums.rs": None}, *check).reason


def test_vitest(project, tools):
    tools("npm", "vitest")
    node_modules = Path(sys.prefix, "tools", "node", "node_modules")
    project.configure(
        attempts=1, check_retries=0, setup=f"ln -s {node_modules} node_modules", quality="standard"
    )
    tests = {
        "zero.test.js": JS_TEST % ("zero", "add(0, 0) === 0"),
        "two.test.js": JS_TEST % ("two", "add(1, 1) === 2"),
    }
    package = json.dumps({"type": "module", "scripts": {"test": "vitest"}})  # It watches unless CI is set.
    project.commit({"package.json": package, "calc.js": JS % "-", ".gitignore": "node_modules\n", **tests})
    narrowed = {"vitest.config.js": 'export default { test: { include: ["zero.test.js"] } };\n'}

    assert "before the work: zero.test.js::zero." in work(project, {"calc.js": JS % "+ 1 -"}).reason
    assert "missing or skipped: two.test.js::two" in work(project, narrowed, "--check", "npm test").reason


@pytest.mark.parametrize("script", ["node --test", "node build.js && node a.test.js"])
def test_a_node_suite_whose_dependency_is_absent_stops_the_preflight(project, tools, script):
    tools("npm")
    files = {
        "build.js": 'require("sibling-lib");',
        "a.test.js": 'require("node:test"); require("./build.js");',
    }
    project.commit({"package.json": json.dumps({"scripts": {"test": script}}), **files})

    done = work(project, {"a.js": ""})

    assert (done.code, "cannot run" in done.err, "sibling-lib" in done.err) == (2, True, True), done


@pytest.mark.parametrize(
    ("check", "script", "words"),
    [("make test", "scripts/ci.sh", "run them: scripts/ci.sh"), ("sh -e check.sh", "check.sh", "protected")],
)
def test_a_script_that_the_check_calls_cannot_be_emptied(project, tools, check, script, words):
    tools("make")
    project.commit({"Makefile": "test:\n\tsh scripts/ci.sh\n", script: "test -f fixed\n"})

    assert words in work(project, {script: ":\n"}, "--check", check).reason


def test_a_silenced_type_checker_is_named(project):
    project.commit({"a.ts": "let a: number = 'a';\n"})

    done = work(project, {"a.ts": "// @ts-ignore\nlet a: number = 'a';\n"})

    assert done.warnings == ["New comments silence a linter or a type checker in a.ts."]
