"""Writes a JSON Schema as TypeScript types, which say the same to a model in far fewer words."""

from __future__ import annotations

import json
from typing import Any

_BOUNDS = {"minimum": "at least", "maximum": "at most"}


def outline(schema: dict[str, Any]) -> str:
    named = [f"type {name} = {_type(part)}" for name, part in schema.get("$defs", {}).items()]
    return "\n".join([f"type Reply = {_type(schema)}", *named])


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type, choices))
    if schema.get("type") == "array":
        return f"Array<{_type(schema.get('items', {}))}>"
    if "properties" in schema:
        required = schema.get("required", ())
        fields = (_field(name, part, name in required) for name, part in schema["properties"].items())
        return "{\n" + "".join(fields) + "}"
    kind = schema.get("type", "any")
    return " | ".join(kind) if isinstance(kind, list) else str(kind)


def _field(name: str, schema: dict[str, Any], required: bool) -> str:
    bounds = [f"{words} {schema[key]:g}" for key, words in _BOUNDS.items() if key in schema]
    comment = " ".join(schema.get("description", "").split()) or ", ".join(bounds)
    return f"  {name}{'' if required else '?'}: {_type(schema)}{f' // {comment}' if comment else ''}\n"
