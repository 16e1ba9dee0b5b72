"""A backlog's result, and its summary in the order of what needs the person."""

from __future__ import annotations

from recif.core.config.schema import Limits
from recif.core.formats.text import code_span, one_line, plain_markdown
from recif.core.model import Record
from recif.core.translation import shown, term, tr
from recif.reports.outcome import caveat_text
from recif.reports.proof import Caveat, ProofResult
from recif.reports.result import EXIT_CODES, PullLink


class BacklogItem(Record):
    title: str
    status: str
    """That of its run. Before it has one: `pending`, or `blocked` if a ticket that it needs has failed."""
    run: str | None = None
    branch: str | None = None
    pr: PullLink | None = None
    pr_error: str | None = None
    needs: list[str] = []
    """The titles of the tickets that it is stacked on."""
    reason: str | None = None
    verified_by: str = "nothing"
    proof: ProofResult = ProofResult()
    caveats: list[Caveat] = []
    warnings: list[str] = []
    cost_usd: float | None = 0.0
    next: str | None = None
    """The command to give next."""


class BacklogResult(Record):
    backlog: str
    source: str
    status: str
    reason: str | None = None
    cost_usd: float | None = 0.0
    tokens: int = 0
    seconds: float = 0
    limits: Limits
    items: list[BacklogItem]
    """In the order given."""
    warnings: list[str] = []
    report: str = ""
    next: str | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 1) or int(any(item.pr_error for item in self.items))


def by_need(items: list[BacklogItem]) -> dict[str, list[BacklogItem]]:
    """Groups tickets under headings, with those that most need the person first."""

    def rank(item: BacklogItem) -> int:
        if item.status == "delivered":
            is_sure = item.proof.level == "proven" and not (item.caveats or item.warnings or item.pr_error)
            return 4 if is_sure else 3
        return {"waiting": 0, "failed": 1, "partial": 1}.get(item.status, 2)

    headings = [
        tr("Waiting"),
        tr("Not delivered"),
        tr("Not finished"),
        tr("Delivered: read before you merge"),
        tr("Delivered and proven"),
    ]
    groups = {heading: [item for item in items if rank(item) == at] for at, heading in enumerate(headings)}
    return {heading: group for heading, group in groups.items() if group}


def tally(result: BacklogResult) -> str:
    delivered = sum(item.status == "delivered" for item in result.items)
    if not result.items:
        return tr("There is no open ticket.")
    said = tr("Tickets delivered: {delivered} of {all}.", delivered=delivered, all=len(result.items))
    return " ".join(filter(None, [said, shown(result.reason or "")]))


def details(item: BacklogItem) -> list[str]:
    """Lists what a person should know of a ticket, beside its status."""
    levels = {"unproven": tr("No test shows that it does anything."), "weak": tr("Its proof is weak.")}
    lines = [
        shown(item.reason or "") if item.status != "delivered" else levels.get(item.proof.level),
        *(
            tr("Caveat: {text}", text=caveat_text(each))
            for each in item.caveats
            if each.text not in item.warnings
        ),
        *(tr("Warning: {text}", text=shown(warning)) for warning in item.warnings),
        item.pr_error and tr("No pull request: {error}", error=shown(item.pr_error)),
    ]
    return [one_line(line)[:400] for line in lines if line]


def markdown(result: BacklogResult) -> str:
    blocks = [f"# {plain_markdown(result.source)}", plain_markdown(tally(result))]
    blocks += [plain_markdown(shown(warning)) for warning in result.warnings]
    for heading, items in by_need(result.items).items():
        lines = []
        for item in items:
            place = f"<{item.pr.url}>" if item.pr else code_span(item.branch) if item.branch else ""
            lines.append(f"- **{plain_markdown(item.title)}** ({term(item.status)}) {place}".rstrip())
            lines += [f"  - {plain_markdown(line)}" for line in details(item)]
            lines += [f"  - {code_span(item.next)}"] if item.next else []
        blocks += [f"## {heading}", "\n".join(lines)]
    return "\n\n".join([*blocks, *([code_span(result.next)] if result.next else [])]) + "\n"
