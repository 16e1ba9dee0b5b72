"""What a release stored opens whole. Each folder of formats/ is a real project as that version left it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLES = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def stored(request, empty_folder):
    project = empty_folder
    project.git("init", "--quiet", "--initial-branch=main")
    with (request.param / "history.stream").open() as history:
        subprocess.run(["git", "fast-import", "--quiet"], stdin=history, cwd=project.root, check=True)
    project.git("reset", "--hard")
    shutil.copytree(request.param / "recif", project.root / ".recif")
    return project


def listed(project, *command):
    return json.loads(project.recif(*command, "--json").out)


def test_a_finished_run_is_shown_and_applied(stored):
    run = min(stored.root.glob(".recif/runs/*")).name
    shown = listed(stored, "monitor", run)

    assert (shown["status"], shown["cost_usd"], len(shown["agents"])) == ("delivered", 2, 3)
    assert stored.recif("apply", run).code == 0
    assert (stored.root / "b.txt").read_text() == "2\n"


def test_an_exhausted_run_goes_on(stored):
    done = stored.resume("--budget-usd", 9)

    assert done.status == "delivered", done
    assert stored.show(done.branch, "b.txt") == "2"


def test_the_memory_is_recalled(stored):
    texts = {entry["text"] for entry in listed(stored, "memory", "show")}

    assert {"The API listens on port 8080.", "Release by tagging main."} <= texts
    assert listed(stored, "memory", "tickets")


def test_the_configuration_and_the_team_are_read(stored):
    config = listed(stored, "run", "Goal", "--team", "crew", "--dry-run")["charter"]["config"]

    assert (config["runtime"], config["jobs"]) == ("sample", 2)
    assert config["roles"]["critic"]["belbin"] == "monitor-evaluator"
