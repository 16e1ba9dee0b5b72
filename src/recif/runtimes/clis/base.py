"""What the three CLIs have in common: the guard, the meter, the hand-over and how a session ends."""

from __future__ import annotations

import json
import os
import shlex
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from recif.core.errors import PreflightError
from recif.core.formats.outline import outline
from recif.core.prompts import render
from recif.core.session import Failure, SessionSpec, Usage
from recif.runtimes import sandbox
from recif.runtimes.adapter import Launch
from recif.runtimes.clis.events import Event, Transcript, deliver
from recif.runtimes.clis.gate import Gate
from recif.runtimes.clis.installed import InstalledCli
from recif.runtimes.environment import CREDENTIAL, inherited
from recif.runtimes.failures import ADD_CREDIT, ENDINGS, NAME_A_MODEL, REFUSED_TASK, classify, reset_time
from recif.runtimes.guard.hook import install
from recif.runtimes.mcp_servers import has_failed, server_commands, start_failure
from recif.runtimes.notes import Notes
from recif.runtimes.pricing import priced
from recif.runtimes.throwaway import settle_scratch

HOOK_SECONDS = 2_000_000
"""A hook that times out lets its call through, and one may be held for as long as a session is frozen."""

_TURNS_TO_HAND_OVER = 3


class CliAdapter(InstalledCli):
    start_up = 60

    models: ClassVar[dict[str, tuple[str, ...]]] = {}
    """By profile: the model to use if the user names none, then the smaller ones to step down to."""

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        super().__init__(spec, scratch)
        self.spec = spec = settle_scratch(spec, lambda: self._sandbox_problem is None)
        defaults = () if spec.runtime.model else self.models.get(spec.profile, ())
        self.default_models = [model for model in defaults if model not in spec.unavailable_models]
        self.model = next(iter(self.default_models), spec.runtime.model)
        self.url = spec.runtime.base_url
        """Where requests go, if not to the vendor."""
        self.lean = spec.runtime.context != "native"
        self.has_shell = spec.permissions.for_commands.writes
        self.temporary = scratch / "tmp"
        caches = sandbox.toolchain_caches(spec.permissions.for_commands)
        self.writable = [str(place) for place in (self.temporary, *sandbox.system_temp(), *caches)]
        """Where commands may write, besides the worktree."""
        self._cache_variables = sandbox.missing_caches(str(self.temporary), caches)
        self.servers: dict[str, dict[str, Any]] = {}
        """The role's MCP servers, in the shape that all three CLIs take."""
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

    @abstractmethod
    def find_notes(self) -> Notes:
        """The instruction files that the CLI will not send by itself."""

    @abstractmethod
    def configure(self) -> tuple[list[str], dict[str, str]]:
        """The CLI's arguments and the variables to add, having written whatever files they name."""

    @abstractmethod
    def on_event(self, event: Event) -> None: ...

    def on_record(self, record: Event) -> None:
        """Takes one line of `transcript`."""

    def launch(self) -> Launch:
        spec = self.spec
        # The wrong account must not pay. With `auto`, the CLI itself says best what is missing.
        if spec.runtime.login != "auto" and (problem := self.account(spec.runtime).problem):
            raise PreflightError(problem)
        self.temporary.mkdir()
        self.warnings += self.version_warnings(self.version(spec.runtime))
        self._notes = self.find_notes()
        commands = server_commands(spec, self.scratch)
        self.servers = {name: {"command": argv[0], "args": argv[1:]} for name, argv in commands.items()}
        arguments, env = self.configure()
        # Opening with our own words also keeps a goal from being read as a slash command.
        prompt = render(
            "runtimes/cli-prompt", worktree=spec.worktree, notes=self._notes.task, prompt=spec.prompt
        )
        return Launch([*self.command(spec.runtime), *arguments], prompt, self._cache_variables | env)

    @cached_property
    def _sandbox_problem(self) -> str | None:
        return self.sandbox_problem(self.spec.runtime)

    def sandboxed(self) -> bool:
        """Whether commands get a sandbox. If none works, it warns, or raises where one is required."""
        if self.spec.permissions.sandbox == "off":
            return False
        if problem := self._sandbox_problem:
            if self.must_sandbox(self.spec.permissions):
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
        spec, notes = self.spec, self._notes.shared
        schema = outline(spec.schema) if spec.schema and with_schema else ""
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
        return sorted(name for name in names if CREDENTIAL.search(name))

    def read(self, line: str) -> None:
        deliver(line, self.on_event)

    def poll(self) -> None:
        self._gate.turn()
        for name in self.servers:
            if not self.usage.turns and has_failed(name, self.scratch):
                self.server_failed(name)
        if self.transcript:
            self.transcript.follow(self.on_record)
        self.in_tool = bool(self.running)
        self.finishing = not self.in_tool

    def price(self, usage: Usage, cache_writes: int = 0) -> Usage:
        return priced(usage, self.model, self.spec.runtime, cache_writes=cache_writes, url=self.url)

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
        """Stops the session if a tool ran unseen by the guard. Each CLI has settings that turn hooks off."""
        if self.ending is None and not (guarded and self._guard.calls()):
            self.ending = "refused"
            self.detail = (
                f"{self.title} ran a tool without Récif's guard, so the session was stopped.\n"
                f"Allow hooks in its settings, or use version {self.tested}."
            )

    def finish(self, reply: str, *, answered: bool = False) -> None:
        """Ends with this reply. It is a hand-over note only if a denied call told the agent to write one."""
        if self.ending is None:
            told = self._handover is not None and self._guard.calls() > self._handover[1]
            self.reply, self.ending = reply, "handover" if told and not answered else "done"

    def fail(self, message: str, failure: Failure | None = None) -> None:
        """Ends with the CLI's error message, and the fix if there is one."""
        if self.ending is not None:
            return
        self._note_failure(failure := failure or classify(message))
        fix = {
            "login": self.how_to_log_in,
            "model": NAME_A_MODEL,
            "credit": ADD_CREDIT,
            "refusal": REFUSED_TASK,
        }.get(failure or "", "")
        self.detail = f"{self.title}: {message.strip()}\n{fix}".strip()
        self.ending = ENDINGS[failure] if failure else "crashed"
        if failure == "usage_limit":
            self.reset_at = self.reset_at or reset_time(message)

    def server_failed(self, name: str) -> None:
        if self.ending is None:
            self.ending, self.detail = "refused", start_failure(name, self.scratch)

    def unauthorized(self, message: str) -> None:
        """Fails at the second 401 in a row. One retry may refresh a login; more would only waste minutes."""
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
