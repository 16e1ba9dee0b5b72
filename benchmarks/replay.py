"""Replays real commits through `recif run`, to see whether its proof tells them from hollow changes.

    .venv/bin/python benchmarks/replay.py [--commits N] REPOSITORY...

From each repository it takes the newest commits that fix or add something, by their subject, and that
change both source and tests. A scripted agent redoes each from its parent, and a scripted reviewer accepts
everything. Then the agent makes two changes that do nothing: a comment alone, and a comment with a test that
cannot fail. Nothing is configured but the agent. The repositories' set-ups and tests run with your rights.
A commit that is missed, and that fails its own set-up or tests in a plain checkout, is counted apart, as
"red". It exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.programs import toolbox
from support.project import AGENT, RECIF

from recif.app.trials.history import candidates
from recif.workspace.listing import Listing
from recif.workspace.repository import Repository
from recif.workspace.toolchains import infer

CHANGES_BEHAVIOUR = re.compile(r"(?i)\b(fix|add|feat|support|allow|handle|implement)")
HOUSEKEEPING = re.compile(r"(?i)\b(chore|ci|docs?|style|refactor|lint|typo|typ(e|ing)|test|deps|bump|revert)")
KEPT = ("SSL_CERT_", "PIP_", "UV_", "NODE_EXTRA_CA_CERTS", "npm_config_", "GOPROXY")
SHOWN = ("proven", "weak")
TARGET = 0.9

JAVASCRIPT = "{}('holds', () => {{}});\n"
VACUOUS = {
    ".py": "\nimport unittest\nclass Holds(unittest.TestCase):\n    def test_holds(self): pass\n",
    ".go": "\nfunc TestHolds(t *testing.T) {}\n",
    ".rs": "\n#[test]\nfn holds() {}\n",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts"), JAVASCRIPT),
}
CONFIG = 'runtime = "scripted"\n[runtimes.scripted]\nkind = "command"\ncommand = {}\n'
SCRIPT = """
if step == "work":
    os.system(f"git apply --whitespace=nowarn {DESK}/change.patch")
    say("Made the change.")
elif step == "review":
    flags = [key for key, field in schema["properties"].items() if "boolean" in json.dumps(field)]
    say({"score": 9, "problems": [], **dict.fromkeys(flags, True)})
"""


@dataclass(frozen=True)
class Change:
    kind: str
    """real, hollow or vacuous."""
    name: str
    goal: str
    base: str
    commit: str


def code_files(repository, candidate):
    """The source files and the test files that a commit changes and keeps."""
    kept = [
        each.path for each in repository.changes(candidate.parent, candidate.commit) if each.status != "D"
    ]
    code = [path for path in kept if Path(path).suffix in VACUOUS]
    return [path for path in code if path not in candidate.tests], [p for p in code if p in candidate.tests]


def real_commits(repository):
    for candidate in candidates(repository, "HEAD"):
        subject = candidate.message.splitlines()[0]
        wanted = CHANGES_BEHAVIOUR.search(subject) and not HOUSEKEEPING.search(subject)
        if wanted and all(code_files(repository, candidate)):
            yield candidate


def changes(repository, count):
    chosen = list(islice(real_commits(repository), count))
    for each in chosen:
        yield Change("real", each.name, each.message, each.parent, each.commit)
    if not chosen:
        return
    goal, base = chosen[0].message, chosen[0].commit
    [source, *_], [test, *_] = code_files(repository, chosen[0])
    mark = "#" if source.endswith(".py") else "//"
    comment = {source: f"{repository.read(base, source)}\n\n{mark} Nothing changes.\n"}
    yield Change("hollow", "a comment", goal, base, repository.with_texts(base, comment, "Hollow"))
    tests, added = repository.read(base, test), VACUOUS[Path(test).suffix]
    if added == JAVASCRIPT:
        added = added.format("it" if re.search(r"\bit\(", tests) else "test")
    both = repository.with_texts(base, comment | {test: f"{tests}\n\n{added}"}, "Vacuous")
    yield Change("vacuous", "a comment and a test that cannot fail", goal, base, both)


def environment(folder):
    """A new HOME, and none of this machine's agent CLIs, model settings or Python environments."""
    programs = toolbox(folder)
    for name in ("python", "python3", "uv"):
        (programs / name).unlink(missing_ok=True)
        (programs / name).symlink_to(Path(sys.executable).with_name(name).resolve())
    return {name: value for name, value in os.environ.items() if name.startswith(KEPT)} | {
        "PATH": str(programs),
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    }


