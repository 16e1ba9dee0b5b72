"""The two ways a model can act: by tool calls, or by one schema-constrained JSON reply for each action."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from json import dumps
from pathlib import Path
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from recif.core.formats.replies import last_json_object
from recif.core.prompts import render
from recif.core.session import SessionSpec
from recif.runtimes.api.tools import offered
from recif.runtimes.notes import project_notes

_RELATIVE_PATH = {"type": "string", "pattern": '^[^/~"][^"]*$'}
"""Small models invent absolute paths, and go on doing so when told not to."""


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: str | dict[str, Any]
    id: str = field(default="", compare=False)


@dataclass(frozen=True)
class Turn:
    """One reply. With no calls, its text is the final answer."""

    text: str
    calls: list[Call] = field(default_factory=list)


class Conversation(ABC):
    def __init__(self, spec: SessionSpec, system: str) -> None:
        self.spec = spec
        notes = project_notes(Path(spec.worktree), "api")
        task = render("api/task", notes=notes, prompt=spec.prompt, schema=spec.schema and dumps(spec.schema))
        opening: list[ModelRequestPart] = [SystemPromptPart(system)] if system else []
        self.messages: list[ModelMessage] = [ModelRequest([*opening, UserPromptPart(task)])]
        self.tools: list[ToolDefinition] = []
        self.closing = False
        """Whether it has been told to stop acting and hand over."""

    @abstractmethod
    def settings(self) -> ModelSettings: ...

    @abstractmethod
    def hear(self, response: ModelResponse) -> Turn: ...

    @abstractmethod
    def tell(self, results: list[tuple[Call, str]]) -> None: ...

    def demand_handover(self) -> None:
        self.closing = True
        self.messages.append(ModelRequest([UserPromptPart(render("guard/handover"))]))


class ToolConversation(Conversation):
    def __init__(self, spec: SessionSpec) -> None:
        super().__init__(spec, spec.instructions)
        self.tools = [
            ToolDefinition(
                name=name, description=tool.__doc__, parameters_json_schema=tool.parameters(), strict=False
            )
            for name, tool in offered(spec).items()
        ]

    def settings(self) -> ModelSettings:
        return {}

    def hear(self, response: ModelResponse) -> Turn:
        self.messages.append(response)
        calls = [Call(call.tool_name, call.args or {}, call.tool_call_id) for call in response.tool_calls]
        return Turn(response.text or "", calls)

    def tell(self, results: list[tuple[Call, str]]) -> None:
        self.messages.append(
            ModelRequest([ToolReturnPart(call.tool, text, call.id) for call, text in results])
        )


class JsonConversation(Conversation):
    def __init__(self, spec: SessionSpec, *, constrained: bool) -> None:
        system = render(
            "api/actions", instructions=spec.instructions, tools=offered(spec), schema=spec.schema
        )
        super().__init__(spec, system)
        # llama.cpp, Ollama and vLLM take the first; llama-cpp-python takes only the second.
        self.dialects = ["json_schema", "json_object"] if constrained else []

    def settings(self) -> ModelSettings:
        if not self.dialects:
            return {}
        schema = self._schema()
        formats = {
            "json_schema": {"json_schema": {"name": "action", "schema": schema}},
            "json_object": {"schema": schema},
        }
        response_format = {"type": self.dialects[0], **formats[self.dialects[0]]}
        # A small model drifts when it samples freely, and may never stop.
        longest = min(max(self.spec.caps.context_tokens // 4, 512), 4096)
        return {"extra_body": {"response_format": response_format}, "temperature": 0.2, "max_tokens": longest}

    def _schema(self) -> dict[str, Any]:
        answer = dict(self.spec.schema if self.spec.schema and not self.closing else {"type": "string"})
        definitions = {"$defs": answer.pop("$defs")} if "$defs" in answer else {}
        actions = (
            {} if self.closing else {name: tool.parameters() for name, tool in offered(self.spec).items()}
        )
        actions["finish"] = {"properties": {"reply": answer}, "required": ["reply"]}
        return {"anyOf": [_action_schema(*action) for action in actions.items()], **definitions}

    def hear(self, response: ModelResponse) -> Turn:
        self.messages.append(response)
        text = response.text or ""
        action = last_json_object(text) or {}
        if (name := action.pop("action", None)) == "finish":
            reply = action.get("reply", "")
            return Turn(reply if isinstance(reply, str) else dumps(reply))
        if name:
            return Turn("", [Call(str(name), action)])
        broken = '"action"' in text
        return Turn(text, [Call("", text)] if broken else [])

    def tell(self, results: list[tuple[Call, str]]) -> None:
        ((call, text),) = results
        outcome = render("api/result", result=text if call.tool else None)
        self.messages.append(ModelRequest([UserPromptPart(outcome)]))


def _action_schema(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    arguments = {
        key: _RELATIVE_PATH if key == "path" else kind for key, kind in parameters["properties"].items()
    }
    return {
        "type": "object",
        "properties": {"action": {"enum": [name]}, **arguments},
        "required": ["action", *parameters["required"]],
        "additionalProperties": False,
    }
