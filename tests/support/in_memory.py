"""An executor that plays the scripted agent in a thread, on git objects: no supervisor and no worktree.

Spending goes through the run's own meter, and checks are real commands. It knows nothing of set-ups, copied
files, ignored files, session logs or the caps of `[session]`.
"""

import asyncio
import json
import re
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from recif.core.session import SessionResult
from recif.core.system.threads import in_thread
from recif.executors.local import LocalExecutor
from recif.runtimes.command import CommandAdapter
from support.agent import ScriptedAgent

NEEDS_A_PROCESS = re.compile(r"\b(os\.|subprocess|Path\(|open\(|print\()")
"""In a script, these would act on the test's own process and folder."""


class CutShort(BaseException):
    """Ends a script as a signal would. Its arguments are the session's ending and the reason."""


class InMemoryAgent(ScriptedAgent):
    def __init__(self, repository, job, meter):
        with TemporaryDirectory() as scratch:
            self.adapter = CommandAdapter(job.spec, Path(scratch))
            launch = self.adapter.launch()
            task = json.loads(Path(launch.env["RECIF_TASK"]).read_text())
        super().__init__(Path(launch.argv[-1]), task, launch.stdin)
        self.repository, self.job, self.meter = repository, job, meter
        self.loop = asyncio.get_running_loop()
        self.edits = {}
        """The new text of each path, or None where it was removed."""

    def modules(self):
        return {"json": json, "sys": sys, "time": SimpleNamespace(sleep=self.sleep, time=time.time)}

    def store(self, path, text):
        self.edits[path] = text

    def remove(self, path):
        self.edits[path] = None

    def emit(self, line):
        for each in line.split("\n"):
            self.adapter.read(each)
        self.loop.call_soon_threadsafe(self.meter.record, self.adapter.usage, "")

    def spend(self, usd, tokens=10):
        self.sleep(0)
        super().spend(usd, tokens)

    def sleep(self, seconds):
        """Limits hold only where a script waits or spends again: one that spends as it ends is done."""
        asyncio.run_coroutine_threadsafe(self._wait(seconds), self.loop).result()

    async def _wait(self, seconds):
        deadline = time.monotonic() + seconds
        while not self.meter.stopping:
            if not self.meter.allowance().covers(self.adapter.usage) and not await self.meter.top_up():
                raise CutShort("budget", "It used all that the budget allowed.")
            if (left := deadline - time.monotonic()) <= 0:
                return
            await asyncio.sleep(min(left, 0.02))
        raise CutShort("stopped", "It was asked to stop.")

    def run(self):
        began, code, errors, adapter = time.monotonic(), 0, "", self.adapter
        try:
            self.play(files=sorted(self.repository.names(self.job.commit, "")))
        except CutShort as cut:
            adapter.ending, adapter.detail = cut.args
        except SystemExit as ended:
            code, errors = (1, ended.code) if isinstance(ended.code, str) else (ended.code, "")
        except Exception:
            code, errors = 1, traceback.format_exc()
        adapter.conclude(code, errors)
        seconds = round(time.monotonic() - began, 3)
        result = SessionResult(
            adapter.ending, adapter.reply, adapter.detail, adapter.usage, adapter.model, seconds
        )
        return result, self._commit() if self.job.ref and self.edits else self.job.commit

    def _commit(self):
        repository, job = self.repository, self.job
        message = f"[{job.spec.agent}] {job.name}"
        written = {path: text for path, text in self.edits.items() if text is not None}
        commit = repository.with_texts(job.commit, written, message)
        if removed := sorted(self.edits.keys() - written):
            without = repository.restore(commit, repository.empty_commit(), removed, message)
            commit = repository.commit(repository.tree(without), [job.commit], message)
        if repository.tree(commit) == repository.tree(job.commit):
            return job.commit
        repository.set_ref(job.ref, commit)
        return commit


class InMemoryExecutor(LocalExecutor):
    async def session(self, job, meter):
        assert job.spec.runtime.command[-2].endswith("agent.py"), "Only the scripted agent runs in memory."
        return await in_thread(InMemoryAgent(self._repository, job, meter).run)
