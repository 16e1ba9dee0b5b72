"""Moves a run's branch, which people may check out and commit on while the run goes on."""

from __future__ import annotations

from contextlib import suppress

from recif.core.errors import GitError
from recif.workspace.repository import Repository

_IN_PROGRESS = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class RunBranch:
    def __init__(self, repository: Repository, name: str, refs: str) -> None:
        """`refs` is the prefix of the run's own refs."""
        self._repository, self.name, self.ref = repository, name, f"refs/heads/{name}"
        self.pending_ref = f"{refs}/pending"
        """Holds the run's latest commit for as long as the branch cannot be moved there."""
        self._last_set = ""

    def _read(self) -> tuple[str, str, str]:
        """The branch's commit, the checkout that has it, and the pending commit. Each may be empty."""
        form = "--format=%(refname)%00%(objectname)%00%(worktreepath)"
        lines = self._repository.git("for-each-ref", form, self.ref, self.pending_ref).splitlines()
        found = {ref: rest for ref, *rest in (line.split("\0") for line in lines)}
        tip, checkout = found.get(self.ref, ("", ""))
        return tip, checkout, found.get(self.pending_ref, [""])[0]

    def _is_being_rewritten(self) -> bool:
        """Whether a rebase or a bisection will come back to it, which detaches HEAD meanwhile."""
        common = self._repository.git_folder
        files = [folder / name for folder in (common, *common.glob("worktrees/*")) for name in _IN_PROGRESS]
        named = {file.read_text(errors="replace").strip() for file in files if file.is_file()}
        return bool(named & {self.ref, self.name})

    def advance(self, commit: str) -> str:
        """Fast-forwards the branch by compare-and-swap. If it must stay where it is, says why."""
        repository = self._repository
        tip, checkout, pending = self._read()
        follows = not tip or tip in (commit, self._last_set) or repository.is_ancestor(tip, commit)
        if tip != commit and (follows or not repository.is_ancestor(commit, tip)):
            if obstacle := self._obstacle(follows, checkout):
                repository.set_ref(self.pending_ref, commit)
                return obstacle
            try:
                repository.committer("update-ref", self.ref, commit, tip)
            except GitError:
                if self._read()[0] == tip:
                    raise
                return self.advance(commit)
        self._last_set = commit
        if pending:
            with suppress(GitError):  # It needs packed-refs.lock. A ref that stays is on the branch anyway.
                repository.delete_refs([self.pending_ref])
        return ""

    def _obstacle(self, follows: bool, checkout: str) -> str:
        if checkout:
            return f"it is checked out in {checkout}"
        if self._is_being_rewritten():
            return "it is being rebased or bisected"
        return "" if follows else "it has a commit that the run has not taken in"

    def catch_up(self) -> None:
        """Moves the branch to its pending commit, if it has one and nothing is in the way any more."""
        if pending := self._read()[2]:
            self.advance(pending)

    def new_commit(self, *known: str) -> str | None:
        """The branch's commit, if a person has put one there that none of `known` contains."""
        tip = self._read()[0]
        if not tip or tip in known or any(self._repository.is_ancestor(tip, each) for each in known):
            return None
        return tip

    def result(self, head: str) -> str:
        """The run's work with whatever a person has added. `head` stands in for a branch that was deleted."""
        repository, (tip, _, pending) = self._repository, self._read()
        if not (tip and pending) or repository.is_ancestor(pending, tip):
            return tip or head
        if repository.is_ancestor(tip, pending):
            return pending
        if (merged := repository.merge(tip, pending)).conflicts:
            problem = f"Your commit on {self.name} conflicts with the run in {', '.join(merged.conflicts)}."
            raise GitError(problem, f"Check that branch out, and merge by hand: git merge {self.pending_ref}")
        return repository.commit(merged.tree, [tip, pending], "Merge the rest of the run")
