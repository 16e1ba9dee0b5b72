"""Parses the Markdown that agents write, and rewrites its links."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from recif.core.formats.text import slug

_CODE = r"(?P<code>(?ms:^ *(?P<fence>```+|~~~+).*?^ *(?P=fence))|`[^`\n]*`)"
_TARGET = re.compile(
    rf"{_CODE}|(?P<lead>\]\( *|(?m:^ {{0,3}}\[(?!\^)[^\]\n]+\]: *(?=<|\S*[./]\S+( +\".*)?$)))"
    r"(?:<(?P<braced>[^<>\n]*)>|(?P<bare>(?:[^()\s]|\([^()\n]*\)| (?![\"')]|$)){1,1000}))"
)
_COMMENT = re.compile(rf"{_CODE}|(?s:<!--.*?-->)")
_SOURCES = re.compile(
    r"(\d+-)*(liste-des-|list-of-)?(sources?|references|bibliograph\w+)(-(et|and)-.*|-(cit|utilis|consult|used)\w*)?"
)


def is_external(target: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z\d+.-]*://|mailto:|tel:|data:|www\.|//", target))


def relink(text: str, change: Callable[[str, str], str | None]) -> str:
    """Replaces each link's target by what `change` makes of it and its words. None leaves only the words."""

    def replaced(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        target = found["braced"] or found["bare"] or ""
        words = text[max(found.start() - 200, 0) : found.start()].rpartition("[")[2] * (found[0][0] == "]")
        if (new := change(target, words)) is None:
            return f"{found['lead']}\0"
        return f"{found['lead']}<{new}>" if re.search(r"[\s()]", new) else found["lead"] + new

    text = re.sub(r"!?\[([^\[\]]*)\]\( *\0[^()\n]*\)", r"\1", _TARGET.sub(replaced, text))
    return re.sub(r"(?m)^.*\]: *\0.*\n?", "", text).replace("\0", "")


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda found: found["code"] or "", text)


def _times(state: StateInline, silent: bool) -> bool:
    """Keeps the stars of 2*3*4 from passing for emphasis."""
    if not (state.pos and re.fullmatch(r"[\d)%€]\*[\d(]", state.src[state.pos - 1 : state.pos + 2])):
        return False
    state.pending += "" if silent else "*"
    state.pos += 1
    return True


@cache
def _parser() -> MarkdownIt:
    """Raw HTML stays text."""
    parser = MarkdownIt("js-default").use(footnote_plugin).use(front_matter_plugin)
    parser.inline.ruler.before("emphasis", "times", _times)
    return parser


def parse(text: str) -> SyntaxTreeNode:
    """Parses a document. A link may have spaces in its target, as models often write them."""
    return SyntaxTreeNode(_parser().parse(relink(without_comments(text), lambda target, _: target)))


def lists_sources(heading: SyntaxTreeNode) -> bool:
    return bool(_SOURCES.fullmatch(slug(words_of(heading))))


def target_of(node: SyntaxTreeNode) -> str:
    """Where a link or a picture points, with a file's name as it is on disk."""
    target = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return target if is_external(target) else unquote(target)


def words_of(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    return "".join(map(words_of, node.children)) if node.children or not node.token else node.content
