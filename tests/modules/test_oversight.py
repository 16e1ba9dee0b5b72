"""Checkpoints, supervision and the circuit breaker."""

import pytest
from support.project import task
from support.terminal import Terminal

pytestmark = pytest.mark.in_memory
SPLITS = 'if step == "plan": say({"tasks": [{"name": "b" if feedback else "a", "goal": "Go"}]})'
CRASHES = 'write(f"{name}.txt"); name == "a" and attempt <= %d and sys.exit(1)'


def go_on(project, *decision):
    assert (decided := project.recif(*decision)).code == 0, decided
    return project.resume()


def waiting_for(done):
    assert (done.code, done.status) == (3, "waiting"), done
    return done.questions[0]


def test_by_default_a_person_approves_the_limits_and_then_the_plan(project):
    project.script(SPLITS)
    assert "$20.00" in waiting_for(project.recif("run", "Goal", "--json"))["text"]
    assert project.sessions() == []
    assert waiting_for(project.resume())

    assert "- a: Go" in waiting_for(go_on(project, "approve"))["text"]
    assert "- b: Go" in waiting_for(go_on(project, "reject", "--comment", "Call it b"))["text"]
    assert "Call it b" in project.sessions()[-1].feedback
    assert project.steps == ["root plan"] * 2
    assert go_on(project, "approve").statuses == {"root": "delivered", "root/b": "delivered"}
    assert project.recif("approve").code == 2


def test_a_root_that_works_alone_asks_only_once(project):
    project.recif("run", "Goal")
    assert go_on(project, "approve").status == "delivered"


def test_refused_limits_spend_nothing(project):
    project.recif("run", "Goal")
    assert (go_on(project, "reject").status, project.sessions()) == ("cancelled", [])


def test_a_plan_can_be_edited_and_an_invalid_edit_is_refused(project):
    project.script(SPLITS)
    project.recif("run", "Goal", "--quality", "standard")
    go_on(project, "approve")
    draft = next(project.root.glob(".recif/runs/*/plan.toml"))
    proposed = draft.read_text()
    draft.write_text(proposed.replace('"a"', '"a b"'))
    assert "not safe" in project.recif("approve").err

    draft.write_text(proposed.replace('"a"', '"mine"'))
    project.resume()
    assert list(go_on(project, "approve").statuses) == ["root", "root/mine"]


@pytest.mark.end_to_end
def test_at_a_terminal_the_questions_are_asked_there(project):
    project.script(SPLITS)
    with Terminal(project, "run", "Goal", env={"EDITOR": "sed -i.bak s/Go/Edited/"}) as terminal:
        terminal.answer(r"limits\?\s+\[y\]es", "y")
        terminal.answer(r"\[e\]dit", "e")

    assert (terminal.code, project.sessions(step="work")[0].goal) == (0, "Edited")


def test_supervision_shows_each_diff_and_a_rejection_reaches_the_agent(project):
    project.script('step == "work" and write("a.txt", feedback or "first")')
    project.recif("run", "Goal", "--oversight", "supervised")

    assert "+first" in waiting_for(go_on(project, "approve"))["text"]
    assert "Try harder" in waiting_for(go_on(project, "reject", "-m", "Try harder"))["text"]
    assert "Try harder" in project.show(go_on(project, "approve").branch, "a.txt")


@pytest.mark.parametrize(
    ("profile", "attempts", "idle", "code", "status"),
    [
        ("fast", 2, 60, 1, "failed"),
        ("standard", 3, 120, 1, "failed"),
        ("critical", 5, 300, 3, "waiting"),
        ("experiment", 1, 30, 1, "skipped"),
    ],
)
def test_each_profile_has_its_attempts_idle_time_and_fallback(project, profile, attempts, idle, code, status):
    project.script(CRASHES % 9)
    done = project.run(*project.plan(task("a"), task("b", needs=["a"])), "--breaker", profile)

    assert (len(project.sessions()), done.code, done.statuses["root/a"]) == (attempts, code, status)
    assert done.status == {"skipped": "partial"}.get(status, status)
    caps = project.journal("run_started")[0]["charter"]["config"]["session"]
    assert (caps["idle_time"], caps["reply_time"]) == (idle, 5 * idle)


def test_broken_sessions_adjust_then_narrow_then_ask_for_part_and_the_run_is_partial(project):
    project.script(CRASHES % 3)
    done = project.run(*project.plan(task("a"), task("b", needs=["a"])), "--breaker", "critical")

    feedback = [session.feedback for session in project.sessions()[1:]]
    assert all(
        words in text
        for words, text in zip(["unchanged", "narrow the scope", "partial result"], feedback, strict=True)
    )
    assert done.statuses == {"root": "partial", "root/a": "partial", "root/b": "blocked"}
    assert (done.code, "a.txt" in project.files(done.branch)) == (1, True)


def test_a_failed_check_never_narrows_the_scope(project):
    project.script('write("a.txt", str(attempt))')
    done = project.run(*project.plan(task("a", checks=["grep -q 4 a.txt"])), "--breaker", "critical")

    assert done.status == "delivered"
    assert not any("narrow" in session.prompt for session in project.sessions())


@pytest.mark.parametrize("halt", [True, False])
@pytest.mark.end_to_end
def test_an_escalation_asks_a_person_and_halts_or_spares_the_others(project, halt):
    project.configure(attempts=1, fallback="escalate", halt=halt)
    project.script(f"""
        if name == "a":
            wait_for("b"), write("a.txt", feedback or "")
        else:
            mark("b"), wait_for("go") if {halt} else None
    """)
    done = project.run(*project.plan(task("a", checks=["grep -q hint a.txt"]), task("b")))

    assert "root/a has failed" in waiting_for(done)["title"]
    assert (done.statuses["root/b"], project.processes()) == ("waiting" if halt else "delivered", [])
    project.mark("go")
    assert go_on(project, "answer", "Here is a hint").status == "delivered"


def test_a_person_may_give_up_on_an_escalated_task(project):
    project.configure(attempts=1, fallback="escalate")
    project.run(*project.plan(task("a", checks=["false"]), task("b")))

    assert go_on(project, "reject").statuses == {"root": "partial", "root/a": "failed", "root/b": "delivered"}


def test_words_do_not_answer_a_question_of_yes_or_no(project):
    project.recif("run", "Goal")

    assert (project.recif("answer", "No, too dear").code, project.resume().code) == (2, 3)


def test_a_reviewer_that_keeps_breaking_is_escalated_and_the_work_is_not_redone(project):
    project.script('step == "review" and attempt <= 3 and sys.exit(1)')

    assert "no usable review" in waiting_for(project.run("Goal", "--breaker", "critical"))["text"]
    assert (go_on(project, "approve").status, len(project.sessions(step="work"))) == ("delivered", 1)


def test_approving_a_lead_does_not_forget_its_failed_child(project):
    project.configure(attempts=1, fallback="escalate")
    project.script("""
        if step == "resolve" and not feedback: say("Not yet")
        else: write("README.md", name)
        mark(name), name == "other" and wait_for("x")
    """)
    lead = task("lead", tasks=[task("x"), task("y", checks=["false"])])
    project.run(*project.plan(lead, task("other")))

    assert "root/lead has failed" in waiting_for(go_on(project, "reject"))["title"]
    assert go_on(project, "approve").status == "partial"
