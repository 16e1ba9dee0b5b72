"""Gitea, and Forgejo, which keeps its API."""

from __future__ import annotations

import re
from urllib.parse import quote

from recif.forges.base import Comment, FailedCheck, Issue, Pull
from recif.forges.client import Client
from recif.forges.errors import ForgeError, Unavailable
from recif.forges.rest import Json, RestForge, comment, unless

_DRAFT = re.compile(r"(?i)^\s*(?:WIP:|\[WIP\])\s*")
"""A draft is a pull request whose title starts so."""


class Gitea(RestForge):
    page_size = {"limit": 50}

    @staticmethod
    def api_url(url: str) -> str:
        return f"{url.removesuffix('/api/v1')}/api/v1"

    @staticmethod
    def is_served_by(client: Client) -> bool:
        try:
            return "version" in client.get("/version")
        except ForgeError as error:
            if isinstance(error, Unavailable):
                raise
            return "signed in" in error.problem

    def require_write_access(self, pushed_to: str) -> None:
        self._try_to_edit("/pulls/0")
        self._try_to_edit("/issues/comments/0")
        # Gitea lets a reader begin a push, so that a dry run of one proves nothing.
        if not self.client.get(f"/repos/{pushed_to}")["permissions"]["push"]:
            raise ForgeError(
                f"The token from {self.client.token_source} is of a user who may not write to {pushed_to}.",
                "Ask for that right, or fork it: name the fork's remote `origin`, and this one `upstream`.",
            )

    def may_write(self, user: str) -> bool | None:
        """Only an administrator may ask outright. Others can see who may be assigned an issue."""
        if (known := self._permission(user)) is not None:
            return known
        if user not in (each["login"] for each in self.client.get(f"{self._at}/assignees")):
            return False
        # Those are the writers, and also a team's readers. Only an organisation has teams.
        return None if self._is_an_organisation() else True

    def _is_an_organisation(self) -> bool:
        try:
            self.client.get(f"{self._at}/teams")
        except ForgeError as error:
            return error.status != 405
        return True

    def labels(self) -> list[str]:
        address = f"/orgs/{self.name.partition('/')[0]}/labels"
        shared = unless((403, 404), lambda: self.client.pages(address, "", **self.page_size)) or []
        return [*super().labels(), *(label["name"] for label in shared)]

    def issues(self, label: str) -> list[Issue]:
        only = {} if "," in label else {"labels": label}  # A comma would make two labels of it.
        return self._labelled(label, self._list("/issues", state="open", type="issues", **only))

    def _blockers(self, issue: Json) -> list[Json]:
        return unless((404,), lambda: self._list(f"/issues/{issue['number']}/dependencies")) or []

    def pulls_from(self, repository: str, branch: str, base: str) -> list[Pull]:
        address = f"{self._at}/pulls/{quote(base, safe='')}/{quote(self._head(repository, branch))}"
        if not (first := unless((404,), lambda: self.client.get(address))):
            return []
        others = self._list("/pulls", state="open") if first["state"] != "open" else []
        same = (first["head"]["repo_id"], branch)
        return [
            self._pull(each)
            for each in [first, *others]
            if each is first or (each["head"]["repo_id"], each["head"]["ref"]) == same
        ]

    def open_pull(self, repository: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        title = f"WIP: {_DRAFT.sub('', title)}" if draft else title
        asked = {"head": self._head(repository, branch), "base": base, "title": title, "body": body}
        return self._pull(self.client.send("POST", f"{self._at}/pulls", **asked))

    def set_draft(self, pull: Pull, draft: bool) -> None:
        title = "WIP: " * draft + _DRAFT.sub("", pull.title)
        self.client.send("PATCH", f"{self._at}/pulls/{pull.number}", title=title)

    def review_comments(self, number: int) -> list[Comment]:
        found = []
        for review in self._list(f"/pulls/{number}/reviews"):
            # A person's new review dismisses their older ones, which takes back nothing that they asked for.
            if review["state"] in ("REQUEST_CHANGES", "COMMENT"):
                found.append(comment("review", review))
            if review["state"] != "PENDING" and review.get("comments_count"):
                found += [
                    comment("line", each, each.get("position") or each.get("original_position"))
                    for each in self.client.get(f"{self._at}/pulls/{number}/reviews/{review['id']}/comments")
                    if not each.get("resolver")
                ]
        return found

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        return self._failed_statuses(commit)

    def log(self, check: FailedCheck, commit: str) -> str:
        """A job of Gitea Actions sets a status that links to its page."""
        if "/actions/runs/" not in check.url:
            return ""
        runs = unless((403, 404), lambda: self._list("/actions/runs", "workflow_runs", head_sha=commit))
        for run in runs or []:
            for job in unless((403, 404), lambda: self._jobs(run)) or []:  # noqa: B023
                if job.get("html_url", "").endswith(check.url):
                    return self.client.tail(f"{self._at}/actions/jobs/{job['id']}/logs")
        return ""

    def _jobs(self, run: Json) -> list[Json]:
        return self._list(f"/actions/runs/{run['id']}/jobs", "jobs")
