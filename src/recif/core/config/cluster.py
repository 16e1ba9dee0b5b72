"""The `[cluster]` table."""

from __future__ import annotations

import re

from pydantic import Field, field_validator

from recif.core.model import Document

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5})")


class ClusterSettings(Document):
    """The `[cluster]` table. It is journaled, so keys and certificates stay in Temporal's own settings."""

    temporal: str = Field("", description="HOST:PORT of a Temporal server. Empty for this machine alone.")
    remote: str = Field("", description="The git URL through which commits travel.")
    patience: float = Field(10, ge=1, le=3600, description="Seconds to wait for the server or a worker.")
    takeover: float = Field(
        15, ge=2, le=3600, description="Seconds of silence after which a worker counts as dead."
    )

    @field_validator("temporal")
    @classmethod
    def _address(cls, text: str) -> str:
        if (text := text.strip()) and not ((match := _ADDRESS.fullmatch(text)) and 0 < int(match[1]) < 65536):
            raise ValueError("it should be HOST:PORT, such as localhost:7233")
        return text

    @field_validator("remote")
    @classmethod
    def _url(cls, text: str) -> str:
        if (text := text.strip()).startswith("-"):
            raise ValueError("it should be a git URL")
        return text
