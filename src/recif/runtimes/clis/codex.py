"""The `codex` runtime: `codex exec`, metered from its transcript."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from recif.core.formats.replies import last_json_object, schema_keys
from recif.core.prompts import render
from recif.core.session import Runtime, SessionSpec, Usage
from recif.runtimes.adapter import Account
from recif.runtimes.clis.base import CliAdapter
from recif.runtimes.clis.codex_config import home, one_at_a_time, overrides, trust_for_hook, user_config
from recif.runtimes.clis.codex_login import CodexLogin
from recif.runtimes.clis.events import Event, Transcript
from recif.runtimes.clis.schemas import NotStrictError, relaxed, strict
from recif.runtimes.environment import inherited
from recif.runtimes.notes import Notes, collect_notes
from recif.runtimes.sandbox_probe import namespace_fix

_ALWAYS = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "allow_login_shell": False,  # A login shell would reset PATH, and the worktree's tools with it.
    "agents.enabled": False,
    "features.hooks": True,
    "features.multi_agent": False,
    "features.multi_agent_v2": False,
    "features.shell_snapshot": False,
    "features.unbounded_connection_retries": False,
}
_UNUSED_FEATURES = (
    *("apps", "plugins", "goals", "memories", "image_generation", "view_image", "sleep_tool"),
    *("tool_suggest", "browser_use", "computer_use"),
)
_LEAN = {f"features.{name}": False for name in _UNUSED_FEATURES} | {
    "skills.include_instructions": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "project_doc_max_bytes": 0,
    "notify": [],
}

_ROLE_SERVER = {"required": True, "default_tools_approval_mode": "approve", "startup_timeout_sec": 50}
_SERVER_FAILED = re.compile(r"required MCP servers failed to initialize: ([\w-]+?)(?:__role)?:")


def _usage(counts: Event) -> Usage:
    cached = counts.get("cached_input_tokens", 0)
    return Usage(counts["input_tokens"] - cached, cached, counts["output_tokens"])


class CodexAdapter(CliAdapter):
    program = "codex"
    title = "Codex"
    tested = "0.167.0"
    how_to_install = "npm install -g @openai/codex"
    how_to_log_in = "Run `codex login`, or set CODEX_API_KEY (or your provider's variable) to a valid key."
    inherits = ("OPENAI_*", "CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE")
    needs_sandbox = True
    streams = False

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        super().__init__(spec, scratch)
        self._strict_schema = None
        with suppress(NotStrictError):
            self._strict_schema = spec.schema and strict(spec.schema)

    @classmethod
    def ask(
        cls, runtime: Runtime, *arguments: str, env: Mapping[str, str] | None = None
    ) -> CompletedProcess[str]:
        with one_at_a_time(home()):
            return super().ask(runtime, *arguments, env=env)

    @classmethod
    def sandbox_problem(cls, runtime: Runtime) -> str | None:
        if (trial := cls.ask(runtime, "sandbox", "--", "true")).returncode == 0:
            return None
        said = " ".join(line for line in trial.stderr.splitlines() if not line.startswith("WARNING"))
        fix = namespace_fix() if re.search("bwrap|bubblewrap|namespace", said) else "Fix that."
        return f'`codex sandbox` said: {said[:300].strip()}\n{fix} Or set sandbox = "off" to do without one.'

    @classmethod
    def account(cls, runtime: Runtime) -> Account:
        return CodexLogin(runtime).account(cls)

    def find_notes(self) -> Notes:
        """Codex sends the user's global file in either context."""
        names = user_config().get("project_doc_fallback_filenames", [])
        loaded = [] if self.lean else ["AGENTS.md", "AGENTS.override.md", *names]
        return collect_notes(self.spec, self.program, more_names=names, loaded=loaded)

    def configure(self) -> tuple[list[str], dict[str, str]]:
        spec, user, login = self.spec, user_config(), CodexLogin(self.spec.runtime)
        self.url, secrets = login.url, login.secrets()
        keys = (
            login.cloud_variables()
            | secrets
            | ({"OPENAI_BASE_URL": self.url} if spec.runtime.base_url else {})
        )
        hidden = {*self.credentials(keys), *secrets} - set(spec.runtime.pass_env)
        chosen: dict[str, Any] = {"model": self.model, "model_reasoning_effort": spec.runtime.effort}
        if url := spec.runtime.base_url:
            key = {"env_key": login.key_variable} if spec.runtime.api_key_env else {}
            chosen["model_provider"] = "recif"
            chosen["model_providers.recif"] = {"name": "recif", "base_url": url, **key}
        config = _ALWAYS | self._context(user) | self._sandbox()
        config |= {name: value for name, value in chosen.items() if value}
        config |= {
            "shell_environment_policy.exclude": sorted(
                hidden.union(user.get("shell_environment_policy", {}).get("exclude", ()))
            ),
            "web_search": "live" if spec.permissions.web else "disabled",
            "hooks.PreToolUse": self.hook(".*"),
        }
        # Codex fails a whole command for one blocked request, even npm's look for a newer npm.
        env = keys | {"TMPDIR": str(self.temporary), "npm_config_update_notifier": "false"}
        config["hooks.state"] = trust_for_hook(
            [*self.command(spec.runtime), "app-server", *overrides(config)],
            spec.worktree,
            inherited([*self.inherits, *spec.runtime.pass_env]) | env,
        )
        # An "always allow" rule would run its command outside the sandbox.
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ignore-rules", *overrides(config)]
        if self._strict_schema:
            arguments += ["--output-schema", self.write("schema.json", self._strict_schema)]
        return arguments, env

    def _context(self, user: dict[str, Any]) -> dict[str, Any]:
        instructions = self.instructions(with_schema=not self._strict_schema)
        if self.servers:  # Its scripted tool mode does not describe them in the first request.
            instructions = render("runtimes/codex-servers", instructions=instructions, servers=self.servers)
        # Stating a level of trust keeps Codex from recording one in the user's configuration.
        trust = {"trust_level": "untrusted" if self.lean else "trusted"}
        config: dict[str, Any] = {"projects": {os.path.realpath(self.spec.worktree): trust}}
        config["mcp_servers"] = self._servers(user.get("mcp_servers", {}))
        if not self.lean:
            return config | {"developer_instructions": instructions}
        if instructions:
            config["model_instructions_file"] = self.write("system.md", instructions)
        return config | _LEAN

    def _servers(self, users: dict[str, Any]) -> dict[str, Any]:
        servers: dict[str, Any] = {
            name: {"enabled": False} for name in users if self.lean or name in self.servers
        }
        for name, server in self.servers.items():
            # Codex would merge two tables of one name.
            servers[f"{name}__role" if name in users else name] = server | _ROLE_SERVER
        return servers

    def _sandbox(self) -> dict[str, Any]:
        permissions = self.spec.permissions.for_commands
        if not self.sandboxed():
            return {"sandbox_mode": "danger-full-access"}
        if not permissions.writes:
            return {"sandbox_mode": "read-only"}
        git = [] if permissions.sandbox == "required" else [f"{self.spec.worktree}/.git"]
        # Its proxy, with no domain allowed, is the only way to have loopback without the network.
        only_loopback = permissions.loopback and not permissions.network
        return {
            "sandbox_mode": "workspace-write",
            "sandbox_workspace_write": {
                "network_access": permissions.network or permissions.loopback,
                "exclude_slash_tmp": True,
                "writable_roots": [*self.writable, *git],
            },
            "features.network_proxy": {"enabled": only_loopback, "allow_local_binding": True},
        }

    def on_event(self, event: Event) -> None:
        match event:
            case {"type": "thread.started", "thread_id": thread}:
                self.transcript = Transcript(home() / "sessions", f"*/*/*/*{thread}.jsonl")
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                self.reply = text
            case {"type": "item.completed", "item": {"type": "command_execution", "exit_code": int()}}:
                self.tool_ran()
            case {"type": "item.completed", "item": {"type": "file_change", "status": "completed"}}:
                self.tool_ran()
            case {"type": "error", "message": message} if "status 401" in message:
                self.unauthorized(message)
            case {"type": "turn.failed", "error": {"message": message}}:
                self.fail(message)
            case {"type": "turn.completed"}:
                self.poll()
                self.finish(self._answer())
                self.settle(_usage(event["usage"]))

    def on_record(self, record: Event) -> None:
        match record["type"], record["payload"]:
            case "turn_context", {"model": model}:
                self.model = model
            case "token_usage_record", {"usage": counts}:
                self.meter(_usage(counts), counts.get("cache_write_input_tokens", 0))
            case "response_item", {"type": "function_call", "call_id": call, "name": name} as item:
                self.tool_started(call, name, last_json_object(item["arguments"]))
            case "response_item", {"type": "custom_tool_call", "call_id": call, "name": name}:
                self.tool_started(call, name, None)
            case "response_item", {"call_id": call, "output": _}:
                self.running.discard(call)

    def _answer(self) -> str:
        schema = self.spec.schema
        answer = last_json_object(self.reply, schema_keys(schema))
        if schema and self._strict_schema and answer is not None:
            return json.dumps(relaxed(answer, schema), ensure_ascii=False)
        return self.reply

    def conclude(self, exit_code: int, errors: str) -> None:
        if failed := _SERVER_FAILED.search(errors):
            self.server_failed(failed[1])
        super().conclude(exit_code, errors)
