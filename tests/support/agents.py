"""Real agents whose model is scripted: each is set up as a user would, in the test's throw-away HOME.

with scripted("claude", monkeypatch) as agent:
    agent.play(agent.write("a.txt", "hello"), agent.shell("cat a.txt"), agent.say("Done."))
    run_session(spec_for(worktree, agent.runtime))
"""

import json
import shlex
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from recif.core.session import Runtime
from support.programs import need
from support.scripted_model import ScriptedModel

KEY = "dummy-key-0123456789"
LIMIT_LIFTS_IN = 7200


class Agent:
    """Gives the same action in each runtime's words."""

    kind: str
    key_variable: str
    config_file: str
    """The user's own, under HOME."""
    models: tuple[str, str]

    def __init__(self, server):
        self.server = server

    @property
    def runtime(self):
        return Runtime(self.kind, context="lean", **self.settings)

    @property
    def settings(self):
        """Its `[runtimes.NAME]` table."""
        return {"command": [need(self.kind, "run `make setup`")]}

    @property
    def requests(self):
        return self.server.requests

    def log_in(self, retries):
        """Writes the user's configuration, with or without the CLI's retries, and gives their variables."""
        return {self.key_variable: KEY}

    def play(self, *script):
        self.server.play(script)

    def configure(self, content):
        file = Path.home() / self.config_file
        file.parent.mkdir(exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def say(self, text):
        return {"text": text}

    def answer(self, value):
        return self.say(json.dumps(value))

    def unknown_model(self):
        return {"status": 404}

    def overload(self):
        return {"status": 503}

    def tools(self, request):
        return request.body["tools"]


class Claude(Agent):
    kind = "claude"
    key_variable = "ANTHROPIC_API_KEY"
    config_file = ".claude/settings.json"
    models = ("claude-sonnet-5", "claude-opus-5-5")

    def log_in(self, retries):
        once = {"CLAUDE_CODE_MAX_RETRIES": "0"}
        quiet = {"DISABLE_TELEMETRY": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        self.configure({"env": quiet | {"ANTHROPIC_BASE_URL": self.server.url} | ({} if retries else once)})
        return quiet | {self.key_variable: KEY}

    def shell(self, command):
        return {"tool": "Bash", "args": {"command": command}}

    def write(self, path, text):
        return {"tool": "Write", "args": {"file_path": str(path), "content": text}}

    def read(self, path):
        return {"tool": "Read", "args": {"file_path": str(path)}}

    def spawn(self):
        return {"tool": "Agent", "args": {"description": "Help", "prompt": "Help me."}}

    def answer(self, value):
        return {"tool": "StructuredOutput", "args": value}

    def overload(self):
        return {"status": 529}

    def usage_limit(self):
        limit = {"status": "rejected", "reset": int(time.time()) + LIMIT_LIFTS_IN}
        limit["representative-claim"] = "five_hour"
        return {"status": 429, "headers": {f"anthropic-ratelimit-unified-{k}": v for k, v in limit.items()}}

    def prefix(self, request):
        """What must be the same for every agent of a role."""
        attribution, *system = request.body["system"]  # The provider strips it before it looks in its cache.
        assert "billing-header" in attribution["text"]
        return json.dumps([request.body["tools"], system])

    def mcp(self, server, tool, **arguments):
        return {"tool": f"mcp__{server}__{tool}", "args": arguments}


class Codex(Agent):
    kind = "codex"
    key_variable = "GATEWAY_PASS"
    config_file = ".codex/config.toml"
    models = ("gpt-6.1-sol", "gpt-5.5")

    def log_in(self, retries):
        self.configure(
            'model_provider = "gateway"\nanalytics.enabled = false\nfeatures.plugins = false\n'
            f'[model_providers.gateway]\nname = "Gateway"\nbase_url = "{self.server.url}/v1"\n'
            f'env_key = "{self.key_variable}"\n'
            + ("" if retries else "request_max_retries = 0\nstream_max_retries = 0\n")
        )
        return {self.key_variable: KEY}

    def shell(self, command):
        return {"tool": "exec_command", "args": {"cmd": command}}

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return {
            "tool": "apply_patch",
            "input": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch",
        }

    def read(self, path):
        return self.shell(f"cat {shlex.quote(str(path))}")

    def spawn(self):
        return {"tool": "spawn_agent", "args": {"task_name": "help", "message": "Help me."}}

    def mcp(self, server, tool, **arguments):
        name = f"mcp__{server}__{tool}".replace("-", "_")
        return {"tool": "exec", "input": f"text(await tools.{name}({json.dumps(arguments)}))"}

    def usage_limit(self):
        error = {"type": "usage_limit_reached", "resets_at": int(time.time()) + LIMIT_LIFTS_IN}
        return {"status": 429, "body": {"error": error}}

    def tools(self, request):
        added = [item["tools"] for item in request.body["input"] if item.get("type") == "additional_tools"]
        return [request.body.get("tools"), *added]

    def prefix(self, request):
        told = [item.get("content") for item in request.body["input"] if item.get("role") == "developer"]
        return json.dumps([self.tools(request), request.body.get("instructions"), told])


class Gemini(Agent):
    kind = "gemini"
    key_variable = "GEMINI_API_KEY"
    config_file = ".gemini/settings.json"
    models = ("gemini-3.8-flash", "gemini-2.5-pro")

    def log_in(self, retries):
        need("node", "install Node 20 or later")
        quiet = {"telemetry": {"enabled": False}, "privacy": {"usageStatisticsEnabled": False}}
        once = {} if retries else {"general": {"maxAttempts": 1}}
        self.configure(quiet | once | {"security": {"auth": {"selectedType": "gemini-api-key"}}})
        return {self.key_variable: KEY, "GOOGLE_GEMINI_BASE_URL": self.server.url}

    def shell(self, command):
        return {"tool": "run_shell_command", "args": {"command": command}}

    def write(self, path, text):
        return {"tool": "write_file", "args": {"file_path": str(path), "content": text}}

    def read(self, path):
        return {"tool": "read_file", "args": {"file_path": str(path)}}

    def spawn(self):
        return {"tool": "invoke_agent", "args": {"agent_name": "generalist", "prompt": "Help me."}}

    def mcp(self, server, tool, **arguments):
        return {"tool": f"mcp_{server}_{tool}", "args": arguments}

    def usage_limit(self):
        message = "You have exhausted your capacity on this model. Your quota will reset after 2h0m0s."
        return {"status": 429, "body": {"error": {"code": 429, "message": message}}}

    def prefix(self, request):
        return json.dumps([request.body["tools"], request.body["systemInstruction"]])


class Api(Agent):
    kind = "api"
    key_variable = "GATEWAY_KEY"
    models = ("gpt-5.5", "gpt-6.1-sol")

    @property
    def settings(self):
        return {
            "model": self.models[0],
            "base_url": f"{self.server.url}/v1",
            "api_key_env": self.key_variable,
            "retries": self.retries,
        }

    def log_in(self, retries):
        self.retries = 4 if retries else 0
        return super().log_in(retries)

    def shell(self, command):
        return {"tool": "shell", "args": {"command": command}}

    def write(self, path, text):
        return {"tool": "write", "args": {"path": str(path), "content": text}}

    def read(self, path):
        return {"tool": "read", "args": {"path": str(path)}}

    def spawn(self):
        return {"tool": "spawn_agent", "args": {}}

    def usage_limit(self):
        body = {"error": {"message": "You have reached your usage limit."}}
        return {"status": 429, "body": body, "headers": {"retry-after": LIMIT_LIFTS_IN}}

    def mcp(self, server, tool, **arguments):
        return {"tool": f"mcp__{server}__{tool}", "args": arguments}

    def prefix(self, request):
        return json.dumps([request.body["tools"], request.body["messages"][0]])


AGENTS = {agent.kind: agent for agent in (Claude, Codex, Gemini, Api)}
CLIS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("claude", "codex", "gemini")]
EVERY_AGENT = [*CLIS, pytest.param("api", marks=pytest.mark.slow)]


@contextmanager
def scripted(kind, monkeypatch):
    with ScriptedModel() as server:
        agent = AGENTS[kind](server)
        for name, value in agent.log_in(retries=True).items():
            monkeypatch.setenv(name, value)
        yield agent
