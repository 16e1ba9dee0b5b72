"""Asks a person at a terminal what they want, in ordinary words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import typer

from recif.app.options import Options
from recif.app.teams.manage import here, with_sector_team
from recif.cli.flags import ASK
from recif.teams import catalogue

if TYPE_CHECKING:
    from questionary import Question

_DECIDE = "Decide for me"
_QUESTIONS: dict[str, tuple[str, dict[str, str | None]]] = {
    "sector": (
        "What kind of work is it?",
        {
            _DECIDE: None,
            "Software": "software",
            "Marketing": "marketing",
            "Research": "research",
            "Finance": "finance",
        },
    ),
    "complexity": (
        "How hard is it?",
        {
            _DECIDE: None,
            "Simple: the way is clear": "simple",
            "Medium: it has several parts": "medium",
            "Complex: the approach should be argued over first": "complex",
        },
    ),
    "topology": (
        "How should the agents work together?",
        {
            _DECIDE: None,
            "One after another, each stage checked": "pipeline",
            "Side by side": "parallel",
            "Under a lead, who fits the parts together": "orchestrator",
            "Debate first, then act": "debate",
        },
    ),
    "oversight": (
        "When should they ask you?",
        {
            "Before spending, and before the plan is carried out": "checkpoints",
            "Also before each piece of work is accepted": "supervised",
            "Only if they are stuck": "autonomous",
        },
    ),
    "quality": (
        "How should the work be judged?",
        {
            "By the checks and a reviewer": "review",
            "By the checks alone (cheapest)": "standard",
            "By the checks and a panel of reviewers (dearest)": "debate",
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

    return choices[_ask(questionary.select(prompt, list(choices)))]


def write(prompt: str, required: bool = True) -> str:
    import questionary

    return str(
        _ask(questionary.text(prompt, validate=lambda text: bool(text.strip()) or not required))
    ).strip()


def preferences(*names: str) -> dict[str, Any]:
    """The answers other than "decide for me", as keys of the configuration."""
    answers = {name: choose(*_QUESTIONS[name]) for name in names or _QUESTIONS}
    return {name: answer for name, answer in answers.items() if answer}


def interview() -> tuple[str, Options]:
    answers = preferences("sector")
    goal = write("What do you want done?")
    answers |= preferences("complexity", "topology", "oversight", "quality")
    return goal, {"settings": with_sector_team(answers)}


def choose_team(prompt: str, none: str) -> str | None:
    return choose(prompt, {none: None} | {entry.name: entry.name for entry in catalogue.entries(here())})


def complete(goal: str | None, options: Options) -> tuple[str | None, Options]:
    """Asks for the goal or the team, if one is missing."""
    no_goal = goal is None and not options.get("goal_file") and not options.get("plan")
    if options.get("team") == ASK or (no_goal and not options.get("team")):
        options = options | {"team": choose_team("Which team?", "No team in particular")}
    return write("What do you want done?") if no_goal else goal, options
