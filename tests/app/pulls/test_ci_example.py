"""The shell steps of the workflow in docs/automation.md, with a scripted model and a stand-in for GitHub."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.scripted_model import ScriptedModel

PAGE = Path(__file__).parents[3] / "docs" / "automation.md"


def reply(body):
    text = str(body["messages"])
    if "tool_result" in text:
        return {"text": "Wrote the greeting."}
    if "write" in {tool["name"] for tool in body.get("tools", ())}:
        return {"tool": "write", "args": {"path": "hello.txt", "content": "Hello\n"}}
    return {"text": '{"tasks": []}'}


@pytest.mark.slow
def test_the_workflow_turns_issues_into_pull_requests(project, hub):
    workflow = YAML(typ="safe").load(re.search(r"(?s)```yaml\n(.*?)```", PAGE.read_text())[1])
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["deliver"]["steps"]}
    hub.issue("--Write $(hello).txt", label="recif")
    with ScriptedModel([reply]) as model:
        project.configure(quality="standard", runtimes={"api": {"base_url": model.url}})
        env = os.environ | {"MODEL": "anthropic:claude-sonnet-4-5", "ANTHROPIC_API_KEY": "dummy"}
        subprocess.run(["bash", "-ec", steps["Deliver"]], cwd=project.root, env=env, check=True)
        [pull] = hub.pulls.values()
        pull |= {"state": "closed"}
        subprocess.run(["bash", "-ec", steps["Follow"]], cwd=project.root, env=env, check=True, timeout=200)

    assert (pull["base"], pull["title"]) == ("main", "--Write $(hello).txt")
    assert hub.git("show", f"{pull['head']}:hello.txt") == "Hello"
    assert "hello.txt" in pull["body"]
