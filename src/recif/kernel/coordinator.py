"""Takes a run from wherever its journal stops to its next end."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress

from recif.core.brief import ROOT
from recif.core.errors import GitError, PreflightError, RecifError, describe
from recif.core.events import (
    AgentEnded,
    BaselineTaken,
    Concluded,
    Merged,
    Noted,
    Rejected,
    RunEnded,
    RunResumed,
    RunStatus,
    SessionStarted,
)
from recif.core.system.processes import kill_marked
from recif.core.system.threads import in_thread
from recif.kernel.baseline import take_baseline
from recif.kernel.delivery import deliver
from recif.kernel.run import Run
from recif.kernel.signals import Declined, Failure, Pause

_RUN_STATUS: dict[str, RunStatus] = {"delivered": "delivered", "partial": "partial", "skipped": "partial"}
# Git and SQLite say so only in words.
_NO_ROOM = re.compile("No space left|quota exceeded|File too large|disk is full|disk I/O error")


async def coordinate(run: Run) -> RunEnded:
    """Raises `PreflightError` if the run cannot begin. Whatever else happens, no process is left."""
    run.look_outside()
    run.repository.clear_ref_locks(run.line_ref(ROOT), run.charter.refs)
    if run.journal.all(RunResumed):  # A dead coordinator's check may hold the port that the next one needs.
        await in_thread(kill_marked, f"{run.charter.run}/command")
    watch = asyncio.create_task(_poll(run))
    adopted = run.sessions.adopt_all()
    try:
        ended = await _finish(run, await _outcome(run))
    finally:
        run.halt(Pause("interrupted", "It was interrupted."))
        await asyncio.gather(*adopted, return_exceptions=True)
        watch.cancel()
        await run.executor.close()
    return run.journal.append(ended)


async def _poll(run: Run) -> None:
    """Without its watch, a run would heed neither its time limit nor `recif cancel`."""
    try:
        await run.keep_watch()
    except Exception as error:
        run.halt(Pause("failed", describe(error)))


async def _outcome(run: Run) -> RunEnded:
    try:
        baseline = await run.journal.step("baseline", BaselineTaken, lambda: take_baseline(run))
        commands = (check.command for check in run.charter.brief.checks)
        run.baseline = dict(zip(commands, baseline.passed, strict=True))
        with run.budget.working():
            for module in run.modules:
                await module.on_run_start(run)
        await _restore_branch(run)
        return await _conclude(run, await deliver(run.root))
    except Failure as failure:
        return RunEnded(status="failed", reason=failure.reason, final=True)
    except Pause as paused:
        pause = run.halted or paused
        return RunEnded(status=pause.status, reason=pause.reason, final=False, reset_at=pause.reset_at)
    except Declined as declined:
        return RunEnded(status="cancelled", reason=str(declined), final=True)
    except Exception as error:
        if run.journal.all(SessionStarted) or run.journal.has(run.root.key("started")):
            return RunEnded(status="failed", reason=describe(error), final=False)
        if isinstance(error, RecifError):
            raise PreflightError(error.problem, error.fix) from error
        raise PreflightError(describe(error)) from error


async def _finish(run: Run, ended: RunEnded) -> RunEnded:
    """The outcome stands, whatever goes wrong from here on. A full disk only puts it off until `resume`."""
    for module in run.modules:
        try:
            await module.on_run_end(run, ended)
        except Exception as error:
            problem = f"{type(module).__name__} failed at the end: {describe(error)}"
            if ended.final and _NO_ROOM.search(problem):
                return RunEnded(status="failed", reason=problem, final=False)
            run.journal.append(Noted(kind="warning", text=problem))
    return ended


def _on_branch(run: Run) -> list[Merged]:
    return [merged for merged in run.journal.all(Merged) if merged.moves_branch]


def branch_head(run: Run) -> str:
    return merges[-1].commit if (merges := _on_branch(run)) else run.charter.base


async def _restore_branch(run: Run) -> None:
    """The journal is written before a ref moves, so it is the one to believe."""
    await in_thread(run.repository.set_ref, run.line_ref(ROOT), branch_head(run))


async def _conclude(run: Run, root: AgentEnded) -> RunEnded:
    head = branch_head(run)
    merged = [check for event in _on_branch(run) for check in event.checks]
    checks = list(dict.fromkeys([*run.charter.brief.checks, *merged]))
    results = await run.root.check(checks, head)
    before = dict(run.baseline)
    for check in checks:
        if all(before.values()):
            before[check.command] = (await run.checks.run(ROOT, check, run.charter.base, retry=False)).passed
    passed = [result.passed for result in results]
    run.journal.once(
        "concluded",
        Concluded(
            commit=head,
            checks=checks,
            passed=passed,
            passed_before=[before.get(check.command) for check in checks],
        ),
    )
    status = _RUN_STATUS.get(root.status, "failed")
    if status == "delivered":
        # It needs packed-refs.lock, which may be the user's and is not ours to clear.
        with suppress(GitError):
            await in_thread(run.repository.delete_refs, _spent_refs(run))
    return RunEnded(status=status, reason=root.reason, final=True)


def _spent_refs(run: Run) -> list[str]:
    """Refs to work that is now on the branch."""
    delivered = [ended for ended in run.journal.all(AgentEnded) if ended.status == "delivered"]
    refs = {ref for ended in delivered for ref in (ended.ref, run.line_ref(ended.agent))}
    refs -= {rejected.ref for rejected in run.journal.all(Rejected)}
    return sorted(refs & run.repository.refs(run.charter.refs).keys())
