"""The built-in agent: ask the model, carry out its calls, and repeat until it answers."""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError
from pydantic_ai.messages import ModelResponse

from recif.core.errors import PreflightError
from recif.core.formats.replies import last_json_object, schema_keys, section
from recif.core.prompts import clip, render
from recif.core.session import SessionSpec, Usage
from recif.runtimes.api.channel import KEY, Clearance, Report
from recif.runtimes.api.conversation import Call, Conversation, JsonConversation, ToolConversation, Turn
from recif.runtimes.api.endpoint import Endpoint
from recif.runtimes.api.mcp_tools import McpTool, connect
from recif.runtimes.api.model import Client
from recif.runtimes.api.tools import TOOLS, Denied, ToolContext, ToolError

_MOST_REPEATS = 3
_MOST_UNUSABLE = 3
_NOT_UNDERSTOOD = (400, 422, 500, 501)
_NO_TOOL_CALLS = (
    'The model made no tool calls, so it acted through JSON. To skip the trial, set actions = "json".'
)
_UNUSABLE = {
    "length": "The model's reply was cut off at its output limit",
    "content_filter": "The model refused the task",
    "error": "The provider could not read the model's reply",
}


class ApiAgent:
    def __init__(self, spec: SessionSpec, client: Client, mcp: dict[str, McpTool], scratch: Path) -> None:
        self.spec, self.client, self.mcp = spec, client, mcp
        self.clearance = Clearance(scratch)
        self.context = ToolContext(spec, scratch)
        compatible = client.endpoint.wire == "compatible"
        self.conversation: Conversation = (
            JsonConversation(spec, mcp, constrained=compatible)
            if spec.runtime.actions == "json"
            else ToolConversation(spec, mcp)
        )
        self.tools_on_trial = compatible and spec.runtime.actions == "auto"
        self.replies = 0
        self.retries = self.unusable = 0
        """How many requests in a row have failed, and how many replies in a row were of no use."""
        self.calls: list[Call] = []
        self.actions: list[str] = []

    async def run(self) -> Report:
        """Returns the last report, which carries the last reply's usage so that the two arrive together."""
        while True:
            self.clearance.wait_for(self.replies)
            talk = self.conversation
            reply, usage = await self.client.ask(talk.messages, talk.tools, talk.settings())
            self.replies += usage.turns
            if isinstance(reply, ModelAPIError):
                Report(usage).send()
                last = await self._recover(reply)
            else:
                self.retries = 0
                last = await self._take(reply, usage)
            if last:
                return last

    async def _take(self, response: ModelResponse, usage: Usage) -> Report | None:
        """Acts on a reply. Returns the last report if it ends the session."""
        if response.finish_reason in _UNUSABLE:
            return self._ask_again(response, usage)
        self.unusable = 0
        turn = self.conversation.add_reply(response)
        if self.tools_on_trial and self._shows_no_tools(turn):
            Report(usage).send()
            self._switch_to_json()
            return None
        self.tools_on_trial = False
        if last := self._conclusion(turn):
            return replace(last, usage=usage)
        Report(usage).send()
        self.conversation.add_results([(call, await self._carry_out(call)) for call in turn.calls])
        self.calls += turn.calls
        if usage.tokens + usage.cached_tokens >= self.spec.caps.context_tokens:
            self.conversation.demand_handover()
        Report(action="thinking").send()
        return None

    def _ask_again(self, response: ModelResponse, usage: Usage) -> Report | None:
        """Drops a reply that was cut off, refused or malformed, a bounded number of times."""
        reason, details = response.finish_reason or "", response.provider_details or {}
        self.unusable += 1
        if self.unusable < _MOST_UNUSABLE:
            Report(usage).send()
            if reason != "content_filter":
                self.conversation.say(render("api/again", reason=reason))
            return None
        said = " ".join(str(details[name]) for name in ("finish_reason", "refusal") if details.get(name))
        detail = f"{_UNUSABLE[reason]}, {self.unusable} times in a row ({said[:500] or reason})."
        return Report(
            usage, ending="crashed", detail=detail, failure="refusal" if reason == "content_filter" else None
        )

    async def _recover(self, error: ModelAPIError) -> Report | None:
        """Prepares to send the request again, or else returns the last report."""
        if self._adapt_to(error):
            return None
        if isinstance(error, ModelContextWindowExceededError) and self.calls:
            return self._handover("")
        report = self.client.failure(error)
        if report.ending != "overloaded" or self.retries >= self.spec.runtime.retries:
            return report
        seconds = report.reset_at - time.time() if report.reset_at else min(2**self.retries, 60)
        self.retries += 1
        # As for a tool, this silence is not idleness.
        Report(action=f"waiting {seconds:.0f} s to ask the provider again", in_tool=True).send()
        await asyncio.sleep(seconds)
        Report(action="thinking").send()
        return None

    async def _carry_out(self, call: Call) -> str:
        if call.tool not in TOOLS and call.tool not in self.mcp:
            return f"Error: there is no tool named '{call.tool}'."
        try:
            arguments: Any = json.loads(call.arguments) if isinstance(call.arguments, str) else call.arguments
            if call.tool in self.mcp:
                self._announce(call.tool)
                return clip(await self.mcp[call.tool].call(arguments), self.context.output_limit)
            tool = TOOLS[call.tool].model_validate(arguments)
            self._announce(f"{call.tool} {tool.subject}")
            return tool.run(self.context)
        except Denied as denied:
            Report(denial=denied.denial).send()
            return f"Denied: {denied.denial.reason}"
        except ValidationError as error:
            problems = [" ".join([*map(str, problem["loc"]), problem["msg"]]) for problem in error.errors()]
            return f"Error in the arguments: {'; '.join(problems)}."
        except (ToolError, OSError, ValueError) as error:
            return f"Error: {error}"

    def _announce(self, action: str) -> None:
        self.actions.append(" ".join(action[:200].split()))
        Report(action=self.actions[-1], in_tool=True).send()

    def _holds_answer(self, turn: Turn) -> bool:
        schema = self.spec.schema
        return bool(schema) and last_json_object(turn.text, schema_keys(schema)) is not None

    def _conclusion(self, turn: Turn) -> Report | None:
        if self.conversation.closing and (turn.calls or not self._holds_answer(turn)):
            return self._handover("" if turn.calls else turn.text)
        if not turn.calls:
            return Report(ending="done", reply=turn.text)
        # Small models often cannot tell that they have finished. The checks will say whether they have.
        if isinstance(self.conversation, JsonConversation) and _is_looping(self.calls + turn.calls):
            return Report(ending="done", warning="The model kept repeating itself, so its session was ended.")
        return None

    def _handover(self, note: str) -> Report:
        note = note or render("api/last_actions", actions=self.actions)
        return Report(ending="handover", reply=note, detail="Its context was full (session.context_tokens).")

    def _shows_no_tools(self, turn: Turn) -> bool:
        """Whether a first reply does nothing of use, as when the server silently dropped the tools."""
        if turn.calls or self._holds_answer(turn) or section(turn.text, "messages"):
            return False
        return bool(self.spec.schema) or self.spec.permissions.writes

    def _adapt_to(self, error: ModelAPIError) -> bool:
        """Falls back to a plainer request if the server rejected a part of this one."""
        if self.client.stop_streaming_after(error):
            return True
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
        self.conversation = JsonConversation(self.spec, self.mcp, constrained=True)
        self.tools_on_trial = False


def _is_looping(calls: list[Call]) -> bool:
    """Whether the calls end with the same one, or the same two, over and over."""
    return any(calls[-size * _MOST_REPEATS :] == calls[-size:] * _MOST_REPEATS for size in (1, 2))


async def main() -> None:
    """Takes a private folder as its argument and its task on standard input."""
    task = json.load(sys.stdin)
    spec, endpoint = SessionSpec.load(task["spec"]), Endpoint(**task["endpoint"])
    # What is left in the environment is what the agent's commands get.
    key = os.environ.pop(KEY)
    os.environ.pop(endpoint.key_variable, None)
    scratch, stack = Path(sys.argv[1]), AsyncExitStack()
    try:
        mcp = await connect(task["servers"], scratch, stack)
        last = await ApiAgent(spec, Client(spec, endpoint, key), mcp, scratch).run()
    except PreflightError as error:
        last = Report(ending="refused", detail=str(error))
    last.send()
    # Unloading the vendors' libraries takes a while, and the run is waiting. The supervisor ends the servers.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
