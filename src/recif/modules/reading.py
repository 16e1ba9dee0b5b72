"""Shows a judge what an agent changed, as text, and finds the files that cannot be shown."""

from __future__ import annotations

from dataclasses import dataclass

from recif.core.formats.manifests import LOCK_FILES
from recif.core.formats.text import listing
from recif.core.prompts import clip, fenced
from recif.core.system.places import MEMORY
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.documents.diff import content, shown, text_patch
from recif.documents.form import Unreadable
from recif.documents.reading import is_packed, is_picture, text_of
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.modules.working_notes import working_notes
from recif.workspace.repository import Repository

_SHOWN = 120_000
_SHOWN_OF_DOCUMENTS = 4 * _SHOWN


@dataclass(frozen=True)
class Delivery:
    files: list[str]
    notes: list[str]
    """The working notes, which are not among `files`."""


def written(repository: Repository, old: str, new: str) -> list[str]:
    return [change.path for change in repository.changes(old, new) if change.status != "D"]


def delivery_of(agent: Agent, work: Work) -> Delivery:
    """Lists what some work delivers. The root of a document job delivers the earlier runs' files too."""
    run = agent.run
    if agent.parent or not run.charter.out:
        return Delivery(written(run.repository, work.base, work.commit), [])
    notes = working_notes(run, paths := written(run.repository, run.charter.origin, work.commit))
    return Delivery([path for path in paths if path not in notes], notes)


def _fitted(texts: dict[str, str], room: int) -> dict[str, str]:
    """Shares the room among the texts, so that a long sheet cannot push a short report out."""
    fitted = dict(texts)
    for place, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
        fitted[path] = clip(texts[path], max(room, 0) // (len(texts) - place) + 100)
        room -= len(fitted[path])
    return fitted


def _texts(repository: Repository, work: Work) -> dict[str, str]:
    paths = written(repository, work.base, work.commit)
    return {path: shown(path, content(repository.git, work.commit, path) or b"") for path in paths}


def describe_change(agent: Agent, work: Work) -> str:
    """Shows documents whole, and code as a diff. Text that is too long can still be read in the worktree."""
    repository = agent.run.repository
    summary = fenced(clip(repository.diff(work.base, work.commit, "--stat=200") or "No file changed.", 8000))
    if agent.run.charter.out:
        notes = delivery_of(agent, work).notes
        files = [
            f"### {path}{' (working notes, not handed over)' * (path in notes)}\n\n{fenced(text)}"
            for path, text in _fitted(_texts(repository, work), _SHOWN_OF_DOCUMENTS).items()
        ]
        return "\n\n".join([summary, *files])
    generated = [f"{MEMORY}/**", *(f"**/{name}" for name in LOCK_FILES)]
    patch = text_patch(repository.git, work.base, work.commit, generated)
    return f"{summary}\n\n{fenced(clip(patch, _SHOWN), 'diff')}"


def _is_unread(agent: Agent, commit: str, path: str) -> bool:
    """Whether it has no text, or has more than a review shows and is in a format that only code opens."""
    try:
        text = text_of(path, content(agent.run.repository.git, commit, path) or b"")
    except Unreadable:
        return True
    return is_packed(path) and len(text) > (_SHOWN_OF_DOCUMENTS if agent.run.charter.out else _SHOWN)


def _unread(agent: Agent, work: Work, paths: list[str]) -> list[str]:
    counts = agent.run.repository.git.paths("diff-tree", "-r", "--numstat", work.base, work.commit)
    binary = {line.removeprefix("-\t-\t") for line in counts if line.startswith("-")}
    doubtful = [path for path in paths if path in binary or is_packed(path) or agent.run.charter.out]
    return [path for path in doubtful if _is_unread(agent, work.commit, path)]


async def note_unread(agent: Agent, work: Work) -> None:
    """Records the files of the result that no reviewer can read. A picture beside text is only named."""
    if agent.parent:
        return
    paths = (await in_thread(delivery_of, agent, work)).files
    if unread := await in_thread(_unread, agent, work, paths):
        text = stored("The reviewer could not be shown {names} as text.", names=listing(unread, 10))
        unverified = unread == paths or not all(map(is_picture, unread))
        agent.note("unread", text, commit=work.commit, unverified=unverified)
