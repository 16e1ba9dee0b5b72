"""Shows what `recif doctor` found."""

from __future__ import annotations

from textwrap import indent
from typing import TYPE_CHECKING

from recif.cli.views.output import columns
from recif.core.formats.text import counted, dollars, duration

if TYPE_CHECKING:
    from recif.app.doctor import Diagnosis
    from recif.app.try_runtime import TriedSession

_MARKS = {True: "ok", False: "FAILED", None: "-"}


def runtimes(diagnosis: Diagnosis) -> str:
    rows = [
        (
            each.name,
            "found" if each.usable else "missing",
            each.version or "-",
            each.sandbox or "-",
            each.paid_by or "-",
        )
        for each in diagnosis.runtimes
    ]
    advice = [f"{each.name}: {' '.join(text.split())}" for each in diagnosis.runtimes for text in each.advice]
    table = columns([("Runtime", "State", "Version", "Sandbox", "Paid by"), *rows])
    return "\n\n".join(filter(None, [diagnosis.machine, table, "\n".join(advice)])) + "\n"


def _session(tried: TriedSession) -> str:
    cost = "cost unknown" if tried.cost_usd is None else dollars(tried.cost_usd)
    spent = [counted(tried.tokens, "token"), cost] if tried.tokens else []
    lines = [f"{tried.runtime} ({', '.join(filter(None, [tried.model, *spent, duration(tried.seconds)]))})"]
    for step in tried.steps:
        lines.append(
            f"  {_MARKS[step.passed]:6}  {step.name}" + (f": {step.detail}" if step.passed is None else "")
        )
        lines += [indent(step.detail, " " * 10)] if step.passed is False else []
    return "\n".join([*lines, *(f"  Warning: {warning}" for warning in tried.warnings)])


def verdict(diagnosis: Diagnosis) -> str:
    to_try = "" if diagnosis.tried else "recif doctor --try, to test your account, or "
    ready = f'Ready, with {diagnosis.runtime}. Next: {to_try}recif run "your goal"'
    ending = "\n".join(["Not ready.", *diagnosis.problems]) if diagnosis.problems else ready
    return "\n\n".join([*map(_session, diagnosis.tried), ending])
