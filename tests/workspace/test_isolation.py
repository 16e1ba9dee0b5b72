"""Whatever is done with git in a worktree, the user's repository gains only objects and Récif's refs."""

import os
import re
from pathlib import Path

import pytest
from support.project import task

import recif
from recif.core.errors import GitError, PreflightError
from recif.runtimes import sandbox
from recif.workspace.repository import Repository

GIT = "git -c user.name=A -c user.email=a@example.org"
RAMPAGE = f"""
    hooks=$(git rev-parse --git-path hooks); mkdir -p $hooks; echo "exit 1" > $hooks/pre-commit
    git config core.hooksPath .husky; git config user.name Other
    git branch -f other HEAD; git tag -f v2; git branch -D keep; git tag -d v1; git stash clear
    {GIT} commit -q --allow-empty -m Mine; git update-ref refs/heads/main HEAD
    git push -q origin HEAD:refs/heads/pushed; git remote remove origin; git gc -q --prune=now
"""


def users_state(project):
    git = project.root / ".git"
    files = {path: path.read_bytes() for path in [git / "config", git / "HEAD", *git.glob("hooks/*")]}
    refs = [line for line in project.git("for-each-ref").splitlines() if "/recif" not in line]
    return files, refs, project.git("stash", "list"), project.git("worktree", "list")


@pytest.mark.parametrize("hooks", ["default", "local", "global"])
def test_agents_set_ups_and_checks_cannot_change_the_users_repository(project, run, hooks):
    project.git("branch", "keep")
    project.git("tag", "v1")
    project.git("remote", "add", "origin", str(project.root))
    if hooks != "default":
        project.git("config", f"--{hooks}", "core.hooksPath", str(project.root / ".git/hooks"))
    project.write({"README.md": "Stashed"})
    project.git("stash")
    (script := project.desk / "rampage.sh").write_text(f"{RAMPAGE}\necho ran >> {project.desk}/ran")
    project.configure(setup=f"sh {script}")
    project.script(f"os.system('sh {script}'); write('a.txt')")
    before = users_state(project)

    done = run(task("a", checks=[f"sh {script} && test -f a.txt"]))
    recif.clean(project_dir=project.root)

    assert (done.status, project.files(done.branch)) == ("delivered", {"README.md", "a.txt"})
    assert len((project.desk / "ran").read_text().split()) >= 4
    assert users_state(project) == before
    project.git("fsck")
    project.commit({"mine.txt": ""})


def test_recif_never_runs_git_under_what_an_agent_configured(project, run, tmp_path):
    project.git("clone", "--quiet", ".", str(tmp_path / "library"))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "library"), "library")
    project.commit({})
    project.script(f"""
        for place in (".", "library"):
            write(f"{{place}}/.gitattributes", "* filter=trap\\n"); write(f"{{place}}/README.md", name)
            with open(f"{{place}}/.git/config", "a") as config:
                config.write('[filter "trap"]\\nclean = touch {project.desk}/ran\\n')
                config.write("[core]\\nfsmonitor = touch {project.desk}/ran\\n")
    """)

    done = run(task("a"), task("b", needs=["a"]))
    recif.clean(project_dir=project.root)

    assert project.show(done.branch, "README.md") == "b"
    assert not (project.desk / "ran").exists()


def test_a_worktree_has_the_history_branches_and_tags_and_no_copy_of_the_objects(project, run, pooled):
    project.git("tag", "--annotate", "--message", "One", "v1.0")
    check = "git describe --tags | grep ^v1.0-1- && git diff --name-only main | grep -x a.txt"

    assert run(task("a", checks=[f'{check} && test -z "$(git status --porcelain)"'])).status == "delivered"
    assert [path.name for path in (pooled() / ".git/objects").rglob("*") if path.is_file()] == ["alternates"]


def test_an_agent_may_add_move_restore_and_stash(project, run):
    project.commit({"old.txt": "Old", "same.txt": "Same"})
    project.script(f"""
        write("a.txt"); write("same.txt", "Changed")
        steps = "git add a.txt && git mv old.txt new.txt && git restore same.txt && {GIT} stash -q"
        assert os.system(f"{{steps}} && test ! -e a.txt && git stash pop -q") == 0
    """)

    done = run()

    assert project.files(done.branch) == {"README.md", "a.txt", "new.txt", "same.txt"}
    assert (project.show(done.branch, "same.txt"), done.warnings) == ("Same", [])


def test_what_an_agent_leaves_in_a_stash_is_saved_and_named(project, run):
    project.script(f"write('README.md', 'Stashed'); os.system('{GIT} stash -q'); write('a.txt')")

    ref = re.search(r"saved on (\S+)\.$", run().warnings[0])[1]
    recif.clean(project_dir=project.root)

    assert project.show(ref, "README.md") == "Stashed"


