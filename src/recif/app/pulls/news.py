"""Finds what a pull request asks of its agents since the last look."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from recif.app.pulls.issues import WHO_MAY_STEER
from recif.app.pulls.record import PullState, Round
from recif.app.pulls.remote import Remote
from recif.core.brief import Remark
from recif.core.formats.text import strip_controls
from recif.core.prompts import render
from recif.core.secrets.masking import Masker
from recif.forges.base import FailedCheck, Pull
from recif.forges.errors import ForgeError
from recif.kernel.folder import new_run_id
from recif.reports.pull import is_ours

_MOST_LOGS = 5
_AFTER_THE_ERROR = 500
_TIME = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ")


@dataclass
class News:
    activity: str
    ids: list[str] = field(default_factory=list)
    """What the round is for."""
    ignored: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    round: Round | None = None


def _failing_part(log: str) -> str:
    """Cuts a job's log soon after its last error, since its clean-up follows."""
    log = _TIME.sub("", strip_controls(log))
    at = log.rfind("##[error]")
    return log[: at + _AFTER_THE_ERROR if at >= 0 else None][-6000:]


def _remarks(remote: Remote, pull: Pull, handled: set[str], news: News) -> list[Remark]:
    said = [*remote.forge.comments(pull.number), *remote.forge.review_comments(pull.number)]
    said = [each for each in said if each.id not in handled and each.text.strip() and not is_ours(each.text)]
    rights, remarks = {author: remote.may_steer(author) for author in {each.author for each in said}}, []
    for each in said:
        if rights[each.author]:
            news.ids.append(each.id)
            words = Masker().text(each.text)
            remarks.append(
                Remark(author=each.author, text=words, path=each.path, line=each.line, url=each.url)
            )
        elif rights[each.author] is None:
            news.activity = ""  # So that it is read again.
            news.notices.append(f"The forge does not say if {each.author} may write. {WHO_MAY_STEER}")
        else:
            news.ignored.append(each.id)
            news.notices.append(f"Ignored a comment by {each.author}, who may not write to the repository.")
    return remarks


def _feedback(remote: Remote, failed: list[FailedCheck], commit: str) -> str:
    logs = [_failing_part(remote.forge.log(check, commit)) for check in failed[:_MOST_LOGS]]
    failures = zip(failed, [*logs, *[""] * len(failed)], strict=False)
    return Masker().text(render("failed_ci", failures=list(failures))) if failed else ""


def look(remote: Remote, pull: Pull, known: PullState) -> News:
    """Reads only what may have changed: while nothing has, that is the checks of one commit."""
    assert known.link
    news, handled = News(pull.activity), set(known.handled)
    is_quiet = pull.activity and pull.activity == known.activity
    remarks = [] if is_quiet else _remarks(remote, pull, handled, news)
    failed = [
        each for each in remote.forge.failed_checks(pull.head) if f"{pull.head} {each.name}" not in handled
    ]
    if not (remarks or failed) and pull.position == known.position:
        return news
    tip, base = remote.fetch(remote.push_to, known.link.branch), remote.fetch(remote.base_at, pull.base)
    if not (tip and base):
        raise ForgeError(f"A branch of {pull.url} is gone.", "Restore it, or close the pull request.")
    failed = failed if tip == pull.head else []  # The forge has yet to notice the latest push.
    news.ids += [f"{tip} {each.name}" for each in failed]
    conflicts = bool(remote.project.repository.merge(tip, base).conflicts)
    if conflicts and f"{tip} {base}" not in handled:
        news.ids.append(f"{tip} {base}")
    if news.ids:
        names, feedback = [each.name for each in failed], _feedback(remote, failed, tip)
        news.round = Round(
            run=new_run_id(), remarks=remarks, failed=names, feedback=feedback, merge=conflicts, tip=tip
        )
    return news
