"""What the three CLIs have in common: the guard, the meter, the hand-over and how a session ends."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from recif.core.errors import PreflightError
from recif.core.prompts import render
from recif.core.session import Permissions, Runtime, SessionSpec, Usage
from recif.runtimes import sandbox
from recif.runtimes.adapter import Adapter, Launch, Probe
from recif.runtimes.clis.events import Event, Transcript, deliver
from recif.runtimes.clis.gate import Gate
from recif.runtimes.environment import inherited
from recif.runtimes.failures import Failure, classify, reset_time
from recif.runtimes.guard.hook import install
from recif.runtimes.notes import project_notes
from recif.runtimes.pricing import priced

HOOK_SECONDS = 2_000_000
"""A hook that times out lets its call through, and one may be held for as long as a session is frozen."""

_CREDENTIAL = re.compile(r"KEY|TOKEN$|SECRET|PASS|HEADERS")
_TURNS_TO_HAND_OVER = 3


class CliAdapter(Adapter):
    start_up = 60

    program: ClassVar[str]
    title: ClassVar[str]
    tested: ClassVar[str]
    """The version that the contract suite runs."""
    how_to_install: ClassVar[str]
    how_to_log_in: ClassVar[str]
    models: ClassVar[dict[str, str]] = {}
    """The model for a profile that names none."""
    loads_itself: ClassVar[tuple[str, ...]] = ()
    """The project's instructions that the CLI sends even in lean context."""
    sandbox_name: ClassVar[str] = "its own"
    needs_sandbox: ClassVar[bool] = False
    """Whether it has no mode between its sandbox and full access, which only the user may choose."""

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        super().__init__(spec, scratch)
        self.model = spec.runtime.model or self.models.get(spec.profile, "")
        self.lean = spec.runtime.context != "native"
        self.temporary = scratch / "tmp"
        caches = sandbox.toolchain_caches(spec.permissions)
        self.writable = [str(place) for place in (self.temporary, *caches)]
        """Where commands may write, besides the worktree."""
        self._cache_variables = sandbox.missing_caches(str(self.temporary), caches)
        self.transcript: Transcript | None = None
        self.running: set[str] = set()
        """The tool calls that have no result yet."""
        self._handover: tuple[int, int] | None = None
        """The turns and the guard's calls so far when a hand-over was demanded."""
        self._unauthorized_at: int | None = None
        self._guard = install(spec, scratch)
        self._gate = Gate(scratch / "gate")
        # A short name, since a CLI may quote it to the model with each denial.
        script = self.write("hook.sh", f"{self._gate.command}\nexec {self._guard.command}\n")
        self.hook_command = shlex.join(["/bin/sh", script])

    @classmethod
    def command(cls, runtime: Runtime) -> list[str]:
        return runtime.command or [cls.program]

    @classmethod
    def missing(cls, runtime: Runtime) -> str | None:
        if not shutil.which(program := cls.command(runtime)[0]):
            return f"The program '{program}' was not found. Install {cls.title}: {cls.how_to_install}"
        if runtime.api_key_env and not os.environ.get(runtime.api_key_env):
            return f"{runtime.api_key_env} is not set. Export it, or remove `api_key_env`."
        return None

    @classmethod
    def ask(cls, runtime: Runtime, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs a quick subcommand."""
        argv, env = [*cls.command(runtime), *arguments], inherited([*cls.inherits, *runtime.pass_env])
        try:
            return subprocess.run(argv, env=env, input="", capture_output=True, errors="replace", timeout=20)
        except (OSError, subprocess.SubprocessError) as error:
            return subprocess.CompletedProcess(argv, 1, "", str(error))

    @classmethod
    def version(cls, runtime: Runtime) -> str:
        found = re.search(r"\d+\.\d+\.\d+", cls.ask(runtime, "--version").stdout)
        return found[0] if found else "unknown"

    @classmethod
    def _version_warnings(cls, version: str) -> list[str]:
        if version.split(".")[:2] == cls.tested.split(".")[:2]:
            return []
        return [f"{cls.title} is at version {version}; Récif was tested with {cls.tested}."]

    @classmethod
    def sandbox_problem(cls, runtime: Runtime) -> str | None:
        """Why the CLI's sandbox cannot work here and how to fix that, or None."""
        return None if sandbox.available() else "Install bubblewrap, and allow it user namespaces."

    @classmethod
    @abstractmethod
    def logged_in(cls, runtime: Runtime) -> bool:
        """Whether there are credentials, not whether the provider will take them."""

    @classmethod
    def _must_sandbox(cls, permissions: Permissions) -> bool:
        return cls.needs_sandbox or permissions.sandbox == "required"

    @classmethod
    def probe(cls, runtime: Runtime, permissions: Permissions) -> Probe:
        version, name = cls.version(runtime), cls.sandbox_name
        advice, problems = cls._version_warnings(version), list[str]()
        if permissions.sandbox == "off":
            name = "off"
        elif problem := cls.sandbox_problem(runtime):
            name, said = "none", problems if cls._must_sandbox(permissions) else advice
            said.append(f"{cls.title} has no sandbox here. {problem}")
        if not (runtime.api_key_env or cls.logged_in(runtime)):
            problems.append(f"No login was found. {cls.how_to_log_in}")
        return Probe(version, name, advice, problems)

    @abstractmethod
    def configure(self) -> tuple[list[str], dict[str, str]]:
        """The CLI's arguments and the variables to add, having written whatever files they name."""

    @abstractmethod
    def on_event(self, event: Event) -> None: ...

    def on_record(self, record: Event) -> None:
        """Takes one line of `transcript`."""

    def launch(self) -> Launch:
        spec = self.spec
        self.temporary.mkdir()
        self.warnings += self._version_warnings(self.version(spec.runtime))
        arguments, env = self.configure()
        # Opening with our own words also keeps a goal from being read as a slash command.
        prompt = render("runtimes/cli-prompt", worktree=spec.worktree, prompt=spec.prompt)
        return Launch([*self.command(spec.runtime), *arguments], prompt, self._cache_variables | env)

    def sandboxed(self) -> bool:
        if self.spec.permissions.sandbox == "off":
            return False
        if problem := self.sandbox_problem(self.spec.runtime):
            if self._must_sandbox(self.spec.permissions):
                raise PreflightError(f"A sandbox is required, but {self.title} has none here.", problem)
            self.warnings.append(f"{self.title} ran its commands with no sandbox. {problem}")
        return problem is None

    def write(self, name: str, content: str | dict[str, Any]) -> str:
        """Puts a file in the scratch folder and gives its path."""
        text = content if isinstance(content, str) else json.dumps(content)
        (self.scratch / name).write_text(text, "utf-8", "replace")
        return str(self.scratch / name)

    def instructions(self, *, with_schema: bool = False) -> str:
        """The system prompt. It holds no path, so that it is the same bytes in every worktree."""
        spec = self.spec
        notes = project_notes(Path(spec.worktree), self.program, self.loads_itself) if self.lean else {}
        schema = json.dumps(spec.schema) if spec.schema and with_schema else ""
        return render("runtimes/cli-instructions", instructions=spec.instructions, notes=notes, schema=schema)

    def hook(self, matcher: str, timeout: int = HOOK_SECONDS) -> list[dict[str, Any]]:
        """The guard, in the shape that all three CLIs take."""
        hook = {"type": "command", "command": self.hook_command, "timeout": timeout}
        return [{"matcher": matcher, "hooks": [hook]}]

    def endpoint(self, url_variable: str, key_variable: str) -> dict[str, str]:
        """The runtime's `base_url` and `api_key_env`, under the names that the CLI reads."""
        runtime = self.spec.runtime
        env = {url_variable: runtime.base_url} if runtime.base_url else {}
        if runtime.api_key_env:
            env[key_variable] = os.environ.get(runtime.api_key_env, "")
        return env

    def credentials(self, added: dict[str, str]) -> list[str]:
        """The variables that the CLI needs and the agent's commands should not see."""
        names = {*inherited(self.inherits), *added} - set(self.spec.runtime.pass_env)
        return sorted(name for name in names if _CREDENTIAL.search(name))

    def read(self, line: str) -> None:
        deliver(line, self.on_event)

    def poll(self) -> None:
        self._gate.turn()
        if self.transcript:
            self.transcript.follow(self.on_record)
        self.in_tool = bool(self.running)
        self.finishing = not self.in_tool

    def price(self, usage: Usage, cache_writes: int = 0) -> Usage:
        return priced(usage, self.model, self.spec.runtime, cache_writes=cache_writes)

    def meter(self, reply: Usage, cache_writes: int = 0) -> None:
        """Adds one reply of the model, and acts on the size of the context behind it."""
        self.usage += self.price(replace(reply, turns=1), cache_writes)
        if self._handover:
            if self.usage.turns > self._handover[0] + _TURNS_TO_HAND_OVER and self.running:
                self.finish(self.reply)
        elif reply.tokens + reply.cached_tokens >= self.spec.caps.context_tokens:
            self._handover = self.usage.turns, self._guard.calls()
            self._guard.demand_handover()

    def settle(self, total: Usage) -> None:
        """Adds what the CLI's final count has beyond the replies seen, such as its own side requests."""
        kinds = ("input_tokens", "cached_tokens", "output_tokens")
        fresh, cached, output = (max(0, getattr(total, kind) - getattr(self.usage, kind)) for kind in kinds)
        if fresh or cached or output:
            self.usage += self.price(Usage(fresh, cached, output))

    def tool_started(self, call: str, name: str, arguments: Any) -> None:
        self.running.add(call)
        subjects = arguments if isinstance(arguments, dict) else {}
        keys = ("command", "cmd", "file_path", "pattern")
        subject = next((str(subjects[key]) for key in keys if key in subjects), "")
        self.action = " ".join(f"{name} {subject}".replace(f"{self.spec.worktree}/", "").split())

    def tool_ran(self, *, guarded: bool = True) -> None:
        """Each CLI has settings that silently turn hooks off, so a call that succeeded must have met ours."""
        if self.ending is None and not (guarded and self._guard.calls()):
            self.ending = "refused"
            self.detail = (
                f"{self.title} ran a tool without Récif's guard, so the session was stopped.\n"
                f"Allow hooks in its settings, or use version {self.tested}."
            )

    def finish(self, reply: str, *, answered: bool = False) -> None:
        """An agent that finished before any call of its was denied never heard of the hand-over."""
        if self.ending is None:
            told = self._handover is not None and self._guard.calls() > self._handover[1]
            self.reply, self.ending = reply, "handover" if told and not answered else "done"

    def fail(self, message: str, failure: Failure | None = None) -> None:
        if self.ending is not None:
            return
        self.detail = f"{self.title}: {message.strip()}"
        match failure or classify(message):
            case "login":
                self.ending, self.detail = "refused", f"{self.detail}\n{self.how_to_log_in}"
            case "model":
                fix = "Name a model that your account can use, with --model or `model` in the configuration."
                self.ending, self.detail = "refused", f"{self.detail}\n{fix}"
            case "usage_limit":
                self.ending, self.reset_at = "usage_limit", self.reset_at or reset_time(message)
            case other:
                self.ending = other or "crashed"

    def unauthorized(self, message: str) -> None:
        """The CLI is about to retry after a 401. Once may refresh a login; more would only waste minutes."""
        if self._unauthorized_at == self.usage.turns:
            self.fail(message, "login")
        self._unauthorized_at = self.usage.turns

    def conclude(self, exit_code: int, errors: str) -> None:
        self.denials = [*self._guard.denials(), *self.denials]
        problem = f"it exited with code {exit_code} before its result.\n{errors}"
        if self.usage.turns and self.ending is None:
            # By now standard error may quote the agent's own commands, so it proves nothing.
            self.ending, self.detail = "crashed", f"{self.title}: {problem}".strip()
        self.fail(problem)
