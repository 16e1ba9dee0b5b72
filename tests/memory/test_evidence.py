"""Evidence as agents write it: places in files, commands and documents."""

import pytest
from memory.claims import ALONE, curator, learn, saying, told
from support import documents

FILES = {
    "src/shop/cart.py": """\
        import os


        class Cart:
            def total(self):
                return round_half_even(self.amounts)

            def clear(self):
                self.amounts = []
    """,
    "docs/guide.md": "# Guide\n\nHello.\n\n## Rounding rules\n\nTotals use round_half_even.\n\n## Tax\n",
}
CLAIM = {"text": "A cart's total goes through `round_half_even`, in cart.py."}
TOTAL, GUIDE = "src/shop/cart.py:5-6", "docs/guide.md:5-8"


def test_a_place_is_found_however_it_is_written(shop, memory):
    shop.commit(FILES)
    places = {
        "src/shop/cart.py::Cart.total": TOTAL,
        "src/shop/cart.py::Cart::total": TOTAL,
        "src/shop/cart.py:total": TOTAL,
        "cart.py#total": TOTAL,
        "`Cart.total` in src/shop/cart.py": TOTAL,
        "Cart.total()": TOTAL,
        "./src/shop/cart.py (lines 5-6)": TOTAL,
        "shop\\cart.py, lignes 5 à 6": TOTAL,
        "lines 5-6": TOTAL,
        "[cart](src/shop/cart.py#L5-L6)": TOTAL,
        "https://git.example.org/a/shop/blob/main/src/shop/cart.py#L5-L6": TOTAL,
        "cart.py": "src/shop/cart.py:6",
        "docs/guide.md#rounding-rules": GUIDE,
        'guide.md, section "Rounding rules"': GUIDE,
        "docs/guide.md § Rounding": GUIDE,
        "cart.py::Cart.discount": None,
        "cart.py:400": None,
        "basket.py": None,
    }
    found = {}
    for cited in places:
        (citation,) = memory.citations(memory.propose(CLAIM | {"evidence": [cited]}, "claude"))
        found[cited] = None if citation.problem else citation.cited
    assert found == places


def test_an_address_waits_for_a_person_and_stays_with_the_entry(memory):
    ticket = learn(memory, {"text": "Version 3 drops XML.", "evidence": ["https://example.org/news"]})
    assert (ticket.status, told(memory)) == ("pending", [])
    memory.approve(ticket.id)
    assert memory.entries()[0].evidence == ["https://example.org/news"]


@pytest.mark.slow
@pytest.mark.in_memory
def test_a_cited_command_runs_once_under_the_policy_and_the_curator_sees_its_output(shop, memory):
    shop.commit({"hello.sh": f"echo x >> {shop.desk}/ran; echo greetings from the script; touch litter"})
    shop.configure(sandbox="off")
    claims = [
        {"kind": "procedure", "text": "Greet with `sh hello.sh`.", "evidence": ["sh hello.sh"]},
        {"text": "The hello script prints greetings.", "evidence": ["check: sh hello.sh"]},
        {"kind": "procedure", "text": "Build with `sh build.sh`.", "evidence": ["$ sh build.sh"]},
        {"kind": "procedure", "text": "Publish by pushing.", "evidence": ["check: git push origin main"]},
    ]
    shop.script(saying(*claims))
    done = shop.run("Anything", *ALONE)
    assert [each["command"] for each in shop.journal("command_ran")] == ["sh hello.sh", "sh build.sh"]
    assert ((shop.desk / "ran").read_text(), "litter" in shop.files(done.branch)) == ("x\n", False)
    prompt = shop.sessions(step="curate")[0].prompt
    assert all(seen in prompt for seen in ("greetings from the script", "(failed)", "was not run"))
    statuses = [ticket.status for ticket in memory.tickets()]
    assert (statuses[0], statuses[2:]) == ("accepted", ["pending", "pending"])


@pytest.mark.slow
@pytest.mark.in_memory
def test_the_facts_of_a_document_job_are_active_with_no_apply(shop, memory):
    (shop.desk / "mon étude.pdf").write_bytes(
        documents.pdf(["Introduction", "The market grows by 12% a year."])
    )
    (shop.desk / "notes.txt").write_text("Our rival Teapot sells at 4 euros.\n", encoding="utf-16")
    claims = [
        {"text": "The market grows by 12% a year.", "evidence": ["mon étude.pdf, p. 2"]},
        {"text": "Teapot sells at 4 euros.", "evidence": [".recif/context/notes.txt:1"]},
        {"text": "Our slogan is Steep Dreams.", "evidence": ["plan.md#slogan"]},
        {"text": "Churn is low in Lyon.", "evidence": [".recif/context/mon étude.pdf#page=9"]},
    ]
    writes = "write('plan.md', '# Plan\\n\\n## Slogan\\n\\nSteep Dreams.\\n')"
    shop.script(saying(*claims, also=writes) + curator())
    sources = [part for name in ("mon étude.pdf", "notes.txt") for part in ("--context", shop.desk / name)]
    assert shop.run("Write a plan", *ALONE, *sources, "--out", shop.desk / "out").status == "delivered"

    assert [(each.text, each.trust) for each in memory.entries()] == [
        (claim["text"], "verified") for claim in claims[:3]
    ]
    assert memory.entries()[0].evidence == [".recif/context/mon étude.pdf#page=2"]
    assert "has no page=9" in memory.queue()[0].reason
