"""Works out what each file of a source is, and adds it to the draft. Every file ends in at least one note."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from recif.core.errors import InputError
from recif.core.formats import documents
from recif.teams import adapters, headers
from recif.teams.blocks import outside_blocks
from recif.teams.contents import LARGEST
from recif.teams.folder import MANIFEST
from recif.teams.headers import Page
from recif.teams.importing.agents import add_role
from recif.teams.importing.draft import Draft
from recif.teams.package import never_shared
from recif.teams.scan import findings_in
from recif.teams.skills import strict_skill
from recif.teams.tree import File, walk

_MANIFESTS = ("plugin.json", "gemini-extension.json", "agentlas.json")
_SETTINGS = re.compile(r"hooks\.json|settings\.json|\.?mcp\.json|config\.toml")
_INSTRUCTIONS = re.compile(r"(?i)(\.(claude|codex|gemini)/)?(AGENTS|CLAUDE|GEMINI)\.md|\.claude/rules/.+\.md")
_BRIDGE = re.compile(r"(?im)^@(\./)?(AGENTS|CLAUDE|GEMINI)\.md\s*$")
_ABOUT = re.compile(
    r"(?i)(readme|changelog|contributing|code.of.conduct|security|index|todo|agents|claude|gemini)\b.*"
)
_LICENCE = re.compile(r"(?i)(licen[cs]e|copying|notice)([.-][\w.-]+)?")
_TICKETS = ".agentlas/memory-tickets.jsonl"
_PRIVATE = re.compile(r"(.*/)?\.agentlas/(project-soul|vault-|curator-|skill-trials|validation-ledger).*")


def _unwanted(path: str) -> str:
    return never_shared(path) or ("private memory" if _PRIVATE.fullmatch(path) else "")


class SourceReader:
    def __init__(self, source: Path) -> None:
        self.draft = Draft()
        self.root = source if source.is_dir() else source.parent
        self.paths = list(walk(source, self.draft.left_out, _unwanted)) if source.is_dir() else [source.name]
        folders = {part.lower().lstrip(".") for path in self.paths for part in self._place(path)}
        self.loose = not folders & {"agents", "skills", "commands"}
        """In a folder of no known layout, any Markdown page may be an agent."""
        self.contexts: set[str] = set()
        self.packages = {""}
        """The folders that are plugins or extensions, whose instructions count."""

    def read(self) -> Draft:
        skills = {path.rpartition("/")[0]: path for path in self.paths if _name(path).lower() == "skill.md"}
        resources, others = defaultdict(list), []
        for path in self.paths:
            homes = ("/".join(each.parts) for each in PurePosixPath(path).parents)
            home = next((home for home in homes if home in skills), None)
            if home is None or (home == "" and path.partition("/")[0] in ("agents", "commands")):
                others.append(path)
            elif path != skills[home]:
                resources[home].append(path)
        for home, path in skills.items():
            self._skill_folder(path, home, resources[home])
        # A manifest says which files hold instructions, and the outermost one names the team.
        for path in sorted(others, key=lambda path: (_name(path) not in _MANIFESTS, path.count("/"))):
            try:
                self._file(path)
            except InputError as error:
                self.draft.left_out(path, error.problem.removeprefix(f"{path}: "))
        return self.draft

    def _place(self, path: str) -> list[str]:
        """The folders above a file, the source's own included."""
        return [self.root.name, *path.split("/")[:-1]]

    def _content(self, path: str) -> File:
        file = (self.root / path).resolve()
        if file.stat().st_size > LARGEST or not (content := File.at(file)):
            raise InputError(f"it is not a file of at most {LARGEST >> 20} MiB")
        return content

    def _text(self, path: str) -> str:
        content = self._content(path)
        if (text := content.text) is None:
            raise InputError("it is not text")
        if adapters.is_generated(content):
            raise InputError("an adapter, which is generated afresh")
        if text.encode() != content.data:
            self.draft.note(path, "repaired", "saved again as UTF-8 with plain line ends")
        return self.draft.cleaned(path, text)

    def _data(self, path: str) -> dict[str, Any]:
        return documents.parse(self._text(path), path, PurePosixPath(path).suffix)

    def _carry(self, path: str, target: str) -> None:
        """Copies a file as it is, unless it leaks."""
        try:
            content = self._content(path)
            text = "" if content.data.startswith(b"%PDF") or b"\0" in content.data else content.text or ""
            if (cleaned := self.draft.cleaned(path, text)) != text:
                content = File.of(cleaned, content.kind)
            if finding := next(findings_in(path, content), None):
                raise InputError(f"the scan refuses it ({finding.rule})")
        except InputError as error:
            return self.draft.left_out(path, error.problem)
        self.draft.files[target] = content
        return self.draft.note(path, "imported", target)

    def _skill(self, path: str, page: Page, own_name: str, beside: object = ()) -> str | None:
        if self.draft.is_copy(
            path, ("skill", page.text("name") or own_name, repr(page.fields), page.body, beside)
        ):
            return None
        name = self.draft.name_for(path, page.text("name"), own_name, self.draft.skills, "skill")
        text, repairs = strict_skill(page, name)
        self.draft.skills.add(name)
        self.draft.files[f"skills/{name}/SKILL.md"] = File.of(text)
        self.draft.note(path, "repaired", *repairs)
        self.draft.note(path, "imported", f"skills/{name}/SKILL.md")
        return name

    def _skill_folder(self, path: str, home: str, resources: list[str]) -> None:
        inside = {each: each.removeprefix(home).lstrip("/") for each in resources}
        try:
            beside = tuple((inner, self._content(each).digest) for each, inner in inside.items())
            name = self._skill(path, headers.read(self._text(path)), self._place(path)[-1], beside)
        except InputError as error:
            name = None
            self.draft.left_out(path, error.problem)
        for each, inner in inside.items():
            if not name:
                self.draft.left_out(each, "its skill was left out")
            elif inner.lower() == "skill.md" or inner.startswith((".claude-plugin/", "hooks/hooks.json")):
                self.draft.left_out(each, "a second definition, or hooks, which are never enabled")
            else:
                self._carry(each, f"skills/{name}/{inner}")

    def _file(self, path: str) -> None:
        name = _name(path)
        if path == MANIFEST:
            self._own_team()
        elif name in _MANIFESTS or _SETTINGS.fullmatch(name):
            self._settings(path)
        elif path.endswith(_TICKETS):
            self.draft.tickets.append(path)
        elif _LICENCE.fullmatch(path):
            self._carry(path, path)
        elif self._holds_instructions(path):
            self._instructions(path)
        elif name.lower().endswith(".toml"):
            self._toml(path)
        elif name.lower().endswith((".md", ".markdown")):
            self._markdown(path)
        else:
            raise InputError("not an agent, a skill, a command or instructions")

    def _own_team(self) -> None:
        self.draft.settings |= self._data(MANIFEST)
        documents.refuse_newer(self.draft.settings.get("version"), 1, MANIFEST)
        self.draft.note(MANIFEST, "imported", MANIFEST)

    def _settings(self, path: str) -> None:
        data = self._data(path)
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
        return path in self.contexts or any(map(_INSTRUCTIONS.fullmatch, inner))

    def _instructions(self, path: str) -> None:
        whole = self._text(path).strip()
        if (own := outside_blocks(whole)) != whole:
            self.draft.left_out(path, "the marked blocks that Récif installed in it")
        if not (text := _BRIDGE.sub("", own).strip()):
            raise InputError("it only points to other instructions")
        if not self.draft.is_copy(path, text):
            self.draft.instructions.append(text)
            self.draft.note(path, "imported", "AGENTS.md")

    def _command_name(self, path: str) -> str:
        """`commands/git/sync.md` is `git-sync`."""
        return re.sub(r".*(?:^|/)(?:commands|prompts)/", "", path.rpartition(".")[0]).replace("/", "-")

    def _toml(self, path: str) -> None:
        data = {key.lower(): value for key, value in self._data(path).items()}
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
        stem, place = PurePosixPath(path).stem, [part.lower().lstrip(".") for part in self._place(path)]
        page = headers.read(self._text(path))
        described = bool(page.text("name") and page.text("description"))
        kind = next(
            (part for part in reversed(place) if part in ("agents", "commands", "prompts", "docs")), ""
        )
        if not (page.body or page.fields):
            raise InputError("it is empty")
        if stem.lower().startswith("readme") or not (described or stem == "agent" or self._fits(stem, kind)):
            raise InputError("a page that is not an agent, a skill or a command")
        if kind in ("commands", "prompts"):
            self._command(path, page)
        else:
            add_role(self.draft, path, page, self._place(path)[-1] if stem == "agent" else stem)

    def _fits(self, stem: str, kind: str) -> bool:
        """Among agents, `security.md` is one of them. In a loose folder, it is about the folder."""
        return kind != "docs" if kind else self.loose and not _ABOUT.fullmatch(stem)


def _name(path: str) -> str:
    return path.rpartition("/")[2]
