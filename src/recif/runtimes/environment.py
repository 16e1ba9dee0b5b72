"""The environment of an agent's program: an allow-list, so that unrelated secrets stay out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

IN_SESSION = "RECIF_SESSION"
"""Set for every agent. Récif refuses to start or steer a run where it finds it."""

_BASICS = "PATH HOME USER LOGNAME SHELL TERM TZ TMPDIR LANG LANGUAGE LC_* XDG_* DO_NOT_TRACK"
NETWORK = (
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO "
    "NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA NODE_USE_ENV_PROXY"
)
_TOOLCHAINS = (
    "VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR FNM_* PNPM_HOME VOLTA_HOME BUN_INSTALL "
    "DENO_DIR CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN "
    "JAVA_HOME GRADLE_USER_HOME ANDROID_HOME GEM_HOME GEM_PATH RBENV_* DOTNET_ROOT* ASDF_* MISE_* NIX_* "
    "LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR"
)
_COMMON = f"{_BASICS} {NETWORK} {_TOOLCHAINS}".split()
CREDENTIAL = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASS|HEADERS|^NIX_CONFIG$")
"""Finds the names of variables that hold a secret. Nix keeps access tokens in its configuration."""


def selected(variables: Mapping[str, str], wanted: Iterable[str]) -> dict[str, str]:
    """The variables that `wanted` names, where `*` ends a prefix."""
    names = set(wanted)
    prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
    return {name: value for name, value in variables.items() if name in names or name.startswith(prefixes)}


def inherited(extra: Iterable[str] = ()) -> dict[str, str]:
    """This process's variables that are in `extra`, or on the common list and no credential."""
    common = {
        name: value for name, value in selected(os.environ, _COMMON).items() if not CREDENTIAL.search(name)
    }
    return common | selected(os.environ, extra)
