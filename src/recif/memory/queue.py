"""Orders the tickets that wait for a person, and keeps their number small."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from recif.memory.records import PERSON, Decision, Ticket
from recif.memory.ruling import UNCLEAR, UNSUPPORTED

MOST_UNPROVEN = 20
_LASTING = ("preference", "lesson", "procedure", "intent")


def ranked(waiting: Sequence[Ticket], rulings: Mapping[str, Decision]) -> list[Ticket]:
    """Gives a person's own words first, then what needs a decision, then the best of the unproven claims.

    The other unproven ones stay pending, and move up when they are proposed again or there is room.
    """
    repeats = Counter(str(decision.data.get("of")) for decision in rulings.values())
    unproven = {
        each.id: rulings[each.id]
        for each in waiting
        if each.id in rulings and rulings[each.id].rule in (UNCLEAR, UNSUPPORTED) and each.trust != PERSON
    }

    def promise(ticket: Ticket) -> tuple[int, bool, bool, bool, str]:
        ruling = unproven[ticket.id]
        return (
            repeats[ticket.id],
            ruling.by == "model",
            ticket.kind in _LASTING,
            ruling.rule == UNCLEAR,
            ticket.time,
        )

    claims = sorted((each for each in waiting if each.id in unproven), key=promise, reverse=True)
    decisions = sorted(
        (each for each in waiting if each.id not in unproven), key=lambda each: each.trust != PERSON
    )
    return [*decisions, *claims[:MOST_UNPROVEN]]
