"""Work that passes only because it changed the tests needs someone's explicit agreement."""

from __future__ import annotations

from fnmatch import fnmatchcase

from pydantic import Field

from recif.core.brief import Check
from recif.core.events import CheckRan, Judged, Noted
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Work
from recif.modules.reviewer import Review, review_request
from recif.workspace.commands import named_files
from recif.workspace.failures import failing_tests
from recif.workspace.runners import Originals, originals


class TestChangeReview(Review):
    goal_calls_for_test_changes: bool = Field(
        False, description="True only if the goal itself requires these tests or runner settings to change."
    )


def _runs_only_new_files(check: Check, existing: list[str]) -> bool:
    names = named_files(check.command, check.folder)
    return bool(names) and not any(
        f"{path}/".startswith(f"{name}/") or fnmatchcase(path, name) for name in names for path in existing
    )


async def _hidden_failure(agent: Agent, work: Work, found: Originals, check: Check) -> CheckRan | None:
    """The run of the original tests, if it shows a failure that the changed ones do not."""

    async def run(commit: str) -> CheckRan:
        return (await agent.check([check], commit))[0]

    if (original := await run(found.commit)).passed:
        return None
    if (changed := await run(work.commit)).passed:
        return original
    hidden = failing_tests(original.output) - failing_tests(changed.output)
    return original if hidden and hidden - failing_tests((await run(work.base)).output) else None


class ChangedTests(Module):
    """Runs the checks with the original tests too, when the work changed them."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        # Ancestors' checks count too: they are the ones that a task without its own could game.
        above = [check for each in agent.lineage() for check in (*each.checks, *each.brief.checks)]
        if not (checks := list(dict.fromkeys([*agent.all_checks, *above]))):
            return None
        named = {path for check in checks for path in named_files(check.command, check.folder)}
        found = await in_thread(originals, agent.run.repository, work.base, work.commit, named)
        if not found or await self._agreed_below(agent, work, found):
            return None
        existing = await in_thread(agent.run.repository.files, work.base)
        checks = [check for check in checks if not _runs_only_new_files(check, existing)]
        failed = [ran for check in checks if (ran := await _hidden_failure(agent, work, found, check))]
        if not failed:
            return None
        evidence = render("changed_tests", paths=found.paths, failed=failed)
        who, agreed, comment = await self._agreement(agent, work, evidence)
        changed = ", ".join(found.paths)
        if not agreed:
            feedback = render("changed_tests_refused", evidence=evidence, comment=comment)
            return agent.verdict("tests", work.commit, False, feedback)
        text = f"{agent.path} changed tests or their runner ({changed}), and the originals fail."
        agent.note(
            "tests_changed",
            f"{text} {who} agreed that the goal calls for it.",
            paths=found.paths,
            commit=work.commit,
        )
        return agent.verdict("tests", work.commit, True)

    async def _agreed_below(self, agent: Agent, work: Work, found: Originals) -> bool:
        """A parent need not ask again about files that are as its children were allowed to leave them."""
        pending = set(found.paths)
        for note in agent.run.events(Noted):
            if note.kind == "tests_changed" and note.agent.startswith(f"{agent.path}/"):
                since = await in_thread(agent.run.repository.changes, note.data["commit"], work.commit)
                pending -= set(note.data["paths"]) - {change.path for change in since}
        return not pending

    async def _agreement(self, agent: Agent, work: Work, evidence: str) -> tuple[str, bool, str]:
        config = agent.run.config
        if config.quality != "standard":
            request = await review_request(
                agent, work, "tests", [render("changed_tests_review", evidence=evidence)]
            )
            review = await agent.ask(request, TestChangeReview)
            return "The reviewer", review.goal_calls_for_test_changes, "\n".join(review.problems)
        if config.oversight != "autonomous":
            answer = await agent.ask_person(
                "tests", f"Does the goal of {agent.path} call for changing tests?", evidence
            )
            return "A person", answer.approved, answer.text
        return "No one", False, "This run has no reviewer and no person to agree to it."
