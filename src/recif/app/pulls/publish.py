"""Pushes a run's branch once its last commit is checked, and opens or updates its pull request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recif.app.project import state_of
from recif.app.pulls.record import PullRecord
from recif.app.pulls.remote import Remote
from recif.app.pulls.secrets import refuse_secrets
from recif.app.run import rounds, runs
from recif.app.run.driver import RunObserver
from recif.app.run.learned import same_work, with_learned
from recif.core.errors import BusyError, InputError, RecifError
from recif.core.formats.text import counted
from recif.core.secrets.masking import Masker
from recif.core.system.threads import in_thread
from recif.core.translation import in_language
from recif.forges.base import Pull
from recif.forges.errors import ForgeError
from recif.kernel.folder import RunFolder
from recif.modules.registry import Registry
from recif.reports import pull as text
from recif.reports.outcome import next_commands, stored_outcome
from recif.reports.result import PullLink
from recif.reports.state import RunState

_TRIES = 4
"""How often a push may find that someone else has pushed meanwhile."""


class UncheckedError(RecifError):
    """What a person added to the branch did not pass together with the run's work."""

    code = "unchecked"


def version_of(state: RunState) -> str:
    return f"{state.charter.run} {state.status(live=False)} {state.head}"


@dataclass
class Publisher:
    remote: Remote
    record: PullRecord
    observer: RunObserver
    registry: Registry
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._project, self._forge = self.remote.project, self.remote.forge
        self._repository = self._project.repository
        self.first = state_of(self.record.folder).charter

    @property
    def latest(self) -> RunFolder:
        return rounds.latest(self._project, self.record.folder)

    async def publish(self, limits: Mapping[str, Any] | None = None) -> PullLink:
        """Does what is left to do, so it can be called again after a crash. The record must be held."""
        if (newest := rounds.newest(self._project, self.record.folder)).live:
            raise BusyError(f"Run {newest.run} is still working on this branch.", "Wait for it to end.")
        pull = await in_thread(self._find)
        for _ in range(_TRIES):
            pushed, tip = await in_thread(self._push)
            if pushed:
                return await in_thread(self._describe, pull)
            await self._check(tip, limits)
        raise ForgeError(f"{self.first.branch} keeps moving on the remote.", "Try again when it is quiet.")

    def below(self) -> PullLink | None:
        """Returns the pull request of the run that this one is stacked on, if it has one."""
        folder = RunFolder(self._project.root, self.first.follows)
        return PullRecord(folder).now.link if self.first.follows and folder.journal.exists() else None

    def _base(self) -> str:
        remote, below = self.remote, self.below()
        if below and remote.push_to == remote.base_at and self._forge.pull(below.number).state == "open":
            return below.branch
        onto = state_of(self.latest).charter.onto
        return onto if onto and remote.fetch(remote.base_at, onto) else remote.repo.default_branch

    def _find(self) -> Pull | None:
        """Finds the branch's pull request, even one that a crash kept out of the record."""
        branch, now = self.first.branch, self.record.now
        if now.link:
            pull: Pull | None = self._forge.pull(now.link.number)
        else:
            self.record.save(kind=self.remote.kind, base=now.base if now.pushed else self._base())
            found = self._forge.pulls_from(self.remote.pushed_name, branch, self.record.now.base)
            pull = next((each for each in found if each.state == "open"), None)
        if pull and pull.state != "open":
            self.record.save(state=pull.state)
            fix = "Start a new run for more." if pull.state == "merged" else "Reopen it, or start a new run."
            raise InputError(f"{pull.url} is {pull.state}, so nothing was pushed.", fix)
        if pull:
            self.record.save(base=pull.base, state="open")
        if branch in (self.record.now.base, self.remote.repo.default_branch):
            raise InputError(f"{branch} is the base, which Récif never pushes to.", "Use another --branch.")
        return pull

    def theirs(self, tip: str) -> str:
        """Returns the commit to take in. If a person has rewritten the branch, their version stands."""
        repository, pushed = self._repository, self.record.now.pushed
        if not (pushed and self.record.now.link) or repository.is_ancestor(pushed, tip):
            return tip
        was_there = self._repository.resolve(f"{self.first.refs}/pushed") or pushed
        if repository.is_ancestor(was_there, tip):
            return tip
        return repository.commit(
            repository.tree(tip), [tip, was_there], "Keep the branch as it was rewritten"
        )

    def _push(self) -> tuple[bool, str | None]:
        """Pushes, unless that would publish a tree that no one checked. Also returns the remote's commit."""
        remote, repository, branch = self.remote, self._repository, self.first.branch
        state = state_of(self.latest)
        is_delivered = state.status(live=False) == "delivered"
        tip, base = remote.fetch(remote.push_to, branch), remote.fetch(remote.base_at, self.record.now.base)
        self._refuse_what_is_not_ours(state, tip, base)
        commit = self._project.branch(state.charter).result(state.head) if is_delivered else state.head
        if commit == state.charter.origin and not tip:
            if is_delivered:
                raise InputError(f"Run {state.charter.run} changed no file.", "There is nothing to propose.")
            # A forge wants a commit, and rejected work is never pushed.
            commit = repository.commit(repository.tree(commit), [commit], "No work is accepted yet")
        if tip and tip != commit and repository.is_ancestor(commit, tip):
            if not same_work(repository, commit, tip):
                return True, tip
            commit = tip
        elif tip and not repository.is_ancestor(tip, commit):
            merged = repository.merge(commit, self.theirs(tip))
            if merged.conflicts or not same_work(repository, merged.tree, commit):
                return not is_delivered, tip
            commit = repository.commit(merged.tree, [tip, commit], f"Merge into {branch}")
        if is_checked := same_work(repository, commit, state.head):
            commit = with_learned(self._project, state.charter.run, commit)
        if commit == tip:
            self._pushed(commit)
            return True, tip
        if not is_checked:
            return False, tip
        refuse_secrets(repository, commit, [*filter(None, [tip, base])], remote.settings.allow_secrets)
        self.record.save(pushed=commit)
        if done := remote.push(commit, branch):
            self._pushed(commit)
        return done, tip

    def _pushed(self, commit: str) -> None:
        self._repository.set_ref(f"{self.first.refs}/pushed", commit)
        self.record.save(pushed=commit)

    def _refuse_what_is_not_ours(self, state: RunState, tip: str | None, base: str | None) -> None:
        repository, charter, name = self._repository, state.charter, self.record.now.base
        if not base:
            raise ForgeError(f"The remote has no branch {name} for a pull request.", "Push that one first.")
        if self.first.snapshot:
            problem = f"Run {self.first.run} began on your uncommitted changes, which a push would publish."
            raise InputError(problem, "Commit them, `recif apply`, and push your own branch.")
        if self.record.now.pushed:
            return
        shared = tip and repository.git.maybe("merge-base", tip, state.head)
        if tip and (not shared or repository.is_ancestor(shared, self.first.base)):
            problem = f"The remote already has a branch {charter.branch}, which is not this run's."
            raise InputError(
                problem, f'Give the work another: recif run --from {charter.run} --branch NAME "..."'
            )
        if ahead := int(repository.git("rev-list", "--count", f"{base}..{charter.origin}")):
            self.warnings.append(
                f"It also carries {counted(ahead, 'commit')} of yours that {name} lacks there."
            )

    async def _check(self, tip: str | None, limits: Mapping[str, Any] | None) -> None:
        """Has a round judge the work together with what people added, here or on the remote."""
        project, folder = self._project, rounds.newest(self._project, self.record.folder)
        last = state_of(folder)
        if not last.charter.is_round or (last.ended and last.ended.final):
            onto, theirs = (
                self.remote.ref(self.remote.base_at, self.record.now.base),
                tip and self.theirs(tip),
            )
            folder = (
                rounds.prepare(project, folder, tip=theirs, onto=onto, merge=False, limits=limits) or folder
            )
        result = await runs.resume(folder.run, {}, self.observer, self.registry, project.root)
        if result.status != "delivered":
            raise UncheckedError(
                "Nothing was pushed, because the branch fails with what was added to it. "
                + stored_outcome(result),
                f"Next: {next_commands(state_of(folder), result)[0]}",
            )

    def _describe(self, pull: Pull | None) -> PullLink:
        record, state = self.record, state_of(latest := self.latest)
        earlier = [state_of(each) for each in rounds.every(record.folder) if each.run != latest.run]
        history = [*(each for each in earlier if each.status(live=False) == "delivered"), state]
        stat = Masker().text(self._repository.diff(state.charter.base, state.head, "--stat=100"))
        with in_language(state.language):
            body = text.description(history, stat, record.cost)
        draft = record.now.wants_draft or state.status(live=False) != "delivered"
        if not pull:
            place = self.remote.pushed_name, self.first.branch, record.now.base
            pull = self._forge.open_pull(*place, text.title(state), body, draft)
        elif (body := text.with_description(pull.body, body)) != pull.body:
            self._forge.set_body(pull, body)
        # A person who made it a draft, or marked it ready, is not overruled while nothing changes here.
        if draft != pull.draft and not (record.now.link and record.now.link.draft == draft):
            self._forge.set_draft(pull, draft)
        link = PullLink(number=pull.number, url=pull.url, branch=self.first.branch, draft=draft)
        record.save(link=link, described=version_of(state))
        if not self.first.backlog:
            record.announce("opened", "open", f"Opened {pull.url}")
        return link
