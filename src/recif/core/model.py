"""The base of all typed data, and the lenient field types for what people and models write."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator


class Record(BaseModel):
    """Data that Récif itself writes."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Document(Record):
    """Data that a person or a model writes: an unknown key is an error, its case and dashes are not."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        return tidy_keys(data)


def tidy_keys(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {tidy_key(key): value for key, value in data.items() if value is not None}


def tidy_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [value] if value.strip() else []
    return value


def _choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
"""A list of strings, where one string stands for a list of one."""
AnyCase = BeforeValidator(_choice)
