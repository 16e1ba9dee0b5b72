"""Turns a forge's issues into goals."""

from __future__ import annotations

from recif.app.pulls.remote import Remote
from recif.core.errors import InputError, suggestion
from recif.core.formats.text import headline
from recif.core.prompts import render
from recif.forges.base import Issue
from recif.reports.pull import is_ours, issue_of

WHO_MAY_STEER = "If they may steer agents, add them to `writers` under [forge]."


def goal_of(remote: Remote, issue: Issue, more: str = "") -> str:
    """Quotes an issue, with the comments of those who may write to the repository."""
    comments = [each for each in remote.forge.comments(issue.number) if not is_ours(each.text)]
    writers = {author for author in {each.author for each in comments} if remote.may_steer(author)}
    heard = [each for each in comments if each.author in writers]
    return render("issue", issue=issue, title=headline(issue.title, 250), comments=heard, more=more)


def named(remote: Remote, number: int) -> Issue:
    """Reads an issue that a person has named, whoever wrote it."""
    issue = remote.forge.issue(number)
    if issue.is_pull:
        raise InputError(f"{issue.url} is a pull request.", "Give the number of an issue.")
    if not issue.is_open:
        raise InputError(f"{issue.url} is closed.", "Reopen it, or give the number of another.")
    return issue


def labelled(remote: Remote, label: str, begun: set[int]) -> tuple[list[Issue], list[str]]:
    """Lists the open issues with a label that agents may take, and says why each other one is left out.

    `begun` are those that the caller has a run for already.
    """
    forge, taken, notices = remote.forge, [], []
    if not (issues := forge.issues(label)) and label.casefold() not in map(
        str.casefold, known := forge.labels()
    ):
        fix = suggestion(label, known) if known else "Create it there, and put it on some issues."
        raise InputError(f"{forge.name} has no label '{label}'.", fix)
    proposed = {issue_of(pull.body): pull for pull in forge.open_pulls()} if issues else {}
    rights = {author: remote.may_steer(author) for author in {issue.author for issue in issues}}
    for issue in issues:
        left_out = f"Issue {issue.number} is left out:"
        if rights[issue.author] is None:
            notices.append(f"{left_out} the forge does not say if {issue.author} may write. {WHO_MAY_STEER}")
        elif not rights[issue.author]:
            notices.append(
                f"{left_out} {issue.author} may not write here. Read it: recif run --issue {issue.number}"
            )
        elif issue.number in proposed and issue.number not in begun:
            notices.append(f"{left_out} it has a pull request, {proposed[issue.number].url}")
        else:
            taken.append(issue)
    return taken, notices
