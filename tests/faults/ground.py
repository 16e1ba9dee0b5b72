"""Where one run happens: a user's checkout on a disk of its own, and every process that works there."""

import json
import os
import resource
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import tomlkit
from faults.user import IDENTITY

from recif.runtimes.launcher import SUPERVISOR

AGENT = str(Path(__file__).with_name("agent.py"))
RECIFS_REFS = ("refs/recif/", "refs/heads/recif/", "refs/heads/recif-audit/")
MEDDLING_SETUP = """
hooks=$(git rev-parse --git-path hooks); echo "exit 1" > $hooks/pre-commit; git config core.hooksPath .husky
git stash clear; git tag -d v1; git branch -f feature HEAD; mkdir -p deps; touch deps/installed
"""


def _succeeds(*command):
    with suppress(OSError):
        return subprocess.run(command, capture_output=True).returncode == 0
    return False


@contextmanager
def fresh_ground(port, mount):
    with TemporaryDirectory(prefix="faults-") as name:
        folder = Path(name).resolve()
        (disk := folder / "disk").mkdir()
        mounted = mount and _succeeds("mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk)
        ground = Ground(folder, mounted)
        try:
            ground.furnish(port)
            yield ground
        finally:
            ground.kill_all()
            if mounted:
                subprocess.run(["umount", "--lazy", disk], check=True)


class Ground:
    def __init__(self, folder, mounted):
        self.folder, self.disk, self.mounted = folder, folder / "disk", mounted
        self.root = self.disk / "project"
        self.coordinator = None
        self.env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "RECIF_HOME": str(self.disk / "recif"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "KF_RULE_CACHE_DIR": str(Path(sys.prefix, "caches", "kingfisher")),
            "LANG": "C.UTF-8",
        }

    def furnish(self, port):
        """A repository whose user is in the middle of something."""
        self.root.mkdir()
        runtime = {"kind": "command", "command": [sys.executable, "-S", AGENT, str(port)]}
        config = {
            "runtime": "scripted",
            "attempts": 6,
            "setup": MEDDLING_SETUP,
            "runtimes": {"scripted": runtime},
        }
        (self.folder / "config.toml").write_text(tomlkit.dumps(config))
        self.git("init", "--quiet", "--initial-branch=main")
        (self.root / "README.md").write_text("A project.\n")
        self.git("add", "README.md")
        self.git(*IDENTITY, "commit", "-m", "Begin")
        self.git("tag", "v1")
        self.git("branch", "feature")
        (self.root / ".git/hooks/pre-commit").write_text("#!/bin/sh\nexit 0\n")
        (self.root / "README.md").write_text("Stashed.\n")
        self.git(*IDENTITY, "stash")
        (self.root / "README.md").write_text("Staged.\n")
        self.git("add", "README.md")
        (self.root / "README.md").write_text("Not staged.\n")
        (self.root / "notes.txt").write_text("Not tracked.\n")

    def git(self, *args, stdin=""):
        """Its output, or None if it failed."""
        done = subprocess.run(
            ["git", *args], cwd=self.root, env=self.env, input=stdin, capture_output=True, text=True
        )
        return None if done.returncode else done.stdout.strip()

    def users_state(self):
        """Their files, index, hooks, configuration and stash, and every ref that is not Récif's."""
        git = self.root / ".git"
        files = [path for path in self.root.iterdir() if path.name not in (".git", ".recif")]
        files += [git / "HEAD", git / "index", git / "config", *git.glob("hooks/*")]
        refs = dict(
            line.split()
            for line in self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        )
        return {
            **{str(path.relative_to(self.root)): path.read_bytes() for path in files},
            **{ref: commit for ref, commit in refs.items() if not ref.startswith(RECIFS_REFS)},
            "the stash": self.git("stash", "list"),
        }

    def start(self, file_size=None):
        """Starts the run, or resumes it."""
        fresh = ["run", "Write the files", "--yes", "--config", str(self.folder / "config.toml")]
        self.coordinator = subprocess.Popen(
            [sys.executable, "-m", "recif", *(["resume"] if self.journal else fresh), "--json"],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=file_size and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_size,) * 2)),
        )

    @property
    def running(self):
        return self.coordinator.poll() is None

    @property
    def journal(self):
        return next(self.root.glob(".recif/runs/*/journal.jsonl"), None)

    def lines(self):
        return self.journal.read_bytes().split(b"\n")[:-1] if self.journal else []

    def records(self, kind=None):
        return [record for record in map(json.loads, self.lines()) if kind in (None, record["type"])]

    def session_file(self, session, name):
        agent, _, part = session.partition(":")
        with suppress(OSError, ValueError):
            return json.loads(
                (self.journal.parent / "logs" / agent.replace("/", ".") / part / name).read_text()
            )
        return None

    def processes(self):
        """Each process of this ground, with its part and its session. They all have this ground as HOME."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                words = process.cmdline()  # First: it may become the agent between the two looks.
                if (env := process.environ()).get("HOME") != str(self.folder):
                    continue
                if SUPERVISOR in words and (folder := Path(process.cwd())).parent.parent.name == "logs":
                    found.append(
                        (process, "supervisor", f"{folder.parent.name.replace('.', '/')}:{folder.name}")
                    )
                elif AGENT in words:
                    found.append((process, "agent", env["RECIF_MARK"].partition("/session/")[2]))
                else:
                    found.append((process, " ".join(words), ""))
        return found

    def kill_all(self):
        killed = []
        while found := self.processes():
            for process, _, _ in found:
                with suppress(psutil.Error):
                    process.kill()
            killed += found
        return killed
