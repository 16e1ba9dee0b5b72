"""Which instruction files an agent is given."""

from pathlib import Path

from support.sessions import make_worktree, spec_for

from recif.core.session import Runtime
from recif.runtimes.notes import collect_notes


def notes_of(worktree, vendor, loaded=(), **fields):
    spec = spec_for(worktree, Runtime(), checkout=f"{worktree}-origin", **fields)
    notes = collect_notes(spec, vendor, loaded=loaded)
    return list(notes.shared), list(notes.task)


def test_imports_are_followed_but_never_out_of_the_worktree(tmp_path):
    (tmp_path / "private.md").write_text("Private.")
    (Path.home() / "mine.md").write_text("Mine.")
    text = f"See @docs/style.md, @../private.md, @{tmp_path}/private.md, @~/mine.md and @link.md."
    files = {"CLAUDE.md": text, "docs/style.md": "Tabs. @../CLAUDE.md", "GEMINI.md": "Other."}
    worktree = make_worktree(tmp_path / "project", files)
    (worktree / "link.md").symlink_to(tmp_path / "private.md")
    (worktree / "AGENTS.md").symlink_to("CLAUDE.md")
    (worktree / "escape").symlink_to(tmp_path)
    (tmp_path / "AGENTS.md").write_text("Outside.")

    assert notes_of(worktree, "claude", owns=["escape/**", "../**"]) == (["CLAUDE.md", "docs/style.md"], [])


def test_the_user_s_own_files_come_from_their_checkout_and_may_import_from_anywhere(tmp_path):
    files = {"CLAUDE.md": "Shared.", "api/AGENTS.md": "Since removed.", "style.md": "Tabs. @~/secret.md"}
    worktree = make_worktree(tmp_path / "project", files)
    (worktree / "api/AGENTS.md").unlink()
    (tmp_path / "project-origin/CLAUDE.local.md").write_text("@~/mine.md and @style.md")
    (tmp_path / "project-origin/CLAUDE.md").write_text("Not committed.")
    for name in ("mine.md", "secret.md"):
        (Path.home() / name).write_text(f"In {name}")

    assert notes_of(worktree, "claude", folder="api")[0] == [
        "CLAUDE.md",
        "CLAUDE.local.md",
        "~/mine.md",
        "style.md",
    ]


def test_each_folder_gives_this_vendor_s_files_or_else_another_s(tmp_path):
    names = [
        "AGENTS.md",
        "CLAUDE.md",
        "a/CLAUDE.md",
        "a/b/AGENTS.md",
        "a/b/AGENTS.override.md",
        "a/b/c/AGENTS.md",
    ]
    worktree = make_worktree(tmp_path / "project", {name: f"In {name}" for name in names})

    assert notes_of(worktree, "codex", folder="a/b")[0] == [
        "AGENTS.md",
        "a/CLAUDE.md",
        "a/b/AGENTS.override.md",
    ]
    assert notes_of(worktree, "codex", loaded=["AGENTS.md"], folder="a")[0] == ["a/CLAUDE.md"]


def test_owned_paths_bring_the_files_above_them_and_among_them(tmp_path):
    folders = ["src", "src/db", "src/db/deep", "docs", "web", "web/css", "other"]
    files = {f"{folder}/AGENTS.md": f"In {folder}" for folder in folders} | {"web/css/a.css": ""}
    worktree = make_worktree(tmp_path / "project", files)

    _, task = notes_of(worktree, "api", owns=["src/db/**", "docs/new/page.md", "*.css"])

    assert task == [f"{folder}/AGENTS.md" for folder in sorted(folders) if folder != "other"]
