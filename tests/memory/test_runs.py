"""Memory in real runs, with a scripted agent."""

import json

import pytest
from memory.claims import ALONE, PORT, TIMEOUT, block, learn, saying, statuses, told
from support.project import task

from recif.app.memory.facade import Memory, learned_routes

pytestmark = [pytest.mark.slow, pytest.mark.in_memory]


def last_prompt(project, step="work"):
    return project.sessions(step=step)[-1].prompt


def test_a_run_with_nothing_to_remember_costs_and_creates_nothing(shop):
    assert shop.run(*shop.plan(task("a"))).status == "delivered"
    assert shop.steps == ["root/a work"]
    assert not (shop.root / ".recif/memory").exists()


@pytest.mark.end_to_end
def test_run_two_gets_what_run_one_learned_until_the_code_changes(shop, memory):
    fact = {"text": "Exports use a semicolon `DELIMITER`.", "evidence": ["export.py:1"]}
    decision = {"kind": "decision", "text": "Write exports as CSV.", "why": "accountants use spreadsheets"}
    junk = [{"text": "All tests pass."}, {"text": "Add the CSV export", "evidence": ["export.py:1"]}, 7]
    shop.script(saying(fact, decision, *junk, also="write('export.py', 'DELIMITER = \";\"')"))
    first = shop.run("Add the CSV export", *ALONE)
    assert shop.steps == ["root work", "root curate"]
    assert [ticket.status for ticket in memory.tickets()] == ["accepted"] * 2 + ["rejected"] * 3
    assert "which no one checked" in first.report_text.partition("What was learned")[2]
    assert statuses(memory) == ["waiting", "active"]

    assert shop.recif("apply", "--squash").code == 0
    shop.script(saying(fact, also="write('exports.md')"))
    shop.run("Document the exports", "--quality", "standard")
    assert "accountants use spreadsheets" in last_prompt(shop, "plan")
    assert fact["text"] in last_prompt(shop)
    assert (memory.tickets()[-1].status, statuses(memory)) == ("duplicate", ["active", "active"])

    shop.commit({"export.py": 'DELIMITER = ","'})
    shop.script("")
    shop.run("Document the exports", *ALONE)
    assert fact["text"] not in last_prompt(shop)
    assert statuses(memory) == ["stale", "active"]


def test_the_old_value_holds_until_the_code_of_its_update_arrives(shop, memory):
    learn(memory, PORT)
    update = PORT | {"text": "The API listens on port 9090.", "evidence": ["app/config.py:1"]}
    shop.script(saying(update, also="write('app/config.py', 'PORT = 9090')"))
    shop.run("Move the API", *ALONE)
    assert (shop.steps, told(memory)) == (["root work", "root curate"], [PORT["text"]])
    shop.recif("apply")
    assert told(memory) == [update["text"]]


def test_rejected_work_teaches_nothing_and_a_failed_task_is_an_open_loop(shop, memory):
    lesson = {
        "kind": "lesson",
        "text": "`test -f ok` wants a file at the top.",
        "evidence": "check: test -f ok",
    }
    shop.configure(attempts=2)
    shop.script(f"""
        write(name + ".txt", str(attempt))
        if (name, attempt) == ("a", 2):
            write("ok"); say({block(lesson)!r})
        else:
            say({block(PORT, TIMEOUT)!r})
    """)
    tasks = task("a", checks=["test -f ok"]), task("b", checks=["test -f never"])
    assert shop.run(*shop.plan(*tasks)).status == "partial"
    assert [entry.kind for entry in memory.entries()] == ["lesson", "open-loop"]
    assert "Not delivered: Write b.txt" in (shop.root / ".recif/memory/soul.md").read_text()
    shop.script("")
    shop.run(*shop.plan(task("b")))
    assert told(memory) == [lesson["text"]]


