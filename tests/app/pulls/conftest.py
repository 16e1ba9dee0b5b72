import pytest
from support import github


@pytest.fixture
def hub(project, monkeypatch):
    if not github.DESCRIPTION.exists():
        pytest.skip("GitHub's description of its API is missing: make setup")
    project.git("clone", "--quiet", "--bare", ".", str(bare := project.desk / "tea.git"))
    with github.serving(bare, project.git) as hub:
        project.git("remote", "add", "origin", f"{hub.url}/alice/tea.git")
        project.git("config", f"url.{bare}.insteadOf", f"{hub.url}/alice/tea.git")
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", github.TOKEN)
        yield hub
    assert hub.faults == []
