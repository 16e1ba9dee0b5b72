import pytest

from recif.core.session import Runtime, Usage
from recif.runtimes.pricing import priced

USAGE = Usage(input_tokens=1000, cached_tokens=10_000, output_tokens=100, turns=1)
MODEL = "claude-sonnet-4-5"  # $3 fresh, $3.75 written to the cache, $0.30 read from it, $15 out.


def test_each_kind_of_token_has_its_listed_price():
    assert priced(USAGE, MODEL, Runtime()) == Usage(1000, 10_000, 100, 0.0075, estimated=True, turns=1)
    assert priced(USAGE, MODEL, Runtime(), cache_writes=1000).cost_usd == pytest.approx(0.00825)


@pytest.mark.parametrize(
    ("price", "cost"),
    [
        ({"input": 1, "cached": 0.1, "output": 10}, 0.003),
        ({"input": 1, "output": 10}, 0.012),
        ({"input": 0, "output": 0}, 0),
    ],
)
def test_a_configured_price_comes_first(price, cost):
    assert priced(USAGE, MODEL, Runtime(price=price)).cost_usd == cost


def test_a_reseller_s_names_are_priced_by_its_address():
    model = "qwen/qwen3-coder"
    assert priced(USAGE, model, Runtime()).cost_usd is None
    assert priced(USAGE, model, Runtime(), url="https://openrouter.ai/api/v1").cost_usd > 0
    assert priced(USAGE, MODEL, Runtime(), url="https://gateway.example/v1").cost_usd == 0.0075


def test_an_unknown_price_is_not_zero_and_a_reported_one_is_kept():
    assert priced(USAGE, "no-such-model", Runtime()) == USAGE
    assert priced(Usage(1, cost_usd=2), MODEL, Runtime()) == Usage(1, cost_usd=2)
