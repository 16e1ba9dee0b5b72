"""Turns a run's inputs into a charter: the starting commit, the checks, and what the user should know."""

from __future__ import annotations

from recif.app.project import Project
from recif.app.run.inputs import RunInputs
from recif.app.run.unfinished import head_start
from recif.core.brief import ROOT, Brief, Charter, Check, HeadStart, TeamBrief, lineage
from recif.core.config.roles import WORKER
from recif.core.config.schema import Config
from recif.core.errors import InputError, PreflightError
from recif.core.formats import globs
from recif.core.formats.text import headline
from recif.core.plan import Plan
from recif.core.system.places import CONTEXT, worktrees_home
from recif.core.translation import stored, stored_count
from recif.kernel.folder import RunFolder, new_run_id
from recif.modules.lifecycle import preflight
from recif.modules.memory.skills import read_learned
from recif.reports.proof import lasting_caveats
from recif.reports.state import RunState
from recif.runtimes import sandbox
from recif.teams.folder import Team
from recif.workspace import copies
from recif.workspace.listing import Listing
from recif.workspace.repository import Repository
from recif.workspace.toolchains import Inferred, infer, not_understood, package_folder


def _refuse_branch_name(repository: Repository, name: str) -> None:
    if (
        name == "HEAD"
        or name.startswith("-")
        or repository.git.maybe("check-ref-format", f"refs/heads/{name}") is None
    ):
        raise InputError(f"--branch {name!r} is not a name that git allows.", "Use one such as fix/login.")
    taken = [
        *(ref.removeprefix("refs/heads/") for ref in repository.refs("refs/heads")),
        repository.current_branch(),
        "recif/RUN",
        "recif-audit/RUN",
    ]
    for other in taken:
        if other in lineage(name) or name in lineage(other):
            problem = f"--branch {name}: " + (
                "it exists." if other == name else f"git has no room for it beside {other}."
            )
            raise InputError(problem, "Choose another name.")


def _refuse_what_cannot_work(project: Project, branch: str) -> None:
    repository = project.repository
    repository.require_recent_git()
    if (
        project.has_checkout
        and worktrees_home().is_relative_to(project.root)
        and not repository.git.maybe("check-ignore", str(worktrees_home()))
    ):
        raise PreflightError(
            f"Worktrees would go in {worktrees_home()}, inside the repository.",
            "Set RECIF_HOME to a folder outside it.",
        )
    if branch:
        _refuse_branch_name(repository, branch)
    branches = repository.refs("refs/heads/recif*")
    for name in ("recif", "recif-audit"):
        if f"refs/heads/{name}" in branches:
            raise PreflightError(
                f"A branch named '{name}' leaves git no room for {name}/RUN.",
                f"Rename it: git branch -m {name} {name}-old",
            )


def _starting_commit(inputs: RunInputs, project: Project) -> tuple[str, bool, list[str]]:
    """The commit, whether it is a snapshot, and a notice about uncommitted changes."""
    repository = project.repository
    if inputs.earlier:
        charter = inputs.earlier.charter
        return project.branch(charter).result(inputs.earlier.head), charter.snapshot, []
    if base := inputs.options.get("base"):
        if not (commit := repository.resolve(base)):
            raise InputError(f"There is no commit '{base}'.", "Name one of this repository.")
        return commit, False, []
    head = repository.resolve("HEAD") or repository.empty_commit()
    if not (dirty := repository.uncommitted()):
        return head, False, []
    names = headline(", ".join(dirty[:40]), 60)
    files = stored_count(
        "{n} uncommitted change ({names})", "{n} uncommitted changes ({names})", len(dirty), names=names
    )
    if inputs.options.get("snapshot") or (inputs.options.get("init") and not inputs.project):
        snapshot = repository.snapshot(head, "Snapshot of uncommitted changes")
        return snapshot, True, [stored("Agents start from a snapshot of your {changes}.", changes=files)]
    notice = stored(
        "Agents will not see your {changes}. Commit first, or add --snapshot to start from them.",
        changes=files,
    )
    return head, False, [notice]


def _head_start(inputs: RunInputs, project: Project, base: str, notices: list[str]) -> HeadStart | None:
    """Finds what the earlier run left undelivered, and adds a notice that says what becomes of it."""
    if not (earlier := inputs.earlier) or earlier.status(live=False) == "delivered":
        return None
    run = earlier.charter.run
    if not (start := head_start(project, project.run(run), earlier, base)):
        notices.append(stored("Run {run} left no attempt to go on from.", run=run))
    elif inputs.plan and inputs.plan.tasks:
        notices.append(stored("With a plan, the last attempt of run {run} is left out.", run=run))
        return None
    else:
        notices.append(
            stored("This starts from the last attempt of run {run}, and judges all of it.", run=run)
        )
    return start


def _inherited_decisions(earlier: RunState) -> list[str]:
    charter, agents = earlier.charter, list(earlier.root.walk())
    history = f"This goes on from an earlier run, whose goal was: {charter.brief.goal[:4000]}"
    made = [decision for agent in agents if agent.plan for decision in agent.plan.decisions]
    missing = [
        f"That run did not deliver: {headline(agent.brief.goal, 300)}"
        for agent in agents[1:]
        if agent.status != "delivered"
    ]
    return list(dict.fromkeys([*charter.brief.decisions, history, *made, *missing]))


