import json

import pytest
from memory.claims import PORT, TIMEOUT, curator, learn, told
from typer.testing import CliRunner

from recif import InputError
from recif.cli.commands import memory_queue
from recif.cli.main import application

LINES = '{"text": "Staging is reset nightly.", "type": "semantic"}\n\n'
LINES += '{"Text": "Déployer à midi.", "type": "Procedural"}\n'


@pytest.fixture
def command(shop, monkeypatch):
    monkeypatch.chdir(shop.root)

    def run(*args, typed=None):
        return (
            CliRunner()
            .invoke(application(), ["memory", *map(str, args)], input=typed, catch_exceptions=False)
            .stdout
        )

    return run


def test_a_person_adds_finds_traces_exports_and_forgets(command):
    added = json.loads(command("add", "semantic", "Use <b>tabs</b> in \x1b[31mMakefiles.", "--json"))
    for listing in (("show",), ("show", "semantic"), ("search", "--makefile", "--limit", 1), ("tickets",)):
        (found,) = json.loads(command(*listing, "--json"))
        assert (found["text"], {"id", "status"} <= found.keys()) == ("Use <b>tabs</b> in Makefiles.", True)
    assert "accept  by person" in command("why", added["id"])
    assert r"Use \<b>tabs" in command("export")
    command("forget", added["id"][:5])
    assert json.loads(command("show", "--json")) == []
    assert "forgotten" in command("search", "tabs", "--all")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_import_reads_files_as_people_save_them(command, shop, memory, encoding):
    (file := shop.desk / "notes.jsonl").write_text(LINES, encoding=encoding, newline="\r\n")
    assert command("import", file) == "2 added, 0 already known, 0 refused.\n"
    assert command("import", file) == "0 added, 2 already known, 0 refused.\n"
    assert [entry.text for entry in memory.entries("procedural")] == ["Déployer à midi."]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("{oops", "line 4: not valid JSON"),
        ('{"text": "x y", "type": "semantik"}', "Did you mean 'semantic'"),
        ("{}", "line 4: The text is empty"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(command, shop, memory, line, problem):
    (file := shop.desk / "notes.jsonl").write_text(LINES + line)
    with pytest.raises(InputError, match=problem):
        command("import", file)
    assert memory.tickets() == []


def test_clear_asks_first(command, memory):
    learn(memory, PORT)
    memory.add("procedural", "Run make first.")
    with pytest.raises(InputError, match="--yes"):
        command("clear", "semantic")
    assert command("clear", "semantic", "--yes") == "Forgot 1 item.\n"
    assert told(memory) == ["Run make first."]


def test_review_walks_the_queue(command, memory, monkeypatch):
    for claim in (PORT, TIMEOUT):
        memory.propose(claim | {"scope": "team"}, "claude")
    assert "recif memory approve ID" in command("review")
    monkeypatch.setattr(memory_queue, "at_terminal", lambda: True)
    command("review", typed="what\na\nr\nToo obvious.\n")
    assert [(each.status, each.reason) for each in memory.tickets()] == [
        ("accepted", "A person approved it."),
        ("rejected", "Too obvious."),
    ]


@pytest.mark.slow
def test_curate_judges_tickets_and_unchecked_entries_in_one_call(shop, memory):
    assert (shop.recif("memory", "curate").code, shop.steps) == (0, [])
    learn(memory, TIMEOUT)
    memory.propose({"text": "Le serveur écoute en local.", "evidence": "app/config.py:3"}, "claude")
    shop.script(curator())
    assert "accepted" in shop.recif("memory", "curate").out
    assert (shop.steps, [each.trust for each in memory.entries()]) == (["root curate"], ["verified"] * 2)


def test_an_imported_line_replaces_what_has_its_subject(command, shop, memory):
    command("add", "semantic", "The port is 8080.", "--subject", "port")
    lines = [{"text": f"The port is {port}.", "type": "semantic", "subject": "port"} for port in (9090, 7070)]
    (file := shop.desk / "notes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command("import", file)

    assert [entry.text for entry in memory.entries()] == ["The port is 7070."]


def test_an_export_that_cannot_be_written_says_what_to_do(command):
    with pytest.raises(InputError, match="Give --out"):
        command("export", "--out", "missing/memory.md")


def test_a_standing_rule_is_added_or_made_of_an_entry(command, memory):
    assert "Every agent will be told" in command("add", "semantic", "Dates are in UTC.", "--always")
    learn(memory, PORT), learn(memory, TIMEOUT)
    command("confirm", memory.entries()[1].id, "--always")
    assert [each["text"] for each in json.loads(command("show", "rules", "--json"))] == [
        "Dates are in UTC.",
        PORT["text"],
    ]


def test_a_ticket_is_shown_with_its_lines_and_in_french(command, memory, monkeypatch):
    learn(memory, PORT | {"text": "The API listens on port 9090."})
    monkeypatch.setenv("LANGUAGE", "fr")
    shown = command("review")
    assert all(each in shown for each in ("à décider", "peut-être sans rapport", "| PORT = 8080"))
