"""The pure parts of the CLI adapters."""

import json
import time
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field

from recif.runtimes.clis import gemini_home
from recif.runtimes.clis.events import Transcript
from recif.runtimes.clis.schemas import NotStrictError, relaxed, strict
from recif.runtimes.failures import classify, reset_time
from recif.runtimes.notes import project_notes


class Task(BaseModel):
    title: str = Field(min_length=1)
    default: Literal["a", "b"] = "a"
    owner: str | None
    parent: "Task | None" = None
    tasks: list["Task"] = Field([], description="Its parts.")


def parts(schema):
    yield schema
    nested = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for part in [*nested, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        yield from parts(part)


def test_a_strict_schema_closes_every_object_and_has_no_defaults():
    schema = strict(Task.model_json_schema())

    assert schema["type"] == "object"
    assert list(schema["properties"]) == list(Task.model_fields)
    for part in parts(schema):
        assert "default" not in part
        assert "$ref" not in part or len(part) == 1
        if "properties" in part:
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)


def test_the_nulls_of_a_strict_reply_become_defaults():
    leaf = {"title": "leaf", "default": None, "owner": None, "parent": None, "tasks": None}
    reply = leaf | {"title": "root", "parent": leaf, "tasks": [leaf]}

    expected = Task(title="leaf", owner=None)
    assert Task(**relaxed(reply, Task.model_json_schema())) == Task(
        title="root", owner=None, parent=expected, tasks=[expected]
    )


@pytest.mark.parametrize("kind", [dict[str, int], Any, list])
def test_a_free_form_value_has_no_strict_form(kind):
    class Loose(BaseModel):
        value: kind

    with pytest.raises(NotStrictError):
        strict(Loose.model_json_schema())


@pytest.mark.parametrize(
    ("message", "failure"),
    [
        ("API key not valid. Please pass a valid API key.", "login"),
        ("Not logged in · Please run /login", "login"),
        ("The model `gpt-9` does not exist or you do not have access to it.", "model"),
        ("Your credit balance is too low to access the Anthropic API.", "usage_limit"),
        ("You have exhausted your daily quota on this model.", "usage_limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "overloaded"),
        ("unexpected status 503, url: http://localhost:401/v1", "overloaded"),
        ("429 Rate limit reached for your API key. Limit 500, used 401.", "overloaded"),
        ("401 Too many wrong keys: 500 in an hour.", "login"),
        ("TypeError at main (cli.js:401:503)", None),
        ("Prompt is too long: 200,500 tokens", None),
    ],
)
def test_failures_are_told_apart(message, failure):
    assert classify(message) == failure


def test_reset_times_are_read_from_prose():
    assert reset_time("Your quota will reset after 1h2m3s.") == pytest.approx(time.time() + 3723, abs=60)
    assert reset_time("Try again in 2 days 3 hours.") == pytest.approx(time.time() + 51 * 3600, abs=60)
    assert reset_time("Try again at Jan 2nd, 2031 3:04 PM.") == datetime(2031, 1, 2, 15, 5).timestamp()
    assert reset_time("Try again at 77:99 PM.") is None
    assert reset_time("Try again later.") is None


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_notes_follow_imports_but_never_out_of_the_worktree(tmp_path):
    project = tmp_path / "project"
    write(tmp_path, {"private.md": "Private."})
    text = f"See @docs/style.md, @../private.md, @{tmp_path}/private.md and @link.md."
    write(project, {"CLAUDE.md": text, "docs/style.md": "Tabs. @../CLAUDE.md", "GEMINI.md": "Other."})
    (project / "link.md").symlink_to(tmp_path / "private.md")
    (project / "AGENTS.md").symlink_to("CLAUDE.md")

    assert list(project_notes(project, "claude")) == ["CLAUDE.md", "docs/style.md"]


def test_another_vendor_s_notes_stand_in_where_there_are_no_others(tmp_path):
    write(tmp_path, {"CLAUDE.md": "Tabs."})

    assert project_notes(tmp_path, "codex") == {"CLAUDE.md": "Tabs."}


def test_a_transcript_is_read_once_and_only_in_whole_lines(tmp_path):
    transcript, seen = Transcript(tmp_path, "*.jsonl"), []
    transcript.follow(seen.append)
    for text in ('{"n": 1}\nnoise\n{"n"', '{"n": 1}\nnoise\n{"n": 2}\n'):
        write(tmp_path, {"chat.jsonl": text})
        transcript.follow(seen.append)

    assert seen == [{"n": 1}, {"n": 2}]


def test_a_lean_gemini_home_keeps_a_google_login(tmp_path):
    settings = '{/* Mine. */ "security": {"auth": {"selectedType": "oauth-personal"}}, "mcpServers": {}}'
    write(
        Path.home() / ".gemini", {"settings.json": settings, "oauth_creds.json": "{}", "GEMINI.md": "Mine."}
    )

    gemini_home.build(tmp_path, {"security.toolSandboxing": False}, lean=True)

    assert {file.name for file in (tmp_path / ".gemini").iterdir()} == {"settings.json", "oauth_creds.json"}
    assert (tmp_path / ".gemini/oauth_creds.json").samefile(Path.home() / ".gemini/oauth_creds.json")
    assert json.loads((tmp_path / ".gemini/settings.json").read_text()) == {
        "security": {"auth": {"selectedType": "oauth-personal"}, "toolSandboxing": False}
    }
