"""From issues to merged pull requests, on a real Gitea."""

import os
import signal
from pathlib import Path
from random import Random

import pytest
from support import gitea as forge
from support.programs import need
from support.project import eventually
from support.tokens import secrets

pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]
FLAGS = ("--yes", "--quality", "standard", "--check", "test ! -e bad.txt")
SCRIPT = """
name = "tea" if "Tea" in goal else "coffee"
if step == "resolve":
    write("tea.txt", "tea, resolved\\n")
elif step == "work" and "E_COLD" in (feedback or ""):
    write("warm.txt")
elif step == "work" and "Add milk" in (feedback or ""):
    write("milk.txt")
    say("Added milk. Thanks @bob, this fixes #2.")
elif step == "work" and "Spoil it" in (feedback or "") + goal:
    write("bad.txt")
elif step == "work":
    write(f"{name}.txt", f"{name}\\n")
if step in ("work", "resolve"):
    spend(1)
"""


@pytest.fixture(scope="module")
def gitea():
    with forge.serving(forge.PROGRAM if forge.PROGRAM.exists() else need("gitea", "make setup")) as served:
        yield served


@pytest.fixture
def hosted(gitea, project, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens["alice"])
    project.configure(attempts=1)
    project.script(SCRIPT)
    return forge.Hosted(gitea, project)


def through_crashes(hosted, *words):
    """Gives a command again and again, and kills it just before and just after each call that writes."""
    project, struck, running = hosted.project, set(), []

    def strike(moment, path):
        # Writes to one path are told apart by how many have got through.
        passed = sum(each[:2] == ("after", path) for each in struck)
        if (moment, path, passed) in struck:
            return False
        struck.add((moment, path, passed))
        os.killpg(running[-1].pid, signal.SIGKILL)
        return True

    hosted.gitea.on_write = strike
    try:
        while True:
            running.append(project.start(*words, "--json"))
            if (done := project.finish(running[-1])).code != -signal.SIGKILL:
                assert len(running) > 2, done
                return done
    finally:
        hosted.gitea.on_write = lambda moment, path: False


def test_the_whole_loop_with_a_crash_around_each_write(hosted, project):
    tea, coffee = hosted.issue("Tea", "Make some."), hosted.issue("Coffee")
    hosted.issue("Spoil it", user="stranger")
    done = through_crashes(hosted, "backlog", "--label", "night", "--pr", "--jobs", 1, *FLAGS)
    assert (done.code, [item["title"] for item in done.items]) == (0, ["Tea", "Coffee"]), done
    assert "stranger may not write" in done.warnings[0]
    pulls = {each["number"]: each for each in hosted.call("GET", "/pulls")}
    first, second = (item["pr"]["number"] for item in done.items)
    assert hosted.call("GET", "/pulls?page=2") == []
    assert f"Closes #{tea}" in pulls[first]["body"]
    assert f"Closes #{coffee}" in pulls[second]["body"]
    branch, run, sessions = done.items[0]["branch"], done.items[0]["run"], len(project.sessions())
    assert (len(project.sessions(step="work")), hosted.tip("main")) == (2, project.git("rev-parse", "main"))

    hosted.call("POST", f"/issues/{first}/comments", "stranger", body="Spoil it")
    assert (project.recif("follow", "--once").code, len(project.sessions())) == (0, sessions)

    old, line = hosted.tip(branch), {"path": "tea.txt", "new_position": 1, "body": "Add milk"}
    hosted.call(
        "POST", f"/pulls/{first}/reviews", "bob", event="REQUEST_CHANGES", body="No.", comments=[line]
    )
    assert through_crashes(hosted, "follow", run, "--once").rounds == 1
    assert "tea.txt:1" in project.sessions(step="work")[-1].feedback
    assert "Spoil it" not in project.sessions(step="work")[-1].prompt
    [reply] = hosted.replies(first)
    assert ("Added milk" in reply, "@bob" in reply, "fixes #2" in reply) == (True, False, False)

    red = {"state": "failure", "context": "ci", "description": "E_COLD"}
    hosted.call("POST", f"/statuses/{old}", **red)
    assert project.recif("follow", run, "--once", "--json").rounds == 1
    theirs = hosted.push(branch, {"sugar.txt": "sugar\n"})
    hosted.call("POST", f"/statuses/{theirs}", **red)
    eventually(lambda: hosted.call("GET", f"/pulls/{first}")["head"]["sha"] == theirs)
    assert project.recif("follow", run, "--once", "--json").rounds == 2

    moved = hosted.push("main", {"tea.txt": "green tea\n"})
    eventually(lambda: hosted.call("GET", f"/pulls/{first}")["base"]["sha"] == moved)
    assert project.recif("follow", run, "--once", "--json").rounds == 3
    tip = hosted.tip(branch)
    assert project.files(tip) >= {"milk.txt", "warm.txt", "sugar.txt"}
    assert project.show(tip, "tea.txt") == "tea, resolved"
    assert {theirs, moved, old} <= set(project.git("rev-list", tip).split())
    assert len(hosted.replies(first)) == 3
    assert project.steps[sessions:] == ["root work", "root curate", "root work", "root resolve"]

    hosted.merge(first)
    hosted.call("PATCH", f"/pulls/{second}", state="closed")
    ended = project.recif("follow", "--json")
    assert (ended.code, [pull["status"] for pull in ended.pulls]) == (0, ["merged", "closed"])
    assert project.recif("monitor", "--json").cost_usd == project.billed == 5
    token = os.environ["GITEA_TOKEN"].encode()
    kept = [*project.root.rglob("*"), *project.desk.glob("*"), *Path.home().rglob("*")]
    assert [path for path in kept if path.is_file() and token in path.read_bytes()] == []


