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
from recif.core.translation import shown, tr, tr_count
from recif.reports.markup import block_quote, heading, prose, quoted, table
from recif.reports.outcome import caveat_text
from recif.reports.proof import Caveat
from recif.reports.result import CheckResult, Result
from recif.reports.state import RunState


def read_first(result: Result) -> Iterator[str]:
    def credit(caveat: Caveat) -> str:
        who = {"author": tr("The author"), "reviewer": tr("The reviewer")}.get(caveat.source)
        if who and len(result.agents) > 1:
            return tr("**{who} of {agent}:**", who=who, agent=caveat.agent) + " "
        return tr("**{who}:**", who=who) + " " if who else ""

    said = {caveat.text for caveat in result.caveats}
    lines = [credit(caveat) + prose(caveat_text(caveat)) for caveat in result.caveats]
    if lines := lines + [prose(shown(warning)) for warning in result.warnings if warning not in said]:
        yield heading(tr("Read this first"))
        yield "\n".join(f"- {line}" for line in lines)


def changes(state: RunState, stat: str, earlier: Sequence[RunState] = ()) -> Iterator[str]:
    if state.head == state.charter.base:
        yield tr("Nothing is on the branch.")
        return
    yield heading(tr("What changed"))
    for agent in (agent for run in (*earlier, state) for agent in run.root.walk()):
        if agent.merged and not agent.children:
            summary = plain_markdown(agent.merged.summary)
            yield (
                summary
                if agent.path == ROOT
                else tr("{name}: {text}", name=f"**{agent.path}**", text=summary)
            )
            said = account(agent.replies[-1]).partition("\n")[2] if agent.replies else ""
            yield block_quote(re.split(r"(?im)^#+ *caveats?\b", said)[0], 1500)
    yield quoted(stat)


def _result(outcome: str | None, tests: SuiteSummary | None) -> str:
    if not tests or tests.state != "complete":
        said = {"passed": tr("passed"), "failed": tr("failed")}.get(outcome or "", tr("not run"))
        return tr("{result}, results unknown", result=said) if tests else said
    counts = [
        tests.passed and tr_count("{n} passed", "{n} passed", tests.passed),
        tests.failed and tr_count("{n} failed", "{n} failed", tests.failed),
        tests.skipped and tr_count("{n} skipped", "{n} skipped", tests.skipped),
    ]
    return ", ".join(each for each in counts if each) or tr("no tests")


def _after(check: CheckResult) -> str:
    if check.failed_attempt:
        return tr("failed on the last attempt")
    said = [_result(check.after, check.tests)]
    if check.after == "failed" and check.tests and not check.tests.failed:
        said.append(tr("but the command failed"))
    return ", ".join([*said, tr("flaky")] if check.flaky else said)


def checks(result: Result) -> Iterator[str]:
    def name(check: CheckResult) -> str:
        command = code_span(check.command)
        return (
            tr("{check} in {folder}", check=command, folder=code_span(check.folder))
            if check.folder
            else command
        )

    origins = {"user": tr("you"), "detected": tr("detected"), "model": tr("a model")}
    rows = [
        (name(check), origins[check.origin], _result(check.before, check.tests_before), _after(check))
        for check in result.checks
    ]
    if rows:
        yield heading(tr("Checks"))
        yield table((tr("Check"), tr("From"), tr("Before"), tr("After")), rows)
    if bare := [code_span(check.command) for check in result.checks if check.after and not check.tests]:
        yield tr(
            "Only the exit code is known of {checks}: no runner reported its tests.",
            checks=shown(listing(bare)),
        )
