"""The shell steps of the workflow in docs/automation.md, with a scripted model and a stand-in for `gh`."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.scripted_model import ScriptedModel

PAGE = Path(__file__).parents[3] / "docs" / "automation.md"
GOAL = "--Write $(hello).txt\nKeep it short."


def reply(body):
    text = str(body["messages"])
    if "tool_result" in text:
        return {"text": "Wrote the greeting."}
    if "write" in {tool["name"] for tool in body.get("tools", ())}:
        return {"tool": "write", "args": {"path": "hello.txt", "content": "Hello\n"}}
    return {"text": '{"tasks": []}'}


@pytest.mark.slow
def test_the_workflow_pushes_the_branch_and_opens_a_pull_request_with_the_report(project):
    workflow = YAML(typ="safe").load(re.search(r"(?s)```yaml\n(.*?)```", PAGE.read_text())[1])
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["deliver"]["steps"]}
    desk, remote = project.desk, project.desk / "remote.git"
    project.git("clone", "--quiet", "--bare", ".", remote)
    project.git("remote", "add", "origin", remote)
    (desk / "gh").write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" > {desk}/request\n")
    (desk / "gh").chmod(0o755)
    with ScriptedModel([reply]) as model:
        project.configure(quality="standard", runtimes={"api": {"base_url": model.url}})
        env = os.environ | {"PATH": f"{desk}:{os.environ['PATH']}", "RUNNER_TEMP": str(desk), "GOAL": GOAL}
        env |= {
            "MODEL": "anthropic:claude-sonnet-4-5",
            "ANTHROPIC_API_KEY": "dummy",
            "GITHUB_REF_NAME": "main",
        }
        for name in ("Run", "Open a pull request"):
            subprocess.run(["bash", "-ec", steps[name]], cwd=project.root, env=env, check=True)
    words = (desk / "request").read_text().splitlines()
    request = dict(zip(words[::2], words[1::2], strict=True))

    assert (request["pr"], request["--base"], request["--title"]) == ("create", "main", GOAL.splitlines()[0])
    assert project.git("show", f"{request['--head']}:hello.txt", cwd=remote) == "Hello"
    assert "hello.txt" in Path(request["--body-file"]).read_text()
