"""Kingfisher takes seconds to compile its rules in a new HOME, so it starts only if one could match."""

from pathlib import Path
from random import Random

import pytest
from support.teams import events
from support.tokens import SETTINGS, secrets

from recif.core.secrets.leaks import find_leaks

ORDINARY = {"text": "The exporter of tests/test_export_v2.py needs Python 3.11.", "evidence": ["README.md:1"]}
RUNS = {
    "checks alone": ("", ["--quality", "standard", "--check", "true"], "delivered"),
    "a reviewer": ("", [], "delivered"),
    "a failure": ("", ["--quality", "standard", "--check", "test -f build/2030-01-31/out.txt"], "failed"),
    "a team that decides and learns": (
        f"""
        if step == "plan":
            say({{"decisions": ["Keep src/export/csv_v2.py as in {"0a1b2c3d4e" * 4}"],
                  "tasks": [{{"name": "a", "goal": "Fix it"}}, {{"name": "b", "goal": "Test it"}}]}})
        if name == "a" and step == "work": write("a.txt"); say({events(ORDINARY)!r})
        """,
        ["--team", "dev-squad", "--check", "true"],
        "delivered",
    ),
}


@pytest.mark.slow
@pytest.mark.end_to_end
@pytest.mark.parametrize(("script", "flags", "status"), RUNS.values(), ids=RUNS)
def test_a_run_with_nothing_to_scan_never_starts_the_scanner(project, monkeypatch, script, flags, status):
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(compiled := Path.home() / "compiled"))
    project.configure(notify=f"touch {project.desk}/notified", attempts=1)
    project.script(script)

    done = project.run("Close https://example.org/tracker/issues/20301 today", *flags)

    assert (done.status, bool(done.report_text)) == (status, True)
    assert project.git("branch", "--list", "recif-audit/*")
    assert (project.desk / "notified").exists()
    assert not compiled.exists()


@pytest.mark.parametrize("form", [*SETTINGS.values(), "The key is in {}"])
def test_a_token_in_any_format_is_found_without_the_thorough_search(form):
    random = Random(2)
    drawn = [each for _ in range(5) for each in secrets(random).items()]

    assert [name for name, secret in drawn if not find_leaks(form.format(secret))] == []
