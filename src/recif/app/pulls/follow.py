"""Watches pull requests, and answers their reviews, failed checks and conflicts with checked rounds."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recif.app.options import LimitOptions
from recif.app.project import state_of
from recif.app.pulls.news import look
from recif.app.pulls.publish import Publisher, UncheckedError
from recif.app.pulls.record import Round
from recif.app.pulls.secrets import SecretError
from recif.app.run import rounds, runs
from recif.app.run.outputs import current_result
from recif.core.errors import BusyError
from recif.core.formats.text import counted, headline
from recif.core.system.threads import in_thread
from recif.core.translation import in_language, stored
from recif.forges.base import Pull
from recif.forges.errors import RateLimited, Unavailable
from recif.reports import pull as text
from recif.reports.outcome import next_commands, stored_outcome
from recif.reports.result import EXIT_CODES, PullLink

Left = Mapping[str, float]
"""What may still be spent, by the name of its limit."""


class Followed(PullLink):
    status: str
    """`open`, `merged` or `closed`; or that of a run, such as `waiting`, if it needs a person."""
    reason: str | None = None
    run: str
    rounds: int
    cost_usd: float | None
    """Of the run and all its rounds."""

    @property
    def exit_code(self) -> int:
        return 0 if self.status in ("open", "merged", "closed") else EXIT_CODES.get(self.status, 1)


class NeedsPerson(Exception):
    def __init__(self, name: str, status: str, reason: str, command: str) -> None:
        """`name` tells one call for help from another, so that each is made once."""
        super().__init__(f"{reason} To go on: {command}")
        self.name, self.status, self.reason, self.command = name, status, reason, command


@dataclass
class Follower:
    publisher: Publisher
    limits: Mapping[str, Any]
    """New totals for the run and its rounds. By default, the run's own."""
    max_rounds: int
    say: Callable[[str], None]
    shared: Callable[[], Left] = dict
    """What the pull request's backlog has left."""
    _said: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.remote, self.record = self.publisher.remote, self.publisher.record
        self._forge, self._project = self.remote.forge, self.remote.project

    def result(self, status: str, reason: str | None = None) -> Followed:
        now, run = self.record.now, self.record.folder.run
        assert now.link
        cost = self.record.cost.usd
        return Followed(
            **vars(now.link), status=status, reason=reason, run=run, rounds=now.rounds, cost_usd=cost
        )

    def _tell(self, message: str) -> None:
        if message not in self._said and (link := self.record.now.link):
            self._said.add(message)
            self.say(f"[{link.number}] {message}")

    async def look(self) -> Followed:
        """Does all that the pull request asks for now, in one round at most after any that was cut short."""
        async with self.record.held():
            link = self.record.now.link
            assert link
            pull = await in_thread(self._forge.pull, link.number)
            self.record.save(state=pull.state, base=pull.base)
            if pull.state != "open":
                self.record.announce(pull.state, pull.state, f"{pull.url} is {pull.state}.")
                return self.result(pull.state)
            try:
                if pending := self.record.now.pending:
                    await self._finish(pull, pending)
                    pull = await in_thread(self._forge.pull, link.number)
                if pending := await in_thread(self._next_round, pull):
                    await self._finish(pull, pending)
            except NeedsPerson as need:
                with in_language(state_of(self.record.folder).language):
                    self._post(pull, text.call_for_help(need.name, need.reason, need.command))
                self.record.announce(need.name, need.status, str(need))
                return self.result(need.status, str(need))
            return self.result("open")

    def _retarget(self, pull: Pull) -> Pull:
        """Moves a stacked pull request to the base that the one below it was merged into."""
        below = self.publisher.below()
        if (
            below
            and pull.base == below.branch
            and (merged := self._forge.pull(below.number)).state == "merged"
        ):
            self._forge.set_base(pull, merged.base)
            self.record.save(base=merged.base)
            return self._forge.pull(pull.number)
        return pull

    def _next_round(self, pull: Pull) -> Round | None:
        pull, record = self._retarget(pull), self.record
        news = look(self.remote, pull, record.now)
        for notice in news.notices:
            self._tell(notice)
        record.save(handled=[*record.now.handled, *news.ignored])
        if not news.round:
            record.save(position=pull.position, activity=news.activity)
            return None
        if record.now.rounds >= self.max_rounds:
            reason = stored(
                "It has had {rounds}, which is its limit.", rounds=counted(record.now.rounds, "round")
            )
            command = f"recif follow {record.folder.run} --max-rounds {record.now.rounds + 3}"
            raise NeedsPerson(f"rounds {self.max_rounds}", "waiting", reason, command)
        self._left()
        self._forge.require_write_access(self.remote.pushed_name)
        record.save(
            pending=news.round, handled=[*record.now.handled, *news.ids], rounds=record.now.rounds + 1
        )
        return news.round

    def _left(self) -> dict[str, Any]:
        """Returns what a round may spend. It raises if that is nothing."""
        limits, spent = (
            state_of(self.record.folder).limits.model_copy(update=self.limits),
            self.record.cost.usage,
        )
        left = {
            "budget_usd": limits.budget_usd - (spent.cost_usd or 0),
            "max_tokens": limits.max_tokens - spent.tokens,
        }
        for name, amount in self.shared().items():
            left[name] = min(left[name], amount)
        for name in (name for name, amount in left.items() if amount <= 1e-9):
            raise self._exhausted(name)
        return left | {"max_tokens": int(left["max_tokens"])}

    def _exhausted(self, limit: str) -> NeedsPerson:
        total = self.limits.get(limit) or getattr(state_of(self.record.folder).limits, limit)
        command = f"recif follow {self.record.folder.run} --{limit.replace('_', '-')} {total * 2:.10g}"
        return NeedsPerson(f"{limit} {total:g}", "exhausted", stored("Its budget is used up."), command)

    async def _work(self, pull: Pull, pending: Round) -> str:
        """Starts a round or goes on with it, until it is over. Returns its status."""
        publisher, begun = self.publisher, {each.run: each for each in rounds.every(self.record.folder)}
        if not (folder := begun.get(pending.run)):
            self._tell(f"Round {self.record.now.rounds} begins.")
            folder = rounds.prepare(
                self._project,
                self.record.folder,
                run=pending.run,
                onto=self.remote.ref(self.remote.base_at, pull.base),
                merge=pending.merge,
                tip=publisher.theirs(pending.tip),
                remarks=pending.remarks,
                feedback=pending.feedback,
                limits=self._left(),
            )
        if not folder:  # A person has resolved the conflict on the local branch, and had that checked.
            return ""
        state, limits = state_of(folder), LimitOptions()
        if state.ended and state.ended.limit in ("budget_usd", "max_tokens"):
            left, spent = self._left(), state.cost.usage
            limits = {
                "budget_usd": left["budget_usd"] + (spent.cost_usd or 0),
                "max_tokens": left["max_tokens"] + spent.tokens,
            }
        if not (state.ended and state.ended.status == "cancelled"):
            await runs.resume(folder.run, limits, publisher.observer, publisher.registry, self._project.root)
        result, state = current_result(folder), state_of(folder)
        if state.ended and state.ended.limit in ("budget_usd", "max_tokens"):
            raise self._exhausted(state.ended.limit)
        if result.reset_at:
            raise RateLimited(stored_outcome(result), "Follow it again then.", result.reset_at)
        if not (state.ended and state.ended.is_closed):
            reason = " ".join(
                [stored_outcome(result), *(headline(each.title, 300) for each in result.questions)]
            )
            raise NeedsPerson(
                f"{folder.run} {result.status}", result.status, reason, next_commands(state, result)[0]
            )
        return result.status

    async def _finish(self, pull: Pull, pending: Round) -> None:
        status, pushed = await self._work(pull, pending), ""
        if status in ("delivered", ""):
            try:
                await self.publisher.publish(self._left_or_least())
            except (SecretError, UncheckedError) as error:
                command = f"recif follow {self.record.folder.run}"
                raise NeedsPerson(f"{pending.run} {error.code}", "waiting", str(error), command) from None
            is_new = not self._project.repository.is_ancestor(self.record.now.pushed, pending.tip)
            pushed = self.record.now.pushed if is_new else ""
        if status:
            with in_language(state_of(self.record.folder).language):
                reply = text.reply(state_of(self._project.run(pending.run)), pending.failed, pushed)
            await in_thread(self._post, pull, reply)
        message = f"Pushed {pushed[:12]}" if pushed else f"The round is {status}, and nothing was pushed"
        self._tell(f"{message} (run {pending.run}).")
        self.record.announce(pending.run, status, f"{message}: {pull.url}")
        self.record.save(pending=None)

    def _left_or_least(self) -> dict[str, Any]:
        """Returns limits for checking a late push, which needs no session unless it conflicts."""
        try:
            return self._left()
        except NeedsPerson:
            return {"budget_usd": 1e-10, "max_tokens": 1}

    def _post(self, pull: Pull, comment: str) -> None:
        """Posts a comment, unless one with its mark is there."""
        mark = comment.partition("\n")[0]
        if not any(each.text.startswith(mark) for each in self._forge.comments(pull.number)):
            self._forge.post_comment(pull.number, comment)


async def watch(followers: Sequence[Follower], once: bool) -> list[Followed]:
    """Looks at each pull request in turn, until all are merged, closed or in need of a person."""
    results = [each.result("open") for each in followers]
    while True:
        until = time.time() + followers[0].remote.settings.interval
        for index, follower in enumerate(followers):
            if results[index].status != "open":
                continue
            try:
                results[index] = await follower.look()
            except (RateLimited, Unavailable, BusyError) as error:
                if once:
                    raise
                follower.say(f"{error.problem} Trying again later.")
                until = max(until, error.reset_at if isinstance(error, RateLimited) else 0)
        if once or all(each.status != "open" for each in results):
            return results
        await asyncio.sleep(until - time.time())
