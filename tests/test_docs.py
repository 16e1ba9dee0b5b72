"""The manual is true: its links resolve, its settings are valid, its commands exist and its examples run."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from recif.core.config import Config
from recif.core.documents import validate
from recif.core.plan import PlanFile

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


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
        if data.keys() & Config.model_fields.keys() - PlanFile.model_fields.keys():
            assert validate(Config, data, page.name).model_fields_set


@every_page
def test_commands_and_flags_exist(page):
    known = dict(REFERENCE["commands"]())
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    for words in (shlex.split(line, comments=True) for line in lines if line.startswith("recif ")):
        path = next(path for length in (3, 2) if (path := " ".join(words[:length])) in known)
        flags = {flag for parameter in known[path].params for flag in parameter.opts}
        assert {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= flags


def shell(project, script):
    done = subprocess.run(
        ["sh", "-c", script], cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_first_run_with_its_checkpoint_diff_and_apply(project):
    project.commit({"test_it.py": "import os\ndef test_it(): assert os.path.exists('root.txt')\n"})
    first, results = blocks("docs/getting-started.md", "sh")

    assert "+root" in shell(project, f"{first}set -e; recif approve; recif resume\n{results}")
    assert (project.root / "root.txt").exists()


def test_the_oversight_example(project):
    assert "Delivered" in shell(project, blocks("docs/oversight.md", "sh")[0])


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
