"""OpenAI's Responses API, for gateways that send a message whole in the stream, with no deltas."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from openai.types.responses import ResponseTextDeltaEvent
from pydantic_ai.models.openai import OpenAIResponsesModel


class _WithDeltas:
    """Adds the delta that such a message lacks. pydantic-ai would read it as empty."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aiter__(self) -> AsyncIterator[Any]:
        streamed = False
        async for event in self._stream:
            streamed |= event.type == "response.output_text.delta"
            if event.type == "response.output_item.done" and event.item.type == "message" and not streamed:
                yield ResponseTextDeltaEvent.model_construct(
                    type="response.output_text.delta",
                    item_id=event.item.id,
                    output_index=event.output_index,
                    content_index=0,
                    sequence_number=event.sequence_number,
                    logprobs=[],
                    delta="".join(getattr(part, "text", "") for part in event.item.content),
                )
            yield event


class ResponsesModel(OpenAIResponsesModel):
    async def _process_streamed_response(self, response: Any, *args: Any, **options: Any) -> Any:
        stream: Any = _WithDeltas(response)
        return await super()._process_streamed_response(stream, *args, **options)
