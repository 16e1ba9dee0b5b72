"""A run's branch catches up with its base, and has the name that was asked for."""

import pytest
from support.project import task
from support.terminal import Terminal

import recif
from recif.app.project import Project
from recif.app.run import rounds
from recif.core.brief import Remark

pytestmark = pytest.mark.in_memory

CHECK = "test -f root.txt && test ! -f poison.txt"
ALONE = ("--quality", "standard", "--max-agents", 1)


@pytest.fixture
def done(project):
    return project.run("Add root.txt", "--check", CHECK, "--max-agents", 1)


def contains(project, branch, commit):
    return project.git("merge-base", branch, commit) == project.git("rev-parse", commit)


def test_a_base_that_merges_cleanly_is_checked_and_costs_no_session(project, done):
    before, sessions = project.git("rev-parse", done.branch), project.steps
    project.commit({"other.txt": "Theirs"})

    updated = project.recif("update", "--json")

    assert (updated.code, updated.branch, updated.verified_by) == (0, done.branch, "checks")
    assert updated.proof["level"] == "proven"
    assert contains(project, done.branch, "main")
    assert contains(project, done.branch, before)
    assert project.steps == sessions
    assert "other.txt" not in project.recif("diff", done.run).out
    assert project.recif("apply", done.run).code == 0
    assert project.git("rev-parse", "main") == project.git("rev-parse", done.branch)


def test_an_update_with_nothing_to_merge_changes_nothing(project, done):
    before = project.git("rev-parse", done.branch)

    updated = recif.update(project_dir=project.root)

    assert (updated.run, updated.status) == (done.run, "delivered")
    assert project.git("rev-parse", done.branch) == before


def test_a_conflict_goes_to_a_resolve_session_and_is_reviewed(project, done):
    project.commit({"root.txt": "Theirs\n"})
    project.script("if step == 'resolve': write('root.txt', 'Both\\n')")
    assert f"recif update {done.run}" in project.recif("apply").err

    assert project.recif("update", done.run, "--json").code == 0

    assert project.steps[-2:] == ["root resolve", "root review"]
    assert project.recif("apply", done.run).code == 0
    assert (project.root / "root.txt").read_text() == "Both\n"


@pytest.mark.slow
@pytest.mark.end_to_end
def test_apply_offers_the_update_at_a_terminal(project, done):
    project.commit({"root.txt": "Theirs\n"})
    project.script("if step == 'resolve': write('root.txt', 'Both\\n')")

    with Terminal(project, "apply") as terminal:
        terminal.answer("up to date", "y")

    assert terminal.code == 0
    assert (project.root / "root.txt").read_text() == "Both\n"


def test_a_base_that_was_rewritten_does_not_get_its_old_commits_back(project):
    project.commit({"dropped.txt": ""})
    done = project.run("Goal", "--check", CHECK, *ALONE)
    project.git("reset", "--quiet", "--hard", "main~")
    project.commit({"new.txt": ""})

    assert project.recif("update").code == 0
    assert project.files(done.branch) == {"README.md", "new.txt", "root.txt"}


def test_a_check_that_the_merge_breaks_is_repaired(project):
    done = project.run("Goal", "--check", "test -f root.txt && (test ! -f new || test -f fix)", *ALONE)
    project.commit({"new": ""})
    project.script("write('fix')")

    assert project.recif("update", "--json").code == 0
    assert "test -f fix" in project.sessions()[-1].feedback
    assert {"root.txt", "new", "fix"} <= project.files(done.branch)


def test_an_update_that_fails_leaves_the_branch_and_its_result_as_they_were(project, done):
    before = project.git("rev-parse", done.branch)
    project.commit({"root.txt": "Theirs\n"})
    project.script("say('I leave the markers in.')")

    assert project.recif("update", "--json").status == "failed"

    assert project.git("rev-parse", done.branch) == before
    assert "+root" in project.recif("diff", done.run).out
    project.script("if step == 'resolve': write('root.txt', 'Both\\n')")
    assert project.recif("update", "--json").status == "delivered"


