"""The work is what the agent changed: no untouched file, no litter, and nothing dropped in silence."""

from pathlib import Path

import pytest
from support.project import task


def changed(project, done):
    return project.git("diff", "--name-only", "--no-renames", "main", done.branch).split()


@pytest.mark.parametrize("attributes", ["* text eol=lf", "* text eol=crlf", "*.txt filter=upper"])
def test_a_file_that_disagrees_with_its_attributes_is_not_the_agents_change(project, run, attributes):
    (project.root / "windows.txt").write_bytes(b"one\r\ntwo\n")
    project.commit({})
    project.write({".gitattributes": f"{attributes}\n"})
    project.git("add", ".gitattributes")
    project.git("commit", "--message", "Add attributes")
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.configure(attempts=1)
    project.script("os.utime('windows.txt'); write('a.md') if name == 'a' else say('Nothing to do.')")

    done = run(task("a", owns=["a.md"]), task("idle"))

    assert [agent.status for agent in done.agents] == ["partial", "delivered", "failed"]
    assert changed(project, done) == ["a.md"]


def test_modes_links_deletions_and_changes_of_kind_are_work(project, run):
    project.commit({"run.sh": "", "gone.txt": "", "file": "", "folder/inner": "", "same-size": "aaa"})
    project.script("""
        os.system("chmod +x run.sh; rm -r gone.txt file folder; ln -s run.sh link")
        write("file/inner"); write("folder"); write("same-size", "bbb"); write("odd [*] é.txt")
    """)

    done = run()

    assert project.files(done.branch) - {'"odd [*] \\303\\251.txt"'} == {
        *("README.md", "run.sh", "link", "file/inner", "folder", "same-size")
    }
    assert len(changed(project, done)) == 11


@pytest.fixture
def ignoring(project):
    project.commit({".gitignore": "lib/\ndist/\n*.log\n"})


@pytest.mark.parametrize("remedy", ["git add -f web/lib/util.js", "echo /lib/ > .gitignore"])
def test_an_agent_is_told_of_ignored_source_and_can_have_it_delivered(project, run, ignoring, remedy):
    project.script(f"os.system({remedy!r}) if feedback else write('web/lib/util.js', 'Mine'); say('Done.')")

    done = run()

    assert "web/lib/util.js: git ignores it" in project.sessions()[1].feedback
    assert (project.show(done.branch, "web/lib/util.js"), done.warnings) == ("Mine", [])


def test_ignored_source_that_stays_out_is_named_and_kept(project, run, ignoring):
    project.script("write('a.txt'); feedback or write('web/lib/util.js', 'Mine')")

    done = run()
    project.git("gc", "--quiet", "--prune=now")

    assert (changed(project, done), len(project.sessions())) == (["a.txt"], 2)
    assert "web/lib/util.js" in Path(done.report).read_text()
    assert project.show(done.warnings[0].split()[-1].rstrip("."), "web/lib/util.js") == "Mine"


def test_ignored_build_output_costs_no_session_and_no_warning(project, run, ignoring):
    project.script("write('a.txt'); write('dist/app.js'); write('test.log'); write('__pycache__/a.pyc')")

    done = run()

    assert (changed(project, done), len(project.sessions()), done.warnings) == (["a.txt"], 1, [])


def test_bulk_is_left_out_and_named(project, run):
    project.configure(max_new_files=20, max_file_mb=1)
    project.script("""
        write("a.txt"); write("env/pyvenv.cfg"); write("venv/lib/six.py")
        write("target/app", "0" * 2_000_000)
        for number in range(21):
            write(f"downloads/{number % 2}/{number}.json")
    """)

    done = run()

    assert (changed(project, done), len(project.sessions())) == (["a.txt"], 1)
    for said in (" env/ (", "venv/ (", "target/app (it is 2 MB", "downloads/ (it has 21 files"):
        assert said in done.warnings[0]


def test_an_agent_whose_check_needs_what_was_left_out_is_told_why(project, run):
    project.configure(max_file_mb=1)
    project.script("write('a.txt'); write('data', '0' * (2_000_000 if attempt == 1 else 10))")

    assert run(task("a", checks=["test -f data"])).warnings == []
    assert "data: it is 2 MB" in project.sessions(attempt=2)[0].prompt


def test_what_was_only_moved_is_never_bulk(project, run):
    project.commit({f"src/{number}.py": f"{number}" for number in range(21)} | {"src/big": "0" * 2_000_000})
    project.configure(max_new_files=20, max_file_mb=1)
    project.script("os.rename('src', 'source'); say('Moved.')")

    assert len(project.files(run().branch)) == 23
