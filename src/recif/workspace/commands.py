"""Reads a check command: which programs it runs, and which tests and scripts it names."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|[^/]*[._](test|spec)\.\w+|[^/]*Tests?\.(java|kt|cs))$"
)
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|source|\.")
_WRAPPER = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?|!|\{|env|time|timeout|nice|exec|uv|poetry|run|npx|if|then|do")
_NOT_FOUND = re.compile(
    r"(?m)(?<![\w.+-])([\w.+-]+): (?:command )?not found$|(?:^|: )No module named ([\w-]+)$"
)
_PYTHON_TOOLS = {"pytest", "mypy", "ruff", "flake8", "pylint", "black", "tox", "nox", "coverage", "pyright"}


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = command.split()
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token.strip(";&|()"):
            words.append(token)
        elif words := list(dropwhile(_WRAPPER.fullmatch, words)):
            inline = words[0].endswith("sh") and "-c" in words[:-1]
            yield from _simple_commands(words[words.index("-c") + 1]) if inline else [words]
            words = []


@cache  # Each changed file is held against the checks of every agent.
def named_files(command: str, folder: str = "") -> frozenset[str]:
    """The paths, or globs, that would decide this check's result rather than be judged by it."""
    found = set()
    for program, *arguments in _simple_commands(command):
        operands = [word.partition("::")[0] for word in arguments if not word.startswith("-")]
        if program == "cd":
            folder = posixpath.join(folder, *operands[:1])
            continue
        named = [word for word in operands if is_test_file(posixpath.join(folder, word))]
        if _INTERPRETER.fullmatch(posixpath.basename(program)):
            named += [] if {"-m", "-c", "-e", "-n", "--check"} & set(arguments[:2]) else operands[:1]
        elif "/" in program:
            named.append(program)
        found |= {posixpath.normpath(posixpath.join(folder, word)) for word in named}
    return frozenset(found)


def missing_program(command: str, exit_code: int | None, output: str) -> str | None:
    """The program whose absence explains this result. A script that is yet to be written is not one."""
    programs = {words[0] for words in _simple_commands(command)}
    for program, module in _NOT_FOUND.findall(output):
        if module in _PYTHON_TOOLS:
            return str(module)
        absent = program in programs and "||" not in command
        if absent or (exit_code == 127 and program and f"/{program}: " not in output):
            return str(program)
    return None
