"""Messages, the graveyard and the audit trail."""

import re

import pytest
from support.project import eventually, task

pytestmark = pytest.mark.in_memory


def sent(project):
    return [(each["agent"], each["kind"], each["to"]) for each in project.journal("sent")]


def test_a_question_goes_to_the_parent_and_the_answer_comes_back_at_no_attempt(project):
    project.configure(attempts=1)
    project.script(r"""
        if step == "answer": say({"text": "Port 81"})
        elif not feedback: say("Stuck.\n\n## Messages\n- **Clarification**: Which\n  port?")
    """)
    done = project.run(*project.plan(task("a")))

    assert (done.status, project.steps) == ("delivered", ["root/a work", "root answer", "root/a work"])
    assert "Which\n  port?" in project.sessions(step="answer")[0].prompt
    assert "Port 81" in project.sessions()[-1].feedback
    assert sent(project) == [("root/a", "clarification", "root"), ("root", "response", "root/a")]


def test_a_dispute_goes_to_the_nearest_common_ancestor_and_both_sides_hear(project):
    project.script(r"""
        if step == "answer": say({"text": "Tabs win"})
        elif name == "x" and not feedback: say("## Messages\n- blocker to root/right/y: It will use spaces")
    """)
    left, right = task("left", tasks=[task("x")]), task("right", tasks=[task("y", needs=["w"]), task("w")])
    project.script(
        (project.desk / "script.py").read_text() + 'name == "w" and wait_for("x"); feedback and mark(name)'
    )
    assert project.run(*project.plan(left, right)).status == "delivered"

    assert [session.agent for session in project.sessions(step="answer")] == ["root"]
    assert "Tabs win" in project.sessions(agent="root/right/y")[0].prompt


def test_alerts_and_proposals_inform_without_stopping(project):
    project.script(r"""
        write(f"{name}.txt")
        if name == "a": say("## Messages\n- alert: A key is in the repository\n- proposal: Drop Python 2")
    """)
    done = project.run(*project.plan(task("a")), "--topology", "orchestrator")

    assert project.steps == ["root/a work", "root work"]
    assert "proposal from root/a: Drop Python 2" in project.sessions(agent="root")[0].prompt
    assert "Alert from root/a: A key is in the repository" in done.warnings


@pytest.mark.end_to_end
def test_three_levels_with_an_escalation_and_a_successor_deliver_though_killed_while_waiting(project):
    project.script(r"""
        spend(0.01)
        if name == "slow":
            wait_for("go")
        elif step == "answer" and "Hopeless" in prompt:
            say({"action": "retire", "text": "Start from the draft"})
        elif step == "answer":
            say({"action": "escalate", "text": "Not mine to say"})
        elif name == "auth" and not feedback:
            write("draft.txt"), say("## Messages\n- clarification: Which provider?")
        elif name == "auth":
            say("I tried OAuth.\n## Messages\n- blocker: Hopeless")
    """)
    plan = project.plan(task("api", tasks=[task("auth"), task("docs", needs=["auth"])]), task("slow"))
    process = project.start("run", *plan, "--yes")
    eventually(lambda: project.sessions() and project.journal("asked"))
    process.kill()
    project.mark("go")
    assert project.resume().code == 3
    project.recif("answer", "Use the house one")
    done = project.resume()

    assert (done.status, done.cost_usd) == ("delivered", project.billed)
    assert [done.statuses[f"root/api/{name}"] for name in ("auth", "auth-successor")] == [
        "retired",
        "delivered",
    ]
    assert [to for _, kind, to in sent(project) if kind == "clarification"] == ["root/api", "root", "person"]
    assert "Use the house one" in project.sessions(agent="root/api/auth")[1].feedback
    successor = project.sessions(agent="root/api/auth-successor")[0]
    assert "draft.txt" in successor.files
    assert all(text in successor.feedback for text in ("Start from the draft", "I tried OAuth"))

    audit = f"recif-audit/{done.run}"
    subjects = project.git("log", "--format=%s", audit).splitlines()
    assert (
        len([subject for subject in subjects if not subject.startswith("[root] Run")])
        == len(project.sessions())
        == 9
    )
    assert "Start from the draft" in project.show(audit, "graveyard/root/api/auth/HANDOVER.md")
    boxes = "".join(project.show(audit, f"agents/root/api/{box}.md") for box in ("INBOX", "OUTBOX"))
    assert set(re.findall(r"## (\w+) from", boxes)) == {"task", "deliverable", "clarification", "blocker"}
    assert "a person agreed. Use the house one" in project.git("log", audit)


def test_the_trail_tells_who_decided_what_why_and_at_what_cost(project):
    project.script("""
        spend(0.25)
        if step == "plan":
            say({"reason": "It is big", "decisions": ["Use tabs"], "tasks": [{"name": "a", "goal": "Go"}]})
        if step == "work": write("a.txt"), say("Add the first file")
    """)
    done = project.run("Goal")
    audit = f"recif-audit/{done.run}"

    pages = {
        f"agents/{agent}/{page}.md"
        for agent in ("root", "root/a")
        for page in ("ROLE", "STATUS", "MEMORY", "JOURNAL", "INBOX", "OUTBOX")
    }
    assert project.files(audit) == pages | {
        "OBJECTIVE.md",
        "ORG.md",
        "DECISIONS.md",
        "SESSIONS.md",
        "final.md",
    }
    log = project.git("log", audit)
    assert all(
        text in log
        for text in (
            "[root/a] work-1: Add the first file",
            "It is big",
            "[root] decided: Use tabs",
            "Cost: $0.25",
            "Total-Cost: $1.00",
        )
    )
    assert project.show(audit, "final.md") == done.report_text.strip()

    tip = project.git("rev-parse", audit)
    project.git("update-ref", f"refs/heads/{audit}", f"{audit}~3")  # As a crash would leave it.
    (project.root / f".recif/runs/{done.run}/state.json").unlink()
    project.resume()
    assert project.git("rev-parse", audit) == tip


def test_a_leads_successor_is_held_to_its_childrens_checks(project):
    project.script(r"""
        if step == "answer": say({"action": "retire", "text": "Start again"})
        elif name == "lead": say("## Messages\n- blocker: Lost")
        elif name == "lead-successor": remove("x.txt"), write("other.txt")
    """)
    lead = task("lead", topology="orchestrator", tasks=[task("x", checks=["test -f x.txt"])])

    assert project.run(*project.plan(lead)).statuses["root/lead-successor"] == "failed"
