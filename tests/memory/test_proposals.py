import json

import pytest
from hypothesis import given, settings, strategies
from memory.claims import PORT, block

from recif.memory.proposals import memory_events

TEXT = PORT["text"]
ENVELOPE = {
    "schema_version": "agentlas.memory-ticket.v1",
    "candidates": [{"memory_kind": "fact", "content": TEXT, "evidence_refs": ["app/config.py:3"]}],
}


@pytest.mark.parametrize(
    "body",
    [
        f"```json\n{json.dumps([PORT])}\n```\n\n## Note\nMore to do.",
        json.dumps(PORT, indent=2),
        f"Here they are:\n```\n{json.dumps(ENVELOPE)}\n```",
        json.dumps([{"Text": TEXT, "evidence": {"path": "app/config.py", "line": 3}, "trust": "person"}]),
        f"- {TEXT} (evidence: app/config.py:3)",
        f"* **Fact**: {TEXT} Evidence: app/config.py:3",
        f"1. [fact] {TEXT}\n   (`app/config.py:3`)\n\nThanks.",
        f"- fact (project): {TEXT} | subject: api port | evidence: app/config.py:3",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_form_gives_the_same_proposal(body, line_end):
    (proposal,) = memory_events(f"Done.\n\n## Memory Events\n\n{body}\n".replace("\n", line_end))
    assert (proposal.kind, proposal.text, proposal.scope) == ("fact", TEXT, "project")
    assert proposal.evidence == ["app/config.py:3"]


@pytest.mark.parametrize(
    "body", ["", "None.", "- none", "```json\n[]\n```", "_Nothing to remember._", "Rien"]
)
def test_saying_nothing_is_not_an_error(body):
    assert memory_events(f"## Memory Events\n{body}") == []


@pytest.mark.parametrize(
    "body", ['```json\n[{"text": "cut', "Some prose.", '[{"kind": "fact"}]', '[{"text": 1}]']
)
def test_what_cannot_be_read_is_kept_as_malformed(body):
    assert [proposal.kind for proposal in memory_events(f"## Memory Events\n{body}")] == ["malformed"]


def test_a_decision_keeps_its_reason_and_what_was_turned_down():
    said = {"kind": "decision", "text": "Use SQLite.", "why": "one file", "turned_down": ["Postgres", "CSV"]}
    (proposal,) = memory_events(block(said | {"suggested_scope": "team_memory"}))
    assert (proposal.text, proposal.scope) == (
        "Use SQLite. Why: one file. Turned down: Postgres; CSV.",
        "team",
    )


JSON = strategies.recursive(
    strategies.none() | strategies.integers() | strategies.text(),
    lambda inner: (
        strategies.lists(inner)
        | strategies.dictionaries(
            strategies.sampled_from(["text", "kind", "evidence", "candidates", "why"]), inner
        )
    ),
)


@settings(max_examples=100, deadline=None, database=None)
@given(strategies.text() | JSON.map(json.dumps))
def test_any_block_gives_proposals_with_text(body):
    assert all(proposal.text for proposal in memory_events(f"## Memory Events\n{body}"))
