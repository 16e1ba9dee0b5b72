"""Works out which model to call, where, and with which key, from the settings and the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from recif.core.errors import PreflightError
from recif.core.session import Runtime

Wire = Literal["anthropic", "openai", "google", "compatible"]


@dataclass(frozen=True)
class Endpoint:
    wire: Wire
    model: str
    base_url: str = ""
    key_variable: str = ""
    smaller_model: str = ""
    """What to step down to, if the model is a default that the account turns out to lack."""


@dataclass(frozen=True)
class _Provider:
    wire: Wire
    family: str
    """A pattern for the start of its models' names."""
    key_variables: tuple[str, ...]
    url_variable: str
    strong: str
    cheap: str

    def key_variable(self) -> str:
        return next(filter(os.getenv, self.key_variables), self.key_variables[0])


_PROVIDERS = (
    _Provider(
        "anthropic",
        "claude",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "claude-opus-5-5",
        "claude-sonnet-5-5",
    ),
    _Provider(
        "openai", r"gpt-\d|o\d", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "gpt-6.1-sol", "gpt-6.1-terra"
    ),
    _Provider(
        "google",
        "gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "gemini-3.1-pro-preview",
        "gemini-3.8-flash",
    ),
)
_STRONG_PROFILES = ("design", "review")
_LOCAL = 'For a local model, set base_url = "http://localhost:11434/v1" and model = "NAME" in [runtimes.api].'


def resolve(runtime: Runtime, profile: str = "build", unavailable: Collection[str] = ()) -> Endpoint:
    """The endpoint for a profile, passing over `unavailable` defaults. Raises if there is none to call."""
    if runtime.login == "subscription":
        raise PreflightError(
            "It can only use an API key.", 'Remove login = "subscription", or use an agent CLI.'
        )
    endpoint = _choose(runtime, profile, unavailable)
    if endpoint.base_url and not re.match(r"https?://[^/\s]", endpoint.base_url):
        raise PreflightError(f"'{endpoint.base_url}' is not a URL.", "Start it with http:// or https://.")
    # A server of one's own may need no key.
    if (runtime.api_key_env or not endpoint.base_url) and not os.getenv(endpoint.key_variable):
        raise PreflightError(f"{endpoint.key_variable} is not set.", "Export it with your API key.")
    return endpoint


def _choose(runtime: Runtime, profile: str, unavailable: Collection[str]) -> Endpoint:
    prefix, _, name = runtime.model.partition(":")
    provider = next((provider for provider in _PROVIDERS if provider.wire == prefix), None)
    if provider is None and runtime.base_url:
        if not runtime.model:
            raise PreflightError("It has a base_url and no model.", 'Add model = "NAME" beside it.')
        # No provider was named, so none of their keys may go to this address.
        return Endpoint("compatible", runtime.model, runtime.base_url, runtime.api_key_env)
    if provider is None:
        name = runtime.model
        provider = _by_name(name) if name else _by_key(runtime.api_key_env)
    strong = not name and profile in _STRONG_PROFILES and provider.strong not in unavailable
    name, smaller = (provider.strong, provider.cheap) if strong else (name or provider.cheap, "")
    base_url = runtime.base_url or os.getenv(provider.url_variable, "")
    # Other vendors' servers speak chat completions, not OpenAI's own Responses.
    foreign = provider.wire == "openai" and base_url and not re.match(provider.family, name)
    key_variable = runtime.api_key_env or provider.key_variable()
    return Endpoint("compatible" if foreign else provider.wire, name, base_url, key_variable, smaller)


def _by_name(name: str) -> _Provider:
    for provider in _PROVIDERS:
        if re.match(provider.family, name):
            return provider
    for provider in _PROVIDERS:
        if provider.wire == "openai" and os.getenv(provider.url_variable):
            return provider
    fix = f"Write it as anthropic:NAME, openai:NAME or google:NAME. {_LOCAL}"
    raise PreflightError(f"The provider of the model '{name}' is not known.", fix)


def _by_key(variable: str) -> _Provider:
    for provider in _PROVIDERS:
        if (variable in provider.key_variables) if variable else os.getenv(provider.key_variable()):
            return provider
    if variable:
        raise PreflightError(f"The provider for {variable} is not known.", 'Add model = "PROVIDER:NAME".')
    fix = f"Export ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. {_LOCAL}"
    raise PreflightError("No API key is set.", fix)
