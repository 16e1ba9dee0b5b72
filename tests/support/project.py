"""A real repository with a scripted agent, driven through the real command."""

import json
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import tomlkit

from support import in_process
from support.in_memory import NEEDS_A_PROCESS

RECIF = str(Path(sys.executable).with_name("recif"))
AGENT = str(Path(__file__).with_name("agent.py"))


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def alive(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def task(name, **more):
    return {"name": name, "goal": f"Write {name}.txt", **more}


class Done:
    """A finished command. With --json, the fields of its result are attributes."""

    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err
        assert "Traceback" not in err, err

    def __getattr__(self, field):
        assert self.out.strip(), self.err
        return json.loads(self.out)[field]

    def __repr__(self):
        return f"exit {self.code}\n{self.out}\n{self.err}"

    @property
    def statuses(self):
        return {agent["path"]: agent["status"] for agent in self.agents}

    @property
    def report_text(self):
        return Path(self.report).read_text()


class Project:
    def __init__(self, folder, end_to_end=True, in_memory=False):
        self.end_to_end = end_to_end
        """Whether each command is a process of its own. One begun with `start` always is."""
        self.in_memory = in_memory
        self.root, self.desk = folder / "project", folder / "desk"
        """The desk, outside the repository, holds the agent's script, its log and the configuration."""
        self.root.mkdir(parents=True)
        self.desk.mkdir()
        self.started = []
        self.script("")
        self.configure()

    def git(self, *args, cwd=None):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.org"]
        done = subprocess.run(["git", *identity, *args], cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Add files")

    def files(self, revision):
        return set(self.git("ls-tree", "-r", "--name-only", revision).splitlines())

    def show(self, revision, path):
        return self.git("show", f"{revision}:{path}")

    def subjects(self, revision):
        return self.git("log", "--format=%s", f"main..{revision}").splitlines()

    def script(self, source):
        """What the agent does: see agent.py."""
        if self.in_memory and (found := NEEDS_A_PROCESS.search(source)):
            raise ValueError(f"A script with `{found[0]}` needs a process. Mark its test `end_to_end`.")
        (self.desk / "script.py").write_text(textwrap.dedent(source))

    def configure(self, **settings):
        """Writes the user's defaults, so that the repository itself has no configuration."""
        scripted = {"kind": "command", "command": [sys.executable, "-S", AGENT, str(self.desk)]}
        runtimes = {"scripted": scripted} | settings.pop("runtimes", {})
        file = Path.home() / ".config" / "recif" / "config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(tomlkit.dumps({"runtime": "scripted", **settings, "runtimes": runtimes}))

    def plan(self, *tasks, **more):
        """The flags for a fixed plan with no reviewer."""
        file = self.desk / "plan.json"
        file.write_text(json.dumps({"goal": "Do it all", "tasks": tasks, **more}))
        return "--plan", str(file), "--quality", "standard"

    def start(self, *args, cwd=None):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [RECIF, *map(str, args)],
            cwd=cwd or self.root,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def finish(self, process):
        out, err = process.communicate(timeout=400)
        return Done(process.returncode, out, err)

    def recif(self, *args, cwd=None):
        if self.end_to_end:
            return self.finish(self.start(*args, cwd=cwd))
        return Done(*in_process.call(args, cwd or self.root))

    def shell(self, script):
        if not self.end_to_end:
            return Done(*in_process.shell(script, self.root))
        done = subprocess.run(
            ["sh", "-c", script], cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def run(self, *args, cwd=None):
        return self.recif("run", *args, "--yes", "--json", cwd=cwd)

    def resume(self, *args):
        return self.recif("resume", *args, "--json")

    def sessions(self, **wanted):
        log = self.desk / "sessions.jsonl"
        every = [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        return [SimpleNamespace(**each) for each in every if wanted.items() <= each.items()]

    @property
    def steps(self):
        return [f"{session.agent} {session.step}" for session in self.sessions()]

    @property
    def billed(self):
        return round(sum(map(float, (self.desk / "billed").read_text().split())), 6)

    def mark(self, flag):
        (self.desk / flag).touch()

    def wait_for(self, *flags):
        eventually(lambda: all((self.desk / flag).exists() for flag in flags))

    def journal(self, kind=None):
        file = max(self.root.glob(".recif/runs/*/journal.jsonl"))
        records = [json.loads(line) for line in file.read_text().split("\n")[:-1]]
        return [record for record in records if kind in (None, record["type"])]

    def processes(self):
        """Those that carry the mark of one of this project's runs."""
        runs, found = {folder.name for folder in self.root.glob(".recif/runs/*")}, []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RECIF_MARK", "").partition("/")[0] in runs:
                    found.append(process)
        return found

    def close(self):
        for process in [*self.started, *self.processes()]:
            with suppress(psutil.Error):
                process.kill()
        for process in self.started:
            process.wait()
