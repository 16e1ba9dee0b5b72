"""GitHub, with Enterprise Cloud and Enterprise Server."""

from __future__ import annotations

from urllib.parse import urlsplit

from recif.forges.base import Comment, FailedCheck, Issue, Pull
from recif.forges.client import Client
from recif.forges.errors import ForgeError, Unavailable
from recif.forges.rest import Json, RestForge, comment, unless

_FAILED = ("failure", "timed_out", "startup_failure")
_MUTATION = "mutation($id: ID!) {{ {}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"


def is_cloud(host: str) -> bool:
    return host.removeprefix("api.") == "github.com" or host.endswith(".ghe.com")


class GitHub(RestForge):
    page_size = {"per_page": 100}

    @staticmethod
    def api_url(url: str) -> str:
        host = urlsplit(url).hostname or ""
        if is_cloud(host):
            return f"https://api.{host.removeprefix('api.')}"
        return f"{url.removesuffix('/api/v3')}/api/v3"

    @staticmethod
    def is_served_by(client: Client) -> bool:
        try:
            client.get("/meta")
        except ForgeError as error:
            if isinstance(error, Unavailable):
                raise
        return any(name.startswith("x-github-") for name in client.headers)

    def require_write_access(self, pushed_to: str) -> None:
        self.repository()
        scopes = self.client.headers.get("x-oauth-scopes")  # Only a classic token lists its rights.
        if scopes is None:
            self._try_to_edit("/pulls/0")
        elif not {"repo", "public_repo"} & {scope.strip() for scope in scopes.split(",")}:
            problem = f"The token from {self.client.token_source} may not open pull requests."
            raise ForgeError(problem, "Give it the `repo` scope.")

    def may_write(self, user: str) -> bool | None:
        return user.casefold() == self.name.partition("/")[0].casefold() or self._permission(user)

    def issues(self, label: str) -> list[Issue]:
        only = {} if "," in label else {"labels": label}  # A comma would make two labels of it.
        return self._labelled(label, self._list("/issues", state="open", direction="asc", **only))

    def _blockers(self, issue: Json) -> list[Json]:
        if not (issue.get("issue_dependencies_summary") or {}).get("blocked_by"):
            return []
        return self._list(f"/issues/{issue['number']}/dependencies/blocked_by")

    def pulls_from(self, repository: str, branch: str, base: str) -> list[Pull]:
        head = f"{repository.partition('/')[0]}:{branch}"
        return [self._pull(each) for each in self._list("/pulls", head=head, state="all")]

    def open_pull(self, repository: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        asked = {"head": self._head(repository, branch), "base": base, "title": title, "body": body}
        return self._pull(self.client.send("POST", f"{self._at}/pulls", **asked, draft=draft))

    def set_draft(self, pull: Pull, draft: bool) -> None:
        """The REST API has no call for this."""
        query = _MUTATION.format("convertPullRequestToDraft" if draft else "markPullRequestReadyForReview")
        address = f"{self.client.url.removesuffix('/v3')}/graphql"
        if errors := self.client.send("POST", address, query=query, variables={"id": pull.key}).get("errors"):
            raise ForgeError(f"GitHub said: {errors[0].get('message')}")

    def review_comments(self, number: int) -> list[Comment]:
        reviews = self._list(f"/pulls/{number}/reviews")
        void = {each["id"] for each in reviews if each["state"] in ("PENDING", "DISMISSED")}
        wholes = [
            comment("review", each) for each in reviews if each["state"] in ("CHANGES_REQUESTED", "COMMENTED")
        ]
        return wholes + [
            comment("line", each, each.get("line") or each.get("original_line"))
            for each in self._list(f"/pulls/{number}/comments")
            if each.get("pull_request_review_id") not in void
        ]

    def failed_checks(self, commit: str) -> list[FailedCheck]:
        failed = self._failed_statuses(commit)
        for run in self._list(f"/commits/{commit}/check-runs", "check_runs"):
            if run.get("conclusion") in _FAILED:
                output = run.get("output") or {}
                summary = "\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
                failed.append(FailedCheck(run["name"], summary, run.get("html_url") or "", run["id"]))
        return failed

    def log(self, check: FailedCheck, commit: str) -> str:
        """A job of GitHub Actions has the id of its check run. Other services leave notes on lines."""
        if not check.job:
            return ""
        if log := self.client.tail(f"{self._at}/actions/jobs/{check.job}/logs"):
            return log
        notes = unless((403, 404), lambda: self._list(f"/check-runs/{check.job}/annotations")) or []
        return "\n".join(f"{each['path']}:{each['start_line']}: {each.get('message')}" for each in notes)
