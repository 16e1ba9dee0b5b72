"""Shows a run's whole change, and does what the person decides: follow up, update, apply or publish."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from recif.app.modules import registry
from recif.app.pulls.commands import open_pull
from recif.app.run import results, rounds
from recif.app.run.driver import RunObserver
from recif.app.run.learned import has_learned
from recif.app.run.update import round_for
from recif.core.brief import Remark
from recif.core.errors import InputError, RecifError
from recif.core.events import PERSON
from recif.core.formats.text import counted
from recif.reports.proof import proof_of
from recif.reports.result import check_results
from recif.web import documents
from recif.web.branches import Branch, Branches
from recif.web.dashboard import Dashboard
from recif.web.decisions import Application, Comment, FollowUp, Outcome, Publication, Seen, SettingAside
from recif.web.diffs import Diffs
from recif.web.encoding import Json


class Review:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard, self._project = dashboard, dashboard.project
        self.branches, self.diffs = Branches(dashboard), Diffs(dashboard.project.repository)
        self._turn = threading.Lock()

    def run(self, run: str) -> Json:
        """Gives what the run's page shows. Once the work is applied, no command is suggested."""
        with self._dashboard.watching(run) as watch:
            shown = documents.run(watch)
        applied = not (shown["live"] or shown["resumable"]) and self._is_applied(shown["run"])
        return shown | {"applied": applied, "next": [] if applied else shown["next"]}

    def report(self, run: str) -> Json:
        applied = self._is_applied(run)
        with self._dashboard.watching(run) as watch:
            return documents.report(watch, self._project.repository, applied)

    def change(self, run: str) -> Json:
        branch = self.branches.of(run)
        result, (old, new) = branch.result, branch.span
        with self._dashboard.watching(result.folder.run) as watch:
            state = watch.state
            checks, shown_by = check_results(state), proof_of(state).shown_by
        return {
            **branch.row,
            "checks": checks,
            "shown_by": shown_by,
            "old": old,
            "new": new,
            "seen": branch.seen,
            "settled": not branch.unfinished,
            "branch": result.charter.branch,
            "my_branch": branch.my_branch,
            "has_earlier_part": old != result.charter.origin,
            "has_remote": self._project.has_checkout and bool(self._project.repository.git("remote")),
            "brings_memory": has_learned(self._project),
            "out": result.charter.out,
            "limits": str(result.charter.config.limits),
        }

    @contextmanager
    def _deciding(self, run: str, decision: Seen) -> Iterator[Branch]:
        with self._turn:
            branch = self.branches.of(run)
            decision.refuse_unless(branch.seen, "The change, or the branch that you are on, has moved")
            if busy := branch.unfinished:
                problem = f"Run {busy.folder.run} is {busy.status} on this branch, so nothing was done."
                raise InputError(problem, "Let it finish, or cancel it.")
            yield branch

    def apply(self, run: str, wanted: Application) -> Outcome:
        with self._deciding(run, wanted) as branch:
            how = {"squash": wanted.squash, "partial": wanted.partial}
            done = asyncio.run(results.apply(branch.result.folder.run, project_dir=self._project.root, **how))
        if not done.changed:
            return Outcome("Your branch already has all of it, so nothing was changed.", True)
        again = f" It had moved, and {counted(done.rechecked, 'check')} passed again." * bool(done.rechecked)
        return Outcome(f"Applied to {branch.my_branch or 'HEAD'} as {done.commit[:12]}.{again}")

    def update(self, run: str, wanted: Seen) -> Outcome:
        with self._deciding(run, wanted) as branch:
            onto = branch.my_branch or "HEAD"
            begun = round_for(self._project, branch.result.folder, onto)
            if begun.run == branch.result.folder.run:
                return Outcome(f"It already has all of {onto}, so nothing was started.", True)
            self._dashboard.drive(begun.run, {})
        return Outcome(f"Run {begun.run} has started to merge {onto} in, and will check the result.")

    def set_aside(self, run: str, wanted: SettingAside) -> Outcome:
        with self._deciding(run, wanted) as branch:
            if not wanted.aside:
                branch.aside_mark.unlink(missing_ok=True)
                return Outcome("It is back in the inbox.")
            branch.aside_mark.touch()
        return Outcome("Set aside. Its branch is kept, and History still lists it.")

    def _is_applied(self, run: str) -> bool:
        with suppress(RecifError):  # The change's own page says what is wrong.
            return bool((fit := self.branches.of(run).fit) and fit.applied)
        return False

    def _remark(self, comment: Comment, tip: str) -> Remark:
        """Takes the file's name from git, since the page shows names and lines masked or spelled out."""
        path, text = self.diffs.file(comment.old, comment.new, comment.file).path, comment.text.strip()
        if not comment.removed and comment.new == tip:
            return Remark(author=PERSON, text=text, path=path, line=comment.line)
        commit = (comment.old if comment.removed else comment.new)[:12]
        which = "removed line" if comment.removed else "line"
        return Remark(author=PERSON, text=f"On {which} {comment.line}, as of {commit}: {text}", path=path)

    def follow_up(self, run: str, wanted: FollowUp) -> Outcome:
        with self._deciding(run, wanted) as branch:
            remarks = [Remark(author=PERSON, text=wanted.text.strip())] if wanted.text.strip() else []
            remarks += [self._remark(each, branch.tip) for each in wanted.comments if each.text.strip()]
            begun = remarks and rounds.prepare(self._project, branch.result.folder, remarks=remarks)
            if not begun:
                raise InputError("There is nothing to send.", "Comment on a line, or say what to change.")
            self._dashboard.drive(begun.run, {})
        return Outcome(f"Run {begun.run} has started on your {counted(len(remarks), 'comment')}.")

    def publish(self, run: str, wanted: Publication) -> Outcome:
        with self._deciding(run, wanted) as branch:
            folder, before = branch.result.folder, branch.pull.link
            pull = asyncio.run(open_pull(self._project, folder, RunObserver(), registry(), wanted.draft))
        done = "Updated" if before and before.number == pull.number else "Opened"
        said = f"{done} {'draft ' * pull.draft}pull request {pull.number}."
        return Outcome(" ".join([said, *pull.warnings]), bool(pull.warnings))
