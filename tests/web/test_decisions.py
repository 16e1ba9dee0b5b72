"""A decision applies to what the person saw, once, and the answer says what it did."""

import json

import pytest
from support.project import eventually, task

from recif.app.memory.facade import Memory
from recif.core.errors import InputError
from recif.core.plan import Plan
from recif.core.secrets.restoring import restored

URL = "postgres://app:" + "s3cr3t-Tide9x@db.internal/app"


def question(dashboard, title):
    return eventually(lambda: [q for q in dashboard.get("/inbox")["questions"] if title in q["title"]])[0]


def answer(dashboard, asked, approved=True, **more):
    known = {"question": asked["id"], "seen": asked["seen"], "approved": approved}
    return dashboard.post(f"/runs/{asked['run']}/answer", **known | more)


@pytest.mark.slow
def test_an_edited_plan_keeps_its_secrets_and_is_checked(project, dashboard):
    project.script("""
        if step == "plan":
            say({"tasks": [{"name": "a", "goal": "Write a.txt"}, {"name": "b", "goal": "Write b.txt"}]})
        elif step == "work":
            write(f"{name}.txt")
    """)
    project.recif("run", "Write two files", "--complexity", "complex")
    assert answer(dashboard, question(dashboard, "limits")) == "Approved."
    asked = question(dashboard, "plan")
    text = asked["plan"]["text"]

    assert "it is empty" in answer(dashboard, asked, plan="# Nothing\n")
    assert "no role 'wroker'" in answer(dashboard, asked, plan=f'{text}role = "wroker"\n')
    assert "type the secret in" in answer(dashboard, asked, plan=text.replace("a.txt", "[masked]x"))
    assert "has changed since you saw it" in answer(dashboard, asked, seen="another", plan=text)
    edited = text.replace("Write a.txt", f"Reach {URL}") + 'checks = ["test -f b.txt"]\n'
    assert "Your edited plan" in answer(dashboard, asked, plan=edited)
    assert answer(dashboard, asked, plan=text).startswith("Refused")

    run = dashboard.ended("delivered")
    assert [(each["command"], each["origin"]) for each in run["checks"]] == [("test -f b.txt", "user")]
    assert URL in project.sessions(agent="root/a")[0].prompt
    assert URL not in json.dumps(project.journal())
    assert "nothing was cancelled" in dashboard.post(f"/runs/{run['run']}/cancel", seen=run["seen"])


@pytest.mark.slow
def test_a_goal_that_was_shown_masked_reaches_its_agent_whole(project, dashboard):
    project.recif("run", *project.plan({"name": "a", "goal": f"Reach {URL}"}, task("b")))
    answer(dashboard, question(dashboard, "limits"))
    asked = question(dashboard, "plan")
    assert URL not in asked["plan"]["text"]

    answer(dashboard, asked, plan=asked["plan"]["text"].replace('name = "b"', 'name = "c"'))

    dashboard.ended("delivered")
    assert URL in project.sessions(agent="root/a")[0].prompt
    assert project.sessions(agent="root/c")


def test_masked_texts_that_look_alike_go_back_to_their_own_tasks():
    def plan(**goals):
        return Plan(tasks=[{"name": name, "goal": goal} for name, goal in goals.items()])

    original = plan(a="Use [x] one", b="Use [x] two")

    assert restored(plan(b="Use [x] [masked]", a="Use [x] [masked]"), original) == plan(
        b="Use [x] two", a="Use [x] one"
    )
    with pytest.raises(InputError, match="still holds"):
        restored(plan(c="Use [x] [masked]"), original)


def test_a_cancelled_run_stays_cancelled_and_lists_what_it_was_told(project, dashboard):
    project.recif("run", *project.plan(task("a")))
    asked, before = question(dashboard, "limits"), dashboard.get("/runs/latest")
    path = f"/runs/{before['run']}"
    assert dashboard.post(f"{path}/cancel", seen=before["seen"]).startswith("Cancelled")

    assert "was cancelled" in answer(dashboard, asked, approved=False)
    assert "since you saw it" in dashboard.post(f"{path}/resume", seen=before["seen"])
    dashboard.post(f"{path}/tell", agent="root", text="Use tabs")

    run = dashboard.get(path)
    assert (run["status"], run["questions"], project.sessions()) == ("cancelled", [], [])
    assert dashboard.get(f"{path}/agents/root")["messages"][-1]["text"] == "Use tabs"


