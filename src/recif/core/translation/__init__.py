"""Puts what a person reads into their language. The catalogues are `locales/LANGUAGE.po`.

`tr` translates at once. Text that goes into a journal, JSON or a prompt must stay English: make it with
`stored`, and pass it through `shown` where a person reads it. `term` shows a stored value, such as a status.
"""

from recif.core.translation.languages import in_language, language, languages
from recif.core.translation.messages import number, shown, stored, stored_count, term, tr, tr_count

__all__ = [
    "in_language",
    "language",
    "languages",
    "number",
    "shown",
    "stored",
    "stored_count",
    "term",
    "tr",
    "tr_count",
]
