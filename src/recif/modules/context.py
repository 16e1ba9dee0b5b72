"""Gives each working session the hand-offs, skills and files that bear on it, within a size budget."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from posixpath import basename

from recif.core.brief import Skill, parent_of
from recif.core.events import SessionEnded
from recif.core.formats import globs
from recif.core.formats.replies import without_memory_events, working_note
from recif.core.formats.text import counted, headline
from recif.core.prompts import clip, fenced, render
from recif.core.steps import step, step_of
from recif.core.system.threads import in_thread
from recif.documents.diff import content, shown
from recif.documents.reading import is_packed
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.memory.words import terms
from recif.modules.glossary import goal_terms, mentions
from recif.modules.messages import outcome

_MATCHED_SKILLS = 2  # More than two or three skills at once have been measured to help less.
_MOST_FILES = 8
_START, _LARGEST = 1500, 2_000_000
_MOST_LISTED = 150
_CHANGELOG = re.compile(r"(?i)\b(change ?log|changes\.|history\.|news\.)")
_PATH = re.compile(r"(?<![\w./-])\w[\w./-]*\.\w+")


def _hand_offs(agent: Agent) -> Iterator[str]:
    """From the tasks that it needs, the nearest first, then from those that its ancestors needed."""
    run = agent.run
    paths = [f"{parent_of(each.path)}/{need}" for each in agent.lineage() for need in each.brief.needs]
    for path in paths:
        earlier = (f"{parent_of(path)}/{need}" for need in run.agents[path].brief.needs)
        paths += [each for each in earlier if each not in paths]
        if ended := outcome(run, path):
            said = clip(without_memory_events(ended.summary), 6000)
            yield f"### Hand-off from {ended.agent}\n\n{fenced(said)}"


def matched_skills(skills: Iterable[Skill], goal: str) -> list[Skill]:
    """Finds the few skills that fit a goal best: by their keywords, or else by their descriptions."""
    words = goal_terms(goal)

    def fit(skill: Skill) -> int:
        named = 100 * ("-" in skill.name and skill.name in goal)
        if skill.keywords:
            return named + 2 * sum(len(terms(each)) for each in skill.keywords if mentions(words, each))
        return named + 2 * len(words & terms(skill.name)) + len(words & terms(skill.description))

    return sorted((skill for skill in skills if fit(skill) > 1), key=fit, reverse=True)[:_MATCHED_SKILLS]


def _methods(agent: Agent, skills: list[Skill]) -> list[Skill]:
    """Matches skills to the goal. A lone agent's plan may name one, and a revision recalls its first goal."""
    if agent.parent:
        return matched_skills(skills, agent.brief.goal)
    named = [skill.name for skill in skills if "-" in skill.name and skill.name in agent.plan.reason]
    first_goal = " ".join(agent.brief.decisions[:1]) if agent.run.charter.out else ""
    return matched_skills(skills, " ".join([*named, agent.brief.goal])) or matched_skills(skills, first_goal)


def _skills(agent: Agent, request: Request) -> Iterator[str]:
    team, own = agent.run.charter.team, agent.role(request.role).skills
    skills = team.skills if team else []
    others = [skill for skill in skills if skill.name not in own and request.writes]
    matched = _methods(agent, others) if others else []
    for skill in [*(skill for skill in skills if skill.name in own), *matched]:
        yield f"### Skill: {skill.name}\n\n{skill.body}"


def _files(agent: Agent, commit: str, room: int) -> Iterator[str]:
    """Yields the files that the goal names, then those that the task owns, the nearest to the goal first."""
    brief, repository = agent.brief, agent.run.repository
    named = list(dict.fromkeys(_PATH.findall(brief.goal[:20_000])))[:50]
    if _CHANGELOG.search(brief.goal[:20_000]):
        named += [
            path
            for path in repository.files(commit)
            if path.count("/") < 2 and _CHANGELOG.match(basename(path))
        ][:1]
    folders = [re.sub(r"[^/]*[*?\[].*", "", globs.anchored(pattern)).lstrip("/") for pattern in brief.owns]
    places = [place for place in (*named, *folders) if place and ".." not in place]
    entries = repository.git.paths("ls-tree", "-r", "--long", commit, "--", *places) if places else []
    sizes = {path: details.split()[3] for details, _, path in (entry.partition("\t") for entry in entries)}
    sizes = {path: size for path, size in sizes.items() if size.isdigit() and int(size)}
    small = [
        path for path, size in sizes.items() if int(size) < room or (path in named and int(size) < _LARGEST)
    ]
    wanted = [path for path in small if path in named or globs.owned(brief.owns, path)]
    wanted = [path for path in wanted if path in named or not re.search(r"(^|/)\.|\.lock$|-lock\.", path)]
    goal = terms(brief.goal[:20_000])

    def rank(path: str) -> tuple[bool, bool, int]:
        return path not in named, path not in brief.owns, -len(goal & terms(path))

    for path in sorted(wanted, key=rank)[:_MOST_FILES]:
        data = content(repository.git, commit, path) if is_packed(path) else None
        if text := shown(path, data) if data else repository.text(commit, path):
            whole = len(text) < (_START if _CHANGELOG.match(basename(path)) else room)
            title, text = (path, text) if whole else (f"{path} (its start)", text[:_START])
            yield f"### File: {title}\n\n{fenced(text)}"


def _file_list(agent: Agent, commit: str) -> Iterator[str]:
    """Lists the repository, with folders in place of their files from the depth at which it is too long."""
    files = agent.run.repository.files(commit)
    for depth in range(6, 0, -1):
        places = Counter(
            "/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in (f.split("/") for f in files)
        )
        if len(places) <= _MOST_LISTED:
            break
    lines = [
        f"{place} ({counted(number, 'file')})" if place[-1] == "/" else place
        for place, number in places.items()
    ]
    if lines:
        yield "### The files\n\n" + fenced("\n".join(lines[:_MOST_LISTED]).encode(errors="replace").decode())


def _assemble(agent: Agent, request: Request) -> list[str]:
    room, chosen = agent.run.config.modules.context_budget, []
    parts = [*_skills(agent, request)]
    if request.step in ("plan", "work"):
        parts = [*_hand_offs(agent), *parts]
    if request.step == "plan":
        parts += _file_list(agent, request.commit)
    if request.step == "work" and room:
        parts += _files(agent, request.commit, room)
    for part in parts:
        if len(part) <= room:
            chosen.append(part)
            room -= len(part)
    return chosen


class ContextAssembly(Module):
    """Adds the hand-offs, skills and files that bear on a session."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if parts := await in_thread(_assemble, agent, request):
            request.sections.append("\n\n".join(["## Context", *parts]))


class WorkingMemory(Module):
    """Carries what an agent said from one of its sessions to the next: its last note, or a journal of all."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if request.writes:
            sessions = agent.run.events(SessionEnded, agent.path)
            replies = [each for each in sessions if step(step_of(each.session)).writes and each.result.reply]
            journal = [(ended.session, headline(ended.result.reply, 200)) for ended in replies[-40:]]
            kept = agent.run.config.modules.working_memory
            note = working_note(replies[-1].result.reply) if replies else ""
            request.sections.append(
                render("working_memory", note=note, journal=journal if kept == "journal" else [])
            )
