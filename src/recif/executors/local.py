"""The default executor: processes on this machine, in pooled worktrees."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from recif.core.brief import Charter, Check, flat
from recif.core.events import CheckRan
from recif.core.session import SessionResult
from recif.core.system.commands import Finished, execute
from recif.core.system.git import REDIRECTIONS
from recif.core.system.places import CONTEXT, state_home
from recif.core.system.processes import MARK, kill_marked, shell
from recif.core.system.threads import in_thread
from recif.executors.recording import recorded
from recif.kernel.checks import run_check
from recif.kernel.executor import CommandJob, SessionJob
from recif.kernel.folder import RunFolder
from recif.runtimes import sandbox
from recif.runtimes.environment import IN_SESSION, inherited
from recif.runtimes.folder import SessionFolder
from recif.runtimes.watch import Meter, has_started, watch
from recif.workspace import submodules
from recif.workspace.pool import Claim, Lease, Pool
from recif.workspace.preparation import Preparation
from recif.workspace.repository import Repository

_MODEL_CREDENTIALS = ("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "GEMINI_", "GOOGLE_API_KEY")


class LocalExecutor:
    def __init__(self, repository: Repository, folder: RunFolder, charter: Charter) -> None:
        self._repository, self._folder, self._config = repository, folder, charter.config
        self._mark = charter.run
        self._stopping = False
        self._pool = Pool(repository, state_home())
        config = charter.config
        self._preparation = Preparation(
            repository,
            self._command_environment(),
            lambda: self._stopping,
            config.setup,
            config.setup_timeout,
            config.copy_in,
            charter.folder,
            folder.context,
        )

    def _command_environment(self) -> dict[str, str]:
        """Checks run what agents wrote, so they get the user's environment less its model keys."""
        keys = {runtime.api_key_env for runtime in self._config.runtimes.values()}
        withheld = {name for name in os.environ if name.startswith(_MODEL_CREDENTIALS) or name in keys}
        withheld = (withheld - set(self._config.check_env)) | set(REDIRECTIONS)
        env = {name: value for name, value in os.environ.items() if name not in withheld}
        return env | {MARK: f"{self._mark}/command"}

    def _session_folder(self, job: SessionJob) -> SessionFolder:
        return SessionFolder(self._folder.session(job.spec.agent, job.name))

    def _session_mark(self, job: SessionJob) -> str:
        return f"{self._mark}/session/{job.spec.agent}:{job.name}"

    async def session(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str]:
        with await in_thread(self._pool.lease, "work") as lease:
            broken_setup = await in_thread(self._preparation.prepare, lease, job.commit, job.fresh_setup)
            copied, path = list(self._preparation.copied), lease.worktree.path
            lease.stake(
                Claim(str(self._session_folder(job).path), job.commit, job.ref, self._session_mark(job))
            )
            spec = replace(
                job.spec,
                prompt=f"{job.spec.prompt}\n\n{broken_setup.output}" if broken_setup else job.spec.prompt,
                worktree=str(path),
                env=self._preparation.additions(path),
                secret_files=[str(path / name) for name in copied if name != CONTEXT],
            )
            return await self._follow(replace(job, spec=spec), meter, lease)

    async def adopt(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str] | None:
        folder = self._session_folder(job)
        lease = await in_thread(self._pool.reclaim, str(folder.path))
        if lease is None:
            return await self._follow(job, meter, None) if has_started(folder) else None
        with lease:
            if has_started(folder):
                return await self._follow(job, meter, lease)
            lease.abandon()
            return None

    async def _follow(self, job: SessionJob, meter: Meter, lease: Lease | None) -> tuple[SessionResult, str]:
        spec = replace(job.spec, mark=self._session_mark(job))
        result = await watch(self._session_folder(job), spec, meter)
        if lease is None:  # Its work was saved just before a crash, or by `recif clean`.
            saved = await in_thread(self._repository.resolve, job.ref) if job.ref else None
            return result, saved or job.commit
        if job.ref and (warnings := await in_thread(self._set_submodules_aside, job, lease)):
            result = replace(result, warnings=[*result.warnings, *warnings])
        return result, await in_thread(lease.settle, f"[{spec.agent}] {job.name}")

    def _set_submodules_aside(self, job: SessionJob, lease: Lease) -> list[str]:
        worktree, warnings = lease.worktree, []
        for path, patch in submodules.take_back(worktree.git, job.commit, worktree.excludes()).items():
            file = self._folder.path / "submodules" / flat(f"{job.spec.agent}/{job.name}/{path}.patch")
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(os.fsencode(patch))
            warnings.append(
                f"{job.spec.agent} changed the submodule {path}, but a run delivers one repository. "
                f"That change is only in {file}."
            )
        return warnings

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        return await in_thread(self._command, job)

    def _command(self, job: CommandJob) -> tuple[Finished, str]:
        preparation = self._preparation
        with self._pool.lease("check") as lease:
            worktree = lease.worktree
            if job.updates:
                preparation.fill(worktree, job.commit)
            elif broken_setup := preparation.prepare(lease, job.commit):
                return broken_setup, job.commit
            done = self._execute(job, lease)
            if job.updates and done.exit_code == 0:
                return done, worktree.commit_only(job.commit, job.updates, job.command)
            return done, job.commit

    def _execute(self, job: CommandJob, lease: Lease) -> Finished:
        worktree, env = lease.worktree.path, dict(self._preparation.env)
        if job.confined:
            env = inherited(self._config.check_env) | {MARK: env[MARK], IN_SESSION: "check"}

        def start(env: Mapping[str, str], writable: Sequence[Path]) -> Finished:
            argv = shell(job.command)
            argv = (
                sandbox.wrap(argv, str(worktree), job.confined, writable=writable) if job.confined else argv
            )
            return execute(
                argv, worktree / job.folder, env, job.timeout, self._preparation.stopping, [lease.lock]
            )

        return recorded(job, worktree, env | self._preparation.additions(worktree), start)

    def stop(self) -> None:
        self._stopping = True

    async def close(self) -> None:
        await in_thread(kill_marked, self._mark)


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
