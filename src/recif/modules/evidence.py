"""The part of a rubric that code can judge: cited files exist, and written-out sums add up."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from recif.core.events import Judged
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Work

_NUMBER = r"[$€£]?(?:\d{1,3}(?:,\d{3})+|\d{1,15})(?:\.\d+)?%?"
_OPERATORS = "+*/\u00d7\u00f7\u2212\\-"
# Only a sum that stands by itself: beside a bracket or another number, it may be part of a larger one.
_SUM = re.compile(
    r"(?m)(?:^|[:|]|[a-z]{2} (?:is|are|gives|so)) *"
    rf"({_NUMBER}(?: [{_OPERATORS}] {_NUMBER}){{1,20}}) = ({_NUMBER})"
    rf"(?![\d%]|[.,]\d| [\d{_OPERATORS}=])"
)
_LINK = re.compile(r"\]\((?!\w+:|#|/)([^)#\s]{1,300})")
_SCALES = (1, 100, 1e3, 1e6, 1e9)  # A result may be followed by a word such as "percent" or "million".


def _value(number: str) -> float:
    return float(re.sub(r"[^\d.]", "", number)) / (100 if number.endswith("%") else 1)


def _compute(expression: str) -> float:
    first, *rest = expression.split()
    terms = [_value(first)]
    for operator, number in zip(rest[::2], map(_value, rest[1::2]), strict=True):
        if operator in "*\u00d7":
            terms[-1] *= number
        elif operator in "/\u00f7":
            terms[-1] = terms[-1] / number if number else math.nan
        else:
            terms.append(number if operator == "+" else -number)
    return sum(terms)


def wrong_sums(text: str) -> Iterator[str]:
    for expression, stated in _SUM.findall(text):
        if re.search(r"[-+\u2212] \S+%", expression) and not stated.endswith("%"):
            continue  # "100 + 20%" means 120 to many people.
        true, decimals = _compute(expression), len(stated.rstrip("%").partition(".")[2])
        rounding = 0.5 * 10**-decimals / (100 if stated.endswith("%") else 1)
        readings = [reading for scale in _SCALES for reading in (true / scale, true * scale)]
        if not any(
            math.isclose(reading, _value(stated), rel_tol=0.005, abs_tol=rounding) for reading in readings
        ):
            yield f"{expression} is {true:.10g}, not {stated}"


def _faults(agent: Agent, work: Work) -> list[str]:
    repository, faults = agent.run.repository, []
    files = [*repository.files(work.commit), *agent.run.charter.context]
    for change in repository.changes(work.base, work.commit):
        if change.status != "D" and change.path.lower().endswith((".md", ".txt")):
            text = re.sub(r"(?ms)^```.*?^```", "", repository.text(work.commit, change.path) or "")
            faults += [f"- {change.path}: {fault}." for fault in wrong_sums(text)]
            for link in _LINK.findall(text):
                cited = re.sub(r"^(\.\./)+|:[\d-]+$", "", posixpath.normpath(unquote(link)))
                if not any(f"/{cited}/" in f"/{file}/" for file in files):
                    faults.append(f"- {change.path}: it cites {link}, and there is no such file.")
    return faults


class Evidence(Module):
    """Recomputes a document's sums and looks up the files that it cites."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if faults := await in_thread(_faults, agent, work):
            feedback = "\n".join(["Some figures or sources do not hold.", *faults[:30]])
            return agent.verdict("evidence", work.commit, False, feedback)
        return None
