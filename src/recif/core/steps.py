"""The steps that a session can be for, and the phase of a run that each belongs to."""

import re
from dataclasses import dataclass
from typing import Literal

Phase = Literal["forming", "storming", "norming", "performing", "adjourning"]


@dataclass(frozen=True)
class Step:
    phase: Phase = "performing"
    status: str = "deliberating"
    """What its agent shows meanwhile. Empty if that does not change."""
    writes: bool = False


STEPS = {
    "plan": Step("norming", "planning"),
    "work": Step(status="working", writes=True),
    "resolve": Step(status="resolving", writes=True),
    "review": Step(status="reviewing"),
    "propose": Step("storming"),
    "critique": Step("storming"),
    "revise": Step("storming"),
    "judge": Step("storming"),
    "vote": Step(),
    "answer": Step(status=""),
    "curate": Step("adjourning", ""),
    "refresh": Step("adjourning"),
}


def step(name: str) -> Step:
    """Looks up a step. One that a module made up counts as part of the work."""
    return STEPS.get(name, Step())


def step_of(session: str) -> str:
    """Returns the step in a session's name, such as `review.premortem-2`."""
    return re.split(r"\.|-\d", session)[0]
