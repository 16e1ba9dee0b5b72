"""A program written against a release keeps working: nothing in surface.txt may go."""

import dataclasses
import inspect
import runpy
from pathlib import Path

from pydantic import BaseModel

import recif
from recif.app.options import Options
from recif.app.project import Project
from recif.core.config.schema import Config
from recif.runtimes import adapter
from recif.web.dashboard import Dashboard
from recif.web.routes import routes

HERE = Path(__file__).parent
commands = runpy.run_path(HERE.parents[1] / "scripts/reference.py")["commands"]


def arguments(name, function):
    yield name
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
            place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {index}"
            yield f"{name}({parameter.name}{place})"


def fields(name, model):
    for key, field in model.model_fields.items():
        yield (path := f"{name}.{field.alias or key}")
        for inner in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if inspect.isclass(inner) and issubclass(inner, BaseModel) and inner is not model:
                yield from fields(path, inner)
            elif dataclasses.is_dataclass(inner):
                yield from (f"{path}.{each.name}" for each in dataclasses.fields(inner))


def members(name, kind):
    yield name
    if issubclass(kind, BaseModel):
        yield from fields(name, kind)
    yield from (f"{name}.{field}" for field in getattr(kind, "__dataclass_fields__", ()))
    for method, function in inspect.getmembers(kind, inspect.isfunction):
        if not method.startswith("_") and function.__module__.startswith("recif"):
            yield from arguments(f"{name}.{method}", function)


def surface(project_dir):
    for name in recif.__all__:
        thing = getattr(recif, name)
        yield from (members if inspect.isclass(thing) else arguments)(f"recif.{name}", thing)
    for name in ("Adapter", "Launch", "Probe"):
        yield from members(f"recif.runtimes.adapter.{name}", getattr(adapter, name))
    yield from (f"recif.run({option})" for option in Options.__optional_keys__)
    yield from fields("config", Config)
    for path, command in commands():
        yield path
        yield from (f"{path} {flag}" for each in command.params for flag in each.opts if flag.startswith("-"))
    for route in routes(Dashboard(Project.find(project_dir))):
        yield f"{min(route.methods)} {route.path}"


def test_the_public_surface_is_the_recorded_one(project):
    recorded, current = set((HERE / "surface.txt").read_text().splitlines()), set(surface(project.root))

    assert sorted(recorded - current) == [], "These were released, and must keep working."
    assert sorted(current - recorded) == [], "Add these to surface.txt: they are about to be promised."


def test_a_module_reaches_the_repository_and_the_children_as_the_manual_teaches(project):
    seen = {}

    class Looks(recif.Module):
        async def judge(self, agent, work):
            changes = agent.run.repository.changes(work.base, work.commit)
            seen[agent.path] = [each.path for each in changes], [child.path for child in agent.children]

    plan = {"tasks": [{"name": "a", "goal": "Write a.txt"}]}
    recif.run("Goal", plan=plan, quality="standard", modules=[Looks()], project_dir=project.root)

    assert seen == {"root/a": (["a.txt"], []), "root": (["a.txt"], ["root/a"])}
