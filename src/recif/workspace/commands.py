"""Reads a check command: which programs it runs, and which tests and scripts it names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from recif.core.formats.arguments import (
    RUNNER_VALUED,
    SHELLS,
    WRAPPERS,
    after_options,
    names,
    program_name,
    run_by,
    shell_options,
    wrapped,
)
from recif.core.formats.shell import UNKNOWN, Command, Script, ShellSyntaxError, parse

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|[^/]*[._](test|spec)\.\w+|[^/]*Tests?\.(java|kt|cs))$"
)
_INTERPRETER = re.compile(r"python|pypy|node|deno|bun|tsx|ruby|perl|php|source|\.")
_VALUED = names("-W -X -r --require --import --loader")
_NO_SCRIPT = re.compile(r"-[A-Za-z]*[cem]|-m.+|-[np]|--(check|eval)")
_NOT_FOUND = re.compile(
    r"(?m)(?<![\w.+-])([\w.+-]+): (?:command )?not found$|(?:^|: )No module named ([\w-]+)$"
)
_SHELL_COMPLAINT = re.compile(r"(?m)^\S*sh: \S+ \d+\s?: ([\w.+-]+)\s?: [^:\n]+$")
"""With exit code 127, this is bash's "command not found" in any language."""
_PYTHON_TOOLS = {"pytest", "mypy", "ruff", "flake8", "pylint", "black", "tox", "nox", "coverage", "pyright"}


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def _parsed(command: str) -> Script:
    try:
        return parse(command)
    except (ShellSyntaxError, RecursionError):  # The shell may yet read it, so its files must still count.
        return [Command(part.split()) for part in re.split(r"[;&|()\n]", re.sub("['\"]", "", command))]


def _unwrapped(words: list[str]) -> list[str]:
    """The command itself, less what only starts it, such as `timeout 5` or `uv run`."""
    while words and not _INTERPRETER.fullmatch(name := program_name(words[0])):
        if name in WRAPPERS and not _is_relative(words[0]):
            words = wrapped(name, words[1:])[1]
        elif inner := run_by(name, after_options(words[1:], RUNNER_VALUED)):
            words = inner
        else:
            break
    return words


def _is_relative(program: str) -> bool:
    return "/" in program and not program.startswith("/")


def _commands(script: Script, folder: str = "") -> Iterator[tuple[Command, str]]:
    """Each command that a script runs, with the folder that it runs in."""
    for step in script:
        if not isinstance(step, Command):
            yield from _commands(step, folder)
        elif words := _unwrapped(step.words):
            letters, operands = shell_options(words[1:])
            if words[0] in ("cd", "pushd"):
                folder = posixpath.join(folder, *operands[:1])
            elif program_name(words[0]) in SHELLS and "c" in letters:
                yield from _commands(_parsed("".join(operands[:1])), folder)
            else:
                yield replace(step, words=words), folder


def _script_of(command: Command) -> list[str]:
    """The file that a command runs, if it runs one."""
    program, *arguments = command.words
    if program_name(program) in SHELLS:
        letters, operands = shell_options(arguments)
        return (
            [] if "n" in letters else (command.inputs if "s" in letters else operands or command.inputs)[:1]
        )
    if _INTERPRETER.fullmatch(program_name(program)):
        operands = after_options(arguments, _VALUED)
        options = arguments[: len(arguments) - len(operands)]
        return [] if any(map(_NO_SCRIPT.fullmatch, options)) else (operands or command.inputs)[:1]
    return [program] if "/" in program or program.endswith(".py") else []


@cache  # Each changed file is held against the checks of every agent.
def named_files(command: str, folder: str = "") -> frozenset[str]:
    """The paths, or globs, that would decide this check's result rather than be judged by it."""
    found = set()
    for each, place in _commands(_parsed(command), folder):
        operands = [word.partition("::")[0] for word in each.words[1:] if not word.startswith("-")]
        tests = [word for word in operands + each.inputs if is_test_file(posixpath.join(place, word))]
        found |= {posixpath.normpath(posixpath.join(place, word)) for word in tests + _script_of(each)}
    return frozenset(path for path in found if UNKNOWN not in path)


def missing_program(command: str, exit_code: int | None, output: str) -> str | None:
    """The program whose absence explains this result. A script that is yet to be written is not one."""
    programs = {each.words[0] for each, _ in _commands(_parsed(command))}
    for program, module in _NOT_FOUND.findall(output):
        if module in _PYTHON_TOOLS:
            return str(module)
        absent = program in programs and "||" not in command
        if absent or (exit_code == 127 and program and f"/{program}: " not in output):
            return str(program)
    complaints = _SHELL_COMPLAINT.findall(output) if exit_code == 127 else []
    return str(complaints[-1]) if complaints else None
