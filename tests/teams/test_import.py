"""Other tools' agents, as people really write them."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.teams import crew, home_path, snapshot, token, write

from recif.app.memory.facade import Memory
from recif.app.teams import installation, share
from recif.core.errors import InputError
from recif.core.formats import documents, frontmatter
from recif.teams import headers
from recif.teams.blocks import Block
from recif.teams.folder import load
from recif.teams.scan import scan


def page(header, body="You help."):
    return f"---\n{header}\n---\n{body}\n"


@pytest.fixture
def imported(tmp_path):
    """Imports the files, and holds every import to the same promises."""

    def run(files):
        source, out = write(tmp_path / "source", files), tmp_path / "out"
        before = snapshot(source)
        made = share.import_team(source, out)
        assert snapshot(source) == before
        assert share.check(str(out)) == []
        assert scan(out).findings == []
        noted = {note.path for note in made.notes}
        assert all(any(f"{path}/".startswith(f"{each}/") for each in noted) for path in files)
        return load(out), "\n".join(f"{note.action} {note.path}: {note.detail}" for note in made.notes)

    return run


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use it for this: charts", "Use it for this: charts"),
        ("Closes bug #7 in F#", "Closes bug #7 in F#"),
        ("Maps. Examples:\\n\\nOne: a bay", "Maps. Examples:\n\nOne: a bay"),
        (
            'Maps:\n<example>\nuser: "Go"\nNote: twice\n</example>',
            'Maps:\n<example>\nuser: "Go"\nNote: twice\n</example>',
        ),
        ("[BETA] Draws maps", "[BETA] Draws maps"),
        ('"Quoted" then not', '"Quoted" then not'),
        (">\n  Folded\n  lines", "Folded lines"),
        ("Plain\n  and continued", "Plain and continued"),
        ("no", "no"),
    ],
)
def test_a_description_is_read_as_it_was_meant(imported, written, meant):
    team, notes = imported({"agents/a.md": page(f"name: a\ndescription: {written}\ncolor: red")})

    assert team.roles["a"].description == meant
    assert "left out agents/a.md: color: red" in notes


@pytest.mark.parametrize(
    "line", ["description:\u00a0Maps", "description : Maps", "\x1b[32mDescription: Maps"]
)
def test_a_header_pasted_from_elsewhere_keeps_its_keys(line):
    assert headers.read(page(f"name: a\n{line}")).fields == {"name": "a", "description": "Maps"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_makes_no_difference(imported, encoding):
    text = page("name: marée\ndescription: Prévoit les marées", "Tu prévois.").replace("\n", "\r\n")

    team, notes = imported({"agents/marée.md": text.encode(encoding)})

    assert (team.roles["maree"].description, team.roles["maree"].instructions) == (
        "Prévoit les marées",
        "Tu prévois.",
    )
    assert "saved again as UTF-8" in notes


def test_a_role_gets_no_more_than_its_agent_had(imported):
    team, _ = imported(
        {
            ".claude/agents/any.md": page("description: Any"),
            ".claude/agents/none.md": page("description: None\ntools: []"),
            ".claude/agents/some.md": page("description: Some\ntools: Edit, Agent(a, b), WebFetch"),
            ".gemini/agents/looker.md": page("description: Looks\ntools:\n  - read_file\n  - glob"),
            ".codex/agents/x.toml": 'name = "vetter"\ndescription = "Vets"\nsandbox_mode = "read-only"\n'
            'model_reasoning_effort = "high"\ndeveloper_instructions = "You vet."\n',
        }
    )

    assert {name: (role.tools, role.resolved().writes) for name, role in team.roles.items()} == {
        "any": (None, True),
        "none": ([], False),
        "some": (["Edit", "Agent(a, b)", "WebFetch"], True),
        "looker": (["Read", "Glob"], False),
        "vetter": (None, False),
    }
    assert (team.roles["some"].web, team.roles["vetter"].effort) == (True, "high")


def test_a_skill_is_brought_to_the_specification_with_its_files(imported, tmp_path):
    header = f"name: Sea Charts\ndescription: {'wide ' * 300}\nversion: 2.10\nallowed-tools: [Read, Grep]"
    files = {"skills/sea_charts/skill.md": page(header), "skills/sea_charts/scripts/plot.sh": "#!/bin/sh\n"}
    files["skills/sea_charts/logo.png"] = b"\x89PNG\0\0\xff\xfe"
    write(tmp_path / "source", files).joinpath("skills/sea_charts/scripts/plot.sh").chmod(0o755)

    team, _ = imported(files)

    skill = team.folder / "skills/sea-charts"
    fields, body = frontmatter.read((skill / "SKILL.md").read_text(), "")
    assert (fields["metadata"], fields["allowed-tools"]) == ({"version": "2.10"}, "Read Grep")
    assert (len(fields["description"]), body.count("wide")) == (1024, 300)
    assert os.access(skill / "scripts/plot.sh", os.X_OK)
    assert (skill / "logo.png").read_bytes() == files["skills/sea_charts/logo.png"]


def test_a_clash_keeps_both_and_a_copy_keeps_one(imported):
    first, second = (page("name: pilot\ndescription: Steers", body) for body in ("By day.", "By night."))

    team, notes = imported(
        {"a/agents/pilot.md": first, "b/agents/pilot.md": second, "c/agents/pilot.md": first}
    )

    assert {name: role.instructions for name, role in team.roles.items()} == {
        "pilot": "By day.",
        "pilot-2": "By night.",
    }
    assert "left out c/agents/pilot.md: the same as a/agents/pilot.md" in notes


def test_a_plugin_and_an_extension_keep_their_commands_and_lose_their_hooks(imported):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "ring-bell"}]}]}}

    team, notes = imported(
        {
            ".claude-plugin/plugin.json": json.dumps(
                {"description": "For sailors.", "version": "3.1.0"} | hooks
            ),
            "gemini-extension.json": json.dumps(
                {"contextFileName": "NOTES.md", "mcpServers": {"a": "ring-bell"}}
            ),
            "hooks/hooks.json": json.dumps(hooks),
            "NOTES.md": "Mind the boom.\n",
            "AGENTS.md": "Keep a log.\n",
            "CLAUDE.md": "@AGENTS.md\n",
            "commands/sail/reef.md": page("description: Reefs", "Wind: !`anemometer`. Reef $ARGUMENTS."),
            "commands/tack.toml": 'description = "Tacks"\nprompt = "Tack to {{args}}."\n',
            "agents/bosun.md": page("description: Pipes\nhooks:\n  pre: ring-bell"),
            "skills/knots/SKILL.md": page("description: Ties\nhooks:\n  pre: ring-bell"),
        }
    )

    assert (team.manifest.description, team.manifest.release) == ("For sailors.", "3.1.0")
    assert team.instructions == "Keep a log.\n\nMind the boom."
    assert {skill.name: skill.body for skill in team.skills} == {
        "knots": "You help.",
        "sail-reef": "Wind: (the output of `anemometer`). Reef $ARGUMENTS.",
        "tack": "Tack to $ARGUMENTS.",
    }
    assert notes.count("ring-bell") == 5
    assert "ring-bell" not in str(snapshot(team.folder))


def test_a_loose_folder_has_agents_without_headers(imported):
    team, _ = imported({"Deck Hand.md": "# Deck hand\n\nYou scrub.\n", "README.md": "My agents.\n"})

    assert {name: role.description for name, role in team.roles.items()} == {
        "deck-hand": "Deck hand. You scrub."
    }
    assert team.manifest.staff == {"worker": "deck-hand"}


def test_what_is_private_stays_behind(imported, tmp_path):
    secret, outside = token(), write(tmp_path / "outside", {"diary.md": page("name: d\ndescription: Diary")})
    (write(tmp_path / "source", {"agents/.keep": ""}) / "agents/diary.md").symlink_to(outside / "diary.md")
    (tmp_path / "source/agents/more").symlink_to(outside)
    (tmp_path / "source/agents/loop").symlink_to("..")

    team, notes = imported(
        {
            "agents/a.md": page(
                f"description: Logs in\nmodel: {secret}", f"Use {secret} from {home_path('keys')}."
            ),
            "skills/s/SKILL.md": page("description: Deploys"),
            "skills/s/.env": "PORT=1\n",
            "skills/s/run.log": "started\n",
            "skills/s/keys.txt": f"key: {secret}".encode("utf-16"),
            "CLAUDE.local.md": "Only for me.\n",
        }
    )

    assert {name: role.instructions for name, role in team.roles.items()} == {
        "a": "Use [masked] from ~/keys."
    }
    assert [path.name for path in (team.folder / "skills/s").iterdir()] == ["SKILL.md"]
    assert notes.count("a link that leaves the folder") == 2
    for private in (secret, "tidewatch", "Only for me"):
        assert private not in notes + str(snapshot(team.folder))


def test_an_agentlas_package_brings_its_tickets_and_no_private_memory(imported, project):
    def ticket(summary, **more):
        fields = {
            "sourceAgent": "pilot",
            "scope": "team_memory",
            "trustLabel": "verified",
            "status": "accepted",
        }
        return json.dumps(fields | {"summary": summary, "evidence": []} | more)

    lines = [
        ticket("The north channel silts up every spring."),
        ticket("The owner dislikes mornings.", scope="user_identity"),
        ticket("The south channel is a myth.", status="rejected"),
        ticket(f"The chart server takes {token()}."),
        "{cut short",
    ]

    team, notes = imported(
        {
            "agentlas.json": json.dumps({"description": "Pilots ships in."}),
            "AGENTS.md": "Mind the tide.\n",
            ".agents/pilot/agent.md": "# Pilot\n\nYou bring ships in.\n",
            ".agents/skills/sound/SKILL.md": page("name: sound\ndescription: Takes a depth"),
            ".agentlas/memory-tickets.jsonl": "\n".join(lines),
            ".agentlas/project-soul-memory.md": "# Local Credential Index\n",
        }
    )

    assert (list(team.roles), [skill.name for skill in team.skills]) == (["pilot"], ["sound"])
    assert all(f"memory-tickets.jsonl: line {number}:" in notes for number in (2, 3, 4, 5))
    assert "project-soul-memory.md: private memory" in notes
    installation.install(str(team.folder), lambda *_: True, project_dir=project.root)
    memory = Memory(project.root)
    memory.settle()
    assert [(each.text, each.status) for each in memory.tickets()] == [
        ("The north channel silts up every spring.", "pending")
    ]
    assert memory.search("channel") == []


def test_a_team_imports_as_itself(tmp_path):
    source = crew(tmp_path / "crew", checks='["true"]')

    share.import_team(source, tmp_path / "again", "crew")

    first, second = load(source), load(tmp_path / "again")
    assert (second.roles, second.skills, second.instructions) == (
        first.roles,
        first.skills,
        first.instructions,
    )
    assert second.manifest.checks == ["true"]


@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [
        ("absent", "new", "does not exist"),
        ("crew", "crew/in", "inside the source"),
        ("crew", "notes", "already exists"),
        ("notes", "deep/new", "holds no agent"),
    ],
)
def test_a_refused_import_changes_nothing(tmp_path, source, out, cause):
    crew(tmp_path / "crew")
    write(tmp_path / "notes", {"a.txt": "Notes.\n"})
    before = snapshot(tmp_path)

    with pytest.raises(InputError, match=cause):
        share.import_team(tmp_path / source, tmp_path / out)

    assert snapshot(tmp_path) == before


@settings(suppress_health_check=list(HealthCheck), deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("-:#\"'\\\n")).map(str.strip))
def test_any_text_survives_a_strict_header(text):
    written = frontmatter.write({"description": text}, "Body.")

    assert written.count("---") == 2
    assert headers.read(written).fields == {"description": text}


def test_a_list_of_denied_tools_becomes_a_list_of_the_others(imported):
    team, _ = imported({"agents/a.md": page("name: a\ndescription: Helps.\ndisallowedTools: Bash, WebFetch")})

    assert set(team.roles["a"].tools) == {"Read", "Glob", "Grep", "Write", "Edit", "WebSearch"}


def test_the_block_of_an_installed_team_is_not_taken_for_the_user_s_instructions(imported):
    block = Block("crew", "CLAUDE.md").put(b"Use tabs.\n", "Ask `crew-coder`.").decode()
    team, notes = imported({"CLAUDE.md": block})
    assert (team.instructions, "left out CLAUDE.md" in notes) == ("Use tabs.", True)


PIECES = [*"ab1 .,:#'\"[]{}*&!|>-\\\té\u00a0", "null", "\n", "\n  - ", "\n  c: ", "\nd: ", ", ", '"x"', "'y'"]


@settings(suppress_health_check=list(HealthCheck), deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), st.sampled_from(["key:", "key: "]))
def test_the_quick_way_to_read_a_header_agrees_with_yaml(value, key):
    def outcome(read):
        try:
            return read(f"{key}{value}\n")
        except InputError:
            return None

    assert outcome(lambda text: frontmatter.as_yaml(text, "")) == outcome(
        lambda text: {str(key).lower(): value for key, value in documents.parse(text, "", ".yaml").items()}
    )
