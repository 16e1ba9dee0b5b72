"""What the publish scan reads. Its rules are tested with memory's."""

import gzip
import io
import json
import os
import zipfile

import pytest
from support.teams import crew, home_path, snapshot, token, write

from recif.app.teams import share
from recif.teams.scan import scan


def zipped(name, text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


def test_every_finding_is_listed_with_its_place_and_masked(project):
    secret = token()
    windows = "\\".join(["C:", "Users", "tidewatch", "app"])
    files = {
        ".hidden/notes.md": f"one\ntwo {secret}\nthree\nsee {home_path('app')}\n",
        "wide.txt": f"one\r\n{secret}\r\n".encode("utf-16"),
        "bare.txt": f"one\n{secret}\n".encode("utf-16-be"),
        "paths.json": json.dumps({"dir": windows}),
        "app/.env.production": "PORT=1\n",
        ".env.example": "PORT=\n",
        "image.png": b"\x89PNG\0\xff\x81" + secret.encode() + b"\0\x90",
        "report.docx": zipped("word/document.xml", f"<p>{secret}</p>"),
        "dump.gz": gzip.compress(f"\n\n{secret}".encode()),
    }
    write(project.root, files)

    listed, told = project.recif("scan", ".", "--json"), project.recif("scan")

    assert (listed.code, told.code) == (1, 1)
    assert sorted((each["path"], each["line"]) for each in json.loads(listed.out)) == [
        (".hidden/notes.md", 2),
        (".hidden/notes.md", 4),
        ("app/.env.production", 1),
        ("bare.txt", 2),
        ("dump.gz", 3),
        ("image.png", 1),
        ("paths.json", 1),
        ("report.docx!word/document.xml", 1),
        ("wide.txt", 2),
    ]
    assert ".hidden/notes.md:4: machine-path" in told.out
    assert not any(private in listed.out + told.out for private in (secret[4:], "tidewatch"))


def test_what_cannot_be_read_is_a_finding(tmp_path):
    folder = write(tmp_path / "team", {"cut.zip": zipped("a", "a")[:20], "sealed.7z": b"7z\xbc\xaf\x27\x1c"})
    os.mkfifo(folder / "pipe")
    (folder / "away").symlink_to(write(tmp_path / "private", {"key": token()}))
    with (folder / "huge").open("wb") as huge:
        huge.truncate(2**30)

    assert {each.path: each.rule for each in scan(folder).findings} == {
        "away": "outside-link",
        **dict.fromkeys(["cut.zip", "huge", "pipe", "sealed.7z"], "unreadable"),
    }


def test_history_gives_away_what_was_deleted(project):
    project.git("switch", "--quiet", "--create", "side")
    project.commit({"old key.txt": f"\n{token()}\n"})
    leaked = project.git("rev-parse", "HEAD")
    project.git("switch", "--quiet", "main")
    project.git("commit", "--quiet", "--allow-empty", "--message", f"Use {token()}")

    found = {each.path: (each.line, each.commit) for each in scan(project.root).findings}

    assert found.keys() == {"old key.txt", "(commit message)"}
    assert found["old key.txt"] == (2, leaked[:12])
    assert scan(project.root, with_history=False).findings == []


def test_an_allowance_needs_a_reason_and_covers_only_what_was_reviewed(project):
    project.commit({"sample.md": f"{token()}\n"})
    (finding,) = scan(project.root).findings

    assert project.recif("scan", "--allow", finding.id).code == 2
    allowed = project.recif("scan", "--allow", finding.id, "--reason", "A revoked sample")

    assert (allowed.code, "sample.md:1" in allowed.err) == (0, True)
    project.write({"sample.md": f"{token()}\n" + (project.root / "sample.md").read_text()})
    assert [each.line for each in scan(project.root).findings] == [1]


def test_publish_writes_a_valid_package_with_each_clis_line(project, tmp_path):
    team = write(crew(tmp_path / "crew", checks='["make lamp"]'), {"README.md": "Ahoy.\n", "run.log": "up\n"})
    url = "https://example.org/crew.git"

    done = project.recif("team", "publish", team, "--url", url)

    package = project.root / "dist/crew"
    readme = (package / "README.md").read_text()
    assert (done.code, readme[:6]) == (0, "Ahoy.\n")
    for command in (
        "recif team install",
        "claude plugin marketplace add",
        "codex plugin marketplace add",
        "gemini extensions install",
    ):
        assert f"{command} {url}" in readme
    assert "make lamp" in readme
    assert ("run.log" in done.out, (package / "run.log").exists()) == (True, False)
    assert (share.check(str(package)), scan(package).findings) == ([], [])


def test_publishing_again_updates_a_repository_that_has_its_own_readme(project, tmp_path):
    team = crew(tmp_path / "crew")
    share.publish(str(team), project.root)
    write(team, {"agents/cook.md": "You cook.\n"})

    share.publish(str(team), project.root)

    readme = (project.root / "README.md").read_text()
    assert (readme.startswith("A project.\n"), readme.count("## Install"), "cook" in readme) == (
        True,
        1,
        True,
    )
    assert share.check(str(project.root)) == []


def test_publish_writes_nothing_unless_the_scan_is_clean(project, tmp_path):
    team = write(crew(tmp_path / "crew"), {"skills/trim-wick/notes.md": token()})
    before = snapshot(tmp_path)

    done = project.recif("team", "publish", team)

    assert (done.code, "skills/trim-wick/notes.md:1" in done.out) == (1, True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("leaked", [False, True])
def test_a_repository_is_published_with_its_history(project, leaked):
    project.commit({"notes.md": token() if leaked else "", ".gitignore": ".env\n", ".env": "PORT=1\n"})
    crew(project.root)
    project.commit({"notes.md": "Nothing here.\n"})

    done = share.publish(".", project_dir=project.root)

    assert [each.path for each in done.findings] == (["notes.md"] if leaked else [])
    assert ("recif team install" in (project.root / "README.md").read_text()) is not leaked
