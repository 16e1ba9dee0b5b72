"""Checks that what a ticket cites exists, and bears on its claim."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from recif.memory.code import Code
from recif.memory.decay import pin
from recif.memory.records import Lines, Proposal, Trust
from recif.memory.words import identifiers, numbers, terms, words

JOURNAL = "journal"
JOURNAL_KINDS = ("decision", "lesson", "error", "outcome", "intent", "open-loop")
"""What happened in a run is for its journal to show. A fact needs more."""
_LONGEST_STRETCH = 200
_PLACE = re.compile(
    r"(?:file: ?)?(.+?)(?:(?::L?|#L|,? lines? )(\d{1,9})(?:(?:[-\u2013]|\.\.)L?(\d{1,9}))?(?:[: ].*)?)?"
)
_LINE_NUMBERS = r"(?::L?|#L|,? lines? )\d+(?:-L?\d+)?"
_LINK = re.compile(r"\[?`?(.+?)`?\]\(([^)]+)\)?")
_SETTING = re.compile(r"(?m)\b(\w+)[\"']? ?[=:] ?(?:[\"']([A-Za-z][\w-]{0,23})[\"']|((?i:true|false))\b)")


@dataclass(frozen=True)
class EvidenceContext:
    """What a ticket is checked against."""

    code: Code
    base: Code | None = None
    """The code that the run started from."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """The output of each check that ran, by command."""
    journal: str = ""
    """What happened to the agent: its goal, its change, and why work was sent back."""
    prompt: str = ""
    rejected: bool = False


@dataclass(frozen=True)
class EvidenceCheck:
    cited: str
    problem: str = ""
    """Why it is no evidence at all."""
    shown: str = ""
    """What was found there."""
    bears: bool = False
    lines: Lines | None = None


@dataclass(frozen=True)
class Support:
    findings: list[EvidenceCheck]

    @property
    def found(self) -> list[EvidenceCheck]:
        return [finding for finding in self.findings if not finding.problem]

    @property
    def clear(self) -> bool:
        return any(finding.bears for finding in self.found)

    @property
    def lines(self) -> list[Lines]:
        return [finding.lines for finding in self.found if finding.lines]

    @property
    def trust(self) -> Trust:
        """The trust label of a claim that was accepted on this evidence."""
        decisive = [finding for finding in self.found if finding.bears] or self.found
        return "reported" if all(finding.cited == JOURNAL for finding in decisive) else "verified"

    @property
    def problems(self) -> str:
        found = [f"{finding.cited}: {finding.problem}." for finding in self.findings if finding.problem]
        return " ".join(found) or "It cites no evidence."


def _shares(claim: str, shown: str, name: str = "") -> bool:
    claimed = terms(claim)
    shared = {term for term in claimed & terms(shown) if not term.isdigit()}
    if identifiers(claim) & set(words(shown)) or any(
        len(value) > 2 for value in numbers(claim) & numbers(shown)
    ):
        return True
    more = len(claimed & terms(name) - shared) + len(numbers(claim) & numbers(shown))
    return bool(shared) and (len(shared) + more > 1 or len(claimed) <= 4)


def _lines(claim: str, cited: str, context: EvidenceContext) -> EvidenceCheck:
    if link := _LINK.fullmatch(cited):
        cited = link[1] if re.search(_LINE_NUMBERS, link[1]) and "#L" not in link[2] else link[2]
    place = _PLACE.fullmatch(cited)
    path = place[1].strip("`").replace("\\", "/").removeprefix("./") if place else ""
    if not place or (lines := context.code.lines(path)) is None:
        return EvidenceCheck(cited, "there is no such file, commit or check in the accepted work")
    if place[2]:
        first, last = int(place[2]), int(place[3] or place[2])
    else:  # The line that has most to do with the claim stands for the file.
        claimed = terms(claim)
        first = last = 1 + max(range(len(lines)), key=lambda at: len(claimed & terms(lines[at][:500])))
    shown = "\n".join(lines[first - 1 : last])
    if not 1 <= first <= last <= len(lines) or not shown.strip():
        return EvidenceCheck(cited, "those lines are empty or do not exist")
    if last - first >= _LONGEST_STRETCH:
        return EvidenceCheck(cited, f"more than {_LONGEST_STRETCH} lines are too many to check")
    pinned = pin(context.code, path, first, last, context.base)
    return EvidenceCheck(str(pinned), shown=shown, bears=_shares(claim, shown, path), lines=pinned)


def _journal(proposal: Proposal, context: EvidenceContext) -> EvidenceCheck:
    if proposal.kind not in JOURNAL_KINDS:
        return EvidenceCheck(JOURNAL, f"a {proposal.kind} needs code, a commit or a check")
    if not context.journal:
        return EvidenceCheck(JOURNAL, "it comes from no run")
    shared = terms(proposal.text) & terms(context.journal)
    return EvidenceCheck(JOURNAL, shown=context.journal, bears=len(shared) > 1)


def _find(proposal: Proposal, cited: str, context: EvidenceContext) -> EvidenceCheck:
    claim, bare = proposal.text, cited.strip("` ")
    if re.fullmatch(r"(?i)(?:the |run[ :]?)?journal(?:\.jsonl)?(?:[:# ].*)?|run(?::.*)?", bare):
        return _journal(proposal, context)
    if re.match(r"https?://", bare):
        return EvidenceCheck(cited, "an address cannot be checked")
    command = re.sub(r"(?i)^(?:check|command|cmd|\$)[: ] ?", "", bare).strip("` ")
    if command in context.checks:
        shown = f"$ {command}\n{context.checks[command]}"
        return EvidenceCheck(
            f"check: {command}", shown=shown, bears=command in claim or _shares(claim, shown)
        )
    if context.code.has_commit(commit := re.sub(r"(?i)^commit[: ] ?", "", bare).lower()):
        shown = (context.code.git("show", "--format=%B", "-U0", "--no-ext-diff", commit) or "")[:20_000]
        return EvidenceCheck(f"commit {commit[:12]}", shown=shown, bears=_shares(claim, shown))
    return _lines(claim, bare, context)


def _other_figures(claim: str, found: list[EvidenceCheck]) -> bool:
    """`Port 9090` shares a word with `PORT = 8080`, and is not borne out by it, nor by being on line 9090."""
    seen = ""
    for finding in found:
        seen += f" {finding.lines.path if finding.lines else finding.cited} {finding.shown}"
        if finding.lines:
            claim = re.sub(re.escape(finding.lines.path) + _LINE_NUMBERS, "", claim)
    return not numbers(claim) <= numbers(seen)


def _other_value(claim: str, found: list[EvidenceCheck]) -> bool:
    """Whether it says what a setting is, and the cited lines set it to something else."""
    for name, word, flag in _SETTING.findall("\n".join(each.shown for each in found if each.lines)):
        if said := re.search(rf"(?i)\b{name}`? (?:is|=|defaults to|est|vaut) (.*)", claim):
            denied = re.match(r"(?i)not\b|never\b|no longer\b", said[1])
            if denied or not set(words(word or flag)) <= set(words(claim)):
                return True
    return False


def weigh(proposal: Proposal, context: EvidenceContext) -> Support:
    findings = [_find(proposal, cited, context) for cited in proposal.evidence]
    if not findings and (unprompted := _journal(proposal, context)).bears:
        findings = [unprompted]
    found, claim = Support(findings).found, proposal.text
    if proposal.kind not in JOURNAL_KINDS and (_other_figures(claim, found) or _other_value(claim, found)):
        findings = [
            EvidenceCheck(each.cited, each.problem, each.shown, False, each.lines) for each in findings
        ]
    return Support(findings)
