"""Puts tickets to the person at the terminal, one key each."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recif.cli.views.choices import confirm, line, pick, yes_or_no
from recif.cli.views.memory_text import decision_card, with_effects
from recif.cli.views.output import at_terminal, say
from recif.core.errors import InputError, RecifError
from recif.core.translation import shown, tr

if TYPE_CHECKING:
    from recif.app.memory.facade import Memory, Ticket


def admission(memory: Memory, ticket: Ticket) -> str:
    """Says what approving a ticket did."""
    if not (entry := memory.why(ticket.id).entry):
        return shown(ticket.reason)
    return with_effects(tr("Approved as {id}.", id=entry.id), entry)


def _on_rule(memory: Memory, ticket: Ticket) -> bool:
    def labels() -> dict[str, str]:
        return yes_or_no() | {"edit": tr("[e]dit"), "later": tr("[l]ater"), "quit": tr("[q]uit")}

    say(tr("Keep this for every later run?"))
    if (choice := pick(labels)) == "no":
        memory.reject(ticket.id)
    elif choice in ("yes", "edit"):
        text = line(tr("In your words")) if choice == "edit" else ""
        if text or choice == "yes":
            say(admission(memory, memory.approve(ticket.id, text=text)))
    return choice != "quit"


def _on_claim(memory: Memory, ticket: Ticket) -> bool:
    def labels() -> dict[str, str]:
        decide = {"approve": tr("[a]pprove"), "reject": tr("[r]eject")}
        return decide | {"skip": tr("[s]kip"), "quit": tr("[q]uit")}

    if (choice := pick(labels)) == "approve":
        usual = {entry.id for entry in memory.replaced_by(ticket)}
        others = dict.fromkeys([*usual, *(entry.id for entry in memory.similar_to(ticket))])
        replaces = [each for each in others if confirm(tr("Does it replace {id}?", id=each), each in usual)]
        say(admission(memory, memory.approve(ticket.id, replaces)))
    elif choice == "reject":
        memory.reject(ticket.id, line(tr("Why")))
    return choice != "quit"


def walk(memory: Memory, tickets: Sequence[Ticket]) -> None:
    """Asks about each ticket in turn, until the person has had enough."""
    for ticket in tickets:
        say(f"\n{decision_card(memory, ticket)}")
        try:
            if not (_on_rule if ticket.trust == "person" else _on_claim)(memory, ticket):
                return
        except InputError as error:
            say(f"recif: {shown(error)}", error=True)


def offer_rules(run: str | None = None, project_dir: Path | None = None) -> None:
    """Asks whoever is at the terminal about the rules in what they said to one run, or to any."""
    if not at_terminal():
        return
    from recif.app.memory.facade import Memory
    from recif.cli.views.questions import interruptibly

    try:
        memory = Memory(project_dir)
        interruptibly(lambda: walk(memory, memory.unconfirmed(run)))
    except (RecifError, OSError) as error:  # The run's own exit code must stand.
        say(f"recif: {shown(error)}", error=True)
