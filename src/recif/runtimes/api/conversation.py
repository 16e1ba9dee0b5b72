"""The two ways a model can act: by tool calls, or by one schema-constrained JSON reply for each action."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from json import dumps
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

from recif.core.formats.outline import outline
from recif.core.formats.replies import last_json_object
from recif.core.prompts import render
from recif.core.session import SessionSpec
from recif.runtimes.api.mcp_tools import McpTool
from recif.runtimes.api.tools import TOOLS, offered
from recif.runtimes.notes import collect_notes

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
        found = collect_notes(spec, "api")
        notes = found.shared | found.task
        task = render(
            "api/task", notes=notes, prompt=spec.prompt, schema=spec.schema and outline(spec.schema)
        )
        opening: list[ModelRequestPart] = [SystemPromptPart(system)] if system else []
        self.messages: list[ModelMessage] = [ModelRequest([*opening, UserPromptPart(task)])]
        self.tools: list[ToolDefinition] = []
        self.closing = False
        """Whether it has been told to stop acting and hand over."""

    @abstractmethod
    def settings(self) -> ModelSettings: ...

    @abstractmethod
    def add_reply(self, response: ModelResponse) -> Turn: ...

    @abstractmethod
    def add_results(self, results: list[tuple[Call, str]]) -> None: ...

    def demand_handover(self) -> None:
        self.closing = True
        self.say(render("guard/handover"))

    def say(self, text: str) -> None:
        self.messages.append(ModelRequest([UserPromptPart(text)]))


def _definitions(spec: SessionSpec, mcp: dict[str, McpTool]) -> list[ToolDefinition]:
    own = [(name, tool.__doc__, tool.parameters()) for name, tool in offered(spec).items()]
    served = [(name, tool.description, tool.parameters) for name, tool in mcp.items()]
    return [
        ToolDefinition(name=name, description=description, parameters_json_schema=parameters, strict=False)
        for name, description, parameters in own + served
    ]


class ToolConversation(Conversation):
    def __init__(self, spec: SessionSpec, mcp: dict[str, McpTool]) -> None:
        super().__init__(spec, spec.instructions)
        self.tools = _definitions(spec, mcp)

    def settings(self) -> ModelSettings:
        return {}

    def add_reply(self, response: ModelResponse) -> Turn:
        self.messages.append(response)
        calls = [Call(call.tool_name, call.args or {}, call.tool_call_id) for call in response.tool_calls]
        return Turn(response.text or "", calls)

    def add_results(self, results: list[tuple[Call, str]]) -> None:
        self.messages.append(
            ModelRequest([ToolReturnPart(call.tool, text, call.id) for call, text in results])
        )


class JsonConversation(Conversation):
    def __init__(self, spec: SessionSpec, mcp: dict[str, McpTool], *, constrained: bool) -> None:
        self._actions = _definitions(spec, mcp)
        system = render(
            "api/actions", instructions=spec.instructions, tools=self._actions, schema=spec.schema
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
        answer: dict[str, Any] = dict(
            self.spec.schema if self.spec.schema and not self.closing else {"type": "string"}
        )
        actions = {} if self.closing else {tool.name: tool.parameters_json_schema for tool in self._actions}
        definitions = {
            name: part for each in actions.values() for name, part in each.get("$defs", {}).items()
        }
        definitions |= answer.pop("$defs", {})
        actions["finish"] = {"properties": {"reply": answer}, "required": ["reply"]}
        schema: dict[str, Any] = {"anyOf": [_action_schema(*action) for action in actions.items()]}
        return schema | ({"$defs": definitions} if definitions else {})

    def add_reply(self, response: ModelResponse) -> Turn:
        self.messages.append(response)
        text = response.text or ""
        action = last_json_object(text, ["action"]) or {}
        if (name := action.pop("action", None)) == "finish":
            reply = action.get("reply", "")
            return Turn(reply if isinstance(reply, str) else dumps(reply))
        if name:
            return Turn("", [Call(str(name), action)])
        broken = '"action"' in text
        return Turn(text, [Call("", text)] if broken else [])

    def add_results(self, results: list[tuple[Call, str]]) -> None:
        ((call, text),) = results
        outcome = render("api/result", result=text if call.tool else None)
        self.say(outcome)


def _action_schema(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    arguments = {
        key: _RELATIVE_PATH if key == "path" and name in TOOLS else kind
        for key, kind in parameters.get("properties", {}).items()
    }
    return {
        "type": "object",
        "properties": {"action": {"enum": [name]}, **arguments},
        "required": ["action", *parameters.get("required", ())],
        "additionalProperties": False,
    }
