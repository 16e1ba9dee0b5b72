"""Reads tickets from where people keep them: a file, a folder of files, or a forge's issues."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from recif.app.backlog import checklist
from recif.app.backlog.tickets import Entry, Ticket, link
from recif.core.errors import InputError
from recif.core.formats import frontmatter
from recif.core.formats.documents import parse, validate
from recif.core.model import AnyCase, Record, Text, tidy_keys
from recif.core.prompts import render
from recif.core.system.files import read_text

if TYPE_CHECKING:
    from recif.app.pulls.remote import Remote

_CLOSED = {"done", "closed", "completed", "cancelled", "canceled", "deferred", "wontfix", "archived"}
_NEEDS = ("depends_on", "dependencies", "needs", "blocked_by", "after")
_TEXT_FILES = (".md", ".markdown", ".txt")


def _names(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else str(value or "").split(",")
    return [name for part in parts if (name := str(part).strip())]


class _Task(Record):
    """A task of task-master. Keys that say nothing of the work are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    title: Text
    description: str | None = ""
    details: str | None = ""
    test_strategy: str | None = Field("", alias="testStrategy")
    status: Annotated[str | None, AnyCase] = ""
    dependencies: Annotated[list[str], BeforeValidator(_names)] = []
    subtasks: list[_Task] | None = []


class _Tasks(Record):
    tasks: list[_Task]


def _task_master(path: Path, text: str) -> list[Entry]:
    data = parse(f'{{"tasks": {text}\n}}' if text.lstrip().startswith("[") else text, str(path), path.suffix)
    if "tasks" not in data and (tags := [tag for tag in data if isinstance(data[tag], dict)]):
        state = path.parent.parent / "state.json"
        chosen = parse(read_text(state), str(state), ".json").get("currentTag") if state.exists() else ""
        data = data[next(tag for tag in (chosen, "master", *tags) if tag in tags)]
    entries = []
    for task in validate(_Tasks, data, str(path), text).tasks:
        steps = [each for each in task.subtasks or [] if each.status not in _CLOSED]
        goal = render("task_master_task", task=task, steps=steps)
        needs = [name.partition(".")[0] for name in task.dependencies]  # 3.1 is a step of task 3.
        entries.append(Entry(task.title, goal, _names(task.id), needs, done=task.status in _CLOSED))
    return entries


def _file(path: Path) -> Entry:
    fields, body = frontmatter.read(read_text(path), str(path))
    fields, heading = tidy_keys(fields), re.match(r"#+ +(.*)", body)
    title = str(fields.get("title") or (heading[1] if heading else body.partition("\n")[0]))
    goal = body if title in body else f"{title}\n\n{body}".strip()
    names = [path.name, path.stem, *_names(fields.get("id")), *re.findall(r"^\d+", path.stem)]
    names += [str(int(name)) for name in names if name.isdecimal()]
    needs = [name for key in _NEEDS for name in _names(fields.get(key))]
    is_done = str(fields.get("status")).lower() in _CLOSED or str(fields.get("done")).lower() == "true"
    return Entry(title, goal, names, needs, body, is_done or not goal)


def _folder(path: Path) -> tuple[list[Entry], list[str]]:
    def natural(file: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), file.name.casefold())

    shown = [file for file in sorted(path.iterdir(), key=natural) if not file.name.startswith((".", "~"))]
    shown = [file for file in shown if file.stem.lower() != "readme"]
    files = [file for file in shown if file.is_file() and file.suffix.lower() in _TEXT_FILES]
    left_out = [
        f"{file.name} is left out: it is not a .md or .txt file." for file in shown if file not in files
    ]
    return [*map(_file, files)], left_out


def from_path(path: Path, root: Path) -> tuple[list[Ticket], list[str]]:
    """Returns the open tickets of a file or folder, and says what it left out."""
    notices: list[str] = []
    if path.is_dir():
        entries, notices = _folder(path)
    elif (text := read_text(path)).lstrip().startswith("{") or path.suffix.lower() == ".json":
        entries = _task_master(path, text)
    else:
        entries = checklist.entries(
            text, str(path.relative_to(root) if path.is_relative_to(root) else path.name)
        )
    if not entries:
        raise InputError(f"{path} holds no ticket.", "Write each as an item of a list: - [ ] Add CSV export")
    return link(entries, path), notices


def from_label(remote: Remote, label: str, begun: set[int]) -> tuple[list[Ticket], list[str]]:
    """Returns the open issues with a label as tickets, and says what it left out."""
    from recif.app.pulls import issues

    found, notices = issues.labelled(remote, label, begun)
    numbers = {issue.number for issue in found}
    entries = []
    for issue in found:
        needs = [str(number) for number in issue.needs if number in numbers]
        if outside := [str(number) for number in issue.needs if number not in numbers]:
            notices.append(
                f"Issue {issue.number} starts without issue {', '.join(outside)}, which blocks it."
            )
        goal = issues.goal_of(remote, issue)
        entries.append(Entry(issue.title, goal, [str(issue.number)], needs, issue.body, issue=issue.number))
    return link(entries, f"The label '{label}'"), notices
