"""What a person asks of a forge: a goal from an issue, a pull request, or that it be followed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from recif.app.options import Options, StrPath
from recif.app.project import Project, refuse_agents, state_with_secrets, working_folder
from recif.app.pulls import issues
from recif.app.pulls.follow import Followed, Follower, Left, watch
from recif.app.pulls.publish import Publisher
from recif.app.pulls.record import PullRecord
from recif.app.pulls.remote import Remote
from recif.app.run.driver import RunObserver
from recif.app.settings import load_config
from recif.core.errors import InputError, RecifError
from recif.core.formats.text import headline
from recif.kernel.folder import RunFolder
from recif.modules.registry import Registry
from recif.reports.result import PullLink, Result

_WORTH_A_PULL = ("delivered", "partial", "failed", "exhausted")


class Opened(PullLink):
    warnings: list[str] = []


def remote_for(options: Options) -> Remote:
    """Connects to the forge for a new run. With `pr`, it makes sure that one could be opened."""
    refuse_agents()
    project = Project.find(start := working_folder(options.get("project_dir")))
    if options.get("pr") and options.get("snapshot"):
        raise InputError("--pr would publish the uncommitted changes of --snapshot.", "Commit them first.")
    remote = Remote(project, load_config(project.root, start, options).forge)
    if options.get("pr") and not options.get("dry_run"):
        remote.require_access()
    return remote


def remote_of(project: Project, record: PullRecord, config: StrPath | None = None) -> Remote:
    """Connects to the forge of a run, with today's settings above those that it began with."""
    began = state_with_secrets(record.folder).charter.config.forge
    today = load_config(
        project.root, working_folder(None) if config else project.root, {"config": config}
    ).forge
    settings = began.model_copy(update={name: getattr(today, name) for name in today.model_fields_set})
    return Remote(project, settings, record.now.kind)


def for_new_run(goal: str | None, options: Options) -> tuple[str | None, dict[str, Any]]:
    """Returns the goal of a run with `issue` or `pr`, and what they add to its charter."""
    fields: dict[str, Any] = {"opens_pull": bool(options.get("pr"))}
    if (number := options.get("issue")) is not None and options.get("goal_file"):
        raise InputError("--issue and --goal-file both give the goal.", "Give only one.")
    with closing(remote_for(options)) as remote:
        if number is None:
            return goal, fields
        issue = issues.named(remote, number)
        fields |= {"issue": number, "title": headline(issue.title, 100)}
        return issues.goal_of(remote, issue, goal or ""), fields


async def open_pull(
    project: Project,
    folder: RunFolder,
    observer: RunObserver,
    registry: Registry,
    draft: bool | None = None,
    config: StrPath | None = None,
) -> Opened:
    refuse_agents()
    record = PullRecord(folder)
    with closing(remote_of(project, record, config)) as remote:
        async with record.held():
            if draft is not None:
                record.save(wants_draft=draft)
            publisher = Publisher(remote, record, observer, registry)
            return Opened(**vars(await publisher.publish()), warnings=publisher.warnings)


async def with_pull(project: Project, result: Result, observer: RunObserver, registry: Registry) -> Result:
    """Opens the pull request of a run that has stopped. If that fails, the result says why."""
    if result.status not in _WORTH_A_PULL:
        return result
    try:
        opened = await open_pull(project, RunFolder(project.root, result.run), observer, registry)
    except RecifError as error:
        return result.model_copy(update={"pr_error": str(error)})
    link = PullLink(**opened.model_dump())
    return result.model_copy(update={"pr": link, "warnings": [*result.warnings, *opened.warnings]})


@dataclass(frozen=True)
class Following:
    """How a person wants pull requests followed."""

    once: bool = False
    max_rounds: int | None = None
    limits: Mapping[str, Any] = field(default_factory=dict)
    config: StrPath | None = None
    say: Callable[[str], None] = lambda text: None


async def follow(
    project: Project,
    folders: Sequence[RunFolder],
    asked: Following,
    observer: RunObserver,
    registry: Registry,
    shared: Callable[[], Left],
) -> list[Followed]:
    """Follows the pull requests of these runs. `shared` gives what any backlog of theirs has left."""
    refuse_agents()
    records = [record for record in map(PullRecord, folders) if record.now.link]
    if not records:
        raise InputError("There is no pull request to follow.", "Open one first: recif pr")
    with closing(remote_of(project, records[0], asked.config)) as remote:
        most = remote.settings.max_rounds if asked.max_rounds is None else asked.max_rounds
        publishers = [Publisher(remote, record, observer, registry) for record in records]
        followers = [Follower(each, asked.limits, most, asked.say, shared) for each in publishers]
        return await watch(followers, asked.once)
