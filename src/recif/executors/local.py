"""The default executor: processes on this machine, in pooled worktrees."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from recif.core.brief import Charter, Check, flat
from recif.core.errors import GitError, RecifError
from recif.core.events import CheckRan, Noted
from recif.core.session import SessionResult
from recif.core.system.commands import Finished
from recif.core.system.places import CONTEXT
from recif.core.system.processes import kill_marked
from recif.core.system.threads import in_thread
from recif.executors.commands import CommandRunner
from recif.kernel.checks import run_check
from recif.kernel.executor import CommandJob, SessionJob
from recif.kernel.folder import RunFolder
from recif.runtimes.folder import SessionFolder
from recif.runtimes.watch import Meter, has_started, watch
from recif.workspace import submodules
from recif.workspace.pool import Claim, Lease, Pool, Purpose
from recif.workspace.preparation import Preparation
from recif.workspace.repository import Repository
from recif.workspace.selection import SizeLimits

T = TypeVar("T")
_TRIES = 3


class LocalExecutor:
    def __init__(self, repository: Repository, folder: RunFolder, charter: Charter) -> None:
        config = charter.config
        self._repository, self._folder, self._mark = repository, folder, charter.run
        self._limits = SizeLimits(config.max_new_files, config.max_file_mb)
        self._pool = Pool(repository, lambda text: folder.post(Noted(kind="warning", text=text)))
        self._runner = CommandRunner(charter, repository.root)
        self._preparation = Preparation(
            repository, self._runner.setup, config.setup, config.copy_in, charter.folder, folder.context
        )

    def _session_folder(self, job: SessionJob) -> SessionFolder:
        return SessionFolder(self._folder.session(job.spec.agent, job.name))

    def _session_mark(self, job: SessionJob) -> str:
        return f"{self._mark}/session/{job.spec.agent}:{job.name}"

    def _leased(self, purpose: Purpose, action: Callable[[Lease], T]) -> tuple[Lease, T]:
        """Does something in a worktree, and again in another if that one is deleted meanwhile."""
        for _ in range(_TRIES):
            lease = self._pool.lease(purpose)
            try:
                outcome = action(lease)
            except BaseException as error:
                deleted = lease.deleted
                lease.close()
                if deleted and isinstance(error, RecifError | OSError):
                    continue
                raise
            if not lease.deleted:
                return lease, outcome
            lease.close()
        raise RecifError(f"The worktrees in {self._pool.folder} keep being deleted.", "Set RECIF_HOME.")

    async def session(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str]:
        lease, prepared = await in_thread(self._leased, "work", lambda lease: self._prepare(job, lease))
        with lease:
            return await self._follow(prepared, meter, lease)

    def _prepare(self, job: SessionJob, lease: Lease) -> SessionJob:
        """Gets the worktree ready and claims it. Gives the job with what depends on the worktree."""
        worktree = lease.worktree
        with worktree.scratch():
            broken_setup = self._preparation.for_agent(lease, job.commit, job.fresh_setup)
            if job.left_out_commit:
                worktree.checkout.add_untracked(job.left_out_commit)
        lease.stake(Claim(str(self._session_folder(job).path), job.commit, job.ref, self._session_mark(job)))
        spec = replace(
            job.spec,
            prompt=f"{job.spec.prompt}\n\n{broken_setup.output}" if broken_setup else job.spec.prompt,
            worktree=str(worktree.path),
            env=self._runner.worktree_variables(worktree.path),
            secret_files=[str(worktree.path / name) for name in self._preparation.copied if name != CONTEXT],
        )
        return replace(job, spec=spec)

    def lend(self, claim: Claim) -> tuple[Path, str]:
        """Claims a ready worktree for a person. Returns it, with the set-up's output if that failed."""
        with self._pool.lease("takeover") as lease:
            with lease.worktree.scratch():
                broken_setup = self._preparation.for_agent(lease, claim.commit)
            lease.stake(claim)
            return lease.worktree.path, broken_setup.output if broken_setup else ""

    async def adopt(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str] | None:
        folder = self._session_folder(job)
        lease = await in_thread(self._pool.reclaim, lambda claim: claim.mark == self._session_mark(job))
        with lease or nullcontext():
            if has_started(folder):
                return await self._follow(job, meter, lease)
            await in_thread(self._start_over, job, lease)
            return None

    def _start_over(self, job: SessionJob, lease: Lease | None) -> None:
        """Frees the worktree and the ref of a session of which there is no record. It may have left work."""
        if lease:
            lease.salvage()
        if job.ref and (saved := self._repository.resolve(job.ref)):
            if saved != job.commit:
                self._repository.set_ref(f"{job.ref}-earlier", saved)
            self._repository.git.attempt("update-ref", "-d", job.ref)

    async def _follow(self, job: SessionJob, meter: Meter, lease: Lease | None) -> tuple[SessionResult, str]:
        result = await watch(
            self._session_folder(job), replace(job.spec, mark=self._session_mark(job)), meter
        )
        outcome = await in_thread(self._collect, job, result, lease)
        if lease:
            lease.release()
        return outcome

    def _collect(
        self, job: SessionJob, result: SessionResult, lease: Lease | None
    ) -> tuple[SessionResult, str]:
        """The session's result and its commit, from its worktree or else from its ref."""
        if not job.ref:
            collected = self._session_folder(job).collected
            if lease and lease.intact:
                with suppress(OSError):
                    collected.touch()
            elif not collected.exists():  # It may have judged an empty folder.
                result = lost(job, result)
            return result, job.commit
        if lease:
            try:
                if saved := self._save(job, result, lease):
                    return saved
            except (GitError, OSError):
                if lease.intact:
                    raise
        # Its work may have been saved just before a crash, or by `recif clean`.
        commit = self._repository.resolve(job.ref)
        return (result, commit) if commit else (lost(job, result), job.commit)

    def _save(self, job: SessionJob, result: SessionResult, lease: Lease) -> tuple[SessionResult, str] | None:
        agent = job.spec.agent
        if not (saved := lease.settle(f"[{agent}] {job.name}", self._limits)):
            return None
        warnings = [*result.warnings, *self._set_submodules_aside(job, lease)]
        if saved.set_aside_ref:
            warnings.append(
                f"{agent} left changes in a stash or on another branch, which are not delivered. "
                f"They are saved on {saved.set_aside_ref}."
            )
        whole = replace(
            result,
            warnings=list(dict.fromkeys(warnings)),
            left_out=saved.left_out,
            left_out_commit=saved.left_out_commit,
        )
        if whole != result:
            with suppress(OSError):  # Only a coordinator that dies before its next record would miss it.
                self._session_folder(job).save(whole)
        return whole, saved.commit

    def _set_submodules_aside(self, job: SessionJob, lease: Lease) -> list[str]:
        warnings = []
        for path, patch in submodules.patches(lease.worktree.checkout, job.commit).items():
            file = self._folder.path / "submodules" / flat(f"{job.spec.agent}/{job.name}/{path}.patch")
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(os.fsencode(patch))
            warnings.append(
                f"{job.spec.agent} changed the submodule {path}, but a run delivers one repository. "
                f"That change is only in {file}."
            )
        return warnings

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        lease, outcome = await in_thread(self._leased, "check", lambda lease: self._command(job, lease))
        lease.close()
        return outcome

    def _command(self, job: CommandJob, lease: Lease) -> tuple[Finished, str]:
        worktree = lease.worktree
        with worktree.scratch():
            if job.updates:
                self._preparation.fill(worktree, job.commit)
            elif broken_setup := self._preparation.for_check(lease, job.commit):
                return broken_setup, job.commit
            done = self._runner.run(job, lease)
        if job.updates and done.exit_code == 0:
            return done, worktree.commit_only(job.commit, job.updates, job.command)
        return done, job.commit

    def stop(self) -> None:
        self._runner.stopping = True

    async def close(self) -> None:
        await in_thread(kill_marked, self._mark)


def lost(job: SessionJob, result: SessionResult) -> SessionResult:
    """The result of a session whose files cannot be found. It was paid for, and must be done again."""
    if result.ending in ("lost", "refused", "usage_limit", "overloaded"):
        return result
    detail = f"The worktree of {job.spec.agent} was deleted before its session {job.name} was saved."
    return replace(
        result,
        ending="lost",
        reply="",
        detail=detail,
        warnings=[*result.warnings, f"{detail} It was run again."],
    )


async def check_commit(
    repository: Repository,
    folder: RunFolder,
    charter: Charter,
    checks: Sequence[Check],
    commit: str,
    retry: bool = True,
) -> CheckRan | None:
    """Runs checks on a commit, outside any run, and returns the first that fails."""
    executor = LocalExecutor(repository, folder, charter)
    try:
        for check in checks:
            ran, _ = await run_check(executor.command, check, commit, charter.config, lambda _: retry)
            if not ran.passed:
                return ran
    finally:
        executor.stop()
        await executor.close()
    return None
