"""Which entries a task is told, and how they outlast changes to the code."""

import subprocess
import sys

import pytest
from memory.claims import ALONE, PORT, RULE, curator, judge, learn, statuses, told
from support.project import task

from recif.app.memory.facade import Memory
from recif.memory.relevance import Need
from recif.memory.store import Audience

ENTRIES = {
    "port": ("The API listens on port 8080.", "app/config.py:3"),
    "lock": ("`DatabaseLocked` means that two test runs share one SQLite file.",),
    "invoice": ("Invoices are numbered without gaps, so never delete one.",),
}
CART = """\
class Cart:
    def label(self, name):
        return {'name': name, 'kind': 'cart', 'currency': 'EUR', 'rounding': 'half-even', 'vat': True}
"""
LABEL = {"text": "A cart's label has the currency EUR.", "evidence": ["cart.py::Cart.label"]}


@pytest.fixture
def known(memory):
    for text, *evidence in ENTRIES.values():
        memory.add("semantic", text, evidence=evidence)
    return {entry.id: name for entry, name in zip(memory.entries(), ENTRIES, strict=True)}


def test_entries_are_found_by_goal_path_and_error_or_not_at_all(memory, known):
    def found(*need):
        return [known[each] for each in memory.library.recall(Need(*need), Audience()).ids]

    assert found("Let clerks delete invoices") == ["invoice"]
    assert found("Tidy up", ["app/**"]) == ["port"]
    assert found("Tidy up", [], "E   app.db.DatabaseLocked: try again") == ["lock"]
    assert memory.briefing("Add a test, and fix the error in the README file", Audience()) == ("", [])


def test_standing_rules_keep_to_their_budget(shop):
    memory = Memory(shop.root, {"settings": {"memory": {"rules_tokens": 40}}})
    for text in ("Dates are in UTC, and never local.", "Logs are in English only.", RULE):
        memory.add("semantic", text, always=True)
    recalled = memory.library.recall(Need("Anything"), Audience())
    assert (recalled.rules[0].text, recalled.rules_left_out) == (RULE, 1)


@pytest.mark.slow
@pytest.mark.in_memory
def test_a_planner_picks_from_the_index_and_a_failed_check_recalls_more(shop, known):
    (invoice,) = (each for each in known if known[each] == "invoice")
    check = "test -f ok || { echo DatabaseLocked | rev | rev; false; }".replace("Locked", "Lock''ed")
    tasks = [
        task("a", goal="Annuler une facture", memory=[invoice, "made-up"]),
        task("b", goal="Traduire le guide", checks=[check]),
    ]
    shop.script(f"""
        if step == "plan": say({{"tasks": {tasks!r}}})
        if (name, attempt) == ("b", 2): write("ok")
    """)
    assert shop.run("Gérer les factures", "--quality", "standard").status == "delivered"

    def heard(**session):
        prompt = shop.sessions(**session)[0].prompt
        return [name for name, (text, *_) in ENTRIES.items() if text in prompt]

    assert heard(step="plan") == list(ENTRIES)
    assert (heard(agent="root/a"), heard(agent="root/b")) == (["invoice"], [])
    assert heard(agent="root/b", attempt=2) == ["lock"]


def test_an_entry_outlasts_a_formatter_and_a_move_and_shows_its_present_path(shop, memory):
    shop.commit({"cart.py": CART})
    learn(memory, LABEL)
    subprocess.run([sys.executable, "-m", "ruff", "format", "-qn", "cart.py"], cwd=shop.root, check=True)
    shop.git("mv", "cart.py", "app/basket.py")
    (entry,) = memory.entries()
    assert entry.evidence == ["app/basket.py:2-9"]
    shop.write({"app/basket.py": CART.replace("EUR", "USD")})
    assert statuses(memory) == ["stale"]


@pytest.mark.slow
@pytest.mark.in_memory
@pytest.mark.parametrize("holds", [True, False])
def test_a_stale_entry_that_a_task_wanted_is_judged_again_once(shop, memory, holds):
    judge(memory, memory.propose(PORT, "claude"), "new")
    shop.commit({"app/config.py": f"PORT: int = {8080 if holds else 9090}\n"})
    shop.script(curator(supported=holds))
    for goal in ("Translate the README", "Document the API port", "Print the API port"):
        shop.run(goal, *ALONE)
    assert shop.steps == ["root work", "root work", "root curate", "root work"]
    assert "PORT: int" in shop.sessions(step="curate")[0].prompt
    assert (told(memory), PORT["text"] in shop.sessions()[-1].prompt) == ([PORT["text"]] * holds, holds)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("f(\n    a, b  # why\n)", "f(\n    a,\n    b,  # why\n)", "active"),
        ('fail(\n    f"{name} is not"\n    " installed"\n)', "fail(f'{name} is not installed')", "active"),
        ("ok = !(own.call(o, key))", "ok = !own.call(o, key);", "active"),
        ("ok = !(own && key)", "ok = !own && key;", "stale"),
        ("total = (net + tax) * rate", "total = net + tax * rate", "stale"),
        ('fail("not " "installed")', 'fail("not ", "installed")', "stale"),
    ],
)
def test_only_a_change_of_layout_leaves_an_entry_active(shop, memory, before, after, status):
    shop.write({"code.py": f"{before}\n"})
    memory.add("fact", "It matters.", evidence=["code.py:1-9"])
    shop.write({"code.py": f"\n{after}\n"})
    assert statuses(memory) == [status]
