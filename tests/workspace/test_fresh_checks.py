"""A check gives the verdict of a fresh clone, and dependencies are not installed again for each."""

import asyncio
import json
from pathlib import Path

import pytest

from recif.core.brief import ROOT, Brief, Charter
from recif.core.config.schema import Config
from recif.executors.local import LocalExecutor
from recif.kernel.executor import CommandJob
from recif.kernel.folder import RunFolder
from recif.workspace.repository import Repository


@pytest.fixture
def check(project):
    """Commits files, runs a command on that commit in the pool's one worktree, and gives its output."""

    def run(command, files=None, **settings):
        if files is not None:
            project.commit(files)
        head, brief = project.git("rev-parse", "HEAD"), Brief(path=ROOT, goal="", role="")
        charter = Charter(run="run", brief=brief, config=Config(**settings), base=head, origin=head)
        executor = LocalExecutor(Repository.find(project.root), RunFolder(project.root, "run"), charter)
        return asyncio.run(executor.command(CommandJob(command, head, "", 300)))[0].output

    return run


def times(log):
    return len(log.read_text().split())


def test_what_the_set_up_builds_follows_the_commit_and_only_then_is_built_again(project, check):
    log = project.desk / "log"
    install = f"test -d node_modules || {{ mkdir -p node_modules/kelp; echo >> {log} installed; }}"
    setup = f"{install}; mkdir -p dist; cp src/* dist/; echo built >> {log}"

    def built(files):
        return check("cat dist/*", files, setup=setup)

    assert built({"src/a": "1", ".gitignore": "dist/\nnode_modules/\n"}) == "1"
    assert built({"src/a": "2"}) == "2"
    assert built({"src/b": "3"}) == "23"
    (project.root / "src/a").unlink()
    assert built({}) == "3"
    assert built({"README.md": "Not read", "docs/new.md": ""}) == "3"
    assert log.read_text().split() == ["installed", *["built"] * 4]


def test_a_set_up_that_skips_what_it_has_done_is_run_from_scratch(check):
    setup = "test -d node_modules || { mkdir -p node_modules/client; cp schema node_modules/client; }"

    for version in "12":
        assert check("cat node_modules/client/schema", {"schema": version}, setup=setup) == version


def test_a_set_up_that_failed_leaves_nothing_for_the_next_commit(check):
    setup = "mkdir -p dist; cp src/* dist/; ! grep -q broken src/*"

    assert "The set-up failed" in check("true", {"src/a": "broken"}, setup=setup)
    assert "The set-up failed" in check("true", setup=setup)
    assert check("cat dist/*", {"src/a": "fixed"}, setup=setup) == "fixed"


@pytest.mark.parametrize("folder", ["out", "node_modules/kelp"])
@pytest.mark.parametrize(
    ("damage", "setups"),
    [
        ("mkdir new; touch new/file other", 1),
        ("echo changed > made", 2),
        ("rm made", 2),
        ("chmod +x made", 2),
    ],
)
def test_what_one_check_does_to_the_set_ups_folder_is_undone(project, check, folder, damage, setups):
    log, look = project.desk / "log", f"cd {folder}; ls -F; cat made"
    setup = f"mkdir -p {folder}; echo fresh > {folder}/made; echo ran >> {log}"
    check(f"cd {folder}; {damage}", {".gitignore": "out/\nnode_modules/\n"}, setup=setup)

    assert (check(look, setup=setup), times(log)) == ("made\nfresh", setups)


def test_checks_get_ci_and_no_shared_build_folder(check, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", "/shared/target")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "/shared/venv")
    show = "echo $CI $CARGO_TARGET_DIR $UV_PROJECT_ENVIRONMENT"
    assert check(show) == "true"

    (Path.home() / ".cargo").mkdir()
    (Path.home() / ".cargo/config.toml").write_text('[build]\ntarget-dir = "/shared/target"\n')
    assert check(show).endswith("/check-1/target")


def test_files_are_written_again_when_their_attributes_change(check):
    assert check("wc -c < a.txt", {"a.txt": "1\n"}) == "2"
    assert check("wc -c < a.txt", {".gitattributes": "*.txt text eol=crlf\n"}) == "3"


@pytest.mark.slow
def test_npm_runs_the_projects_own_scripts_again_and_installs_once(project, check, tools, shell):
    tools("npm")
    log = project.desk / "log"
    scripts = {
        "prepare": "mkdir -p dist && cp src/* dist/",
        "postinstall": "mkdir -p node_modules/.client && cp schema node_modules/.client/",
    }
    library = {"name": "kelp", "version": "1.0.0", "scripts": {"postinstall": f"echo installed >> {log}"}}
    (project.desk / "package.json").write_text(json.dumps(library))
    shell(f"npm pack --silent {project.desk}")
    manifest = {"name": "reef", "scripts": scripts, "dependencies": {"kelp": "file:kelp-1.0.0.tgz"}}
    project.write({"package.json": json.dumps(manifest), ".gitignore": "dist\nnode_modules\n"})
    shell("npm install --package-lock-only --ignore-scripts --no-audit")
    look = "cat dist/* node_modules/.client/*"

    assert check(look, {"src/a": "1", "schema": "a"}) == "1a"
    assert check(look, {"src/a": "2"}) == "2a"
    assert check(look, {"schema": "b"}) == "2b"
    assert times(log) == 1


@pytest.mark.slow
def test_cargo_keeps_its_cache_and_no_old_program(project, check, tools):
    tools("cargo")
    manifest = '[package]\nname = "reef"\nversion = "0.1.0"\n'
    project.write({"Cargo.toml": manifest, ".gitignore": "target\n", "tests/one.rs": ""})
    look = "target/debug/reef; ls target/debug/deps | grep -c kept; touch target/debug/deps/kept"

    assert check(look, {"src/main.rs": 'fn main() { print!("a"); }'}) == "a0"
    assert check(look, {"src/main.rs": 'fn main() { print!("b"); }'}) == "b1"


def test_a_reused_worktree_is_the_commit_whatever_changed_kind_or_was_damaged(project, check, shell):
    look = "find . -path ./.git -prune -o -printf '%p %y %l\\n' | sort; cat kept; ./run.sh; git status -s"
    damage = "echo x >> kept; rm README.md; rm -r lib; ln -s /nowhere lib; mkdir -p junk/deep; touch new"
    check(
        damage,
        {"file": "", "folder/a": "", "gone/b": "", "lib/c": "", "kept": "Kept\n", "run.sh": "echo Ran"},
    )
    shell("rm -r file folder gone; chmod +x run.sh; ln -s kept link")

    assert check(look, {"file/inner": "", "folder": "", "new": ""}) == shell(look).rstrip()
