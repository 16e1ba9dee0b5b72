"""The `.git` of a worktree: a throw-away repository that borrows the user's objects.

Agents, set-ups and checks may do what they like with it. Récif writes it and reads it as plain files, and
never runs git in it.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from recif.core.system.files import changed_since, remove_tree
from recif.core.system.git import Git
from recif.workspace.repository import Repository

_OBJECT_ID = re.compile(r"\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b")
_NOT_COPIED = re.compile(
    r"core\.(worktree|bare|hookspath|sparse.*|fsmonitor|splitindex|repositoryformatversion)|index\.sparse"
    r"|extensions\.(?!objectformat|partialclone).*|(include|includeif|branch|maintenance)\..*"
    r"|lfs\.storage|remote\..*\.(pushurl|mirror)"
)
"""Settings that describe the user's own checkout, or that lead back into it."""
_SHARED_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_COPIED_FILES = ("shallow", "info/exclude", "info/attributes")


@dataclass(frozen=True)
class _Template:
    files: dict[str, str]
    filter_folders: list[Path]
    """Where filters such as git-crypt keep their keys."""


_templates: WeakKeyDictionary[Repository, _Template] = WeakKeyDictionary()


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _config_lines(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    for key, value in settings:
        section, *middle, name = key.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        yield f"[{section}{subsection}]\n\t{name} = {_quoted(value)}\n"


def _make_template(repository: Repository) -> _Template:
    fields = repository.git.paths("config", "--list", "--show-scope")
    settings, filters = [("core.repositoryformatversion", "1"), ("gc.auto", "0")], set()
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        if scope in ("local", "worktree") and not _NOT_COPIED.fullmatch(key):
            settings.append((key, value if has_value else "true"))
        if scope in ("global", "system") and key == "core.hookspath":
            settings.append((key, ".git/hooks"))
        if remote := re.fullmatch(r"(remote\..*)\.url", key):
            settings.append((f"{remote[1]}.pushurl", "/dev/null/pushing-from-a-worktree-is-disabled"))
        filters.update(re.findall(r"^filter\.([\w-]+)\.", key))
    refs = repository.git("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED_REFS)
    files = {
        "config": "".join(_config_lines(settings)),
        "packed-refs": refs and f"{refs}\n",
        "objects/info/alternates": f"{repository.git_folder / 'objects'}\n",
    }
    for name in _COPIED_FILES:
        if (source := repository.git_folder / name).is_file():
            files[name] = source.read_text(errors="surrogateescape")
    # Git LFS and git-annex keep content there, not keys. LFS finds its own through the alternates.
    folders = [repository.checkout_git_folder / name for name in filters - {"lfs", "annex"}]
    return _Template(files, [folder for folder in folders if folder.is_dir()])


class PrivateRepository:
    def __init__(self, repository: Repository, path: Path) -> None:
        self._repository, self.path = repository, path

    def create(self, commit: str, index: Path) -> None:
        """Replaces whatever is there with a repository at this commit, with the user's branches and tags."""
        if (template := _templates.get(self._repository)) is None:
            template = _templates[self._repository] = _make_template(self._repository)
        is_folder = self.path.is_dir() and not self.path.is_symlink()
        for entry in self.path.iterdir() if is_folder else [self.path]:
            if entry.name != "modules":  # Submodules that the set-up cloned.
                remove_tree(entry)
        for folder in ("objects/info", "refs", "hooks", "info"):
            (self.path / folder).mkdir(parents=True)
        for name, text in {**template.files, "HEAD": f"{commit}\n"}.items():
            (self.path / name).write_text(text, errors="surrogateescape")
        for source in template.filter_folders:
            shutil.copytree(source, self.path / source.name, dirs_exist_ok=True)
        shutil.copy2(index, self.path / "index")

    def _ids(self, *patterns: str, since: int = 0) -> list[str]:
        files = [file for pattern in patterns for file in self.path.glob(pattern) if file.is_file()]
        texts = [file.read_text(errors="replace") for file in files if changed_since(file, since)]
        return list(dict.fromkeys(found for text in texts for found in _OBJECT_ID.findall(text)))

    @property
    def head(self) -> str | None:
        if not (file := self.path / "HEAD").is_file():
            return None
        branch = re.match(r"ref: (refs/[\w/-][\w./-]*)", file.read_text(errors="replace"))
        return next(iter(self._ids(branch[1] if branch else "HEAD")), None)

    def set_aside(self) -> list[str]:
        """The commits of stashes and of branches other than the current one."""
        head = self.head
        return [commit for commit in self._ids("refs/**/*", "logs/refs/stash") if commit != head]

    def commits_since(self, moment: int) -> list[str]:
        """Every commit that a ref or a reflog has named since then."""
        return self._ids("HEAD", "packed-refs", "refs/**/*", "logs/**/*", since=moment)

    def _reader(self) -> Git:
        """The user's git, seeing this repository's objects too. What it writes stays here."""
        if not (objects := self.path / "objects").is_dir():
            return self._repository.committer
        return self._repository.committer.using(
            GIT_OBJECT_DIRECTORY=str(objects),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=_quoted(str(self._repository.git_folder / "objects")),
        )

    def staged_paths(self) -> set[str]:
        listed = self._reader().using(GIT_INDEX_FILE=str(self.path / "index")).maybe("ls-files", "-z")
        return set((listed or "").split("\0"))

    def staged_tree(self, since: int) -> str | None:
        """What is staged, if the index was written since then. One with conflicts has no tree."""
        if not changed_since(self.path / "index", since):
            return None
        with TemporaryDirectory() as folder:
            copy = shutil.copy(self.path / "index", folder)
            return self._reader().using(GIT_INDEX_FILE=str(copy)).maybe("write-tree")

    def unsaved(self, commits: Sequence[str], base: str) -> list[str]:
        """Those of these commits that neither `base` nor any ref of the user's repository reaches."""
        if not commits:
            return []
        wanted = "".join(f"{commit}\n" for commit in [*commits, f"^{base}"])
        reached = ("--not", "--glob=refs/*")
        new = set(self._reader()("rev-list", "--ignore-missing", "--stdin", *reached, stdin=wanted).split())
        return [commit for commit in commits if commit in new]

    def export(self, objects: Sequence[str], base: str) -> None:
        """Copies these commits or trees, and all that they need, to the user's repository."""
        wanted = "".join(f"{name}\n" for name in [*objects, f"^{base}"])
        pack = self._reader().attempt("pack-objects", "-q", "--revs", "--local", "--stdout", stdin=wanted)
        self._repository.git("unpack-objects", "-q", stdin=pack.stdout)
