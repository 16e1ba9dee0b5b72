"""What is inferred, when the set-up runs, and what a pooled worktree keeps."""

import json
import shutil

import pytest
from support.project import task

from recif.workspace.listing import Listing
from recif.workspace.repository import Repository
from recif.workspace.toolchains import infer

PACKAGE = '[build-system]\n[project]\nname = "reef"\ndependencies = ["kelp"]\n'
TESTED = json.dumps({"scripts": {"test": "node --test"}})
PYTEST = "python -m pytest -q"
MAVEN, GRADLE = "--batch-mode --fail-at-end test", "test --continue --no-daemon"
MANAGE = 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")'
DJANGO = {"manage.py": MANAGE, "requirements.txt": "django"}


@pytest.mark.parametrize(
    ("files", "setup", "tests"),
    [
        ({}, "", []),
        ({"pyproject.toml": PACKAGE, "reef/tests/test_a.py": ""}, "-e . pytest", [PYTEST]),
        ({"pyproject.toml": f'{PACKAGE}optional-dependencies.test = ["coral"]'}, "-e '.[test]'", []),
        ({"setup.py": "setup(extras_require={'tests': []})"}, "-e '.[tests]'", []),
        ({"requirements.txt": "kelp", "requirements/dev.txt": ""}, "dev.txt", []),
        ({"requirements.txt": "pytest>=3  # Installed already", "test_a.py": ""}, "", [PYTEST]),
        ({"requirements.txt": "pytest==3.0"}, "-r requirements.txt", []),
        ({"pyproject.toml": "[broken", "test_a.py": ""}, "", [PYTEST]),
        ({"pyproject.toml": PACKAGE, "uv.lock": "", "test_a.py": ""}, "install --quiet pytest", [PYTEST]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, "", []),
        ({"package.json": TESTED, "yarn.lock": ""}, "yarn install --frozen-lockfile", ["yarn test"]),
        (
            {"package.json": '{"workspaces": ["a"]}', "a/package.json": TESTED},
            "npm install",
            ["npm test --workspaces --if-present"],
        ),
        ({"package.json": TESTED, "go.mod": ""}, "go mod download", ["npm test", "go test ./..."]),
        ({"Cargo.toml": "[workspace]"}, "cargo fetch", ["cargo test --workspace --no-fail-fast"]),
        ({"package.json": TESTED, "bun.lock": ""}, "bun install --frozen-lockfile", ["bun run test"]),
        ({"package.json": "{}", "bun.lockb": "", "a.test.ts": ""}, "bun install", ["bun test"]),
        ({"pom.xml": "", "build.gradle": ""}, "", [f"mvn {MAVEN}"]),
        ({"pom.xml": "", "mvnw": "", "a/pom.xml": ""}, "", [f"./mvnw {MAVEN}"]),
        ({"build.gradle.kts": ""}, "", [f"gradle {GRADLE}"]),
        ({"settings.gradle": "", "gradlew": ""}, "", [f"./gradlew {GRADLE}"]),
        (DJANGO | {"shop/test_a.py": ""}, "-r requirements.txt", ["python manage.py test --noinput"]),
        (DJANGO | {"test_a.py": "", "requirements.txt": "pytest-django"}, "pytest", [PYTEST]),
        (
            {"requirements.txt": "django", "site/manage.py": MANAGE},
            "-r",
            ["python site/manage.py test site --noinput"],
        ),
        ({"manage.py": "print('not Django')"}, "", []),
        ({"Makefile": "check:\n\ttrue\n", "tests/test_a.py": ""}, "", ["make check"]),
    ],
)
def test_what_is_inferred(project, files, setup, tests):
    project.commit(files | {"notes.txt": ""})

    inferred = infer(Listing(Repository.find(project.root), "HEAD"))

    assert (setup in inferred.setup, bool(inferred.setup), inferred.tests) == (True, bool(setup), tests)


def test_plain_unittest_needs_nothing_installed(project, monkeypatch, tmp_path):
    project.commit({"tests/test_a.py": "from unittest import TestCase"})
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))

    inferred = infer(Listing(Repository.find(project.root), "HEAD"))

    assert (inferred.setup, inferred.tests) == ("", ["python3 -m unittest discover -s tests"])


def test_an_editable_install_that_built_a_module_is_made_again_in_the_worktree(
    project, monkeypatch, tmp_path
):
    site = tmp_path / "venv/lib/python3/site-packages"
    (site / "kelp-1.0.dist-info").mkdir(parents=True)
    (site / "reef.pth").write_text(str(project.root / "src"))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    project.commit({"pyproject.toml": PACKAGE, "src/reef/__init__.py": "", ".gitignore": "_version.py"})
    listing = Listing(Repository.find(project.root), "HEAD")
    assert infer(listing).setup == ""

    project.write({"src/reef/_version.py": ""})

    assert infer(listing).setup.endswith("-e .")


def test_configuration_overrides_what_would_be_inferred(project):
    project.commit({"go.mod": "", ".recif/config.toml": 'setup = "sh mine.sh"\nchecks = []\n'})

    charter = project.run("Goal", "--dry-run").charter

    assert (charter["setup"], charter["brief"]["checks"]) == ("sh mine.sh", [])


def test_a_worktree_keeps_its_dependencies_and_nothing_else_until_a_manifest_changes(project):
    log = project.desk / "setups"
    project.commit({"requirements.txt": "old", ".gitignore": "deps/\n*.log\n"})
    project.configure(setup=f"basename $PWD >> {log}; mkdir -p deps; cp requirements.txt deps/")
    project.script("""
        write(f"{name}.txt", Path("deps/requirements.txt").read_text())
        write(f"{name}.log")
        name == "b" and write("requirements.txt", "new")
    """)

    done = project.run(*project.plan(task("a"), task("b", needs=["a"]), task("c", needs=["b"])))

    assert [project.show(done.branch, f"{name}.txt") for name in "abc"] == ["old", "old", "new"]
    assert log.read_text().split() == ["check-1", "work-1", "work-1"]
    assert not [name for session in project.sessions() for name in session.files if name.endswith(".log")]


def test_a_set_up_that_fails_at_the_start_costs_nothing_and_names_the_fix(project):
    project.configure(setup="echo no such package; exit 1")

    done = project.recif("run", "Goal", "--yes")

    assert (done.code, project.sessions()) == (2, [])
    assert "no such package" in done.err
    assert "set `setup`" in done.err


def test_a_set_up_that_the_work_breaks_goes_back_to_its_agent(project):
    project.commit({"install.sh": "true"})
    project.configure(setup="sh install.sh")
    project.script("write('install.sh', 'echo broken; false' if attempt == 1 else 'echo mended')")

    done = project.run(*project.plan(task("a", checks=["true"])))

    assert done.status == "delivered"
    assert "The set-up failed: sh install.sh\nbroken" in project.sessions(attempt=2)[0].feedback


def test_checks_that_share_a_resource_can_be_made_serial(project):
    project.configure(serial_checks=True, check_retries=0, attempts=1)
    project.script('mark(name); wait_for("a", "b", "c")')
    exclusive = f"mkdir {project.desk}/port && sleep 0.2 && rmdir {project.desk}/port"

    done = project.run(*project.plan(*(task(name, checks=[exclusive]) for name in "abc")))

    assert done.status == "delivered", done
    assert {ran["exit_code"] for ran in project.journal("check_ran")} == {0}
