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

_CODE = r"(?P<code>(?ms:^ *(?P<fence>```+|~~~+).*?^ *(?P=fence))|`[^`\n]*`)"
_TARGET = re.compile(
    rf"{_CODE}|(?P<lead>\]\( *|(?m:^ {{0,3}}\[(?!\^)[^\]\n]+\]: *(?=<|\S*[./]\S+( +\".*)?$)))"
    r"(?:<(?P<braced>[^<>\n]*)>|(?P<bare>(?:[^()\s]|\([^()\n]*\)| (?![\"')]|$)){1,1000}))"
)
_COMMENT = re.compile(rf"{_CODE}|(?s:<!--.*?-->)")


def is_external(target: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z\d+.-]*://|mailto:|tel:|data:|www\.|//", target))


def relink(text: str, change: Callable[[str], str | None]) -> str:
    """Replaces the target of each link. Where `change` gives None, only the link's words are kept."""

    def replaced(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        target = found["braced"] or found["bare"] or ""
        if (new := change(target)) is None:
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
    return SyntaxTreeNode(_parser().parse(relink(without_comments(text), lambda target: target)))


def target_of(node: SyntaxTreeNode) -> str:
    """Where a link or a picture points, with a file's name as it is on disk."""
    target = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return target if is_external(target) else unquote(target)


def words_of(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    return "".join(map(words_of, node.children)) if node.children or not node.token else node.content
