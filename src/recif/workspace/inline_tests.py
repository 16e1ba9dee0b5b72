"""Source files that hold tests. Puts the tests of one version of a file into the code of another."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

_BLOCK_START = re.compile(
    r"(?m)^(?:#\[(?:cfg\((?:all\()?test\b.*|(?:tokio::)?test)\]|if \(import\.meta\.vitest\))"
)
_TOKEN = re.compile(r"""(?s)r(#+)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|//[^\n]*|/\*.*?\*/|[{};]""")
_DOC_COMMENT = re.compile(r"\s*//[/!]")
_Span = tuple[int, int]


def _blocks(text: str) -> Iterator[_Span]:
    """Finds each test module or function at the top of a Rust file, and Vitest's in-source tests."""
    end = 0
    while start := _BLOCK_START.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, start.end()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth and token[0] in ("}", ";"):
                end = token.end()
                break
        yield start.start(), end


def _replaced(text: str, edits: list[tuple[_Span, str]]) -> str:
    for (start, end), new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _with_blocks(tests: str, code: str) -> str:
    wanted, present = [tests[start:end] for start, end in _blocks(tests)], list(_blocks(code))
    if not wanted or wanted == [code[start:end] for start, end in present]:
        return code
    return "\n".join([_replaced(code, [(span, "") for span in present]), *wanted, ""])


def _with_doc_comments(tests: str, code: str) -> str:
    """Takes each change that touches nothing but the doc comments of a Rust file with examples."""
    if not re.search(r"//[/!] ?```", tests):
        return code
    theirs, lines = tests.splitlines(keepends=True), code.splitlines(keepends=True)
    for _, a, b, c, d in reversed(SequenceMatcher(None, lines, theirs, autojunk=False).get_opcodes()):
        if all(map(_DOC_COMMENT.match, [*lines[a:b], *theirs[c:d]])):
            lines[a:b] = theirs[c:d]
    return "".join(lines)


def _python_parts(text: str) -> dict[str, tuple[_Span, str]]:
    """Finds each test function or class, and each docstring or the place for one, by name."""
    lines, parts = text.splitlines(keepends=True), {}

    def part(first: int, last: int) -> tuple[_Span, str]:
        start, source = sum(map(len, lines[: first - 1])), "".join(lines[first - 1 : last])
        return (start, start + len(source)), source

    def top(node: ast.stmt) -> int:
        return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])

    def visit(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> None:
        if node.body and top(first := node.body[0]) > getattr(node, "lineno", 0):
            documented = ast.get_docstring(node) is not None
            parts[f"{name}."] = part(top(first), first.end_lineno or 0 if documented else top(first) - 1)
        for child in node.body:
            if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                heading = lines[child.lineno - 1]
                if not name and re.search(r"def test|class Test|TestCase", heading):
                    parts[child.name] = part(top(child), child.end_lineno or 0)
                else:
                    visit(child, f"{name}.{child.name}")

    visit(ast.parse(text), "")
    return parts


def _with_python_tests(tests: str, code: str) -> str:
    try:
        wanted, present = _python_parts(tests), _python_parts(code)
    except (SyntaxError, ValueError, RecursionError):
        return code
    edits, added = [], []
    for name, (_, source) in wanted.items():
        is_docstring = name.endswith(".")
        if name in present and (">>>" in source or not is_docstring):
            edits.append((present[name][0], source))
        elif not is_docstring:
            added.append(f"\n\n{source}")
    return _replaced(code, edits) + "".join(added)


def with_tests_from(path: str, tests: str, code: str) -> str:
    """Returns `code` with the tests that are in `tests`, another version of the same file."""
    if path.endswith(".py"):
        return _with_python_tests(tests, code)
    code = _with_blocks(tests, code)
    return _with_doc_comments(tests, code) if path.endswith(".rs") else code


def holds_code(path: str, text: str) -> bool:
    """Tells whether a file that has tests in it is also part of the program."""
    if path.endswith(".py"):
        defined = re.findall(r"(?m)^(?:async def|def|class) (.*)", text)
        return ">>>" in text or any(not re.search(r"(?i)^_|test|check", each) for each in defined)
    return path.endswith(".rs") or "import.meta.vitest" in text
