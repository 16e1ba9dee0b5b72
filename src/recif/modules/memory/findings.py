"""What a run has to propose: a person's words, its agents' Memory Events, and what Récif saw for itself."""

from __future__ import annotations

import re
from collections.abc import Iterator

from recif.core.brief import ROOT
from recif.core.config.roles import WORKER
from recif.core.events import CheckRan, SessionEnded, SessionStarted
from recif.core.formats.text import digest, headline
from recif.core.secrets.leaks import find_leaks
from recif.core.secrets.masking import MASK
from recif.core.system.places import worktrees_home
from recif.kernel.agent import Agent
from recif.kernel.run import Run
from recif.memory.evidence import JOURNAL
from recif.memory.proposals import memory_events
from recif.memory.records import ADJOURNING, PERSON, Proposal, Source
from recif.memory.routing import domains_of, track_record
from recif.modules.glossary import goal_terms, mentions
from recif.modules.memory.history import RunHistory

Finding = tuple[Source, Proposal]
CURATE = "curate"
LOOP = "goal "
"""Starts the subject of an entry for a task that was not delivered."""
_MOST = 5


def _source(run: Run, agent: str, session: str, role: str) -> Source:
    team = run.charter.team.name if run.charter.team else ""
    return Source(agent=agent, run=run.charter.run, session=session, role=role, team=team)


def _from_the_top(proposal: Proposal) -> Proposal:
    """Takes the worktree's own path off what an agent cites, or it would be refused as a machine's."""
    worktree = re.compile(rf"{re.escape(str(worktrees_home()))}/[^/]+/[^/]+/")
    evidence = [worktree.sub("", cited) for cited in proposal.evidence]
    return proposal.model_copy(update={"text": worktree.sub("", proposal.text), "evidence": evidence})


def said(run: Run, history: RunHistory) -> Iterator[Finding]:
    """Yields what a person said to the run, then its agents' Memory Events."""
    for route, remark in history.said():
        yield Source(agent=PERSON, run=run.charter.run, session=route), remark
    begun = {(started.agent, started.session): started for started in run.events(SessionStarted)}
    for ended in run.events(SessionEnded):
        started = begun.get((ended.agent, ended.session))
        if started and started.step != CURATE and ended.result.ending in ("done", "handover"):
            source = _source(run, ended.agent, ended.session, started.role)
            yield from ((source, _from_the_top(each)) for each in memory_events(ended.result.reply))


def loop_subject(goal: str) -> str:
    return f"{LOOP}{int(digest(goal), 16)}"


def _open_loop(agent: Agent, reason: str) -> Proposal:
    why = headline(reason, 200)
    text = f"Not delivered: {headline(agent.brief.goal, 300)}"
    text += "" if MASK in why or find_leaks(why) else f" ({why})"
    return Proposal(kind="open-loop", text=text, subject=loop_subject(agent.brief.goal), evidence=[JOURNAL])


def _track_record(agent: Agent, history: RunHistory) -> Proposal | None:
    run, brief = agent.run, agent.brief
    passed = agent.path in history.merged
    failed = any(not ran.passed for ran in history.all(CheckRan, agent.path)) and not passed
    if (
        brief.role == WORKER
        or agent.children
        or not (failed or (passed and (agent.checks or run.root.checks)))
    ):
        return None
    commit = history.merged[agent.path].commit if passed else ""
    changed = history.code.git("show", "--format=", "--name-only", commit) if commit else ""
    words = {domain for domain in agent.role().domains if mentions(goal_terms(brief.goal), domain)}
    domains = words | domains_of([*(changed or "").splitlines(), *brief.owns])
    return track_record(brief.role, domains, passed) if domains else None


def observed(run: Run, history: RunHistory) -> Iterator[Finding]:
    """The planner's decisions, the tasks that were left undone, and how each role did."""
    root, found = run.root, list[tuple[Agent, Proposal]]()
    if history.accepted(ROOT) and not root.brief.plan:
        found += [
            (root, Proposal(kind="decision", text=text, evidence=[JOURNAL]))
            for text in root.plan.decisions[:_MOST]
        ]
    undone = [
        (agent, ended.reason)
        for agent in run.agents.values()
        if not agent.children and (ended := agent.ended)
        if ended.status in ("failed", "blocked", "skipped")
    ]
    if not (root.ended and root.ended.status == "delivered"):
        found += [(agent, _open_loop(agent, reason)) for agent, reason in undone[:_MOST]]
    found += [(agent, record) for agent in run.agents.values() if (record := _track_record(agent, history))]
    for agent, proposal in found:
        yield _source(run, agent.path, ADJOURNING, agent.brief.role), proposal
