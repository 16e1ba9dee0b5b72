"""Works out what each file of a source is, and adds it to the draft. Every file ends in at least one note."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

from recif.core.errors import InputError
from recif.core.formats import documents
from recif.teams import headers
from recif.teams.blocks import outside_blocks
from recif.teams.folder import MANIFEST
from recif.teams.headers import Page
from recif.teams.importing import instructions, kinds
from recif.teams.importing.agents import add_role
from recif.teams.importing.draft import Draft
from recif.teams.importing.source import Source, unwanted
from recif.teams.skills import strict_skill
from recif.teams.tree import File, walk

_MANIFESTS = ("plugin.json", "gemini-extension.json", "agentlas.json")
_SETTINGS = re.compile(r"hooks\.json|settings\.json|\.?mcp\.json|config\.toml")
_LICENCE = re.compile(r"(?i)(licen[cs]e|copying|notice)([.-][\w.-]+)?")
_TICKETS = ".agentlas/memory-tickets.jsonl"


class SourceReader:
    def __init__(self, source: Path) -> None:
        self.draft = Draft()
        self.source = Source(source if source.is_dir() else source.parent, self.draft)
        found = list(walk(source, self.draft.left_out, unwanted)) if source.is_dir() else [source.name]
        self.aside = {path: why for path in found if (why := kinds.set_aside(path))}
        self.paths = [path for path in found if path not in self.aside]
        folders = {part.lower().lstrip(".") for path in self.paths for part in path.split("/")[:-1]}
        self.home = "" if folders & {"agents", "commands"} else self.source.root.name
        """A repository may itself be called `agents`, which says nothing if it has such a folder inside."""
        self.loose = not {*folders, self.home.lower().lstrip(".")} & kinds.LAYOUT
        """In a folder of no known layout, any Markdown page may be an agent."""
        self.contexts: set[str] = set()
        self.packages = {""}
        """The folders that are plugins or extensions, whose instructions count."""
        self.includer = instructions.Includer(
            self.source, lambda path: self._holds_instructions(path) and path in self.paths
        )

    def read(self) -> Draft:
        skills = {path.rpartition("/")[0]: path for path in self.paths if _name(path).lower() == "skill.md"}
        resources, others = defaultdict(list), []
        for path in [*self.paths, *self.aside]:
            homes = ("/".join(each.parts) for each in PurePosixPath(path).parents)
            home = next((home for home in homes if home in skills), None)
            if home is None or (home == "" and path.partition("/")[0] in ("agents", "commands")):
                others.append(path)
            elif path != skills[home]:
                resources[home].append(path)
        for home, path in skills.items():
            self._skill_folder(path, home, resources[home])
        # A manifest says which files hold instructions, and the outermost one names the team.
        others.sort(key=lambda path: path.count("/"))
        self._files([path for path in others if _name(path) in _MANIFESTS])
        # Instructions come next: a page that they bring in is no agent.
        rest = [path for path in others if _name(path) not in _MANIFESTS]
        self._files(
            sorted(rest, key=lambda path: not (self._holds_instructions(path) or path.endswith(".mdc")))
        )
        return self.draft

    def _files(self, paths: list[str]) -> None:
        for path in paths:
            try:
                if path not in self.includer.included:
                    self._file(path)
            except InputError as error:
                self.draft.left_out(path, error.problem.removeprefix(f"{path}: "))

    def _folder_name(self, path: str) -> str:
        return (self.source.root / path).parent.name

    def _skill(self, path: str, page: Page, own_name: str, beside: object = ()) -> str | None:
        if self.draft.is_copy(
            path, ("skill", page.text("name") or own_name, repr(page.fields), page.body, beside)
        ):
            return None
        name = self.draft.name_for(path, page.text("name"), own_name, self.draft.skills, "skill")
        text, repairs = strict_skill(page, name)
        self.draft.skills[name] = page.text("description")
        self.draft.files[f"skills/{name}/SKILL.md"] = File.of(text)
        self.draft.note(path, "repaired", *repairs)
        if page.text("disable-model-invocation").lower() == "true":
            self.draft.note(path, "changed", "only a person could start it, and now an agent may use it")
        self.draft.note(path, "imported", f"skills/{name}/SKILL.md")
        return name

    def _skill_folder(self, path: str, home: str, resources: list[str]) -> None:
        inside = {each: each.removeprefix(home).lstrip("/") for each in resources}
        try:
            beside = tuple((inner, self.source.content(each).digest) for each, inner in inside.items())
            name = self._skill(path, headers.read(self.source.text(path)), self._folder_name(path), beside)
        except InputError as error:
            name = None
            self.draft.left_out(path, error.problem)
        for each, inner in inside.items():
            if not name:
                self.draft.left_out(each, "its skill was left out")
            elif inner.lower() == "skill.md" or inner.startswith((".claude-plugin/", "hooks/hooks.json")):
                self.draft.left_out(each, "a second definition, or hooks, which are never enabled")
            else:
                self.source.carry(each, f"skills/{name}/{inner}")

    def _file(self, path: str) -> None:
        name = _name(path)
        if path in self.aside:
            raise InputError(self.aside[path])
        if path == MANIFEST:
            self._own_team()
        elif name in _MANIFESTS or _SETTINGS.fullmatch(name):
            self._settings(path)
        elif path.endswith(_TICKETS):
            self.draft.tickets.append(path)
        elif _LICENCE.fullmatch(path):
            self.source.carry(path, path)
        elif self._holds_instructions(path):
            self._instructions(path, self.source.text(path))
        elif name.lower().endswith(".toml"):
            self._toml(path)
        elif name.lower().endswith((".md", ".markdown", ".mdc")):
            self._markdown(path)
        else:
            raise InputError("not an agent, a skill, a command or instructions")

    def _own_team(self) -> None:
        self.draft.settings |= {"delivers": "code"} | self.source.data(MANIFEST)
        documents.refuse_newer(self.draft.settings.get("version"), 1, MANIFEST)
        self.draft.note(MANIFEST, "imported", MANIFEST)

    def _settings(self, path: str) -> None:
        data = self.source.data(path)
        for key in sorted(data.keys() & {"hooks", "mcpServers", "mcp_servers"}):
            self.draft.left_out(path, f"its {key} are never enabled: {headers.as_text(data[key])}")
        if _name(path) not in _MANIFESTS:
            raise InputError("a CLI's own settings")
        home = re.sub(r"(\.\w+-plugin/)?[^/]+$", "", path)
        self.packages.add(home)
        named = data.get("contextFileName") or []
        self.contexts |= {f"{home}{each}" for each in (named if isinstance(named, list) else [named])}
        if home == "":
            for ours, theirs in (("description", "description"), ("release", "version")):
                if text := headers.as_text(data.get(theirs)):
                    self.draft.settings.setdefault(ours, text)
        self.draft.note(path, "imported", "as a manifest")

    def _holds_instructions(self, path: str) -> bool:
        inner = (path.removeprefix(home) for home in self.packages if path.startswith(home))
        return path in self.contexts or any(map(instructions.ALWAYS_READ.fullmatch, inner))

    def _instructions(self, path: str, whole: str) -> None:
        if (own := outside_blocks(whole.strip())) != whole.strip():
            self.draft.left_out(path, "the marked blocks that Récif installed in it")
        page = headers.read(own)
        if not (body := self.includer.expand(path, page.body)):
            raise InputError("it only points to other instructions")
        if not self.draft.is_copy(path, text := instructions.scoped(path, replace(page, body=body))):
            self.draft.instructions.append(text)
            self.draft.note(path, "imported", "AGENTS.md")

    def _command_name(self, path: str) -> str:
        """`commands/git/sync.md` is `git-sync`."""
        return re.sub(r".*(?:^|/)(?:commands|prompts)/", "", kinds.without_ending(path)).replace("/", "-")

    def _toml(self, path: str) -> None:
        data = {key.lower(): value for key, value in self.source.data(path).items()}
        if "developer_instructions" in data:
            page = Page(data, headers.as_text(data.pop("developer_instructions")))
            add_role(self.draft, path, page, PurePosixPath(path).stem)
        elif "prompt" in data:
            body = headers.as_text(data.pop("prompt")).replace("{{args}}", "$ARGUMENTS")
            self._command(path, Page(data, body))
        else:
            raise InputError("neither a Codex agent nor a Gemini command")

    def _command(self, path: str, page: Page) -> None:
        # Both CLIs run such a line as soon as the command is opened.
        body, found = re.subn(r"!`([^`\n]+)`|!\{([^}\n]+)\}", r"(the output of `\1\2`)", page.body)
        if found:
            page.repairs.append("the commands that it ran by itself are now only named")
        self._skill(path, replace(page, body=body), self._command_name(path))

    def _markdown(self, path: str) -> None:
        page, stem = headers.read(text := self.source.text(path)), _name(kinds.without_ending(path))
        if not (page.body or page.fields):
            raise InputError("it is empty")
        match kinds.kind_of(path, page, self.home, self.loose):
            case "agent":
                add_role(self.draft, path, page, self._folder_name(path) if stem == "agent" else stem)
            case "command":
                self._command(path, page)
            case "rule" if instructions.is_in_force(path, page):
                self._instructions(path, text)
            case "rule":
                if self._skill(path, instructions.as_skill(page), stem):
                    self.draft.note(path, "changed", "the rule is now a skill, used when a task matches it")
            case _:
                raise InputError("a page that is not an agent, a skill or a command")


def _name(path: str) -> str:
    return path.rpartition("/")[2]
