"""Récif beside Bernstein 3.23.0, the closest peer, both with instant stand-in agents.

Bernstein is installed only for this, and runs in its own network and process namespaces, so this needs
Linux, root, `ip`, and a Python 3.12 that uv can find (or name one in PEER_PYTHON).
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import psutil
from overhead import PLANS
from rig import report, resident, rig

PEER = Path(sys.prefix, "peer")
ROUNDS = 3
PATIENCE = 240
QUIET = {
    "DO_NOT_TRACK": "1",
    "BERNSTEIN_TELEMETRY": "0",
    "BERNSTEIN_UPDATE_CHECK": "0",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
}
SETTINGS = {
    "goal": "bench",
    "cli": "claude",
    "model": "sonnet",
    "max_agents": 8,
    "quality_gates": {"enabled": True, "lint": False, "tests": False},
}


def install():
    if not (PEER / "bin/bernstein").exists():
        uv = [Path(sys.executable).with_name("uv"), "--quiet"]
        subprocess.run([*uv, "venv", "--python", os.environ.get("PEER_PYTHON", "3.12"), PEER], check=True)
        subprocess.run(
            [*uv, "pip", "install", "-p", PEER, "--compile-bytecode", "bernstein==3.23.0"], check=True
        )


def stages(plan):
    steps = [
        {
            "title": f"Item {task['name']}",
            "description": f"DO:{task['name']}.txt",
            "role": "backend",
            "scope": "small",
            "complexity": "low",
        }
        for task in plan
    ]
    if not plan[-1]["needs"]:
        return [{"name": "s0", "steps": steps}]
    return [
        {"name": f"s{n}", "steps": [step], "depends_on": [f"s{n - 1}"] * bool(n)}
        for n, step in enumerate(steps)
    ]


def bernstein(plan):
    """Seconds until the last file is merged, and the peak megabytes of all its processes."""
    with rig() as fresh:
        (fresh.repository / "bernstein.yaml").write_text(json.dumps(SETTINGS))
        (fresh.repository / "plan.yaml").write_text(
            json.dumps({"name": "bench", "cli": "claude", "max_agents": 8, "stages": stages(plan)})
        )
        fresh.time(["sh", "-c", "git add -A && git commit -qm Plan && git checkout -qb work"])
        (stand_in := fresh.folder / "bin/claude").parent.mkdir()
        stand_in.write_text(
            f"#!{PEER}/bin/python -IS\n" + Path(__file__).with_name("peer_agent.py").read_text()
        )
        stand_in.chmod(0o755)
        env = (
            fresh.env
            | QUIET
            | {
                "PATH": f"{stand_in.parent}:{PEER}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
                "TMPDIR": str(fresh.folder),
            }
        )
        inside = [
            "sh",
            "-c",
            'ip link set lo up && "$@"',
            "-",
            sys.executable,
            __file__,
            *(f"{task['name']}.txt" for task in plan),
        ]
        isolated = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child", *inside]
        return json.loads(
            subprocess.run(isolated, cwd=fresh.repository, env=env, check=True, stdout=subprocess.PIPE).stdout
        )


def watch_inside(files):
    began, peak, nowhere = time.perf_counter(), 0, subprocess.DEVNULL
    subprocess.Popen(
        ["bernstein", "run", "plan.yaml", "--auto-approve"], stdin=nowhere, stdout=nowhere, stderr=nowhere
    )
    while not all(map(os.path.exists, files)):
        if time.perf_counter() - began > PATIENCE:
            raise SystemExit(f"Bernstein had not merged everything after {PATIENCE} s.")
        peak = max(peak, resident(each for each in psutil.process_iter() if each.pid not in (1, os.getpid())))
        time.sleep(0.2)
    print(json.dumps([time.perf_counter() - began, peak / 1e6]))


def recif(plan):
    with rig() as timed, rig() as weighed:
        return timed.recif(plan, "--jobs", 8).seconds, weighed.recif(
            plan, "--jobs", 8, memory=True
        ).all_megabytes


def main():
    install()
    rounds = int(os.environ.get("ROUNDS", ROUNDS))
    for name, plan in PLANS.items():
        samples = [(*recif(plan), *bernstein(plan)) for _ in range(rounds)]
        ours, our_memory, theirs, their_memory = map(median, zip(*samples, strict=True))
        print(f"{name}: Récif {ours:.2f} s, {our_memory:.0f} MB; peer {theirs:.1f} s, {their_memory:.0f} MB")
        report("  Times faster", theirs / ours, "x", 25, at_least=True)
        report("  Share of its memory", our_memory / their_memory, "x", 0.25)


if __name__ == "__main__":
    watch_inside(sys.argv[1:]) if sys.argv[1:] else main()
