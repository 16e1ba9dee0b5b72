"""Tells which kind of forge is at an address, and connects to it with the right token."""

from __future__ import annotations

import os
from contextlib import closing
from urllib.parse import urlsplit

from recif.core.config.forge import ForgeSettings
from recif.forges import tokens
from recif.forges.base import Forge
from recif.forges.client import Client
from recif.forges.errors import ForgeError
from recif.forges.gitea import Gitea
from recif.forges.github import GitHub, is_cloud

KINDS: dict[str, type[Forge]] = {"gitea": Gitea, "github": GitHub, "forgejo": Gitea}
_HOSTS = {"codeberg.org": "forgejo", "gitea.com": "gitea"}


def kind_at(url: str) -> str:
    """Knows the public forges by name, and asks any other host, without a token."""
    host = urlsplit(url).hostname or ""
    if known := "github" if is_cloud(host) else _HOSTS.get(host):
        return known
    for kind, forge in KINDS.items():
        with closing(Client(forge.api_url(url))) as client:
            if forge.is_served_by(client):
                return kind
    raise ForgeError(
        f"{url} does not answer as GitHub, Gitea or Forgejo, which are the forges that Récif knows.",
        "If it is one of them, set `kind` and `url` under [forge] in .recif/config.toml.",
    )


def _token(kind: str, url: str, settings: ForgeSettings) -> tokens.Token:
    if settings.token_env:
        return tokens.find_token([settings.token_env])
    if kind != "github":
        return tokens.find_token(tokens.GITEA)
    if is_cloud(host := urlsplit(url).netloc):
        return tokens.find_token(tokens.GITHUB, host.removeprefix("api."))
    # The token for github.com goes to no host that merely claims to be a GitHub.
    named = settings.kind or url == os.environ.get("GITHUB_SERVER_URL")
    return tokens.find_token([*tokens.ENTERPRISE, *(tokens.GITHUB if named else ())], host)


def connect(kind: str, url: str, name: str, settings: ForgeSettings) -> Forge:
    """Makes no request."""
    forge = KINDS[kind]
    return forge(Client(forge.api_url(url), _token(kind, url, settings)), name)
