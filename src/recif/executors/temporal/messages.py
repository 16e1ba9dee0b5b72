"""What a coordinator and a worker say to each other."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeVar, cast

from temporalio.converter import value_to_type

from recif.core.results import SuiteReport
from recif.core.session import Allowance
from recif.core.system.commands import Finished
from recif.kernel.executor import CommandJob, SessionJob
from recif.runtimes.folder import Progress

T = TypeVar("T")
_LARGEST_RESULTS = 1_500_000  # Temporal takes 2 MB in a message.

PROTOCOL = 1
"""Part of every queue's name, so that versions that cannot understand each other never meet."""
PERFORM, INTRODUCE, ALLOW = "perform", "introduce", "allow"
ORDER_FILE, RESULT_FILE = "order.json", "result.json"
NAME = "name"
"""The option under which a runtime of the run carries its name, by which a worker finds its own table."""


@dataclass(frozen=True)
class Offer:
    """A runtime that a worker has."""

    name: str
    kind: str


@dataclass(frozen=True)
class JobRequest:
    """A job, with the run's settings that bear on it. It may be large, so it travels in a parcel."""

    folder: str
    settings: dict[str, Any]
    session: SessionJob | None = None
    command: CommandJob | None = None

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, data: bytes) -> JobRequest:
        return typed(cls, json.loads(data))


@dataclass(frozen=True)
class JobHandle:
    run: str
    parcel: str
    runtime: str
    queue: str
    takeover: float
    attempts: int = 1
    """A session gets one. If it is lost, the kernel counts its spend and starts another, on a new ref."""
    allowance: Allowance | None = None


@dataclass(frozen=True)
class JobResult:
    status: Literal["done", "withdrawn", "lost", "failed"]
    parcel: str = ""
    """What came back, on top of the commit that the job left."""
    finished: Finished | None = None
    progress: Progress | None = None
    """For a session that has no result, the last that was heard of it."""
    problem: str = ""


def packed(finished: Finished) -> Finished:
    """Compresses a check's results by test, to fit in a message. Those that do not fit are unknown."""
    text = base64.b85encode(zlib.compress(finished.results.encode())).decode()
    if len(text) > _LARGEST_RESULTS:
        report = SuiteReport("unknown", detail="The test results are too large to send between machines.")
        return packed(replace(finished, results=report.dumps()))
    return replace(finished, results=finished.results and text)


def unpacked(finished: Finished) -> Finished:
    text = finished.results and zlib.decompress(base64.b85decode(finished.results)).decode()
    return replace(finished, results=text)


def typed(kind: type[T], data: object) -> T:
    return cast(T, value_to_type(kind, data))
