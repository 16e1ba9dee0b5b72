"""A real Temporal server, a bare git remote, and workers that each have a clone and a home of their own."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import tomlkit
from support.programs import MACHINE_PATH
from support.project import AGENT, RECIF, eventually

TEMPORAL = shutil.which("temporal", path=f"{Path(sys.prefix, 'temporal', 'bin')}{os.pathsep}{MACHINE_PATH}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def dev_server(home):
    if not TEMPORAL:
        pytest.skip("temporal is missing: run `sh scripts/install-temporal.sh`, or put it on PATH")
    port, env = free_port(), {"HOME": str(home)}
    command = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    log = home / "temporal.log"
    with log.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as process:
        try:
            eventually(lambda: f":{port}" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            process.address = f"127.0.0.1:{port}"
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with dev_server(tmp_path_factory.mktemp("temporal")) as process:
        yield process


@pytest.fixture
def own_server(tmp_path_factory):
    """For a test that kills it."""
    with dev_server(tmp_path_factory.mktemp("temporal")) as process:
        yield process


class Cluster:
    def __init__(self, project, address, folder):
        self.project, self.address, self.folder, self.workers = project, address, folder, {}
        self.remote = folder / f"{folder.name}.git"  # Its name keeps this test's queues from the others'.
        project.git("clone", "--quiet", "--bare", str(project.root), str(self.remote))
        self.configure()

    @property
    def flags(self):
        return "--temporal", self.address, "--remote", str(self.remote)

    def configure(self, patience=30, takeover=30, **settings):
        """The coordinator cannot run the agent: only the workers know where it is."""
        runtimes = {"scripted": {"kind": "command", "command": ["/only/on/workers"]}}
        cluster = {"patience": patience, "takeover": takeover}
        self.project.configure(runtimes=runtimes, cluster=cluster, **settings)

    def hire(self, *names, runtime="scripted", jobs=1, clone=True, env=None):
        """Starts workers. An agent finds the name of its own in the variable WORKER."""
        command = [sys.executable, "-S", AGENT, str(self.project.desk)]
        table = {"kind": "command", "command": command, "pass_env": ["WORKER"]}
        for name in names:
            home = self.folder / name
            (home / "clone").mkdir(parents=True, exist_ok=True)
            (home / "config.toml").write_text(tomlkit.dumps({"runtimes": {runtime: table}}))
            if clone:
                self.project.git("clone", "--quiet", str(self.remote), str(home / "clone"))
            own = {"HOME": str(home), "RECIF_HOME": str(home / "state"), "WORKER": name}
            with (home / "log").open("w") as log:
                self.workers[name] = subprocess.Popen(
                    [RECIF, "worker", *self.flags, "--config", home / "config.toml", "--jobs", str(jobs)],
                    cwd=home / "clone",
                    env=os.environ | own | (env or {}),
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        for name in names:
            eventually(lambda: "is ready" in self.log(name) or self.workers[name].poll() is not None)  # noqa: B023
            assert "is ready" in self.log(name), self.log(name)

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def worker_of(self, session):
        return Path(session.cwd).relative_to(self.folder).parts[0]

    def start(self, *args):
        return self.project.start("run", *args, *self.flags, "--yes", "--json")

    def run(self, *args):
        return self.project.finish(self.start(*args))

    @property
    def refs(self):
        return self.project.git("for-each-ref", "--format=%(refname)", cwd=self.remote).split()

    def close(self):
        with ExitStack() as waits:
            for worker in self.workers.values():
                waits.enter_context(worker).kill()


@pytest.fixture
def cluster(project, server, tmp_path):
    cluster = Cluster(project, server.address, tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def own_cluster(project, own_server, tmp_path):
    cluster = Cluster(project, own_server.address, tmp_path)
    yield cluster
    cluster.close()
