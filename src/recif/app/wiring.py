"""Chooses the modules of a run, in the order in which their hooks are called."""

from __future__ import annotations

from recif.app import memory
from recif.core.brief import Charter
from recif.kernel.hooks import Module
from recif.modules.changed_tests import ChangedTests
from recif.modules.dependencies import Dependencies
from recif.modules.detected_checks import AlreadyRed, NewProject
from recif.modules.reviewer import Reviewer


def modules_for(charter: Charter) -> list[Module]:
    modules: list[Module] = [Dependencies(), NewProject(), AlreadyRed(), ChangedTests()]
    if charter.config.quality == "review":
        modules.append(Reviewer())
    return [*modules, *memory.modules_for(charter)]
