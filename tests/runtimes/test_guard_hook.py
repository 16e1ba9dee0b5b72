"""The hook as a CLI runs it: a shell command with the call on standard input."""

import json
import subprocess
import sys

import pytest
from support.sessions import spec_for

from recif.core.session import Permissions, Runtime
from recif.runtimes.guard.hook import install
from recif.runtimes.guard.tools import tool_refusal


def patch(*headers):
    return {"command": "\n".join(["*** Begin Patch", *headers, "+x", "*** End Patch"])}


@pytest.fixture
def worktree(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (tree / "link").symlink_to(tmp_path)
    return tree


@pytest.fixture
def guard(worktree, tmp_path):
    return install(spec_for(worktree, Runtime()), tmp_path / "it's scratch")


def run(command, request):
    return subprocess.run(command, shell=True, input=request, text=True, capture_output=True)


def call(guard, tool, **arguments):
    return run(guard.command, json.dumps({"tool_name": tool, "tool_input": arguments}))


@pytest.mark.parametrize(
    ("tool", "arguments", "writer", "reader"),
    [
        ("Write", {"file_path": "new/a.py"}, True, False),
        ("replace", {"file_path": ".gitignore"}, True, False),
        ("Edit", {"file_path": "../a"}, False, False),
        ("write_file", {"file_path": "link/a"}, False, False),
        ("Write", {"file_path": ".git"}, False, False),
        ("Write", {"file_path": "~/.bashrc"}, False, False),
        ("NotebookEdit", {"notebook_path": "/a.ipynb"}, False, False),
        ("apply_patch", patch("*** Add File: a"), True, False),
        ("apply_patch", patch("*** Update File: a", "*** Move to: ../a"), False, False),
        (
            "Bash",
            {"command": f"apply_patch <<'END'\n{patch('*** Add File: ../a')['command']}\nEND"},
            False,
            False,
        ),
        ("Bash", {"command": "rg apply_patch"}, True, True),
        ("shell", {"command": ["bash", "-lc", "git push"]}, False, False),
        ("run_shell_command", {"command": "touch a", "dir_path": ".."}, False, False),
        ("Agent", {}, False, False),
        ("spawn_agent", {}, False, False),
        ("WebFetch", {}, False, False),
        ("Read", {"file_path": "a"}, True, True),
        ("mcp__recif__recall", {}, True, True),
        ("mcp_recif_recall", {}, True, True),
        ("mcp__tracker__create", {}, True, False),
    ],
)
def test_who_may_make_a_call(worktree, tool, arguments, writer, reader):
    for writes, allowed in ((True, writer), (False, reader)):
        denial = tool_refusal(tool, arguments, str(worktree), Permissions(writes=writes), str(worktree))
        assert (denial is None) == allowed


def test_web_tools_follow_the_role(worktree):
    assert tool_refusal("google_web_search", {}, "", Permissions(web=True), str(worktree)) is None


def test_calls_are_counted_and_denials_kept(guard):
    allowed, denied = call(guard, "Bash", command="ls"), call(guard, "Bash", command="docker ps")
    assert (allowed.returncode, allowed.stdout, allowed.stderr) == (0, "", "")
    assert (denied.returncode, denied.stderr) == (2, "Denied: `docker` is not among the allowed commands.\n")
    assert guard.calls() == 2
    assert [denial.setting for denial in guard.denials()] == ['allow_commands = ["docker"]']


def test_a_handover_stops_everything_but_the_answer(guard):
    guard.demand_handover()
    stopped = call(guard, "Read", file_path="a")
    assert stopped.returncode == 2
    assert "hand-over note" in stopped.stderr
    assert call(guard, "StructuredOutput", score=8).returncode == 0
    assert (guard.calls(), guard.denials()) == (2, [])


@pytest.mark.parametrize("request_text", ["", "[]", '{"tool_name": "Write", "tool_input": {"path": "a"}}'])
def test_a_call_that_it_cannot_read_is_denied(guard, request_text):
    assert run(guard.command, request_text).returncode == 2
    assert "guard failed" in guard.denials()[0].reason


@pytest.mark.parametrize("part", ["recif.runtimes.guard.hook", sys.executable])
def test_a_guard_that_cannot_start_denies(guard, part):
    outcome = run(guard.command.replace(part, f"{part}_gone"), '{"tool_name": "Read"}')
    assert outcome.returncode == 2
    assert "guard failed" in outcome.stderr
