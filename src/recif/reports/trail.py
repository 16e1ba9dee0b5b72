"""The organisation as Markdown, one commit for each session: the content of the audit branch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from recif.core import events as e
from recif.core.brief import parent_of
from recif.core.formats.replies import last_json_object, without_memory_events, working_note
from recif.core.formats.text import counted, headline, plain_markdown, strip_controls
from recif.core.session import SessionResult
from recif.reports.markup import prose, quoted
from recif.reports.narration import describe_start, narrate
from recif.reports.state import AgentState, Cost, RunState

_SESSIONS = "| Agent | Session | Runtime | Model | Turns | Tokens | Cost | Ending |\n" + "| --- " * 8 + "|"
_DECISIONS = (e.Planned, e.Judged, e.Answered, e.Told, e.Sent, e.Noted, e.AgentEnded, e.Rejected)


@dataclass(frozen=True)
class Commit:
    at: float
    message: str
    files: dict[str, str]
    """Those that changed since the commit before."""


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


def _decision_lines(event: e.Event) -> Iterator[str]:
    if isinstance(event, _DECISIONS) and (line := narrate(event)):
        yield f"[{event.agent}] {line}"
    if isinstance(event, e.RunEnded) and event.reason:
        yield f"[{event.agent}] the run stopped: {headline(event.reason, 300)}"
    if isinstance(event, e.Planned):
        yield from (
            f"[{event.agent}] decided: {' '.join(strip_controls(text).split())}"
            for text in event.plan.decisions
        )


def _gist(result: SessionResult) -> str:
    if result.ending != "done":
        return result.ending
    answer = last_json_object(result.reply) if result.reply.lstrip().startswith(("{", "```")) else None
    if not answer:
        return headline(without_memory_events(result.reply))
    said = next((answer[key] for key in ("decision", "reason", "text", "best") if answer.get(key)), "")
    return headline(f"score {answer['score']}" if "score" in answer else str(said))


class Trail:
    def __init__(self, started: e.RunStarted, report: Callable[[RunState], str]) -> None:
        self.state, self._report = RunState([started]), report
        self._logs: dict[str, list[str]] = defaultdict(list)
        """The lines of each file that only grows."""
        self._org: dict[str, str] = {}
        self._touched_logs, self._touched_agents = {"DECISIONS.md", "SESSIONS.md"}, {started.agent}
        self._since: list[str] = []
        self._introduced = False

    def add(self, event: e.Event) -> bool:
        """Takes the next record, and says whether it ends a commit."""
        self.state.apply(event)
        if isinstance(event, e.RunEnded | e.RunResumed):  # Those who have not ended take the run's status.
            self._touched_agents |= {path for path, agent in self.state.agents.items() if not agent.ended}
        if event.agent in self.state.agents:
            self._touched_agents.add(event.agent)
            if line := narrate(event):
                self._log(f"agents/{event.agent}/JOURNAL.md", f"- {prose(line)}")
        for line in _decision_lines(event):
            self._since.append(line)
            self._log("DECISIONS.md", f"- {prose(line)}")
        if sent := message_of(event):
            entry = f"## {sent.kind} from {sent.agent} to {sent.to}\n\n{quoted(sent.text)}\n"
            for path, box in ((sent.agent, "OUTBOX"), (sent.to, "INBOX")):
                if path != e.PERSON:
                    self._log(f"agents/{path}/{box}.md", entry)
        if isinstance(event, e.SessionEnded):
            self._log("SESSIONS.md", f"| {' | '.join(self._facts(event).values())} |")
        return isinstance(event, e.SessionEnded | e.RunEnded)

    def skip(self) -> None:
        """Passes over a commit that is on the branch already, in place of `commit`."""
        self._since.clear()

    def commit(self, event: e.Event) -> Commit:
        files = {} if self._introduced else {"OBJECTIVE.md": self._objective()}
        for path in self._touched_agents:
            files |= self._agent_files(self.state.agents[path])
        files |= {name: self._text(name) for name in self._touched_logs if self._is_kept(name)}
        files["ORG.md"] = (
            "# Organisation\n\n" + "\n".join(self._org[agent.path] for agent in self.state.root.walk()) + "\n"
        )
        if isinstance(event, e.RunEnded):
            files["final.md"] = self._report(self.state)
        commit = Commit(event.at, self._message(event), files)
        self._introduced, self._since, self._touched_logs, self._touched_agents = True, [], set(), set()
        return commit

    def _is_kept(self, name: str) -> bool:
        return self.state.charter.config.modules.registry == "sharded" or not name.startswith("agents/")

    def _log(self, name: str, line: str) -> None:
        self._logs[name].append(line)
        self._touched_logs.add(name)

    def _text(self, name: str) -> str:
        title = name.rpartition("/")[2].removesuffix(".md").capitalize()
        return "\n".join(
            [f"# {title}\n", *([_SESSIONS] if name == "SESSIONS.md" else []), *self._logs[name], ""]
        )

    def _facts(self, ended: e.SessionEnded) -> dict[str, str]:
        session, usage = self.state.agents[ended.agent].sessions[ended.session], ended.result.usage
        return {
            "Agent": ended.agent,
            "Session": f"{ended.session} as {plain_markdown(session.started.role)}",
            "Runtime": plain_markdown(session.started.runtime),
            "Model": plain_markdown(ended.result.model) or "not reported",
            "Turns": str(usage.turns),
            "Tokens": str(usage.tokens),
            "Cost": str(Cost.of([session])),
            "Ending": ended.result.ending,
        }

    def _message(self, event: e.Event) -> str:
        if isinstance(event, e.SessionEnded):
            subject = ": ".join(filter(None, (event.session, _gist(event.result))))
            facts = [f"{name}: {value}" for name, value in self._facts(event).items()]
        else:
            subject = f"Run {self.state.status(False)} after {counted(len(self.state.sessions), 'session')}"
            facts = [f"Total-Cost: {self.state.cost}"]
        since = ["Since the last commit:", *self._since] if self._since else []
        return "\n\n".join(filter(None, [f"[{event.agent}] {subject}", "\n".join(since), "\n".join(facts)]))

    def _objective(self) -> str:
        charter = self.state.charter
        rows = [
            f"- {label}: {plain_markdown(text)}"
            for label, text in describe_start(charter, charter.config.limits)[1:]
        ]
        return f"# Objective\n\n{quoted(charter.brief.goal, 10**7)}\n\n" + "\n".join(rows) + "\n"

    def _agent_files(self, agent: AgentState) -> dict[str, str]:
        brief, status, ended = agent.brief, self.state.status_of(agent, True), agent.ended
        indent, role = "  " * agent.path.count("/"), plain_markdown(brief.role)
        self._org[agent.path] = f"{indent}- {agent.path} ({role}): {status}, {agent.cost}"
        terms = {
            "Checks": [check.command for check in brief.checks],
            "Owns": brief.owns,
            "Needs": brief.needs,
            "Decided above": brief.decisions,
        }
        listed = [f"- {label}: {plain_markdown(item)}" for label, items in terms.items() for item in items]
        said = [each.result.reply for each in agent.sessions.values() if each.result and each.started.writes]
        pages = {
            "ROLE": [f"# {agent.path}: {role}", quoted(brief.goal), "\n".join(listed)],
            "STATUS": [
                f"# {status.capitalize()}",
                f"Cost: {agent.cost}.",
                quoted(ended.reason) if ended and ended.reason else "",
            ],
            "MEMORY": ["# Working memory", quoted(working_note(said[-1])) if said and said[-1] else ""],
        }
        files = {
            f"agents/{agent.path}/{name}.md": "\n\n".join(filter(None, parts)) + "\n"
            for name, parts in pages.items()
        }
        logs = [f"agents/{agent.path}/{name}.md" for name in ("JOURNAL", "INBOX", "OUTBOX")]
        files |= {name: self._text(name) for name in logs}
        if ended and (succession := ended.succession):
            kept = f"Its work is kept on `{ended.ref}`." if ended.ref else "It had changed no file."
            heading = f"# {agent.path}\n\nRetired, and succeeded by {succession.brief.path}. {kept}"
            files[f"graveyard/{agent.path}/HANDOVER.md"] = f"{heading}\n\n{quoted(succession.note, 20_000)}\n"
        return {name: text for name, text in files.items() if self._is_kept(name)}
