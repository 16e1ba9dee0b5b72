"""Sends one request through pydantic-ai, streams the reply, and says what it used."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING, Any, cast, get_args

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings, ThinkingEffort

from recif.core.session import SessionSpec, Usage
from recif.runtimes.api.channel import Report
from recif.runtimes.api.endpoint import Endpoint
from recif.runtimes.api.errors import failure_report
from recif.runtimes.pricing import priced

if TYPE_CHECKING:
    from pydantic_ai.tools import ToolDefinition

_CHARACTERS_PER_TOKEN = 3
_REPORT_EVERY = 0.25


def _anthropic(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(api_key=key, base_url=endpoint.base_url or None)
    return AnthropicModel(endpoint.model, provider=provider, settings={"cache": True, "max_tokens": 32_000})


def _openai(endpoint: Endpoint, key: str) -> Model:
    from pydantic_ai.providers.openai import OpenAIProvider

    from recif.runtimes.api.responses import ResponsesModel

    provider = OpenAIProvider(api_key=key, base_url=endpoint.base_url or None)
    return ResponsesModel(endpoint.model, provider=provider)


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
        openai_chat_supports_max_completion_tokens=False,
        openai_supports_strict_tool_definition=False,
        openai_chat_streaming_requires_finish_reason=True,  # Or a stream that was cut would pass for whole.
    )
    provider = OpenAICompatibleProvider("compatible", base_url=endpoint.base_url, api_key=key, profile=plain)
    return OpenAIChatModel(endpoint.model, provider=provider)


# Each imports its vendor's library, which takes about a second.
_WIRES = {"anthropic": _anthropic, "openai": _openai, "google": _google, "compatible": _compatible}


class Client:
    def __init__(self, spec: SessionSpec, endpoint: Endpoint, key: str) -> None:
        self._spec, self.endpoint, self._key = spec, endpoint, key
        self._model = _WIRES[endpoint.wire](endpoint, key or "none")
        # Retrying is the agent's decision, and how long to wait for a reply the supervisor's.
        self._settings = ModelSettings(max_retries=0, timeout=spec.caps.max_time)
        if spec.runtime.effort in get_args(ThinkingEffort):
            self._settings["thinking"] = cast(Any, spec.runtime.effort)
        self._streams: bool | None = None
        """Whether the server can stream. None until it has shown that."""

    async def ask(
        self, messages: list[ModelMessage], tools: list[ToolDefinition], settings: ModelSettings
    ) -> tuple[ModelResponse | exceptions.ModelAPIError, Usage]:
        """The reply or the error, and what was used: a reply that breaks off is paid for too."""
        parameters, stream = ModelRequestParameters(function_tools=tools), None
        options: dict[str, Any] = {
            "model_settings": self._settings | settings,
            "model_request_parameters": parameters,
        }
        try:
            if self._streams is False:
                response = await model_request(self._model, messages, **options)
            else:
                async with model_request_stream(self._model, messages, **options) as stream:
                    await _follow(stream)
                response = stream.get()
                if not (response.finish_reason or "finish_reason" in (response.provider_details or {})):
                    raise exceptions.ModelConnectionError(
                        self.endpoint.model, "The stream has no finish_reason."
                    )
                self._streams = True
        except exceptions.ModelAPIError as error:
            begun = stream and stream.get()
            return error, self._usage(messages, begun) if begun and (
                begun.parts or begun.usage.input_tokens
            ) else Usage()
        return response, self._usage(messages, response)

    def _usage(self, messages: list[ModelMessage], response: ModelResponse) -> Usage:
        counts, endpoint = response.usage, self.endpoint
        # Token limits must hold even on a server that counts nothing.
        read = counts.input_tokens or _estimated_tokens(messages)
        written = counts.output_tokens or _estimated_tokens([response])
        usage = Usage(max(read - counts.cache_read_tokens, 0), counts.cache_read_tokens, written, turns=1)
        writes = counts.cache_write_tokens
        return priced(usage, endpoint.model, self._spec.runtime, cache_writes=writes, url=endpoint.base_url)

    def stop_streaming_after(self, error: exceptions.ModelAPIError) -> bool:
        """Turns to whole replies if the error shows a server that rejects streaming, or ignores it."""
        rejected = getattr(error, "status_code", None) in (400, 422, 500, 501) and re.search(
            r"(?i)\bstream", str(error.body)
        )
        ignored = isinstance(error, exceptions.UnexpectedModelBehavior) or "finish_reason" in error.message
        if self._streams is None and (rejected or ignored):
            self._streams = False
            return True
        return False

    def failure(self, error: exceptions.ModelAPIError) -> Report:
        return failure_report(error, self.endpoint, self._key)


async def _follow(stream: StreamedResponse) -> None:
    """Reads a reply to its end, reporting its size as it grows."""
    reported = time.monotonic()
    async for _ in stream:
        if time.monotonic() - reported > _REPORT_EVERY:
            reported = time.monotonic()
            Report(action=f"writing a reply (about {_estimated_tokens([stream.get()]):,} tokens)").send()


def _estimated_tokens(messages: list[ModelMessage]) -> int:
    parts = [
        getattr(part, "content", None) or getattr(part, "args", "") for m in messages for part in m.parts
    ]
    return sum(len(str(part)) for part in parts) // _CHARACTERS_PER_TOKEN
