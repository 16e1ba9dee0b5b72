"""Checks that what a ticket cites exists, and is about its claim. Only a curator can say that it is true."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from recif.core.formats.text import composed
from recif.core.prompts import clip
from recif.core.translation import stored
from recif.memory import citations
from recif.memory.citations import ADDRESS, LINE_NUMBERS, Files, NotThere, Place
from recif.memory.code import Code
from recif.memory.decay import pin
from recif.memory.records import Lines, Proposal
from recif.memory.words import identifiers, numbers, terms, words

JOURNAL = "journal"
JOURNAL_KINDS = ("decision", "lesson", "error", "outcome", "intent", "open-loop")
"""What happened in a run is for its journal to show. A fact needs more."""
_COMMAND = re.compile(r"(?i)^(?:check|commande?|cmd|ran|run|\$) ?[: ] ?")
_SOMEONE = re.compile(r"(?i)(?:^|[ '])(?:user|person(?:ne)?|maintainer|utilisateur|mainteneur)(?: |:|$)")
_PLACE_IN_CLAIM = re.compile(r"(?<=\w\.)[A-Za-z]\w*(?::L?|#L|,? lines? )\d+(?:-L?\d+)?")
_SETTING = re.compile(r"(?m)\b(\w+)[\"']? ?[=:] ?(?:[\"']([A-Za-z][\w-]{0,23})[\"']|((?i:true|false))\b)")


class Documents:
    """Files that never become part of the code: a run's sources, and a document that it delivered."""

    def __init__(self, readers: Mapping[str, Callable[[], str | None]] | None = None) -> None:
        self._readers = {composed(path): cache(read) for path, read in (readers or {}).items()}

    def paths(self) -> list[str]:
        return list(self._readers)

    def lines(self, path: str) -> list[str] | None:
        text = self._readers[path]() if path in self._readers else None
        return None if text is None else text.removesuffix("\n").split("\n")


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
    failures: Mapping[str, str] = field(default_factory=dict)
    """The output of each cited command that was tried and failed."""
    documents: Documents = field(default_factory=Documents)
    said: tuple[str, ...] = ()
    """What the journal shows that a person said to the run."""


@dataclass(frozen=True)
class EvidenceCheck:
    cited: str
    problem: str = ""
    """Why it is no evidence at all."""
    shown: str = ""
    """What was found there."""
    bears: bool = False
    lines: Lines | None = None
    excerpt: Callable[[int], str] | None = field(default=None, compare=False)

    def for_curator(self, room: int) -> str:
        """Shows what was found in about so many characters."""
        return self.problem or (self.excerpt(room) if self.excerpt else clip(self.shown, room))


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
    def is_reported(self) -> bool:
        """Whether it rests on a run's journal alone."""
        decisive = [finding for finding in self.found if finding.bears] or self.found
        return all(finding.cited == JOURNAL for finding in decisive)

    @property
    def kept(self) -> list[str]:
        """The citations that an entry keeps: those that were found, and addresses, which people can open."""
        return [each.cited for each in self.findings if not each.problem or ADDRESS.search(each.cited)]

    @property
    def problems(self) -> str:
        found = [
            stored("It cites {cited}, but {problem}.", cited=each.cited, problem=each.problem)
            for each in self.findings
            if each.problem
        ]
        return " ".join(found) or stored("It cites no evidence.")


def _shares(claim: str, shown: str, name: str = "") -> bool:
    claimed = terms(claim)
    shared = {term for term in claimed & terms(shown) if not term.isdigit()}
    if identifiers(claim) & set(words(shown)) or any(
        len(value) > 2 for value in numbers(claim) & numbers(shown)
    ):
        return True
    more = len(claimed & terms(name) - shared) + len(numbers(claim) & numbers(shown))
    return bool(shared) and (len(shared) + more > 1 or len(claimed) <= 4)


def _at(claim: str, place: Place, files: Files) -> EvidenceCheck:
    lines, (first, last) = files.lines(place.path) or [], place.span
    shown = "\n".join(lines[first - 1 : last])
    return EvidenceCheck(
        f"{place.path}:{first}" + (f"-{last}" if last > first else ""),
        shown=shown,
        bears=_shares(claim, shown, place.path),
        excerpt=lambda room: citations.excerpt(lines, place, claim, room),
    )


