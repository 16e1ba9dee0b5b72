"""`recif mcp`, through the SDK's own client."""

import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from support.project import RECIF, eventually
from support.teams import FACT, PORT, token

from recif.app.memory.facade import Memory
from recif.kernel.folder import RunFolder

pytestmark = pytest.mark.slow


def converse(project, conversation):
    async def connected():
        server = StdioServerParameters(command=RECIF, args=["mcp"], cwd=project.root, env=dict(os.environ))
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(connected())


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content


@pytest.mark.end_to_end
def test_a_run_is_started_and_only_a_person_gets_it_past_a_checkpoint(project):
    project.configure(oversight="supervised")

    async def conversation(client):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"start_run", "run_status", "run_report", "search_memory", "propose_memory"}
        refused = await client.call_tool("start_run", {"goal": "Write it", "team": "dev-sqaud"})
        assert (refused.is_error, "Did you mean 'dev-squad'" in refused.content[0].text) == (True, True)

        started = await call(client, "start_run", goal="Write it", checks=["test -f root.txt"])

        folder = RunFolder(project.root, started["run"])
        eventually(lambda: folder.summary.exists() and not folder.live)
        assert (await call(client, "run_status"))["questions"]
        assert project.sessions(step="work") == []
        while (status := await call(client, "run_status"))["status"] == "waiting":
            assert project.recif("approve").code == 0
            project.resume()
        assert status["verified_by"] == "checks"
        assert started["branch"] in (await call(client, "run_report", run=started["run"]))["result"]

    converse(project, conversation)


def test_the_report_of_a_run_that_crashed_is_not_the_one_from_an_earlier_stop(project):
    project.script('mark("begun"); wait_for("ever")')
    assert "Waiting" in project.recif("run", "Write it", "--json").report_text
    project.recif("approve")
    resumed = project.start("resume")
    project.wait_for("begun")
    resumed.kill()
    resumed.wait()

    async def conversation(client):
        assert "Interrupted" in (await call(client, "run_report"))["result"]

    converse(project, conversation)


def test_a_proposal_goes_through_the_curator(project):
    project.commit(PORT)
    secret = token()

    async def conversation(client):
        proposals = [
            FACT,
            {"text": "The API port is never firewalled."},
            {"text": f"The API key is {secret}."},
        ]
        statuses = [(await call(client, "propose_memory", **each))["status"] for each in proposals]

        assert statuses == ["accepted", "pending", "rejected"]
        found = await call(client, "search_memory", query='API "port')
        assert [entry["text"] for entry in found["entries"]] == [FACT["text"]]

    converse(project, conversation)
    assert secret not in (project.root / ".recif/memory/memory-tickets.jsonl").read_text()


def test_an_agent_in_a_run_may_only_search_and_propose(project):
    project.commit(PORT)
    client = project.desk / "client.py"
    client.write_text(
        f"""
import asyncio, json, os
from mcp import Client, StdioServerParameters

async def main():
    env = {{name: value for name, value in os.environ.items() if not name.startswith("RECIF_")}}
    env["KF_RULE_CACHE_DIR"] = {os.environ["KF_RULE_CACHE_DIR"]!r}
    async with Client(StdioServerParameters(command={RECIF!r}, args=["mcp"], env=env)) as client:
        ticket = await client.call_tool("propose_memory", {FACT!r})
        tools = sorted(tool.name for tool in (await client.list_tools()).tools)
        print(json.dumps([tools, ticket.structured_content["status"]]))

asyncio.run(main())
"""
    )
    project.script(
        f"import subprocess\nwrite('seen.json', subprocess.getoutput('{sys.executable} {client}'))"
    )

    done = project.run(*project.plan({"name": "asker", "goal": "Look around"}))

    assert json.loads(project.show(done.branch, "seen.json")) == [["propose_memory", "search_memory"], "open"]
    (entry,) = Memory(project.root).search("port")
    assert entry.source == f"root/asker in run {done.run}"
