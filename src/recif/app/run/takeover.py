"""Stops one agent, gives a person its work in a folder, and takes that back."""

from __future__ import annotations

import time
from dataclasses import dataclass

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of, state_with_secrets
from recif.app.run import rounds
from recif.app.run.control import agent_named, reply_to
from recif.app.run.unfinished import attempt_of
from recif.core.brief import ROOT
from recif.core.errors import InputError
from recif.core.events import Asked
from recif.core.formats.text import listing
from recif.core.system.locks import is_locked
from recif.core.translation import stored
from recif.executors.local import LocalExecutor
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.kernel.takeover import folder_mark, folder_ref, stop_key
from recif.reports.state import AgentState, RunState
from recif.runtimes.folder import SessionFolder
from recif.workspace.pool import Claim, Pool

_POLL = 0.05


@dataclass(frozen=True)
class Takeover:
    run: str
    agent: str
    path: str
    """The folder, with the agent's work and its dependencies."""
    warning: str = ""


def _is_at_work(agent: AgentState) -> bool:
    return bool(agent.started) and not agent.ended and all(child.ended for child in agent.children)


def _chosen(state: RunState, name: str | None) -> str:
    """Returns the agent that is named, or else the only one that has a question, or is at work."""
    working = [path for path, agent in state.agents.items() if _is_at_work(agent)]
    asking = [path for path in working if any(each.agent == path for each in state.questions.values())]
    run, fitting = state.charter.run, [agent_named(state, name)] if name else asking or working
    if len(fitting) == 1 and fitting[0] in working:
        return fitting[0]
    if not working:
        raise InputError(f"No agent of run {run} has started.", f"Let it start first: recif resume {run}")
    problem = f"{fitting[0]} is not working on files of its own." if name else "Several agents are at work."
    raise InputError(problem, f"Name one of {listing(working, 20)}: recif takeover {run} {working[0]}")


def _ask(folder: RunFolder, agent: str) -> Asked:
    """Posts the question that stands for the takeover, unless it is open already."""
    state, events = state_of(folder), [*journal.read(folder.journal), *journal.inbox(folder.inbox)]
    earlier = {
        each.question for each in events if isinstance(each, Asked) and each.takeover and each.agent == agent
    }
    for question in earlier & state.questions.keys():
        return state.questions[question]
    question = f"{agent}:takeover-{len(earlier) + 1}"
    asked = Asked(
        agent=agent,
        key=question,
        question=question,
        title=stored("Have you finished with the work of {agent}?", agent=agent),
        text=stored(
            "A yes, or `recif resume`, checks what you left. With a no, the agent goes on from its own work."
        ),
        takeover=True,
    )
    folder.post(asked)
    return asked


def _wait_until_stopped(folder: RunFolder, asked: Asked) -> None:
    reader = journal.JournalReader(folder.journal)
    keys = (stop_key(asked), f"{asked.agent}:ended")
    while folder.live and not any(event.key in keys for event in reader.new_events()):
        time.sleep(_POLL)
    if (agent := state_of(folder).agents[asked.agent]).ended:
        folder.post(reply_to(asked, False))
        raise InputError(f"{asked.agent} ended before it could be stopped: it is {agent.status}.")
    for name in (name for name, session in agent.sessions.items() if not session.ended):
        session = SessionFolder(folder.session(asked.agent, name))  # Its coordinator is dead.
        while is_locked(session.supervisor_lock):
            session.stop.touch()
            time.sleep(_POLL)


def takeover(
    run: str | None = None, agent: str | None = None, *, project_dir: StrPath | None = None
) -> Takeover:
    """Stops one agent, and returns a folder with its work. `resume` checks what is left there."""
    refuse_agents()
    project = Project.find(project_dir)
    state = state_of(folder := _with_person(project, project.run(run)))
    if state.status(live=False) == "delivered":
        raise InputError(
            f"Run {folder.run} is delivered.", f"Work on its branch: git switch {state.charter.branch}"
        )
    if state.ended and state.ended.final:
        folder, path = rounds.prepare(project, folder) or folder, ROOT
    elif state.charter.is_round and not state.root.started and state.questions:
        path = ROOT
    else:
        path = _chosen(state, agent)
    _wait_until_stopped(folder, asked := _ask(folder, path))
    state, mark = state_with_secrets(folder), folder_mark(folder.run, asked)
    given = Pool(project.repository).claimed(lambda claim: claim.mark == mark)
    if given and given[0].path.is_dir():
        return Takeover(folder.run, path, str(given[0].path))
    commit = attempt_of(project, folder, state, state.agents[path]).commit
    project.repository.set_ref(f"{(ref := folder_ref(state.charter, asked))}-start", commit)
    place, warning = LocalExecutor(project.repository, folder, state.charter).lend(
        Claim(str(folder.path), commit, ref, mark)
    )
    return Takeover(folder.run, path, str(place), warning)


def _open_takeovers(folder: RunFolder) -> list[Asked]:
    return [asked for asked in state_of(folder).questions.values() if asked.takeover]


def _with_person(project: Project, folder: RunFolder) -> RunFolder:
    """Returns the round in which a person has the work of a run that is over, or else that run."""
    if folder.rounds.exists() and _open_takeovers(last := rounds.newest(project, folder)):
        return last
    return folder


def give_back(project: Project, folder: RunFolder) -> RunFolder | None:
    """Ends a run's takeovers, and returns the run that must go on. None if there were none."""
    taken = _open_takeovers(folder := _with_person(project, folder))
    for asked in taken:
        folder.post(reply_to(asked, True))
    return folder if taken else None
