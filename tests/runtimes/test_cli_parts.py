"""The pure parts of the CLI adapters."""

import json
from pathlib import Path
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field

from recif.runtimes.clis import gemini_home
from recif.runtimes.clis.events import Transcript
from recif.runtimes.clis.schemas import NotStrictError, relaxed, strict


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


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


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
