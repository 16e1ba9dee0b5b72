"""Runs the commands that claims cite as their evidence: once each, and confined like a model's check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from recif.core.config.roles import WORKER
from recif.core.formats.text import digest
from recif.kernel.executor import CommandJob
from recif.kernel.run import Run
from recif.memory.evidence import command_of
from recif.memory.verdicts import Case
from recif.modules.memory.history import TRIED, RunHistory
from recif.runtimes.guard import programs
from recif.runtimes.guard.commands import refusal

_MOST, _SECONDS = 5, 120
_PROGRAM = re.compile(r"(?:\w+=\S* +)*(\./\S+|[a-z][\w+-]*?)[\d.]* +\S")
_KNOWN = {*programs.TOOLCHAINS, "git", "sh", "bash", "grep", "rg"}


def _cited(cases: Sequence[Case]) -> Iterator[str]:
    for case in cases:
        for command, is_marked in map(command_of, case.ticket.evidence if not case.again else ()):
            program = _PROGRAM.match(command)
            is_script = (
                program and program[1].startswith("./") and not re.search(r":\d|::|lines? \d", command)
            )
            if command and (is_marked or is_script or (program and program[1] in _KNOWN)):
                yield command


async def try_commands(run: Run, history: RunHistory, cases: Sequence[Case]) -> bool:
    """Tries on the accepted commit those that the policy allows a worker. Says whether there were any."""
    config, context = run.config, history.context
    permissions = config.permissions(config.role(WORKER))
    allowed = [
        command
        for command in dict.fromkeys(_cited(cases))
        if command not in {*context.checks, *context.failures}
        and not refusal(command, permissions, "/worktree")
    ]
    seconds = min(config.check_timeout, _SECONDS)
    for command in allowed[:_MOST]:
        job = CommandJob(command, history.code.commit, run.charter.folder, seconds, permissions)
        await run.root.try_command(f"{TRIED}{digest(command)}", job)
    return bool(allowed)
