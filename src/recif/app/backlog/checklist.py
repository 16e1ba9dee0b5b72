"""Reads a Markdown checklist, which may be spec-kit's `tasks.md`."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from recif.app.backlog.tickets import Entry
from recif.core.formats import frontmatter
from recif.core.prompts import render

_BULLET = r"(?:[-*+•\u2013]|\d+[.)])"
_BOX = re.compile(
    rf" *(?:{_BULLET} *)?(?:\[(?P<mark> *[xX✓✔~/-]? *)\](?!\()|(?P<sign>[☐☑☒✅]))\s*(?P<text>.*)"
)
_PLAIN = re.compile(rf" *{_BULLET} +(?P<mark>)(?P<sign>)(?P<text>\S.*)")
_SPEC_KIT = re.compile(r"\**(?P<id>T\d+[a-z]?)\**:?(?P<tags>(?: +\[\w+\])*) +(?P<text>.*)")


@dataclass
class _Item:
    text: str
    done: bool
    indent: int
    heading: str
    """The nearest of the first or second level."""
    lines: list[str] = field(default_factory=list)

    @property
    def goal(self) -> str:
        return "\n".join([self.text, textwrap.dedent("\n".join(self.lines))]).strip()


def _items(text: str, start: re.Pattern[str]) -> list[_Item]:
    """Finds the outermost items. People indent more freely than Markdown allows, so it goes line by line."""
    verbatim = {
        number
        for token in MarkdownIt().parse(text)
        if token.map and (token.type == "fence" or token.content.lstrip().startswith("<!--"))
        for number in range(*token.map)
    }
    items: list[_Item] = []
    heading, current, previous = "", None, ""
    for number, line in enumerate(text.split("\n")):
        indent = len(line) - len(line.lstrip())
        found = None if number in verbatim else start.fullmatch(line)
        is_wrapped = previous.strip() and line[:1].isalpha() and number not in verbatim
        # One space more is a slip of the hand, not an item inside an item.
        if current and (not line.strip() or indent > current.indent + bool(found) or is_wrapped):
            current.lines.append(line)
        elif found:
            done = bool((found["mark"] or "").strip(" /")) or (found["sign"] or "☐") != "☐"
            words = found["text"].strip()
            items.append(
                current := _Item(words, done or bool(re.fullmatch("~~.*~~", words)), indent, heading)
            )
        else:
            current = None
            heading = line.strip("# ") if re.match("##? ", line) and number not in verbatim else heading
        previous = line
    return [item for item in items if item.goal]


def _spec_kit(items: list[_Item], file: str) -> list[Entry]:
    """Orders tasks as spec-kit does: in turn, but those marked [P] together, and each story on its own."""
    entries: list[Entry] = []
    common: list[str] = []
    """The last tasks of the phases that every story builds on."""
    stories: list[str] = []
    for heading in dict.fromkeys(item.heading for item in items):
        tasks = [
            (item, found)
            for item in items
            if item.heading == heading and (found := _SPEC_KIT.match(item.text))
        ]
        is_story = any("[US" in found["tags"] for _, found in tasks)
        before, beside = list(common if is_story else stories or common), list[str]()
        for item, found in tasks:
            is_parallel, title = "[P]" in found["tags"], f"{found['id']} {found['text']}"
            goal = render("spec_kit_task", task=item.goal, file=file, phase=heading)
            needs = before if is_parallel else beside or before
            entries.append(Entry(title, goal, [found["id"]], needs, item.goal, item.done))
            if not item.done:
                before, beside = (before, [*beside, found["id"]]) if is_parallel else ([found["id"]], [])
        if is_story:
            stories += beside or before
        elif tasks:
            common, stories = beside or before, []
    return entries


def entries(text: str, file: str) -> list[Entry]:
    """Reads the items that have a box. In a file with none, each item of a list is a ticket."""
    header, body = frontmatter.split(text)
    text = (body if header and frontmatter.opens_with_a_key(header) else text).replace("\u00a0", " ")
    items = _items(text := text.expandtabs(4), _BOX) or _items(text, _PLAIN)
    numbered = [item for item in items if _SPEC_KIT.match(item.text)]
    # With no phase and no tag, ids are only ids.
    if any(re.search(r"\[(?:P|US\d+)\]", item.text) or item.heading.startswith("Phase") for item in numbered):
        return _spec_kit(numbered, file)
    found = []
    for item in items:
        name = re.match(r"\W*([A-Z]+-?\d+)\b(?=\W*\s)", item.text)
        found.append(
            Entry(item.text or item.goal, item.goal, [name[1]] if name else [], [], item.goal, item.done)
        )
    return found
