"""What a release stored opens whole. Each folder of formats/ is a real project as that version left it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLES = sorted(Path(__file__).with_name("formats").iterdir())
PAUSED = sorted(Path(__file__).with_name("paused").iterdir())


def unpack(sample, project):
    project.git("init", "--quiet", "--initial-branch=main")
    with (sample / "history.stream").open() as history:
        subprocess.run(["git", "fast-import", "--quiet"], stdin=history, cwd=project.root, check=True)
    project.git("reset", "--hard")
    shutil.copytree(sample / "recif", project.root / ".recif")
    return project


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def stored(request, empty_folder):
    return unpack(request.param, empty_folder)


@pytest.fixture(params=PAUSED, ids=lambda sample: sample.name)
def paused(request, empty_folder):
    """A waiting run, then an exhausted one. Between them they hold a retry, a vote and a successor."""
    return unpack(request.param, empty_folder)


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


def assert_delivered_without_repeats(project, done):
    names = ("retried", "contested", "retired-successor", "asking")
    assert done.status == "delivered", done
    assert [project.show(done.branch, f"{name}.txt") for name in names] == ["2", "try-2", "1", "blue"]
    journal = (project.root / ".recif/runs" / done.run / "journal.jsonl").read_text().splitlines()
    started = [each["key"] for each in map(json.loads, journal) if each["type"] == "session_started"]
    assert len(started) == len(set(started))
    assert [key for key in started if key.startswith("root/retried:work")] == [
        "root/retried:work-1:started",
        "root/retried:work-2:started",
    ]


def test_a_waiting_run_goes_on_from_its_answer(paused):
    run = min(paused.root.glob(".recif/runs/*")).name

    assert paused.resume(run).status == "waiting"
    assert paused.recif("answer", run, "blue").code == 0
    assert_delivered_without_repeats(paused, paused.resume(run))


def test_a_run_exhausted_halfway_goes_on(paused):
    assert listed(paused, "monitor", "latest")["status"] == "exhausted"
    assert paused.resume("--budget-usd", 9).status == "waiting"
    assert paused.recif("answer", "blue").code == 0
    assert_delivered_without_repeats(paused, paused.resume())


def test_the_memory_is_recalled(stored):
    texts = {entry["text"] for entry in listed(stored, "memory", "show")}

    assert {"The API listens on port 8080.", "Release by tagging main."} <= texts
    assert listed(stored, "memory", "tickets")


def test_an_entry_that_no_curator_judged_is_only_cited(stored):
    files = [file.read_text() for file in stored.root.glob(".recif/memory/*/*.md")]
    (entry,) = (each for each in listed(stored, "memory", "show") if "8080" in each["text"])

    assert (any('trust: "verified"' in file for file in files), entry["trust"]) == (True, "cited")
    assert (len(listed(stored, "memory", "show", "--all")), bool(entry["lines"])) == (len(files), True)
    assert listed(stored, "memory", "why", entry["id"])["ticket"]["trust"] == "cited"


def test_the_configuration_and_the_team_are_read(stored):
    config = listed(stored, "run", "Goal", "--team", "crew", "--dry-run")["charter"]["config"]

    assert (config["runtime"], config["jobs"]) == ("sample", 2)
    assert config["roles"]["critic"]["belbin"] == "monitor-evaluator"
