"""Reads and checks all that a run is asked to do. It creates nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import Options, StrPath, listed
from recif.app.project import Project, state_with_secrets, working_folder
from recif.app.run.executors import panel, ready
from recif.app.run.rounds import superseding
from recif.app.run.sources import Material, read_material, unseen
from recif.app.settings import resolve
from recif.core.brief import Extension
from recif.core.config.schema import Config
from recif.core.errors import InputError, NoRepositoryError, suggestion
from recif.core.formats.documents import load, validate
from recif.core.plan import PlanFile, problems
from recif.core.system.files import read_text
from recif.core.translation import stored
from recif.documents.writers import usable_formats
from recif.modules.registry import project_extensions
from recif.reports.state import RunState
from recif.teams.folder import Team

LONGEST_GOAL = 2_000_000
_TICKETS = re.compile(r'(?m)^\s*[-*+] \[[ xX]\] |"(?:testStrategy|subtasks|dependencies)"\s*:')


@dataclass(frozen=True)
class RunInputs:
    goal: str
    plan: PlanFile | None
    checks: list[str]
    config: Config
    start: Path
    project: Project | None
    """None if one has to be made."""
    earlier: RunState | None
    context: Material
    out: Path | None
    formats: list[str]
    notices: list[str]
    team: Team | None
    documents: bool
    """Whether the goal needs no repository."""
    extensions: list[Extension]
    vendors: list[str]
    options: Options


def _path(start: Path, given: StrPath) -> Path:
    return start / Path(given).expanduser()


def _plan_file(path: Path) -> PlanFile:
    try:
        return load(PlanFile, path)
    except InputError:
        is_prose = path.suffix.lower() in (".md", ".markdown", ".txt")
        if not (path.is_dir() or (path.is_file() and (is_prose or _TICKETS.search(read_text(path))))):
            raise
    fix = f"For its tickets: recif backlog {path.name}. As one goal: recif run --goal-file {path.name}"
    raise InputError(f"{path} is not a plan.", fix)


def _plan(start: Path, given: StrPath | Mapping[str, object], config: Config) -> PlanFile:
    if isinstance(given, Mapping):
        source, plan = "The plan", validate(PlanFile, dict(given), "The plan")
    else:
        source, plan = str(_path(start, given)), _plan_file(_path(start, given))
    if not plan.model_fields_set:
        raise InputError(f"{source}: the plan is empty.", "Give it a goal and its tasks.")
    if found := problems(plan, config.topology, agents=config.max_agents - 1, levels=config.max_depth - 1):
        raise InputError(f"{source}: {found[0]}")
    return plan


def _goal(goal: str | None, file: Path | None, plan: PlanFile | None) -> str:
    if goal and file:
        raise InputError("The goal was given twice.", "Give it as an argument or with --goal-file, not both.")
    text = read_text(file) if file else goal
    if text is None and plan:
        text = plan.goal.strip() or "\n".join(task.goal for task in plan.tasks)
    text = (text or "").lstrip("\ufeff").strip().encode(errors="replace").decode()
    if not text:
        raise InputError(
            f"{file}: the goal is empty." if file else stored("The goal is empty."),
            stored('Say what you want: recif run "Add CSV export"'),
        )
    if len(text) > LONGEST_GOAL:
        raise InputError(
            f"The goal is longer than {LONGEST_GOAL:,} characters.", "Pass the long part with --context PATH."
        )
    return text


def _found_project(start: Path) -> Project | None:
    with suppress(NoRepositoryError):
        return Project.find(start)
    return None


def _project(start: Path, found: Project | None, documents: bool, options: Options) -> Project | None:
    """None if one has to be made."""
    if found and (found.has_checkout or documents or options.get("from_run")):
        return found
    if not (documents or options.get("init")):
        raise NoRepositoryError(start)
    return None


def _out(start: Path, given: StrPath | None, earlier: RunState | None) -> Path | None:
    inherited = earlier.charter.out if earlier and earlier.charter.run not in earlier.charter.out else None
    if not (chosen := given or inherited):
        return None
    out = _path(start, chosen).resolve()
    if not next(place for place in (out, *out.parents) if place.exists()).is_dir():
        raise InputError(f"--out {out} is not a folder.", "Name a folder, new or not.")
    return out


def _earlier(project: Project | None, prefix: str | None) -> RunState | None:
    if not prefix:
        return None
    if not project:
        raise InputError(f"--from {prefix}: there is no run here yet.", "Leave --from out.")
    if (folder := project.run(prefix)).live:
        raise InputError(
            f"Run {folder.run} is still running.", f'Wait for it, or steer it: recif tell {folder.run} "..."'
        )
    return state_with_secrets(superseding(project, folder))


def _with_earlier_team(options: Options, earlier: RunState | None) -> Options:
    """Has a document revised by the team that wrote it, whose rubric is all that judges it."""
    if options.get("team") or not (earlier and earlier.charter.out and (team := earlier.charter.team)):
        return options
    return options | {"team": team.folder if Path(team.folder).is_dir() else team.name}


def read_inputs(goal: str | None, options: Options) -> RunInputs:
    for unknown in options.keys() - Options.__optional_keys__:
        raise InputError(f"There is no option '{unknown}'.", suggestion(unknown, Options.__optional_keys__))
    start = working_folder(options.get("project_dir"))
    found = _found_project(start)
    root = found.root if found else start
    earlier = _earlier(found, options.get("from_run"))
    config, team = resolve(root, start, _with_earlier_team(options, earlier))
    documents = bool(options.get("out") or options.get("format")) or bool(
        team and team.manifest.delivers == "documents"
    )
    project = _project(start, found, documents, options)
    given_plan, file = options.get("plan"), options.get("goal_file")
    plan = _plan(start, given_plan, config) if given_plan else None
    goal = _goal(goal, _path(start, file) if file else None, plan)
    checks = [str(check).strip() for check in (*listed(options.get("checks")), *listed(options.get("check")))]
    if not all(checks):
        raise InputError("--check is empty.", 'Give a command, such as --check "pytest -q".')
    if earlier and options.get("snapshot"):
        raise InputError("--from and --snapshot both say where to start.", "Give only one.")
    documents = documents or bool(earlier and earlier.charter.out)
    formats = usable_formats(listed(options.get("format")) or (earlier.charter.formats if earlier else []))
    context = read_material([_path(start, path) for path in listed(options.get("context"))], documents)
    if documents and not (context.files or earlier or (project and project.has_checkout)):
        context.notices += unseen(start)
    extensions = project_extensions(root, config, plan)
    vendors = panel(config) if config.quality == "debate" else []
    config, notices = ready(config, vendors)
    if len(vendors) > 1:
        notices.append(stored("The panel of reviewers draws on {vendors}.", vendors=", ".join(vendors)))
    return RunInputs(
        goal=goal,
        plan=plan,
        checks=list(dict.fromkeys([*checks, *(plan.checks if plan else [])])),
        config=config,
        start=start,
        project=project,
        earlier=earlier,
        context=context,
        out=_out(start, options.get("out"), earlier),
        formats=formats,
        notices=[*notices, *context.notices],
        team=team,
        documents=documents,
        extensions=extensions,
        vendors=vendors,
        options=options,
    )
