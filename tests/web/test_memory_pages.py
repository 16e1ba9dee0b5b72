"""Tickets, skills and entries, in a real Chromium."""

import pytest
from memory.claims import ALONE, curator, saying, told
from playwright.sync_api import expect
from support.browser import MARKUP, button
from support.project import task

from recif.app.memory.facade import Memory
from recif.app.memory.skills import skills_of
from recif.core.formats.text import digest
from recif.memory.records import now
from recif.memory.skills import Score, TrialRecord

pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]


def test_tickets_and_skills_are_decided_and_memory_is_searched(project, dashboard, page):
    memory, skills = Memory(project.root), skills_of(Memory(project.root))
    memory.propose({"text": "Tides are stored in metres.", "evidence": ["README.md:1"]}, "assistant")
    memory.propose({"text": f"Harbours are named {MARKUP}"}, "assistant")
    skill = memory.propose({"kind": "skill", "subject": "dates", "text": "Give dates a zone."}, "assistant")
    memory.settle()
    page.goto(f"{dashboard.link}#/inbox")
    tides, harbours = (page.locator("article", has_text=word) for word in ("Tides", "Harbours"))
    expect(tides).to_contain_text("README.md:1")
    expect(tides.locator("pre")).to_contain_text("A project.")
    expect(harbours).to_contain_text(MARKUP)
    expect(button(page, "Promote")).to_be_disabled()
    button(tides, "Approve").click()
    expect(tides).to_have_count(0)
    button(harbours, "Reject").click()
    expect(harbours).to_have_count(0)
    assert [entry.text for entry in memory.entries()] == ["Tides are stored in metres."]

    scores = [Score(task="leap-day", tries=2, passed_without=0, passed_with=2)]
    skills.record_trial(TrialRecord(time=now(), candidate=skill.id, incumbent=digest(""), scores=scores))
    skills.record_review(skills.find(skill.id), "person", True, "It is sound.")
    expect(page.get_by_role("row", name="leap-day")).to_contain_text("2 of 2")
    button(page, "Promote").click()
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    assert skills.find(skill.id).status == "promoted"

    page.get_by_role("link", name="Memory").click()
    page.get_by_role("searchbox").fill("bananas / ?")
    expect(page.locator("main")).to_contain_text("Nothing matches")
    page.get_by_role("searchbox").fill("tides")
    page.get_by_role("link", name="Tides are stored").click()
    expect(page.locator("dl")).to_contain_text("assistant")
    expect(page.locator("table")).to_contain_text("person")


def test_a_ticket_close_to_an_entry_is_approved_only_with_a_choice_between_them(project, dashboard, page):
    memory = Memory(project.root)
    memory.add("semantic", "Tide heights are stored in feet.")
    memory.propose({"text": "Tide heights are stored in metres.", "evidence": ["README.md:1"]}, "assistant")
    memory.settle()
    page.goto(dashboard.link)
    expect(page.locator("fieldset")).to_contain_text("stored in feet")

    button(page, "Approve").click()
    expect(page.get_by_label("Retire that")).to_be_focused()
    page.keyboard.press("Space")
    button(page, "Approve").click()

    expect(page.get_by_role("status")).to_contain_text('Retired: "Tide heights are stored in feet."')
    assert [entry.text for entry in memory.entries()] == ["Tide heights are stored in metres."]


def test_a_stale_entry_is_found_corrected_and_forgotten(project, dashboard, page):
    memory = Memory(project.root)
    project.commit({"config.py": "PORT = 8080\n"})
    memory.add("semantic", "The port is 8080.", evidence=["config.py:1"])
    [stale] = memory.entries()
    project.commit({"config.py": "PORT = 9090\n"})
    page.goto(dashboard.link)
    page.get_by_role("link", name="Look at them").click()
    page.get_by_role("link", name="The port is 8080.").click()
    expect(page.locator("dl")).to_contain_text("PORT = 9090")

    page.get_by_label("in your words").fill("The port is 9090.")
    expect(button(page, "Confirm")).to_have_count(0)
    button(page, "Correct").click()
    expect(page.locator("h3")).to_have_text("The port is 9090.")
    assert "Already superseded" in dashboard.post(f"/memory/entries/{stale.id}/confirm")
    page.get_by_role("link", name="The port is 8080.").click()
    page.get_by_role("link", name="The port is 9090.").click()
    page.get_by_text("Forget", exact=True).click()
    button(page, "Forget it").click()

    expect(page.locator("article header")).to_contain_text("forgotten")
    assert memory.live() == []


