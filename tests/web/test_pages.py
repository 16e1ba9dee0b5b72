"""The dashboard and the shared report, in a real Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.journals import Story, crowd
from support.project import eventually, task

from recif.app.memory.facade import Memory
from recif.app.memory.skills import skills_of
from recif.memory.records import digest, now
from recif.memory.skills import Score, TrialRecord

# Playwright keeps an event loop running, so a run cannot be started in this process.
pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]

MARKUP = "</script><img src=x onerror=alert(1)><b id=planted>bold</b> [link](javascript:alert(2))"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def status(page):
    return page.locator(".heading .pill")


def test_a_run_is_approved_from_the_inbox_and_watched_to_its_end(project, dashboard, page):
    project.script('spend(0.25); wait_for("go")')
    assert project.recif("run", *project.plan(task("a", checks=["test -f a.txt"]))).code == 3
    page.goto(f"{dashboard.link}#/inbox")
    expect(page.locator("article")).to_contain_text("Start within these limits?")
    button(page, "Approve").click()

    expect(page.locator("article")).to_contain_text("checks: test -f a.txt")
    comment = page.get_by_label("A comment")
    comment.fill("Use tabs")
    with page.expect_response("**/api/inbox"):
        page.evaluate("dispatchEvent(new Event('redraw'))")
    expect(comment).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_have_count(0)

    page.get_by_role("link", name="Run", exact=True).click()
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="a", exact=True))
    expect(row).to_contain_text(re.compile(r"working.*\$0.25"))
    expect(page.get_by_role("img", name="$0.25 spent of $20.00")).to_be_visible()
    expect(page.locator(".track a.open")).to_have_count(1)
    project.mark("go")
    expect(row).to_contain_text(re.compile("delivered.*1/1"))
    expect(status(page)).to_have_text("delivered")
    assert "Use tabs" in project.sessions()[0].prompt
    assert [answer["plan"] for answer in project.journal("answered")] == [None, None]

    page.get_by_role("link", name="root", exact=True).press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("root/a")


def test_a_plan_is_edited_before_it_is_approved(project, dashboard, page):
    project.recif("run", *project.plan(task("a")))
    project.recif("approve")
    draft = Path(project.resume().report).with_name("plan.toml")
    draft.write_text(f'checks = ["true"]\n{draft.read_text()}')
    page.goto(f"{dashboard.link}#/runs/latest")
    plan = page.get_by_label("The plan")
    expect(plan).to_have_value(re.compile("^checks"))
    expect(plan).to_be_visible()

    plan.fill('tasks = [{ name = "b", goal = "Write b.txt", needs = ["c"] }]')
    page.get_by_label("A comment").fill("Use tabs")
    button(page, "Approve").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile("^The plan: .*'c'"))
    plan.fill('tasks = [{ name = "b", goal = "Write b.txt" }]')
    button(page, "Approve").click()

    expect(status(page)).to_have_text("delivered")
    assert (project.steps, len(project.journal("told"))) == (["root/b work"], 1)


def test_a_run_that_is_short_of_agents_is_given_more(project, dashboard, page):
    project.recif("run", *project.plan(task("a"), task("b")))
    project.recif("approve")
    project.resume("--max-agents", "2")
    project.recif("approve")
    assert project.resume().status == "exhausted"
    page.goto(f"{dashboard.link}#/runs/latest")
    expect(page.get_by_label("Agents in all")).to_have_value("4")
    button(page, "Resume").click()
    expect(status(page)).to_have_text("delivered")


def test_an_unknown_cost_is_not_set_against_the_budget(project, dashboard, page):
    story = Story(project.root, 1)
    story.session(0, 5, usd=None, fresh=2_000_000)
    story.end(5)
    page.goto(f"{dashboard.link}#/runs/latest")
    expect(page.get_by_role("img", name="2M spent of 4M")).to_be_visible()
    expect(page.locator(".stat", has_text="unknown")).not_to_contain_text("$")


def test_a_phone_shows_every_tab_and_whole_words(project, dashboard, page):
    project.script('write("plan b/notes.txt")')
    run = project.run(*project.plan(task("a"))).run
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{dashboard.link}#/runs/{run}/agent/diff/root/a")
    expect(page.locator(".file code")).to_have_text("plan b/notes.txt")
    expect(page.get_by_role("link", name="Messages")).to_be_in_viewport(ratio=1)

    page.goto(f"{dashboard.link}#/runs/{run}/report")
    lines = "cell => { const r = new Range(); r.selectNodeContents(cell); return r.getClientRects().length }"
    assert page.get_by_role("cell", name="delivered").first.evaluate(lines) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_run_is_given_more_budget_then_cancelled_then_resumed(project, dashboard, page):
    project.script('marked("spent") or (mark("spent"), spend(1.5)); wait_for("go")')
    assert project.run(*project.plan(task("a")), "--budget-usd", "1").status == "exhausted"
    page.goto(f"{dashboard.link}#/runs/latest")
    page.get_by_label("Dollars in all").fill("7")
    button(page, "Resume").click()
    expect(page.locator(".stats")).to_contain_text("of $7.00")
    expect(page.locator("table").first).to_contain_text("working")

    page.get_by_text("Cancel run").click()
    button(page, "Stop the agents").click()
    expect(status(page)).to_have_text("cancelled")
    eventually(lambda: not project.processes())
    project.mark("go")
    button(page, "Resume").click()
    expect(status(page)).to_have_text("delivered")


def test_tickets_and_skills_are_decided_and_memory_is_searched(project, dashboard, page):
    memory, skills = Memory(project.root), skills_of(Memory(project.root))
    memory.propose({"text": "Tides are stored in metres.", "evidence": ["README.md:1"]}, "assistant")
    memory.propose({"text": f"Harbours are named {MARKUP}"}, "assistant")
    skill = memory.propose({"kind": "skill", "subject": "dates", "text": "Give dates a zone."}, "assistant")
    memory.settle()
    page.goto(f"{dashboard.link}#/inbox")
    tides, harbours = (page.locator("article", has_text=word) for word in ("Tides", "Harbours"))
    expect(tides).to_contain_text("README.md:1")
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


def test_markup_from_an_agent_is_inert_live_and_in_the_shared_file(project, dashboard, page, tmp_path):
    project.script(f"""
        words = {MARKUP!r} + "\\x1b[31m\\u202e"
        if step == "work":
            write("page.html", words + str(attempt))
            say(f"{{words}}\\nin {{os.getcwd()}}")
        elif step == "review":
            say({{"score": 3 if attempt == 1 else 9, "problems": [words]}})
    """)
    run = project.run(f"Goal {MARKUP}", "--check", "cat page.html").run
    shared = tmp_path / "shared.html"
    assert project.recif("report", run, "--html", "--out", shared).code == 0
    assert not any(str(place) in shared.read_text() for place in (project.root, Path.home()))

    tabs = [f"/agent/{tab}/root" for tab in ("brief", "transcript", "diff", "checks", "review", "messages")]
    for link in (dashboard.link, shared.as_uri()):
        for tab in ("", "/change", "/graveyard", "/report", *tabs):
            page.goto(f"{link}#/runs/{run}{tab}")
            expect(page.locator(".tabs [aria-current]")).to_have_attribute("href", f"#/runs/{run}{tab}")
            content = page.locator(".page > .stack").last
            if "change" in tab or "diff" in tab:
                button(page, "Open all").or_(button(page, "Close all")).wait_for()
                for closed in button(page, "Open all").all():
                    closed.click()
            expect(content).to_contain_text("<img src=x onerror=alert(1)>")
            assert not re.search("[\x1b\u202e]", content.text_content())
            assert page.locator("img, #planted, a[href^=javascript]").count() == 0
    assert page.locator("form").count() == 0


def test_history_and_metrics_in_light_and_dark(project, dashboard, page):
    runs = [crowd(project.root, number, 3, team=f"team-{number % 2}") for number in range(5)]
    runs[0].journal.write_text("nonsense\n")
    page.goto(f"{dashboard.link}#/history")
    expect(page.locator(".notice")).to_contain_text(runs[0].run)
    expect(page.locator(".columns").first.locator("a")).to_have_count(4)
    page.get_by_role("searchbox").fill("team-1")
    expect(page.locator("tbody tr")).to_have_count(2)

    page.get_by_role("link", name="Metrics").click()
    expect(page.locator("section", has_text="Collective intelligence")).to_contain_text("too few runs")
    page.get_by_role("link", name="By role").click()
    expect(page.get_by_role("row", name="worker")).to_contain_text("8100%")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 21, 23)")
    button(page, "Light or dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")

    dashboard.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("not answering")


WATCH = """field => {
    window.faults = [];
    const sample = () => {
        if (!field.isConnected || document.activeElement !== field) faults.push("focus");
        if (Math.abs(field.getBoundingClientRect().top - top) > 2) faults.push("place");
        for (const card of cards) if (!card.isConnected) faults.push("card");
        document.querySelectorAll("article").forEach((card) => cards.add(card));
        requestAnimationFrame(sample);
    };
    const [top, cards] = [field.getBoundingClientRect().top, new Set()];
    sample();
}"""


def test_a_changing_page_keeps_focus_scroll_and_typed_text(project, dashboard, page):
    """Looks at every frame, since Playwright's own waiting would hide a card that comes and goes."""
    memory, words = Memory(project.root), "This is wrong: the tide tables have been in feet since May."
    page.set_viewport_size({"width": 900, "height": 400})
    page.goto(f"{dashboard.link}#/inbox")
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    for name in ("Harbours", "Boats", "Buoys", "Tides"):
        memory.propose({"text": f"{name} are measured in metres."}, "assistant")
    field = page.locator("article", has_text="Tides").get_by_role("textbox")
    field.click()
    field.evaluate(WATCH)
    starting = project.start("run", *project.plan(task("a")))  # Its question comes in above.

    for number, letter in enumerate(words):
        page.keyboard.type(letter)
        page.wait_for_timeout(10_000 / len(words))
        if number % 20 == 0:
            memory.propose({"text": f"Quay {number} is closed to trawlers."}, "assistant")
    starting.wait()
    expect(page.locator("article")).to_have_count(8)

    assert (field.input_value(), page.evaluate("[...new Set(faults)]")) == (words, [])


def test_a_double_click_is_one_decision(project, dashboard, page):
    memory = Memory(project.root)
    for name in ("Harbours", "Boats"):
        memory.propose({"text": f"{name} are measured in metres."}, "assistant")
    page.goto(f"{dashboard.link}#/inbox")
    button(page, "Approve").first.click()
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("body.sending")).to_have_count(0)

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    assert page.locator("body.sending").count() == 0
    assert page.locator("button:hover").text_content() == "Approve"
    assert (len(memory.entries()), len(memory.queue())) == (1, 1)


def test_a_page_stays_on_the_run_that_was_opened(project, dashboard, page):
    first = crowd(project.root, 1, 2)
    page.goto(f"{dashboard.link}#/runs/latest")
    expect(page.locator(".heading")).to_contain_text(first.run)
    second = crowd(project.root, 2, 2)

    with page.expect_request("**/api/runs/*") as refresh:
        page.evaluate("dispatchEvent(new Event('redraw'))")

    assert refresh.value.url.endswith(first.run)
    page.get_by_role("link", name="Run", exact=True).click()
    expect(page.locator(".heading")).to_contain_text(second.run)
