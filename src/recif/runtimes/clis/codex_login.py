"""Works out which credential Codex will use, and the variables that it needs for that."""

from __future__ import annotations

import os

from recif.core.session import Runtime
from recif.runtimes.accounts import at, choose_account, key_in
from recif.runtimes.adapter import Account
from recif.runtimes.clis.codex_config import provider, user_config
from recif.runtimes.clis.installed import InstalledCli
from recif.runtimes.environment import selected

_KEY = "CODEX_API_KEY"


class CodexLogin:
    def __init__(self, runtime: Runtime) -> None:
        user = user_config()
        self._runtime, self._provider = runtime, provider(user)
        self._name = str(user.get("model_provider", "openai"))
        self._on_bedrock = self._name.startswith("amazon-bedrock")
        self.key_variable: str = self._provider.get("env_key", _KEY)
        """Where Codex looks for its key."""
        self.url: str = runtime.base_url or self._provider.get("base_url", "")

    def _key_source(self) -> str:
        """The user's variable whose key Codex gets, if any."""
        runtime = self._runtime
        if runtime.api_key_env or runtime.base_url or runtime.login == "subscription":
            return runtime.api_key_env
        # Codex ignores OPENAI_API_KEY, so that one is handed over only when a key is asked for.
        asked_for = ["OPENAI_API_KEY"] if runtime.login == "key" and self.key_variable == _KEY else []
        return next(filter(os.getenv, [self.key_variable, *asked_for]), "")

    def secrets(self) -> dict[str, str]:
        """The key and the gateway's headers. A blank key keeps a stray one from being billed."""
        key = {self.key_variable: os.environ.get(self._key_source(), "")}
        return selected(os.environ, self._provider.get("env_http_headers", {}).values()) | key

    def cloud_variables(self) -> dict[str, str]:
        return selected(os.environ, ["AWS_*"] if self._on_bedrock else [])

    def account(self, cli: type[InstalledCli]) -> Account:
        runtime, source, subscription = self._runtime, self._key_source(), ""
        key = source and key_in(source)
        if runtime.base_url:  # With no `api_key_env`, it is sent no key.
            key = key or "no credential"
        elif self._on_bedrock:
            key = "your Amazon Bedrock account"
        elif self._name == "openai" or self._provider.get("requires_openai_auth"):
            status = cli.ask(runtime, "login", "status", env={_KEY: ""})
            if status.returncode == 0 and "API key" in status.stderr:
                key = key or "the API key that `codex login` stored"
            elif status.returncode == 0:
                subscription = "your ChatGPT subscription"
        elif "env_key" not in self._provider:
            key = f"Codex's provider '{self._name}'"
        return choose_account(
            runtime, key=key and at(key, self.url), subscription=subscription, how_to_log_in=cli.how_to_log_in
        )
