"""Sends one request through pydantic-ai, and says what a reply used or a failure means."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, cast, get_args

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings, ThinkingEffort

from recif.core.session import Ending, SessionSpec, Usage
from recif.runtimes.api.channel import Report
from recif.runtimes.api.endpoint import Endpoint
from recif.runtimes.failures import classify, reset_time
from recif.runtimes.pricing import priced

if TYPE_CHECKING:
    from pydantic_ai.tools import ToolDefinition

_LONGEST_BACK_OFF = 120
"""A rate limit that lasts more seconds than this is waited for like a usage limit."""
_CHARACTERS_PER_TOKEN = 3


def _anthropic(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(api_key=key, base_url=endpoint.base_url or None)
    return AnthropicModel(endpoint.model, provider=provider, settings={"cache": True, "max_tokens": 32_000})


def _openai(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=key, base_url=endpoint.base_url or None)
    return OpenAIResponsesModel(endpoint.model, provider=provider)


def _google(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(
        endpoint.model, provider=GoogleProvider(api_key=key, base_url=endpoint.base_url or None)
    )


def _compatible(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    plain = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=False, openai_supports_strict_tool_definition=False
    )
    provider = OpenAICompatibleProvider("compatible", base_url=endpoint.base_url, api_key=key, profile=plain)
    return OpenAIChatModel(endpoint.model, provider=provider)


# Each imports its vendor's library, which takes about a second.
_WIRES = {"anthropic": _anthropic, "openai": _openai, "google": _google, "compatible": _compatible}


class Client:
    def __init__(self, spec: SessionSpec, endpoint: Endpoint, key: str) -> None:
        self._spec, self._endpoint, self._key = spec, endpoint, key
        self._model = _WIRES[endpoint.wire](endpoint, key or "none")
        # Retrying is the kernel's decision, and how long to wait for a reply the supervisor's.
        self._settings = ModelSettings(max_retries=0, timeout=spec.caps.max_time)
        if spec.runtime.effort in get_args(ThinkingEffort):
            self._settings["thinking"] = cast(Any, spec.runtime.effort)

    async def ask(
        self, messages: list[ModelMessage], tools: list[ToolDefinition], settings: ModelSettings
    ) -> tuple[ModelResponse, Usage]:
        response = await model_request(
            self._model,
            messages,
            model_settings=self._settings | settings,
            model_request_parameters=ModelRequestParameters(function_tools=tools),
        )
        counts = response.usage
        # Token limits must hold even on a server that counts nothing.
        read = counts.input_tokens or _estimated_tokens(messages)
        written = counts.output_tokens or _estimated_tokens([response])
        usage = Usage(max(read - counts.cache_read_tokens, 0), counts.cache_read_tokens, written, turns=1)
        model = self._endpoint.model
        return response, priced(usage, model, self._spec.runtime, cache_writes=counts.cache_write_tokens)

    def failure(self, error: exceptions.ModelAPIError) -> Report:
        said = str(error).replace(self._key, "[masked]") if len(self._key) >= 8 else str(error)
        ending, fix = self._diagnose(error)
        reset_at = time.time() + error.retry_after if error.retry_after else reset_time(said)
        return Report(ending=ending, detail=f"{said[:1500]}\n{fix}".strip(), reset_at=reset_at)

    def _diagnose(self, error: exceptions.ModelAPIError) -> tuple[Ending, str]:
        endpoint, status = self._endpoint, getattr(error, "status_code", None)
        if isinstance(error, exceptions.ModelConnectionError):
            return "overloaded", f"Check that {endpoint.base_url or 'the provider'} can be reached."
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            return "refused", "The task does not fit the model's context. Shorten it, or enlarge the context."
        if (
            isinstance(error, exceptions.ModelQuotaExceededError)
            or classify(str(error.body)) == "usage_limit"
            or (status == 429 and (error.retry_after or 0) > _LONGEST_BACK_OFF)
        ):
            return "usage_limit", ""
        if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
            where = endpoint.key_variable or "a variable, and name it as the runtime's api_key_env"
            return "refused", f"Put a valid API key in {where}."
        if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
            url = f", and the base URL, {endpoint.base_url}" if endpoint.base_url else ""
            return "refused", f"Check the model's name, '{endpoint.model}'{url}. Choose another with --model."
        if status is None or status in (408, 409, 429) or status >= 500:
            return "overloaded", ""
        return "crashed", ""


def _estimated_tokens(messages: list[ModelMessage]) -> int:
    parts = [
        getattr(part, "content", None) or getattr(part, "args", "") for m in messages for part in m.parts
    ]
    return sum(len(str(part)) for part in parts) // _CHARACTERS_PER_TOKEN
