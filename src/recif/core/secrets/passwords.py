"""Finds passwords. They have no shape of their own, so the place where one stands has to give it away.

The surer the place, the plainer the value may be. As in `secrets`, which uses this, the time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import product

Place = tuple[int, int]

_PLACEHOLDER = (
    r"(?i)x{5}|\*{3}|0{10}|\.{3}|…|your|votre|example|exemple|placeholder|redacted|masked|change.?me|dummy"
    r"|^[$%<{\[(]|\{\{|\$[{(]|^(?:my|the|db|some)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|motdepasse)$"
)
_CODE = (
    r"[(\[]|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|^[A-Z]+(?:_[A-Z0-9]+)+$|^[a-z]+(?:_[a-z]+\d?)+$|^[/~]|://"
    r"|^\w+<[\w<>]+>$"
)
_JARGON = r"(?i)^(?:sha|md|base|utf|aes|argon|pbkdf|rsa|oauth|u?int|bcrypt|ed)-?\d+(?:id?|d)?(?:-[a-z]+)*$"
# Stands where a password could, and is its label, its type or its state.
_NO_VALUE = (
    r"(?i).*(?:pass|pwd|secret|credential|string).*|contraseña|kennwort|wachtwoord"
    r"|boolean|varchar|number|object|buffer|unknown|undefined|default|option(?:al|s)?|argument|parameter"
    r"|(?:en|dis)abled|required|always|hidden|(?:un)?changed|prompt|(?:plain|clear)text|random"
)
# What a sentence says of a password, as opposed to the password.
_PREDICATE = (
    r"(?i).*(?:ed|ing|[ai]ble|ive|al|ory|[ae]nt|ée?s?|aire|oire|el|elle|if|valide?|correcte?)"
    r"|strong|unique|private|public|simple|complex|(?:in)?secure|stolen|chosen|forgotten|written|enough"
    r"|longer|shorter|requis|inconnu|mauvais|défini|fourni|robuste"
)
_MESSAGE = (
    r"(?i)pass|[.?:]$|[=<>{}%+]|\b(?:must|should|required?|invalid|incorrect|wrong|blank|empty|missing|please"
    r"|enter|choose|match|characters?|field|doit|obligatoire|invalide|veuillez|saisissez|caractères|champ)\b"
)
# With one of these before it, a name is that of a label or a switch, as `confirmPassword` is.
_ABOUT = (
    r"(?i:(?:confirm|repeat|retype|show|hide|forgot(?:ten)?|reset|change|enter|new|old|current|invalid|wrong"
    r"|error|label|has|use|ask|skip|require|allow|empty)[ _.-]?)"
)

OF = (
    r"(?: (?:for|of|to|on|du|de|des|pour|d['\u2019]\w{1,20}|admin\w{0,10}|root)"
    r"(?: [\w.@'\u2019-]{1,30}){0,4}?)?"
)
_SIGN = r"\\?[\"'*`]{0,2}[ \u00a0]{0,4}(?:=>|:=|[=:])(?:\*\*(?= ))?"
_VERB = r",? (?:is|was|has been|est|était|c['\u2019]est|sera)(?: now)?(?: (?:set|changed) to)?(?: ?:)?"
IS = rf"(?:{_SIGN}|{_VERB})[ \t\u00a0]{{0,8}}"
OPEN = r"\\?[\"'`«“][ \u00a0]?"
_QUOTED = r"[^\s\"'`»”\\]"
_CLOSE = r"[ \u00a0]?\\?[\"'`»”]"

_WORD = r"(?i:pass(?:word|wd|phrase)|mots? de passe|\bmdp)"
_NAME = rf"(?:{_WORD}|_PASS|_PWD|(?:_|\b)[Pp]wd|(?:db|user|admin)_pass)"
_LOOSE_NAME = rf"(?:{_WORD}|(?i:[_.]pass|(?:_|\b)pwd))"
_VALUE = r"([^\s\"'`«“\\,;]{5,64}[^\s\"'`\\,;.:)}\]])"
_ARGUMENT = r"(?:\\?[\"']([^\"'\\\n]{4,128})\\?[\"']|([^\s\"'`\\;|]{4,64}+))"
_PLAIN = r"([^\W\d_][\w-]{5,63}+)"
_FLAGS = r"(?: [^\s|;&]{1,200}+){0,12}? "
"""What may stand between a program and its password."""


def is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value))


def _is_literal(value: str) -> bool:
    return not is_placeholder(value) and not re.search(_CODE, value) and not re.search(_JARGON, value)


def _is_unusual(value: str) -> bool:
    """A digit or a sign tells it from the next word of a sentence, wherever it stands."""
    unusual = re.search(r"\d|\w[!#$%&*+?@^]+\w|[#$%&+@^]$", value)
    return bool(unusual) and not re.fullmatch(r"\d{,5}|\d+-\w+", value) and _is_literal(value)


def _is_value(value: str) -> bool:
    """Where only a password can stand, a plain word is one too. Capitals are how a manual names one."""
    plain = re.match("[A-Za-z0-9]", value) and not re.fullmatch(rf"{_NO_VALUE}|(?-i:[A-Z]+)|\d+", value)
    return _is_unusual(value) or (bool(plain) and _is_literal(value))


def _is_word(value: str) -> bool:
    """Where a variable or a remark could stand too."""
    other = re.fullmatch(_PREDICATE, value) or re.fullmatch(
        r"[A-Za-z][a-z]+(?:[A-Z][a-z]{2,})+|\w+_\w+", value
    )
    return _is_unusual(value) or (not other and _is_value(value))


def _is_phrase(value: str) -> bool:
    """A form's message is quoted in the same places."""
    sentence = re.fullmatch(r"[A-Z][^A-Z]*", value) and any(len(word) < 4 for word in value.split())
    return not (sentence or re.search(_MESSAGE, value)) and _is_literal(value)


