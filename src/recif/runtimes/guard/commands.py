"""The command policy: which shell commands an agent, or a check that a model wrote, may run.

It judges what a command line shows. What a program does once it runs is the sandbox's business.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from dataclasses import dataclass, replace
from itertools import takewhile

from recif.core.formats.arguments import (
    SHELLS,
    WRAPPERS,
    after_options,
    option_values,
    program_name,
    run_by,
    shell_options,
    wrapped,
)
from recif.core.formats.shell import UNKNOWN, Command, Script, ShellSyntaxError, parse
from recif.core.session import ALLOW_WRITES, Denial, Permissions
from recif.runtimes.guard import programs
from recif.runtimes.guard.programs import git_action
from recif.runtimes.guard.scope import is_inside, resolved, write_refusal

_DEVICE = re.compile(r"/dev/(null|stdout|stderr|tty|fd/\d+)")
_URL_ELSEWHERE = re.compile(r"\w+://(?!(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])([:/]|$))")
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin")
_READERS = programs.READERS | {"recif"}
_WRITERS = programs.UTILITIES | programs.TOOLCHAINS


def refusal(
    command: str, permissions: Permissions, worktree: str, *, folder: str = "", private_temp: bool = True
) -> Denial | None:
    """Why the command may not run, or None if it may.

    It starts in `folder`, or else in the worktree. With `private_temp`, it may make new files in /tmp.
    """
    try:
        _Shell(permissions, worktree, os.path.join(worktree, folder), private_temp).source(command)
    except _Refused as refused:
        return Denial(command[:200], refused.reason, refused.setting)
    except (ShellSyntaxError, RecursionError):
        return Denial(command[:200], "This could not be read as shell. Fix it, or write it more simply.")
    return None


@dataclass
class _Refused(Exception):
    reason: str
    setting: str = ""


def _allowing(prefix: str) -> str:
    return f"allow_commands = [{json.dumps(prefix)}]"


@dataclass
class _Shell:
    """Follows a script through its changes of folder, and raises at the first thing that it may not do."""

    permissions: Permissions
    worktree: str
    folder: str
    private_temp: bool

    def source(self, text: str) -> None:
        self._script(parse(text))

    def _script(self, script: Script) -> None:
        for step in script:
            if isinstance(step, Command):
                for output in step.outputs:
                    self._write(output)
                self._run(step.words, step.stdin)
            else:
                replace(self)._script(step)

    def _run(self, words: list[str], stdin: str | None = None, *, vouched: bool = False) -> None:
        """`vouched` is for what an allowed runner starts: any program will do, bar the forbidden ones."""
        if not words:
            return None
        name, arguments = program_name(words[0]), words[1:]
        _forbid(name, arguments)
        if name in WRAPPERS:
            return self._unwrap(name, arguments, stdin, vouched)
        if name in SHELLS or name in ("eval", "trap"):
            return self._interpret(name, arguments, stdin)
        if not self._is_granted(words):
            self._require_default(words, vouched)
        for path in programs.written_by(name, arguments):
            self._write(path)
        return self._follow(name, arguments)

    def _follow(self, name: str, arguments: list[str]) -> None:
        """Goes where an allowed command leads: to another folder, or to the commands that it starts."""
        if name in ("cd", "pushd"):
            target = after_options(arguments) or [self.worktree if arguments else os.path.expanduser("~")]
            self.folder = os.path.normpath(os.path.join(self.folder, target[0]))
        elif name == "popd":
            self.folder = self.worktree
        elif name == "git" and git_action(arguments) in programs.GIT_WRITERS:
            self._write(os.path.join(".", *option_values(arguments, ("-C", "--work-tree"))))
        elif name == "find":
            for index, argument in enumerate(arguments):
                if argument in ("-exec", "-execdir", "-ok", "-okdir"):
                    inner = takewhile(lambda word: word not in (";", "+"), arguments[index + 1 :])
                    self._run([word.replace("{}", os.path.join(arguments[0], UNKNOWN)) for word in inner])
        else:
            self._run(run_by(name, arguments), vouched=True)

    def _unwrap(self, name: str, arguments: list[str], stdin: str | None, vouched: bool) -> None:
        options, inner = wrapped(name, arguments)
        shell = replace(self) if name == "env" else self
        if name == "command" and {"-v", "-V"} & set(options):
            return
        if name == "env":
            shell.folder = os.path.join(self.folder, *option_values(options, ("-C", "--chdir")))
            if split := option_values(options, ("-S", "--split-string")):
                shell.source(" ".join([*split, *arguments[len(options) :]]))
                return
        elif name == "xargs" and inner:
            inner = [*inner, UNKNOWN]
        shell._run(inner, stdin, vouched=vouched)

    def _interpret(self, name: str, arguments: list[str], stdin: str | None) -> None:
        letters, operands = shell_options(arguments)
        if name == "eval":
            self.source(" ".join(arguments))
        elif name == "trap" or "c" in letters:
            replace(self).source("".join(operands[:1]))
        elif not operands and stdin:
            replace(self).source(stdin)
        elif not self.permissions.writes:
            raise _Refused("This role is read-only, and a script may write.", ALLOW_WRITES)
        elif not operands and stdin is None and "--version" not in arguments and not self._is_granted([name]):
            raise _Refused("A script piped into a shell cannot be checked. Run it directly.", _allowing(name))

    def _is_granted(self, words: list[str]) -> bool:
        if "*" in self.permissions.commands and self.permissions.writes:
            return True
        spellings = (words, [program_name(words[0]), *words[1:]])
        prefixes = [prefix.removesuffix(" *").split() for prefix in self.permissions.commands]
        return any(prefix and line[: len(prefix)] == prefix for prefix in prefixes for line in spellings)

    def _require_default(self, words: list[str], vouched: bool) -> None:
        name, arguments, home = program_name(words[0]), words[1:], os.path.dirname(words[0])
        writes = self.permissions.writes
        if writes and home and is_inside(os.path.join(self.folder, home), self.worktree) and name != "git":
            return
        if UNKNOWN in name:
            raise _Refused("The program's name is only known once it runs. Spell it out.", _allowing("*"))
        if outreach := programs.OUTREACH.match(shlex.join([name, *arguments])):
            reason = f"`{outreach[0]}` changes things outside the worktree."
            raise _Refused(reason, _allowing(outreach[0]))
        if name == "git":
            self._require_git(arguments)
        elif name in programs.FETCHERS:
            self._require_network(arguments)
        elif not (vouched or name in _READERS or name in _WRITERS):
            raise _Refused(f"`{name}` is not among the allowed commands.", _allowing(name))
        harmless = name not in _WRITERS and home in _SYSTEM_FOLDERS and programs.only_reads(name, arguments)
        if not writes and not harmless:
            raise _Refused(f"This role is read-only, and `{name}` may write here.", ALLOW_WRITES)

    def _require_git(self, arguments: list[str]) -> None:
        if (action := git_action(arguments)) not in programs.GIT_READERS | programs.GIT_WRITERS:
            reason = f"`git {action}` is not allowed. Leave your changes in the files: Récif commits them."
            raise _Refused(reason, _allowing(f"git {action}"))

    def _require_network(self, arguments: list[str]) -> None:
        local = any(map(_LOOPBACK.search, arguments)) and not any(map(_URL_ELSEWHERE.match, arguments))
        if not (self.permissions.network or (local and self.permissions.loopback)):
            access = "loopback" if local else "network"
            raise _Refused(f"This role has no {access} access.", f"[roles.NAME] {access} = true")

    def _write(self, path: str) -> None:
        if _DEVICE.fullmatch(path):
            return
        target = os.path.join(self.folder, path)
        if self.permissions.writes and (path.startswith(UNKNOWN) or self._is_temporary(target)):
            return
        if denial := write_refusal(target, self.permissions, self.worktree):
            hint = " For a temporary file, use mktemp." if path.startswith("/tmp/") else ""
            raise _Refused(denial.reason + hint, denial.setting)

    def _is_temporary(self, path: str) -> bool:
        """Whether it is a new name in /tmp. What is already there may be anyone's, even a repository."""
        if not (self.private_temp and re.match(r"/tmp/[\w.-]+(/|$)", path)) or ".." in path.split("/"):
            return False
        top = resolved(path.split("/")[2], "/tmp")
        return not os.path.lexists(top) and not resolved(self.worktree, "/").is_relative_to(top)


def _forbid(name: str, arguments: list[str]) -> None:
    """Raises for what no setting allows."""
    if name in programs.AGENTS:
        raise _Refused("An agent cannot start another agent.")
    if name == "recif" and not programs.RECIF_READERS.match(" ".join(after_options(arguments))):
        raise _Refused("An agent cannot start, approve or reconfigure a run.")
    if name == "git":
        action = git_action(arguments)
        aliased = any(value.startswith("alias.") for value in option_values(arguments, ("-c",)))
        if action in ("push", "send-pack") or aliased or (action == "subtree" and "push" in arguments):
            raise _Refused("An agent never pushes. Récif delivers the work on a branch.")
