"""Stores each check's results by test, and keeps baselines from one run to the next."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from recif.core.brief import Check
from recif.core.config.schema import Config
from recif.core.events import CheckRan, SuiteSummary
from recif.core.formats.text import digest
from recif.core.results import SuiteReport
from recif.core.secrets.masking import Masker, masked
from recif.core.system.files import write_atomic
from recif.core.system.places import state_home
from recif.kernel.folder import RunFolder
from recif.workspace import copies
from recif.workspace.repository import Repository

_KEPT_FOR = 7 * 86400


@lru_cache(4)  # A file's name comes from its content, so it never changes.
def _load(file: Path) -> SuiteReport:
    return SuiteReport.loads(file.read_bytes())


class ResultStore:
    def __init__(self, folder: RunFolder, repository: Repository, config: Config, masker: Masker) -> None:
        self._repository = repository
        self._folder, self._config, self._masker = folder, config, masker
        self._baselines = state_home() / "baselines" / digest(folder.project, length=16)

    def save(self, report: SuiteReport) -> SuiteSummary | None:
        if report.state == "none":
            return None
        text = replace(report, load_errors=self._masker.data(report.load_errors)).dumps()
        text, counts = masked(text, self._masker.variables_in(text)), Counter(report.outcomes.values())
        self._folder.tests.mkdir(exist_ok=True)
        write_atomic(file := self._folder.tests / f"{digest(text, length=16)}.json", text, durable=True)
        failed = counts["failed"] + counts["error"] + len(report.load_errors)
        return SuiteSummary(
            state=report.state,
            passed=counts["passed"],
            failed=failed,
            skipped=counts["skipped"],
            file=file.name,
        )

    def load(self, ran: CheckRan) -> SuiteReport:
        try:
            return _load(self._folder.tests / ran.tests.file) if ran.tests else SuiteReport()
        except OSError:
            return SuiteReport("unknown", detail="The stored test results are missing.")

    def _baseline_file(self, check: Check, tree: str) -> Path:
        """Names it after all that is known to bear on a check beside the tree."""
        config = self._config
        sources = copies.find(self._repository, config.copy_in).values()
        copied = [(path, path.lstat().st_mtime) for path in sources]
        settings = config.model_dump(include={"setup", "junit", "check_env", "check_timeout", "cluster"})
        tools = [os.environ.get(name) for name in ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH")]
        name = digest(tree, check.folder, check.command, settings, copied, tools, length=16)
        return self._baselines / f"{name}.json"

    def keep_baseline(self, ran: CheckRan, tree: str) -> None:
        """Keeps a result for later runs, unless it is a failure that cannot be told test by test."""
        if ran.reused or ran.flaky or not (ran.passed or (ran.tests and ran.tests.passed)):
            return
        record = {"ran": self._masker.data(ran.model_dump(mode="json")), "report": self.load(ran).dumps()}
        with suppress(OSError):  # It is only a cache.
            self._baselines.mkdir(parents=True, exist_ok=True)
            for old in self._baselines.iterdir():
                if time.time() - old.stat().st_mtime > _KEPT_FOR:
                    old.unlink()
            write_atomic(self._baseline_file(ran.check, tree), json.dumps(record))

    def kept_baseline(self, check: Check, tree: str) -> CheckRan | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            file = self._baseline_file(check, tree)
            record = json.loads(file.read_bytes())
            report = SuiteReport.loads(record["report"])
            if time.time() - file.stat().st_mtime < _KEPT_FOR and report.state != "unknown":
                changed = {"check": check, "reused": True, "tests": self.save(report)}
                return CheckRan.model_validate(record["ran"]).model_copy(update=changed)
        return None
