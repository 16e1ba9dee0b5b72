"""Writes journals with chosen times and costs, for figures that can be worked out by hand."""

from recif.core import events as e
from recif.core.brief import Brief, Charter, Check, TeamBrief
from recif.core.config.schema import Config
from recif.core.plan import Plan, Task
from recif.core.session import Runtime, SessionResult, Usage
from recif.kernel.folder import RunFolder

COMMIT = "0" * 40
CHECK = Check(command="make test")


class Story:
    """One run's journal. Times are seconds from its start."""

    def __init__(self, root, number, *, team=None, sector="", goal="Do it all"):
        self.folder = RunFolder(root, f"20260101-000000-{number:04}")
        self.began, self.events = 1_767_225_600 + number * 3600, []
        charter = Charter(
            run=self.folder.run,
            brief=Brief(path="root", goal=goal, role="worker", checks=[CHECK]),
            config=Config(runtime="scripted", runtimes={"scripted": Runtime("command")}, sector=sector),
            team=TeamBrief(name=team, folder=team) if team else None,
            base=COMMIT,
            origin=COMMIT,
        )
        self.add(0, e.RunStarted, charter=charter)
        self.add(0, e.AgentStarted, base=COMMIT)

    def add(self, at, kind, agent="root", **fields):
        self.events.append(kind(at=self.began + at, agent=agent, **fields))

    def split(self, at, roles, topology="parallel", parent="root"):
        plan = Plan(topology=topology, tasks=[Task(name=name, goal=f"Write {name}") for name in roles])
        self.add(at, e.Planned, parent, plan=plan)
        for name, role in roles.items():
            brief = Brief(path=f"{parent}/{name}", goal=f"Write {name}", role=role, checks=[CHECK])
            self.add(at, e.AgentCreated, brief.path, brief=brief)
            self.add(at, e.AgentStarted, brief.path, base=COMMIT)

    def session(self, start, end, agent="root", *, step="work", model="small", usd=1.0, fresh=100, cached=0):
        name, role = f"{step}-{len(self.events)}", "reviewer" if step == "review" else "worker"
        terms = {"step": step, "attempt": 1, "role": role, "runtime": "scripted", "writes": step == "work"}
        self.add(start, e.SessionStarted, agent, session=name, model=model, commit=COMMIT, **terms)
        result = SessionResult("done", "Done.", usage=Usage(fresh, cached, 0, usd), seconds=end - start)
        self.add(end, e.SessionEnded, agent, session=name, result=result, commit=COMMIT)

    def check(self, at, agent="root"):
        self.add(
            at, e.CheckRan, agent, check=CHECK, commit="1" * 40, exit_code=0, output="ok\n" * 20, seconds=1
        )

    def review(self, at, agent="root", score=9):
        self.add(at, e.Judged, agent, judge="review", commit=COMMIT, passed=score >= 7, score=score)

    def reject(self, at, agent="root", judge="checks"):
        self.add(at, e.Rejected, agent, attempt=1, judge=judge, reason="It failed.", ref="")

    def finish(self, at, agent, status="delivered"):
        self.add(at, e.AgentEnded, agent, status=status)

    def end(self, at, status="delivered"):
        self.finish(at, "root", status)
        self.add(at, e.RunEnded, status=status, final=True)
        return self.save()

    def save(self):
        self.folder.create()
        in_order = sorted(self.events, key=lambda event: event.at)
        self.folder.journal.write_text("".join(f"{event.model_dump_json()}\n" for event in in_order))
        return self.folder


def crowd(root, number, agents, **terms):
    """A delivered run in which every agent but the root works, is checked and is reviewed."""
    story, names = Story(root, number, **terms), [f"task-{index}" for index in range(agents - 1)]
    story.split(0, dict.fromkeys(names, "worker"))
    for index, name in enumerate(names):
        path, at = f"root/{name}", index * 5
        story.session(at + 1, at + 15, path, usd=0.01)
        story.check(at + 16, path)
        story.session(at + 17, at + 20, path, step="review", usd=0.005)
        story.review(at + 20, path)
        story.add(at + 21, e.Merged, path, commit=COMMIT, checks=[CHECK], summary=f"Write {name}")
        story.finish(at + 21, path)
    return story.end(agents * 5 + 20)
