"""A page that changes never takes the reader's focus, place or words."""

from itertools import cycle

import pytest
from playwright.sync_api import expect
from support.browser import button
from support.journals import crowd
from support.project import task

from recif.app.memory.facade import Memory

pytestmark = [pytest.mark.slow, pytest.mark.end_to_end]

WORDS = "Use metres, not feet"
# Looks after every change, since Playwright's own waiting would hide a card that comes and goes.
WATCH = """field => {
    window.faults = new Set();
    const [top, cards] = [field.getBoundingClientRect().top, new Set()];
    const sample = () => {
        if (!field.isConnected || document.activeElement !== field) faults.add("focus");
        if (scrollY && Math.abs(field.getBoundingClientRect().top - top) > 2) faults.add("place");
        for (const card of cards) if (!card.isConnected) faults.add("card");
        document.querySelectorAll("article.asking, .work, .file").forEach((card) => cards.add(card));
    };
    const changes = {childList: true, subtree: true, characterData: true};
    new MutationObserver(sample).observe(document.body, changes);
    sample();
}"""


def test_every_page_is_typed_in_for_ten_seconds_while_the_project_changes(project, dashboard, tab):
    memory = Memory(project.root)
    project.script("""
        while name == "slow" or goal == "Spend":
            spend(0.01 if name == "slow" else 2)
            time.sleep(0.5)
        write("a.txt")
    """)
    done = project.run(*project.plan(task("a"))).run
    memory.add("semantic", "Buoys are yellow.")
    for name in ("Harbours", "Boats", "Tides"):
        memory.propose({"text": f"{name} are measured in metres."}, "assistant")
    asking = project.recif("run", *project.plan(task("a")), "--json").run
    project.recif("approve")
    project.resume()
    project.write({"TODO.md": "- [ ] Spend\n"})
    project.recif("backlog", "TODO.md", "--yes", "--budget-usd", 1, "--max-agents", 1)
    live = project.run(*project.plan(task("slow")), "--detach").run

    def on_a_line(page):
        button(page, "Open all").click()
        button(page, "Comment on line 1").click()
        return page.get_by_label("Your comment on line 1")

    def in_the_plan(page):
        page.get_by_text("Edit the plan").click()
        return page.get_by_label("The plan")

    finders = {
        "inbox": lambda page: page.locator("article", has_text="Tides").get_by_role("textbox").last,
        "start": lambda page: page.get_by_label("Goal"),
        "history": lambda page: page.get_by_role("searchbox"),
        "memory": lambda page: page.get_by_role("searchbox"),
        f"memory/entry/{memory.entries()[0].id}": lambda page: page.get_by_role("textbox"),
        f"runs/{asking}": in_the_plan,
        f"runs/{asking}/agent/brief/root": lambda page: page.get_by_label("A comment"),
        f"runs/{done}/change": on_a_line,
        f"runs/{live}/agent/messages/root/slow": lambda page: page.get_by_role("textbox"),
    }
    read_only = {
        "backlogs/backlog": lambda page: page.get_by_label("Dollars in all"),
        "metrics": lambda page: page.get_by_role("link", name="By role"),
        f"runs/{live}": lambda page: page.get_by_role("link", name="slow", exact=True),
    }
    fields = {}
    for (address, find), width in zip((finders | read_only).items(), cycle([900, 360])):
        (page := tab(viewport={"width": width, "height": 400})).goto(f"{dashboard.link}#/{address}")
        fields[address] = field = find(page)
        field.clear() if address in finders else field.focus()
        field.evaluate(WATCH)

    starting = project.start("run", *project.plan(task("a")))  # Its question comes in above.
    for number, letter in enumerate(WORDS):
        for address in finders:
            fields[address].page.keyboard.type(letter)
        page.wait_for_timeout(10_000 / len(WORDS))
        if number % 6 == 0:
            memory.propose({"text": f"Quay {number} is closed to trawlers."}, "assistant")
            project.commit({f"quay-{number}.txt": "Closed.\n"})
            crowd(project.root, number, 2)
    starting.wait()
    expect(fields["inbox"].page.locator("article")).to_have_count(2 + 3 + 4)
    expect(fields[f"runs/{done}/change"].page.locator(".side")).to_contain_text("main has moved")

    assert {address: fields[address].input_value() for address in finders} == dict.fromkeys(finders, WORDS)
    faults = {address: field.page.evaluate("[...faults]") for address, field in fields.items()}
    assert faults == {address: [] for address in fields}