def test_waiting_and_disputed_entries_say_why_and_confirming_one_retires_its_rival(project, dashboard, page):
    (memory := Memory(project.root)).add("fact", "We drive in the middle.")
    [old] = memory.entries()
    project.commit({})
    for side in ("left", "right"):
        project.git("switch", "--quiet", "--create", side, "main")
        Memory(project.root).add("fact", f"We drive {side}.", replaces=old.id)
        project.commit({})
    project.git("merge", "--quiet", "--no-edit", "left")
    claim = {"text": "Tea is priced by `PRICE_CENTS`.", "evidence": ["price.py:1"]}
    project.script(saying(claim, also="write('price.py', 'PRICE_CENTS = 3')") + curator())
    project.run("Price the tea", *ALONE)

    for text, why in (("Tea is priced", "not in your checkout yet"), ("We drive left.", "says otherwise")):
        page.goto(f"{dashboard.link}#/memory/unsettled")
        expect(page.locator("article h3")).to_have_count(3)
        page.get_by_role("link", name=text).click()
        expect(page.locator("main")).to_contain_text(f"{why}. Agents are not told it.")
    expect(page.locator("dl")).to_contain_text("We drive right.")
    button(page, "Confirm").click()

    expect(page.get_by_role("status")).to_contain_text('Retired: "We drive right."')
    assert told(memory) == ["We drive left."]


def test_search_matches_a_prefix_outlasts_a_reload_and_has_no_end(project, dashboard, page):
    folder = project.root / ".recif/memory/semantic"
    folder.mkdir(parents=True)
    for number in range(105):
        text = f"Harbour {number} is set up in app/__init__.py and *nowhere* else."
        (folder / f"harbour-{number}.md").write_text(f"---\nkind: decision\n---\n{text}\n")
    page.goto(f"{dashboard.link}#/memory")
    page.get_by_role("searchbox").press_sequentially("harb nowh")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("harb nowh")
    button(page, "Show more: 5 left").click()
    expect(page.locator("article")).to_have_count(105)
    page.get_by_role("link", name="Harbour 7 is").click()
    expect(page.get_by_label("in your words")).to_contain_text("Harbour 7 is")

    page.get_by_role("link", name="Project soul").click()
    told = page.locator("section > ul > li")
    expect(told.first).to_contain_text("app/__init__.py and *nowhere* else")
    expect(page.locator("summary")).to_contain_text(f"{105 - told.count()} more")


def test_what_a_person_said_becomes_a_rule_in_their_own_words(project, dashboard, page):
    project.script('mark("working"); wait_for("go")')
    project.run(*project.plan(task("a")), "--detach")
    project.wait_for("working")
    dashboard.post("/runs/latest/tell", agent="root", text="Always write dates with their zone")
    project.script('step == "curate" and sys.exit(1)')
    project.mark("go")
    dashboard.ended("delivered")
    page.goto(dashboard.link)
    page.get_by_text("Reword it").click()
    page.get_by_label("In your words").fill("Write dates in UTC.")
    button(page, "Make it a rule").click()
    expect(page.get_by_role("status")).to_contain_text("Every agent is told it")

    page.goto(f"{dashboard.link}#/memory/rules")
    page.get_by_label("A new rule").fill("Never edit generated files.")
    button(page, "Add").click()

    expect(page.locator("article h3")).to_have_text(["Never edit generated files.", "Write dates in UTC."])
    assert [entry.always for entry in Memory(project.root).entries()] == [True, True]
