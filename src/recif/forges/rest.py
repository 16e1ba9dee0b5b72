"""The calls that GitHub and Gitea have in common, since Gitea's API was modelled on GitHub's."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import quote

from recif.forges.base import Comment, FailedCheck, Forge, Issue, Pull, Repo
from recif.forges.errors import ForgeError

T = TypeVar("T")
Json = dict[str, Any]
_SETTLED = timedelta(seconds=5)
"""Forges keep times to the second, so a second comment may leave `updated_at` as the first one set it."""


def author(data: Json) -> str:
    """Gives the name of whoever wrote something. A deleted account has none."""
    return str((data.get("user") or {}).get("login") or "")


def comment(kind: str, data: Json, line: int | None = 0) -> Comment:
    text, url = data.get("body") or "", data.get("html_url") or ""
    return Comment(f"{kind} {data['id']}", author(data), text, url, data.get("path") or "", line or 0)


def unless(statuses: tuple[int, ...], call: Callable[[], T]) -> T | None:
    """Makes a call, and gives None if the forge refuses it with one of these statuses."""
    try:
        return call()
    except ForgeError as error:
        if error.status in statuses:
            return None
        raise


class RestForge(Forge):
    page_size: dict[str, int]

    @property
    def _at(self) -> str:
        return f"/repos/{self.name}"

    def _list(self, path: str, inside: str = "", **query: str) -> list[Json]:
        return self.client.pages(self._at + path, inside, **query, **self.page_size)

    def repository(self, name: str = "") -> Repo:
        data = self.client.get(f"/repos/{name or self.name}")
        parent = (data.get("parent") or {}).get("full_name", "")
        return Repo(data["full_name"], data["default_branch"], parent, bool(data.get("archived")))

    def _try_to_edit(self, missing: str) -> None:
        """Edits what does not exist. A token without the right is refused before the forge looks for it."""
        unless((404, 405, 422), lambda: self.client.send("PATCH", self._at + missing, body="none"))

    def _permission(self, user: str) -> bool | None:
        try:
            data = self.client.get(f"{self._at}/collaborators/{quote(user, safe='')}/permission")
        except ForgeError as error:
            if error.status not in (403, 404):
                raise
            return None if error.status == 403 else False
        return data.get("permission") in ("write", "admin", "owner")

    def labels(self) -> list[str]:
        return [label["name"] for label in self._list("/labels")]

    @staticmethod
    def _issue(data: Json) -> Issue:
        words = data["title"], data.get("body") or "", author(data), data["html_url"]
        return Issue(data["number"], *words, data["state"] == "open", bool(data.get("pull_request")))

    def issue(self, number: int) -> Issue:
        return self._issue(self.client.get(f"{self._at}/issues/{number}"))

    def _labelled(self, label: str, listed: list[Json]) -> list[Issue]:
        """Looks at each issue's own labels: given one that it does not know, Gitea lists every issue."""
        found = {}
        for data in listed:
            names = (each if isinstance(each, str) else each["name"] for each in data.get("labels") or [])
            issue = self._issue(data)
            if label.casefold() in map(str.casefold, names) and not issue.is_pull:
                home = issue.url.rpartition("/")[0]
                blockers = map(self._issue, self._blockers(data))
                needs = [each.number for each in blockers if each.is_open and each.url.startswith(f"{home}/")]
                found[issue.number] = replace(issue, needs=needs)
        return [found[number] for number in sorted(found)]

    @abstractmethod
    def _blockers(self, issue: Json) -> list[Json]: ...

    def comments(self, number: int) -> list[Comment]:
        return [comment("comment", each) for each in self._list(f"/issues/{number}/comments")]

    def post_comment(self, number: int, text: str) -> None:
        self.client.send("POST", f"{self._at}/issues/{number}/comments", body=text)

    def _pull(self, data: Json) -> Pull:
        head, base, now = data["head"], data["base"], self.client.clock
        settled = now and now - datetime.fromisoformat(data["updated_at"]) >= _SETTLED
        counts = f"{data['updated_at']} {data.get('comments')} {data.get('review_comments')}"
        return Pull(
            number=data["number"],
            url=data["html_url"],
            title=data["title"],
            body=data.get("body") or "",
            state="merged" if data.get("merged") or data.get("merged_at") else data["state"],
            draft=bool(data.get("draft")),
            head=head["sha"],
            base=base["ref"],
            position=f"{head['sha']} {base['ref']} {base['sha']} {data.get('mergeable')}",
            activity=counts if settled else "",
            key=data.get("node_id", ""),
        )

    def pull(self, number: int) -> Pull:
        return self._pull(self.client.get(f"{self._at}/pulls/{number}"))

    def open_pulls(self) -> list[Pull]:
        return [self._pull(each) for each in self._list("/pulls", state="open")]

    def _head(self, repository: str, branch: str) -> str:
        return branch if repository == self.name else f"{repository.partition('/')[0]}:{branch}"

    def set_body(self, pull: Pull, body: str) -> None:
        self.client.send("PATCH", f"{self._at}/pulls/{pull.number}", body=body)

    def set_base(self, pull: Pull, base: str) -> None:
        self.client.send("PATCH", f"{self._at}/pulls/{pull.number}", base=base)

    def _failed_statuses(self, commit: str) -> list[FailedCheck]:
        return [
            FailedCheck(each["context"], each.get("description") or "", each.get("target_url") or "")
            for each in self._list(f"/commits/{commit}/status", "statuses")
            if (each.get("state") or each.get("status")) in ("failure", "error")
        ]
