"""Runs one session, detached: enforces its limits and writes its result even if no one is watching.

There is one for each session, so its imports stay light.
"""

from __future__ import annotations

import gc
import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from recif.core.errors import RecifError
from recif.core.secrets.masking import Masker
from recif.core.session import Ending, SessionResult, SessionSpec
from recif.core.system.locks import is_locked
from recif.core.system.processes import MARK
from recif.core.translation import stored
from recif.runtimes.environment import IN_SESSION, inherited
from recif.runtimes.folder import Progress, SessionFolder
from recif.runtimes.launcher import serve
from recif.runtimes.program import Program, Stream, c_library
from recif.runtimes.registry import adapter_for

_TICK = 0.05
_LAST_WORDS = 0.03  # A program that reports its usage as it exits is done, not over its limit.
_LINGER = 3.0
_BUSY = 0.02  # Of one processor.

Stop = tuple[Ending, str]


class Supervisor:
    def __init__(self, spec: SessionSpec, folder: SessionFolder, scratch: Path) -> None:
        self.spec, self.folder, self.scratch = spec, folder, scratch
        self.masker = Masker(spec.secret_files)
        self.adapter = adapter_for(spec.runtime.kind)(spec, scratch)
        self.began = self.heard = time.monotonic()
        self.silence_cap = "reply_time" if spec.caps.reply_time and not self.adapter.streams else "idle_time"
        self.patience: float = getattr(spec.caps, self.silence_cap)
        self.published: Progress | None = None
        self.signalled = False
        self.computed = 0.0
        self.forgiven: int | None = None
        """The turn that went over a limit but looked like the last."""

    def run(self) -> SessionResult:
        try:
            program = self._start()
        except (OSError, RecifError) as error:
            return self._result("refused", f"The runtime could not start: {error}")
        except Exception as error:  # An adapter's own bug: starting it again cannot help.
            return self._result("refused", f"The runtime's adapter failed: {error!r}")
        try:
            stop = self._watch(program)
            if stop and stop[0] in ("stopped", "timeout", "idle"):
                program.note_descendants()
                program.signal(signal.SIGINT)
                program.wait(1)
        finally:
            code = program.end(self.spec.mark)
        self.adapter.poll()
        self.adapter.conclude(code, self.errors.tail.strip())
        return self._result(*(stop or (self.adapter.ending or "crashed", self.adapter.detail)))

    def _start(self) -> Program:
        spec, launch = self.spec, self.adapter.launch()
        os.environ.update(launch.env)  # The masker must also know the keys that came from a CLI's settings.
        self.masker = Masker(spec.secret_files)
        self.errors = Stream(self.folder.path / "stderr.log", self.masker)
        (self.folder.path / "prompt.md").write_text(self.masker.text(spec.prompt), "utf-8", "replace")
        stdin = self.scratch / "stdin"
        stdin.write_text(launch.stdin, "utf-8", "replace")
        env = inherited([*self.adapter.inherits, *spec.runtime.pass_env]) | spec.env | launch.env
        env |= {MARK: spec.mark, IN_SESSION: spec.agent, "PWD": spec.worktree}
        output = Stream(self.folder.path / "stdout.log", self.masker, self.adapter.read)
        self._publish()
        self.heard = time.monotonic() + self.adapter.start_up
        return Program(launch.argv, spec.worktree, env, stdin, output, self.errors)

    def _watch(self, program: Program) -> Stop | None:
        """Returns when the program is over, or with the reason to end it."""
        while program.running and self.adapter.ending is None:
            if program.pump(_TICK) or self.adapter.in_tool or self._computing(program):
                self.heard = time.monotonic()
            self.adapter.poll()
            self._publish()
            if self.adapter.ending is None and (stop := self._interruption() or self._overspending(program)):
                return stop
        if self.adapter.ending == "done":
            program.wait(_LINGER)
        return None

    def _computing(self, program: Program) -> bool:
        """Not every runtime says when it runs a command, so look for a busy one before silence counts."""
        if time.monotonic() - self.heard < self.patience - 2 * _TICK:
            return False
        before, self.computed = self.computed, program.commands_cpu()
        return self.computed - before > _BUSY * self.patience

    def _interruption(self) -> Stop | None:
        caps, now = self.spec.caps, time.monotonic()
        if self.signalled or self.folder.stop.exists():
            return "stopped", stored("It was asked to stop.")
        if now - self.began > caps.max_time:
            return "timeout", stored(
                "It ran for more than {seconds:g} s (session.max_time).", seconds=caps.max_time
            )
        if now - self.heard > self.patience and not self.adapter.in_tool:
            return "idle", stored(
                "It was silent for {patience:g} s (session.{silence_cap}).",
                patience=self.patience,
                silence_cap=self.silence_cap,
            )
        return None

    def _cap_reached(self) -> Stop | None:
        caps, usage = self.spec.caps, self.adapter.usage
        used = {"max_turns": usage.turns, "budget_usd": usage.cost_usd or 0, "max_tokens": usage.tokens}
        for name, amount in used.items():
            if (cap := getattr(caps, name)) is not None and amount >= cap:
                return "capped", f"It reached its limit of {cap:g} (session.{name})."
        return None

    def _overspending(self, program: Program) -> Stop | None:
        usage = self.adapter.usage
        if not self._cap_reached() and self.folder.allowance().covers(usage):
            self.forgiven = None
            return None
        if self.adapter.finishing and self.forgiven in (None, usage.turns):
            self.forgiven = usage.turns
            return None
        program.wait(_LAST_WORDS, unless=lambda: self.adapter.usage != usage or bool(self.adapter.ending))
        if not program.running or self.adapter.ending:
            return None
        return self._cap_reached() or self._wait_for_funds(program)

    def _wait_for_funds(self, program: Program) -> Stop | None:
        """Freezes the program rather than killing it, so that what it has read is not paid for twice."""
        frozen = time.monotonic()
        program.freeze()
        self.adapter.poll()
        spent = self.adapter.usage
        while not (allowance := self.folder.allowance()).covers(spent):
            self._publish(Progress(spent, stored("waiting for budget"), allowance))
            if self.signalled or self.folder.stop.exists() or not is_locked(self.folder.watcher_lock):
                return "budget", stored("It used all that the budget allowed.")
            program.pump(0.01)
            self.adapter.poll()
            if self.adapter.usage != spent:  # Something that is not its descendant pays for it.
                return "budget", "It went on spending while it was paused for budget."
        program.thaw()
        self.heard = time.monotonic()
        self.began += self.heard - frozen
        return None

    def _publish(self, progress: Progress | None = None) -> None:
        progress = progress or Progress(self.adapter.usage, self.masker.text(self.adapter.action)[:200])
        if progress != self.published:
            self.folder.save(progress)
            self.published = progress
            with suppress(OSError):
                os.write(1, b".")  # Wakes the watcher, if it is still the one that started us.

    def _result(self, ending: Ending, detail: str) -> SessionResult:
        adapter, seconds = self.adapter, round(time.monotonic() - self.began, 3)
        result = SessionResult(
            ending,
            adapter.reply,
            detail,
            adapter.usage,
            adapter.model,
            seconds,
            adapter.reset_at,
            adapter.denials,
            adapter.warnings,
            failure=adapter.failure,
            unavailable_model=adapter.unavailable_model,
        )
        return SessionResult.load(self.masker.data(asdict(result)))


def supervise() -> None:
    """Starts in the session's folder, with the specification on standard input."""
    # By a relative path, which still holds if the project is moved meanwhile.
    folder, spec = SessionFolder(Path()), SessionSpec.load(json.load(sys.stdin))
    scratch = Path(os.environ.get("TMPDIR") or "/tmp", f"recif-{os.urandom(8).hex()}")
    scratch.mkdir(0o700)
    os.set_blocking(1, False)
    try:
        supervisor = Supervisor(spec, folder, scratch)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(supervisor, "signalled", True))
        folder.save(supervisor.run())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    # Done once here, each supervisor inherits it.
    import_module("psutil")
    Masker()
    adapter_for("command")
    c_library()
    gc.freeze()
    serve(supervise)
    os._exit(0)  # The watcher is waiting, and there is nothing left to flush.
