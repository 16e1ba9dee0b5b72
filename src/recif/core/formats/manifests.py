"""The files that declare a project's dependencies. Any task may need to change them."""

import posixpath
import re

LOCK_FILES = {
    # lock file: its manifest, and the command that brings it up to date
    "uv.lock": ("pyproject.toml", "uv lock"),
    "poetry.lock": ("pyproject.toml", "poetry lock"),
    "package-lock.json": (
        "package.json",
        "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
    ),
    "pnpm-lock.yaml": ("package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    "yarn.lock": ("package.json", "yarn install"),
    "Cargo.lock": ("Cargo.toml", "cargo fetch"),
    "go.sum": ("go.mod", "go mod tidy"),
}
MANIFESTS = {manifest for manifest, _ in LOCK_FILES.values()} | {
    "setup.py",
    "setup.cfg",
    "pnpm-workspace.yaml",
}
_REQUIREMENTS = re.compile(r"(^|/)([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$")


def declares_dependencies(path: str) -> bool:
    name = posixpath.basename(path)
    return name in MANIFESTS or name in LOCK_FILES or bool(_REQUIREMENTS.search(path))
