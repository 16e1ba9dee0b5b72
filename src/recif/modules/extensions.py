"""A project's own modules, in `.recif/modules/`: Markdown for rules, Python for behaviour."""

from __future__ import annotations

import sys
from difflib import get_close_matches
from inspect import getmembers, iscode, iscoroutinefunction, isfunction
from pathlib import Path
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import Annotated, Literal

from pydantic import BeforeValidator

from recif.core.brief import Extension
from recif.core.errors import InputError, suggestion
from recif.core.formats import documents, frontmatter
from recif.core.model import AnyCase, Document, Texts, as_list
from recif.core.steps import STEPS
from recif.core.system.files import read_text
from recif.core.system.places import MODULES
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request

FOLDER = Path(MODULES)
StepName = Annotated[Literal["all", *STEPS], AnyCase]  # type: ignore[valid-type]
_HOOKS = [name for name in vars(Module) if not name.startswith("_")]


class RuleHeader(Document):
    name: str = ""
    description: str = ""
    hook: Annotated[list[StepName], BeforeValidator(as_list)] = ["all"]
    roles: Texts = []
    requires: Texts = []
    conflicts: Texts = []


class Rule(Module):
    """Gives its text to agents at the steps that its header names."""

    def __init__(self, extension: Extension) -> None:
        fields, self.text = frontmatter.read(extension.text, extension.file)
        self.header = documents.validate(RuleHeader, fields, extension.file, extension.text)
        self.requires, self.conflicts = self.header.requires, self.header.conflicts
        self.__doc__ = self.header.description or self.text

    async def on_brief(self, agent: Agent, request: Request) -> None:
        names = {request.role, agent.run.config.holder(request.role)}
        is_for_role = not self.header.roles or names & set(self.header.roles)
        if is_for_role and {"all", request.step} & set(self.header.hook):
            request.sections.append(self.text)


def refuse_misspelt_hooks(kind: type[Module], source: str) -> None:
    """Refuses a method that is named like a hook, is none, and is not a helper that the class calls."""
    methods = dict(getmembers(kind, isfunction))
    called = {name for method in methods.values() for name in _names_in(method.__code__)}
    for name in methods.keys() - called - set(_HOOKS):
        claims_to_be = iscoroutinefunction(methods[name]) and name.startswith("on_")
        if claims_to_be or (
            not name.startswith("_") and get_close_matches(name.lower(), _HOOKS, cutoff=0.75)
        ):
            raise InputError(f"{source}: there is no hook named '{name}'.", suggestion(name, _HOOKS))


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if iscode(each)))


def _python(extension: Extension) -> list[Module]:
    name = f"recif_module_{Path(extension.file).stem}"
    namespace = sys.modules[name] = ModuleType(name)
    try:
        exec(compile(extension.text, extension.file, "exec"), vars(namespace))
        kinds = [
            kind
            for kind in vars(namespace).values()
            if isinstance(kind, type) and issubclass(kind, Module) and kind.__module__ == name
        ]
        modules = [kind() for kind in kinds]
    except Exception as error:
        lines = [
            frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == extension.file
        ]
        place = f", line {lines[-1]}" if lines else ""
        raise InputError(
            f"{extension.file}{place}: {type(error).__name__}: {error}",
            "Correct it, or list it in `modules.off`.",
        ) from None
    if not modules:
        raise InputError(f"{extension.file}: it defines no module.", "Add a subclass of recif.Module.")
    for kind in kinds:
        refuse_misspelt_hooks(kind, extension.file)
        for method in vars(kind):
            if method in _HOOKS and not iscoroutinefunction(getattr(kind, method)):
                raise InputError(
                    f"{extension.file}: the hook '{method}' is not async.", f"Write: async def {method}"
                )
    return modules


def load(extension: Extension) -> list[Module]:
    return _python(extension) if extension.file.endswith(".py") else [Rule(extension)]


def find(project: Path) -> list[Extension]:
    files = [file for file in sorted((project / FOLDER).glob("*.*")) if file.suffix.lower() in (".md", ".py")]
    wanted = [
        file for file in files if not file.name.startswith((".", "_")) and file.stem.lower() != "readme"
    ]
    return [Extension(file=str(FOLDER / file.name), text=read_text(file)) for file in wanted]