def _is_argument(value: str) -> bool:
    return _is_phrase(value) if " " in value else _is_value(value)


PasswordRule = tuple[str, Callable[[str], bool]]
_ANYWHERE: list[PasswordRule] = [
    (rf"{_LOOSE_NAME}(?i:{OF}{IS}){_VALUE}", _is_unusual),
    (rf"{_LOOSE_NAME}(?i:{OF}{IS}){OPEN}({_QUOTED}{{6,64}}){_CLOSE}", _is_unusual),
    (rf"(?i:\b(?:with|and) (?:the )?password|\b(?:avec|et) le mot de passe) {_VALUE}", _is_unusual),
    (r"(?i)(?:<password>|password:?</t[dh]>\s{0,40}<td>)([^\s<]{6,64})</", _is_value),
    (
        rf"--pass(?:word|phrase) {_ARGUMENT}",
        lambda value: _is_phrase(value) if " " in value else _is_word(value),
    ),
    # A netrc file.
    (
        r"\b(?:machine\s+\S+|default)\s+(?:login\s+\S+\s+)?password\s+"
        r"([^\s\"'\\]{4,64})(?= login | *(?:[\\\"'\n]|$))",
        _is_value,
    ),
    (
        r"(?i:\bidentified (?:with \w+ )?by|\b(?:with|login|encrypted) password) '([^'\n]{4,128})'",
        _is_argument,
    ),
    (
        rf"(?:(?<![\w/])|(?<=bin/))(?:mysql|mariadb)[a-z-]{{0,9}}{_FLAGS}-p(?![\d:]+(?:\s|$)){_ARGUMENT}",
        _is_argument,
    ),
    (rf"(?:\b(?:sshpass|(?:docker|podman) login){_FLAGS}-p|\bredis-cli{_FLAGS}-a) {_ARGUMENT}", _is_argument),
    (rf"\bcurl{_FLAGS}(?:-u|--user) \\?[\"']?[\w.@-]{{1,64}}:([^\s\"'`\\]{{4,128}})", _is_value),
]
_ASSIGNED: list[PasswordRule] = [
    (rf"{_NAME}(?i:{OF}{IS}){OPEN}({_QUOTED}{{6,64}}){_CLOSE}", _is_value),
    (
        rf"{_NAME}(?i:{OF}{IS})(?!(?<==)`){OPEN}(\w{_QUOTED}{{0,40}}(?: {_QUOTED}{{1,40}}){{1,23}}){_CLOSE}",
        _is_phrase,
    ),
    # A shell, a flag or a connection string takes a bare word as it is. In code it would be a variable.
    (
        rf"(?:PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|(?:[;&?]|--[\w-]{{0,20}}|(?:-D|--set )[\w.]{{1,60}}){_NAME})"
        rf"={_PLAIN}(?![(\[,)]|\.\w)",
        _is_value,
    ),
    (rf"(?<![\w.])\w+=[^\s,(]+ {_NAME}={_PLAIN}(?=[\s\"']|$)", _is_value),
    # Settings files: code would be indented, or have something after it.
    (rf"(?m)^(?!self\.|this\.)[\w.-]{{0,80}}?{_NAME} ?= ?{_PLAIN} *$", _is_word),
    (rf"(?m){_NAME}\*{{0,2}}[ \u00a0]?:\*{{0,2}}[ \t\u00a0]{{1,8}}{_PLAIN}(?: +#| *$)", _is_word),
]
"""These count only if the name is not `_ABOUT` a password."""
_IN_A_SENTENCE = rf"(?m){_WORD}(?i:{OF}{_VERB}) {_PLAIN}(?:[.!,]\s|[.!]?$)"
_CUE = rb"pass(?:w|ph)|[_.h]pass|de passe|pwd|mdp|mysql|mariadb|identified |curl |[rn] login|redis-cli"
_REACH = 400