def test_onto_names_another_base_and_the_default_is_where_the_run_began(project, done):
    project.commit({"main.txt": ""})
    project.git("switch", "--quiet", "--create", "release", "main~")
    project.commit({"release.txt": ""})

    project.recif("update")
    assert {"main.txt", "release.txt"} & project.files(done.branch) == {"main.txt"}
    project.recif("update", "--onto", "release")
    assert {"main.txt", "release.txt"} <= project.files(done.branch)

    for onto, words in (("nowhere", "no branch or commit 'nowhere'"), (done.branch, "run's own branch")):
        refused = project.recif("update", "--onto", onto)
        assert refused.code == 2
        assert words in refused.err


def test_a_teams_checks_still_hold_and_a_persons_commit_is_kept(project):
    project.commit({"locked.txt": "Old"})
    plan = project.plan(task("a", checks=["test -f a.txt && test ! -f poison.txt"]), task("b"))
    done = project.run(*plan, "--protect", "locked.txt")
    project.git("switch", "--quiet", done.branch)
    project.commit({"locked.txt": "By hand"})
    mine = project.git("rev-parse", "HEAD")
    project.git("switch", "--quiet", "main")
    project.commit({"poison.txt": ""})
    project.script("remove('poison.txt'); say('Removed.')")

    assert project.recif("update", "--json").code == 0

    assert project.files(done.branch) >= {"a.txt", "b.txt"}
    assert "poison.txt" not in project.files(done.branch)
    assert project.show(done.branch, "locked.txt") == "By hand"
    assert contains(project, done.branch, mine)


def test_a_run_that_was_not_delivered_is_not_updated(project):
    failed = project.run("Goal", "--check", "test -f never", *ALONE)

    refused = project.recif("update")

    assert refused.code == 2
    assert f"--from {failed.run}" in refused.err


def test_comments_become_one_repair_on_the_same_branch(project, done):
    place, remark = Project.find(project.root), Remark(author="ana", text="Say ```hi```", path="a", line=3)
    project.script("if step == 'work': write('root.txt', 'hi')")

    for _ in range(2):
        rounds.prepare(place, place.run(done.run), run="20990101-000000-aaaa", remarks=[remark])
        assert project.resume().branch == done.branch

    assert project.steps == ["root work", "root review"] * 2 + ["root curate"]
    assert all("on a:3" in each.prompt and remark.text in each.prompt for each in project.sessions()[2:4])
    assert project.show(done.branch, "root.txt") == "hi"


def test_branch_names_the_branch(project):
    done = project.run("Goal", "--branch", "fix/é", *ALONE)

    assert done.branch == "fix/é"
    assert "root.txt" in project.files("fix/é")
    assert project.recif("apply").code == 0


@pytest.mark.parametrize("name", ["main", "main/x", "old", "a..b", "HEAD", "recif", "a b"])
def test_a_branch_name_that_is_taken_or_invalid_is_refused_before_anything_starts(project, name):
    project.git("branch", "old/one")

    refused = project.run("Goal", f"--branch={name}")

    assert refused.code == 2
    assert "--branch" in refused.err
    assert not project.sessions()


def test_a_follow_up_keeps_the_caveats_of_the_work_before(project):
    project.script(r"""
        if step == "work":
            write(f"{goal}.txt")
            more = "- Floats are not rounded." * (goal == "first")
            say(f"Done.\n\n## Caveats\n\n- Untested on Windows.\n{more}")
    """)
    for goal, *flags in (["first"], ["second", "--from", "latest"], ["third", "--from", "latest"]):
        done = project.run(goal, *flags, "--yes")

    texts = [caveat["text"] for caveat in done.caveats]
    assert texts == ["Untested on Windows.", "Of earlier work: Floats are not rounded."]
