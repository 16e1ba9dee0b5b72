"""Decay, merges, damage and crashes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from memory.claims import PORT, TIMEOUT, learn, statuses, told

from recif.app.memory.facade import Memory, Source, learned_routes
from recif.memory.records import ADJOURNING, TRACK_RECORD, Proposal

WRITER = """
import sys
from recif.app.memory.facade import Memory
memory = Memory(sys.argv[1])
for number in range(int(sys.argv[3])):
    print(memory.add("fact", f"Writer {sys.argv[2]} wrote note {number}.").id, flush=True)
"""


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"app/config.py": "PORT = 9090\n"}, "stale"),
        ({"app/config.py": None}, "stale"),
        ({"app/config.py": "class Config:\r\n    X = 1\r\n    Y = 2\r\n    PORT = 8080\r\n"}, "active"),
        ({"app/config.py": None, "settings.py": "PORT = 8080\n"}, "active"),
    ],
)
def test_an_entry_follows_the_lines_it_cites(shop, memory, files, status):
    learn(memory, PORT)
    for path, text in files.items():
        shop.write({path: text}) if text else (shop.root / path).unlink()
    assert statuses(memory) == [status]
    assert bool(memory.search("port")) == (status == "active")


def test_a_copy_that_was_always_elsewhere_does_not_keep_it_alive(shop, memory):
    shop.commit({"example.py": "PORT = 8080\n"})
    learn(memory, PORT)
    shop.commit({"app/config.py": "PORT = 9090\n"})
    assert statuses(memory) == ["stale"]


def test_a_stale_entry_is_confirmed_by_new_evidence_or_by_a_person(shop, memory):
    learn(memory, PORT)
    learn(memory, TIMEOUT)
    shop.commit({"app/config.py": "PORT: int = 8080\nTIMEOUT_SECONDS: int = 30\n"})
    assert told(memory) == []
    learn(memory, PORT, evidence=["app/config.py:1"])
    memory.confirm(memory.entries(everything=True)[1].id)
    assert [(entry.text, entry.evidence) for entry in memory.entries()] == [
        (PORT["text"], ["app/config.py:1"]),
        (TIMEOUT["text"], ["app/config.py:2"]),
    ]


def test_a_new_value_replaces_a_stale_one_with_no_model(shop, memory):
    learn(memory, PORT)
    shop.commit({"app/config.py": "\n\nPORT = 9090\n"})
    assert learn(memory, PORT, text="The API listens on port 9090.").status == "accepted"
    assert statuses(memory) == ["superseded", "active"]


def on_two_branches(shop, act):
    shop.commit({"base.txt": "base\n"})
    for name in ("left", "right"):
        shop.git("switch", "--quiet", "--create", name, "main")
        act(Memory(shop.root), name)
        shop.commit({})
    shop.git("merge", "--quiet", "--no-edit", "left")
    return Memory(shop.root)


def test_two_branches_that_both_learned_merge_cleanly(shop):
    def act(memory, name):
        learn(memory, PORT, Source(agent="root", run=name))
        memory.add("procedural", f"Turn {name} at the lights.")

    memory = on_two_branches(shop, act)
    assert (len(memory.search("port")), len(memory.entries("procedural")), memory.damage()) == (1, 2, [])
    assert [ticket.status for ticket in memory.tickets()] == ["accepted"] * 4
    assert not {"soul.md", "routing.json", ".lock"} & {Path(path).name for path in shop.files("HEAD")}


def test_rival_updates_from_two_branches_are_never_both_active(shop, memory):
    memory.add("fact", "We drive in the middle.")
    old = memory.entries()[0].id
    memory = on_two_branches(shop, lambda memory, name: memory.add("fact", f"We drive {name}.", replaces=old))
    assert statuses(memory) == ["superseded", "disputed", "disputed"]
    memory.confirm(memory.live()[0].id)
    assert told(memory) == ["We drive left."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_people_may_edit_entries_and_ledgers_in_any_editor(memory, encoding):
    memory.add("fact", "Releases are cut on Mondays.")
    (page,) = memory.store.folder.glob("semantic/*.md")
    for file in (page, memory.store.ticket_ledger.path):
        text = file.read_text().replace("Mondays", "Fêtes").replace('kind: "fact"', "Kind: fact")
        file.write_text(text, encoding=encoding, newline="\r\n")
    (page.parent / "by-hand.md").write_text("Staging is reset nightly.\n")
    memory.add("fact", "Invoices go out monthly.")
    assert [entry.text for entry in memory.search("fetes")] == ["Releases are cut on Fêtes."]
    assert (len(memory.tickets()), len(memory.search("staging")), memory.damage()) == (2, 1, [])


def test_damage_is_named_and_kept_and_the_rest_opens(memory):
    learn(memory, PORT)
    folder, ledger = memory.store.folder, memory.store.ticket_ledger.path
    broken = b'{"v": 2, "text": "from the future"}\n[]\n{"text": "cut sh\xc3'
    ledger.write_bytes(ledger.read_bytes() + broken)
    (folder / "semantic/newer.md").write_text("---\nversion: 2\n---\nLater.\n")
    (folder / "semantic/torn.md").write_text("---\nkind: fa")
    learn(memory, TIMEOUT)
    assert told(memory) == [PORT["text"], TIMEOUT["text"]]
    named = "\n".join(memory.damage())
    for place in (
        "line 2: written in format 2",
        "line 3",
        "line 4",
        "newer.md: written in format 2",
        "torn.md",
    ):
        assert place in named
    assert broken in ledger.read_bytes()


def test_the_index_is_only_a_cache(shop):
    shop.recif("memory", "add", "semantic", "Staging is reset nightly.")
    (index,) = Path(os.environ["RECIF_HOME"]).glob("memory/*.sqlite")
    for file in index.parent.glob("*.sqlite*"):
        file.write_bytes(b"not a database" * 1000)
    assert len(Memory(shop.root).search("staging")) == 1


def test_a_ticket_whose_decision_was_lost_gives_the_same_entry_again(memory):
    learn(memory, PORT)
    before = memory.entries()
    memory.store.decision_ledger.path.write_text("")
    memory.settle()
    assert (memory.entries(), memory.tickets()[0].status) == (before, "accepted")


@pytest.mark.slow
def test_eight_writers_some_killed_lose_no_acknowledged_ticket(shop, memory):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, shop.root, str(number), "8" if number < 5 else "9999"],
            stdout=subprocess.PIPE,
            text=True,
        )
        for number in range(8)
    ]
    shop.started += writers
    acknowledged = [writer.stdout.readline().strip() for writer in writers[5:] for _ in range(3)]
    for writer in writers[5:]:
        writer.send_signal(signal.SIGKILL)
    for writer in writers:
        with writer:
            acknowledged += writer.stdout.read().split()
    assert [writer.returncode for writer in writers] == [0] * 5 + [-signal.SIGKILL] * 3
    assert len(acknowledged) >= 49
    assert set(acknowledged) <= {ticket.id for ticket in memory.tickets() if ticket.status == "accepted"}
    assert set(acknowledged) <= {entry.ticket for entry in memory.entries()}


@pytest.mark.parametrize(
    "text", ["Titles are underlined:\n=======\nlike this.", "--- starts a YAML document."]
)
def test_an_entry_that_looks_like_damage_survives_a_new_index(memory, text):
    memory.add("fact", text)
    (page,) = memory.store.folder.glob("semantic/*.md")
    os.utime(page, (0, 0))
    assert (told(memory), memory.damage()) == ([text], [])


def test_a_conflicted_entry_is_named_and_not_recalled(memory):
    memory.add("fact", "We drive left.")
    (page,) = memory.store.folder.glob("semantic/*.md")
    conflict = f"{'<' * 7} ours\nWe drive left.\n{'=' * 7}\nWe drive right.\n{'>' * 7} theirs"
    page.write_text(page.read_text().replace("We drive left.", conflict))
    assert (told(memory), len(memory.damage())) == ([], 1)


@pytest.mark.parametrize(
    ("session", "domains"), [("work-1", ["docs"]), (ADJOURNING, 3)], ids=["claimed", "damaged"]
)
def test_only_a_sound_track_record_of_recif_s_own_counts(shop, memory, session, domains):
    data = {"role": "writer", "domains": domains, "passed": True}
    memory.file(
        [Proposal(kind=TRACK_RECORD, text="It passed.", data=data)], Source(agent="x", session=session)
    )
    assert (learn(memory, PORT).status, learned_routes(shop.root)) == ("accepted", {})


def test_a_person_sees_what_a_stale_entry_cites_and_corrects_it(shop, memory):
    learn(memory, PORT)
    rival = learn(memory, PORT, text="The API listens on port 9090.")
    assert [entry.text for entry in memory.clashes(rival)] == [PORT["text"]]
    assert "PORT = 8080" in memory.citations(rival)[0].text
    shop.commit({"app/config.py": "import os\n\nPORT = 443\n"})
    (stale,) = memory.unsettled()
    assert "PORT = 443" in memory.citations(stale)[0].text
    memory.correct(stale.id, "The API listens on port 443.")
    assert (told(memory), memory.unsettled()) == (["The API listens on port 443."], [])
