"""Work is started, reviewed, sent back and taken, in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import button
from support.calc import FIXED, TWO, make_calc, work

pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]


def test_a_line_is_commented_on_by_keyboard_and_the_follow_up_is_applied(
    project, dashboard, page, monkeypatch
):
    make_calc(project, monkeypatch)
    work(project, {"calc.py": FIXED, "tests/test_two.py": TWO}, reply="Fix\n\n## Caveats\n- Only integers.")
    project.script('wait_for("go"); write("notes.txt")')
    page.goto(dashboard.link)
    expect(page.locator(".work")).to_contain_text("proven")
    expect(page.locator(".work")).to_contain_text("Only integers.")
    page.get_by_role("link", name="Make sums right").press("Enter")
    for words in ("test_two fails without the change", "2 passed", "3 passed", "Only integers."):
        expect(page.locator(".side")).to_contain_text(words)

    page.get_by_role("button", name="calc.py").press("Enter")
    page.locator(".lines").wait_for()
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Say why in notes.txt")  # At once, as a person does.
    expect(page.get_by_label("Your comment on line 2")).to_have_value("Say why in notes.txt")
    page.reload()
    button(page, "Send with 1 comment").press("Enter")
    expect(page.locator("main")).to_contain_text("is running. Its work is not here")
    expect(page.locator(".side form")).to_have_count(0)
    project.mark("go")
    expect(page.locator(".files h2")).to_contain_text("3 files")
    assert "calc.py:2" in (prompt := project.sessions(step="work")[-1].prompt)
    assert "Say why in notes.txt" in prompt

    button(page, "Apply to main").press("Enter")
    expect(page.locator(".side")).to_contain_text("main has all of it")
    expect(button(page, "Apply to main")).to_have_count(0)
    assert (project.root / "notes.txt").exists()


def test_a_change_that_moves_while_it_is_read_is_not_applied_unseen(project, dashboard, page):
    run = project.run("Write it", "--quality", "standard", "--max-agents", 1)
    page.goto(f"{dashboard.link}#/runs/latest/change")
    expect(page.locator(".file")).to_have_count(1)
    project.git("switch", "--quiet", run.branch)
    project.commit({"more.txt": "More.\n"})
    project.git("switch", "--quiet", "main")

    expect(page.locator("main")).to_contain_text("has moved since you opened this")
    expect(page.locator(".file")).to_have_count(1)
    button(page, "Apply to main").click()
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    button(page, "Show it as it is").click()

    expect(page.locator(".file")).to_have_count(2)
    expect(page.locator("main")).to_contain_text("has changed since it was checked")
    assert project.files("main") == {"README.md"}


def test_a_run_is_started_after_its_limits_are_shown(project, dashboard, page):
    page.goto(f"{dashboard.link}#/start")
    page.get_by_label("Goal").fill("Write it")
    button(page, "Show the limits").click()
    expect(page.locator("dl")).to_contain_text("$20.00")
    page.get_by_label("Dollars in all").fill("2.5")
    button(page, "Show the limits").click()
    expect(page.locator("dl")).to_contain_text("$2.50")

    button(page, "Start within these limits").click()

    expect(page.locator(".heading .pill")).to_have_text("delivered")
    assert dashboard.get("/runs/latest")["limits"]["budget_usd"] == 2.5


def test_a_backlog_is_started_and_a_ticket_gets_its_pull_request(hub, project, dashboard, page):
    project.configure(quality="standard", max_agents=1)
    project.script('spend(0.5); write(goal[:4]); say("Done\\n\\n## Caveats\\n- Only commas.")')
    project.write({"TODO.md": "- [ ] Export\n- [x] Rename\n"})
    page.goto(f"{dashboard.link}#/start/backlog")
    page.get_by_label("File or folder").fill("TODO.txt")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("TODO.txt")
    page.get_by_label("File or folder").fill("TODO.md")
    page.get_by_label("Minutes in all").fill("90")
    button(page, "Show the limits").click()
    expect(page.locator("dl")).to_contain_text(re.compile("1 h 30 min.*TicketsExport$"))
    button(page, "Start within these limits").click()

    expect(page.locator(".work")).to_contain_text(re.compile(r"Export.*delivered.*\$0.50.*Only commas"))
    page.get_by_role("link", name="Export").click()
    page.get_by_text("Open a pull request").click()
    button(page, "Push").click()
    expect(page.get_by_role("status")).to_contain_text("Opened pull request")
    page.get_by_role("link", name="Inbox").click()

    [pull] = hub.pulls.values()
    expect(page.locator(".backlog .work a[target]")).to_have_text(f"Pull request {pull['number']}")
    assert (pull["draft"], "Only commas." in pull["body"]) == (False, True)


def test_a_backlog_is_started_from_a_label(hub, project, dashboard, page):
    project.configure(quality="standard", max_agents=1)
    project.script('write("export.txt")')
    hub.issue("Export")
    hub.issue("Rename", label="day")
    page.goto(f"{dashboard.link}#/start/backlog")
    page.get_by_label("issues with this label").fill("night")
    button(page, "Show the limits").click()
    expect(page.locator("dl")).to_contain_text(re.compile("TicketsExport$"))
    button(page, "Start within these limits").click()

    expect(page.locator(".work")).to_contain_text([re.compile("Export.*delivered")])
    assert (len(project.sessions(step="work")), hub.pulls) == (1, {})
