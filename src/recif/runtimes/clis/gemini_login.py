"""Works out which credential Gemini CLI will use."""

from __future__ import annotations

import os

from recif.core.session import Runtime
from recif.runtimes.accounts import at, choose_account, key_in
from recif.runtimes.adapter import Account
from recif.runtimes.clis.gemini_home import user_settings

_GOOGLE, _VERTEX, _KEY = "oauth-personal", "vertex-ai", "gemini-api-key"
_SWITCHES = {"GOOGLE_GENAI_USE_GCA": _GOOGLE, "GOOGLE_GENAI_USE_VERTEXAI": _VERTEX, "GEMINI_API_KEY": _KEY}
_ENDED = 'Gemini CLI is set to "Sign in with Google", which ended for personal accounts on 2026-06-18.'
_FOR_A_LICENCE = (
    'For a Code Assist licence, set GOOGLE_CLOUD_PROJECT or the runtime\'s login = "subscription".'
)


class GeminiLogin:
    def __init__(self, runtime: Runtime, variables: dict[str, str]) -> None:
        self._runtime, self._variables = runtime, variables
        implied = [kind for name, kind in _SWITCHES.items() if variables.get(name, "") not in ("", "false")]
        chosen = user_settings().get("security", {}).get("auth", {}).get("selectedType")
        kinds = [chosen, *implied] if chosen else implied
        # A licence comes with a project. Without one, this is a personal sign-in that is left over.
        has_project = bool(variables.get("GOOGLE_CLOUD_PROJECT") or variables.get("GOOGLE_CLOUD_PROJECT_ID"))
        self._leftover = kinds[:1] == [_GOOGLE] and not has_project and runtime.login == "auto"
        if runtime.api_key_env:
            kinds, self._leftover = [_KEY], False
        elif runtime.login == "subscription":
            kinds = [_GOOGLE]
        elif runtime.login == "key" or self._leftover:
            kinds = [kind for kind in kinds if kind != _GOOGLE]
        self.kind: str = next(iter(kinds), "")
        """The CLI's own name for the way to log in."""

    def account(self, how_to_log_in: str) -> Account:
        runtime, variables = self._runtime, self._variables
        source = runtime.api_key_env or ("GEMINI_API_KEY" if variables.get("GEMINI_API_KEY") else "")
        key = ""
        if self.kind == _KEY and source:
            key = key_in(source) + ("" if os.getenv(source) else " of your .env file")
        elif self.kind == _KEY:
            key = "the API key that Gemini CLI stored"
        elif self.kind not in ("", _GOOGLE):
            key = (
                "your Google Vertex AI account" if self.kind == _VERTEX else f"Gemini CLI's {self.kind} login"
            )
        key = key and at(key, runtime.base_url or variables.get("GOOGLE_GEMINI_BASE_URL", ""))
        if self._leftover and key:
            return Account(key, f"{_ENDED} Sessions are billed to {key} instead. {_FOR_A_LICENCE}")
        if self._leftover:
            return Account(problem=f"{_ENDED} {how_to_log_in} {_FOR_A_LICENCE}")
        licence = "your Gemini Code Assist licence" if self.kind == _GOOGLE else ""
        return choose_account(runtime, key=key, subscription=licence, how_to_log_in=how_to_log_in)