def _given_checks(inputs: RunInputs, folder: str) -> list[Check]:
    if inputs.checks:
        return [Check(command=command, folder=folder) for command in inputs.checks]
    earlier = inputs.earlier.charter.brief.checks if inputs.earlier else []
    kept = [check for check in earlier if check.origin == "user" and not check.quick]
    return list(dict.fromkeys([*kept, *(Check(command=command) for command in inputs.config.checks)]))


def _with_settings(checks: list[Check], config: Config) -> list[Check]:
    """Adds the quick checks, and ties checks to their paths."""
    full = {check.command for check in checks}
    checks = [*(Check(command=each, quick=True) for each in config.quick_checks if each not in full), *checks]
    for pattern in (each for paths in config.check_paths.values() for each in paths):
        if not globs.is_valid(pattern):
            raise InputError(
                f"'check_paths' cannot hold '{pattern}': it is not a glob.", "Write it as in .gitignore."
            )
    return [
        check.model_copy(update={"paths": tuple(config.check_paths.get(check.command, check.paths))})
        for check in checks
    ]


def _subfolder(inputs: RunInputs, repository: Repository) -> str:
    inside = repository.root in inputs.start.parents
    return inputs.start.relative_to(repository.root).as_posix() if inside else ""


def _package(inputs: RunInputs, repository: Repository, base: str) -> str:
    if (here := _subfolder(inputs, repository)) and (
        folder := package_folder(Listing(repository, base, here))
    ):
        return folder
    return inputs.earlier.charter.folder if inputs.earlier else ""


def _team_brief(team: Team) -> TeamBrief:
    folder = str(team.folder)
    return TeamBrief(name=team.name, folder=folder, instructions=team.instructions, skills=team.skills)


def build_charter(inputs: RunInputs, project: Project, run: str = "") -> Charter:
    repository, config, earlier = project.repository, inputs.config, inputs.earlier
    base, snapshot, notices = _starting_commit(inputs, project)
    _refuse_what_cannot_work(project, branch := inputs.options.get("branch") or "")
    start = _head_start(inputs, project, base, notices)
    if config.sandbox_checks and not (config.cluster.temporal or sandbox.available()):
        problem = "`sandbox_checks` is on, and no sandbox works on this machine."
        raise PreflightError(problem, "Install bubblewrap and allow user namespaces, or turn it off.")
    notices += [
        stored(
            "The copy setting names '{pattern}', which matches no file in {folder}.",
            pattern=pattern,
            folder=project.root,
        )
        for pattern in copies.unmatched(project.root, config.copy_in)
    ]
    folder = _package(inputs, repository, base)
    checks = _given_checks(inputs, folder)
    runs_nothing = inputs.documents and not checks
    if runs_nothing and config.setup is None:
        config = config.model_copy(update={"setup": ""})
    listing = Listing(repository, base, folder)
    inferred = Inferred("", []) if runs_nothing else infer(listing)
    detects = not checks and not inputs.documents and "checks" not in config.model_fields_set
    checks += inferred.checks(folder) if detects else []
    if detects and (unread := not_understood(listing, inferred)):
        names = headline(", ".join(unread), 200)
        notices.append(
            stored(
                "No set-up or test command was inferred from {names}. Set `setup` and `checks`.", names=names
            )
        )
    checks = _with_settings(checks, config)
    for command in sorted(config.check_paths.keys() - {check.command for check in checks}):
        notices.append(
            stored("`check_paths` names `{command}`, which is not a check of this run.", command=command)
        )
    plan = inputs.plan and Plan(**inputs.plan.model_dump(exclude={"version", "goal", "checks"}))
    decisions = _inherited_decisions(earlier) if earlier else []
    brief = Brief(
        path=ROOT,
        goal=inputs.goal,
        role=WORKER,
        checks=checks,
        decisions=decisions,
        split=config.modules.orchestration != "solo" and not start,
        topology="auto" if start else config.topology,
        plan=plan,
        from_user=True,
    )
    context = [
        *(earlier.charter.context if earlier else []),
        *(f"{CONTEXT}/{name}" for name in inputs.context.files),
    ]
    forms = {f"{CONTEXT}/{name}": f"{CONTEXT}/{form}" for name, form in inputs.context.forms.items()}
    run = run or new_run_id()
    charter = Charter(
        run=run,
        brief=brief,
        config=config,
        team=inputs.team and _team_brief(inputs.team),
        extensions=inputs.extensions,
        vendors=inputs.vendors,
        base=base,
        origin=earlier.charter.origin if earlier else base,
        snapshot=snapshot,
        follows=earlier.charter.run if earlier else "",
        head_start=start,
        earlier_caveats=lasting_caveats(earlier) if earlier else [],
        branch_name=branch,
        onto=inputs.options.get("onto") or (earlier.charter.onto if earlier else repository.current_branch()),
        context=list(dict.fromkeys(context)),
        text_forms=(earlier.charter.text_forms if earlier else {}) | forms,
        out=str(inputs.out or (RunFolder(project.root, run).outputs if inputs.documents else "")),
        formats=inputs.formats,
        working_notes=earlier.working_notes if earlier else [],
        detects_checks=detects,
        setup=inferred.setup if config.setup is None else config.setup,
        folder=folder,
        started_in=_subfolder(inputs, repository) or (earlier.charter.started_in if earlier else ""),
        notices=[*inputs.notices, *notices],
    )
    preflight(charter, project.root)
    return charter.model_copy(update={"learned": read_learned(project.root, repository.git.maybe, charter)})
