"""Asks a person at a terminal what they want, in ordinary words."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from recif.app.options import Options
from recif.app.teams.manage import find_team, here, in_repository, with_sector_team
from recif.cli.flags import ASK
from recif.core.translation import tr
from recif.teams import catalogue

if TYPE_CHECKING:
    from questionary import Question

_OTHER = "other"


def _questions() -> dict[str, tuple[str, dict[str, str | None]]]:
    """Gives each key's question, and the value that each answer stands for."""
    undecided: dict[str, str | None] = {tr("Decide for me"): None}
    return {
        "sector": (
            tr("What kind of work is it?"),
            undecided
            | {
                tr("Software"): "software",
                tr("Marketing"): "marketing",
                tr("Research"): "research",
                tr("Finance"): "finance",
                tr("Something else"): _OTHER,
            },
        ),
        "complexity": (
            tr("How hard is it?"),
            undecided
            | {
                tr("Simple: the way is clear"): "simple",
                tr("Medium: it has several parts"): "medium",
                tr("Complex: the approach should be argued over first"): "complex",
            },
        ),
        "topology": (
            tr("How should the agents work together?"),
            undecided
            | {
                tr("One after another, each stage checked"): "pipeline",
                tr("Side by side"): "parallel",
                tr("Under a lead, who fits the parts together"): "orchestrator",
                tr("Debate first, then act"): "debate",
            },
        ),
        "oversight": (
            tr("When should they ask you?"),
            {
                tr("Before spending, and before the plan is carried out"): "checkpoints",
                tr("Also before each piece of work is accepted"): "supervised",
                tr("Only if they are stuck"): "autonomous",
            },
        ),
        "quality": (
            tr("How should the work be judged?"),
            {
                tr("By the checks and a reviewer"): "review",
                tr("By the checks alone (cheapest)"): "standard",
                tr("By the checks and a panel of reviewers (dearest)"): "debate",
            },
        ),
    }


def _ask(question: Question) -> Any:
    try:
        return question.unsafe_ask()
    except (KeyboardInterrupt, EOFError):
        raise typer.Exit(130) from None


def choose(prompt: str, choices: Mapping[str, str | None]) -> str | None:
    import questionary

    return choices[_ask(questionary.select(prompt, list(choices), instruction=tr("(Use arrow keys)")))]


def write(prompt: str, required: bool = True) -> str:
    import questionary

    def check(text: str) -> bool | str:
        return bool(text.strip()) or not required or tr("Write a few words.")

    return str(_ask(questionary.text(prompt, validate=check))).strip()


def _answer(prompt: str, choices: Mapping[str, str | None]) -> str | None:
    answer = choose(prompt, choices)
    return write(tr("Which field? (law, teaching, health...)")) if answer == _OTHER else answer


def preferences(*names: str) -> dict[str, Any]:
    """The answers other than "decide for me", as keys of the configuration."""
    questions = _questions()
    answers = {name: _answer(*questions[name]) for name in names or questions}
    return {name: answer for name, answer in answers.items() if answer}


def _source() -> str:
    import questionary

    def check(text: str) -> bool | str:
        return os.path.exists(os.path.expanduser(text.strip() or ".")) or tr(
            "There is no such file or folder."
        )

    prompt = tr("Which file or folder should they read? (Enter for none)")
    return str(_ask(questionary.path(prompt, validate=check))).strip()


def _outside_a_repository(sector: str) -> Options:
    """Asks what a plain folder leaves open: whether a document is wanted, and from which files."""
    from recif.app.run.sources import documents_in

    team, documents = with_sector_team({"sector": sector}).get("team"), documents_in(Path.cwd())
    if team and find_team(team).manifest.delivers == "code":
        return {}
    if not team:
        kinds = {tr("A document"): "document", tr("Code, in a new git repository"): None}
        if not ((sector or documents) and choose(tr("What should you get back?"), kinds)):
            return {}
    source = _source() if documents else ""
    return {"format": ["docx"], "context": [source] if source else []}


def interview() -> tuple[str, Options]:
    answers = preferences("sector")
    goal = write(tr("What do you want done?"))
    answers |= preferences("complexity", "topology", "oversight", "quality")
    options: Options = {} if in_repository() else _outside_a_repository(answers.get("sector", ""))
    return goal, options | {"settings": with_sector_team(answers)}


def choose_team(prompt: str, none: str) -> str | None:
    return choose(prompt, {none: None} | {entry.name: entry.name for entry in catalogue.entries(here())})


def complete(goal: str | None, options: Options) -> tuple[str | None, Options]:
    """Asks for the goal or the team, if one is missing."""
    no_goal = goal is None and not any(map(options.get, ("goal_file", "plan", "issue")))
    if options.get("team") == ASK or (no_goal and not options.get("team")):
        options = options | {"team": choose_team(tr("Which team?"), tr("No team in particular"))}
    return write(tr("What do you want done?")) if no_goal else goal, options