def test_work_that_fails_is_never_pushed_and_rounds_are_capped(hosted, project):
    number = hosted.issue("Spoil it", user="stranger")
    failed = project.run("--issue", number, "--pr", *FLAGS, "--check", 'test -z "$GITEA_TOKEN"')
    pull = hosted.call("GET", f"/pulls/{failed.pr['number']}")
    assert (failed.code, pull["draft"], f"Refs #{number}" in pull["body"]) == (1, True, True)
    assert "bad.txt" not in project.files(hosted.tip(failed.branch))

    done = project.run("Tea", *FLAGS, "--check", 'test -z "$GITEA_TOKEN"')
    assert (done.code, hosted.tip(done.branch)) == (0, "")
    opened = project.recif("pr", "--draft", "--json")
    assert project.recif("pr", "--json").number == opened.number
    assert not hosted.call("GET", f"/pulls/{opened.number}")["draft"]
    assert project.recif("monitor", "--json").pr["url"] == opened.url
    tip = hosted.tip(done.branch)
    hosted.call("POST", f"/issues/{opened.number}/comments", "bob", body="Spoil it")
    assert project.recif("follow", "--once").code == 0
    assert (hosted.tip(done.branch), "Not done" in hosted.replies(opened.number)[0]) == (tip, True)
    hosted.call("POST", f"/issues/{opened.number}/comments", "bob", body="Add milk")
    capped = [("--max-rounds", 1), ("--max-rounds", 1), ("--budget-usd", 2)]
    assert [project.recif("follow", *flags).code for flags in capped] == [3, 3, 4]
    assert ["needs a person" in each for each in hosted.replies(opened.number)] == [False, True, True]
    assert project.recif("follow", "--once").code == 0
    assert "milk.txt" in project.files(hosted.tip(done.branch))


def test_a_ticket_is_stacked_on_the_one_it_needs_until_that_is_merged(hosted, project):
    hosted.issue("Coffee", "Depends on #2")
    hosted.issue("Tea")
    top, low = (
        item["pr"] for item in project.recif("backlog", "--label", "night", "--pr", "--json", *FLAGS).items
    )
    assert hosted.call("GET", f"/pulls/{top['number']}")["base"]["ref"] == low["branch"]
    hosted.merge(low["number"])
    assert project.recif("follow", "--once").code == 0
    assert hosted.call("GET", f"/pulls/{top['number']}")["base"]["ref"] == "main"


def test_what_cannot_work_is_refused_with_the_fix(hosted, project, gitea, monkeypatch):
    hosted.issue("Tea")
    missing = project.recif("backlog", "--label", "nigth", *FLAGS)
    assert (missing.code, "Did you mean 'night'?" in missing.err) == (2, True)
    for token, fix in [
        ("f" * 40, "Replace the token"),
        (gitea.token("alice", "read:repository"), "the right to"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv("GITEA_TOKEN", token)
            refused = project.run("Tea", "--pr", *FLAGS)
            assert (refused.code, fix in refused.fix, token in refused.out) == (2, True, False), refused
    assert project.sessions() == []

    hosted.call("POST", "/branch_protections", rule_name="locked/*")
    locked = project.run("Tea", "--pr", "--branch", "locked/tea", *FLAGS)
    assert (locked.code, locked.status, "another --branch" in locked.pr_error) == (1, "delivered", True), (
        locked
    )

    key = next(each for each in secrets(Random(1)).values() if each.startswith("ghp_"))
    project.script(f'write("key.py", "KEY = {key!r}") if step == "work" else None')
    leaky = project.run("Tea", "--pr", *FLAGS)
    assert ("key.py" in leaky.pr_error, hosted.tip(leaky.branch)) == (True, "")


def test_from_a_fork(hosted, project, gitea, monkeypatch):
    number = hosted.issue("Tea")
    fork = hosted.call("POST", "/forks", "stranger", name=hosted.name[6:])
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens["stranger"])
    project.git("config", "--global", "http.extraHeader", gitea.git_header("stranger"))
    assert "fork it" in project.run("Tea", "--pr", *FLAGS).fix
    project.git("remote", "rename", "origin", "upstream")
    project.git("remote", "add", "origin", fork["clone_url"])
    done = project.run("--issue", number, "--pr", *FLAGS)
    assert done.code == 0, done
    assert hosted.call("GET", f"/pulls/{done.pr['number']}")["head"]["repo"]["full_name"] == fork["full_name"]
    assert project.recif("pr", "--json").number == done.pr["number"]
