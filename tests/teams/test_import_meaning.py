"""An import keeps what its source meant, or says what changed."""

import pytest
from support.teams import token, write

from recif.app.teams import share
from recif.core.errors import InputError
from recif.teams.folder import load

AGENT = "---\nname: {0}\ndescription: Helps as {0}\n---\nYou help.\n".format


@pytest.fixture
def imported(tmp_path):
    def run(files, folder="source", **options):
        made = share.import_team(write(tmp_path / folder, files), tmp_path / "out", **options)
        assert set(files) <= {note.path for note in made.notes}
        return load(made.folder), [f"{note.action} {note.path}: {note.detail}" for note in made.notes]

    return run


@pytest.mark.parametrize(
    ("header", "tools", "writes", "said"),
    [
        ("tools: ['edit/editFiles', 'read', 'execute/runInTerminal']", "Edit Write Read Bash", True, ""),
        (
            "tools: [codebase, editFiles, runCommands, web]",
            "Read Glob Grep Edit Write Bash WebSearch WebFetch",
            True,
            "",
        ),
        (
            "tools: [read, edit, shell, 'github/*', vscodeAPI]",
            "Read Edit Write Bash",
            True,
            "github/*, vscodeAPI",
        ),
        (
            "tools: [read_file, replace_string_in_file, create_file, run_in_terminal]",
            "Read Edit Write Bash",
            True,
            "",
        ),
        ("tools: [read, shell, 'azure-mcp/edit']", "Read Bash", False, "it is read-only"),
        ("tools: Read, Edit, Write", "Read Edit Write", True, "it may also: run commands"),
        (
            "tools: Read, Edit, Write, Bash(git log:*)",
            "Read Edit Write Bash(git log:*)",
            True,
            "run commands",
        ),
        ("tools:\n  bash: false\n  web: false", "Read Glob Grep Write Edit", True, "now has only Read"),
        ("permission:\n  edit: deny\n  web: ask", "Read Glob Grep Bash", False, "it is read-only"),
        ("disallowedTools: Bash(rm:*), web", "Read Glob Grep Write Edit", True, "the whole of: Bash(rm:*)"),
        ("readonly: true", None, False, "no web tools"),
        (
            "tools: ['*', 'read']\npermissionMode: bypassPermissions",
            None,
            True,
            "'bypassPermissions' gives way",
        ),
    ],
)
def test_what_an_agent_may_do_is_kept_or_the_change_is_said(imported, header, tools, writes, said):
    team, notes = imported({".github/agents/plan.agent.md": f"---\ndescription: Plans\n{header}\n---\nPlan."})

    role, changes = team.roles["plan"], "\n".join(note for note in notes if note.startswith("changed"))
    assert (role.tools and " ".join(role.tools), role.resolved().writes) == (tools, writes)
    assert said in changes if said else not changes


def test_instructions_bring_the_files_that_they_import(imported, tmp_path):
    write(tmp_path, {"diary.md": "Private."})
    secret = token()

    team, notes = imported(
        {
            "CLAUDE.md": "@docs/style.md\n\nSee @package.json, ask @alice. Not `@plain.md`.\n\n"
            "```\n@plain.md\n```\n@../diary.md @~/mine.md @gone.md @.env",
            "docs/style.md": f"Use tabs and {secret}.\n@deeper/naming.md",
            "docs/deeper/naming.md": "Short names.\n@../style.md\n@../../CLAUDE.md",
            "package.json": '{"name": "tide"}',
            ".env": "PORT=8123",
        }
    )

    assert team.instructions == (
        "Use tabs and [masked].\nShort names.\n\nSee `package.json`, ask @alice. Not `@plain.md`.\n\n"
        "```\n@plain.md\n```\n`../diary.md` `~/mine.md` `gone.md` `.env`\n\n"
        '## package.json\n\n```\n{"name": "tide"}\n```'
    )
    assert not team.roles
    assert [note.partition("its import of ")[2] for note in notes if "its import of" in note] == [
        "../diary.md: it is outside the source",
        "~/mine.md: it is outside the source",
        "gone.md: the source has no such file",
        ".env: it is a file of secrets",
    ]


def test_a_rule_applies_where_it_did(imported):
    team, _ = imported(
        {
            ".cursor/rules/all.mdc": "---\ndescription:\nglobs:\nalwaysApply: true\n---\nBe brief.",
            ".cursor/rules/ts.mdc": "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nNo any.",
            ".cursor/rules/release.mdc": "---\ndescription: How to release\n---\nTag it.",
            "web/.cursor/rules/css.mdc": "---\nalwaysApply: true\n---\nUse rem.",
            ".claude/rules/api.md": "---\npaths:\n  - api/**\n---\nValidate.",
            ".github/copilot-instructions.md": "Be kind.",
            ".github/instructions/go.instructions.md": "---\napplyTo: '**/*.go'\n---\nRun vet.",
            "catalogue/sql.instructions.md": "---\nname: sql\ndescription: SQL.\napplyTo: '*.sql'\n---\n",
        }
    )

    for rule in (
        "Be kind.",
        "Be brief.",
        "For files that match `*.ts,*.tsx` only:\n\nNo any.",
        "For files under `web/` only:\n\nUse rem.",
        "For files that match `api/**` only:\n\nValidate.",
        "For files that match `**/*.go` only:\n\nRun vet.",
    ):
        assert rule in team.instructions
    assert {skill.name: skill.description for skill in team.skills} == {
        "release": "How to release",
        "sql": "SQL. Use for files that match *.sql.",
    }
    assert (team.roles, "---" in team.instructions) == ({}, False)


@pytest.mark.parametrize("folder", ["agents", "collection"])
@pytest.mark.parametrize("home", ["", "plugins/tests/agents/", "agents/test/"])
def test_a_page_about_the_project_is_no_role(imported, folder, home):
    pages = [
        "CONTRIBUTING.zh-CN.md",
        "i18n/CONTRIBUTING_ja.md",
        "Contribuer.md",
        "ARCHITECTURE.md",
        "docs/use.md",
    ]
    headed = [
        "tests/fixtures/a/agents/x.md",
        "e2e/agents/x.md",
        "tests/skills/x/SKILL.md",
        ".github/workflows/x.md",
        "docs/ja/agents/x.md",
    ]

    team, _ = imported(
        dict.fromkeys([*pages, ".github/PULL_REQUEST_TEMPLATE.md"], "# Title\n\nText.")
        | dict.fromkeys(headed, AGENT("x"))
        | {f"{home}readme-writer.md": AGENT("readme-writer"), f"{home}REVIEWER.md": "You are strict."},
        folder,
    )

    assert (sorted(team.roles), team.skills) == (["readme-writer", "reviewer"], [])


@pytest.mark.parametrize(
    ("description", "given", "delivers"),
    [
        ("Builds KPI frameworks and strategic reports for the business", None, "documents"),
        ("Rédige des études de marché", None, "documents"),
        ("Debugs the reporting API in Python", None, "code"),
        ("Helps", None, "code"),
        ("Helps", "Documents", "documents"),
    ],
)
def test_what_a_team_delivers_is_told_from_its_members(imported, description, given, delivers):
    team, _ = imported({"agents/a.md": f"---\ndescription: {description}\n---\nGo."}, delivers=given)

    assert team.manifest.delivers == delivers


def test_an_unknown_kind_of_delivery_is_refused(imported):
    with pytest.raises(InputError, match=r"--delivers.*'docs'"):
        imported({"agents/a.md": AGENT("a")}, delivers="docs")
