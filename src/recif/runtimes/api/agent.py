"""The built-in agent: ask the model, carry out its calls, and repeat until it answers."""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError

from recif.core.formats.replies import last_json_object
from recif.core.prompts import render
from recif.core.session import SessionSpec, Usage
from recif.runtimes.api.channel import KEY, Clearance, Report
from recif.runtimes.api.conversation import Call, Conversation, JsonConversation, ToolConversation, Turn
from recif.runtimes.api.endpoint import Endpoint
from recif.runtimes.api.model import Client
from recif.runtimes.api.tools import TOOLS, Denied, ToolContext, ToolError

_MOST_REPEATS = 3
_NOT_UNDERSTOOD = (400, 422, 500, 501)
_NO_TOOL_CALLS = (
    'The model made no tool calls, so it acted through JSON. To skip the trial, set actions = "json".'
)


class ApiAgent:
    def __init__(self, spec: SessionSpec, endpoint: Endpoint, key: str, scratch: Path) -> None:
        self.spec = spec
        self.clearance = Clearance(scratch)
        self.client = Client(spec, endpoint, key)
        self.bench = ToolContext(spec, scratch)
        compatible = endpoint.wire == "compatible"
        self.conversation: Conversation = (
            JsonConversation(spec, constrained=compatible)
            if spec.runtime.actions == "json"
            else ToolConversation(spec)
        )
        self.tools_on_trial = compatible and spec.runtime.actions == "auto"
        self.replies = 0
        self.calls: list[Call] = []
        self.deeds: list[str] = []

    async def run(self) -> Report:
        """Returns the last report, which carries the last reply's usage so that the two arrive together."""
        while True:
            self.clearance.wait_for(self.replies)
            talk = self.conversation
            try:
                response, usage = await self.client.ask(talk.messages, talk.tools, talk.settings())
            except ModelAPIError as error:
                if self._adapt_to(error):
                    continue
                return self._failure(error)
            self.replies += 1
            turn = talk.hear(response)
            if self.tools_on_trial and self._shows_no_tools(turn):
                Report(usage).send()
                self._switch_to_json()
                continue
            self.tools_on_trial = False
            if last := self._conclusion(turn):
                return replace(last, usage=usage)
            self._act(turn, usage)

    def _act(self, turn: Turn, usage: Usage) -> None:
        Report(usage).send()
        self.conversation.tell([(call, self._carry_out(call)) for call in turn.calls])
        self.calls += turn.calls
        if usage.tokens + usage.cached_tokens >= self.spec.caps.context_tokens:
            self.conversation.demand_handover()
        Report(action="thinking").send()

    def _carry_out(self, call: Call) -> str:
        if call.tool not in TOOLS:
            return f"Error: there is no tool named '{call.tool}'."
        try:
            kind, arguments = TOOLS[call.tool], call.arguments
            tool = (
                kind.model_validate_json(arguments)
                if isinstance(arguments, str)
                else kind.model_validate(arguments)
            )
            self.deeds.append(" ".join(f"{call.tool} {tool.subject}"[:200].split()))
            Report(action=self.deeds[-1], in_tool=True).send()
            return tool.run(self.bench)
        except Denied as denied:
            Report(denial=denied.denial).send()
            return f"Denied: {denied.denial.reason}"
        except ValidationError as error:
            problems = [" ".join([*map(str, problem["loc"]), problem["msg"]]) for problem in error.errors()]
            return f"Error in the arguments: {'; '.join(problems)}."
        except (ToolError, OSError, ValueError) as error:
            return f"Error: {error}"

    def _conclusion(self, turn: Turn) -> Report | None:
        answered = self.spec.schema and not turn.calls and last_json_object(turn.text) is not None
        if self.conversation.closing and not answered:
            return self._handover("" if turn.calls else turn.text)
        if not turn.calls:
            return Report(ending="done", reply=turn.text)
        # Small models often cannot tell that they have finished. The checks will say whether they have.
        if isinstance(self.conversation, JsonConversation) and _is_looping(self.calls + turn.calls):
            return Report(ending="done", warning="The model kept repeating itself, so its session was ended.")
        return None

    def _handover(self, note: str) -> Report:
        note = note or render("api/deeds", deeds=self.deeds)
        return Report(ending="handover", reply=note, detail="Its context was full (session.context_tokens).")

    def _failure(self, error: ModelAPIError) -> Report:
        if isinstance(error, ModelContextWindowExceededError) and self.calls:
            return self._handover("")
        return self.client.failure(error)

    def _shows_no_tools(self, turn: Turn) -> bool:
        """Whether a first reply does nothing of use, as when the server silently dropped the tools."""
        useless = last_json_object(turn.text) is None if self.spec.schema else self.spec.permissions.writes
        return useless and not turn.calls

    def _adapt_to(self, error: ModelAPIError) -> bool:
        """Falls back to a plainer request if the server rejected a part of this one."""
        if getattr(error, "status_code", None) not in _NOT_UNDERSTOOD:
            return False
        talk, said = self.conversation, str(error.body)
        if self.tools_on_trial and re.search(r"(?i)\btool|function.call", said):
            self._switch_to_json()
            return True
        if (
            isinstance(talk, JsonConversation)
            and talk.dialects
            and re.search(r"response.format|schema", said)
        ):
            del talk.dialects[0]
            return True
        return False

    def _switch_to_json(self) -> None:
        Report(warning=_NO_TOOL_CALLS).send()
        self.conversation = JsonConversation(self.spec, constrained=True)
        self.tools_on_trial = False


def _is_looping(calls: list[Call]) -> bool:
    """Whether the calls end with the same one, or the same two, over and over."""
    return any(calls[-size * _MOST_REPEATS :] == calls[-size:] * _MOST_REPEATS for size in (1, 2))


def main() -> None:
    """Takes a private folder as its argument and its task on standard input."""
    task = json.load(sys.stdin)
    spec, endpoint = SessionSpec.load(task["spec"]), Endpoint(**task["endpoint"])
    # What is left in the environment is what the agent's commands get.
    key = os.environ.pop(KEY)
    os.environ.pop(endpoint.key_variable, None)
    asyncio.run(ApiAgent(spec, endpoint, key, Path(sys.argv[1])).run()).send()


if __name__ == "__main__":
    main()
    os._exit(0)  # Unloading the vendors' libraries takes a while, and the run is waiting.
