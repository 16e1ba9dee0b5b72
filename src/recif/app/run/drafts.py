"""A plan that waits for approval, as a file that a person may edit."""

from __future__ import annotations

from pathlib import Path

from recif.core.brief import lineage
from recif.core.config.roles import DUTIES
from recif.core.errors import InputError, suggestion
from recif.core.events import Asked
from recif.core.formats import documents
from recif.core.plan import Plan, PlanFile, problems, walk
from recif.core.secrets.restoring import restored
from recif.core.system.files import read_text, write_atomic
from recif.kernel.folder import RunFolder
from recif.reports.state import RunState

DRAFT = "plan.toml"


def plan_text(plan: Plan) -> str:
    import tomlkit

    return tomlkit.dumps(plan.model_dump(exclude_defaults=True))


def _heading(asked: Asked) -> str:
    return f"# Proposed in {asked.question}. Edit it if you wish, then approve it.\n"


def write_draft(folder: RunFolder, state: RunState) -> None:
    """For the oldest plan in question. Edits already made to its draft are kept."""
    asked = next((each for each in state.questions.values() if each.plan), None)
    if asked and asked.plan and not draft_of(folder, asked):
        write_atomic(folder.path / DRAFT, _heading(asked) + plan_text(asked.plan))
        write_atomic(folder.path / f".{DRAFT}.for", asked.question)


def draft_of(folder: RunFolder, asked: Asked) -> Path | None:
    owner, draft = folder.path / f".{DRAFT}.for", folder.path / DRAFT
    return draft if draft.exists() and owner.exists() and read_text(owner) == asked.question else None


def edited_plan(file: Path, state: RunState, asked: Asked) -> Plan | None:
    """Reads and checks a plan that a person has edited. None if it is the plan that was proposed."""
    written, proposed = documents.load(PlanFile, file), asked.plan or Plan(tasks=[])
    if not written.model_fields_set:
        raise InputError(f"{file}: it is empty.", "Write its tasks, or `tasks = []` for one agent alone.")
    plan = Plan(**written.model_dump(exclude={"version", "goal"}))
    if plan == asked.plan:
        return None
    restored(plan, proposed)  # Only the coordinator has the secrets, but it is too late to refuse there.
    above = [state.agents[path].plan for path in lineage(asked.agent)]
    roles = {*DUTIES, *state.charter.config.roles, *(task.role for task in walk(proposed.tasks))}
    roles |= {specialist.name for each in (plan, *above) if each for specialist in each.specialists}
    for task in walk(plan.tasks):
        if task.role and task.role not in roles:
            raise InputError(f"{file}: there is no role '{task.role}'.", suggestion(task.role, roles - {""}))
    agents = state.limits.max_agents - len(state.agents)
    levels = state.limits.max_depth - asked.agent.count("/") - 1
    if found := problems(plan, state.agents[asked.agent].brief.topology, agents=agents, levels=levels):
        raise InputError(f"{file}: {found[0]}")
    return plan
