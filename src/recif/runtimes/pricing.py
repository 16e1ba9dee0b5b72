"""Puts a price on tokens, for the runtimes that report no dollars."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from recif.core.session import Runtime, Usage


def priced(usage: Usage, model: str, runtime: Runtime, *, cache_writes: int = 0, url: str = "") -> Usage:
    """One request's usage with its estimated cost, which stays None if the model's price is unknown.

    Prices rise with the size of a request, so a total cannot be priced. `cache_writes` is the part of
    the fresh input that was written to the cache. `url` is where the request went: a reseller such as
    OpenRouter has its own names and prices.
    """
    if usage.cost_usd is not None:
        return usage
    cost = _configured(usage, runtime) if runtime.price else _listed(usage, model, cache_writes, url)
    return usage if cost is None else replace(usage, cost_usd=round(cost, 9), estimated=True)


def _configured(usage: Usage, runtime: Runtime) -> float:
    fresh, output = runtime.price.get("input", 0), runtime.price.get("output", 0)
    cached = runtime.price.get("cached", fresh)
    return (usage.input_tokens * fresh + usage.cached_tokens * cached + usage.output_tokens * output) / 1e6


def _listed(usage: Usage, model: str, cache_writes: int, url: str) -> float | None:
    """Prices by the table that ships in genai-prices: nothing is fetched."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cached_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=min(cache_writes, usage.input_tokens),
        output_tokens=usage.output_tokens,
    )
    for address in dict.fromkeys([url or None, None]):
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, model, provider_api_url=address).total_price)
    return None
