"""The dashboard and the shared report, in a real Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browser import MARKUP, button
from support.journals import Story, crowd
from support.project import eventually, task

from recif.app.memory.facade import Memory

# Playwright keeps an event loop running, so a run cannot be started in this process.
pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]


OFF_SCREEN = """[...document.querySelectorAll("#app *")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)"""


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
    workers = [session.agent for session in project.sessions(step="work")]
    assert (workers, len(project.journal("told"))) == (["root/b"], 1)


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


def test_money_spent_on_failures_is_shown_and_unknown_cost_has_no_bar(project, dashboard, page):
    for number, (team, usd, ending) in enumerate(
        [("a", 1, "delivered"), ("b", 6, "failed"), ("c", None, "delivered")]
    ):
        (story := Story(project.root, number, team=team)).session(0, 5, usd=usd)
        story.end(5, ending)
    page.goto(f"{dashboard.link}#/metrics")
    expect(page.locator(".stat", has_text="Cost per delivery")).to_contain_text("at least $3.50")
    chart = page.locator(".pair section", has_text="Cost per delivery")
    expect(chart.locator("em")).to_have_text(["$6.00, no delivery", "unknown"])
    expect(chart.locator(".meter")).to_have_count(1)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".columns .unknown")).to_have_count(1)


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

    project.write({"TODO.md": f"- [ ] Rename {'very_' * 20}long\n"})
    project.recif("backlog", "TODO.md")
    sections = "inbox", "start/backlog", "history", "metrics", "memory"
    for address in (*sections, f"runs/{run}", f"runs/{run}/change"):
        page.goto("about:blank")
        page.goto(f"{dashboard.link}#/{address}")
        page.locator("h1").wait_for()
        assert page.evaluate(OFF_SCREEN) == [], address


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
    page.get_by_role("searchbox").fill("delivered team-1")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("tbody tr").first).to_contain_text("2026")
    page.get_by_label("From").fill("2026-02-01")
    expect(page.locator("main")).to_contain_text("No run matches")
    expect(page.locator("main")).not_to_contain_text("Infinity")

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
