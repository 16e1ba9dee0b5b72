"""Brings each catalogue in src/recif/locales up to date with the source, and lists what is left to translate.

With a language's code as its argument, it starts that language's catalogue too.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import get_args

from babel.messages.catalog import Catalog, Message
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment, nodes

from recif.core import events
from recif.core.plan import Complexity, Topology
from recif.core.session import Ending
from recif.core.steps import STEPS, Phase
from recif.core.translation.catalogue import STORED, TERM
from recif.core.translation.languages import LOCALES
from recif.kernel.verification import UNJUDGED
from recif.memory import records

PACKAGE = LOCALES.parent
_FORMS = {"tr": 1, "tr_count": 2, "stored": 1, "stored_count": 2}
_STORED_VALUES = [
    *get_args(events.RunStatus | events.AgentStatus | events.MessageKind | events.ProofLevel),
    *get_args(Phase | Ending | get_args(Topology)[0] | get_args(Complexity)[0]),
    *get_args(records.TicketStatus | records.EntryStatus | records.Action),
    *get_args(get_args(records.Trust)[0] | get_args(records.Scope)[0]),
]
_OTHER_VALUES = (
    "pending blocked starting leading checking deliberating running scope conflict solo graph author reviewer"
)
_HEADER = r"""# Récif in {catalogue.locale.english_name}. See docs/languages.md.
msgid ""
msgstr ""
"Project-Id-Version: recif\n"
"Language: {catalogue.locale}\n"
"Plural-Forms: {catalogue.plural_forms}\n"
"Content-Type: text/plain; charset=utf-8\n"

"""


def _python_calls(source: str) -> Iterator[tuple[str, list[object]]]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            yield name, [each.value if isinstance(each, ast.Constant) else None for each in node.args]


def _jinja_calls(source: str) -> Iterator[tuple[str, list[object]]]:
    for node in Environment().parse(source).find_all(nodes.Call):
        yield getattr(node.node, "name", ""), [getattr(each, "value", None) for each in node.args]


def _calls() -> Iterator[tuple[str, str, list[object]]]:
    """Yields the file, the function and the literal arguments of each call that may mark a message."""
    for file in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.glob("prompts/**/*.md")]):
        source = file.read_text("utf-8")
        if "core.translation import" in source or ".verdict(" in source or "{{" in source:
            for name, literals in (_python_calls if file.suffix == ".py" else _jinja_calls)(source):
                yield str(file.relative_to(PACKAGE)), name, literals


def template() -> Catalog:
    """Collects the messages that the source marks, and the stored values that a person is shown."""
    found = Catalog()
    terms = {value for literal in _STORED_VALUES for value in get_args(literal)}
    terms |= {*STEPS, *(step.status for step in STEPS.values()), UNJUDGED, *_OTHER_VALUES.split()}
    terms |= {*records.TYPE_OF_KIND, *records.CHANGES, records.REMARK, "rules", "model", "policy"}
    for file, name, literals in _calls():
        if name in ("term", "verdict"):
            terms |= set(literals[:1])
        elif forms := tuple(literals[: _FORMS.get(name, 0)]):
            if None in forms:
                raise SystemExit(f"{file}: `{name}` must be given a literal, or no catalogue can hold it.")
            flags = [STORED] if name.startswith("stored") else []
            found.add(forms if len(forms) > 1 else forms[0], locations=[(file, None)], flags=flags)
    for value in sorted(terms - {None, "", "auto"}):
        found.add(value, context=TERM)
    return found


def _forms(text: str | tuple[str, ...]) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def _placeholders(text: str) -> set[tuple[str, str | None]]:
    return {(name, form) for _, name, form, _ in Formatter().parse(text) if name is not None}


def _fault(wanted: Message, found: Message | None) -> str | None:
    if found is None or not all(_forms(found.string or "")):
        return "missing"
    if found.fuzzy or _forms(found.id) != _forms(wanted.id) or (found.flags ^ wanted.flags) & {STORED}:
        return "outdated"
    count = {("n", "")} if wanted.pluralizable else set()  # A form may spell its count out.
    english = _placeholders(_forms(wanted.id)[-1]) - count
    if any(_placeholders(form) - count != english for form in _forms(found.string)):
        return "wrong placeholders"
    return None


def faults(catalogue: Catalog, messages: Catalog) -> list[str]:
    """Lists the messages that a catalogue lacks, has out of date, gets wrong or no longer needs."""
    found = [(_fault(each, catalogue.get(each.id, each.context)), each) for each in messages if each.id]
    found += [("unused", each) for each in catalogue if each.id and not messages.get(each.id, each.context)]
    return [f"{fault}: {each.id!r}" for fault, each in found if fault]


def read(file: Path) -> Catalog:
    with file.open("rb") as stream:
        return read_po(stream)


def update(file: Path, messages: Catalog) -> Catalog:
    catalogue = read(file) if file.exists() else Catalog(locale=file.stem, project="recif", fuzzy=False)
    catalogue.update(messages, update_creation_date=False)
    for message in filter(lambda each: each.id, catalogue):
        message.flags = message.flags - {STORED} | messages.get(message.id, message.context).flags
    with file.open("wb") as stream:
        stream.write(_HEADER.format(catalogue=catalogue).encode())  # Babel's own is a form with blanks.
        write_po(stream, catalogue, width=0, ignore_obsolete=True, omit_header=True)
    return catalogue


if __name__ == "__main__":
    messages = template()
    for file in sorted({*LOCALES.glob("*.po"), *(LOCALES / f"{code}.po" for code in sys.argv[1:])}):
        for fault in faults(update(file, messages), messages):
            print(f"{file.name}: {fault}")
