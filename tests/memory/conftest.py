import sys
from pathlib import Path

import pytest

CACHES = Path(sys.prefix) / "caches"


@pytest.fixture(autouse=True)
def compiled_rules(scrubbed_environment, monkeypatch):
    """The scanner would compile its rules again, for seconds, in every throw-away HOME."""
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(CACHES / "kingfisher"))
