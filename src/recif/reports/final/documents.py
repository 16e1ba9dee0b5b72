"""The report's section on a document: what code checked in it, and what was not handed over."""

from __future__ import annotations

from collections.abc import Iterator

from recif.core.formats.text import code_span, listing, plain_markdown
from recif.core.translation import shown, tr, tr_count
from recif.reports.result import Result
from recif.reports.state import RunState


def checked_facts(state: RunState, result: Result) -> Iterator[str]:
    if not ((facts := result.facts) and (note := state.note_on_result("facts"))):
        return
    yield f"## {tr('Facts checked by code')}"
    yield tr(
        "Code recomputed {sums}, and found {quotations} and {figures} in the sources that they cite.",
        sums=tr_count("{n} sum", "{n} sums", facts.sums),
        quotations=tr_count("{n} quotation", "{n} quotations", facts.quotations),
        figures=tr_count("{n} figure", "{n} figures", facts.figures),
    )
    if facts.unclear:
        yield tr_count("It could not decide {n} other:", "It could not decide {n} others:", facts.unclear)
        yield "\n".join(f"- {plain_markdown(shown(text))}" for text in note.data["unclear"])
    if notes := [code_span(path) for path in state.working_notes]:
        yield tr("Not handed over, and kept in the run's `notes` folder: {files}.", files=listing(notes, 20))
