"""What the probe says of a machine whose sandbox is blocked. The real bubblewrap is made to fail."""

import shutil
import subprocess
import sys

import pytest

from recif.runtimes import sandbox
from recif.runtimes.sandbox_probe import namespace_fix

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS has no namespaces")
ASK = (
    "from recif.runtimes.registry import adapter_for as of\n"
    "for kind in ('gemini', 'claude'): print(of(kind).sandbox_problem(None))"
)


def problems():
    return subprocess.check_output([sys.executable, "-c", ASK], text=True).splitlines()


def test_what_blocks_the_sandbox_is_named(tmp_path, monkeypatch):
    if not sandbox.available():
        pytest.skip("no sandbox works here: install bubblewrap, and allow user namespaces")
    real, wrapper = shutil.which("bwrap"), tmp_path / "bwrap"
    none_inside = f"#!/bin/sh\nexec {real} --unshare-user --disable-userns"
    wrapper.touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    wrapper.write_text(f'{none_inside} --dev-bind / / {real} --unshare-user "$@"')
    assert [said.startswith("bubblewrap is installed but cannot start (bwrap: ") for said in problems()] == [
        True
    ] * 2

    wrapper.write_text(f'{none_inside} "$@"')
    gemini, claude = problems()
    assert (gemini, "a user namespace inside it is blocked" in claude) == ("None", True)

    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    assert problems()[1].startswith("bubblewrap is not installed")


def test_the_kernel_setting_that_forbids_namespaces_is_named(tmp_path):
    assert "container" in namespace_fix(tmp_path)
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")

    assert "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0" in namespace_fix(tmp_path)
