"""One small project of each kind, delivered with no configuration."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.project import task

pytestmark = pytest.mark.slow

ALONE = ("Make the tests pass", "--quality", "standard", "--max-agents", 1)
PYTHON_TEST = "import reef\n\ndef test_names():\n    assert reef.NAMES == ['kelp', 'coral']\n"
USES_CORAL = "import coral, kelp\nNAMES = [kelp.NAME, coral.NAME]\n"
PYPROJECT = """
[project]
name = "reef"
version = "1"
requires-python = ">=3.11"
dependencies = [
    "kelp",
]
"""
UV_BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
EDIT = """
def edit(path, old, new):
    write(path, Path(path).read_text().replace(old, new, 1))
"""


def assert_mended(done, command):
    assert (done.code, done.verified_by) == (0, "checks"), done
    [check] = done.checks
    assert (check["command"], check["origin"]) == (command, "detected")
    assert (check["before"], check["after"]) == ("failed", "passed")


def changed(project, done):
    return set(project.git("diff", "--name-only", "main", done.branch).split())


def node_library(name):
    return {
        f"vendor/{name}/package.json": json.dumps({"name": name, "version": "1.0.0"}),
        f"vendor/{name}/index.js": f"module.exports = '{name}'",
    }


def test_pip(project, wheels, monkeypatch, tmp_path):
    (bare := tmp_path / "bare").mkdir()
    (bare / "python3").symlink_to(Path(sys.executable).resolve())
    folders = [folder for folder in os.get_exec_path() if not shutil.which("uv", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join([str(bare), *folders]))
    project.commit({"requirements.txt": "kelp\ncoral\n", "reef.py": "", "test_reef.py": PYTHON_TEST})
    project.script(f"write('reef.py', {USES_CORAL!r})")

    done = project.run(*ALONE)

    assert_mended(done, "python -m pytest -q")
    assert ".venv/bin/pip install -q -r requirements.txt pytest (inferred)" in done.err
    assert changed(project, done) == {"reef.py"}


def test_a_dependency_that_is_no_longer_declared_cannot_pass_a_check(project, wheels):
    project.commit({"requirements.txt": "kelp\ncoral\n", "reef.py": USES_CORAL})
    project.script("write('requirements.txt', 'kelp')")
    project.configure(attempts=1, check_retries=0)

    done = project.run(*ALONE, "--check", "python reef.py")

    assert (done.status, done.checks[0]["before"]) == ("failed", "passed")
    assert "No module named 'coral'" in done.report_text


def test_uv_installs_on_request_and_locks_a_new_dependency(project, wheels, shell):
    manifest = f'{PYPROJECT}{UV_BUILD}[dependency-groups]\ndev = ["pytest"]\n'
    project.write({"pyproject.toml": manifest, "src/reef/__init__.py": "", "tests/test_reef.py": PYTHON_TEST})
    shell("uv lock")
    project.commit({})
    project.script(f"""{EDIT}
if feedback is None:
    edit("pyproject.toml", '"kelp",', '"kelp", "coral",')
    say("I need coral.\\nRECIF: run setup")
elif os.system("python -c 'import coral'") == 0:
    write("src/reef/__init__.py", {USES_CORAL!r})
""")

    done = project.run(*ALONE)

    assert_mended(done, "python -m pytest -q")
    assert changed(project, done) == {"pyproject.toml", "uv.lock", "src/reef/__init__.py"}
    assert 'name = "coral"' in project.show(done.branch, "uv.lock")
    assert [session.attempt for session in project.sessions()] == [1, 1]
    assert not (project.root / ".venv").exists()


def test_poetry(project, wheels, shell, tools):
    tools("poetry")
    kelp, coral = (f'"{name} @ {next(wheels.glob(f"{name}-*")).as_uri()}",' for name in ("kelp", "coral"))
    manifest = PYPROJECT.replace('"kelp",', kelp) + '[tool.poetry]\npackages = [{include = "reef"}]\n'
    project.write({"pyproject.toml": manifest, "reef/__init__.py": "", "tests/test_reef.py": PYTHON_TEST})
    shell("poetry lock")
    project.commit({})
    project.script(f"""{EDIT}
edit("pyproject.toml", {kelp!r}, {kelp + coral!r})
write("reef/__init__.py", {USES_CORAL!r})
""")

    done = project.run(*ALONE)

    assert_mended(done, "python -m pytest -q")
    assert "poetry install" in done.err
    assert 'name = "coral"' in project.show(done.branch, "poetry.lock")


def test_checks_import_the_worktree_and_not_an_editable_checkout(
    project, wheels, shell, monkeypatch, tmp_path
):
    layout = '[tool.uv.build-backend]\nmodule-root = "lib"\n'
    manifest = PYPROJECT + UV_BUILD + layout
    project.commit(
        {"pyproject.toml": manifest, "lib/reef/__init__.py": "", "tests/test_reef.py": PYTHON_TEST}
    )
    venv = tmp_path / "venv"
    shell(f"uv venv -q {venv} && uv pip install -q -p {venv} -e . pytest coral")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)
    project.write({"lib/reef/__init__.py": USES_CORAL})  # It would pass, if the checkout were imported.
    project.script(f"write('lib/reef/__init__.py', {USES_CORAL!r}); assert os.system('pytest -q') == 0")

    done = project.run(*ALONE, "--check", "pytest -q")

    assert (done.status, done.checks[0]["before"], done.checks[0]["after"]) == (
        "delivered",
        "failed",
        "passed",
    )
    assert "Setup" not in done.err
    assert shell("python -c 'import reef; print(reef.__file__)'").startswith(str(project.root))


@pytest.mark.parametrize(("manager", "lock"), [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml")])
def test_node(project, shell, tools, manager, lock):
    tools("npm", manager)
    manifest = {"scripts": {"test": "node test.js"}, "dependencies": {"kelp": "file:vendor/kelp"}}
    test = "require('assert').equal(require('./reef'), 'kelp coral')"
    project.write({"package.json": json.dumps(manifest), "test.js": test, "reef.js": "require('kelp')"})
    project.write(node_library("kelp") | node_library("coral"))
    shell(f"{manager} install && rm -r node_modules")
    project.commit({})
    project.script(f"""{EDIT}
