"""What Récif needs of a forge. A new one is a subclass of `Forge`, and a row in `registry.py`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from recif.forges.client import Client

PullState = Literal["open", "merged", "closed"]


@dataclass(frozen=True)
class Repo:
    name: str
    """As `owner/name`."""
    default_branch: str
    parent: str = ""
    """The repository that it is a fork of."""
    archived: bool = False


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    url: str
    is_open: bool = True
    is_pull: bool = False
    needs: list[int] = field(default_factory=list)
    """The open issues of this repository that block it, where they were asked for."""


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    body: str
    state: PullState
    draft: bool
    head: str
    """The commit at the tip of its branch."""
    base: str
    """The name of the branch that it is meant for."""
    position: str
    """Changes when its branch moves, and when its base does in a way that may cause a conflict."""
    activity: str
    """Changes when someone comments. Empty while that cannot be relied on."""
    key: str = ""
    """The forge's own name for it, if a call needs one."""


@dataclass(frozen=True)
class Comment:
    id: str
    author: str
    text: str
    url: str
    path: str = ""
    line: int = 0


@dataclass(frozen=True)
class FailedCheck:
    name: str
    summary: str
    url: str
    job: int = 0
    """The forge's own name for it, if a call needs one."""


class Forge(ABC):
    """One repository on a forge. Every method blocks, and raises what is in `errors.py`."""

    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name = client, name

    @staticmethod
    @abstractmethod
    def api_url(url: str) -> str:
        """Gives the root of the API of the forge that a browser finds at `url`."""

    @staticmethod
    @abstractmethod
    def is_served_by(client: Client) -> bool:
        """Tells whether this kind of forge answers a client that has no token."""

    @abstractmethod
    def repository(self, name: str = "") -> Repo:
        """Describes this repository, or another."""

    @abstractmethod
    def require_write_access(self, pushed_to: str) -> None:
        """Raises if the token could not open a pull request or comment on it. It changes nothing."""

    @abstractmethod
    def may_write(self, user: str) -> bool | None:
        """Tells whether a user may write to the repository. None if the forge will not say."""

    @abstractmethod
    def labels(self) -> list[str]: ...

    @abstractmethod
    def issue(self, number: int) -> Issue: ...

    @abstractmethod
    def issues(self, label: str) -> list[Issue]:
        """Lists the open issues with a label, oldest first, each with what it needs."""

    @abstractmethod
    def comments(self, number: int) -> list[Comment]:
        """Lists the conversation of an issue or of a pull request."""

    @abstractmethod
    def post_comment(self, number: int, text: str) -> None: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def pulls_from(self, repository: str, branch: str, base: str) -> list[Pull]:
        """Lists the pull requests of a branch: any that is open, and at least the last other into `base`."""

    @abstractmethod
    def open_pulls(self) -> list[Pull]: ...

    @abstractmethod
    def open_pull(
        self, repository: str, branch: str, base: str, title: str, body: str, draft: bool
    ) -> Pull: ...

    @abstractmethod
    def set_body(self, pull: Pull, body: str) -> None: ...

    @abstractmethod
    def set_base(self, pull: Pull, base: str) -> None: ...

    @abstractmethod
    def set_draft(self, pull: Pull, draft: bool) -> None: ...

    @abstractmethod
    def review_comments(self, number: int) -> list[Comment]:
        """Lists what reviews say, as a whole and on lines, less the words of an approval."""

    @abstractmethod
    def failed_checks(self, commit: str) -> list[FailedCheck]: ...

    @abstractmethod
    def log(self, check: FailedCheck, commit: str) -> str:
        """Fetches the end of a check's log. Empty if the forge has none, or will not give it."""
