"""What keeps memory true and needs a model: curating, refreshing, and the loops that do so as a run ends."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from recif.app.ask_model import ask_model
from recif.app.memory import skills
from recif.app.options import Options
from recif.app.project import Project
from recif.app.run import runs
from recif.app.run.driver import RunObserver
from recif.app.trials.scratch import ScratchProject
from recif.core.errors import InputError, RecifError
from recif.core.formats.text import counted, dollars
from recif.core.system.places import state_home
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.kernel.signals import Declined
from recif.memory import refreshing
from recif.memory.records import Ticket
from recif.memory.refreshing import RefreshFindings
from recif.memory.verdicts import Verdicts
from recif.memory.writer import MemoryWriter
from recif.modules.registry import Registry

RESEARCHER = "memory-researcher"


async def curate(memory: MemoryWriter, options: Options) -> None:
    await memory.curate(
        partial(ask_model, "curate", kind=Verdicts, project_dir=options.get("project_dir"), options=options)
    )


class _Research(Module):
    """Makes a run of one read-only question."""

    def __init__(self, prompt: str) -> None:
        self._prompt = prompt
        self.findings: RefreshFindings | None = None

    async def on_run_start(self, run: Run) -> None:
        self.findings = await run.root.ask(
            Request("refresh", self._prompt, run.charter.base, RESEARCHER), RefreshFindings
        )
        raise Declined("It has its answer.")


@dataclass(frozen=True)
class Refreshed:
    tickets: list[Ticket]
    spent: str


def _spent(costs: Sequence[float | None], tokens: int) -> str:
    known = [cost for cost in costs if cost is not None]
    amount = dollars(sum(known)) if len(known) == len(costs) else "an unknown sum"
    return f"It spent {amount} and {tokens:,} tokens."


async def refresh(
    memory: MemoryWriter, options: Options, team: str = "", everything: bool = False
) -> Refreshed | None:
    """Has a model check the entries that are due, or `everything`. None if there is nothing to check."""
    settings, (entries, sources) = memory.settings, refreshing.due(memory, everything)
    if not entries and not sources:
        return None
    project = Project.find(memory.root)
    if not (head := project.repository.resolve("HEAD")):
        raise InputError("There is no commit to examine.", "Commit your work first.")
    research = _Research(refreshing.question(entries, sources))
    scratch = ScratchProject(project, state_home() / "trials" / f"refresh-{os.urandom(6).hex()}")
    ours: dict[str, Any] = {
        "budget_usd": settings.loop_budget_usd,
        "max_tokens": settings.loop_max_tokens,
        "max_time": settings.loop_max_time,
        "roles": {RESEARCHER: {"profile": "explore", "writes": False, "web": bool(sources)}},
        "memory": {"recall": False},
        "setup": "",
        "checks": [],
    }
    try:
        scratch.prepare(head)
        result = await runs.start(
            "Refresh the project's memory.",
            scratch.options(options, **ours),
            RunObserver(),
            Registry([research]),
        )
    finally:
        scratch.remove()
    if research.findings is None:
        raise RecifError(
            f"The refresh came back with nothing. {result.reason}", "Try again: recif memory refresh"
        )
    with memory.curating() as curator:
        filed = curator.file(refreshing.proposals(research.findings, entries, team))
    refreshing.record(memory, entries, sources)
    memory.settle("")
    return Refreshed([memory.ticket(each) for each in filed], _spent([result.cost_usd], result.tokens))


def _as_in(run: Run) -> Options:
    """The options of a run with the same runtimes and team as this one."""
    chosen = run.config.model_dump(
        mode="json",
        include={"runtime", "model", "profiles", "runtimes", "sandbox", "quality", "memory"},
        exclude_defaults=True,
    )
    team = run.charter.team.folder if run.charter.team else ""
    return {"project_dir": run.project, "settings": chosen, "team": team or None}


async def refresh_loop(memory: MemoryWriter, run: Run) -> str:
    done = await refresh(memory, _as_in(run), run.charter.team.name if run.charter.team else "")
    return f"A refresh filed {counted(len(done.tickets), 'ticket')}. {done.spent}" if done else ""


async def trial_loop(memory: MemoryWriter, run: Run) -> str:
    """Tries the oldest candidate of this team that has had no trial, and has tasks to replay."""
    known, team = skills.skills_of(memory), run.charter.team.name if run.charter.team else ""
    for candidate in known.all():
        untried = candidate.status == "candidate" and not candidate.trials and candidate.team == team
        if untried and (tasks := skills.past_tasks(known, candidate)):
            tried = await skills.run_trial(
                known, candidate, skills.plan_trial(known, candidate, tasks, _as_in(run))
            )
            trial = tried.trials[-1]
            spent = _spent(
                [each["cost_usd"] for each in trial.attempts], sum(each["tokens"] for each in trial.attempts)
            )
            said = f"Trial of the {tried.kind} {tried.name}: {trial.verdict} ({tried.status}). {spent}"
            return said if known.obstacles(tried) else f"{said} To use it: recif skill promote {tried.id}"
    return ""
