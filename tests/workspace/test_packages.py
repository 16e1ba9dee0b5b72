"""Monorepos, workspaces, and manifests from which nothing is inferred."""

import json

import pytest

from recif.workspace.listing import Listing
from recif.workspace.repository import Repository
from recif.workspace.toolchains import Package, infer

TESTED = {"scripts": {"test": "node --test"}}
ALONE = ("Make the tests pass", "--quality", "standard", "--max-agents", 1)


def inferred(project, files, folder=""):
    project.commit(files)
    return infer(Listing(Repository.find(project.root), "HEAD", folder))


def member(name, needs=""):
    build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    return f'{build}[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.11"\n{needs}\n'


def test_each_package_of_a_monorepo_has_its_set_up_its_check_and_what_it_needs(project):
    found = inferred(
        project,
        {
            "pyproject.toml": "[tool.ruff]",
            "package.json": '{"devDependencies": {"prettier": "3"}}',
            "package-lock.json": "",
            "services/api/requirements.txt": "kelp",
            "services/api/test_a.py": "",
            "web/package.json": json.dumps(TESTED | {"dependencies": {"@shop/widgets": "1"}}),
            "web/inner/package.json": json.dumps(TESTED),
            "ui/package.json": '{"name": "@shop/widgets", "dependencies": {"c": "file:../colours"}}',
            "colours/package.json": "{}",
            "examples/go/go.mod": "",
        },
    )
    assert found.packages == [
        Package("web", ["npm test"], ["colours", "ui", "web"]),
        Package("services/api", [".venv/bin/python -m pytest -q"], ["services/api"]),
    ]
    assert found.setup.startswith("npm ci --no-audit --no-fund && (cd web && npm install ")
    assert "(cd services/api && uv venv" in found.setup
    assert [check.folder for check in found.checks("")] == ["web", "services/api"]


def test_a_workspace_is_installed_once(project):
    files = {"package.json": '{"workspaces": ["a"]}', "yarn.lock": "", "a/package.json": json.dumps(TESTED)}
    found = inferred(project, files)
    assert (found.setup, found.packages) == (
        "yarn install --frozen-lockfile",
        [Package("a", ["yarn test"], ["a"])],
    )


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"pom.xml": "<module>a</module>", "mvnw": "", "a/pom.xml": ""},
            "../mvnw --batch-mode --fail-at-end test -f ../pom.xml -pl a -am",
        ),
        ({"gradlew": "", "a/build.gradle": ""}, "../gradlew test --continue --no-daemon"),
    ],
)
def test_a_module_is_tested_with_the_wrapper_of_its_project(project, files, command):
    assert inferred(project, files, "a").tests == [command]


def test_manifests_that_were_not_understood_are_named_at_the_start(project):
    project.commit({"Gemfile": "", "package.json": "{", "app/Shop.csproj": "", "vendor/a/mix.exs": ""})
    [notice] = project.run("Goal", "--dry-run").charter["notices"]
    assert "inferred from Gemfile, package.json, app/Shop.csproj." in notice
    assert project.run("Goal", "--dry-run", "--check", "true").charter["notices"] == []


@pytest.mark.slow
def test_the_members_of_a_uv_workspace_are_installed_and_tested_apart(project, wheels, shell):
    needs = 'dependencies = ["rock"]\n[tool.uv.sources]\nrock = { workspace = true }'
    project.write(
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
            "packages/rock/pyproject.toml": member("rock", 'optional-dependencies.test = ["kelp"]'),
            "packages/rock/src/rock/__init__.py": "SIZE = 1\n",
            "packages/rock/tests/test_it.py": "import kelp, rock\ndef test_it(): assert rock.SIZE\n",
            "packages/reef/pyproject.toml": member("reef", needs),
            "packages/reef/src/reef/__init__.py": "from rock import SIZE\n",
            "packages/reef/tests/test_it.py": "import reef\ndef test_it(): assert reef.SIZE\n",
        }
    )
    shell("uv lock")
    project.commit({})
    project.script("write('packages/rock/src/rock/__init__.py', 'SIZE = 2')")

    done = project.run(*ALONE)

    assert [(check["before"], check["after"]) for check in done.checks] == [("passed", "passed")] * 2, done
    assert done.err.count("uv sync --quiet --all-packages --extra test") == 1


@pytest.mark.slow
def test_bun_installs_and_tests(project, tools, shell):
    tools("bun")
    project.write(
        {
            "package.json": '{"dependencies": {"kelp": "file:vendor/kelp"}}',
            "vendor/kelp/package.json": '{"name": "kelp", "version": "1.0.0"}',
            "vendor/kelp/index.js": "",
            "a.test.ts": 'import "kelp"; test("runs", () => {});',
            ".gitignore": "node_modules",
        }
    )
    shell("bun install")
    project.commit({})

    done = project.run(*ALONE)

    assert [(check["command"], check["after"]) for check in done.checks] == [("bun test", "passed")], done
