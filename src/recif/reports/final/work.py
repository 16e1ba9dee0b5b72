"""The report's sections on the work: its caveats, the change and the checks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from recif.core.brief import ROOT
from recif.core.events import SuiteSummary
from recif.core.formats.replies import account
from recif.core.formats.text import (
    code_span,
    listing,
    plain_markdown,
)
from recif.reports.markup import block_quote, prose, quoted, table
from recif.reports.proof import Caveat
from recif.reports.result import CheckResult, Result
from recif.reports.state import RunState

_ORIGINS = {"user": "you", "detected": "detected", "model": "a model"}


def read_first(result: Result) -> Iterator[str]:
    def credit(caveat: Caveat) -> str:
        of = f" of {caveat.agent}" if len(result.agents) > 1 else ""
        return "" if caveat.source == "tests" else f"**The {caveat.source}{of}:** "

    said = {caveat.text for caveat in result.caveats}
    lines = [credit(caveat) + prose(caveat.text) for caveat in result.caveats]
    if lines := lines + [prose(warning) for warning in result.warnings if warning not in said]:
        yield "## Read this first"
        yield "\n".join(f"- {line}" for line in lines)


def changes(state: RunState, stat: str, earlier: Sequence[RunState] = ()) -> Iterator[str]:
    if state.head == state.charter.base:
        yield "Nothing is on the branch."
        return
    yield "## What changed"
    for agent in (agent for run in (*earlier, state) for agent in run.root.walk()):
        if agent.merged and not agent.children:
            name = f"**{agent.path}**: " if agent.path != ROOT else ""
            yield name + plain_markdown(agent.merged.summary)
            said = account(agent.replies[-1]).partition("\n")[2] if agent.replies else ""
            yield block_quote(re.split(r"(?im)^#+ *caveats?\b", said)[0], 1500)
    yield quoted(stat)


def _result(outcome: str | None, tests: SuiteSummary | None) -> str:
    if not tests or tests.state != "complete":
        return (outcome or "not run") + (", results unknown" if tests else "")
    counts = {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in counts.items() if number) or "no tests"


def checks(result: Result) -> Iterator[str]:
    def after(check: CheckResult) -> str:
        exit_code = ", but the command failed" * bool(
            check.after == "failed" and check.tests and not check.tests.failed
        )
        on_branch = _result(check.after, check.tests) + exit_code + ", flaky" * check.flaky
        return "failed on the last attempt" if check.failed_attempt else on_branch

    rows = [
        (
            code_span(check.command) + (f" in {code_span(check.folder)}" if check.folder else ""),
            _ORIGINS[check.origin],
            _result(check.before, check.tests_before),
            after(check),
        )
        for check in result.checks
    ]
    if rows:
        yield "## Checks"
        yield table(("Check", "From", "Before", "After"), rows)
    if bare := [code_span(check.command) for check in result.checks if check.after and not check.tests]:
        yield f"Only the exit code is known of {listing(bare)}: no runner reported its tests."
