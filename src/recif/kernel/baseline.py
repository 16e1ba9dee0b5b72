"""Tries the set-up and the root's checks before anything is spent."""

from __future__ import annotations

import os
import shlex

from recif.core.brief import Check
from recif.core.errors import PreflightError
from recif.core.events import BaselineTaken, CheckRan
from recif.core.system.commands import Finished
from recif.core.translation import stored
from recif.kernel.engine import Engine
from recif.kernel.executor import CommandJob
from recif.testing.changes import failing
from recif.workspace.commands import missing_program, named_files
from recif.workspace.failures import failing_tests
from recif.workspace.listing import Listing
from recif.workspace.scripts import calls_of


async def take_baseline(engine: Engine) -> BaselineTaken:
    if engine.charter.snapshot:  # No branch of the user's has it.
        engine.repository.keep(engine.charter.base)
    if start := engine.charter.head_start:
        engine.repository.keep(start.commit)
    # A command that cannot fail, so this tries the checkout and the set-up alone.
    if (setup := await _shell(engine, ":")).exit_code != 0:
        fix = stored('Fix it, or set `setup` in .recif/config.toml (`setup = ""` for none).')
        raise PreflightError(setup.output, fix)
    passed: list[bool | None] = []
    for check in engine.charter.brief.checks:
        if check.paths and check.origin != "detected":
            passed.append(None)
            continue
        ran = await engine.root.checker.baseline(check, engine.charter.base)
        _refuse_missing_program(ran)
        if not ran.passed:
            await _refuse_bad_syntax(engine, ran)
            await _refuse_unseen_files(engine, check)
            _refuse_suite_that_cannot_run(engine, ran)
        await engine.root.checker.keep(ran)
        passed.append(ran.passed)
    return BaselineTaken(passed=passed)


async def _shell(engine: Engine, command: str) -> Finished:
    return (
        await engine.commands.run(CommandJob(command, engine.charter.base, "", engine.config.check_timeout))
    )[0]


def _refuse_missing_program(ran: CheckRan) -> None:
    if program := missing_program(ran.check.command, ran.exit_code, ran.output):
        problem = stored(
            "The check `{command}` needs '{program}', which is not installed here.",
            command=ran.check.command,
            program=program,
        )
        fix = stored("Install it, activate its environment, or set `setup` in .recif/config.toml.")
        raise PreflightError(problem, fix)


def _refuse_suite_that_cannot_run(engine: Engine, ran: CheckRan) -> None:
    """A detected suite that is red may stay so. One that cannot run would then vouch for anything."""
    command, report = ran.check.command, engine.results.load(ran)
    if ran.check.origin != "detected":
        return
    others = stored(
        "If fixing it is the goal, require it: --check {command}. Or give another --check.",
        command=shlex.quote(command),
    )
    if ran.exit_code is None:
        problem = stored(
            "The detected tests, `{command}`, timed out after {seconds:g} s.",
            command=command,
            seconds=engine.config.check_timeout,
        )
        raise PreflightError(
            problem, stored("Raise `check_timeout` in .recif/config.toml. {others}", others=others)
        )
    none_ran = not {"passed", "failed"} & set(report.outcomes.values())
    if none_ran and (failing(report) or report.state == "incomplete" or _crashed_at_start(engine, ran)):
        cause = next(iter(report.load_errors.values()), "") or ran.output[-1500:]
        problem = stored(
            "The detected tests, `{command}`, cannot run: none gets as far as passing or failing.",
            command=command,
        )
        fix = stored(
            "Provide what they need, with `setup` or `copy` in .recif/config.toml. {others}", others=others
        )
        raise PreflightError(f"{problem}\n{engine.journal.masker.text(cause)}", fix)


def _crashed_at_start(engine: Engine, ran: CheckRan) -> bool:
    """Tells whether a check calls a runner that reports its tests, and shows no sign of having reached it."""
    base = Listing(engine.repository, ran.commit)
    return not ran.tests and not failing_tests(ran.output) and calls_of(ran.check, base, "").reaches_a_runner


async def _refuse_bad_syntax(engine: Engine, ran: CheckRan) -> None:
    # A shell that cannot read its command exits with 2, but so does many a test runner.
    if ran.exit_code == 2 and (await _shell(engine, f"set -n\n{ran.check.command}")).exit_code != 0:
        problem = stored("The shell cannot read the check `{command}`.", command=ran.check.command)
        raise PreflightError(f"{problem}\n{ran.output}", stored("Correct its quotes and brackets."))


async def _refuse_unseen_files(engine: Engine, check: Check) -> None:
    """An agent would write its own test in place of the one that the user has not committed."""
    repository = engine.repository
    for path in sorted(named_files(check.command, check.folder)):
        is_untracked = os.path.isfile(repository.root / path) and repository.read("HEAD", path) is None
        if is_untracked and (await _shell(engine, f"test -e {shlex.quote(path)}")).exit_code != 0:
            problem = stored(
                "The check `{command}` needs {path}, which is in your checkout but not committed.",
                command=check.command,
                path=path,
            )
            if repository.git.maybe("check-ignore", "--quiet", "--", path) is None:
                raise PreflightError(problem, stored("Commit it, or add --snapshot."))
            fix = stored(
                "Name a program on your PATH instead, or have `setup` make it or `copy` bring it in."
            )
            raise PreflightError(problem, fix)
