"""A backlog is shown, started and steered as a whole."""

import json

import pytest
from support.project import eventually

TODO = "- [ ] Export\n- [ ] Docs (depends on: Export)\n- [ ] Search\n- [ ] Hints (depends on: Search)\n"
ALONE = "--quality", "standard", "--max-agents", 1


def latest(dashboard, status):
    return eventually(lambda: (found := dashboard.get("/backlogs/backlog"))["status"] == status and found)


def act(dashboard, backlog, action, **more):
    return dashboard.post(f"/backlogs/{backlog['backlog']}/{action}", seen=backlog["seen"], **more)


def test_the_home_page_lists_tickets_by_need_until_they_are_dealt_with(project, dashboard):
    project.configure(attempts=1)
    project.script('spend(0.5); sys.exit(1) if "Search" in goal else write(goal[:4])')
    project.commit({"TODO.md": TODO})
    project.recif("backlog", "TODO.md", "--yes", *ALONE)
    loose = project.run("Other", *ALONE).run

    home = dashboard.get("/home")

    [backlog] = home["backlogs"]
    assert [(each["title"][:4], each["status"], each.get("cost")) for each in backlog["tickets"]] == [
        ("Sear", "failed", "$0.50"),
        ("Hint", "blocked", None),
        ("Expo", "delivered", "$0.50"),
        ("Docs", "delivered", "$0.50"),
    ]
    assert (backlog["cost"], backlog["resumable"]) == ("$1.50", False)
    assert [each["run"] for each in home["runs"]] == [loose]
    shown = json.loads(dashboard.request("/api/start/backlog/preview", {"file": "TODO.md"}).text)
    assert ["Tickets", "Export (already delivered)"] in shown["terms"]
    assert "which has spent $1.50" in dict(shown["terms"])["Note"]

    project.recif("apply", backlog["tickets"][-1]["run"])
    assert len(dashboard.get("/home")["backlogs"]) == 1
    dashboard.post(f"/runs/{backlog['tickets'][0]['run']}/set-aside")
    assert dashboard.get("/home")["backlogs"] == []
    (project.root / ".recif/runs" / backlog["backlog"] / "backlog.json").write_text("{")
    home = dashboard.get("/home")
    assert (backlog["backlog"] in home["damaged"][0], home["runs"][0]["run"]) == (True, loose)


@pytest.mark.slow
def test_limits_are_approved_as_they_were_seen_and_raised_above_what_is_spent(project, dashboard):
    project.script('marked("spent") or (mark("spent"), spend(3), wait_for("never")); write(goal[:4])')
    project.commit({"TODO.md": "- [ ] Export\n"})
    project.recif("backlog", "TODO.md", *ALONE)
    before = latest(dashboard, "waiting")
    assert dashboard.get("/inbox")["unapproved"] == [before["backlog"]]
    project.recif("backlog", "TODO.md", "--budget-usd", 2, *ALONE)

    assert "since you saw it" in act(dashboard, before, "answer", approved=True)
    assert act(dashboard, seen := latest(dashboard, "waiting"), "answer", approved=True).startswith(
        "Approved"
    )
    assert "since you saw it" in act(dashboard, seen, "answer", approved=False)
    short = latest(dashboard, "exhausted")
    assert "already used $3.00" in act(dashboard, short, "resume", budget_usd=2.5)
    assert act(dashboard, short, "resume", budget_usd=5) == "Resumed with the new limits."
    assert "nothing was cancelled" in act(dashboard, latest(dashboard, "delivered"), "cancel")


@pytest.mark.slow
def test_an_answer_sets_the_whole_backlog_going_unless_it_was_cancelled(project, dashboard):
    project.commit({"TODO.md": "- [ ] Export\n- [ ] Docs (depends on: Export)\n"})
    project.script("write(goal[:4])")
    project.recif("backlog", "TODO.md", "--oversight", "supervised", *ALONE)
    act(dashboard, latest(dashboard, "waiting"), "answer", approved=True)

    def question():
        [asked] = eventually(lambda: dashboard.get("/inbox")["questions"])
        return asked

    def approve(asked):
        return dashboard.post(f"/runs/{asked['run']}/answer", question=asked["id"], approved=True)

    first = question()
    assert act(dashboard, latest(dashboard, "waiting"), "cancel").startswith("Cancelled")
    assert "was cancelled" in approve(first)
    assert dashboard.get("/inbox")["questions"] == []
    act(dashboard, latest(dashboard, "cancelled"), "resume")

    assert approve(question()) == "Approved."
    assert question()["goal"].startswith("Docs")
