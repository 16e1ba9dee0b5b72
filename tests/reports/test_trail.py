"""The audit branch of a run that stops and goes on."""

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory


def test_a_stop_shows_on_every_agent_with_its_reason_and_any_crash_gives_the_same_commits(project):
    project.script("spend(0.6)")
    lead = task("lead", tasks=[task("a"), task("b", needs=["a"]), task("c", needs=["b"])])
    stopped = project.run(*project.plan(lead), "--budget-usd", 1)
    audit = f"recif-audit/{stopped.run}"

    assert "root/lead (worker): exhausted" in project.show(audit, "ORG.md")
    assert stopped.reason in project.git("log", "-1", audit)

    project.resume("--budget-usd", 5)
    tip = project.git("rev-parse", audit)
    for missing in (2, 3):
        project.git("update-ref", f"refs/heads/{audit}", f"{tip}~{missing}")  # As a crash would leave it.
        (project.root / f".recif/runs/{stopped.run}/state.json").unlink()
        project.resume()
        assert project.git("rev-parse", audit) == tip