_HEADING = rf"(?:\w+[ _-])?(?:{_WORD}|(?i:pwd))"
_ACCOUNT = r"(?i)user|login|account|mail|name|utilisateur|identifiant|compte|nom"


def _cells(line: re.Match[str], separator: str) -> list[tuple[str, Place]]:
    cells, at = [], line.start()
    for cell in line[0].split(separator):
        text = cell.strip(" `*\"'")
        start = at + cell.find(text)
        cells.append((text, (start, start + len(text))))
        at += len(cell) + 1
    return cells[1:-1] if len(cells) > 2 and separator == "|" and not (cells[0][0] or cells[-1][0]) else cells


def _in_tables(text: str) -> Iterator[Place]:
    """Under a heading that says password, or beside one. Tables are Markdown, or separated values."""
    separator, headings, columns = "", list[str](), list[int]()
    for line in re.finditer(r"(?m)^.*$", text):
        if columns and len(row := _cells(line, separator)) == len(headings):
            is_real = _is_word if re.search(_ACCOUNT, " ".join(headings)) else _is_unusual
            yield from (row[at][1] for at in columns if _fills(row[at][0]) and is_real(row[at][0]))
            continue
        separator, columns = next((each for each in "|\t;," if each in line[0]), ""), []
        if not separator or not re.search(_LOOSE_NAME, line[0]):
            continue
        row = _cells(line, separator)
        headings = [cell for cell, _ in row]
        named = [at for at, cell in enumerate(headings) if re.fullmatch(_HEADING, cell)]
        if separator != "|":
            columns = named if all(re.fullmatch(r"\w[\w -]*", cell) for cell in headings) else []
        elif re.match(r"\n[ |:]*-[-|: ]*(?:\n|$)", text[line.end() : line.end() + 2000]):
            columns = named
        elif named[:1] == [0] and len(row) > 1 and _fills(row[1][0]):
            yield from [row[1][1]] if (_is_word if len(row) == 2 else _is_unusual)(row[1][0]) else []


def _fills(cell: str) -> bool:
    return bool(re.fullmatch(r"\S{6,64}", cell))


def _stretches(text: str) -> list[Place]:
    """The text around each cue, to the end of a line. Most text has none, and costs nothing more."""
    found: list[Place] = []
    # One byte a character keeps the offsets, and is searched much faster than text in either case.
    for cue in re.finditer(_CUE, text.encode("ascii", errors="replace").lower()):
        start, wanted = max(0, cue.start() - _REACH), min(len(text), cue.end() + _REACH)
        if not found or wanted > found[-1][1]:
            start = found.pop()[0] if found and start <= found[-1][1] else start
            found.append((start, end if (end := text.find("\n", wanted)) >= 0 else len(text)))
    return found


def _matches(rules: list[PasswordRule], text: str, stretches: list[Place]) -> Iterator[re.Match[str]]:
    for stretch, (pattern, is_real) in product(stretches, rules):
        for found in re.compile(pattern).finditer(text, *stretch):
            if is_real(found[found.lastindex or 0]):
                yield found


def find_passwords(text: str) -> Iterator[Place]:
    # A log holds whole files as JSON strings. Each escape keeps its length.
    text = text.replace("\\n", " \n").replace("\\t", " \t").replace("\\r", "  ").replace("\r", " ")
    if not (stretches := _stretches(text)):
        return
    yield from (found.span(found.lastindex or 0) for found in _matches(_ANYWHERE, text, stretches))
    for found in _matches(_ASSIGNED, text, stretches):
        if not re.search(_ABOUT + _NAME, text[max(0, found.start() - 12) : found.start(1)]):
            yield found.span(1)
    yield from _in_tables(text)


def find_spoken_passwords(text: str) -> Iterator[Place]:
    """Finds plain words that a sentence gives as passwords. Too eager for logs: it would garble a review."""
    return (found.span(1) for found in _matches([(_IN_A_SENTENCE, _is_word)], text, _stretches(text)))
