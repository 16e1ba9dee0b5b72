"""Every test runs with a throw-away HOME and none of this machine's settings or credentials."""

import os
import signal
import sys
from pathlib import Path

import pytest
from support.in_memory import InMemoryExecutor
from support.programs import toolbox
from support.project import Project

from recif.app.run.executors import local_executor

pytest_plugins = ["support.examples", "support.toolchains"]
# Enough to find programs and to reach a package registry.
KEPT = ("HF_HUB_", "SSL_CERT_", "PIP_", "UV_", "NODE_EXTRA_CA_CERTS", "PYTEST_")
# Folders whose subject is processes and worktrees, so that all their tests count as marked `end_to_end`.
END_TO_END = ("cluster", "faults", "runtimes", "workspace")
IN_CI = bool(os.environ.get("CI"))
# A suite started in the background would pass on to every command that it should ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def scrubbed_environment(tmp_path_factory, monkeypatch):
    """Only the system's programs and this Python are on PATH, and there is no git identity."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{toolbox(tmp_path_factory.getbasetemp())}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RECIF_HOME", str(home / "recif"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    # The secret scanner would otherwise compile its rules again in every HOME.
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(Path(sys.prefix, "caches", "kingfisher")))


@pytest.fixture
def empty_folder(tmp_path, request):
    """A project that is not a repository."""
    folder, marked = request.path.relative_to(Path(__file__).parent).parts[0], request.node.get_closest_marker
    end_to_end = folder in END_TO_END or bool(marked("end_to_end"))
    in_memory = bool(marked("in_memory")) and not end_to_end
    project = Project(tmp_path, end_to_end, in_memory)
    token = local_executor.set(InMemoryExecutor if in_memory else None)
    yield project
    local_executor.reset(token)
    project.close()


@pytest.fixture
def project(empty_folder):
    empty_folder.git("init", "--quiet", "--initial-branch=main")
    empty_folder.commit({"README.md": "A project.\n"})
    return empty_folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if IN_CI and report.skipped:
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI. {report.longrepr[2]}"
    return report


@pytest.fixture
def hub(project, monkeypatch):
    """A stand-in for GitHub, as the project's remote."""
    from support import github

    if not github.DESCRIPTION.exists():
        pytest.skip("GitHub's description of its API is missing: make setup")
    project.git("clone", "--quiet", "--bare", ".", str(bare := project.desk / "tea.git"))
    with github.serving(bare, project.git) as hub:
        project.git("remote", "add", "origin", f"{hub.url}/alice/tea.git")
        project.git("config", f"url.{bare}.insteadOf", f"{hub.url}/alice/tea.git")
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", github.TOKEN)
        yield hub
    assert hub.faults == []
