"""A repository's commits and refs. Nothing here touches a working tree or the user's index."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.errors import GitError, InputError, NoRepositoryError, PreflightError
from recif.core.system.files import decode
from recif.core.system.git import Git
from recif.core.system.git_errors import explain
from recif.core.system.places import OWN_FOLDER

_OLDEST_GIT = (2, 38)
_OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_REMEMBERED = 64
_STAND_IN = ("-c", "user.name=Récif", "-c", "user.email=recif@localhost")


@dataclass(frozen=True)
class Change:
    path: str
    status: str
    """A for added, D for deleted, M or T for changed."""


@dataclass(frozen=True)
class Merge:
    tree: str
    """With conflict markers, if there are conflicts."""
    conflicts: list[str]


class Repository:
    def __init__(self, root: Path, git_folder: Path, checkout_git_folder: Path | None = None) -> None:
        self.root, self.git_folder = root, git_folder
        self.checkout_git_folder = checkout_git_folder or git_folder
        """Differs from `git_folder` in a linked worktree."""
        self._keep_under = ""
        self.git = Git(root)
        self._trees: dict[str, str] = {}
        self._answers: dict[tuple[str, ...], list[str]] = {}

    @classmethod
    def find(cls, folder: Path) -> Repository:
        found = Git(folder).attempt(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir"
        )
        if "not a git repository" in found.stderr:
            raise NoRepositoryError(folder)
        if found.returncode and Git(folder).maybe("rev-parse", "--is-bare-repository") == "true":
            raise InputError(f"{folder} is a bare repository.", "Clone it, and run Récif in the clone.")
        if found.returncode:
            error = explain("rev-parse", folder, found.stderr)
            raise InputError(f"{folder} is not a usable git checkout. {error.problem}", error.fix)
        return cls(*map(Path, found.stdout.splitlines()[-3:]))

    @classmethod
    def create(cls, folder: Path) -> Repository:
        folder.mkdir(parents=True, exist_ok=True)
        Git(folder)("init", "--quiet")
        return cls.find(folder)

    def require_recent_git(self) -> None:
        version = self.git("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise PreflightError(
                f"{version} is too old to merge without a checkout.", "Install git 2.38 or later."
            )

    @cached_property
    def committer(self) -> Git:
        """Git under the user's name or, if they have none, under Récif's."""
        known = Git(self.root, ["-c", "user.useConfigOnly=true"]).maybe("var", "GIT_COMMITTER_IDENT")
        return self.git if known else Git(self.root, _STAND_IN)

    @cached_property
    def global_ignores(self) -> str:
        default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
        file = Path(self.git.maybe("config", "--path", "core.excludesFile") or default)
        return file.read_text(errors="replace") if file.is_file() else ""

    def resolve(self, revision: str) -> str | None:
        return self.git.maybe("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.git("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def commit(self, tree: str, parents: Sequence[str], message: str, ref: str = "") -> str:
        """Makes a commit, and keeps it on `ref` or else as `keeping` says."""
        options = [part for parent in parents for part in ("-p", parent)]
        text = message.replace("\0", "").encode(errors="replace").decode()
        commit = self.committer("commit-tree", "--no-gpg-sign", tree, *options, stdin=f"{text}\n")
        self._trees[commit] = tree
        if ref:
            self.set_ref(ref, commit)
        else:
            self.keep(commit)
        return commit

    def keeping(self, prefix: str) -> Repository:
        """The same repository, where each new commit gets a ref under `prefix` so that `git gc` spares it."""
        twin = copy(self)
        twin.committer, twin._keep_under = self.committer, prefix
        return twin

    def keep(self, commit: str) -> None:
        if self._keep_under:
            self.set_ref(f"{self._keep_under}/{commit}", commit)

    def empty_commit(self) -> str:
        return self.commit(self.git("mktree"), [], "Start from nothing")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def independent(self, commits: Sequence[str]) -> list[str]:
        """Leaves out the commits that another of them contains, and keeps the order."""
        needed = self.git("merge-base", "--independent", *commits).split()
        return [commit for commit in dict.fromkeys(commits) if commit in needed]

    def current_branch(self) -> str:
        """Returns the name of the branch that is checked out. Empty if HEAD is detached."""
        return (self.git.maybe("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    def set_ref(self, ref: str, commit: str) -> None:
        self.committer("update-ref", ref, commit)

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split() for line in lines)

    def delete_refs(self, refs: Sequence[str]) -> None:
        if refs:
            self.committer("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))

    def clear_ref_locks(self, *refs: str) -> None:
        """Only for refs, or folders of refs, whose one writer is known to be dead."""
        for ref in refs:
            place = self.git_folder / ref
            for lock in [place.with_name(f"{place.name}.lock"), *place.glob("**/*.lock")]:
                lock.unlink(missing_ok=True)

    def _listed(self, command: str, options: str, *objects: str) -> list[str]:
        """What git says of objects named by their ids never changes, so it is asked once."""
        question = (command, *options.split(), *objects)
        if (answer := self._answers.get(question)) is None:
            answer = self.git.paths(*question)
        if all(map(_OBJECT_ID.match, objects)):
            self._answers[question] = answer
            for oldest in list(self._answers)[:-_REMEMBERED]:
                self._answers.pop(oldest, None)
        return list(answer)

    def files(self, commit: str) -> list[str]:
        return self._listed("ls-tree", "-r --name-only", commit)

    def names(self, commit: str, folder: str) -> list[str]:
        """What is directly in a folder. Nothing, if there is no such folder."""
        try:
            return self._listed("ls-tree", "--name-only", f"{self._trees.get(commit, commit)}:{folder}")
        except GitError:
            return []

    def read(self, commit: str, path: str) -> str | None:
        """A file's text, or None if the commit has no such file. One that cannot be read is an error."""
        done = self.git.attempt("cat-file", "blob", f"{commit}:{path}")
        if not done.returncode:
            return done.stdout.removesuffix("\n")
        is_absent = re.search("does not exist|but not in|[Ii]nvalid object name|Not a valid", done.stderr)
        if is_absent or " blob " not in self.git("ls-tree", commit, "--", f":(literal){path}"):
            return None
        raise explain("cat-file", self.root, done.stderr)

    def text(self, commit: str, path: str) -> str | None:
        """Reads a file as a person or a model should see it. None if it is absent, or is not text."""
        content = self.read(commit, path)
        return None if content is None else decode(os.fsencode(content))

    def changes(self, old: str, new: str) -> list[Change]:
        fields = self._listed("diff-tree", "-r --no-renames --name-status", old, new)
        return [Change(path, status) for status, path in zip(fields[::2], fields[1::2], strict=True)]

    def diff(self, old: str, new: str, form: str = "--patch", without: Sequence[str] = ()) -> str:
        left_out = [f":(exclude,glob){pattern}" for pattern in without]
        text = self.git("diff-tree", "-r", "-M", form, old, new, "--", *left_out)
        return text.encode(errors="replace").decode()

    def merge(self, ours: str, theirs: str, base: str | None = None) -> Merge:
        if base:  # Git 2.38 cannot be given a base, so give both sides that parent.
            ours, theirs = (
                self.commit(self.tree(side), [base], "Side of a merge") for side in (ours, theirs)
            )
        done = self.git.attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
        )
        if done.returncode not in (0, 1) or not done.stdout:
            raise explain("merge-tree", self.root, done.stderr)
        tree, *conflicts = filter(None, done.stdout.split("\0"))
        return Merge(tree, conflicts)

    @contextmanager
    def _spare_index(self) -> Iterator[tuple[Git, Path]]:
        with TemporaryDirectory() as folder:
            index = Path(folder, "index")
            yield Git(self.root, env={"GIT_INDEX_FILE": str(index)}), index

    def restore(self, commit: str, source: str, paths: Sequence[str], message: str) -> str:
        """A commit on top of `commit` in which these paths are as in `source`, even if that is absent."""
        wanted = set(paths)
        entries = self.git.paths("ls-tree", "-r", source)
        entries = [entry for entry in entries if entry.partition("\t")[2] in wanted]
        with self._spare_index() as (git, _):
            git("read-tree", commit)
            git.feed(paths, "update-index", "--force-remove", "--stdin")
            git.feed(entries, "update-index", "--replace", "--index-info")
            return self.commit(git("write-tree"), [commit], message)

    def with_texts(self, commit: str, texts: Mapping[str, str | None], message: str) -> str:
        """Makes a commit on top of `commit` with these files. None removes one."""
        with self._spare_index() as (git, _):
            git("read-tree", commit)
            if gone := [path for path, text in texts.items() if text is None]:
                git.feed(gone, "update-index", "--force-remove", "--stdin")
            for path, text in texts.items():
                if text is not None:
                    blob = git("hash-object", "-w", "--stdin", stdin=text)
                    git("update-index", "--add", "--cacheinfo", "100644", blob, path)
            return self.commit(git("write-tree"), [commit], message)

    def export(self, commit: str, paths: Sequence[str], folder: Path) -> None:
        with self._spare_index() as (git, _):
            git("read-tree", commit)
            git.feed(paths, "checkout-index", "-f", f"--prefix={folder}/", "--stdin")

    def uncommitted(self) -> list[str]:
        lines = self.git.paths(
            "status", "--porcelain", "--no-renames", "--untracked-files=all", "--", ".", f":!{OWN_FOLDER}"
        )
        return [line[3:] for line in lines]

    def snapshot(self, head: str, message: str) -> str:
        """A commit of the checkout as it is now, less what git ignores."""
        with self._spare_index() as (git, index):
            real = self.root / self.git("rev-parse", "--git-path", "index")
            if real.exists():
                shutil.copy2(real, index)
            # Git would refuse a nested repository that has no commit, and record a bare pointer to any other.
            untracked = git.paths("ls-files", "--others", "--exclude-standard")
            git(
                "add",
                "--all",
                "--",
                ".",
                *(f":(exclude,literal){path}" for path in untracked if path[-1] == "/"),
            )
            git("reset", "--quiet", head, "--", OWN_FOLDER)
            return self.commit(git("write-tree"), [head], message)