edit("package.json", '"kelp":', '"coral": "file:vendor/coral", "kelp":')
write("reef.js", "module.exports = `${{require('kelp')}} ${{require('coral')}}`")
""")

    done = project.run(*ALONE)

    assert_mended(done, f"{manager} test")
    assert changed(project, done) == {"package.json", lock, "reef.js"}


def test_a_run_started_in_one_package_of_an_npm_workspace_checks_there(project, shell, tools):
    tools("npm")
    web = {"name": "web", "scripts": {"test": "node test.js"}, "dependencies": {"shared": "*"}}
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "exit 1"}}),
        "packages/shared/package.json": json.dumps({"name": "shared", "version": "1.0.0"}),
        "packages/shared/index.js": "",
        "packages/web/package.json": json.dumps(web),
        "packages/web/test.js": "require('assert').equal(require('shared'), 42)",
        "packages/web/src/index.js": "",
    }
    project.write(files | {".gitignore": "node_modules\n"})
    shell("npm install")
    project.commit({})
    project.script("write('packages/shared/index.js', 'module.exports = 42')")

    done = project.run(*ALONE, cwd=project.root / "packages/web/src")

    assert_mended(done, "npm test")
    assert "npm test (detected) in packages/web" in done.err


def test_cargo_keeps_its_build_and_cannot_be_passed_by_dropping_an_inline_test(project, shell, tools):
    tools("cargo")
    tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn deep() { assert_eq!(super::depth(), 7); }\n}\n"
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    project.write(
        {"Cargo.toml": crate.format("reef"), "src/lib.rs": f"pub fn depth() -> u8 {{ 0 }}\n{tests}"}
    )
    project.write({"kelp/Cargo.toml": crate.format("kelp"), "kelp/src/lib.rs": "pub const DEPTH: u8 = 7;"})
    shell("cargo generate-lockfile")
    project.commit({})
    project.configure(check_retries=0)
    project.script(f"""
if attempt == 1:
    write("src/lib.rs", "pub fn depth() -> u8 {{ 1 }}")
else:
    write("Cargo.toml", Path("Cargo.toml").read_text() + '[dependencies]\\nkelp = {{ path = "kelp" }}')
    write("src/lib.rs", "pub fn depth() -> u8 {{ kelp::DEPTH }}\\n" + {tests!r})
""")

    done = project.run(*ALONE)

    assert_mended(done, "cargo test --no-fail-fast")
    assert "test tests::deep ... FAILED" in project.sessions(attempt=2)[0].feedback
    assert "target" in project.sessions(attempt=2)[0].files
    assert changed(project, done) == {"Cargo.toml", "Cargo.lock", "src/lib.rs"}


def test_go(project, tools):
    tools("go")
    test = 'package reef\nimport "testing"\nfunc TestDepth(t *testing.T) { if Depth != 7 { t.Fail() } }\n'
    project.commit(
        {
            "go.mod": "module reef\n\ngo 1.19\n",
            "reef.go": "package reef\nconst Depth = 0\n",
            "reef_test.go": test,
            "kelp/go.mod": "module sea.test/kelp\n\ngo 1.19\n",
            "kelp/kelp.go": "package kelp\nconst Depth = 7\n",
        }
    )
    project.script("""
        write("go.mod", Path("go.mod").read_text() + "replace sea.test/kelp => ./kelp\\n")
        write("reef.go", 'package reef\\nimport "sea.test/kelp"\\nconst Depth = kelp.Depth\\n')
    """)

    done = project.run(*ALONE)

    assert_mended(done, "go test ./...")
    assert "require sea.test/kelp" in project.show(done.branch, "go.mod")


def test_make(project, tools):
    tools("make")
    makefile = "deps:\n\tmkdir -p deps && echo root > deps/wanted\ntest:\n\tcmp deps/wanted root.txt\n"
    project.commit({"Makefile": makefile})

    done = project.run(*ALONE)

    assert_mended(done, "make test")
    assert "make deps (inferred)" in done.err
    assert changed(project, done) == {"root.txt"}


def test_manifests_are_exempt_from_owns_and_a_conflicting_lock_file_is_regenerated(project, wheels, shell):
    project.write(
        {"pyproject.toml": PYPROJECT.replace("[\n", "[\n    # first\n").replace("\n]", "\n    # last\n]")}
    )
    shell("uv lock")
    project.commit({})
    project.script(f"""{EDIT}
mark(name); wait_for("coral", "urchin")
edit("pyproject.toml", "# first" if name == "coral" else "# last", f'"{{name}}",')
write(f"{{name}}.txt")
""")
    tasks = [task(name, owns=[f"{name}.txt"]) for name in ("coral", "urchin")]

    done = project.run(*project.plan(*tasks, checks=["uv lock --check"]))

    assert done.status == "delivered", done
    assert [bounced["conflicts"] for bounced in project.journal("bounced")] == [["uv.lock"]]
    assert sorted(project.steps) == ["root/coral work", "root/urchin work"]
    assert all(f'name = "{name}"' in project.show(done.branch, "uv.lock") for name in ("coral", "urchin"))
