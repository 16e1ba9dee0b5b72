"""Tells from what its members say of themselves whether a team delivers code or documents."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from recif.core.formats.text import slug

_CODE = re.compile(
    r"\b(cod(e|er|es|ing|ebase)|develop(er|pe)\w*|programm\w+|software|logiciel|engineer\w*|implement\w*"
    r"|refactor\w*|debug\w*|bugs?|bogues?|test\w*|apis?|sdk|cli|(back|front) ?end|database|sql|deploy\w*"
    r"|devops|git|github|architect\w*|security|errors?|logs"
    r"|kubernetes|docker|terraform|cloud|python|java\w*|typescript|rust|react|css|script\w*|framework|pipelines?)\b"
)
_DOCUMENTS = re.compile(
    r"\b(business|market\w*|marches?|financ\w+|budget\w*|comptab\w+|sales|ventes?|commercia\w+|legal|juri\w+"
    r"|contra[ct]+s?|hr|recrut\w+|hiring|seo|content|contenus?|copywrit\w+|redact\w+|redige\w*|articles?|blog"
    r"|newsletters?|e?mails?|campa[a-z]+ns?|campagnes?|brand\w*|research\w*|recherches?|etudes?|analyste?s?"
    r"|report(s|ing)?|rapports?|kpis?|strateg(ic|ist|ique)|investors?|competit\w+|concurren\w+|prose|essays?)\b"
)


def delivered_by(descriptions: Iterable[str]) -> Literal["code", "documents"]:
    """Each member votes by its words. Without a majority for documents, it is code."""
    votes = 0
    for description in descriptions:
        words = " ".join(map(slug, description.split())).replace("-", " ")
        lead = len(_DOCUMENTS.findall(words)) - len(_CODE.findall(words))
        votes += 1 if lead > 0 else -1 if _CODE.search(words) else 0
    return "documents" if votes > 0 else "code"
