"""Every failure that Récif expects. Each says what went wrong and how to fix it."""

import errno
import re
from collections.abc import Iterable

from recif.core.translation import stored


class RecifError(Exception):
    """The root of all expected failures. Match on the class or on `code`, never on the text."""

    code = "error"
    exit_code = 1

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(f"{problem}\n{fix}".strip())
        self.problem = problem
        self.fix = fix


class InputError(RecifError):
    """A goal, plan, option or configuration that cannot be used. Nothing was started."""

    code = "input"
    exit_code = 2


class PreflightError(InputError):
    """The machine or the repository is not ready for this run. Nothing was spent."""

    code = "preflight"


class NoRepositoryError(InputError):
    code = "no_repository"

    def __init__(self, folder: object) -> None:
        fix = stored(
            "Go to your project, add --init to run `git init` here, or add --out DIR for a document."
        )
        super().__init__(stored("{folder} is not in a git repository.", folder=folder), fix)


class BusyError(InputError):
    """Another process is already coordinating this run."""

    code = "busy"


class GitError(RecifError):
    code = "git"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Names the nearest known word, or all of them when none is near."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return stored("Did you mean '{nearest}'?", nearest=nearest[0])
    return stored("Choose from: {choices}.", choices=", ".join(choices)) if choices else "Remove it."


def describe(error: Exception) -> str:
    """Describes an expected failure in its own words, and any other with the place where it arose."""
    from traceback import extract_tb

    if isinstance(error, RecifError | OSError):
        return str(error)
    frame = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"


def is_disk_full(error: BaseException | None) -> bool:
    """Tells whether an error, or one that caused it, comes from a lack of room."""
    if error is None:
        return False
    if isinstance(error, GitError):  # Git has no code for it.
        return bool(re.search("No space left|quota exceeded|File too large", error.problem))
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        or is_disk_full(error.__context__)
    )


def how_to_add(extra: str) -> str:
    return f'Install it from your clone of Récif: pipx install --force ".[{extra}]"'