def _in_files(claim: str, cited: str, context: EvidenceContext) -> EvidenceCheck:
    code = context.code
    try:
        place = citations.find(claim, composed(cited), context.documents)
        if place and code.lines(cited.partition(":")[0]) in (None, context.documents.lines(place.path)):
            found = _at(claim, place, context.documents)
            return replace(found, cited=citations.by_page(place, context.documents) or found.cited)
        place = citations.find(claim, cited, code) or citations.find(
            claim, cited, code, code.files_with(*citations.symbol_in(cited))
        )
    except NotThere as problem:
        return EvidenceCheck(cited, str(problem))
    if place:
        return replace(_at(claim, place, code), lines=pin(code, place.path, *place.span, context.base))
    if ADDRESS.search(cited):
        return EvidenceCheck(cited, stored("Récif opens no address"))
    if _SOMEONE.search(cited):
        return EvidenceCheck(cited, stored("an agent cannot speak for a person"))
    return EvidenceCheck(cited, stored("there is no such file, commit or check in the accepted work"))


def command_of(cited: str) -> tuple[str, bool]:
    """Reads a citation as a command, and says whether it was marked as one."""
    command = _COMMAND.sub("", bare := cited.strip("` "))
    return command.strip("` "), command != bare


def _journal(proposal: Proposal, context: EvidenceContext) -> EvidenceCheck:
    if proposal.kind not in JOURNAL_KINDS:
        return EvidenceCheck(JOURNAL, stored("this kind of claim needs a file, a commit or a check"))
    if not context.journal:
        return EvidenceCheck(JOURNAL, stored("it comes from no run"))
    shared = terms(proposal.text) & terms(context.journal)
    return EvidenceCheck(JOURNAL, shown=context.journal, bears=len(shared) > 1)


def _find(proposal: Proposal, cited: str, context: EvidenceContext) -> EvidenceCheck:
    claim, bare = proposal.text, cited.strip("` ")
    if re.fullmatch(r"(?i)(?:the |run[ :]?)?journal(?:\.jsonl)?(?:[:# ].*)?|run(?::? ?\d{8}-.*)?", bare):
        return _journal(proposal, context)
    command, is_marked = command_of(bare)
    if command in context.checks:
        shown = f"$ {command}\n{context.checks[command]}"
        return EvidenceCheck(
            f"check: {command}", shown=shown, bears=command in claim or _shares(claim, shown)
        )
    if command in context.failures:  # That may be the very claim, which only a curator can tell.
        return EvidenceCheck(f"check: {command}", shown=f"$ {command}\n(failed)\n{context.failures[command]}")
    if is_marked:
        return EvidenceCheck(cited, stored("that command was not run"))
    if context.code.has_commit(commit := re.sub(r"(?i)^commit[: ] ?", "", bare).lower()):
        shown = (context.code.git("show", "--format=%B", "-U0", "--no-ext-diff", commit) or "")[:20_000]
        return EvidenceCheck(f"commit {commit[:12]}", shown=shown, bears=_shares(claim, shown))
    return _in_files(claim, bare, context)


def _other_figures(claim: str, found: list[EvidenceCheck]) -> bool:
    """`Port 9090` shares a word with `PORT = 8080`, and is not borne out by it, nor by being on line 9090."""
    seen = ""
    for finding in found:
        seen += f" {LINE_NUMBERS.sub('', finding.cited)} {finding.shown}"
    return not numbers(_PLACE_IN_CLAIM.sub("", claim)) <= numbers(seen)


def _other_value(claim: str, found: list[EvidenceCheck]) -> bool:
    """Whether it says what a setting is, and the cited lines set it to something else."""
    for name, word, flag in _SETTING.findall("\n".join(each.shown for each in found if each.lines)):
        if said := re.search(rf"(?i)\b{name}`? (?:is|=|defaults to|est|vaut) (.*)", claim):
            denied = re.match(r"(?i)not\b|never\b|no longer\b", said[1])
            if denied or not set(words(word or flag)) <= set(words(claim)):
                return True
    return False


def weigh(proposal: Proposal, context: EvidenceContext) -> Support:
    findings = [
        _find(proposal, cited, context) for cited in citations.rejoined(proposal.evidence, proposal.text)
    ]
    if not findings and (unprompted := _journal(proposal, context)).bears:
        findings = [unprompted]
    found, claim = Support(findings).found, proposal.text
    if proposal.kind not in JOURNAL_KINDS and (_other_figures(claim, found) or _other_value(claim, found)):
        findings = [replace(each, bears=False) for each in findings]
    return Support(findings)
