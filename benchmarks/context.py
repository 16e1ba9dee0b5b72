"""Measures the first request that each agent CLI sends: bare, then as Récif starts it.

Run it with `.venv/bin/python benchmarks/context.py` after `make setup`. The model is a scripted server on
loopback, so it needs no account. It exits 1 if a worker misses its target.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.agents import scripted
from support.sessions import make_worktree, run_session, spec_for

import recif
from recif.core.config.roles import Role
from recif.core.prompts import render
from recif.core.session import Permissions

PROMPT = "Add a docstring to main."
TARGETS = {"claude": 0.70, "codex": 0.60, "gemini": 0.70}
# The least that lets each CLI edit files with no one watching.
BARE = {
    "claude": ["--print", "--permission-mode", "acceptEdits"],
    "codex": ["exec", "--sandbox", "workspace-write"],
    "gemini": ["--skip-trust", "--approval-mode", "yolo"],
}
ROLES = {
    "worker": Permissions(),
    "worker, no sandbox": Permissions(sandbox="off"),
    "read-only": Permissions(writes=False),
    "reviewer, with a shell": Permissions(writes=False, scratch=True),
}
IN_A_RUN = "worker in a run, with its brief"


def first_request_sizes(kind, folder):
    """Bytes by role, and for the bare CLI on the same model, in the same worktree and HOME."""
    with pytest.MonkeyPatch.context() as environment:
        for name in set(os.environ) - {"PATH"}:
            environment.delenv(name)
        environment.setenv("HOME", str(folder))
        worktree, sizes = make_worktree(folder / "project"), {}
        with scripted(kind, environment) as agent:
            for role, permissions in ROLES.items():
                agent.play(agent.say("Done."))
                instructions = render("instructions", role=Role(), permissions=permissions)
                fields = {"prompt": PROMPT, "instructions": instructions, "permissions": permissions}
                result = run_session(spec_for(worktree, agent.runtime, **fields))
                if result.ending != "done" or result.warnings:
                    sys.exit(f"{kind}: {result.detail or result.warnings}")
                sizes[role] = len(agent.requests[0].text.encode())
            agent.play(agent.say("Done."))
            settings = {
                "runtimes": {kind: agent.settings},
                "attempts": 1,
                "modules": {"orchestration": "solo"},
            }
            recif.run(PROMPT, runtime=kind, settings=settings, project_dir=worktree)
            sizes[IN_A_RUN] = len(agent.requests[0].text.encode())
            agent.play(agent.say("Done."))
            bare = [*agent.runtime.command, *BARE[kind], "--model", result.model]
            subprocess.run(bare, input=PROMPT, cwd=worktree, text=True, capture_output=True, check=True)
            return result.model, len(agent.requests[0].text.encode()), sizes


def main():
    columns = " | ".join(map(str.capitalize, [*ROLES, IN_A_RUN]))
    print(f"| CLI | Model | Bare | {columns} | Target for a worker |")
    print("|---" * (len(ROLES) + 5) + "|")
    missed = False
    for kind, target in TARGETS.items():
        with tempfile.TemporaryDirectory(prefix="") as folder:
            model, bare, sizes = first_request_sizes(kind, Path(folder))
        met = 1 - sizes["worker"] / bare >= target
        missed |= not met
        cells = " | ".join(f"{size:,} ({size / bare - 1:.0%})" for size in sizes.values())
        print(f"| {kind} | {model} | {bare:,} | {cells} | -{target:.0%}: {'met' if met else 'missed'} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
