"""The organisation as Markdown: the files of the audit branch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from recif.core import events as e
from recif.core.brief import parent_of
from recif.core.formats.replies import working_note
from recif.core.formats.text import headline, one_line, plain_markdown
from recif.core.translation import shown, term, tr
from recif.reports.markup import prose, quoted, table
from recif.reports.narration import describe_start, narrate, party
from recif.reports.state import AgentState, Cost, RunState

_DECISIONS = (e.Planned, e.Judged, e.Answered, e.Told, e.Sent, e.Noted, e.AgentEnded, e.Rejected)


def message_of(event: e.Event) -> e.Sent | None:
    """The message that an event amounts to, if any. Giving a task and delivering it are messages too."""
    match event:
        case e.Sent():
            return event
        case e.AgentCreated() if parent := parent_of(event.agent):
            return e.Sent(agent=parent, kind="task", to=event.agent, text=event.brief.goal)
        case e.Merged():
            return e.Sent(
                agent=event.agent,
                kind="deliverable",
                to=parent_of(event.agent) or e.PERSON,
                text=event.summary,
            )
    return None


def decisions_in(event: e.Event) -> Iterator[str]:
    lines = [narrate(event)] if isinstance(event, _DECISIONS) else []
    if isinstance(event, e.RunEnded) and event.reason:
        lines.append(tr("the run stopped: {reason}", reason=headline(shown(event.reason), 300)))
    if isinstance(event, e.Planned):
        lines += [tr("decided: {text}", text=one_line(text)) for text in event.plan.decisions]
    return (f"[{event.agent}] {line}" for line in lines if line)


def session_facts(state: RunState, ended: e.SessionEnded) -> dict[str, str]:
    session, usage = state.agents[ended.agent].sessions[ended.session], ended.result.usage
    role = plain_markdown(session.started.role)
    return {
        "Agent": ended.agent,
        "Session": tr("{session} as {role}", session=ended.session, role=role),
        "Runtime": plain_markdown(session.started.runtime),
        "Model": plain_markdown(ended.result.model) or tr("not reported"),
        "Turns": str(usage.turns),
        "Tokens": str(usage.tokens),
        "Cost": shown(Cost.of([session])),
        "Ending": term(ended.result.ending),
    }


def _item(label: str, text: str) -> str:
    return "- " + tr("{name}: {text}", name=label, text=text)


def _top_of(log: str) -> str:
    if log == "SESSIONS.md":
        who = tr("Agent"), tr("Session"), tr("Runtime"), tr("Model")
        return (
            "# "
            + tr("Sessions")
            + "\n\n"
            + table((*who, tr("Turns"), tr("Tokens"), tr("Cost"), tr("Ending")), [])
        )
    titles = {"JOURNAL.md": tr("Journal"), "INBOX.md": tr("Inbox"), "OUTBOX.md": tr("Outbox")}
    title = titles.get(log.rpartition("/")[2], tr("Decisions"))
    return f"# {title}\n"


class Pages:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._logs: dict[str, list[str]] = defaultdict(list)
        """The lines of each file that only grows."""
        self._org: dict[str, str] = {}
        self._touched_logs, self._touched_agents = {"DECISIONS.md", "SESSIONS.md"}, {state.root.path}

    def add(self, event: e.Event) -> None:
        """Takes the next record, after the state has."""
        agents = self._state.agents
        if isinstance(event, e.RunEnded | e.RunResumed):  # Those who have not ended take the run's status.
            self._touched_agents |= {path for path, agent in agents.items() if not agent.ended}
        if event.agent in agents:
            self._touched_agents.add(event.agent)
            if line := narrate(event):
                self._log(f"agents/{event.agent}/JOURNAL.md", f"- {prose(line)}")
        for line in decisions_in(event):
            self._log("DECISIONS.md", f"- {prose(line)}")
        if sent := message_of(event):
            sides = {"sender": party(sent.agent), "receiver": party(sent.to)}
            title = tr("{kind} from {sender} to {receiver}", kind=term(sent.kind), **sides)
            for path, box in ((sent.agent, "OUTBOX"), (sent.to, "INBOX")):
                if path != e.PERSON:
                    self._log(f"agents/{path}/{box}.md", f"## {title}\n\n{quoted(sent.text)}\n")
        if isinstance(event, e.SessionEnded):
            self._log("SESSIONS.md", f"| {' | '.join(session_facts(self._state, event).values())} |")

    def changed(self) -> dict[str, str]:
        """Returns the files that have changed since the last call."""
        files = {} if self._org else {"OBJECTIVE.md": self._objective()}
        for path in self._touched_agents:
            files |= self._agent_files(self._state.agents[path])
        files |= {name: self._text(name) for name in self._touched_logs}
        tree = "\n".join(self._org[agent.path] for agent in self._state.root.walk())
        files["ORG.md"] = "# " + tr("Organisation") + f"\n\n{tree}\n"
        self._touched_logs, self._touched_agents = set(), set()
        sharded = self._state.charter.config.modules.registry == "sharded"
        return {name: text for name, text in files.items() if sharded or not name.startswith("agents/")}

    def _log(self, name: str, line: str) -> None:
        self._logs[name].append(line)
        self._touched_logs.add(name)

    def _text(self, name: str) -> str:
        return "\n".join([_top_of(name), *self._logs[name], ""])

    def _objective(self) -> str:
        charter = self._state.charter
        start = describe_start(charter, charter.config.limits)[1:]
        rows = "\n".join(_item(label, plain_markdown(text)) for label, text in start)
        return "# " + tr("Objective") + f"\n\n{quoted(charter.brief.goal, 10**7)}\n\n{rows}\n"

    def _agent_files(self, agent: AgentState) -> dict[str, str]:
        brief, status, ended = agent.brief, term(self._state.status_of(agent, True)), agent.ended
        indent, role, cost = "  " * agent.path.count("/"), plain_markdown(brief.role), shown(agent.cost)
        self._org[agent.path] = indent + _item(f"{agent.path} ({role})", f"{status}, {cost}")
        terms = {
            tr("Checks"): [check.command for check in brief.checks],
            tr("Owns"): brief.owns,
            tr("Needs"): brief.needs,
            tr("Decided above"): brief.decisions,
        }
        listed = [_item(label, plain_markdown(item)) for label, items in terms.items() for item in items]
        said = [each.result.reply for each in agent.sessions.values() if each.result and each.started.writes]
        pages = {
            "ROLE": [tr("{name}: {text}", name=agent.path, text=role), quoted(brief.goal), "\n".join(listed)],
            "STATUS": [
                status.capitalize(),
                tr("Cost: {cost}.", cost=cost),
                quoted(shown(ended.reason)) if ended and ended.reason else "",
            ],
            "MEMORY": [tr("Working memory"), quoted(working_note(said[-1])) if said and said[-1] else ""],
        }
        files = {
            f"agents/{agent.path}/{name}.md": "# " + "\n\n".join(filter(None, parts)) + "\n"
            for name, parts in pages.items()
        }
        logs = [f"agents/{agent.path}/{name}.md" for name in ("JOURNAL", "INBOX", "OUTBOX")]
        files |= {name: self._text(name) for name in logs}
        if ended and (succession := ended.succession):
            retired = tr("Retired, and succeeded by {agent}.", agent=succession.brief.path)
            kept = (
                tr("Its work is kept on `{ref}`.", ref=ended.ref)
                if ended.ref
                else tr("It had changed no file.")
            )
            note = quoted(succession.note, 20_000)
            files[f"graveyard/{agent.path}/HANDOVER.md"] = f"# {agent.path}\n\n{retired} {kept}\n\n{note}\n"
        return files
