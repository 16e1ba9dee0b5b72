"""Keeps text from acting on a forge, where a name notifies a person and "Fixes #2" closes an issue."""

import re

_BREAK = "\N{ZERO WIDTH SPACE}"
_TRIGGER = re.compile(
    r"(?<![A-Za-z0-9])@(?=\w)"
    r"|(?:[#!]|\bGH-)(?=\d)"
    r"|&(?=#x|commat;|num;|excl;)"  # A forge decodes these before it looks.
    # An issue can also be named by its address, which has to stay whole, so the verb is broken instead.
    r"|(?<![a-z])(?:cl(?=os)|f(?=ix)|re(?=solv|open))(?=[a-z]{2,6}\W{1,20}https?://)",
    re.IGNORECASE,
)


def without_mentions(text: str) -> str:
    """Breaks each mention and each reference to an issue with a character that does not show."""
    return _TRIGGER.sub(rf"\g<0>{_BREAK}", text)
