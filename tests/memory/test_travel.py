"""Where git tracks the memory, a run changes no tracked file, and what it learned goes with its work."""

import pytest
from memory.claims import ALONE, PORT, RULE, SAID, TIMEOUT, curator, learn, saying, told

from recif.app.memory.facade import Memory

pytestmark = [pytest.mark.slow, pytest.mark.in_memory]
MOVED = PORT | {"text": "The API listens on port 9090.", "evidence": ["app/config.py:3"]}
MOVES = "write('app/config.py', 'import os\\n\\nPORT = 9090\\nTIMEOUT_SECONDS = 30\\n')"


@pytest.fixture(autouse=True)
def tracked(shop, memory):
    learn(memory, PORT)
    shop.commit({})


def cloned(shop):
    shop.git("clone", "--quiet", ".", str(clone := shop.desk / shop.git("rev-parse", "HEAD")))
    return Memory(clone)


@pytest.mark.parametrize(("flags", "commits"), [((), 2), (("--squash",), 1)])
def test_what_a_run_learned_is_recalled_at_once_and_committed_by_apply(shop, memory, flags, commits):
    before = shop.git("rev-parse", "HEAD")
    shop.script(saying(MOVED, TIMEOUT, also=MOVES) + curator())
    shop.run("Move the API", *ALONE)
    assert (shop.git("status", "--porcelain"), told(memory)) == ("", [PORT["text"], TIMEOUT["text"]])

    assert ".recif/memory" in shop.recif("apply", *flags).out
    assert shop.git("status", "--porcelain") == ""
    assert len(shop.git("rev-list", f"{before}..").split()) == commits
    for each in (memory, clone := cloned(shop)):
        assert [entry.status for entry in each.entries(everything=True)] == ["superseded", "active", "active"]
        assert (len(each.tickets()), each.damage()) == (3, [])
    assert clone.why(clone.entries()[0].id).decisions[-1].by == "model"
    assert "already has all" in shop.recif("apply", *flags).out

    shop.git("rm", "--quiet", *(f".recif/memory/semantic/{each.id}.md" for each in memory.entries()))
    assert told(memory) == []


def test_each_run_brings_its_own_memory_and_two_do_not_conflict(shop):
    runs = []
    for name, claim in (
        ("a", TIMEOUT),
        ("b", {"text": "The config imports `os`.", "evidence": "config.py:1"}),
    ):
        shop.script(saying(claim).replace("name +", f"{name!r} +") + curator())
        runs.append(shop.run(f"Write {name}", *ALONE).run)
    shop.recif("apply", runs[1])
    assert told(cloned(shop)) == [PORT["text"], "The config imports `os`."]
    shop.recif("apply", runs[0])
    assert (len(told(cloned(shop))), shop.git("status", "--porcelain")) == (3, "")


@pytest.mark.parametrize("confirmed", [True, False])
def test_what_a_person_said_is_committed_only_as_a_rule_even_if_that_run_is_not(shop, memory, confirmed):
    shop.recif("run", "Add prices", *ALONE)
    shop.recif("reject", "--comment", SAID)
    shop.resume()
    if confirmed:
        memory.approve(memory.unconfirmed()[0].id, text=RULE)
    shop.run("Something else", *ALONE)
    assert (shop.git("status", "--porcelain"), shop.recif("apply").code) == ("", 0)
    clone = cloned(shop)
    assert (RULE in told(clone), len(clone.tickets())) == (confirmed, 1 + confirmed)
    assert len(memory.unconfirmed()) == (not confirmed)


def test_memory_that_is_not_tracked_is_not_committed(shop, memory):
    shop.git("rm", "--quiet", "-r", "--cached", ".recif/memory")
    shop.git("commit", "--quiet", "--message", "Keep memory out")
    shop.script(saying(TIMEOUT))
    shop.run("Anything", *ALONE)
    shop.recif("apply")
    assert (len(told(memory)), told(cloned(shop))) == (2, [])
