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
    "bun.lock": ("package.json", "bun install --lockfile-only --ignore-scripts"),
    "bun.lockb": ("package.json", "bun install --lockfile-only --ignore-scripts"),
    "Cargo.lock": ("Cargo.toml", "cargo fetch"),
    "go.sum": ("go.mod", "go mod tidy"),
}
GRADLE_FILES = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
MANIFESTS = {manifest for manifest, _ in LOCK_FILES.values()} | {
    "setup.py",
    "setup.cfg",
    "pnpm-workspace.yaml",
    "pom.xml",
    *GRADLE_FILES,
}
_UNKNOWN = re.compile(
    r"Gemfile|composer\.json|mix\.exs|rebar\.config|pubspec\.yaml|Package\.swift|deno\.jsonc?|Pipfile"
    r"|environment\.ya?ml|pixi\.toml|pdm\.lock|build\.(sbt|zig|xml)|project\.clj|deps\.edn|stack\.yaml"
    r"|dune-project|gleam\.toml|shard\.yml|Project\.toml|DESCRIPTION|cpanfile|CMakeLists\.txt|meson\.build"
    r"|(MODULE|WORKSPACE)\.bazel|WORKSPACE|.+\.(slnx?|[cf]sproj|cabal|gemspec|rockspec|nimble|xcodeproj)"
)
_REQUIREMENTS = re.compile(r"(^|/)([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$")


def declares_dependencies(path: str) -> bool:
    name = posixpath.basename(path)
    return name in MANIFESTS or name in LOCK_FILES or bool(_REQUIREMENTS.search(path))


def is_unknown_manifest(name: str) -> bool:
    """Whether a file is the manifest of a tool from which nothing is inferred."""
    return bool(_UNKNOWN.fullmatch(name))
