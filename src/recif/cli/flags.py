"""The arguments and flags that several commands share."""

from typing import Annotated, Any

import typer

from recif.cli import completion


def flag(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, show_default=False)


RunId = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]",
        help="A run, or the start of its id. The latest by default.",
        autocompletion=completion.runs,
    ),
]
Json = Annotated[bool, flag("--json", "Print one JSON document.")]
AgentName = Annotated[str | None, flag("--agent", "Only this agent, such as root/api.", "PATH")]
ConfigFile = Annotated[str | None, flag("--config", "Use this file in place of .recif/config.toml.", "FILE")]
Runtime = Annotated[
    str | None, flag("--runtime", "claude, codex, gemini, api, or one from your config.", "NAME")
]
Model = Annotated[str | None, flag("--model", "The model to use.", "MODEL")]
Jobs = Annotated[int | None, flag("--jobs", "Sessions at once (4).", "N")]
MaxAgents = Annotated[int | None, flag("--max-agents", "Agents in all (15).", "N")]
MaxDepth = Annotated[int | None, flag("--max-depth", "Levels of agents (3).", "N")]
BudgetUsd = Annotated[float | None, flag("--budget-usd", "Dollars in all (20).", "X")]
MaxTokens = Annotated[int | None, flag("--max-tokens", "Tokens in all, less cached reads (4 million).", "N")]
MaxTime = Annotated[float | None, flag("--max-time", "Seconds of work (7200).", "SECONDS")]
Detach = Annotated[bool, flag("--detach", "Go on in the background, and print the run's id.")]
Wait = Annotated[bool, flag("--wait", "Stay up until a usage limit lifts or an answer comes.")]
Topology = Annotated[str | None, flag("--topology", "auto, pipeline, parallel, orchestrator or debate.", "T")]
Complexity = Annotated[str | None, flag("--complexity", "auto, simple, medium or complex.", "C")]
Quality = Annotated[
    str | None, flag("--quality", "standard (checks only), review (the default) or debate.", "Q")
]
Oversight = Annotated[
    str | None, flag("--oversight", "autonomous, checkpoints (the default) or supervised.", "O")
]
Sector = Annotated[str | None, flag("--sector", "The field of work, such as software or finance.", "S")]
Temporal = Annotated[str | None, flag("--temporal", "The Temporal server that queues the work.", "HOST:PORT")]
Remote = Annotated[str | None, flag("--remote", "The git remote that all machines can reach.", "GIT_URL")]
ASK = "?"
"""Stands for the value of a flag that was given without one."""
