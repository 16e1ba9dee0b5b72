"""The four topologies, storming and the panel, by what each agent saw."""

import sys

import pytest
from support.project import AGENT, task

pytestmark = pytest.mark.in_memory
SPEAKERS = """
    if step in ("propose", "critique", "revise"):
        say(f"<{step} {id}>")
"""


def said(project, step):
    return [f"<{step} {session.id}>" for session in project.sessions(step=step)]


def heard(session, words):
    return sum(word in session.prompt for word in words)


def test_a_pipelines_gate_holds_the_next_stage_back(project):
    project.script("""
        if step == "plan":
            tasks = [{"name": n, "goal": n, "owns": ["*.txt"]} for n in "ab"]
            say({"interdependence": "sequential", "tasks": tasks})
        if step == "review" and (name, attempt) == ("a", 1):
            say({"score": 5})
    """)
    done = project.run("Goal")

    assert done.topology == "pipeline"
    assert project.steps[1:6] == ["root/a work", "root/a review"] * 2 + ["root/b work"]


def test_a_gate_that_never_opens_stops_the_pipeline(project):
    done = project.run(*project.plan(task("a", checks=["false"]), task("b")), "--topology", "pipeline")

    assert (done.statuses["root/b"], project.sessions(agent="root/b")) == ("blocked", [])


def test_pooled_sections_run_side_by_side_and_the_run_says_why(project):
    project.script("""
        tasks = [{"name": n, "goal": n} for n in "ab"]
        if step == "plan":
            triage = {"sector": "law", "complexity": "medium", "interdependence": "pooled"}
            say({"reason": "They share nothing", "tasks": tasks, **triage})
        else:
            mark(name), wait_for("a", "b")
    """)
    done = project.run("Goal", "--quality", "standard")

    assert (done.status, done.topology) == ("delivered", "parallel")
    assert "(law, medium, parallel). They share nothing" in done.err


def test_the_same_task_is_picked_by_checks_then_by_vote(project):
    project.configure(attempts=1)
    project.script("""
        if step == "work": write("answer.txt", "wrong" if name == "try-1" else f"right {name}")
        if step == "vote": say({"best": "try-2" if "list each thing" in prompt else "try-3"})
    """)
    done = project.run("Goal", "--topology", "parallel", "--check", "grep -q right answer.txt")

    assert [done.statuses[f"root/try-{n}"] for n in (1, 2, 3)] == ["failed", "outvoted", "delivered"]
    assert (done.status, project.show(done.branch, "answer.txt")) == ("delivered", "right try-3")
    assert all("answer.txt" not in session.files for session in project.sessions(step="work"))
    assert [
        ("try-1" in vote.prompt, "right try-2" in vote.prompt) for vote in project.sessions(step="vote")
    ] == [(False, True)] * 3
    assert project.show(done.agents[2]["ref"], "answer.txt") == "right try-2"
    assert [session.agent for session in project.sessions(step="review")] == ["root"]


def test_an_orchestrator_synthesises_and_topologies_nest(project):
    project.script('write(f"{name[:3]}.txt"); say(f"Report of {name}")')
    stages = task("line", topology="pipeline", tasks=[task("one"), task("two")])
    done = project.run(*project.plan(stages, task("best", copies=2)), "--topology", "orchestrator")

    root = project.sessions(agent="root")[0]
    assert done.status == "delivered"
    assert {"one.txt", "two.txt", "try.txt"} <= set(root.files)
    assert all(path in root.feedback for path in ("root/line", "root/best"))
    assert "one.txt" in project.sessions(agent="root/line/two")[0].files
    assert not project.sessions(step="vote")  # The two tries made the same change.
    assert "roo.txt" in project.files(done.branch)


@pytest.mark.end_to_end
def test_a_debate_is_blind_then_crossed_and_its_dissent_is_kept(project):
    project.script(
        SPEAKERS
        + '    if step == "judge": say({"decision": "Use SQLite.", "dissent": ["Files are simpler."]})'
    )
    done = project.run("Choose a store", "--topology", "debate", "--quality", "standard", "--jobs", 1)

    proposals, critiques, revisions = (said(project, step) for step in ("propose", "critique", "revise"))
    assert [heard(each, proposals) for each in project.sessions(step="propose")] == [0, 0, 0]
    assert [heard(each, proposals) for each in project.sessions(step="critique")] == [2, 2, 2]
    assert [(heard(each, proposals), heard(each, critiques)) for each in project.sessions(step="revise")] == [
        (1, 2)
    ] * 3
    assert heard(project.sessions(step="judge")[0], revisions) == 3
    assert [each.step for each in project.sessions() if each.writes] == ["work"]
    for text in (project.sessions(step="work")[0].prompt, done.report_text):
        assert all(part in text for part in ("Use SQLite.", "Files are simpler."))


def test_complex_work_is_stormed_then_planned_anew_and_each_phase_is_costed(project):
    project.script(
        SPEAKERS
        + """
    spend(0.01)
    if step == "plan":
        say({"complexity": "complex", "tasks": [{"name": ["first", "second"][attempt - 1], "goal": "Go"}]})
    """
    )
    done = project.run("Goal", "--quality", "standard", "--jobs", 1)

    proposals = said(project, "propose")
    assert [each.step for each in project.sessions()] == [
        "plan",
        *["propose"] * 3,
        "critique",
        "plan",
        "work",
    ]
    assert [heard(each, proposals) for each in project.sessions()[1:6]] == [0, 0, 0, 3, 3]
    assert "devil's advocate" in project.sessions(step="critique")[0].prompt
    assert list(done.statuses) == ["root", "root/second"]
    for phase, sessions in {
        "forming": 1,
        "storming": 4,
        "norming": 1,
        "performing": 1,
    }.items():
        row = next(
            line for line in done.report_text.splitlines() if line.startswith(f"| {phase} | {sessions} |")
        )
        assert row.endswith(f"$0.0{sessions} |")
        assert f"\n{phase.capitalize()}\n" in done.err
    assert ("\nAdjourning\n" in done.err, "| adjourning |" in done.report_text) == (True, False)


@pytest.mark.parametrize(("persuaded", "status"), [(True, "failed"), (False, "delivered")])
def test_a_panel_scores_blind_across_vendors_and_argues_only_when_it_disagrees(project, persuaded, status):
    other = {"kind": "command", "command": [sys.executable, "-S", AGENT, str(project.desk)]}
    project.configure(attempts=1, runtimes={"other": other})
    project.script(f"""
        if step == "review" and ("concrete input" in prompt or ({persuaded} and "panel disagrees" in prompt)):
            say({{"score": 2, "problems": ["Zero breaks it."]}})
    """)
    done = project.run("Goal", "--quality", "debate", "--jobs", 1)

    reviews = project.sessions(step="review")
    assert ["Zero breaks it." in each.prompt for each in reviews] == [False] * 3 + [True] * 3
    assert len({each.prompt for each in reviews[:3]}) == 3
    assert {each["runtime"] for each in project.journal("session_started") if each["step"] == "review"} == {
        "scripted",
        "other",
    }
    assert done.status == status


def test_a_panel_that_agrees_needs_one_round(project):
    assert project.run("Goal", "--quality", "debate").status == "delivered"
    assert len(project.sessions(step="review")) == 3
