"""The `gemini` runtime: Gemini CLI in headless mode, metered from its transcript."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import tomlkit

from recif.core.prompts import render
from recif.core.session import Denial, Runtime, SessionSpec, Usage
from recif.runtimes.adapter import Account
from recif.runtimes.clis import gemini_home
from recif.runtimes.clis.base import HOOK_SECONDS, CliAdapter
from recif.runtimes.clis.events import Event, Transcript, read_settings
from recif.runtimes.clis.gemini_login import GeminiLogin
from recif.runtimes.clis.gemini_shell import SandboxedShell
from recif.runtimes.notes import Notes, collect_notes

_MODELS = ("pro", "flash", "flash-lite")
_BUILD_FILES = (
    "BUILD WORKSPACE .bazelrc .blazerc *.bzl *.bazel *.bzlmod Makefile makefile GNUmakefile *.mk *.cmake "
    "CMakeLists.txt package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lockb setup.py setup.cfg "
    "pyproject.toml go.mod go.sum Cargo.toml Cargo.lock pom.xml build.gradle* settings.gradle* "
    "Dockerfile Dockerfile.* Containerfile Containerfile.*"
)
_BUILD_FILES_NOTICE = (
    "Gemini CLI asks a person before it edits a build file such as package.json. Récif sets that rule "
    "aside: workers change them through the guarded shell. To keep the rule, set the runtime's "
    'build_files = "refuse".'
)
_READING = ["read_file", "glob", "grep_search"]
_SHELL = "run_shell_command"
_WRITING = ["write_file", "replace", _SHELL]
_WEB = ["google_web_search", "web_fetch"]
_ALWAYS = {
    "general.enableAutoUpdate": False,
    "general.plan.enabled": False,
    "experimental.enableAgents": False,
    "hooksConfig.enabled": True,
    "advanced.ignoreLocalEnv": True,  # A project's .env is for the project, not for choosing who pays.
    "context.fileFiltering.enableRecursiveFileSearch": False,  # Or "@property" would attach property.py.
    "model.maxSessionTurns": -1,
    "model.disableLoopDetection": True,  # Its requests, and the replies that it discards, escape the meter.
    "security.toolSandboxing": False,
    "tools.sandbox": False,
    "tools.shell.enableInteractiveShell": False,
}
_LEAN = {
    "context.includeDirectoryTree": False,
    "general.topicUpdateNarration": False,
    "skills.enabled": False,
}
# The guard and the sandbox judge commands. Without this rule `$(...)` or `find -exec` waits for a person.
_ANY_COMMAND = {
    "toolName": _SHELL,
    "commandRegex": ".*",
    "decision": "allow",
    "priority": 2,
    "allowRedirection": True,
    "allowCommandSubstitution": True,
}
_OWN_DENIAL = re.compile("denied by policy|requires user confirmation")
_STATUS = re.compile(r"(?m)^  status: (\d{3})")
_THINKING = {"minimal": "LOW", "low": "LOW", "medium": "MEDIUM"}


class GeminiAdapter(CliAdapter):
    program = "gemini"
    title = "Gemini CLI"
    tested = "0.72.0"
    how_to_install = "npm install -g @google/gemini-cli"
    how_to_log_in = "Set GEMINI_API_KEY to a valid key, or set up Vertex AI in `gemini`."
    sandbox_name = "Récif's"
    streams = False
    models: ClassVar = {"design": _MODELS, "review": _MODELS, "build": _MODELS[1:], "explore": _MODELS[1:]}
    inherits = (
        *("GOOGLE_*", "GEMINI_API_KEY*", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_CLI_USE_COMPUTE_ADC"),
        *("GEMINI_FORCE_*", "GEMINI_TELEMETRY_*", "CODE_ASSIST_*", "CLOUD_SHELL", "DBUS_SESSION_BUS_ADDRESS"),
    )

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        if spec.runtime.build_files == "refuse":
            spec = replace(spec, permissions=replace(spec.permissions, locked_files=_BUILD_FILES.split()))
        super().__init__(spec, scratch)
        self._metered: set[str] = set()
        self._problem = self._error = ""
        self._shell = SandboxedShell(scratch / "bin")

    @classmethod
    def version(cls, runtime: Runtime) -> str:
        """Reads the version from its package where it can, since asking takes seconds."""
        script = Path(shutil.which(cls.command(runtime)[-1]) or "").resolve()
        package = read_settings(script.parent.parent / "package.json")
        return package["version"] if package.get("name") == "@google/gemini-cli" else super().version(runtime)

    @classmethod
    def account(cls, runtime: Runtime) -> Account:
        return GeminiLogin(runtime, gemini_home.user_variables(cls.inherits)).account(cls.how_to_log_in)

    @classmethod
    def notices(cls, runtime: Runtime) -> list[str]:
        return [_BUILD_FILES_NOTICE] if runtime.build_files == "shell" else []

    def find_notes(self) -> Notes:
        names = gemini_home.context_names()
        return collect_notes(
            self.spec,
            self.program,
            global_files=gemini_home.global_notes() if self.lean else [],
            more_names=names,
            loaded=["GEMINI.md"] if self.lean else names,
        )

    def configure(self) -> tuple[list[str], dict[str, str]]:
        spec, home = self.spec, self.scratch / "home"
        env = gemini_home.user_variables(self.inherits)
        login = GeminiLogin(spec.runtime, env).kind
        env |= self.endpoint("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY")
        settings = _ALWAYS | (_LEAN if self.lean else {}) | self._tools() | self._effort()
        settings |= {
            # Its own ten attempts take four minutes.
            "general.maxAttempts": gemini_home.user_settings().get("general", {}).get("maxAttempts", 4),
            "hooks.BeforeTool": self.hook(".*", HOOK_SECONDS * 1000),
        }
        if self.servers:
            settings |= {f"mcpServers.{name}": each | {"trust": True} for name, each in self.servers.items()}
        if login:
            settings["security.auth.selectedType"] = login
        gemini_home.build(home, settings, lean=self.lean)
        self.transcript = Transcript(home / ".gemini" / "tmp", "*/chats/*.jsonl")
        instructions = self.instructions(with_schema=True)
        if spec.permissions.writes:
            by_shell = spec.runtime.build_files == "shell"
            instructions = render("runtimes/gemini-worker", instructions=instructions, by_shell=by_shell)
        if self.lean and instructions:
            env["GEMINI_SYSTEM_MD"] = self.write("system.md", instructions)
        elif instructions:
            gemini_home.add_context(home, instructions)
        env |= {"GEMINI_CLI_HOME": str(home), "GEMINI_CLI_NO_RELAUNCH": "true", "TMPDIR": str(self.temporary)}
        if self.has_shell:
            self.sandboxed()  # For its warning or its refusal.
            env["PATH"] = self._shell.install(spec, self.temporary, self.hook_command, self.credentials(env))
        env |= {"NO_COLOR": "1", "NO_BROWSER": "true"}
        # This trust is not the kind that loads a project's settings, which would outrank ours.
        arguments = ["--output-format", "stream-json", "--skip-trust"]
        arguments += ["--approval-mode", "auto_edit" if spec.permissions.writes else "default"]
        return [*arguments, *([f"--model={self.model}"] if self.model else [])], env

    def _tools(self) -> dict[str, Any]:
        permissions = self.spec.permissions
        granted = ["read_file", *_WRITING] if permissions.writes else _READING
        granted = ["read_file", _SHELL] if self.has_shell and not permissions.writes else granted
        granted = granted + _WEB if permissions.web else granted
        # The lowest priorities, so that the user's own rules come first, as they would not with `tools.core`.
        rules = [{"toolName": granted, "decision": "allow", "priority": 1}]
        rules += [_ANY_COMMAND] if self.has_shell else []
        rules += [
            {"mcpName": name, "toolName": "*", "decision": "allow", "priority": 1} for name in self.servers
        ]
        rules += [{"toolName": "*", "decision": "deny", "priority": 0}] if self.lean else []
        policy = self.write("policy.toml", tomlkit.dumps({"rule": rules}))
        return {
            "policyPaths": [gemini_home.user_policies(), policy],
            "tools.exclude": [tool for tool in ["invoke_agent", *_WRITING, *_WEB] if tool not in granted],
            "tools.shell.inactivityTimeout": self.spec.caps.max_time,
        }

    def _effort(self) -> dict[str, Any]:
        if not (effort := self.spec.runtime.effort):
            return {}
        thinking = {"thinkingConfig": {"thinkingLevel": _THINKING.get(effort, "HIGH")}}
        # Older models take a budget instead, and refuse a level.
        override = {"match": {"model": "chat-base-3"}, "modelConfig": {"generateContentConfig": thinking}}
        return {"modelConfigs.customOverrides": [override]}

    def on_event(self, event: Event) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.reply += text
            case {"type": "tool_use", "tool_id": call, "tool_name": name}:
                self.reply = ""
                self.tool_started(call, name, event.get("parameters"))
            case {"type": "tool_result", "tool_id": call, "status": status}:
                self.running.discard(call)
                if status == "success":
                    self.tool_ran(guarded=self._shell.used or not call.startswith(_SHELL))
                elif _OWN_DENIAL.search(reason := event["error"]["message"]):
                    self.denials.append(Denial(self.action, f"{self.title}: {reason}"))
            case {"type": "error", "message": message}:
                self._problem = message
            case {"type": "result", "status": status}:
                self.poll()
                if status == "success":
                    self.finish(self.reply)
                elif self.ending is None:
                    error = event.get("error", {})
                    self._error = f"{error.get('message', self._problem)} ({error.get('type', 'error')})"
                    self.ending = "crashed"
                total = event["stats"]
                self.settle(
                    Usage(total["input"], total["cached"], total["total_tokens"] - total["input_tokens"])
                )

    def on_record(self, record: Event) -> None:
        # A result too long for one line of output is seen only here.
        calls = record.get("toolCalls", ())
        self.running -= {call["id"] for call in calls if call["status"] in ("success", "error", "cancelled")}
        # A reply is written again each time one of its tool calls moves on.
        if (counts := record.get("tokens")) and record["id"] not in self._metered:
            self._metered.add(record["id"])
            self.model = record.get("model", self.model)
            output = counts["output"] + counts.get("thoughts", 0)
            self.meter(Usage(counts["input"] - counts["cached"], counts["cached"], output))

    def conclude(self, exit_code: int, errors: str) -> None:
        if self._error:  # The result leaves out the HTTP status, which is only on standard error.
            statuses, self.ending = _STATUS.findall(errors), None
            self.fail(f"status {statuses[-1]} {self._error}" if statuses else self._error)
        super().conclude(exit_code, errors)
