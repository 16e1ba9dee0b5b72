"""One node of a run's tree. Each of its methods is a step: a resumed run gets the recorded answer."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from recif.core.brief import Brief, Check
from recif.core.config.roles import Role
from recif.core.errors import InputError
from recif.core.events import (
    AgentCreated,
    AgentEnded,
    AgentStatus,
    Answered,
    Asked,
    CheckRan,
    CommandRan,
    Judged,
    Noted,
    SessionEnded,
)
from recif.core.formats.documents import validate
from recif.core.formats.replies import last_json_object
from recif.core.plan import Plan
from recif.core.prompts import render
from recif.core.session import SessionResult
from recif.core.system.threads import in_thread
from recif.core.translation import stored, stored_count
from recif.kernel.budget import POLL
from recif.kernel.checks import Checker
from recif.kernel.executor import CommandJob
from recif.kernel.hooks import Request
from recif.kernel.queue import MergeQueue
from recif.kernel.signals import NoReply, Pause, Relieved

if TYPE_CHECKING:
    from recif.kernel.engine import Engine

M = TypeVar("M", bound=BaseModel)
ASKS = 3


class Agent:
    def __init__(self, engine: Engine, brief: Brief, parent: Agent | None) -> None:
        self.engine, self.run = engine, engine.run
        self.brief, self.parent, self.path = brief, parent, brief.path
        if not engine.journal.find(self.key("created"), AgentCreated):
            engine.budget.agents.spend(self.path, 1)
            engine.journal.append(AgentCreated(agent=self.path, brief=brief), self.key("created"))
        engine.agents[self.path] = self
        self.checker = Checker(engine, self.path)
        self.checks = list(brief.checks)
        """What its work must pass, beside the checks of its children."""
        self.watched: list[Check] = []
        """Checks that were red at the start. They may stay so, but no test of theirs may start to fail."""
        self.plan = Plan(tasks=[])
        self.children: list[Agent] = []
        self.after: list[str] = []
        """Siblings that it waits for without needing their work."""
        self.roles: dict[str, Role] = {}
        """Roles that exist only for the agents under it."""
        self.shortfall = ""
        """Why it can deliver only part of its goal, once that is so."""
        self.base = ""
        self.head = ""
        """Its base, with the children that were accepted so far."""
        self.accepted_checks: list[Check] = []
        self.queue = MergeQueue()
        self.attempt, self.max_attempts = 1, engine.config.max_attempts
        self.ref = ""
        """Where its latest work is kept."""
        self.last_written: SessionResult | None = None
        """The result of its latest session that could change files."""
        self.stopped_for: Asked | None = None
        self.counts: Counter[str] = Counter()
        """How many steps of each name it has taken."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def depth(self) -> int:
        return self.path.count("/") + 1

    @property
    def ended(self) -> AgentEnded | None:
        return self.engine.journal.find(self.key("ended"), AgentEnded)

    @property
    def takeover(self) -> Asked | None:
        """The latest takeover of a started agent, unless it has stopped for that one already."""
        asked = self.engine.journal.all(Asked, self.path) if self.base else []
        latest = next((each for each in reversed(asked) if each.takeover), None)
        return None if latest is self.stopped_for else latest

    @property
    def all_checks(self) -> list[Check]:
        return list(dict.fromkeys([*self.checks, *self.accepted_checks]))

    def lineage(self) -> Iterator[Agent]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def role(self, name: str = "") -> Role:
        """A role as this agent knows it, its own by default. One that may not write leads none that may."""
        wanted = name or self.brief.role
        invented = next((each.roles[wanted] for each in self.lineage() if wanted in each.roles), None)
        role = invented or self.engine.config.role(wanted)
        if self.parent and not self.parent.role().writes:
            return role.model_copy(update={"writes": False})
        return role

    def key(self, name: str) -> str:
        return f"{self.path}:{name}"

    def count(self, name: str) -> int:
        """Numbers the steps of one name. Steps that may run at once need different names."""
        self.counts[name] += 1
        return self.counts[name]

    def next_key(self, name: str) -> str:
        return self.key(f"{name}-{self.count(name)}")

    def prompt(self, template: str, **values: object) -> str:
        return render(template, agent=self, charter=self.engine.charter, **values)

    async def session(self, request: Request) -> SessionEnded:
        """Runs one attempt at a step, in as many sessions as it takes. It may come back broken."""
        return await self.engine.sessions.attempt(self, request)

    async def ask(
        self, request: Request, kind: type[M], problems: Callable[[M], Sequence[str]] = lambda _: ()
    ) -> M:
        """Gets a structured reply, sending an unusable one back with the reason, or raises `NoReply`."""
        request.schema = kind.model_json_schema()
        sessions: list[SessionEnded] = []

        async def attempt(feedback: str | None) -> SessionResult:
            request.feedback = feedback or request.feedback
            sessions.append(await self.session(request))
            return sessions[-1].result

        def objection(answer: M) -> str:
            # Recorded, because what is valid can depend on what other agents have taken since.
            found, last = "\n".join(problems(answer)), sessions[-1]
            return self.verdict(f"{last.session} reply", last.commit, not found, found).feedback

        return await ask_until_usable(request.step, kind, attempt, objection)

    async def check(self, checks: Sequence[Check], commit: str) -> list[CheckRan]:
        """Runs checks on a commit, less those tied to paths that the run has not changed."""
        touched = await self.checker.touched(checks, commit)
        return [await self.checker.run(check, commit) for check in touched]

    async def update_files(self, commit: str, command: str, folder: str, paths: list[str]) -> CommandRan:
        """Runs one of Récif's own commands outside any sandbox, and commits what it does to these files."""

        async def effect() -> CommandRan:
            job = CommandJob(command, commit, folder, self.engine.config.setup_timeout, updates=paths)
            done, updated = await self.engine.commands.run(job)
            if updated != commit:
                await in_thread(self.engine.repository.keep, updated)
            return CommandRan(
                agent=self.path,
                command=command,
                passed=done.exit_code == 0,
                output=done.output,
                commit=updated,
            )

        return await self.engine.journal.step(self.next_key("command"), CommandRan, effect)

    async def try_command(self, key: str, job: CommandJob) -> CommandRan:
        """Runs a command once, for what it prints. It decides nothing about the work."""

        async def effect() -> CommandRan:
            done, _ = await self.engine.commands.run(job)
            passed = done.exit_code == 0
            return CommandRan(
                agent=self.path, command=job.command, passed=passed, output=done.output, commit=job.commit
            )

        return await self.engine.journal.step(key, CommandRan, effect)

    async def derive(self, make: Callable[[], str]) -> str:
        """Makes a commit with git alone. Recorded, since making it again would give another id."""

        async def effect() -> CommandRan:
            return CommandRan(
                agent=self.path, command="git", passed=True, output="", commit=await in_thread(make)
            )

        return (await self.engine.journal.step(self.next_key("command"), CommandRan, effect)).commit

    def verdict(self, judge: str, commit: str, passed: bool, feedback: str = "", **more: Any) -> Judged:
        judged = Judged(agent=self.path, judge=judge, commit=commit, passed=passed, feedback=feedback, **more)
        return self.engine.journal.once(self.next_key(f"judged:{judge}"), judged)

    def note(self, kind: str, text: str, **data: Any) -> Noted:
        noted = Noted(agent=self.path, kind=kind, text=text, data=data)
        return self.engine.journal.once(self.next_key(f"note:{kind}"), noted)

    async def ask_person(
        self,
        topic: str,
        title: str,
        text: str = "",
        *,
        plan: Plan | None = None,
        wants_text: bool = False,
        halt: bool = False,
    ) -> Answered:
        """Waits for an answer while others work, and pauses the run when none does. `halt` stops them now."""
        question = self.next_key(f"ask:{topic}")
        asked = Asked(
            agent=self.path, question=question, title=title, text=text, plan=plan, wants_text=wants_text
        )
        return await self.wait_for(asked, halt)

    async def wait_for(self, asked: Asked, halt: bool = False) -> Answered:
        journal, budget = self.engine.journal, self.engine.budget
        journal.once(asked.question, asked)
        with budget.waiting():
            while not (answer := journal.find(f"{asked.question}:answer", Answered)):
                if self.takeover:
                    raise Relieved
                if halt:
                    self.engine.halt(Pause("waiting", asked.title))
                self.engine.raise_if_halted()
                await asyncio.sleep(POLL)
                if budget.stalled:
                    raise Pause("waiting", asked.title)
        return answer

    def ending(self, status: AgentStatus, reason: str = "", summary: str = "") -> AgentEnded:
        return AgentEnded(agent=self.path, status=status, reason=reason, summary=summary, ref=self.ref)


def structured_answer(result: SessionResult, kind: type[M]) -> M:
    if result.ending != "done":
        raise InputError(
            stored("The session broke ({ending}). {detail}", ending=result.ending, detail=result.detail)
        )
    if (data := last_json_object(result.reply, kind.model_fields)) is None:
        raise InputError(stored("The reply holds no JSON object."))
    return validate(kind, data, "The reply")


async def ask_until_usable(
    step: str,
    kind: type[M],
    attempt: Callable[[str | None], Awaitable[SessionResult | None]],
    objection: Callable[[M], str] = lambda _: "",
) -> M:
    """Calls `attempt` with what was wrong last time, until a reply is usable. It gives up with None."""
    feedback, reason, asked = None, "", 0
    while asked < ASKS and (result := await attempt(feedback)):
        asked += 1
        try:
            answer = structured_answer(result, kind)
        except InputError as error:
            reason = str(error)
        else:
            if not (reason := objection(answer)):
                return answer
        feedback = render("unusable", reason=reason, reply=result.reply)
    silence = stored_count(
        "There was no usable {step} reply in {n} session.",
        "There was no usable {step} reply in {n} sessions.",
        asked,
        step=step,
    )
    raise NoReply(f"{silence} {reason}")
