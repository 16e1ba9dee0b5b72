import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support.sessions import make_worktree

from recif.core.errors import PreflightError
from recif.core.session import Permissions
from recif.runtimes import sandbox

TALK_TO_SELF = (
    "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
)


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "tree", {"test_a.py": "def test_a(tmp_path): (tmp_path / 'a').touch()"})


@pytest.fixture
def succeeds(worktree):
    if not sandbox.available():
        pytest.skip("No sandbox works here: install bubblewrap and allow user namespaces.")

    def run(*argv, **permissions):
        confined = sandbox.wrap(list(map(str, argv)), str(worktree), Permissions(**permissions))
        return subprocess.run(confined, cwd=worktree).returncode == 0

    return run


def test_only_the_worktree_is_writable(succeeds, worktree):
    assert succeeds("touch", "inside")
    assert (worktree / "inside").exists()
    for path in (
        worktree.parent / "beside",
        worktree.parent / "tree-origin/.git/a",
        Path.home() / ".profile",
    ):
        assert not succeeds("touch", path)


def test_git_can_stage_and_cannot_be_configured(succeeds, worktree):
    assert succeeds("git", "mv", "test_a.py", "test_b.py")
    assert not succeeds("git", "config", "core.fsmonitor", "true")
    assert not succeeds("touch", ".git/hooks/post-index-change")
    assert not succeeds("mv", ".git", "elsewhere")
    assert not succeeds("touch", ".git/commondir", sandbox="required")


@pytest.mark.parametrize("linked", [True, False])
def test_programs_on_path_stay_when_the_login_sessions_folder_is_hidden(succeeds, monkeypatch, linked):
    """fnm makes a link there for each shell."""
    with TemporaryDirectory(dir="/var/tmp") as name:
        monkeypatch.setattr(sandbox, "_SESSIONS", Path(name, "user"))
        (session := Path(name, "user", str(os.getuid()))).mkdir(parents=True)
        (programs := Path(name, "node/bin") if linked else session / "shell/bin").mkdir(parents=True)
        (programs / "node-22").symlink_to(shutil.which("true"))
        if linked:
            (session / "shell").symlink_to(programs.parent)
        (session / "bus").touch()
        monkeypatch.setenv("PATH", str(session / "shell/bin"), prepend=os.pathsep)

        assert succeeds("sh", "-c", f"node-22 && test ! -e {session}/bus")


def test_a_read_only_role_cannot_write_there_either(succeeds):
    assert succeeds("git", "status", writes=False)
    assert not succeeds("touch", "inside", writes=False)


def test_ordinary_tests_find_a_temporary_folder_and_a_cache(succeeds):
    assert succeeds(sys.executable, "-m", "pytest", "-q")
    use_cache = ("sh", "-c", 'mkdir -p "${XDG_CACHE_HOME:-$HOME/.cache}/tool"')
    assert succeeds(*use_cache)
    (Path.home() / ".cache").mkdir()
    assert succeeds(*use_cache)
    assert (Path.home() / ".cache/tool").is_dir()


def test_loopback_is_a_setting(succeeds):
    assert succeeds(sys.executable, "-c", TALK_TO_SELF)
    assert not succeeds(sys.executable, "-c", TALK_TO_SELF, loopback=False)


def test_a_server_outside_is_reached_only_with_the_network(succeeds):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = (sys.executable, "-c", f"import socket; socket.create_connection({server.getsockname()})")
        assert succeeds(*connect, network=True)
        assert not succeeds(*connect, loopback=sandbox.available() == "bubblewrap")


def test_a_sandbox_that_does_not_work_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "bwrap").symlink_to("/usr/bin/false")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "linux")
    assert sandbox.available() is None
    assert sandbox.wrap(["ls"], ".", Permissions()) == ["ls"]
    with pytest.raises(PreflightError, match="Install bubblewrap"):
        sandbox.wrap(["ls"], ".", Permissions(sandbox="required"))


def test_it_can_be_turned_off():
    assert sandbox.wrap(["ls"], ".", Permissions(sandbox="off")) == ["ls"]
