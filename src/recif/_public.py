"""What `import recif` offers. It is loaded on first use."""

from recif.app.api import apply, aresume, arun, cancel, resume, run, update
from recif.app.backlog_api import abacklog, backlog, cancel_backlog, follow, pr
from recif.app.memory.facade import Memory
from recif.app.run.clean import clean
from recif.app.run.control import decide, tell
from recif.app.run.results import diff
from recif.app.run.takeover import takeover
from recif.core.errors import InputError, PreflightError, RecifError
from recif.core.events import AgentEnded, Judged
from recif.core.plan import Plan, Task
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Setback, Work
from recif.kernel.run import Run
from recif.kernel.signals import Failure, Pause
from recif.reports.backlog import BacklogResult
from recif.reports.result import Result
from recif.runtimes.adapter import Adapter

__all__ = [
    "Adapter",
    "Agent",
    "AgentEnded",
    "BacklogResult",
    "Failure",
    "InputError",
    "Judged",
    "Memory",
    "Module",
    "Pause",
    "Plan",
    "PreflightError",
    "RecifError",
    "Request",
    "Result",
    "Run",
    "Setback",
    "Task",
    "Work",
    "abacklog",
    "apply",
    "aresume",
    "arun",
    "backlog",
    "cancel",
    "cancel_backlog",
    "clean",
    "decide",
    "diff",
    "follow",
    "pr",
    "resume",
    "run",
    "takeover",
    "tell",
    "update",
]
