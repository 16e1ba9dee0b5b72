"""Rewrites a JSON Schema as providers want it, and a reply back from OpenAI's strict format."""

from __future__ import annotations

from typing import Any

Schema = dict[str, Any]

_KEPT = {"type", "enum", "const", "description", "minimum", "maximum", "minItems", "maxItems"}


class NotStrictError(ValueError):
    """The schema allows a free-form value, which the strict format cannot express."""


def rooted(schema: Schema) -> Schema:
    """Providers want an object at the root, where a recursive model has a reference."""
    if "$ref" not in schema:
        return schema
    return {**schema["$defs"][schema["$ref"].rpartition("/")[2]], "$defs": schema["$defs"]}


def strict(schema: Schema) -> Schema:
    """Every property becomes required, and one that could be left out may be null instead."""
    if "$defs" in schema:
        schema = rooted(schema)
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    result = {key: value for key, value in schema.items() if key in _KEPT}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        result["anyOf"] = [strict(choice) for choice in choices]
    elif schema.get("type") == "array":
        result["items"] = strict(schema.get("items", {}))
    elif "properties" in schema:
        result |= _closed(schema)
    elif schema.get("type", "object") == "object" and "enum" not in schema:
        raise NotStrictError
    if "$defs" in schema:
        result["$defs"] = {name: strict(part) for name, part in schema["$defs"].items()}
    return result


def _closed(schema: Schema) -> Schema:
    required = schema.get("required", ())
    properties = {
        name: strict(part) if name in required else _nullable(strict(part))
        for name, part in schema["properties"].items()
    }
    return {"properties": properties, "required": list(properties), "additionalProperties": False}


def _nullable(schema: Schema) -> Schema:
    null = {"type": "null"}
    if "anyOf" not in schema:
        return {"anyOf": [schema, null]}
    return schema if null in schema["anyOf"] else schema | {"anyOf": [*schema["anyOf"], null]}


def _alternatives(schema: Schema, root: Schema) -> list[Schema]:
    if "$ref" in schema:
        return _alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    choices = schema.get("anyOf") or schema.get("oneOf") or ()
    return [found for choice in choices for found in _alternatives(choice, root)] or [schema]


def relaxed(value: Any, schema: Schema, root: Schema | None = None) -> Any:
    """Drops the nulls that stand for properties left out, so that their defaults apply."""
    root = root or schema
    for part in _alternatives(schema, root):
        if isinstance(value, list) and "items" in part:
            return [relaxed(item, part["items"], root) for item in value]
        if isinstance(value, dict) and value.keys() <= part.get("properties", {}).keys():
            return {
                name: relaxed(item, part["properties"][name], root)
                for name, item in value.items()
                if item is not None or name in part.get("required", ())
            }
    return value
