"""Memory's use cases and wiring."""

from recif.core.brief import Charter
from recif.kernel.hooks import Module


def modules_for(charter: Charter) -> list[Module]:
    return []
