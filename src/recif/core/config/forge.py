"""The `[forge]` table."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, field_validator

from recif.core.formats import globs
from recif.core.model import AnyCase, Document, Texts


class ForgeSettings(Document):
    """The `[forge]` table. It is journaled, so it names the token's variable and never holds the token."""

    kind: Annotated[Literal["", "github", "gitea", "forgejo"], AnyCase] = Field(
        "", description="By default, it is found from the remote."
    )
    url: str = Field("", description="The forge's address in a browser. By default, the remote's host.")
    token_env: str = Field("", description="The variable that holds the token, if it is not a usual one.")
    remote: str = Field("", description="The git remote to push to. By default, git's own choice.")
    writers: Texts = Field([], description="Accounts that may steer agents, beside those that may write.")
    allow_secrets: Texts = Field([], description="Globs of files that may be pushed with what looks secret.")
    max_rounds: NonNegativeInt = Field(5, description="Rounds of `recif follow` for each pull request.")
    interval: float = Field(60, ge=1, le=86_400, description="Seconds between two looks at a pull request.")

    @field_validator("url")
    @classmethod
    def _address(cls, text: str) -> str:
        text = text.strip().rstrip("/")
        if text and not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d+)?(?:/[^\s?#@]*)?", text):
            raise ValueError("it should be an address with no password, such as https://git.example.org")
        return text

    @field_validator("token_env")
    @classmethod
    def _variable(cls, text: str) -> str:
        is_token = re.match(r"gh[opsur]_|github_pat_|[\da-f]{40}", text := text.strip())
        if is_token or not re.fullmatch(r"(?:[A-Za-z_]\w*)?", text):
            raise ValueError("it should be the name of a variable, such as GITEA_TOKEN, and not the token")
        return text

    @field_validator("allow_secrets")
    @classmethod
    def _globs(cls, patterns: list[str]) -> list[str]:
        if not all(map(globs.is_valid, patterns)):
            raise ValueError("it should hold globs, written as in .gitignore")
        return patterns
