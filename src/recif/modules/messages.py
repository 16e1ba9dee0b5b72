"""Typed messages between agents. A question climbs the tree until someone answers it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Annotated, Literal

from pydantic import Field

from recif.core.brief import flat, lineage, parent_of
from recif.core.config.roles import PLANNER
from recif.core.events import PERSON, AgentCreated, AgentEnded, MessageKind, Sent, SessionEnded, Succession
from recif.core.formats.replies import section, working_note
from recif.core.model import AnyCase, Document, Text
from recif.core.prompts import render
from recif.core.steps import step
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.delivery import deliver
from recif.kernel.hooks import Module, Request, Work
from recif.kernel.planning import add_sibling, room
from recif.kernel.run import Run
from recif.kernel.signals import Ended, Failure

_MESSAGE = re.compile(
    r"(?ims)^[-*] +\W{0,2}(blocker|clarification|proposal|alert)(?: +to +`?([\w/-]+))?\W{0,3}:\**"
    r"\s*(.+?)(?=^[-*] |\Z)"
)
_MOST_MESSAGES = 5


class Response(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    action: Annotated[Literal["answer", "escalate", "retire"], AnyCase] = "answer"
    text: Text = Field(description="The answer, the reason to escalate, or the hand-over note.")
    successor_role: str = Field("", description="When retiring: the successor's role, if it should differ.")


@dataclass(frozen=True)
class Message:
    kind: MessageKind
    text: str
    other: str = ""
    """The agent that it is in dispute with."""


def _read(agent: Agent, ended: SessionEnded) -> Iterator[Message]:
    def existed(path: str) -> bool:  # Then, not now: a resumed run must read it the same way.
        return any(created.at < ended.at for created in agent.run.events(AgentCreated, path))

    for kind, name, text in _MESSAGE.findall(section(ended.result.reply, "messages") or "")[:_MOST_MESSAGES]:
        paths = (name, *(f"{above}/{name}" for above in lineage(parent_of(agent.path))))
        other = next(filter(existed, paths), "")
        yield Message(kind.lower(), text.strip()[:8000], "" if other in lineage(agent.path) else other)


def _send(about: Agent, sender: str, kind: MessageKind, to: str, text: str) -> None:
    about.run.record(about.next_key("message"), Sent(agent=sender, kind=kind, to=to, text=text))


def _inform(agent: Agent, message: Message) -> None:
    """For a message that wants no answer."""
    _send(agent, agent.path, message.kind, message.other or parent_of(agent.path) or PERSON, message.text)
    kind = "warning" if message.kind == "alert" else "notice"
    agent.note(kind, f"{message.kind.capitalize()} from {agent.path}: {message.text}")


def outcome(run: Run, path: str) -> AgentEnded | None:
    """Returns how a task ended, in the hands of whichever agent had it last."""
    ended = next(iter(run.events(AgentEnded, path)), None)
    return outcome(run, ended.succession.brief.path) if ended and ended.succession else ended


class Messages(Module):
    """Takes a question to the parent, a dispute to the nearest common ancestor, the root's to the person."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if step(request.step).writes:
            request.instructions.append(render("messages/how"))
            if inbox := [sent for sent in agent.run.events(Sent) if sent.to == agent.path]:
                request.sections.append(render("messages/inbox", inbox=inbox[-20:]))

    async def on_session_end(self, agent: Agent, request: Request, ended: SessionEnded) -> Request | None:
        answers = []
        for message in _read(agent, ended) if step(request.step).writes else ():
            if message.kind == "alert" or (message.kind == "proposal" and not message.other):
                _inform(agent, message)
            else:
                answers.append((message, await self._settle(agent, message, ended)))
        if not answers:
            return None
        return replace(
            request, feedback=render("messages/answered", answers=answers, earlier=request.feedback)
        )

    async def on_agent_end(self, agent: Agent, ended: AgentEnded) -> AgentEnded | None:
        if not (succession := ended.succession):
            return None
        successor = add_sibling(agent, succession.brief)
        successor.shortfall = succession.shortfall
        inherited = Work(succession.base, succession.commit, feedback=succession.note, due=True)
        return await deliver(successor, inherited)

    async def _settle(self, agent: Agent, message: Message, ended: SessionEnded) -> str:
        above = [
            each
            for each in list(agent.lineage())[1:]
            if not message.other or each.path in lineage(message.other)
        ]
        sender, text = agent.path, message.text
        for arbiter in above:
            _send(agent, sender, message.kind, arbiter.path, text)
            response = await self._consult(arbiter, agent, replace(message, text=text), ended)
            if response.action == "retire":
                retired = agent.ending("retired", response.text)
                succession = self._succession(agent, response, ended)
                raise Ended(retired.model_copy(update={"succession": succession}))
            if response.action == "answer":
                return self._respond(agent, message, arbiter.path, response.text)
            sender, text = arbiter.path, f"{text}\n\n{arbiter.path} adds: {response.text}"
        _send(agent, sender, message.kind, PERSON, text)
        answer = await agent.ask_person(
            "question",
            stored("{agent} needs an answer ({kind}).", agent=agent.path, kind=message.kind),
            text,
            wants_text=True,
        )
        if not answer.approved:
            asked, stopped = stored("It asked: {text}", text=message.text), stored("A person stopped it.")
            raise Failure(f"{asked}\n{stopped} {answer.text}".strip())
        return self._respond(agent, message, PERSON, answer.text or "Use your own judgement.")

    def _respond(self, agent: Agent, message: Message, sender: str, text: str) -> str:
        _send(agent, sender, "response", agent.path, text)
        if message.other:
            ruling = f"On a dispute raised by {agent.path} ({message.text}): {text}"
            _send(agent, sender, "response", message.other, ruling)
        return text

    async def _consult(self, arbiter: Agent, agent: Agent, message: Message, ended: SessionEnded) -> Response:
        run = agent.run
        may_retire = (
            arbiter is agent.parent
            and "graveyard" in run.config.modules.conflicts
            and arbiter.plan.copies == 1
        )

        def problems(response: Response) -> list[str]:
            has_room = room(agent)[0] >= 1
            if response.action == "retire" and not (may_retire and has_room):
                return ["This agent cannot be retired. Answer or escalate."]
            return []

        prompt = arbiter.prompt("messages/answer", asker=agent, message=message, may_retire=may_retire)
        label = flat(agent.path.removeprefix(f"{arbiter.path}/"))
        request = Request("answer", prompt, ended.commit, PLANNER, label)
        try:
            return await arbiter.ask(request, Response, problems)
        except Failure:
            return Response(action="escalate", text="I could not answer this.")

    def _succession(self, agent: Agent, response: Response, ended: SessionEnded) -> Succession:
        first = re.sub(r"-successor(-\d+)?$", "", agent.path)
        names = (f"{first}-successor{f'-{number}' if number > 1 else ''}" for number in count(1))
        path = next(name for name in names if not agent.run.events(AgentCreated, name))
        role = (
            response.successor_role if response.successor_role in agent.run.config.roles else agent.brief.role
        )
        brief = agent.brief.model_copy(
            update={
                "path": path,
                "role": role,
                "checks": agent.all_checks,
                "split": False,
                "plan": None,
                "topology": "auto",
            }
        )
        note = render(
            "messages/hand_over",
            retired=agent.path,
            note=response.text,
            last_words=working_note(ended.result.reply),
        )
        return Succession(
            brief=brief, base=agent.base, commit=ended.commit, note=note, shortfall=agent.shortfall
        )
