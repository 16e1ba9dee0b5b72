"""Each of these works, or is refused by name."""

import re
from pathlib import Path

import pytest
from support.project import task

LOCAL = ("-c", "protocol.file.allow=always")


def deliver(project, check="true", cwd=None):
    done = project.run(*project.plan(task("a"), checks=[f"test -f a.txt && {check}"]), cwd=cwd)
    assert done.status == "delivered", done
    return done


@pytest.fixture
def library(project, tmp_path):
    """A submodule, at vendor/library."""
    project.git("clone", "--quiet", ".", str(tmp_path / "library"))
    project.git(*LOCAL, "submodule", "add", str(tmp_path / "library"), "vendor/library")
    project.commit({})
    return project.root / "vendor/library"


def test_a_submodule_is_there_for_checks_and_a_change_inside_it_is_set_aside(project, library):
    project.script("""
        write("a.txt"); write("vendor/library/new.txt", "Inside\\n")
        os.system("cd vendor/library && git add . && git -c user.name=A -c user.email=a@b commit -qm Mine")
        os.system("git add vendor/library")
    """)

    done = deliver(project, "test -f vendor/library/README.md && test ! -f vendor/library/new.txt")

    assert project.git("diff", "--name-only", "main", done.branch) == "a.txt"
    assert "changed the submodule vendor/library" in done.warnings[0]
    project.git("apply", re.search(r"only in (.*)\.$", done.warnings[0])[1], cwd=library)
    assert (library / "new.txt").read_text() == "Inside\n"


def test_a_submodule_that_lacks_its_commit_is_refused(project, library):
    project.git("update-index", "--cacheinfo", f"160000,{'1' * 40},vendor/library")
    project.git("commit", "--message", "Move the library")

    done = project.recif("run", "Goal", "--yes")

    assert (done.code, project.sessions()) == (2, [])
    assert "submodule vendor/library" in done.err
    assert "git submodule update" in done.err


@pytest.mark.parametrize(
    "then", ["true", "git add . && git -c user.name=A -c user.email=a@b commit -qm First"]
)
def test_a_repository_that_a_generator_made_is_delivered_as_files(project, then):
    project.script(f"write('a.txt'); write('app/main.py'); os.system('cd app && git init -q && {then}')")

    assert project.files(deliver(project).branch) == {"README.md", "a.txt", "app/main.py"}


@pytest.fixture
def large_file(project, tools):
    tools("git-lfs")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit({"old.bin": "Large"})


def test_lfs_files_are_whole_in_worktrees_and_pointers_in_commits(project, large_file):
    project.script("write('a.txt'); write('new.bin', Path('old.bin').read_text() + 'r')")

    done = deliver(project, "grep -x Larger new.bin")

    assert "oid sha256:" in project.show(done.branch, "new.bin")
    assert project.recif("apply").code == 0
    assert (project.root / "new.bin").read_text() == "Larger"


def test_an_lfs_file_that_was_never_fetched_stays_a_pointer(project, large_file, shell):
    shell("git show HEAD:old.bin > old.bin && git add old.bin && rm -r .git/lfs/objects")

    done = deliver(project, "grep sha256 old.bin")

    assert project.git("diff", "--name-only", "main", done.branch) == "a.txt"


def test_lfs_without_its_program_is_refused(project, large_file, monkeypatch, tmp_path, shell):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shell("command -v git").strip())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    done = project.recif("run", "Goal", "--yes")

    assert (done.code, "Install git-lfs" in done.err) == (2, True), done


def test_symlinks_stay_links_and_carry_no_copied_file_out(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.root / "guide.md").symlink_to("README.md")
    (project.root / "dangling").symlink_to("nowhere")
    project.commit({".gitignore": ".env\n", "settings/.env": "private"})
    project.configure(copy=["settings/.env"])
    project.script(f"""
        write("a.txt"); os.symlink("a.txt", "alias")
        os.rename("settings", "old"); os.symlink({str(outside)!r}, "settings")
    """)

    done = deliver(project, "test -L alias && test -L dangling && cmp guide.md README.md")

    assert project.git("ls-tree", done.branch, "alias").startswith("120000")
    assert list(outside.iterdir()) == []


def test_a_shallow_clone_merges_parallel_work_and_stays_shallow(project, tmp_path):
    project.commit({"second.txt": ""})
    project.git("clone", "--quiet", "--depth=1", project.root.as_uri(), str(clone := tmp_path / "clone"))
    project.script('mark(name); wait_for("a", "b")')

    assert project.run(*project.plan(task("a"), task("b")), cwd=clone).status == "delivered"
    assert project.recif("apply", cwd=clone).code == 0
    assert {"a.txt", "b.txt"} <= {file.name for file in clone.iterdir()}
    assert project.git("rev-parse", "--is-shallow-repository", cwd=clone) == "true"


def test_hooks_and_signing_neither_run_nor_get_in_the_way(project):
    for name in ("pre-commit", "commit-msg", "post-checkout", "post-merge", "reference-transaction"):
        (hook := project.root / ".git/hooks" / name).write_text(
            f"#!/bin/sh\ntouch {project.desk}/ran; exit 1\n"
        )
        hook.chmod(0o755)
    project.git("config", "commit.gpgSign", "true")

    deliver(project)

    assert project.recif("apply", "--squash").code == 0
    assert not (project.desk / "ran").exists()


def test_a_checkout_that_is_itself_a_sparse_worktree(project, tmp_path):
    project.commit({"hidden/file.txt": ""})
    project.git("worktree", "add", "--quiet", "-b", "feature", str(linked := tmp_path / "linked"))
    project.git("sparse-checkout", "set", "other", cwd=linked)

    done = deliver(project, "test -f hidden/file.txt", cwd=linked)

    assert project.recif("apply", cwd=linked).code == 0
    assert Path(done.report).is_relative_to(linked)
    assert project.files("feature") - project.files("main") == {"a.txt"}
    assert not (linked / "hidden").exists()


def test_a_bare_repository_is_refused(project, tmp_path):
    project.git("clone", "--quiet", "--bare", ".", str(bare := tmp_path / "bare"))

    done = project.recif("run", "Goal", "--yes", cwd=bare)

    assert (done.code, "a bare repository" in done.err) == (2, True), done
