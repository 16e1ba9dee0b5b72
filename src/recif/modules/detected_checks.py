"""Looks after the checks that no one asked for: those red from the start, and those of a new project."""

from __future__ import annotations

from recif.core.brief import Check
from recif.core.events import BaselineTaken, CheckRan, Judged
from recif.core.plan import Plan
from recif.core.prompts import render
from recif.core.system.places import OWN_FOLDER
from recif.core.system.threads import in_thread
from recif.core.translation import stored, stored_count
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work
from recif.kernel.run import Run
from recif.workspace.failures import newly_failing
from recif.workspace.listing import Listing
from recif.workspace.toolchains import infer


class AlreadyRed(Module):
    """Lets a detected check that is red at the start stay so, unless the plan requires it."""

    async def on_run_start(self, run: Run) -> None:
        root = run.root
        for check, passed in zip(run.charter.brief.checks, run.events(BaselineTaken)[0].passed, strict=True):
            if check.origin == "detected" and not passed:
                root.checks.remove(check)
                root.watched.append(check)
                root.note("notice", _announcement(await root.checker.baseline(check, run.charter.base)))

    async def on_brief(self, agent: Agent, request: Request) -> None:
        root = agent.run.root
        red = [check for check in root.watched if check not in root.checks]
        is_root = agent is root
        if red and (request.step in ("plan", "work") or (request.step == "review" and is_root)):
            results = [await agent.checker.baseline(check, agent.run.charter.base) for check in red]
            results = await agent.check(red, request.commit) if request.step == "review" else results
            request.sections.append(render("already_red", step=request.step, results=results, root=is_root))

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        """Goes by the output, for a check with no results by test."""
        for after in await agent.check(agent.watched, work.commit):
            before = await agent.checker.baseline(after.check, work.base)
            if not (after.passed or before.tests):
                broken = [] if after.exit_code is None else newly_failing(before.output, after.output)
                if broken is not None:
                    feedback = render("newly_failing", tests=broken, failed=[after])
                    return agent.verdict("checks", work.commit, False, feedback)
        return None


def _announcement(ran: CheckRan) -> str:
    command, tests = f"`{ran.check.command}`", ran.tests
    if tests and not (tests.passed or tests.failed):
        return stored("{command} finds no test yet. Any that are added must pass.", command=command)
    said = [stored("{command} already fails.", command=command)]
    if tests and tests.passed:
        said.append(
            stored_count(
                "The {n} passing test must keep passing.",
                "The {n} passing tests must keep passing.",
                tests.passed,
            )
        )
    return " ".join([*said, stored("It must pass only if the goal is to fix it.")])


async def _detected(agent: Agent, commit: str) -> list[Check]:
    folder = agent.run.charter.folder
    inferred = await in_thread(infer, Listing(agent.run.repository, commit, folder))
    return inferred.checks(folder)


class NewProject(Module):
    """In an empty repository a first task lays the foundation, and its test command binds those after it."""

    async def on_run_start(self, run: Run) -> None:
        charter = run.charter
        self._empty = not charter.out and not await in_thread(
            lambda: Listing(run.repository, charter.base).names - {OWN_FOLDER}
        )
        self._detects = not charter.brief.checks and charter.detects_checks

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if not self._empty or request.step not in ("plan", "work"):
            return
        if agent.base == agent.run.charter.base:
            request.sections.append(render("new_project", step=request.step))
        elif self._detects and (checks := await _detected(agent, agent.base)):
            request.sections.append(render("founded_project", checks=checks))

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        starters = [task.name for task in plan.tasks if not task.needs]
        if not self._empty or agent.parent or agent.brief.plan or len(starters) < 2:
            return plan
        tasks = [
            task.model_copy(update={"needs": starters[:1]}) if task.name in starters[1:] else task
            for task in plan.tasks
        ]
        return plan.model_copy(update={"tasks": tasks})

    async def amend(self, agent: Agent, work: Work) -> Work:
        """Adopts a test command that was not there at the start."""
        if not self._detects or work.due or (agent.parent and not self._empty):
            return work
        checks = await _detected(agent, work.commit)
        if agent.parent and agent.brief.from_user:  # Their plan may have tests written before the code.
            checks = [result.check for result in await agent.check(checks, work.commit) if result.passed]
        agent.checks += [check for check in checks if check not in agent.checks]
        return work
