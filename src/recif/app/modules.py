"""Builds the registry that a person's run gets, and lists the modules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import StrPath
from recif.app.project import project_root, working_folder
from recif.app.settings import load_config
from recif.core.formats.text import headline
from recif.kernel.hooks import Module
from recif.kernel.run import Run
from recif.memory.writer import MemoryWriter
from recif.modules import extensions
from recif.modules.memory.upkeep import Refresh, SkillTrial
from recif.modules.registry import BUILT_IN, Registry


def registry(given: Sequence[Module] = ()) -> Registry:
    return Registry(given, {Refresh.name: _refresh, SkillTrial.name: _try_a_skill})


async def _refresh(memory: MemoryWriter, run: Run) -> str:
    from recif.app.memory import upkeep  # Few runs need it.

    return await upkeep.refresh_loop(memory, run)


async def _try_a_skill(memory: MemoryWriter, run: Run) -> str:
    from recif.app.memory import upkeep

    return await upkeep.trial_loop(memory, run)


@dataclass(frozen=True)
class ListedModule:
    name: str
    category: str
    on: bool
    description: str


def list_modules(config_file: StrPath | None = None) -> list[ListedModule]:
    start = working_folder(None)
    config = load_config(root := project_root(start), start, {"config": config_file})
    listed = [
        ListedModule(
            each.name, each.category, bool(each.when(config)), headline(each.kind.__doc__ or "", 120)
        )
        for each in BUILT_IN
    ]
    for extension in extensions.find(root):
        on = (name := Path(extension.file).stem) not in config.modules.off
        about = extensions.load(extension)[0].__doc__ if on else ""
        listed.append(ListedModule(name, extension.file, on, headline(about or "", 120)))
    return listed
