"""A person's words to a run. They work whether it is running or waiting."""

from __future__ import annotations

from pathlib import Path

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of
from recif.app.run.drafts import draft_of, edited_plan
from recif.core.brief import ROOT
from recif.core.errors import InputError, suggestion
from recif.core.events import Answered, Asked, Told
from recif.core.formats.text import composed
from recif.core.plan import Plan
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.reports.state import RunState


def agent_named(state: RunState, name: str) -> str:
    """An agent's path, from the whole of it or from its end."""
    if (name := composed(name)) in state.agents:
        return name
    found = [path for path in state.agents if f"/{path}".endswith(f"/{name.strip('/')}")]
    if len(found) != 1:
        raise InputError(
            f"No single agent of run {state.charter.run} is named '{name}'.",
            suggestion(name, found or state.agents),
        )
    return found[0]


def reply_to(asked: Asked, approved: bool, text: str = "", plan: Plan | None = None) -> Answered:
    text = Masker().text(text)
    return Answered(
        agent=asked.agent,
        key=f"{asked.question}:answer",
        question=asked.question,
        approved=approved,
        text=text,
        plan=plan,
    )


def tell(text: str, run: str | None = None, *, agent: str = ROOT, project_dir: StrPath | None = None) -> str:
    """Reaches every later session of the agent and of those under it. Gives the run's id."""
    refuse_agents()
    folder = Project.find(project_dir).run(run)
    state = state_of(folder)
    if not text.strip():
        raise InputError("There is nothing to tell.", 'Give the words: recif tell "Use tabs"')
    if state.ended and state.ended.final:
        raise InputError(
            stored("Run {run} is over.", run=folder.run),
            stored('Go on from it: recif run --from {run} "..."', run=folder.run),
        )
    folder.post(Told(agent=agent_named(state, agent), text=Masker().text(text.strip())))
    return folder.run


def decide(
    approved: bool,
    text: str = "",
    run: str | None = None,
    *,
    agent: str | None = None,
    plan: StrPath | None = None,
    project_dir: StrPath | None = None,
) -> Asked:
    """Answers the oldest open question, of one agent if it is named, and gives that question."""
    refuse_agents()
    folder = Project.find(project_dir).run(run)
    state = state_of(folder)
    path = agent and agent_named(state, agent)
    asked = next((each for each in state.questions.values() if path in (None, each.agent)), None)
    if asked is None:
        over = state.ended and state.ended.final
        raise InputError(
            stored("Run {run} has no open question.", run=folder.run),
            "" if over or folder.live else stored("Go on: recif resume {run}", run=folder.run),
        )
    if plan and not asked.plan:
        raise InputError(
            stored("The open question is not about a plan: {title}", title=asked.title),
            stored("Leave --plan out."),
        )
    if text and approved and not asked.wants_text:
        fix = stored("Use `recif approve {run}`, or `recif reject {run} --comment TEXT`.", run=folder.run)
        raise InputError(stored("The open question takes a yes or a no: {title}", title=asked.title), fix)
    file = Path(plan) if plan else draft_of(folder, asked)
    folder.post(
        reply_to(asked, approved, text, edited_plan(file, state, asked) if approved and file else None)
    )
    return asked
