"""The environment of an agent's program: an allow-list, so that unrelated secrets stay out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

IN_SESSION = "RECIF_SESSION"
"""Set for every agent. Récif refuses to start or steer a run where it finds it."""

_BASICS = "PATH HOME USER LOGNAME SHELL TERM TZ TMPDIR LANG LANGUAGE LC_* XDG_* DO_NOT_TRACK"
NETWORK = (
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS"
)
_TOOLCHAINS = (
    "VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR PNPM_HOME VOLTA_HOME CARGO_HOME RUSTUP_HOME "
    "RUSTUP_TOOLCHAIN GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS JAVA_HOME LD_LIBRARY_PATH SDKROOT"
)
_COMMON = f"{_BASICS} {NETWORK} {_TOOLCHAINS}".split()


def selected(variables: Mapping[str, str], wanted: Iterable[str]) -> dict[str, str]:
    """The variables that `wanted` names, where `*` ends a prefix."""
    names = set(wanted)
    prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
    return {name: value for name, value in variables.items() if name in names or name.startswith(prefixes)}


def inherited(extra: Iterable[str] = ()) -> dict[str, str]:
    """This process's variables that are on the common list or in `extra`."""
    return selected(os.environ, [*_COMMON, *extra])
