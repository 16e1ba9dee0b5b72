"""Reads TOML, JSON and YAML into typed data. An error names the file, the place and the fix."""

from __future__ import annotations

import dataclasses
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from recif.core.errors import InputError, suggestion
from recif.core.formats import jsonc
from recif.core.model import tidy_key
from recif.core.system.files import read_text

M = TypeVar("M", bound=BaseModel)
Location = Sequence[int | str]

MOST_VALUES = 200_000
MOST_CHARACTERS = 5_000_000
MOST_LEVELS = 64
_LAYOUT = re.compile(r'(?m)^[ \u00a0-]*+(?:"?\w++"?[ \u00a0]*+[=:][ \u00a0]*+)?')
_USUAL_SLIPS = (
    ("[\u201c\u201d\u2018\u2019]", "Quotes must be straight."),
    (r"(?m)^ *\t[\w -]+:", "Indent with spaces, not tabs."),
    (r'"[A-Z]:\\\w', "In double quotes, write a backslash twice."),
)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key '{key}' is given twice")
        table[key] = value
    return table


def _yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class AsWritten(SafeConstructor):
        """Leaves typing to the schema: `true` is also a command, and `1.10` a name."""

    for kind in ("bool", "int", "float", "timestamp"):
        AsWritten.add_constructor(f"tag:yaml.org,2002:{kind}", SafeConstructor.construct_scalar)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = AsWritten
    try:
        return yaml.load(text)
    except (YAMLError, AssertionError, TypeError) as error:  # The last two: an odd directive, or key.
        mark = getattr(error, "problem_mark", None)
        place = f" (at line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        raise ValueError(f"{getattr(error, 'problem', None) or error}{place}") from None


_PARSERS: dict[str, Callable[[str], Any]] = {
    "TOML": tomllib.loads,
    "JSON": partial(jsonc.loads, object_pairs_hook=_no_repeats),
    "YAML": _yaml,
}
_SUFFIXES = {".toml": "TOML", ".json": "JSON", ".yaml": "YAML", ".yml": "YAML"}


def _guess_format(text: str) -> str:
    if text.lstrip().startswith("{"):
        return "JSON"
    return "TOML" if re.match(r"(\s|#.*)*+(\[|[\w-]+\s*=)", text[:4000]) else "YAML"


def _refuse_oversize(data: Any, source: str) -> None:
    pending, seen = [(data, 1)], 0
    while pending:
        value, level = pending.pop()
        seen += 1
        if seen > MOST_VALUES or level > MOST_LEVELS:
            limit = f"{MOST_VALUES} values and {MOST_LEVELS} levels"
            raise InputError(f"{source}: too large or too deeply nested.", f"Keep it within {limit}.")
        if isinstance(value, dict | list):
            pending += [(item, level + 1) for item in (value.values() if isinstance(value, dict) else value)]


def _as_pasted(text: str) -> str:
    """Less the Markdown fence around it, and the no-break spaces in its layout, if it came from a page."""
    fenced = re.fullmatch(r"```\w*[ \t]*\n(.*\n)```", text.strip(), re.DOTALL)
    return _LAYOUT.sub(lambda found: found[0].replace("\u00a0", " "), f"\n{fenced[1]}" if fenced else text)


def parse(text: str, source: str, suffix: str = "") -> dict[str, Any]:
    if len(text) > MOST_CHARACTERS:  # Before parsing, which would take seconds and gigabytes.
        raise InputError(f"{source}: too large.", f"Keep it within {MOST_CHARACTERS // 10**6} MB.")
    text = _as_pasted(text)
    name = _SUFFIXES.get(suffix.lower()) or _guess_format(text)
    try:
        data = _PARSERS[name](text) if text.strip() else None
    except (ValueError, RecursionError) as error:
        hints = [hint for pattern, hint in _USUAL_SLIPS if re.search(pattern, text)]
        raise InputError(
            f"{source}: not valid {name}: {error}.", " ".join(["Correct it there.", *hints])
        ) from None
    if not isinstance(data, dict | None):
        raise InputError(f"{source}: expected keys with values at the top.", f"Write it as a {name} table.")
    _refuse_oversize(data, source)
    return data or {}


def _tables(annotation: Any) -> Iterator[dict[str, Any]]:
    """The fields of each model or dataclass that an annotation mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    elif dataclasses.is_dataclass(annotation):
        yield get_type_hints(annotation)
    for argument in get_args(annotation):
        yield from _tables(argument)


def respelt(annotation: Any, data: Any) -> Any:
    """Spells every key as the schema does, so that layers can be merged. The user's own names stay."""
    if not isinstance(data, dict):
        return data
    if get_origin(annotation) is dict:
        return {name: respelt(get_args(annotation)[1], value) for name, value in data.items()}
    if (fields := next(_tables(annotation), None)) is None:
        return data
    return {tidy_key(key): respelt(fields.get(tidy_key(key)), value) for key, value in data.items()}


def _keys_beside(kind: type[BaseModel], location: Location) -> list[str]:
    fields = next(_tables(kind))
    for part in location[:-1]:
        if part in fields:
            fields = next(_tables(fields[str(part)]), fields)
    return list(fields)


def _line(text: str, location: Location) -> str:
    """The line of the last key in `location`, when it stands in the text only once."""
    key = next((part for part in reversed(location) if isinstance(part, str)), "")
    pattern = re.escape(key).replace("_", "[-_ ]")
    found = list(re.finditer(rf"(?i)(?<![\w-]){pattern}[\"']?\s*[=:\]]", text))
    return f", line {text.count(chr(10), 0, found[0].start()) + 1}" if key and len(found) == 1 else ""


def place(location: Location) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _explain(kind: type[BaseModel], error: ErrorDetails) -> tuple[str, str]:
    where, given = place(error["loc"]), error["input"]
    match error["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            return f"unknown key '{where}'.", suggestion(
                tidy_key(error["loc"][-1]), _keys_beside(kind, error["loc"])
            )
        case "missing":
            return f"'{where}' is missing.", "Add it."
        case "string_too_short":
            return f"'{where}' is empty.", "Fill it in."
        case "literal_error":
            choices = re.findall("'([^']+)'", error["ctx"]["expected"])
            return f"'{where}' cannot be {given!r:.80}.", suggestion(str(given), choices)
        case "model_type" | "dict_type" | "dataclass_type":
            return f"'{where}' cannot be {given!r:.80}.", "It should be a table of keys and values."
    advice = error["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".") + "."
    return f"'{where}' cannot be {given!r:.80}." if where else "it is not valid.", advice


def validate(kind: type[M], data: Any, source: str, text: str = "") -> M:
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing: name the cause.
        error = min(invalid.errors(), key=lambda error: error["type"] == "missing")
    problem, fix = _explain(kind, error)
    line = "" if error["type"] == "missing" else _line(text, error["loc"])
    raise InputError(f"{source}{line}: {problem}", fix)


def refuse_newer(version: object, known: int, source: object) -> None:
    if str(version).isdecimal() and int(str(version)) > known:
        problem = f"{source}: written in format {version}, and this Récif reads up to format {known}."
        raise InputError(problem, "Upgrade Récif. The file was not changed.")


def load(kind: type[M], path: Path) -> M:
    return load_with_data(kind, path)[0]


def load_with_data(kind: type[M], path: Path) -> tuple[M, dict[str, Any]]:
    text = read_text(path)
    data = parse(text, str(path), path.suffix)
    if field := kind.model_fields.get("version"):
        refuse_newer(data.get("version"), field.default, path)
    return validate(kind, data, str(path), text), data
