"""Memory outside a run: through a CLI's hooks, and kept by hand as the curator skill says."""

import json
import re
import textwrap

import pytest
from support.teams import FACT, PORT, crew, events, snapshot, write

from recif.app.hosts.memory import answer
from recif.app.memory.facade import Memory
from recif.core.prompts import render


@pytest.fixture
def hook(project):
    project.commit(PORT)
    return lambda name, **fields: answer(
        json.dumps({"hook_event_name": name, "cwd": str(project.root), **fields}).encode()
    )


def test_a_fact_with_evidence_is_kept_once_and_recalled_until_its_code_changes(project, hook):
    for _ in range(2):
        said = hook("Stop", last_assistant_message=events(FACT), session_id="one")

    assert (said, len(Memory(project.root).tickets())) == ({"systemMessage": "Récif memory: 1 kept."}, 1)
    assert FACT["text"] in str(hook("SessionStart"))
    project.write({"config.py": "API_PORT = 9\n"})
    assert FACT["text"] not in str(hook("SessionStart"))


def test_a_claim_without_evidence_is_not_recalled(hook):
    said = hook("AfterAgent", prompt_response=events({"text": "The harbour closes on Sundays."}))

    assert "1 waiting" in said["systemMessage"]
    assert "Sundays" not in str(hook("SessionStart"))


def test_the_hooks_leave_other_projects_and_a_runs_sessions_alone(project, hook, monkeypatch):
    before = snapshot(project.root)

    assert hook("SessionStart") == hook("Stop", last_assistant_message="Done.") == {}
    monkeypatch.setenv("RECIF_SESSION", "root")
    assert hook("Stop", last_assistant_message=events(FACT)) == {}

    assert snapshot(project.root) == before


def test_a_failure_never_holds_up_the_conversation(project, hook):
    project.write({".recif/config.toml": "memory = ["})

    assert "config.toml" in hook("SessionStart")["systemMessage"]
    assert project.recif("hook").code == 0


def test_what_the_curator_skill_says_to_write_is_read_as_memory(project, hook, tmp_path):
    skill = (crew(tmp_path / "crew") / "skills/crew-memory/SKILL.md").read_text()
    blanks = {
        "ID": "0123456789ab",
        "TIME": "2026-01-31T09:00:00Z",
        "TEXT": FACT["text"],
        "PATH:LINE": "config.py:1",
    }
    for blank, value in blanks.items():
        skill = re.sub(rf"\b{blank}\b", value, skill)
    ticket, decision, entry = map(textwrap.dedent, re.findall(r"(?s)```\w+\n(.*?) *```", skill))
    files = {
        "memory-tickets.jsonl": ticket,
        "curator-decisions.jsonl": decision,
        "semantic/m-0123456789ab.md": entry,
    }
    assert all(name in skill for name in files)

    write(project.root / ".recif/memory", files)

    memory = Memory(project.root)
    memory.settle()
    (found,) = memory.search("port")
    trace = memory.why(found.id)
    assert (found.text, trace.ticket.status, len(trace.decisions)) == (FACT["text"], "accepted", 1)
    assert memory.damage() == []


def test_the_curator_skill_keeps_history_where_memory_looks_for_it(project):
    folder = re.search(r"move the old entry to `(\w+)/`", render("teams/curator"))[1]
    project.write({f".recif/memory/{folder}/m-old.md": "The port was 80.\n"})
    assert [entry.status for entry in Memory(project.root).entries(everything=True)] == ["superseded"]