@pytest.mark.parametrize(("reply", "status"), [("verdicts", "duplicate"), ("'No idea.'", "pending")])
def test_unclear_tickets_cost_one_session_in_all(shop, memory, reply, status):
    learn(memory, PORT)
    again = [PORT | {"text": text} for text in ("Port 8080 serves the API.", "The API is on port 8080.")]
    shop.script(
        saying(*again)
        + "import re\n"
        + 'ids = re.findall(\'"ticket": "([0-9a-f]{12})".*?"id": "([0-9a-f]{12})\', prompt, re.S)\n'
        + "verdicts = {'verdicts': [{'ticket': a, 'label': 'duplicate', 'entries': [b]} for a, b in ids]}\n"
        + f"if step == 'curate': say({reply})"
    )
    assert shop.run(*shop.plan(task("a"))).status == "delivered"
    assert shop.steps == ["root/a work", "root curate"]
    assert [ticket.status for ticket in memory.tickets()] == ["accepted", status, status]


def test_a_paused_run_files_its_tickets_once_and_settles_them_at_its_end(shop, memory):
    shop.script(f"write(name + '.txt'); spend(int(name == 'b')); say({block(PORT)!r} * (name == 'a'))")
    tasks = task("a"), task("b", needs=["a"]), task("c", needs=["b"])
    assert shop.run(*shop.plan(*tasks), "--budget-usd", "0.5").status == "exhausted"
    memory.settle()
    assert [ticket.status for ticket in memory.tickets()] == ["open"]
    assert shop.resume("--budget-usd", "9").status == "delivered"
    assert [ticket.status for ticket in memory.tickets()] == ["accepted"]


def test_team_memory_travels_with_the_team_and_roles_earn_a_track_record(shop, tmp_path):
    team = tmp_path / "crew"
    (team / "agents").mkdir(parents=True)
    (team / "team.toml").write_text('[roles.dba]\ndomains = ["schema"]\n')
    shop.script(saying(PORT | {"scope": "team"}, also="write('db/init.sql')"))
    work = task("a", goal="Write the schema", role="dba", checks=["test -f db/init.sql"])
    assert shop.run(*shop.plan(work), "--team", team).status == "delivered"
    assert learned_routes(shop.root) == {domain: ["dba"] for domain in (".sql", ".txt", "db", "schema")}
    (ticket,) = json.loads(shop.recif("memory", "review", "--json").out)
    assert shop.recif("memory", "approve", ticket["id"]).code == 0
    assert len(list(team.glob("memory/semantic/*.md"))) == 1
    (elsewhere := tmp_path / "elsewhere").mkdir()
    assert (told(Memory(elsewhere)), told(Memory(elsewhere, {"team": str(team)}))) == ([], [PORT["text"]])


def test_a_refresh_brings_its_findings_back_as_tickets(shop, memory):
    learn(memory, PORT)
    learn(memory, TIMEOUT)
    port, timeout = (entry.id for entry in memory.entries())
    shop.commit({"app/config.py": "PORT = 9090\nTIMEOUT_SECONDS: int = 30\n"})
    findings = [
        {
            "entry": port,
            "verdict": "changed",
            "text": "The API listens on port 9090.",
            "evidence": "app/config.py:1",
        },
        {"entry": timeout, "verdict": "holds", "evidence": "app/config.py:2"},
        {"verdict": "new", "text": "Version 3 drops XML.", "evidence": "https://example.org/news"},
    ]
    shop.script(f"if step == 'refresh': spend(0.25); say({{'findings': {findings!r}}})")
    shop.configure(memory={"refresh": True, "sources": ["https://example.org/news"]})
    done = shop.run("Anything", *ALONE)
    assert (done.cost_usd or 0, "A refresh filed 3 tickets. It spent $0.25" in done.report_text) == (0, True)
    assert "example.org/news" in last_prompt(shop, "refresh")
    assert told(memory) == ["The API listens on port 9090.", TIMEOUT["text"]]
    assert [ticket.text for ticket in memory.queue()] == ["Version 3 drops XML."]
    shop.run("Anything else", *ALONE)
    assert len(shop.sessions(step="refresh")) == 1
    assert shop.recif("memory", "refresh").code == 0
    assert len(shop.sessions(step="refresh")) == 2
