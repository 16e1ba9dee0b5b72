"""Reads a shell script as the simple commands that it would run."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "\N{HORIZONTAL ELLIPSIS}"
"""Stands for a part of a word that is known only once the script runs."""

_LONGEST_VALUE = 100_000  # `a=$a$a` doubles it each time.
_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
_EXPANSIONS = {"simple_expansion", "expansion", "arithmetic_expansion", *_SUBSHELLS}
_HEREDOC = re.compile(
    r"""(?<!<)(?P<operator><<-?) *(?P<quote>['"]?)(?P<end>\w[\w-]*+)(?P=quote)(?P<rest>.*)\n"""
    r"(?P<body>(?:.*\n)*?)\t*(?P=end)$",
    re.MULTILINE,
)
_RENAMED = r"\g<operator>\g<quote>RECIF_\g<end>_\g<quote>\g<rest>\n\g<body>RECIF_\g<end>_"
_INLINE = "RECIF_INLINE:"
"""Starts the name of an input file that is really the input's text."""
_DEFAULTED = re.compile(r"\$\{(\w+):?-(?!/tmp)([\w./-]+)\}")  # Not ${TMPDIR:-/tmp}, which is always set.
_BACKTICKS = re.compile(r"(?<!\\)`((?:\\.|[^`\\])*)`", re.DOTALL)


class ShellSyntaxError(ValueError):
    """The script is not valid shell, as far as the parser knows."""


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """The files that it is redirected to."""
    inputs: list[str] = field(default_factory=list)
    """The files that it is redirected from."""
    stdin: str | None = None
    """Its standard input: the text, if the script spells it out, or the empty string for a file."""


Script = list["Command | Script"]
"""In the order of execution. A nested list is a subshell."""


def parse(source: str) -> Script:
    # The grammar ends a here-document at any line that starts like its last, as ENDPOINT does like END.
    root = _tree(_HEREDOC.sub(_RENAMED, source))
    if root.has_error:
        # It cannot read much of what may share a line with `<<` or `<<<`, but has no trouble with `<`.
        root = _tree(_HEREDOC.sub(_inlined, re.sub("<<< *", f"< {_INLINE}", source)))
    if root.has_error:
        raise ShellSyntaxError(source)
    return _Reader().script(root)


def _tree(source: str) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(source.encode(errors="replace")).root_node


def _inlined(heredoc: re.Match[str]) -> str:
    body = heredoc["body"]
    word = shlex.quote(body) if heredoc["quote"] else '"{}"'.format(body.replace('"', r"\""))
    return f"< {_INLINE}{word}{heredoc['rest']}"


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Reader:
    def __init__(self) -> None:
        self.variables = {"HOME": os.path.expanduser("~")}
        self.functions: set[str] = set()

    def script(self, node: Node) -> Script:
        match node.type:
            case "command":
                return self._command(node)
            case "redirected_statement":
                return self._redirected(node)
            case "variable_assignment":
                value = node.child_by_field_name("value")
                word, name = self._word(value) if value else "", _text(node.child_by_field_name("name"))
                self.variables[name] = word if len(word) <= _LONGEST_VALUE else UNKNOWN
            case "for_statement":
                self.variables.pop(_text(node.child_by_field_name("variable")), None)
                return self._mentioning(node.children_by_field_name("value"), node)
            case "unary_expression":
                return self._mentioning(node.named_children[-1:], node)
            case "function_definition":
                self.functions.add(_text(node.child_by_field_name("name")))
            case "word" | "regex":
                return self._backticks(_text(node))
            case "command_substitution" if _text(node).startswith("`"):
                return self._backticks(_text(node))
        inner = self._scripts(node.named_children)
        return [inner] if node.type in _SUBSHELLS else inner

    def _scripts(self, nodes: list[Node]) -> Script:
        return [step for node in nodes for step in self.script(node)]

    def _mentioning(self, words: list[Node], node: Node) -> Script:
        """The words of a loop or a test may name files, so they are kept, in a command that does nothing."""
        return [Command([":", *map(self._word, words)]), *self._scripts(node.named_children)]

    def _backticks(self, text: str) -> Script:
        """The grammar misses these in here-documents and expansions, and merges neighbouring ones."""
        return [parse(inner.replace("\\`", "`")) for inner in _BACKTICKS.findall(text)]

    def _command(self, node: Node) -> Script:
        redirects = node.children_by_field_name("redirect")
        before = self._scripts([child for child in node.named_children if child not in redirects])
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
        command = Command([word for part in parts for word in self._words(part)])
        after = [step for redirect in redirects for step in self._redirect(redirect, command)]
        if command.words and command.words[0] in self.functions:
            command.words = []  # Its body is judged where it is defined.
        return [*before, command, *after]

    def _redirected(self, node: Node) -> Script:
        body = node.child_by_field_name("body")
        steps = self.script(body) if body else []
        # The grammar hangs the redirections of a list's last command on the whole list.
        if not steps or not isinstance(command := steps[-1], Command):
            steps.append(command := Command())
        for redirect in node.named_children:
            if redirect != body:
                steps += self._redirect(redirect, command)
        return steps

    def _redirect(self, node: Node, command: Command) -> Script:
        """Notes the redirection on the command, and returns whatever else it runs."""
        if node.type == "heredoc_redirect":
            return self._heredoc(node, command)
        if node.type == "herestring_redirect":
            command.stdin = self._word(node.named_children[-1])
        elif targets := node.children_by_field_name("destination"):
            operator = next(child.type for child in node.children if not child.is_named)
            target, *arguments = map(self._word, targets)
            command.words += arguments
            if operator == "<":
                command.stdin = target.partition(_INLINE)[2]
                command.inputs += [] if _INLINE in target else [target]
            elif ">" in operator and not (operator.endswith("&") and target.rstrip("-").isdigit()):
                command.outputs.append(target)
        return self._scripts(node.named_children)

    def _heredoc(self, node: Node, command: Command) -> Script:
        steps: Script = []
        literal = False
        command.words += map(self._word, node.children_by_field_name("argument"))
        for child in node.named_children:
            if child.type == "heredoc_start":
                literal = any(quote in _text(child) for quote in "'\"\\")
            elif child.type == "heredoc_body":
                command.stdin = _text(child)
                steps += [] if literal else self.script(child) + self._backticks(command.stdin)
            elif child.type.endswith("_redirect"):
                steps += self._redirect(child, command)
            else:
                steps += self.script(child)
        return steps

    def _words(self, node: Node) -> list[str]:
        """The shell splits the value of a variable that is not in quotes."""
        word = self._word(node)
        return word.split() if re.fullmatch(r"\$\{?\w+\}?", _text(node)) else [word]

    def _word(self, node: Node) -> str:
        text = _text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].encode().decode("unicode_escape", errors="replace")
            case "string":
                return self._quoted(node)
            case "concatenation" | "command_name":
                return "".join(map(self._word, node.children))
            case "expansion" if defaulted := _DEFAULTED.fullmatch(text):
                return self.variables.get(defaulted[1], defaulted[2])
            case kind if kind in _EXPANSIONS:
                return self.variables.get(text.strip(" ${}"), UNKNOWN)
        return os.path.expanduser(re.sub(r"\\(.)", r"\1", text))

    def _quoted(self, node: Node) -> str:
        # Cut from the source, because the grammar's children leave out line ends.
        source, position, word = node.text or b"", 1, b""
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                start = source.index(_text(child).lstrip().encode(), child.start_byte - node.start_byte)
                word += source[position:start] + self._word(child).encode()
                position = child.end_byte - node.start_byte
        return re.sub(r'\\([$`"\\])', r"\1", (word + source[position:-1]).decode(errors="replace"))
