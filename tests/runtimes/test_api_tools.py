import pytest
from support.sessions import make_worktree, spec_for

from recif.core.session import Caps, Permissions, Runtime
from recif.runtimes.api.tools import Denied, Edit, Read, Search, Shell, ToolContext, ToolError, Write, offered


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "tree", {"a.py": "x = 1\ny = 1\n", ".gitignore": "ignored\n"})


def bench_for(worktree, **permissions):
    spec = spec_for(
        worktree, Runtime("api"), permissions=Permissions(**permissions), caps=Caps(context_tokens=4000)
    )
    return ToolContext(spec, worktree.parent)


@pytest.fixture(params=["auto", "off"])
def bench(worktree, request):
    return bench_for(worktree, sandbox=request.param)


@pytest.mark.parametrize("path", ["../secret", "link", "{parent}/secret"])
def test_file_tools_stay_in_the_worktree(worktree, path):
    (secret := worktree.parent / "secret").write_text("kept")
    (worktree / "link").symlink_to(secret)
    bench = bench_for(worktree)
    path = path.format(parent=worktree.parent)
    calls = [
        Read(path=path),
        Search(pattern="k", path=path),
        Write(path=path, content=""),
        Edit(path=path, old="k", new=""),
    ]
    for call in calls:
        with pytest.raises(Denied):
            call.run(bench)
    assert Search(pattern="kept").run(bench) == "Nothing was found."
    assert secret.read_text() == "kept"


def test_a_read_only_role_can_look_and_not_write(worktree):
    bench = bench_for(worktree, writes=False)
    assert list(offered(bench.spec)) == ["read", "search", "shell"]
    assert Search(pattern="^y").run(bench) == "a.py:2:y = 1"
    for call in (Write(path="b", content=""), Shell(command="touch b")):
        with pytest.raises(Denied):
            call.run(bench)


def test_listing_shows_new_files_and_not_ignored_ones(bench):
    Write(path="été.txt", content="").run(bench)
    Write(path="ignored", content="").run(bench)
    assert set(Search(pattern="").run(bench).split()) == {".gitignore", "README.md", "a.py", "été.txt"}


def test_an_edit_must_be_unambiguous_and_keeps_the_other_bytes(worktree):
    bench = bench_for(worktree)
    (worktree / "a.py").write_bytes(b"# caf\xe9\r\nx = 1\r\ny = 1\r\n")
    with pytest.raises(ToolError, match="2 times"):
        Edit(path="a.py", old="= 1", new="= 2").run(bench)
    Edit(path="a.py", old="1\ny", new="2\nz").run(bench)
    assert (worktree / "a.py").read_bytes() == b"# caf\xe9\r\nx = 2\r\nz = 1\r\n"


def test_a_long_file_is_read_in_pages_that_join(worktree):
    bench = bench_for(worktree)
    (worktree / "long").write_text("".join(f"{number}\n" for number in range(1, 2000)))
    *_, last, notice = Read(path="long").run(bench).splitlines()
    assert notice == f"[The file goes on at line {int(last) + 1}.]"
    assert Read(path="long", line=int(last) + 1).run(bench).startswith(f"{int(last) + 1}\n")


def test_endless_output_is_stopped_and_bounded(bench):
    output = Shell(command="echo first; yes", seconds=1).run(bench)
    assert output.startswith("first\n")
    assert output.endswith("[It timed out after 1 s.]")
    assert len(output) < 2200


def test_a_background_job_does_not_hold_up_its_command(bench):
    assert (
        Shell(command="sleep 600 & echo out; echo err >&2; exit 3").run(bench) == "out\nerr\n[Exit code 3.]"
    )


def test_temporary_files_last_from_one_command_to_the_next(bench):
    Shell(command='echo kept > "$TMPDIR/note"').run(bench)
    assert Shell(command='cat "$TMPDIR/note"').run(bench).startswith("kept")
