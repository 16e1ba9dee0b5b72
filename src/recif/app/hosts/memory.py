"""Memory for conversations in an agent CLI: recalled when one starts, and proposed in its replies.

This runs after every reply, so it imports little until there is something to do.
"""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recif.core.errors import RecifError
from recif.core.system.places import OWN_FOLDER

if TYPE_CHECKING:
    from recif.app.memory.facade import Memory

_START = "SessionStart"
_WIDER = 3
"""There is no task to search by yet, so a conversation gets so many times what a session of a run does."""
_OUTCOMES = {"accepted": "kept", "pending": "waiting for `recif memory review`", "duplicate": "already known"}


def _recalled(memory: Memory) -> str:
    """The standing rules and the soul, then what a person stands behind, then the newest."""
    from recif.memory import recall
    from recif.memory.store import Audience

    store, code, anyone = memory.store, memory.code(), Audience(role="")
    store.sync()
    settings, recalled = memory.settings, recall.Recalled(soul=recall.soul(store, code, anyone))
    recalled.take_rules(store, code, anyone, settings)
    others = [entry for entry in store.entries("not retired") if anyone.sees(entry)]
    others.sort(key=lambda entry: (entry.trust in ("person", "approved"), entry.time), reverse=True)
    wider = {name: _WIDER * getattr(settings, name) for name in ("recall_entries", "recall_tokens")}
    recalled.take((store.on(code, entry) for entry in others), settings.model_copy(update=wider))
    return recalled.section()


def _on_start(memory: Memory) -> dict[str, Any]:
    from recif.core.prompts import render

    recalled = _recalled(memory) if memory.settings.recall else ""
    context = render("teams/conversation", recalled=recalled, saves=memory.settings.save)
    return {"hookSpecificOutput": {"hookEventName": _START, "additionalContext": context}} if context else {}


def _on_reply(memory: Memory, reply: str, conversation: str) -> dict[str, Any]:
    from recif.app.memory.facade import Source

    source = Source(agent="conversation", session=conversation[:80])
    if not (memory.settings.save and (filed := memory.capture(reply, source))):
        return {}
    memory.settle()
    ids = {ticket.id for ticket in filed}
    outcomes = Counter(_OUTCOMES.get(each.status, "refused") for each in memory.tickets() if each.id in ids)
    return {
        "systemMessage": f"Récif memory: {', '.join(f'{count} {how}' for how, count in outcomes.items())}."
    }


def _answer(event: dict[str, Any]) -> dict[str, Any]:
    folder = Path(event.get("cwd") or ".").resolve()
    reply = str(event.get("last_assistant_message") or event.get("prompt_response") or "")
    starts = event.get("hook_event_name") == _START
    uses_recif = any((each / OWN_FOLDER).is_dir() for each in (folder, *folder.parents))
    if not (uses_recif if starts else "memory events" in reply.lower()):
        return {}

    from recif.app.hosts.session import current_session
    from recif.app.memory.facade import Memory

    if current_session():  # The run recalls and files for it.
        return {}
    memory = Memory(folder)
    return _on_start(memory) if starts else _on_reply(memory, reply, str(event.get("session_id") or ""))


def answer(event: bytes) -> dict[str, Any]:
    """The reply to a CLI's hook event. A failure is only mentioned: it must never hold up a conversation."""
    try:
        return _answer(dict(json.loads(event)))
    except (RecifError, OSError, ValueError, TypeError) as error:
        return {"systemMessage": f"Récif memory was skipped. {error}"}
