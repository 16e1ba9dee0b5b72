"""Inspects an agent CLI as it is installed: its version, its sandbox and its login."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import ClassVar

from recif.core.session import Permissions, Runtime
from recif.runtimes.adapter import Adapter, Probe
from recif.runtimes.environment import inherited
from recif.runtimes.sandbox_probe import sandbox_obstacle


class InstalledCli(Adapter):
    program: ClassVar[str]
    title: ClassVar[str]
    tested: ClassVar[str]
    """The version that the contract suite runs."""
    how_to_install: ClassVar[str]
    how_to_log_in: ClassVar[str]
    sandbox_name: ClassVar[str] = "its own"
    needs_sandbox: ClassVar[bool] = False
    """Whether it has no mode between its sandbox and full access, which only the user may choose."""

    @classmethod
    def command(cls, runtime: Runtime) -> list[str]:
        return runtime.command or [cls.program]

    @classmethod
    def missing(cls, runtime: Runtime) -> str | None:
        if not shutil.which(program := cls.command(runtime)[0]):
            return f"The program '{program}' was not found. Install {cls.title}: {cls.how_to_install}"
        if runtime.api_key_env and not os.environ.get(runtime.api_key_env):
            return f"{runtime.api_key_env} is not set. Export it, or remove `api_key_env`."
        if runtime.api_key_env and runtime.login == "subscription":
            return 'It has both `api_key_env` and login = "subscription". Remove one.'
        return None

    @classmethod
    def ask(
        cls, runtime: Runtime, *arguments: str, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a quick subcommand, with `env` added to the allow-listed environment."""
        argv = [*cls.command(runtime), *arguments]
        env = {**inherited([*cls.inherits, *runtime.pass_env]), **(env or {})}
        try:
            return subprocess.run(argv, env=env, input="", capture_output=True, errors="replace", timeout=20)
        except (OSError, subprocess.SubprocessError) as error:
            return subprocess.CompletedProcess(argv, 1, "", str(error))

    @classmethod
    def version(cls, runtime: Runtime) -> str:
        found = re.search(r"\d+\.\d+\.\d+", cls.ask(runtime, "--version").stdout)
        return found[0] if found else "unknown"

    @classmethod
    def version_warnings(cls, version: str) -> list[str]:
        if version.split(".")[:2] == cls.tested.split(".")[:2]:
            return []
        return [f"{cls.title} is at version {version}; Récif was tested with {cls.tested}."]

    @classmethod
    def sandbox_problem(cls, runtime: Runtime) -> str | None:
        """Why the CLI's sandbox cannot work here and how to fix that, or None."""
        return sandbox_obstacle()

    @classmethod
    def must_sandbox(cls, permissions: Permissions) -> bool:
        return cls.needs_sandbox or permissions.sandbox == "required"

    @classmethod
    def probe(cls, runtime: Runtime, permissions: Permissions) -> Probe:
        version, name = cls.version(runtime), cls.sandbox_name
        advice, problems = cls.version_warnings(version), list[str]()
        if permissions.sandbox == "off":
            name = "off"
        elif problem := cls.sandbox_problem(runtime):
            name, said = "none", problems if cls.must_sandbox(permissions) else advice
            said.append(f"{cls.title} has no sandbox here. {problem}")
        return Probe(version, name, advice, problems)