def replay(repository, change, desk, env):
    """The run's status, its level of proof, and its reason."""
    repository.git("checkout", "--quiet", "--force", "--detach", change.base)
    patch = repository.git("diff", "--binary", change.base, change.commit)
    (desk / "change.patch").write_bytes(os.fsencode(f"{patch}\n"))
    argv = [RECIF, "run", "--config", str(desk / "config.toml"), "--yes", "--json", "--", change.goal]
    done = subprocess.run(argv, cwd=repository.root, env=env, capture_output=True, stdin=subprocess.DEVNULL)
    result = json.loads(done.stdout or "{}")
    reason = result.get("reason") or ("" if result else done.stderr.decode(errors="replace"))
    return result.get("status", "crashed"), (result.get("proof") or {}).get("level", "none"), reason


def is_red(repository, commit, env):
    """Whether a commit fails its own tests in a plain checkout, with no run and no hooks."""
    repository.git("checkout", "--quiet", "--force", "--detach", commit)
    inferred = infer(Listing(repository, commit))
    env = env | {"PATH": f"{repository.root}/.venv/bin:{env['PATH']}"}
    script = " && ".join(filter(None, [inferred.setup, *inferred.tests]))
    done = subprocess.run(script, shell=True, cwd=repository.root, env=env, capture_output=True)
    repository.git("clean", "-fdxq", "--exclude=.recif")
    return done.returncode != 0


def replay_all(path, arguments, env):
    """The kind, status and level of each change to one repository."""
    desk, results = Path(mkdtemp(dir=env["HOME"])), []
    (desk / "script.py").write_text(SCRIPT)
    agent = json.dumps([sys.executable, "-S", AGENT, str(desk)])
    (desk / "config.toml").write_text(CONFIG.format(agent))
    subprocess.run(["git", "clone", "--quiet", str(path), str(desk / "project")], check=True)
    repository = Repository.find(desk / "project")
    for change in list(changes(repository, arguments.commits)):
        began = time.monotonic()
        status, level, reason = replay(repository, change, desk, env)
        missed = status != "delivered" or (level in SHOWN) != (change.kind == "real")
        red = missed and change.kind == "real" and is_red(repository, change.commit, env)
        kind = "red" if red else change.kind
        results.append((kind, status, level))
        line = f"{kind:8}{status:10} {level:9}{time.monotonic() - began:4.0f} s  {path}: {change.name}"
        print(f"{line}  MISS {reason[:600]}" if missed else line, flush=True)
        if missed and arguments.keep and (runs := sorted(repository.root.glob(".recif/runs/2*"))):
            shutil.copytree(runs[-1], arguments.keep / runs[-1].name, dirs_exist_ok=True)
    return results


def summarise(results):
    real = [(status, level) for kind, status, level in results if kind == "real"]
    delivered = sum(status == "delivered" for status, _ in real)
    proven, weak = (real.count(("delivered", level)) for level in SHOWN)
    print(f"Real commits: {delivered} of {len(real)} delivered, {proven} proven, {weak} weak.")
    print(f"Commits that fail their own tests here: {sum(kind == 'red' for kind, *_ in results)}.")
    empty = [(status, level) for kind, status, level in results if kind in ("hollow", "vacuous")]
    fooled, unproven = sum(level in SHOWN for _, level in empty), empty.count(("delivered", "unproven"))
    print(f"Hollow and vacuous: {fooled} of {len(empty)} proven or weak, {unproven} delivered as unproven.")
    return bool(real) and delivered == len(real) and proven + weak >= TARGET * len(real) and not fooled


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=3, help="from each repository (3)")
    parser.add_argument("--jobs", type=int, default=1, help="repositories at a time (1)")
    parser.add_argument("--keep", type=Path, help="a folder for the report and journal of each miss")
    arguments = parser.parse_args()
    with TemporaryDirectory() as home, ThreadPoolExecutor(arguments.jobs) as threads:
        work = partial(replay_all, arguments=arguments, env=environment(Path(home)))
        results = [result for some in threads.map(work, arguments.repositories) for result in some]
    return not summarise(results)


if __name__ == "__main__":
    sys.exit(main())
