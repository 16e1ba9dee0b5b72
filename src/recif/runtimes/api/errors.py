"""Turns an error of a provider's API into a session's ending, with the fix."""

from __future__ import annotations

import time

from pydantic_ai import exceptions

from recif.core.session import Failure
from recif.runtimes.api.channel import Report
from recif.runtimes.api.endpoint import Endpoint
from recif.runtimes.failures import ADD_CREDIT, ENDINGS, classify, reset_time

_LONGEST_RETRY = 120
"""A rate limit that lasts more seconds than this is waited for like a usage limit."""


def _kind(error: exceptions.ModelAPIError, delay: float) -> Failure | None:
    status = getattr(error, "status_code", None)
    if isinstance(error, exceptions.ModelConnectionError):
        return "overloaded"
    said = classify(f"{status or ''} {error.body}")
    if said in ("credit", "usage_limit", "model"):
        return said
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return "usage_limit"
    if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
        return "login"
    if isinstance(error, exceptions.ModelNotFoundError):
        return "model"
    if status is None or status in (408, 409, 429) or status >= 500:
        return "usage_limit" if delay > _LONGEST_RETRY else "overloaded"
    return "login" if said == "login" else None


def _fix(error: exceptions.ModelAPIError, failure: Failure | None, endpoint: Endpoint) -> str:
    if isinstance(error, exceptions.ModelConnectionError):
        return f"Check that {endpoint.base_url or 'the provider'} can be reached."
    where = endpoint.key_variable or "a variable, and name it as the runtime's api_key_env"
    url = f", and the base URL, {endpoint.base_url}" if endpoint.base_url else ""
    return {
        "login": f"Put a valid API key in {where}.",
        "model": f"Check your access to the model '{endpoint.model}'{url}. Choose another with --model.",
        "credit": ADD_CREDIT,
    }.get(failure or "", "")


def _message(error: exceptions.ModelAPIError) -> str:
    """The provider's own sentence, without the JSON around it."""
    match error.body:
        case {"error": {"message": str(text)}} | {"message": str(text)} if text:
            return f"{error.model_name}: {getattr(error, 'status_code', 'error')} {text}"
    return str(error)


def failure_report(error: exceptions.ModelAPIError, endpoint: Endpoint, key: str) -> Report:
    said = _message(error)
    said = (said.replace(key, "[masked]") if len(key) >= 8 else said)[:1500]
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        fix = "The task does not fit the model's context. Shorten it, or enlarge the context."
        return Report(ending="refused", detail=f"{said}\n{fix}")
    reset_at = time.time() + error.retry_after if error.retry_after else reset_time(str(error))
    delay = reset_at - time.time() if reset_at else 0
    failure = _kind(error, delay)
    # Google states a delay of seconds even for a daily quota, or for a quota of nothing.
    waiting_helps = failure == "overloaded" or (failure == "usage_limit" and not _is_false_delay(error))
    return Report(
        ending=ENDINGS[failure] if failure else "crashed",
        detail=f"{said}\n{_fix(error, failure, endpoint)}".strip(),
        reset_at=reset_at if waiting_helps else None,
        failure=failure,
    )


def _is_false_delay(error: exceptions.ModelAPIError) -> bool:
    return (
        error.provider_error_code == "RESOURCE_EXHAUSTED" and 0 < (error.retry_after or 0) <= _LONGEST_RETRY
    )
