"""Claims about the `shop` project, and short ways to make them."""

import json

from recif.app.memory.facade import Source
from recif.memory.verdicts import Verdict

PORT = {"text": "The API listens on port 8080.", "subject": "api port", "evidence": ["app/config.py:3"]}
TIMEOUT = {"text": "Requests have a timeout of 30 seconds.", "evidence": ["app/config.py:4"]}
RULE = "Amounts are always whole cents."
SAID = "No floats: amounts are always whole cents. And rename x."
ALONE = ("--quality", "standard", "--max-agents", "1")
IN_A_RUN = Source(agent="root", run="elsewhere", role="worker")


def block(*items):
    return f"Did the work.\n\n## Memory Events\n\n```json\n{json.dumps(items)}\n```\n"


def saying(*items, also=""):
    return f"if step == 'work':\n    write(name + '.txt'); {also or 'pass'}; say({block(*items)!r})\n"


def told_later(project):
    """Whether each session of a run on something else is told the rule."""
    project.script("")
    run = project.run("Translate the README", "--max-agents", "1").run
    return {each.step: RULE in each.prompt for each in project.sessions(run=run)}


def learn(memory, claim, source=IN_A_RUN, **changes):
    """The ticket, once the rules have seen it."""
    ticket = memory.propose(claim | changes, source)
    memory.settle()
    return memory.ticket(ticket.id)


def judge(memory, ticket, label, **more):
    memory.hear(memory.settle(), [Verdict(**{"ticket": ticket.id, "label": label, "supported": True} | more)])
    return memory.ticket(ticket.id)


def curator(label="new", **more):
    """A script that gives every ticket in the curator's prompt the same verdict."""
    verdict = {"label": label, "supported": True} | more
    return (
        "if step == 'curate':\n"
        "    asked = json.loads(prompt.partition('```json')[2].partition('```')[0])\n"
        f"    say({{'verdicts': [{verdict!r} | {{'ticket': each['ticket']}} for each in asked]}})\n"
    )


def told(memory):
    return [entry.text for entry in memory.entries()]


def statuses(memory):
    return [entry.status for entry in memory.entries(everything=True)]


def on_disk(folder):
    return "".join(file.read_text(errors="replace") for file in folder.rglob("*") if file.is_file())
