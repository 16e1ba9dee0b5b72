"""What a session printed, as a conversation. Each runtime has a format of its own."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from recif.core.formats.text import strip_controls

EntryKind = Literal["prompt", "text", "thought", "tool", "output", "problem"]
_Reading = Iterator[tuple[EntryKind, Any]]
_SUBJECTS = ("command", "cmd", "file_path", "path", "pattern", "query", "url")


@dataclass(frozen=True)
class TranscriptEntry:
    kind: EntryKind
    text: str


def _call(name: str, arguments: Any) -> str:
    subject = next((arguments[key] for key in _SUBJECTS if key in (arguments or {})), None)
    return f"{name} {subject or json.dumps(arguments, ensure_ascii=False)}"


def _claude(event: Any) -> _Reading:
    match event:
        case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
            for block in blocks:
                yield from _claude_block(block, event["type"])
        case {"type": "result", "is_error": True}:
            yield "problem", event.get("result") or event["subtype"]


def _claude_block(block: Any, speaker: str) -> _Reading:
    match block:
        case {"type": "text", "text": text}:
            yield "text" if speaker == "assistant" else "output", f"{text}\n"
        case {"type": "thinking", "thinking": text}:
            yield "thought", text
        case {"type": "tool_use", "name": name, "input": arguments}:
            yield "tool", _call(name, arguments)
        case {"type": "tool_result", "content": content}:
            parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            yield "problem" if block.get("is_error") else "output", "\n".join(parts)


def _codex(event: Any) -> _Reading:
    match event["type"], event.get("item", event):
        case "item.started", {"type": "command_execution", "command": command}:
            yield "tool", command
        case "item.completed", {"type": "command_execution", "aggregated_output": output} as item:
            yield "problem" if item.get("exit_code") else "output", output
        case "item.completed", {"type": "file_change", "changes": changes}:
            yield from (("tool", f"{change['kind']} {change['path']}") for change in changes)
        case "item.completed", {"type": "web_search" | "mcp_tool_call" as name} as item:
            yield "tool", _call(item.get("tool", name), item.get("arguments", item))
        case "item.completed", {"type": "agent_message" | "reasoning" as kind, "text": text}:
            yield "thought" if kind == "reasoning" else "text", f"{text}\n"
        case ("error", {"message": message}) | ("turn.failed", {"error": {"message": message}}):
            yield "problem", message


def _gemini(event: Any) -> _Reading:
    match event:
        case {"type": "message", "role": "assistant", "content": text}:
            yield "text", text
        case {"type": "tool_use", "tool_name": name}:
            yield "tool", _call(name, event.get("parameters"))
        case {"error": {"message": message}} | {"type": "error", "message": message}:
            yield "problem", message
        case {"type": "tool_result", "output": output}:
            yield "output", output


def _api(report: Any) -> _Reading:
    if report["in_tool"]:
        yield "tool", report["action"]
    if report["denial"]:
        yield "problem", report["denial"]["reason"]
    yield "text", report["reply"]
    yield "problem", report["warning"] or report["detail"]


_READERS: dict[str, Callable[[Any], _Reading]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "api": _api,
}


def _read(line: str, runtime_kind: str) -> _Reading:
    if runtime_kind in _READERS and line.startswith("{"):
        # A newer program may have changed the shape of an event.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            yield from _READERS[runtime_kind](json.loads(line))
    elif not line.lstrip().startswith('{"recif_usage"'):
        yield "text", f"{line}\n"


def entries(lines: Iterable[str], runtime_kind: str) -> list[TranscriptEntry]:
    """Reads a session's output, joining text that came in pieces. An unknown runtime's is shown as it is."""
    found: list[tuple[EntryKind, list[str]]] = []
    for line in lines:
        for kind, text in _read(line, runtime_kind):
            if found and kind == found[-1][0] == "text":
                found[-1][1].append(str(text))
            elif text:
                found.append((kind, [str(text)]))
    joined = (TranscriptEntry(kind, strip_controls("".join(parts)).strip("\n")) for kind, parts in found)
    return [entry for entry in joined if entry.text.strip()]
