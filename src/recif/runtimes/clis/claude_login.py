"""Works out which credential Claude Code will use, and the variables and settings that it needs for that."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from recif.core.formats.replies import last_json_object
from recif.core.session import Runtime
from recif.runtimes.accounts import at, choose_account, key_in
from recif.runtimes.adapter import Account
from recif.runtimes.clis.events import read_settings
from recif.runtimes.clis.installed import InstalledCli
from recif.runtimes.environment import selected

_GOOGLE = ("GOOGLE_*", "GCLOUD_PROJECT", "CLOUDSDK_*", "CLOUD_ML_REGION", "VERTEX_*")
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("Amazon Bedrock", ("AWS_*",)),
    "CLAUDE_CODE_USE_MANTLE": ("Amazon Bedrock", ("AWS_*",)),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("Claude Platform on AWS", ("AWS_*",)),
    "CLAUDE_CODE_USE_VERTEX": ("Google Vertex AI", _GOOGLE),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": ("Claude on Google Cloud", _GOOGLE),
    "CLAUDE_CODE_USE_FOUNDRY": ("Microsoft Foundry", ("AZURE_*",)),
}
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_LOGIN_SETTINGS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"),
    *("forceLoginMethod", "forceLoginOrgUUID", "modelOverrides", "otelHeadersHelper"),
)
_WITHOUT_KEYS = dict.fromkeys([*_KEYS, *_CLOUDS], "")


def user_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


class ClaudeLogin:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.user_settings = read_settings(user_folder() / "settings.json")
        self._from_settings = {name: str(value) for name, value in self.user_settings.get("env", {}).items()}
        self._env = dict(os.environ) | self._from_settings
        self._clouds = [name for name in _CLOUDS if self._env.get(name, "").lower() not in ("", "0", "false")]

    def variables(self) -> dict[str, str]:
        """Those of the user's settings, which lean context does not load, and those of their cloud."""
        wanted = [name for switch in self._clouds for name in _CLOUDS[switch][1]]
        return selected(os.environ, wanted) | self._from_settings

    def overrides(self) -> dict[str, str]:
        """Blanks the variables that would win over the credential that the runtime names."""
        if self._runtime.login == "subscription" or self._runtime.api_key_env:
            return dict(_WITHOUT_KEYS)
        return {}

    def settings(self) -> dict[str, Any]:
        kept = {name: self.user_settings[name] for name in _LOGIN_SETTINGS if name in self.user_settings}
        return kept | ({"apiKeyHelper": ""} if self.overrides() and "apiKeyHelper" in kept else {})

    def _key(self) -> str:
        """The first credential that outranks a subscription, in Claude Code's own order."""
        if self._runtime.api_key_env:
            return key_in(self._runtime.api_key_env)
        found = [f"your {_CLOUDS[switch][0]} account ({switch})" for switch in self._clouds]
        for name in _KEYS:
            if self._env.get(name):
                found.append(
                    key_in(name) + (" of Claude Code's settings" if name in self._from_settings else "")
                )
        if self.user_settings.get("apiKeyHelper"):
            found.append("the API key from Claude Code's apiKeyHelper")
        return next(iter(found), "")

    def account(self, cli: type[InstalledCli]) -> Account:
        # With every key out of the way, its status tells what login it has stored.
        env = self._from_settings | _WITHOUT_KEYS
        asked = cli.ask(self._runtime, "--setting-sources=", "auth", "status", env=env)
        status = last_json_object(asked.stdout) or {}
        key, subscription = self._key(), ""
        if status.get("authMethod") in ("claude.ai", "oauth_token") and not status.get("apiKeySource"):
            plan = str(status.get("subscriptionType") or "").title()
            subscription = " ".join(f"your Claude {plan} subscription".split())
        elif asked.returncode == 0:
            key = key or "the account that Claude Code is logged in to"
        url = self._runtime.base_url or self._env.get("ANTHROPIC_BASE_URL", "")
        return choose_account(
            self._runtime,
            key=key and at(key, url),
            subscription=subscription,
            how_to_log_in=cli.how_to_log_in,
        )
