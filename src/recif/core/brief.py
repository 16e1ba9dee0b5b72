"""What a run and each of its agents are given. None of it is ever edited."""

from __future__ import annotations

from typing import Literal

from recif.core.config.schema import Config
from recif.core.model import Record
from recif.core.plan import Plan, Topology

ROOT = "root"

Origin = Literal["user", "detected", "model"]


class Check(Record):
    command: str
    origin: Origin = "user"
    folder: str = ""
    """Where it runs, from the top of the repository."""
    paths: tuple[str, ...] = ()
    """Globs. If there are any, it runs only on work that changes a path among them."""
    quick: bool = False
    """Whether it runs before the others on each attempt, and in their place at each merge."""


class Brief(Record):
    path: str
    goal: str
    role: str
    checks: list[Check] = []
    owns: list[str] = []
    needs: list[str] = []
    decisions: list[str] = []
    """What was settled above this agent."""
    split: bool = False
    topology: Topology = "auto"
    plan: Plan | None = None
    """Given when the agent has no planning to do."""
    from_user: bool = False
    """Whether a person wrote it, rather than a model."""


class Skill(Record):
    name: str
    description: str
    body: str
    keywords: list[str] = []
    """Words and phrases that call for it in a goal. Without them, its description is matched."""


class TeamBrief(Record):
    """What a team tells all its agents. Its roles and rules are in the run's configuration."""

    name: str
    folder: str
    instructions: str = ""
    skills: list[Skill] = []


class Learned(Record):
    """The skills and roles that the project had promoted when a run started, then any on trial."""

    changes: list[tuple[str, Skill]] = []
    """Each with its kind: `skill` or `role`."""
    problems: list[str] = []


class Extension(Record):
    """A file of `.recif/modules/`."""

    file: str
    text: str


class Remark(Record):
    """What a person who may steer the agents said of their work, such as a review comment."""

    author: str
    text: str
    path: str = ""
    line: int = 0
    url: str = ""


class HeadStart(Record):
    """Work that the root begins with, and that is judged with its own."""

    commit: str
    conflicts: list[str] = []
    feedback: str = ""
    """What to repair. With neither this nor a conflict, the work is judged as it is."""
    accepted: str = ""
    """In a round: what the branch had already, with whatever was to be merged in."""
    parents: list[str] = []
    """In a round: the commits that the branch must keep in its history."""
    summary: str = ""


class Charter(Record):
    """All that a run starts from. It keeps this, whatever changes on disk afterwards."""

    run: str
    brief: Brief
    config: Config
    team: TeamBrief | None = None
    extensions: list[Extension] = []
    learned: Learned | None = None
    """None in a run of the first release, which reads it afresh each time it resumes."""
    backlog: str = ""
    """The backlog that it is a ticket of."""
    issue: int = 0
    """The number of the issue that the goal came from."""
    title: str = ""
    """That of its issue or ticket."""
    opens_pull: bool = False
    earlier_caveats: list[tuple[str, str, str]] = []
    """Those of the accepted work that it adds to: the source, the agent and the text."""
    given_modules: list[str] = []
    """The class names of the modules that a Python caller passed. They cannot be stored."""
    vendors: list[str] = []
    """The runtimes that a panel of reviewers may draw on."""
    base: str
    """The commit that the agents start from."""
    origin: str
    """Where the work began: `base`, unless this run goes on from another."""
    snapshot: bool = False
    """Whether `origin` holds changes that the user had not committed."""
    follows: str = ""
    """The run that this one goes on from."""
    head_start: HeadStart | None = None
    remarks: list[Remark] = []
    """What this run was started to act on."""
    branch_name: str = ""
    onto: str = ""
    """The branch that the work is meant for, if that is known."""
    context: list[str] = []
    """Source material, as the agents find it."""
    text_forms: dict[str, str] = {}
    """Where the text of each document among it is."""
    out: str = ""
    """The folder that receives the result, if it is a document."""
    formats: list[str] = []
    """Those that each Markdown file of the result is also written in."""
    working_notes: list[str] = []
    """The files that the run before this one did not hand over."""
    detects_checks: bool = False
    """Whether the checks were left for Récif to find."""
    setup: str = ""
    """The set-up as configured, or as inferred at the start."""
    folder: str = ""
    """The package that the run was started in."""
    started_in: str = ""
    """The very folder, from the top of the repository."""
    notices: list[str] = []

    @property
    def branch(self) -> str:
        return self.branch_name or f"recif/{self.run}"

    @property
    def audit_branch(self) -> str:
        """Empty if the run keeps none."""
        return "" if self.config.modules.registry == "none" else f"recif-audit/{self.run}"

    @property
    def is_round(self) -> bool:
        """Whether it adds to the branch of the run that it follows."""
        return bool(self.head_start and self.head_start.accepted)

    @property
    def refs(self) -> str:
        return f"refs/recif/{self.run}"

    @property
    def kept(self) -> str:
        """Holds a ref for each commit that has no other, until the run ends."""
        return f"{self.refs}/kept"

    def ref(self, agent: str, name: str) -> str:
        return f"{self.refs}/{flat(agent)}/{name}"


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(path: str) -> list[str]:
    """An agent, then its ancestors up to the root."""
    return [path, *lineage(parent_of(path))] if path else []


def flat(path: str) -> str:
    """An agent's path as one component of a ref or a file name."""
    return path.replace("/", ".")
