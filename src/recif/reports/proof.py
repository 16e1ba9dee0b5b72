"""What a reader must know before trusting a result: its proof, and the caveats."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from pydantic import ConfigDict, Field

from recif.core.events import ProofLevel, Proved
from recif.core.formats import replies
from recif.core.formats.text import listing
from recif.core.model import Record
from recif.core.translation import shown, stored, tr, tr_count
from recif.reports.state import AgentState, RunState

_Source = Literal["author", "reviewer", "tests"]
EARLIER = stored("Of earlier work: {text}", text="")
_LONGEST = 2000


class ProofResult(Record):
    level: ProofLevel = "unproven"
    shown_by: list[str] = []
    """The tests, or the checks, that fail without the change."""


class Caveat(Record):
    model_config = Record.model_config | ConfigDict(serialize_by_alias=True, validate_by_name=True)

    source: _Source = Field(alias="from")
    agent: str
    text: str


def proved(state: RunState) -> Proved | None:
    """Returns the proof of what was delivered. A run of the first release has none."""
    return state.root.proved if state.root.status == "delivered" else None


def proof_of(state: RunState) -> ProofResult:
    found = proved(state)
    return ProofResult(level=found.level, shown_by=found.shown_by) if found else ProofResult()


def proof_line(state: RunState) -> str:
    """Says in a sentence what the tests show. Empty unless the run has delivered."""
    if not (state.ended and state.ended.status == "delivered"):
        return ""
    if not (found := proved(state)):
        return tr("Unproven: its tests were not run against the old code.")
    tests, count = shown(listing([f"`{name}`" for name in found.shown_by], 3)), len(found.shown_by)
    if found.level == "proven":
        return tr_count(
            "Proven: {tests} fails without the change and passes with it.",
            "Proven: {tests} fail without the change and pass with it.",
            count,
            tests=tests,
        )
    if found.level == "weak":
        return tr_count(
            "Weak proof: {tests} passes, but cannot be imported or compiled without the change.",
            "Weak proof: {tests} pass, but cannot be imported or compiled without the change.",
            count,
            tests=tests,
        )
    if state.charter.out:
        return tr("Unproven by tests, as is usual for a document.")
    return tr(
        "Unproven. {reason} That is usual for a refactoring or for docs, but not for a fix.",
        reason=shown(found.reason),
    )


def _said(agent: AgentState) -> Iterator[tuple[_Source, str]]:
    reviews = [verdict for verdict in agent.verdicts if verdict.score is not None]
    yield from (("author", text) for reply in agent.replies[-1:] for text in replies.caveats(reply))
    yield from (("reviewer", text) for verdict in reviews[-1:] if verdict.passed for text in verdict.problems)


def caveats(state: RunState) -> list[Caveat]:
    """Lists what authors and accepting reviewers said of the latest work, then what it did to the tests."""
    found: list[tuple[str, str, str]] = [
        (source, agent.path, text)
        for agent in state.root.walk()
        if agent.status not in ("retired", "outvoted")
        for source, text in _said(agent)
    ]
    found += [("tests", note.agent, note.text) for note in state.notes if note.kind == "tests_changed"]
    if proof := proved(state):
        found += [("tests", proof.agent, text) for text in (*proof.caveats, *suppressions(state))]
    said = {text for _, _, text in found}
    for source, agent, text in state.charter.earlier_caveats:
        # Later work may or may not have dealt with it.
        if (plain := text.removeprefix(EARLIER)) not in said:
            found.append((source, agent, EARLIER + plain if state.root.replies else text))
    return [
        Caveat.model_validate({"from": source, "agent": agent, "text": text[:_LONGEST]})
        for source, agent, text in dict.fromkeys(found)
    ]


def lasting_caveats(state: RunState) -> list[tuple[str, str, str]]:
    """Lists the caveats that a run leaves to the next one on its branch. Rejected work is judged anew."""
    if state.status(live=False) != "delivered":
        return state.charter.earlier_caveats
    return [(each.source, each.agent, each.text) for each in caveats(state)]


def suppressions(state: RunState) -> list[str]:
    paths = found.suppressions if (found := proved(state)) else []
    text = stored("New comments silence a linter or a type checker in {files}.", files=listing(paths, 20))
    return [text] if paths else []
