"""Takes a run from wherever its journal stops to its next end."""

from __future__ import annotations

import asyncio

from recif.core.brief import ROOT, Charter
from recif.core.errors import PreflightError, RecifError, describe, is_disk_full
from recif.core.events import (
    AgentEnded,
    BaselineTaken,
    Concluded,
    Merged,
    Noted,
    RunEnded,
    RunResumed,
    RunStatus,
    SessionStarted,
    branch_head,
)
from recif.core.system.processes import kill_marked
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.baseline import take_baseline
from recif.kernel.branch import tidy_refs
from recif.kernel.delivery import deliver
from recif.kernel.engine import Engine
from recif.kernel.hooks import Work
from recif.kernel.signals import Declined, Failure, Pause

_RUN_STATUS: dict[str, RunStatus] = {"delivered": "delivered", "partial": "partial", "skipped": "partial"}
_POLL = 0.1


async def coordinate(engine: Engine) -> RunEnded:
    """Runs until the next end, and leaves no process. Raises `PreflightError` if the run cannot begin."""
    engine.poll()
    engine.repository.clear_ref_locks(engine.line_ref(ROOT), engine.charter.refs)
    if engine.journal.all(
        RunResumed
    ):  # A dead coordinator's check may hold the port that the next one needs.
        await in_thread(kill_marked, f"{engine.charter.run}/command")
    watch = asyncio.create_task(_poll(engine))
    adopted = engine.sessions.adopt_all()
    try:
        with engine.budget.working():
            ended = await _finish(engine, await _outcome(engine))
    finally:
        engine.halt(Pause("interrupted", stored("It was interrupted.")))
        await asyncio.gather(*adopted, return_exceptions=True)
        watch.cancel()
        await engine.executor.close()
    return engine.journal.append(ended)


async def _poll(engine: Engine) -> None:
    """Heeds the time limit, `recif cancel` and posted answers while the run goes on."""
    try:
        while True:
            await asyncio.sleep(_POLL)
            engine.poll()
    except Exception as error:
        engine.halt(Pause("failed", describe(error)))


async def _outcome(engine: Engine) -> RunEnded:
    try:
        baseline = await engine.journal.step("baseline", BaselineTaken, lambda: take_baseline(engine))
        for module in engine.modules:
            await module.on_run_start(engine.run)
        await engine.move_line(ROOT, _head(engine))  # The journal is written before a ref moves.
        ended = await _conclude(engine, baseline, await deliver(engine.root, _head_start(engine.charter)))
        return await _leave_refs(engine, ended)
    except Failure as failure:
        return RunEnded(status="failed", reason=failure.reason, final=True)
    except Pause as paused:
        pause = engine.halted or paused
        return RunEnded(
            status=pause.status, reason=pause.reason, final=False, reset_at=pause.reset_at, limit=pause.limit
        )
    except Declined as declined:
        return RunEnded(status="cancelled", reason=str(declined), final=True)
    except Exception as error:
        if engine.journal.all(SessionStarted) or engine.journal.has(engine.root.key("started")):
            return RunEnded(status="failed", reason=describe(error), final=False)
        if isinstance(error, RecifError):
            raise PreflightError(error.problem, error.fix) from error
        raise PreflightError(describe(error)) from error


async def _finish(engine: Engine, ended: RunEnded) -> RunEnded:
    """Calls `on_run_end`. A failure there leaves the outcome, which a full disk puts off until `resume`."""
    for module in engine.modules:
        try:
            await module.on_run_end(engine.run, ended)
        except Exception as error:
            problem = f"{type(module).__name__} failed at the end: {describe(error)}"
            if ended.final and is_disk_full(error):
                return RunEnded(status="failed", reason=problem, final=False)
            engine.journal.append(Noted(kind="warning", text=problem))
    return ended


def _head_start(charter: Charter) -> Work | None:
    if not (start := charter.head_start):
        return None
    due = bool(start.conflicts or start.feedback)
    return Work(
        charter.base, start.commit, start.summary, tuple(start.conflicts), start.feedback or None, due
    )


def _head(engine: Engine) -> str:
    return branch_head(engine.charter.base, engine.journal.events)


async def _conclude(engine: Engine, baseline: BaselineTaken, root: AgentEnded) -> RunEnded:
    head = _head(engine)
    merged = [check for event in engine.journal.all(Merged) if event.moves_branch for check in event.checks]
    checks = list(dict.fromkeys([*engine.charter.brief.checks, *merged]))
    checker, is_empty = engine.root.checker, head == engine.charter.base and root.status != "delivered"
    result = checker.baseline if is_empty else checker.run
    after = {check: await result(check, head) for check in await checker.touched(checks, head)}
    before = dict(zip(engine.charter.brief.checks, baseline.passed, strict=True))
    for check, ran in after.items():
        if before.get(check) is None and False not in before.values():
            before[check] = (await checker.baseline(check, engine.charter.base)).passed
        if check in engine.charter.brief.checks:
            await checker.keep(ran)
    concluded = Concluded(
        commit=head,
        checks=checks,
        passed=[after[check].passed if check in after else None for check in checks],
        tests=[after[check].tests if check in after else None for check in checks],
        passed_before=[before.get(check) for check in checks],
    )
    engine.journal.once("concluded", concluded)
    status = _RUN_STATUS.get(root.status, "failed")
    return RunEnded(status=status, reason=root.reason, final=True)


async def _leave_refs(engine: Engine, ended: RunEnded) -> RunEnded:
    """Puts the refs of a run that is over in order, and adds to its end whether its branch is behind."""
    head, branch = _head(engine), engine.branch
    if obstacle := await in_thread(engine.advance_branch, head):
        text = stored(
            "{branch} lacks the run's latest work, because {obstacle}. That work is on {ref}, and "
            "`recif apply` takes it from there.",
            branch=branch.name,
            obstacle=obstacle,
            ref=branch.pending_ref,
        )
        ended = ended.model_copy(update={"branch_behind": text})
    await in_thread(tidy_refs, engine, head, ended.status == "delivered")
    return ended
