"""How a backlog's time and memory grow with its tickets, and what an idle pull request asks of a forge."""

import subprocess
import sys
import time
from pathlib import Path

from rig import RECIF, report, rig

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import github

from recif.core.config.forge import ForgeSettings

AGENT = """#!/bin/sh
case $(cat "$RECIF_TASK") in
*'"step": "plan"'*) echo '{"tasks": []}' ;;
*) echo done > done.txt ;;
esac
"""


def backlog(fresh, count, *flags):
    (fresh.folder / "agent").write_text(AGENT)
    (file := fresh.folder / "todo.md").write_text("".join(f"- [ ] Ticket {n}\n" for n in range(count)))
    settings = (
        "--config",
        str(fresh.folder / "config.toml"),
        "--quality",
        "standard",
        "--check",
        "test -d src",
    )
    return [RECIF, "backlog", str(file), *settings, "--yes", *flags]


def tickets():
    measures = {}
    for count in (10, 100):
        with rig() as fresh:
            measures[count] = fresh.time(backlog(fresh, count), memory=True)
        print(f"{count} tickets: {measures[count].seconds:.1f} s")
    report("100 tickets, against 10", measures[100].seconds / measures[10].seconds, "x", 12)
    report("The coordinator's peak memory with 100 tickets", measures[100].megabytes, "MB", 200)


def idle():
    """Looks every second, and scales the requests of one look to the usual interval."""
    with rig() as fresh:

        def git(*args, cwd=fresh.repository):
            return subprocess.check_output(["git", *args], cwd=cwd, env=fresh.env, text=True).strip()

        git("clone", "--quiet", "--bare", ".", str(bare := fresh.folder / "tea.git"))
        with (
            github.serving(bare, git) as hub,
            (fresh.folder / "config.toml").open("a", buffering=1) as config,
        ):
            config.write("[forge]\ninterval = 1\n")
            git("remote", "add", "origin", f"{hub.url}/alice/tea.git")
            git("config", f"url.{bare}.insteadOf", f"{hub.url}/alice/tea.git")
            fresh.env["GH_ENTERPRISE_TOKEN"] = github.TOKEN
            fresh.time(backlog(fresh, 1, "--pr"))
            hub.requests.clear()
            following = fresh.start([RECIF, "follow"])
            time.sleep(20)
            following.terminate()
            following.wait()
    looks = [at for at, (_, path, _) in enumerate(hub.requests) if path.endswith("/pulls/100")]
    each = (looks[-1] - looks[1]) / (len(looks) - 2)
    report("Requests a minute for an idle pull request", each * 60 / ForgeSettings().interval, "", 5)


if __name__ == "__main__":
    tickets()
    idle()
