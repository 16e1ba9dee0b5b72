"""Tries the set-up and the root's checks before anything is spent."""

from __future__ import annotations

import os
import shlex

from recif.core.brief import ROOT, Check
from recif.core.errors import PreflightError
from recif.core.events import BaselineTaken, CheckRan
from recif.core.system.commands import Finished
from recif.kernel.engine import Engine
from recif.kernel.executor import CommandJob
from recif.workspace.commands import missing_program, named_files


async def take_baseline(engine: Engine) -> BaselineTaken:
    # A command that cannot fail, so this tries the checkout and the set-up alone.
    if (setup := await _shell(engine, ":")).exit_code != 0:
        fix = 'Mend it, or set `setup` in .recif/config.toml (`setup = ""` for none).'
        raise PreflightError(setup.output, fix)
    passed = []
    for check in engine.charter.brief.checks:
        ran = await engine.checks.run(ROOT, check, engine.charter.base, retry=check.origin == "detected")
        _refuse_missing_program(ran)
        if not ran.passed:
            await _refuse_bad_syntax(engine, ran)
            await _refuse_unseen_files(engine, check)
        passed.append(ran.passed)
    return BaselineTaken(passed=passed)


async def _shell(engine: Engine, command: str) -> Finished:
    return (
        await engine.checks.command(CommandJob(command, engine.charter.base, "", engine.config.check_timeout))
    )[0]


def _refuse_missing_program(ran: CheckRan) -> None:
    if program := missing_program(ran.check.command, ran.exit_code, ran.output):
        problem = f"The check `{ran.check.command}` needs '{program}', which is not installed here."
        fix = "Install it, activate its environment, or set `setup` in .recif/config.toml."
        raise PreflightError(problem, fix)


async def _refuse_bad_syntax(engine: Engine, ran: CheckRan) -> None:
    # A shell that cannot read its command exits with 2, but so does many a test runner.
    if ran.exit_code == 2 and (await _shell(engine, f"set -n\n{ran.check.command}")).exit_code != 0:
        problem = f"The shell cannot read the check `{ran.check.command}`.\n{ran.output}"
        raise PreflightError(problem, "Correct its quotes and brackets.")


async def _refuse_unseen_files(engine: Engine, check: Check) -> None:
    """An agent would write its own test in place of the one that the user has not committed."""
    repository = engine.repository
    for path in sorted(named_files(check.command, check.folder)):
        is_untracked = os.path.isfile(repository.root / path) and repository.read("HEAD", path) is None
        if is_untracked and (await _shell(engine, f"test -e {shlex.quote(path)}")).exit_code != 0:
            problem = (
                f"The check `{check.command}` needs {path}, which is in your checkout but not committed."
            )
            if repository.git.maybe("check-ignore", "--quiet", "--", path) is None:
                raise PreflightError(problem, "Commit it, or add --snapshot.")
            fix = "Name a program on your PATH instead, or have `setup` make it or `copy` bring it in."
            raise PreflightError(problem, fix)
