import subprocess
import sys

import pytest

from recif.core.session import Runtime
from recif.runtimes.api.adapter import ApiAdapter
from recif.runtimes.api.endpoint import Endpoint, resolve

URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [
        (Runtime(model="anthropic:x"), Endpoint("anthropic", "x", "", "ANTHROPIC_API_KEY")),
        (Runtime(model="gemini-9"), Endpoint("google", "gemini-9", "", "GOOGLE_API_KEY")),
        (Runtime(model="gpt-9", api_key_env="MINE"), Endpoint("openai", "gpt-9", "", "MINE")),
        (Runtime(model="openai:qwen", base_url=URL), Endpoint("compatible", "qwen", URL, "OPENAI_API_KEY")),
        (Runtime(model="qwen3:8b", base_url=URL), Endpoint("compatible", "qwen3:8b", URL, "")),
        (Runtime(model="gpt-9", base_url=URL), Endpoint("compatible", "gpt-9", URL, "")),
    ],
)
def test_a_key_goes_only_where_it_was_meant_to(monkeypatch, runtime, expected):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "MINE"):
        monkeypatch.setenv(name, "dummy")
    assert resolve(runtime) == expected


def test_judging_gets_a_stronger_model_than_building(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    design, review, build, explore = (
        resolve(Runtime(), p).model for p in ("design", "review", "build", "explore")
    )
    assert design == review != build == explore


@pytest.mark.parametrize(
    ("runtime", "fix"),
    [
        (Runtime(), "Export ANTHROPIC_API_KEY"),
        (Runtime(model="google:x"), "GEMINI_API_KEY is not set"),
        (Runtime(model="mystery"), "anthropic:NAME"),
        (Runtime(base_url=URL), "Add model"),
        (Runtime(model="x", base_url="localhost:1"), "http://"),
        (Runtime(model="x", base_url=URL, api_key_env="MINE"), "MINE is not set"),
    ],
)
def test_what_is_missing_comes_with_its_fix(runtime, fix):
    assert fix in ApiAdapter.missing(runtime)


def test_the_adapter_leaves_the_heavy_imports_to_the_agent():
    script = "import sys, recif.runtimes.api.adapter; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "pydantic_ai", "genai_prices"} & set(modules)
