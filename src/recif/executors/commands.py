"""Runs checks and set-ups in a worktree, with the environment and the sandbox that each gets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from recif.core.brief import Charter
from recif.core.config.roles import WORKER
from recif.core.session import Permissions
from recif.core.system.commands import Finished, execute
from recif.core.system.git import REDIRECTIONS
from recif.core.system.processes import MARK, shell
from recif.executors.recording import recorded
from recif.forges.tokens import without_tokens
from recif.kernel.executor import CommandJob
from recif.runtimes import sandbox
from recif.runtimes.environment import IN_SESSION, inherited
from recif.workspace import environments, variables
from recif.workspace.pool import Lease

_MODEL_CREDENTIALS = (
    "ANTHROPIC_",
    "CLAUDE_",
    "OPENAI_",
    "CODEX_",
    "GEMINI_",
    "GOOGLE_API_KEY",
    "AWS_BEARER_TOKEN_",
)
# An inferred set-up must install into the worktree, never into the user's own environment.
_USER_ENVIRONMENT = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
_REGISTRIES = (
    "PIP_INDEX_URL",
    "PIP_CERT",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "npm_config_registry",
    "GOPROXY",
)


class CommandRunner:
    def __init__(self, charter: Charter, project: Path) -> None:
        self._config, self._package, self._project = charter.config, charter.folder, project
        self._mark = f"{charter.run}/command"
        self.stopping = False

    @cached_property
    def _user_environment(self) -> dict[str, str]:
        """Checks run what agents wrote, so they get the user's environment less its model and forge keys."""
        keys = {runtime.api_key_env for runtime in self._config.runtimes.values()}
        withheld = {name for name in os.environ if name.startswith(_MODEL_CREDENTIALS) or name in keys}
        withheld |= variables.shared_build_folders(os.environ)
        withheld = (withheld - set(self._config.check_env)) | set(REDIRECTIONS)
        kept = {name: value for name, value in os.environ.items() if name not in withheld}
        return without_tokens(kept, self._config.forge.token_env)

    @cached_property
    def _import_roots(self) -> list[Path]:
        return environments.import_roots(self._project)

    def worktree_variables(self, worktree: Path) -> dict[str, str]:
        """What makes tools, imports and builds resolve inside the worktree."""
        paths = variables.tool_paths(worktree, self._package, self._import_roots, os.environ)
        return paths | variables.own_build_folders(worktree, self._package)

    def _confinement(self, installs: bool = False) -> Permissions | None:
        """What the user's own commands may do, if `sandbox_checks` limits that."""
        if not self._config.sandbox_checks:
            return None
        worker = self._config.permissions(self._config.role(WORKER))
        return replace(worker, writes=True, network=worker.network or installs, sandbox="required")

    def setup(self, command: str, lease: Lease) -> Finished:
        """A configured set-up runs at the top of the worktree, and an inferred one in the run's package."""
        inferred = self._config.setup is None
        job = CommandJob(command, "", self._package if inferred else "", self._config.setup_timeout)
        env: dict[str, str | None] = dict.fromkeys(_USER_ENVIRONMENT if inferred else ())
        env |= variables.own_build_folders(lease.worktree.path, self._package)
        return self._execute(job, lease, self._confinement(installs=True), env)

    def run(self, job: CommandJob, lease: Lease) -> Finished:
        """Runs a check, or a command that updates a lock file."""
        env = self.worktree_variables(lease.worktree.path)
        if (
            not job.updates
        ):  # Under CI, test runners do not watch for changes, but installers freeze lock files.
            env["CI"] = os.environ.get("CI") or "true"
        confined = self._confinement(installs=bool(job.updates))
        if job.confined:
            confined = replace(job.confined, sandbox="required") if confined else job.confined
        return self._execute(job, lease, confined, env)

    def _execute(
        self, job: CommandJob, lease: Lease, confined: Permissions | None, more: Mapping[str, str | None]
    ) -> Finished:
        """A variable that is None in `more` is removed."""
        base, worktree = self._user_environment, lease.worktree.path
        if confined:
            base = inherited([*self._config.check_env, *_REGISTRIES * confined.network]) | {
                IN_SESSION: "check"
            }

        def start(env: Mapping[str, str], writable: Sequence[Path]) -> Finished:
            argv = shell(job.command)
            if confined:
                argv = sandbox.wrap(argv, str(worktree), confined, writable=writable, guard_git=False)
            return execute(argv, worktree / job.folder, env, job.timeout, lambda: self.stopping, [lease.lock])

        env = {name: value for name, value in {**base, **more, MARK: self._mark}.items() if value is not None}
        return recorded(job, worktree, env, start)
