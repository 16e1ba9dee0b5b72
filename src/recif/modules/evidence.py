"""Checks by code what a document states: its sums, its quotations, its cited figures and its links."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from recif.core.events import Judged, Noted, SessionStarted
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.documents.diff import content
from recif.documents.finding import Finding
from recif.documents.form import NoText, Unreadable
from recif.documents.reading import has_text_form, is_packed, is_prose, text_of
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work
from recif.modules.reading import Delivery, delivery_of

_MOST_LISTED = 30


def _in_file(path: str, finding: Finding) -> Finding:
    return replace(finding, text=stored("In the file {path}: {finding}", path=path, finding=finding.text))


def _findings(agent: Agent, work: Work, delivery: Delivery) -> Iterator[Finding]:
    from recif.documents.facts import check_document
    from recif.documents.library import library_at

    run = agent.run
    own = {change.path for change in run.repository.changes(run.charter.origin, work.commit)}
    library = library_at(run.repository.git, work.commit, run.charter, run.context, own)
    for path in delivery.files:
        if not (is_prose(path) or (has_text_form(path) if run.charter.out else is_packed(path))):
            continue
        try:
            text = text_of(path, content(run.repository.git, work.commit, path) or b"")
        except Unreadable as error:
            if run.charter.out and not isinstance(error, NoText):
                yield _in_file(path, Finding("link", "fails", error.problem.rstrip(".")))
            continue
        yield from (_in_file(path, each) for each in check_document(path, text, library))


def _texts(findings: list[Finding], status: str) -> list[str]:
    return list(dict.fromkeys(each.text for each in findings if each.status == status))[:_MOST_LISTED]


class Evidence(Module):
    """Checks a document's sums, quotations, cited figures and links."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        run = agent.run
        if not (run.charter.out or run.config.rubric):
            return None
        # A resumed run keeps to what was decided, even by a version with other rules.
        for earlier in run.events(Judged, agent.path):
            if (earlier.judge, earlier.commit) == ("evidence", work.commit):
                return agent.verdict("evidence", work.commit, False, earlier.feedback)
        sessions = run.events(SessionStarted, agent.path)
        was_reviewed = any((each.step, each.commit) == ("review", work.commit) for each in sessions)
        delivery = await in_thread(delivery_of, agent, work)
        findings = await in_thread(lambda: list(_findings(agent, work, delivery)))
        if (faults := _texts(findings, "fails")) and not was_reviewed:
            kinds = {each.kind for each in findings if each.status == "fails"}
            return agent.verdict(
                "evidence", work.commit, False, render("facts/failed", faults=faults, kinds=kinds)
            )
        if findings or run.charter.out:
            held = Counter(each.kind for each in findings if each.status == "holds")
            unclear = sum(each.status != "holds" for each in findings)
            agent.note(
                "facts",
                stored(
                    "Facts checked by code: {held}. Left open: {unclear}.", held=held.total(), unclear=unclear
                ),
                commit=work.commit,
                counts={
                    "sums": held["sum"],
                    "quotations": held["quotation"],
                    "figures": held["figure"],
                    "unclear": unclear,
                },
                unclear=_texts(findings, "unclear"),
                working_notes=delivery.notes,
            )
        return None

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if request.step == "review":
            notes = [each for each in agent.run.events(Noted, agent.path) if each.kind == "facts"]
            for note in [each for each in notes if each.data["commit"] == request.commit][-1:]:
                request.sections.append(render("facts/review", **note.data))
