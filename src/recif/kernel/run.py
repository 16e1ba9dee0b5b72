"""A run as modules see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from recif.core.events import Event

if TYPE_CHECKING:
    from recif.kernel.agent import Agent
    from recif.kernel.engine import Engine
    from recif.kernel.signals import Pause

E = TypeVar("E", bound=Event)


class Run:
    """Gives a module what the run started from, its agents and its records. The rest is the kernel's."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.charter = engine.charter
        """The goal, the team, the starting commit and the branch."""
        self.config, self.limits = engine.config, engine.limits
        self.repository = engine.repository
        """Reads commits: `changes`, `diff`, `files` and `read`."""
        self.project = engine.folder.project
        """The user's folder."""
        self.context = engine.folder.context
        """The folder that holds the source material."""
        self.agents: Mapping[str, Agent] = engine.agents
        """By path."""

    @property
    def root(self) -> Agent:
        return self._engine.root

    @property
    def stopped(self) -> bool:
        """Whether a person has cancelled or interrupted the run."""
        halted = self._engine.halted
        return self._engine.folder.cancel.exists() or bool(halted and halted.status == "interrupted")

    def events(self, kind: type[E], agent: str | None = None) -> list[E]:
        """Lists the journal's records of one kind, of one agent or of all. On resume, that is all so far."""
        return self._engine.journal.all(kind, agent)

    def record(self, key: str, event: E) -> E:
        """Adds a record to the journal, unless one has this key, and returns whichever stands."""
        return self._engine.journal.once(key, event)

    def halt(self, pause: Pause) -> None:
        """Stops every session and check, saving their work, until `resume`."""
        self._engine.halt(pause)

    def keep_back(self, share: float) -> Callable[[], None]:
        """Sets aside a share of the budget that is left, and returns the function that gives it back."""
        return self._engine.budget.keep_back(share)
