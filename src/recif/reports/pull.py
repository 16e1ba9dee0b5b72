"""Writes what Récif says on a forge: a pull request's text, and its replies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from recif.core.brief import Remark
from recif.core.formats.mentions import without_mentions
from recif.core.formats.replies import account
from recif.core.formats.text import code_span, headline, listing, plain_markdown
from recif.core.secrets.leaks import without_leaks
from recif.core.secrets.masking import Masker
from recif.core.translation import shown, term, tr
from recif.reports.final.report import findings, title_of
from recif.reports.final.work import read_first
from recif.reports.markup import block_quote, prose, quoted
from recif.reports.outcome import outcome
from recif.reports.proof import proof_line
from recif.reports.result import result_of
from recif.reports.state import Cost, RunState

_MARK = "<!-- recif:"
_BEGIN, _END = f"{_MARK}begin -->", f"{_MARK}end -->"
_LONGEST = 50_000
"""GitHub takes 65,536 characters, and a person may want to add some."""


def mark(name: str) -> str:
    """Makes the invisible start of a comment, by which Récif knows that it has posted it."""
    return f"{_MARK}{name} -->"


def is_ours(comment: str) -> bool:
    return comment.startswith(_MARK)


def issue_of(body: str) -> int:
    """Reads which issue a pull request of Récif's is for. 0 if none."""
    found = re.search(rf"{_BEGIN}\s+(?:Closes|Refs) #(\d+)", body)
    return int(found[1]) if found else 0


def _public(blocks: Iterable[str]) -> str:
    """Joins whole blocks while they fit, with no secret, home folder, mention or mark of ours left."""
    text = ""
    for block in filter(None, blocks):
        if len(text) + len(block) > _LONGEST:
            text += tr("The rest is too long for this page. `recif report` prints it.")
            break
        text += f"{block}\n\n"
    return without_mentions(without_leaks(Masker().text(text.strip()))).replace(_MARK, "<!-- ")


def title(state: RunState) -> str:
    return _public([title_of(state.charter)]) or state.charter.branch


def description(runs: Sequence[RunState], stat: str, cost: Cost) -> str:
    """Describes a branch by the last of the runs that added to it."""
    *earlier, state = runs
    result, issue = result_of(state, ""), state.charter.issue
    link = f"{'Closes' if result.status == 'delivered' else 'Refs'} #{issue}\n\n" if issue else ""
    credit = tr("Made by Récif in run {run}. Cost: {cost}.", run=f"`{runs[0].charter.run}`", cost=shown(cost))
    blocks = findings(state, result, stat, earlier, with_goal=not issue)
    return f"{_BEGIN}\n{link}{_public([*blocks, credit])}\n\n{_END}"


def with_description(body: str, new: str) -> str:
    """Replaces Récif's part of a pull request's text, and keeps what people wrote around it."""
    return re.sub(rf"(?s){_BEGIN}.*{_END}", lambda _: new, body)


def _remark(remark: Remark) -> str:
    who = tr("Comment by {author}", author=plain_markdown(remark.author))
    place = f"{remark.path}:{remark.line}" if remark.line else remark.path
    name = f"{who}, {code_span(place)}" if remark.path else who
    return tr("{name}: {text}", name=name, text=plain_markdown(headline(remark.text, 120)))


def reply(state: RunState, failed: Sequence[str], pushed: str) -> str:
    """Says what a round did and did not do. `pushed` is the new commit, if there is one."""
    result, start, remarks = result_of(state, ""), state.charter.head_start, state.charter.remarks
    causes = [
        *map(_remark, remarks),
        *(tr("Failed check {name}", name=code_span(name)) for name in failed),
    ]
    if start and start.conflicts:
        causes.append(tr("Conflict in {files}", files=shown(listing([*map(code_span, start.conflicts)]))))
    if result.status != "delivered":
        verdict = tr("**Not done, and nothing was pushed.**")
        said = [quoted(shown(result.reason or term(result.status)), 3000)]
    else:
        verdict = tr("**Pushed {commit}.**", commit=pushed[:12]) if pushed else tr("**Nothing was changed.**")
        words = account(state.root.replies[-1]) if state.root.replies else ""
        said = [
            block_quote(re.split(r"(?im)^#+ *caveats?\b", words)[0], 3000),
            f"{prose(outcome(result))} {prose(proof_line(state))}",
            tr("Only the forge can tell whether its checks now pass.") if failed and pushed else "",
            *read_first(result),
        ]
    asked = "\n".join(f"- {cause}" for cause in causes)
    return f"{mark(state.charter.run)}\n{_public([f'{verdict} ' + tr('This round was for:'), asked, *said])}"


def call_for_help(name: str, reason: str, command: str) -> str:
    blocks = [
        tr("**This needs a person.**"),
        prose(shown(reason)),
        tr("To go on: {command}", command=code_span(command)),
    ]
    return f"{mark(name)}\n{_public(blocks)}"
