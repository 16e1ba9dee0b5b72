import sys
from pathlib import Path

import pytest

from recif.app.memory.facade import Memory

CACHES = Path(sys.prefix) / "caches"


@pytest.fixture(autouse=True)
def compiled_rules(scrubbed_environment, monkeypatch):
    """The scanner would compile its rules again, for seconds, in every throw-away HOME."""
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(CACHES / "kingfisher"))


@pytest.fixture
def shop(project):
    """A project with something to cite."""
    project.commit({"app/config.py": "import os\n\nPORT = 8080\nTIMEOUT_SECONDS = 30\n"})
    return project


@pytest.fixture
def memory(shop):
    return Memory(shop.root)
