"""Récif's own skills and hooks, as they are put in the agent CLIs."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.teams import snapshot

from recif.app.hosts import plugin


@pytest.mark.parametrize("order", [("claude", "codex", "gemini"), ("gemini", "codex", "claude")])
def test_installing_in_one_cli_leaves_the_others_as_they_are(order):
    before = snapshot(Path.home())

    for cli in order:
        assert {change.action for change in plugin.install([cli]).changes} == {"added"}

    assert plugin.install().changes == []
    [removed] = plugin.install(["claude"], hooks=False).changes
    assert (removed.action, removed.path.startswith(".claude/")) == ("removed", True)
    plugin.uninstall()
    assert snapshot(Path.home()) == before


@pytest.mark.parametrize("skill", ["recif", "recif-run"])
def test_the_shell_leaves_a_goal_as_it_is(project, skill):
    goal = 'Charge $5 for `echo this` and "that"'
    start = re.search(r"recif run .GOAL.", (plugin.PLUGIN / "skills" / skill / "SKILL.md").read_text())[0]

    command = f"{start.replace('GOAL', goal)} --dry-run --json"
    done = subprocess.run(["sh", "-c", command], cwd=project.root, capture_output=True, check=True)

    assert json.loads(done.stdout)["charter"]["brief"]["goal"] == goal
