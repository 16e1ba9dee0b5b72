"""The `claude` runtime: Claude Code in print mode."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from recif.core.session import Denial, Failure, Runtime, SessionSpec, Usage
from recif.runtimes.adapter import Account
from recif.runtimes.clis.base import CliAdapter
from recif.runtimes.clis.claude_login import ClaudeLogin, user_folder
from recif.runtimes.clis.claude_sandbox import Placeholders, sandbox_settings
from recif.runtimes.clis.events import Event
from recif.runtimes.clis.schemas import rooted
from recif.runtimes.failures import classify
from recif.runtimes.notes import Notes, collect_notes
from recif.runtimes.pricing import priced
from recif.runtimes.sandbox_probe import sandbox_obstacle

_MODELS = ("opus", "sonnet", "haiku")
_ANSWER_TOOL = "StructuredOutput"
_SPAWNING_TOOLS = "Agent,Task,Workflow,ListAgents,SendMessage,ScheduleWakeup,CronCreate,RemoteTrigger"
_LOADED_NATIVELY = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md")
_RETRIES = "CLAUDE_CODE_MAX_RETRIES"
_ALWAYS = {
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_SAFE_MODE": "0",  # This and the next would turn hooks off.
    "CLAUDE_CODE_SIMPLE": "0",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # A `cd` would narrow what `Edit(./**)` allows.
    "DISABLE_AUTOUPDATER": "1",
}
_LEAN = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "ENABLE_TOOL_SEARCH": "false",
}
_FAILURES: dict[str, Failure] = {
    "authentication_failed": "login",
    "model_not_found": "model",
    "billing_error": "credit",
    "usage_limit_reached": "usage_limit",
}


def _usage(counts: Event) -> tuple[Usage, int]:
    """A reply's tokens, and how many of them were written to the cache."""
    read, written = (counts.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    return Usage(counts["input_tokens"] + written, read, counts.get("output_tokens") or 0), written


def _predecessors(model: str) -> list[str]:
    """For claude-sonnet-5-2: claude-sonnet-5-1, then claude-sonnet-5."""
    if not (found := re.search(r"(claude-[a-z]+-\d+)-(\d\d?)\b", model)):
        return []
    return [*(f"{found[1]}-{minor}" for minor in range(int(found[2]) - 1, 0, -1)), found[1]]


class ClaudeAdapter(CliAdapter):
    program = "claude"
    title = "Claude Code"
    tested = "2.1.358"
    how_to_install = "npm install -g @anthropic-ai/claude-code"
    how_to_log_in = "Run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key."
    models: ClassVar = {"design": _MODELS, "review": _MODELS, "build": _MODELS[1:], "explore": _MODELS[2:]}
    inherits = (
        *(
            "ANTHROPIC_*",
            "CLAUDE_CONFIG_DIR",
            "CLAUDE_CODE_OAUTH_*",
            "CLAUDE_CODE_USE_*",
            "CLAUDE_CODE_SKIP_*",
        ),
        *("CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_PROXY_*", "API_TIMEOUT_MS"),
        *("CLAUDE_CODE_DISABLE_*", "DISABLE_*"),
    )

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        super().__init__(spec, scratch)
        self._placeholders = Placeholders(Path(spec.worktree))
        self._streamed = ""
        """The id of the latest reply, which comes both in parts and whole."""
        self._arriving: Event | None = None
        """The counts of a reply that has begun. It is paid for even if it never ends."""

        self._error: tuple[str, Failure | None] = "", None
        """The provider's latest error. Claude Code often recovers, so it counts only at the end."""

    @classmethod
    def sandbox_problem(cls, runtime: Runtime) -> str | None:
        if problem := sandbox_obstacle(nested=True):  # Its seccomp filter needs a namespace of its own.
            return problem
        if sys.platform == "linux" and not shutil.which("socat"):
            return "socat is not installed. Install it, as with: sudo apt install socat"
        return None

    @classmethod
    def account(cls, runtime: Runtime) -> Account:
        return ClaudeLogin(runtime).account(cls)

    def find_notes(self) -> Notes:
        if not self.lean:
            return collect_notes(self.spec, self.program, loaded=_LOADED_NATIVELY)
        global_files = [user_folder() / "CLAUDE.md", *sorted(user_folder().glob("rules/**/*.md"))]
        return collect_notes(self.spec, self.program, global_files=global_files)

    def configure(self) -> tuple[list[str], dict[str, str]]:
        spec, login = self.spec, ClaudeLogin(self.spec.runtime)
        env = {name: value for name, value in login.variables().items() if name not in spec.env}
        env.setdefault(_RETRIES, os.environ.get(_RETRIES, "5"))  # Its own ten take three minutes.
        ours = login.overrides() | self.endpoint("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
        ours |= _ALWAYS | (_LEAN if self.lean else {})
        hidden = self.credentials(env | ours)
        ours["CLAUDE_CODE_TMPDIR"] = str(self.temporary)
        ours["CLAUDE_ENV_FILE"] = self.write(
            "shell-environment", "".join(f"unset {name}\n" for name in hidden)
        )
        settings = login.settings() | {
            "env": {} if self.lean else ours,  # Here it outranks the user's and the project's settings.
            "permissions": {"deny": login.user_settings.get("permissions", {}).get("deny", [])},
            "disableAllHooks": False,
            "hooks": {"PreToolUse": self.hook(f"^(?!{_ANSWER_TOOL}$).*")},
            "sandbox": {"enabled": False},
        }
        if (self.has_shell or not self.lean) and self.sandboxed():  # No shell, no need.
            settings["sandbox"] = sandbox_settings(spec, user_folder(), self.writable, hidden)
        arguments = ["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
        arguments += ["--no-session-persistence", "--settings", self.write("settings.json", settings)]
        variables = dict(os.environ) | env | ours
        self.url = variables.get("ANTHROPIC_BASE_URL", "")
        if named := spec.runtime.model or variables.get("ANTHROPIC_MODEL"):  # A gateway may know no alias.
            self.model, self.default_models = named, []
        options = {
            "--model": self.model,
            "--effort": spec.runtime.effort,
            "--json-schema": spec.schema and json.dumps(rooted(spec.schema)),
        }
        arguments += [f"{option}={value}" for option, value in options.items() if value]
        return [*arguments, *self._context()], env | ours

    def _context(self) -> list[str]:
        permissions, instructions = self.spec.permissions, self.write("system.md", self.instructions())
        web = ["WebSearch", "WebFetch"]
        shell = ["Bash"] if self.has_shell else []
        allowed = [*shell, *(["Edit(./**)"] if permissions.writes else []), *(web if permissions.web else [])]
        allowed += [f"mcp__{name}" for name in self.servers]
        arguments = ["--permission-mode", "dontAsk", f"--allowedTools={','.join(allowed)}"]
        if self.servers:
            arguments.append(f"--mcp-config={self.write('mcp.json', {'mcpServers': self.servers})}")
        if not self.lean:
            withheld = ",".join([_SPAWNING_TOOLS, *([] if permissions.web else web)])
            return [*arguments, f"--disallowedTools={withheld}", "--append-system-prompt-file", instructions]
        tools = ["Read", *(["Write", "Edit"] if permissions.writes else []), *(shell or ["Grep", "Glob"])]
        arguments += [f"--tools={','.join(tools + web if permissions.web else tools)}"]
        arguments += ["--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"]
        return [*arguments, "--system-prompt-file", instructions]

    def price(self, usage: Usage, cache_writes: int = 0) -> Usage:
        """Prices an unlisted model like its predecessor, so that a budget holds until Claude Code reports."""
        for model in (self.model, *_predecessors(self.model)):
            usage = priced(usage, model, self.spec.runtime, cache_writes=cache_writes, url=self.url)
        return usage

    def on_event(self, event: Event) -> None:
        match event:
            case {"type": "stream_event", "event": part}:
                self._on_part(part)
            case {"type": "assistant", "error": error, "message": {"content": [{"text": text}, *_]}}:
                code = _FAILURES.get(event.get("api_error", "")) or _FAILURES.get(error)
                # A model that the account lacks can come with the code of a bad login.
                self._error = text, "model" if classify(text) == "model" else code
            case {"type": "system", "subtype": "init", "mcp_servers": servers}:
                self._require_servers(servers)
            case {"type": "assistant", "message": message}:
                self._on_message(message)
            case {"type": "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    self._on_tool_result(block)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": moment}}:
                self.reset_at = float(moment)
            case {"type": "system", "subtype": "api_retry", "error": "authentication_failed"}:
                self.unauthorized(f"the provider refused the credentials ({event.get('error_status')}).")
            case {"type": "system", "subtype": "permission_denied", "decision_reason_type": by} if (
                by != "hook"
            ):
                self.denials.append(Denial(self.action, f"{self.title}'s own rules denied it."))
            case {"type": "system", "subtype": "model_fallback", "content": notice}:
                self.warnings.append(f"{self.title}: {notice}")
            case {"type": "result"}:
                self._on_result(event)

    def _require_servers(self, servers: list[Event]) -> None:
        for server in servers:
            if server["name"] in self.servers and server["status"] == "failed":
                self.server_failed(server["name"])

    def _on_part(self, part: Event) -> None:
        match part:
            case {"type": "message_start", "message": message}:
                self._meter_arrived()
                self._streamed, self.model, self._arriving = message["id"], message["model"], message["usage"]
            case {"type": "message_delta", "usage": counts} if self._arriving:
                self._arriving |= {name: count for name, count in counts.items() if count}
                self._meter_arrived()

    def _meter_arrived(self) -> None:
        counts, self._arriving = self._arriving, None
        if counts:
            self.meter(*_usage(counts))

    def _on_message(self, message: Event) -> None:
        for block in message["content"]:
            if block["type"] == "tool_use" and block["name"] != _ANSWER_TOOL:
                self.tool_started(block["id"], block["name"], block["input"])
            elif block["type"] == "text":
                self.reply = block["text"]
        if message["id"] != self._streamed and message["model"] != "<synthetic>":
            self._streamed, self.model = message["id"], message["model"]
            self.meter(*_usage(message["usage"]))

    def _on_tool_result(self, block: Event) -> None:
        if (call := block.get("tool_use_id")) in self.running:
            self.running.discard(call)
            if not block.get("is_error"):
                self.tool_ran()

    def _on_result(self, result: Event) -> None:
        if (answer := result.get("structured_output")) is not None:
            self.finish(json.dumps(answer, ensure_ascii=False), answered=True)
        elif not result["is_error"]:
            self.finish(result.get("result") or self.reply)
        elif result["subtype"] == "error_max_structured_output_retries":
            self.finish(self.reply)
        else:
            said = result.get("result") or "\n".join(result.get("errors") or [result["subtype"]])
            self.fail(said, self._error[1] if said == self._error[0] else None)
        self._take_reported_cost(result)

    def _take_reported_cost(self, result: Event) -> None:
        models = result["modelUsage"].values()
        total = Usage()
        for counts in models:
            fresh = counts["inputTokens"] + counts["cacheCreationInputTokens"]
            total += Usage(fresh, counts["cacheReadInputTokens"], counts["outputTokens"])
        self._meter_arrived()
        self.settle(total)
        # Claude Code prices a model that it does not know as if it were its default one.
        guessed = any(counts.get("costBasis") == "unknown" for counts in models)
        if total.tokens == self.usage.tokens > 0 and not (guessed or self.spec.runtime.price):
            self.usage = replace(self.usage, cost_usd=result["total_cost_usd"], estimated=False)

    def conclude(self, exit_code: int, errors: str) -> None:
        self._placeholders.remove()
        self._meter_arrived()
        super().conclude(exit_code, errors)
