"""Starts the built-in agent in a process of its own and follows its reports."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from recif.core.errors import PreflightError
from recif.core.session import Permissions, Runtime, SessionSpec
from recif.runtimes import sandbox
from recif.runtimes.accounts import at, key_in
from recif.runtimes.adapter import Account, Adapter, Launch, Probe
from recif.runtimes.api.channel import KEY, Clearance, Report
from recif.runtimes.api.endpoint import resolve
from recif.runtimes.mcp_servers import server_commands
from recif.runtimes.sandbox_probe import sandbox_obstacle
from recif.runtimes.throwaway import settle_scratch


class ApiAdapter(Adapter):
    inherits = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
    streams = False  # Replies stream, but a model may think, or a local one read its prompt, in silence.

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        super().__init__(spec, scratch)
        self._clearance = Clearance(scratch)
        self._weighed = self._cleared = 0

    @classmethod
    def missing(cls, runtime: Runtime) -> str | None:
        try:
            resolve(runtime)
        except PreflightError as error:
            return f"{error.problem} {error.fix}"
        return None

    @classmethod
    def probe(cls, runtime: Runtime, permissions: Permissions) -> Probe:
        from importlib.metadata import version

        name = f"pydantic-ai {version('pydantic-ai-slim')}"
        if permissions.sandbox == "off":
            return Probe(name, "off")
        if found := sandbox.available():
            return Probe(name, found)
        fix = [f"Its shell commands have no sandbox here. {sandbox_obstacle()}"]
        return Probe(name, problems=fix) if permissions.sandbox == "required" else Probe(name, advice=fix)

    @classmethod
    def account(cls, runtime: Runtime) -> Account:
        if problem := cls.missing(runtime):
            return Account(problem=problem)
        endpoint = resolve(runtime)
        has_key = os.getenv(endpoint.key_variable)
        return Account(at(key_in(endpoint.key_variable) if has_key else "no credential", endpoint.base_url))

    def launch(self) -> Launch:
        spec = settle_scratch(self.spec, lambda: bool(sandbox.available()))
        endpoint = resolve(spec.runtime, spec.profile, spec.unavailable_models)
        self.model = endpoint.model
        self.default_models = [endpoint.model, endpoint.smaller_model] if endpoint.smaller_model else []
        if not sandbox.chosen(spec.permissions) and spec.permissions.sandbox == "auto":
            self.warnings.append(
                f"No sandbox works here, so only the command policy confined the shell. {sandbox_obstacle()}"
            )
        if spec.permissions.web:
            self.warnings.append("The api runtime has no web tools. With network = true, it can use curl.")
        task = {
            "spec": asdict(spec),
            "endpoint": asdict(endpoint),
            "servers": server_commands(spec, self.scratch),
        }
        # -E and -P keep the worktree's modules from standing in for ours.
        argv = [sys.executable, "-EP", "-m", "recif.runtimes.api.agent", str(self.scratch)]
        return Launch(argv, json.dumps(task), {KEY: os.getenv(endpoint.key_variable, "").strip()})

    def read(self, line: str) -> None:
        try:
            report = Report.parse(line)
        except (ValueError, LookupError, TypeError, AttributeError):
            return
        self.action, self.in_tool = report.action or self.action, report.in_tool
        if report.usage:
            self.usage += report.usage
        if report.denial:
            self.denials.append(report.denial)
        if report.warning:
            self.warnings.append(report.warning)
        if report.ending:
            self.reply, self.detail, self.reset_at = report.reply, report.detail, report.reset_at
            self.ending = report.ending
            self._note_failure(report.failure)

    def poll(self) -> None:
        # The supervisor checks the limits after each poll, and polls again only if they allow more.
        if self._weighed > self._cleared:
            self._clearance.grant(self._weighed)
            self._cleared = self._weighed
        self._weighed = self.usage.turns
