"""A person may check out the run's branch, commit on it and collect garbage while the run goes on."""

import re

import pytest
from support.project import task

import recif
from recif.app.run.results import ApplyError

PAUSING = "spend(1); name == 'b' and not marked('go') and (spend(5), time.sleep(60))"


def pause(project, *tasks, **options):
    """Starts a run that stops for its budget, once `a` is merged and while `b` works."""
    project.script(PAUSING)
    plan = {"tasks": tasks or [task("a"), task("b", needs=["a"]), task("c", needs=["b"])]}
    done = recif.run("Goal", plan=plan, quality="standard", budget_usd=4, project_dir=project.root, **options)
    assert done.status == "exhausted"
    project.mark("go")
    return done


def resume(project):
    return recif.resume(budget_usd=50, project_dir=project.root)


def commit_on(project, branch, files):
    project.git("switch", "--quiet", branch)
    project.commit(files)
    mine = project.git("rev-parse", "HEAD")
    project.git("switch", "--quiet", "main")
    return mine


def contains(project, branch, commit):
    return commit in project.git("rev-list", branch)


def test_the_tasks_that_are_left_go_on_from_a_persons_commit(project):
    mine = commit_on(project, pause(project, protect=["mine.txt"]).branch, {"mine.txt": "Mine"})

    done = resume(project)

    assert (done.status, contains(project, done.branch, mine)) == ("delivered", True)
    assert {"a.txt", "b.txt", "c.txt", "mine.txt"} <= project.files(done.branch)
    assert "mine.txt" in project.sessions(agent="root/c")[0].files


def test_a_persons_commit_is_checked_like_any_other_work(project):
    project.script("spend(1); marked('go') or (spend(5), time.sleep(60)); write('a.txt'); write('ok', 'yes')")
    options = {"quality": "standard", "max_agents": 1, "budget_usd": 4, "project_dir": project.root}
    paused = recif.run("Goal", checks=["! grep -s no mine.txt"], **options)
    mine = commit_on(project, paused.branch, {"mine.txt": "no"})
    project.script("write('mine.txt', 'yes') if feedback else write('a.txt')")

    done = resume(project)

    assert (done.status, contains(project, done.branch, mine)) == ("delivered", True)
    assert (project.show(done.branch, "mine.txt"), project.show(done.branch, "a.txt")) == ("yes", "done")


@pytest.mark.end_to_end
@pytest.mark.parametrize("path", ["mine.txt", "b.txt"])
def test_a_commit_made_while_the_run_goes_on_is_merged_or_resolved(project, path):
    project.script(f"""
        if step == "resolve":
            write("b.txt", "Both")
        elif name == "b":
            git = "git -C {project.root} -c user.name=A -c user.email=a@example.org"
            os.system(f"{{git}} switch -q recif/{{run}} && echo Mine > {project.root}/{path}")
            os.system(f"{{git}} add {path} && {{git}} commit -qm Mine && {{git}} switch -q main")
    """)

    done = project.run(*project.plan(task("a"), task("b", needs=["a"])))

    assert (done.status, "Mine" in project.subjects(done.branch), done.warnings) == ("delivered", True, [])
    assert project.show(done.branch, path) == ("Both" if path == "b.txt" else "Mine")
    assert {"a.txt", "b.txt"} <= project.files(done.branch)


@pytest.mark.parametrize("then", ["stays", "leaves"])
def test_the_branch_never_moves_under_a_checkout_and_can_still_be_applied(project, then):
    project.git("switch", "--quiet", pause(project).branch)
    before = project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")

    done = resume(project)

    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == before
    assert f"because it is checked out in {project.root}" in done.warnings[0]
    assert "c.txt" in recif.diff(stat=True, project_dir=project.root)
    if then == "leaves":
        project.git("switch", "--quiet", "main")
    assert recif.apply(project_dir=project.root).changed
    assert (project.root / "c.txt").exists()
    assert "c.txt" in project.files(done.branch)


def test_apply_moves_only_the_branch_that_it_started_on(project):
    switch = f"test ! -f mine.txt || git -C {project.root} switch -q other"
    project.run(*project.plan(task("a"), checks=[switch]))
    project.commit({"mine.txt": ""})
    project.git("branch", "other")
    before = project.git("rev-parse", "main", "other")

    with pytest.raises(ApplyError, match="You switched branch"):
        recif.apply(project_dir=project.root)
    assert project.git("rev-parse", "main", "other") == before


def test_every_commit_that_the_journal_names_survives_gc(project):
    def collect():
        project.git("reflog", "expire", "--expire=now", "--all")
        project.git("gc", "--quiet", "--prune=now")
        fields = ("commit", "base", "restart_from")
        named = {record[field] for record in project.journal() for field in fields if record.get(field)}
        project.git("rev-list", "--objects", *named)

    project.write({"dirty.txt": ""})
    project.script("""
        spend(1); write("a.txt")
        write("outside.txt") if attempt == 1 else marked("go") or (spend(5), time.sleep(60))
    """)
    paused = project.run(*project.plan(task("a", owns=["a.txt"])), "--budget-usd", 4, "--snapshot")
    assert paused.status == "exhausted"
    collect()
    project.mark("go")

    done = resume(project)
    assert done.status == "delivered"
    project.git("branch", "-D", done.branch)
    collect()
    assert not re.search("/kept/", project.git("for-each-ref"))