@pytest.mark.slow
def test_a_comment_on_finished_work_is_passed_on_or_refused(project, dashboard):
    project.recif("run", *project.plan(task("a"), task("b", needs=["a"])), "--oversight", "supervised")
    answer(dashboard, question(dashboard, "limits"))
    answer(dashboard, question(dashboard, "plan"))

    assert "sessions of root," in answer(dashboard, question(dashboard, "root/a?"), text="Use tabs")
    answer(dashboard, question(dashboard, "root/b?"))
    assert "Use tabs" in project.sessions(agent="root/b")[0].prompt
    assert "no agent would read" in answer(dashboard, question(dashboard, "root?"), text="And spaces")


def test_an_answer_to_a_run_that_is_out_of_money_does_not_say_that_it_goes_on(project, dashboard):
    project.configure(attempts=1, fallback="escalate")
    project.script('name == "a" and sys.exit(1); wait_for("asked"); spend(2); wait_for("never")')
    flags = "--budget-usd", 1, "--oversight", "checkpoints", "--wait"
    running = project.start("run", *project.plan(task("a"), task("b")), *flags)
    for title in ("limits", "plan"):
        answer(dashboard, question(dashboard, title))
    asked = question(dashboard, "try again")
    project.mark("asked")
    running.wait()

    assert "cannot pass it until you raise it" in answer(dashboard, asked, text="Try harder")


def test_limits_that_are_used_up_are_refused(project, dashboard):
    project.script('spend(1.5); wait_for("never")')
    path = f"/runs/{project.run(*project.plan(task('a')), '--budget-usd', '1').run}/resume"

    assert "already used $1.50" in dashboard.post(path, budget_usd=1.2)
    assert "'max_tokens' cannot be 'many'" in dashboard.post(path, max_tokens="many")


def test_a_ticket_is_decided_once_and_the_answer_says_what_became_of_it(project, dashboard):
    memory = Memory(project.root)
    memory.add("semantic", "Harbours close at night.", subject="harbour hours")
    claims = {
        "fact": {"text": "Tides are stored in metres."},
        "other": {"text": "Boats are named after birds."},
        "skill": {"kind": "skill", "subject": "dates", "text": "Give dates a zone."},
        "old": {"kind": "deprecation", "subject": "harbour hours", "text": "Harbours no longer close."},
    }
    ids = {name: memory.propose(claim, "assistant").id for name, claim in claims.items()}

    def decide(name, approved=True):
        return dashboard.post(f"/tickets/{ids[name]}", approved=approved, seen=seen[ids[name]])

    seen = {each["id"]: each["seen"] for each in dashboard.get("/inbox")["tickets"]}
    assert decide("other", approved=False) == "Rejected."
    assert decide("other").startswith("Refused: Already rejected")
    assert "only once it is promoted" in decide("skill")
    seen = {each["id"]: each["seen"] for each in dashboard.get("/inbox")["tickets"]}
    assert decide("fact") == "Approved. It is now in memory."
    assert decide("old") == 'Approved. It added no entry. Retired: "Harbours close at night."'
    assert [entry.text for entry in memory.entries()] == ["Tides are stored in metres."]


def test_approval_keeps_a_new_wording_even_if_the_rules_let_the_ticket_in_first(project, dashboard):
    project.commit({"config.py": "PORT = 8080\n"})
    memory = Memory(project.root)
    ticket = memory.propose({"text": "The PORT is 8080.", "evidence": ["config.py:1"]}, "assistant")
    path = f"/tickets/{ticket.id}"

    assert "stands for a secret" in dashboard.post(path, approved=True, wording="Use [masked].")
    assert "now in memory" in dashboard.post(path, approved=True, wording="The API listens on 8080.")

    assert [(each.text, each.trust) for each in memory.entries()] == [("The API listens on 8080.", "person")]
