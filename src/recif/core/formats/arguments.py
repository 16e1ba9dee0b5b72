"""Reads the words of one shell command: its program, its options, and the command that it wraps."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import dropwhile


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = names("sh bash dash zsh ksh")
WRAPPERS = {
    "builtin": names(""),
    "command": names(""),
    "env": names("-u --unset -C --chdir"),
    "exec": names("-a"),
    "nice": names("-n"),
    "nohup": names(""),
    "setsid": names(""),
    "stdbuf": names("-i -o -e"),
    "time": names("-f -o"),
    "timeout": names("-s --signal -k --kill-after"),
    "xargs": names("-a -d -E -I -L -n -P -s"),
    "xvfb-run": names("-n -s"),
}
"""Programs that only run the rest of their line, with those of their options that take a value."""

RUNNERS = re.compile(
    r"(python|pypy)( -[A-Za-z]+)* -m|(uv|uv tool|poetry|pdm|pipenv|hatch|pipx) run|uvx|npx|bunx"
    r"|(npm|pnpm|yarn|bundle) (exec|dlx)|sudo|doas"
)
"""These run the rest of their line too, but what they run may be any tool of the project's."""
RUNNER_VALUED = names("--with --from --python --extra --group --project --directory --package -p -u")


def program_name(word: str) -> str:
    """Drops a program's folder and version: `/usr/bin/python3.12` is python, `codex@latest` is codex."""
    name = word.rpartition("/")[2].partition("@")[0]
    return re.sub(r"^(python|pypy|pip|gcc|g\+\+|clang|lua|php|ruby|recif)(-?[\d.]+|\.[\w.]+)$", r"\1", name)


def after_options(arguments: list[str], valued: Collection[str] = ()) -> list[str]:
    """The arguments from the first one that is neither an option nor an option's value."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in valued else 1
    return arguments[index:]


def option_values(arguments: list[str], options: Collection[str]) -> list[str]:
    values = []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        option, equals, value = argument.partition("=")
        if option in options:
            values.append(value if equals else following)
        elif argument[:2] in options:
            values.append(argument[2:])
    return values


def wrapped(name: str, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The options of one of the `WRAPPERS`, and the command that it runs."""
    inner = after_options(arguments, WRAPPERS[name])
    options = arguments[: len(arguments) - len(inner)]
    if name == "env":
        return options, list(dropwhile(lambda word: "=" in word, inner))
    return options, inner[1:] if name == "timeout" else inner


def run_by(name: str, arguments: list[str]) -> list[str]:
    """The command that one of the `RUNNERS` runs. Empty for any other program."""
    runner = RUNNERS.match(" ".join([name, *arguments, ""]))
    return after_options(arguments[runner[0].count(" ") :], RUNNER_VALUED) if runner else []


def shell_options(arguments: list[str]) -> tuple[str, list[str]]:
    """The one-letter options given to a shell, and what follows them."""
    letters, rest = "", list(arguments)
    while rest and rest[0].startswith(("-", "+")):
        option = rest.pop(0)
        letters += option[1:] if re.fullmatch("-[A-Za-z]+", option) else ""
        if re.fullmatch("[-+][A-Za-z]*[oO]|--rcfile|--init-file", option):
            del rest[:1]
    return letters, rest
