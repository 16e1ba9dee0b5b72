"""What code found out about one sum, quotation, figure or link."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from recif.documents.numbers import Number

Kind = Literal["sum", "quotation", "figure", "link"]
Status = Literal["holds", "fails", "unclear"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    status: Status
    text: str = ""
    """What is wrong with it, or why code cannot tell."""
    result: Number | None = None
    """What a sum is said to come to."""