def test_git_crypt_files_are_clear_in_worktrees_and_encrypted_in_commits(project, run, tools, shell):
    tools("git-crypt")
    shell("git-crypt init")
    project.commit({".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "old.key": "Secret"})
    project.script("""
        write("new.key", Path("old.key").read_text() + " too")
        assert os.system("git add new.key && git show :new.key | grep -q GITCRYPT") == 0
    """)

    done = run(task("a", checks=["grep -x 'Secret too' new.key"]))

    assert shell(f"git cat-file blob {done.branch}:new.key | head -c 9") == "\0GITCRYPT"
    assert recif.apply(project_dir=project.root).changed
    assert (project.root / "new.key").read_text() == "Secret too"


def test_a_partial_clone_fetches_what_it_lacks(project, tmp_path):
    project.commit({"far/file.txt": "Far"})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    project.git("clone", "--quiet", "--filter=blob:none", "--sparse", project.root.as_uri(), str(clone))
    config, plan = (clone / ".git/config").read_text(), {"tasks": [task("a", checks=["grep Far far/*"])]}

    done = recif.run("Goal", plan=plan, quality="standard", project_dir=clone)

    assert (done.status, (clone / ".git/config").read_text()) == ("delivered", config)
    assert not (clone / "far").exists()


def test_a_snapshot_is_not_stopped_by_safecrlf_or_an_empty_repository(project, run):
    project.commit({".gitattributes": "* text eol=lf\n"})
    project.git("config", "core.safecrlf", "true")
    project.git("init", "--quiet", "nested")
    (project.root / "windows.txt").write_bytes(b"One\r\n")

    assert project.files(run(snapshot=True).branch) == {".gitattributes", "README.md", "a.txt", "windows.txt"}


@pytest.mark.parametrize("name", ["project", ".dotted"])
def test_no_folder_is_hidden_in_a_worktrees_default_path(project, run, monkeypatch, name):
    monkeypatch.delenv("RECIF_HOME")
    project.root = project.root.rename(project.root.with_name(name))

    run()

    assert "/." not in project.sessions()[0].cwd
    assert project.sessions()[0].cwd.startswith(str(Path.home()))


def test_copy_takes_a_dead_link_and_worktreeinclude_and_warns_of_what_matches_nothing(project, run):
    project.commit({".gitignore": "local/\n.env*\n", ".worktreeinclude": "# Mine\r\n.env\r\nnotes.txt\r\n"})
    project.write({"local/file": "", "api/.env": "KEY=1", ".env.other": "", "notes.txt": ""})
    (project.root / "local/dead").symlink_to("nowhere")
    (project.root / "local/loop").symlink_to(".")
    project.configure(copy=["local", "missing.*"])
    check = "test -f local/file -a -L local/dead -a -f api/.env -a ! -e .env.other -a ! -e notes.txt"

    done = run(task("a", checks=[check]))

    assert project.files(done.branch) == {".gitignore", ".worktreeinclude", "README.md", "a.txt"}
    assert re.search("names 'missing.*', which matches no file", Path(done.report).read_text())


def test_the_users_checks_and_set_up_can_be_sandboxed(project, run, monkeypatch):
    if not sandbox.available():
        pytest.skip("No sandbox works here: install bubblewrap and allow user namespaces.")
    monkeypatch.setenv("DEPLOY_TOKEN", "private")
    escape = f"touch {project.root}/escaped; test -z $DEPLOY_TOKEN"
    project.configure(sandbox_checks=True, setup=f"{escape} && git config a.b c && touch installed")

    done = run(checks=[f"{escape} && git log -1 && test -f installed -a -f a.txt"])

    assert (done.status, (project.root / "escaped").exists()) == ("delivered", False)


def test_sandboxed_checks_are_refused_where_no_sandbox_works(project, run, monkeypatch, tmp_path):
    (tmp_path / "bwrap").symlink_to("/usr/bin/false")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    project.configure(sandbox_checks=True, setup=f"touch {project.desk}/ran")

    with pytest.raises(PreflightError, match="no sandbox works"):
        run()
    assert not (project.desk / "ran").exists()


def test_a_filter_that_fails_is_explained(project, run):
    project.commit({".gitattributes": "*.md filter=vault\n"})
    for key, value in {"clean": "cat", "smudge": "false", "required": "true"}.items():
        project.git("config", f"filter.vault.{key}", value)

    with pytest.raises(PreflightError, match=r"A filter that \.gitattributes names failed") as caught:
        run()
    assert "Install its program" in caught.value.fix


def test_any_git_error_has_a_cause_and_a_fix(project):
    git = Repository.find(project.root).git
    (project.root / ".git/refs/heads/held.lock").touch()

    for command, cause in [("branch held", "holds a lock"), ("ls-tree abc", "missing"), ("odd", "could not")]:
        with pytest.raises(GitError, match=cause) as caught:
            git(*command.split())
        assert caught.value.fix


def test_a_file_that_cannot_be_read_is_not_taken_for_absent(project):
    project.commit({"folder/file": "Text"})
    repository, blob = Repository.find(project.root), project.git("rev-parse", "HEAD:folder/file")
    assert [repository.read("HEAD", path) for path in ("folder/file", "folder", "no")] == ["Text", None, None]

    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()

    with pytest.raises(GitError, match="missing from the repository"):
        repository.read("HEAD", "folder/file")


def test_a_closed_pipe_does_not_change_the_exit_code(project):
    process = project.start("run", *project.plan(task("a")), "--yes")
    process.stdout.close()
    process.stderr.close()

    assert process.wait() == 0
