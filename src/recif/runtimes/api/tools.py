"""The agent's tools. Each class is a call: its fields are the arguments, its docstring the description."""

from __future__ import annotations

import shlex
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from recif.core.session import Denial, SessionSpec
from recif.core.system.files import decode
from recif.runtimes.api.runner import Runner
from recif.runtimes.guard.scope import is_inside, resolved, write_refusal

_LARGEST_FILE = 20_000_000


class ToolError(Exception):
    """A call that cannot be carried out. The model is told why."""


@dataclass
class Denied(Exception):
    denial: Denial


class ToolContext:
    """What the tools work on."""

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        self.spec = spec
        self.output_limit = min(max(spec.caps.context_tokens // 2, 2000), 30_000)
        self.runner = Runner(spec, scratch, self.output_limit)

    def readable(self, path: str) -> Path:
        if not is_inside(path, self.spec.worktree):
            raise Denied(Denial(f"read {path}", f"{path} is outside the worktree. Use a path inside it."))
        return resolved(path, self.spec.worktree)

    def writable(self, path: str) -> Path:
        if denial := write_refusal(path, self.spec.permissions, self.spec.worktree):
            raise Denied(denial)
        return resolved(path, self.spec.worktree)


def _content(file: Path) -> bytes:
    if not file.is_file():
        raise ToolError("There is no such file. Use search to list the files.")
    if file.stat().st_size > _LARGEST_FILE:
        raise ToolError("The file is too large. Use search or shell.")
    return file.read_bytes()


class Tool(BaseModel):
    writes: ClassVar[bool] = False

    @abstractmethod
    def run(self, context: ToolContext) -> str: ...

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if key != "title"}
            for name, field in schema["properties"].items()
        }
        closed = {"required": schema.get("required", []), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    @property
    def subject(self) -> str:
        """Its first argument, which says what it acts on."""
        return str(next(iter(self))[1])


class Read(Tool):
    """Read a text file, from a given line if it is long."""

    path: str
    line: int = 1

    def run(self, context: ToolContext) -> str:
        if (text := decode(_content(context.readable(self.path)))) is None:
            raise ToolError("This is not a text file.")
        first = max(self.line, 1)
        rest = "\n".join(text.split("\n")[first - 1 :])
        if len(rest) <= context.output_limit:
            return rest or "(empty)"
        shown = rest[: context.output_limit].rsplit("\n", 1)[0]
        following = first + shown.count("\n") + 1
        return f"{shown}\n[The file goes on at line {following}.]"


class Search(Tool):
    """Find lines by POSIX extended regular expression. An empty pattern lists the files."""

    pattern: str
    path: str = "."

    def run(self, context: ToolContext) -> str:
        context.readable(self.path)
        finding = ["grep", "--untracked", "--no-color", "-nIE", "-e", self.pattern]
        listing = ["ls-files", "--cached", "--others", "--exclude-standard"]
        argv = [
            "git",
            "-c",
            "core.quotePath=off",
            *(finding if self.pattern else listing),
            "--",
            self.path or ".",
        ]
        return context.runner.run(shlex.join(argv), 60).output or "Nothing was found."


class Write(Tool):
    """Create a file, or replace all of its content."""

    writes = True
    path: str
    content: str

    def run(self, context: ToolContext) -> str:
        file = context.writable(self.path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self.content.encode(errors="replace"))
        return f"Wrote {self.path}."


class Edit(Tool):
    """Replace text that occurs exactly once in a file."""

    writes = True
    path: str
    old: str
    new: str

    def run(self, context: ToolContext) -> str:
        file = context.writable(self.path)
        content, old, new = _content(file), self.old.encode(), self.new.encode()
        if b"\r\n" in content and b"\r" not in old + new:  # The model was shown plain line ends.
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        if (count := content.count(old)) != 1:
            raise ToolError(f"The old text occurs {count} times. Quote it exactly, with enough to be unique.")
        file.write_bytes(content.replace(old, new))
        return f"Edited {self.path}."


class Shell(Tool):
    """Run a bash command in the project folder. Background jobs end with it."""

    command: str
    seconds: int = Field(600, description="Time limit")

    def run(self, context: ToolContext) -> str:
        if denial := context.runner.refusal(self.command):
            raise Denied(denial)
        done = context.runner.run(self.command, self.seconds)
        status = "" if done.exit_code is None else f"\n[Exit code {done.exit_code}.]"
        return (done.output + status).lstrip("\n")


TOOLS: dict[str, type[Tool]] = {"read": Read, "search": Search, "write": Write, "edit": Edit, "shell": Shell}


def offered(spec: SessionSpec) -> dict[str, type[Tool]]:
    return {name: tool for name, tool in TOOLS.items() if spec.permissions.writes or not tool.writes}
