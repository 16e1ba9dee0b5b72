"""The manual is true: its links resolve, its settings are valid, its commands exist and its examples run."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import documents
from support.project import eventually, task

from recif.core.config.schema import Config
from recif.core.formats.documents import validate
from recif.core.plan import PlanFile

CHECKOUT = Path(__file__).parents[1]
MANUAL = sorted(CHECKOUT.glob("docs/*.md"))
PAGES = [CHECKOUT / "README.md", CHECKOUT / "README.fr.md", *MANUAL]
REFERENCE = runpy.run_path(CHECKOUT / "scripts/reference.py")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (CHECKOUT / page).read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    for path, text in REFERENCE["pages"]().items():
        assert path.read_text() == text, "Run `make docs`."


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@every_page
def test_links_resolve(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


@every_page
def test_settings_are_valid(page):
    for block in blocks(page, "toml"):
        data = tomllib.loads(block)
        is_for_codex = "recif" in data.get("mcp_servers", {})
        if data.keys() & Config.model_fields.keys() - PlanFile.model_fields.keys() and not is_for_codex:
            assert validate(Config, data, page.name).model_fields_set


@every_page
def test_commands_and_flags_exist(page):
    known = dict(REFERENCE["commands"]())
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    lines += [line for block in blocks(page, "console") for line in re.findall(r"(?m)^\$ ([^&|\n]*)", block)]
    for words in (shlex.split(line, comments=True) for line in lines if line.startswith("recif ")):
        path = next(path for length in (3, 2) if (path := " ".join(words[:length])) in known)
        flags = {flag for parameter in known[path].params for flag in parameter.opts}
        assert {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= flags


def shell(project, script):
    done = project.shell(script)
    assert done.code == 0, done.err
    return done.out


def follow_opening(project, page):
    """Runs the commands that a page opens with, and requires the lines shown, in order, but for figures."""

    def shape(line):
        return re.sub(r"\d+-\d+-\w+|\b[0-9a-f]{12}\b|\d+([., ]\d+)*", "0", " ".join(line.split()))

    lines = blocks(f"docs/{page}.md", "console")[0].splitlines()
    done = project.shell("\n".join(line[2:] for line in lines if line.startswith("$ ")))
    printed = map(shape, done.out.splitlines())
    missing = next(
        (line for line in lines if not line.startswith(("$ ", "...")) and shape(line) not in printed), None
    )
    assert (missing, done.code) == (None, 0), done


@pytest.mark.end_to_end
def test_a_first_run_with_its_diff_and_apply(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.commit({"report.py": "CSV = False\n", "test_old.py": "def test_old(): pass\n"})
    project.script(r"""
        spend(0.08)
        if step == "work":
            write("report.py", "CSV = True\n\n")
            write("test_export.py", "import report\n\n\ndef test_csv():\n    assert report.CSV\n")
    """)

    follow_opening(project, "getting-started")
    assert (project.root / "test_export.py").exists()


def test_the_steps_of_a_run(project):
    project.script("""
        tasks = [
            {"name": "writer", "goal": "Write it", "checks": ["test -f writer.txt"]},
            {"name": "docs", "goal": "Document it", "needs": ["writer"]},
        ]
        if step == "plan": say({"tasks": tasks})
        if (name, step, attempt) == ("writer", "work", 1): write("draft.txt")
    """)

    follow_opening(project, "concepts")


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    "page",
    [
        "oversight",
        "languages",
        "local-models",
        "compare",
        "inside-the-clis",
        "sharing",
        "teams",
        "automation",
    ],
)
def test_an_opening_that_needs_nothing_first(project, page):
    project.script("spend(0.08)")

    follow_opening(project, page)


def test_the_opening_on_projects(project):
    scripts = '{"scripts": {"test": "vitest run"}}'
    python = {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": "", "test_it.py": ""}
    project.commit(python | {"package.json": scripts, "package-lock.json": "{}"})

    follow_opening(project, "projects")


def test_the_opening_on_documents(empty_folder):
    documents.put(empty_folder.root / "sources", {"survey.pdf": documents.pdf([["412 shops"]])})
    empty_folder.script("""
        if step == "work": write("study.md", "412 shops ([survey](.recif/context/sources/survey.pdf)).")
    """)

    follow_opening(empty_folder, "documents")


def test_the_opening_on_modules(project):
    shutil.copytree(CHECKOUT / "docs/examples", project.root / ".recif/modules")

    follow_opening(project, "modules")


def test_the_opening_on_the_journal(project):
    project.run("Goal", "--quality", "standard")

    follow_opening(project, "architecture")


def test_the_team_example(project):
    assert "stylist" in shell(project, f"set -e\n{blocks('docs/teams.md', 'sh')[0]}")


def test_the_plan_example(project):
    (plan := project.desk / "plan.toml").write_text(blocks("docs/getting-started.md", "toml")[0])

    assert project.run("--plan", plan).statuses == dict.fromkeys(
        ["root", "root/writer", "root/docs"], "delivered"
    )


def test_the_python_example(project):
    subprocess.run(
        [sys.executable, "-c", blocks("docs/getting-started.md", "python")[0]], cwd=project.root, check=True
    )

    assert (project.root / "root.txt").exists()


@pytest.mark.slow
def test_the_walk_through_the_demos_trail(empty_folder):
    sample = empty_folder.root / "sample"
    done = empty_folder.recif("demo", "--dir", sample, "--json")
    log = empty_folder.git("log", f"recif-audit/{done.run}", cwd=sample)

    assert [line for line in blocks("docs/oversight.md", "text")[0].splitlines() if line not in log] == []
    assert "[root/durations] sent back: The check" in log


def example(page, index=0, language="sh", **values):
    """A block as a script that stops at its first failure, with its placeholders filled in."""
    text = re.sub(r"(?m)^\$ ", "", blocks(f"docs/{page}.md", language)[index]).replace(" [RUN]", "")
    for name, value in values.items():
        text = re.sub(rf"\b{name}\b", value, text)
    return f"set -e\n{text}"


def test_the_examples_of_daily_use(project):
    project.configure(oversight="autonomous")
    project.script("""
        if step == "plan" and "CSV" in goal:
            say({"tasks": [{"name": "cli", "goal": "Add the flag"}]})
        elif step == "work" and name == "cli":
            mark("working")
            wait_for("told")
    """)
    diff, more, update, apply, detach, tell, clean = (
        example("daily-use", n, RUN="latest", BRANCH="main") for n in range(7)
    )

    shell(project, detach)
    project.wait_for("working")
    shell(project, tell)
    project.mark("told")
    eventually(lambda: project.resume().code == 0)
    assert "Keep the old flag" in project.sessions(agent="root/cli", step="review")[0].prompt
    assert "+cli" in shell(project, diff)
    shell(project, more)
    project.commit({"moved.txt": "The base has moved.\n"})
    shell(project, update + apply)
    assert {"cli.txt", "root.txt"} <= project.files("HEAD")
    assert "Freed" in shell(project, clean)


def test_the_examples_that_need_no_repository(empty_folder):
    empty_folder.configure(oversight="autonomous")
    empty_folder.write({"quotes/acme.md": "Ten euros.\n", "needs.md": "Cheap.\n"})

    assert "Delivered" in shell(empty_folder, example("projects", 0))
    assert "verified by review only" in shell(empty_folder, example("projects", 1))
    assert (empty_folder.root / "comparison/root.txt").exists()


def test_the_memory_example(project):
    project.commit({"app/config.py": "\n" * 11 + "API_PORT = 8080\n"})

    follow_opening(project, "memory")


def test_the_monitoring_example(project):
    project.run(*project.plan(task("api")))

    follow_opening(project, "monitoring")
    # The dashboard serves until it is stopped, and has tests of its own.
    assert "delivered" in shell(project, re.sub(r"(?m)^recif web .*", "", example("monitoring")))
    assert list(project.root.rglob("*.html"))


def test_the_examples_that_install(project):
    crew = project.desk / "crew"
    project.recif("team", "create", "crew", "--template", "dev-squad", "--out", crew)
    for command in ("init", "add .", "commit -m Crew", "tag v1.2.0"):
        project.git(*command.split(), cwd=crew)

    shell(project, example("sharing").replace("https://example.org/crew.git", crew.as_uri()))
    assert (project.root / ".recif/teams/crew/team.toml").exists()
    assert list(Path.home().glob(".claude/agents/dev-squad-*"))
