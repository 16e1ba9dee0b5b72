"""Decides which of the files in a worktree are an agent's work."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from recif.core.formats.manifests import MANIFESTS
from recif.workspace.checkout import Checkout

IGNORED = "git ignores it"

_SOURCE_SUFFIXES = """.py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .css .scss .html .go .rs .c .h .cc
.cpp .hpp .java .kt .scala .cs .swift .m .rb .php .ex .exs .erl .hs .ml .lua .pl .r .jl .dart .zig .sh .sql
.proto .graphql .tf .md .rst .toml .yaml .yml""".split()  # noqa: SIM905
_OUTPUT_FOLDERS = {"dist", "build", "_build", "out", "target", "obj", "coverage", "htmlcov", "site", "tmp"}
_TOOL_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "bin/activate")
_FEW_FILES = 30
_LARGEST_SOURCE = 1_000_000


@dataclass(frozen=True)
class SizeLimits:
    files: int = 1000
    """In one new folder."""
    megabytes: float = 25
    """Of one new file."""


@dataclass
class Selection:
    work: list[str]
    """Changed, deleted and new paths."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each file or folder that is worth a word is not part of it."""
    maybe_source: list[str] = field(default_factory=list)
    """The files among those that must not be lost."""


def _folders_of(path: str) -> list[str]:
    """From the top down."""
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]


def tool_folders(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """For each of these new files that is in a virtual environment or a tool's cache, that folder."""

    @cache
    def made_by_a_tool(folder: str) -> bool:
        is_venv = posixpath.basename(folder) == "venv" and not (root / folder / "__init__.py").exists()
        return is_venv or any((root / folder / marker).exists() for marker in _TOOL_MARKERS)

    found = {path: next(filter(made_by_a_tool, _folders_of(path)), "") for path in paths}
    return {path: folder for path, folder in found.items() if folder}


def _is_output(root: Path, folder: str) -> bool:
    """Whether builds usually write there. `src/build/` is taken for source, and `build/` is not."""
    parent, name = posixpath.split(folder)
    at_the_top = not parent or any((root / parent / manifest).exists() for manifest in MANIFESTS)
    return (at_the_top and (name in _OUTPUT_FOLDERS or name.startswith("."))) or name in ("_build", "htmlcov")


def look_like_source(root: Path, ignored: Sequence[str]) -> list[str]:
    """Those of these files that someone seems to have written: small, few, and outside build folders."""
    is_output = cache(lambda folder: _is_output(root, folder))
    named = [path for path in ignored if posixpath.splitext(path)[1].lower() in _SOURCE_SUFFIXES]
    named = [path for path in named if not any(map(is_output, _folders_of(path)))]
    generated = tool_folders(root, named)
    named = [path for path in named if path not in generated]
    sizes = Counter(tuple(_folders_of(path)[:2]) for path in named)
    few = [path for path in named if sizes[tuple(_folders_of(path)[:2])] <= _FEW_FILES]
    return [path for path in few if (root / path).lstat().st_size < _LARGEST_SOURCE]


def _new_folders(checkout: Checkout, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """For each of these files that is in a folder which the commit lacks, the topmost such folder."""
    known = set(checkout.git.paths("ls-tree", "-r", "-d", "--name-only", commit))
    found = {path: next((each for each in _folders_of(path) if each not in known), "") for path in paths}
    return {path: folder for path, folder in found.items() if folder}


def _leave_out_bulk(
    checkout: Checkout, commit: str, new: Sequence[str], limits: SizeLimits, selection: Selection
) -> set[str]:
    """Notes the tools' folders, huge files and crowded new folders among `new`, and gives their files."""
    root, bulk = checkout.folder, set()
    if generated := tool_folders(root, new):
        new_folders = _new_folders(checkout, commit, [f"{folder}/-" for folder in set(generated.values())])
        bulk = {path for path, folder in generated.items() if f"{folder}/-" in new_folders}
        selection.left_out |= {
            f"{generated[path]}/": "it is an environment or a build cache" for path in bulk
        }
    for path in new:
        megabytes = 0 if path in bulk else (root / path).lstat().st_size / 1e6
        if megabytes > limits.megabytes and not checkout.git("check-attr", "filter", "--", path).endswith(
            ": lfs"
        ):
            selection.left_out[path] = f"it is {megabytes:.0f} MB, and `max_file_mb` is {limits.megabytes:g}"
            bulk.add(path)
    if len(rest := [path for path in new if path not in bulk]) > limits.files:
        folders = _new_folders(checkout, commit, rest)
        crowded = {folder: size for folder, size in Counter(folders.values()).items() if size > limits.files}
        for folder, size in crowded.items():
            selection.left_out[f"{folder}/"] = f"it has {size} files, and `max_new_files` is {limits.files}"
        selection.maybe_source += [path for path, folder in folders.items() if folder in crowded]
    return bulk.union(selection.maybe_source)


def select(checkout: Checkout, commit: str, private: Sequence[str], limits: SizeLimits) -> Selection:
    """What was done in a checkout of `commit`. `private` is what the set-up made and what was copied in."""
    selection, new = Selection(checkout.edited(checkout.suspects())), checkout.unnest(private)
    # A file that was only moved is no bulk, whatever its size or its company.
    deleted = {posixpath.basename(path) for path in selection.work if not checkout.is_file(path)}
    unfamiliar = [path for path in new if posixpath.basename(path) not in deleted]
    bulk = _leave_out_bulk(checkout, commit, unfamiliar, limits, selection)
    selection.work += [path for path in new if path not in bulk]
    if ignored := sorted(set(checkout.untracked(private)).difference(new)):
        staged = checkout.private.staged_paths()  # By `git add --force` or `git mv`.
        selection.work += [path for path in ignored if path in staged]
        source = look_like_source(checkout.folder, [path for path in ignored if path not in staged])
        selection.left_out |= dict.fromkeys(source, IGNORED)
        selection.maybe_source += source
    return selection
