"""Markdown for the page. It travels as a tree of nodes, so the page never parses HTML."""

from __future__ import annotations

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from recif.core.formats.text import strip_controls

Node = str | list["Node"]
"""Text, or a tag followed by its children."""


def _parser() -> MarkdownIt:
    """Agents' words end up in these texts, so nothing in them may link, load or be a tag."""
    return MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "code_inline":
            return [["code", node.content]]
        case "fence" | "code_block":
            return [["pre", node.content]]
    children = [each for child in node.children for each in _nodes(child)]
    return children if node.type in ("root", "inline") or node.hidden else [[node.tag, *children]]


def tree(markdown: str) -> list[Node]:
    return _nodes(SyntaxTreeNode(_parser().parse(strip_controls(markdown))))


def html(markdown: str) -> str:
    return str(_parser().render(strip_controls(markdown)))
