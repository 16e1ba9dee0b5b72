"""Reads documents out of commits, and diffs them as text."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.system.git import Git
from recif.documents.form import Unreadable
from recif.documents.reading import is_packed, text_of


def content(git: Git, commit: str, path: str) -> bytes | None:
    """A file as it would be checked out, or None if the commit has none."""
    done = git.attempt("cat-file", "--filters", f"{commit}:{path}")
    return None if done.returncode else os.fsencode(done.stdout)


def changed_documents(git: Git, old: str, new: str) -> list[str]:
    return list(filter(is_packed, git.paths("diff-tree", "-r", "--no-renames", "--name-only", old, new)))


def shown(path: str, data: bytes) -> str:
    """Gives a file's text, or a line that says why it has none."""
    try:
        return text_of(path, data)
    except Unreadable as error:
        return f"(These {len(data):,} bytes cannot be read: {error.problem})\n"


def _documents_patch(git: Git, old: str, new: str, paths: Sequence[str]) -> str:
    with TemporaryDirectory() as folder:
        for side, commit in (("a", old), ("b", new)):
            Path(folder, side).mkdir()
            for path in paths:
                file = Path(folder, side, path)
                if ".." not in file.parts and (data := content(git, commit, path)) is not None:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(shown(path, data), encoding="utf-8")
        options = ("--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv", "--text")
        patch = Git(Path(folder)).attempt("diff", *options, "a", "b").stdout
    # For a file that is on one side only, git names that side twice.
    return re.sub(r"(?m)^diff --git [ab]/(.+) [ab]/\1$", r"diff --git a/\1 b/\1", patch).removesuffix("\n")


def _other_files(documents: Sequence[str]) -> list[str]:
    """The pathspecs that leave these documents out."""
    return [f":(exclude,literal){path}" for path in documents]


def text_patch(git: Git, old: str, new: str, without: Sequence[str] = ()) -> str:
    """An ordinary patch, but with PDF and Office files as text. `without` holds globs of other files."""
    documents = changed_documents(git, old, new)
    left_out = [*_other_files(documents), *(f":(exclude,glob){pattern}" for pattern in without)]
    patches = [git("diff-tree", "-r", "-M", "--patch", old, new, "--", *left_out)]
    patches += [_documents_patch(git, old, new, documents)] if documents else []
    return "\n".join(filter(None, patches)).encode(errors="replace").decode()


def preamble(git: Git, old: str, new: str) -> str:
    """What changed in the text of documents, in a form that `git apply` passes over."""
    if not (documents := changed_documents(git, old, new)):
        return ""
    patch = _documents_patch(git, old, new, documents)
    patch = re.sub(r"(?m)^diff --git (.*)\n(?:(?!@@ |diff --git ).*\n?)*", r"As text: \1\n", patch)
    patch = re.sub(r"(?m)^As text: a/(.+) b/\1$", r"\1, as text:", patch)
    return re.sub(r"(?m)^@@ -\S+ \+(\d+).*", r"@@ line \1 @@", patch) + "\n\n"
