"""A worker: serves the queue of checks, and that of each runtime which this machine has."""

from __future__ import annotations

import asyncio
import hashlib
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest

from recif.app.options import Options
from recif.app.project import project_root, refuse_agents
from recif.app.runtimes import candidates, why_unusable
from recif.app.settings import load_config
from recif.cluster.attempt import JobAttempt, WorkerContext
from recif.cluster.heartbeat import POLL
from recif.cluster.sweeper import swept_desk
from recif.core.config.schema import Config
from recif.core.errors import NoRepositoryError
from recif.core.formats.text import counted
from recif.core.system.git import Git
from recif.core.system.locks import locked
from recif.core.system.places import state_home
from recif.executors.temporal.messages import INTRODUCE, PERFORM, JobHandle, JobResult, Offer
from recif.executors.temporal.preflight import reachable
from recif.executors.temporal.remote import project_name
from recif.executors.temporal.server import CHECKS, Server
from recif.executors.temporal.workflows import RollCall
from recif.workspace.repository import Repository

Say = Callable[[str], None]
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SERVER_SECRETS = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_", "TEMPORAL_GRPC_META_")


def _clone(remote: str) -> Repository:
    """The checkout that it was started in, unless that is another project's, with other secrets to copy."""
    with suppress(NoRepositoryError):
        here = Repository.find(Path.cwd())
        urls = [here.git("remote", "get-url", name) for name in here.git("remote").split()]
        if project_name(remote) in map(project_name, [str(here.root), *urls]):
            return here
    digest = hashlib.sha256(os.fsencode(remote)).hexdigest()[:10]
    folder = state_home() / "clones" / f"{project_name(remote)}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent / "clone.lock"):
        if not folder.exists():
            Git(folder.parent)("clone", "--quiet", remote, str(folder))
    return Repository.find(folder)


def _runtimes(config: Config, say: Say) -> list[str]:
    """Those that can be used here. One that the configuration names and that cannot is worth a word."""
    names = dict.fromkeys(filter(None, [config.runtime, *candidates(config)]))
    problems = {name: why_unusable(config, name, config.runtime_named(name)) for name in names}
    for name, problem in problems.items():
        if problem and (name in config.runtimes or name == config.runtime):
            say(f"The runtime '{name}' cannot be used here. {problem}")
    return [name for name, problem in problems.items() if not problem]


async def serve(options: Options, say: Say) -> None:
    """Returns after SIGINT or SIGTERM, once its sessions have handed in their work so far."""
    refuse_agents()
    config = load_config(project_root(Path.cwd()), Path.cwd(), options)
    config = config.model_copy(update={"cluster": reachable(config.cluster)})
    server = await Server.connect(config.cluster)
    with server.explaining():
        asked = DescribeNamespaceRequest(namespace=server.client.namespace)
        await server.client.workflow_service.describe_namespace(asked, timeout=server.patience)
    repository = _clone(config.cluster.remote)
    repository.require_recent_git()
    with swept_desk(repository, config.cluster.temporal) as desk:
        for name in [name for name in os.environ if name.startswith(_SERVER_SECRETS)]:
            del os.environ[name]  # Checks inherit the environment, and they run what agents wrote.
        shop = WorkerContext(
            server.client.identity, repository, config, desk, asyncio.Semaphore(config.jobs), say
        )
        await _take_jobs(server, shop, _runtimes(config, say))


async def _take_jobs(server: Server, shop: WorkerContext, runtimes: list[str]) -> None:
    @activity.defn(name=PERFORM)
    async def perform(ticket: JobHandle) -> JobResult:
        return await JobAttempt(shop, ticket).perform()

    @activity.defn(name=INTRODUCE)
    async def introduce() -> list[Offer]:
        return [Offer(name, shop.config.runtime_named(name).kind) for name in runtimes]

    pollers = [
        server.poller(
            server.queue(runtime),
            workflows=[RollCall],
            activities=[perform, introduce],
            max_concurrent_activities=shop.config.jobs,
            max_heartbeat_throttle_interval=timedelta(seconds=POLL / 2),  # `Heartbeat` sets the pace.
        )
        for runtime in (CHECKS, *runtimes)
    ]
    stop = asyncio.Event()
    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    polling = [asyncio.create_task(poller.run()) for poller in pollers]
    shop.say(
        f"Worker {shop.name} is ready in {shop.repository.root}, for {counted(shop.config.jobs, 'job')} "
        f"at once. Runtimes: {', '.join(runtimes) or 'none, so it takes only checks'}."
    )
    await asyncio.wait([*polling, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    shop.say("Stopping, once the work so far is handed in. Ctrl-C again stops at once.")
    await asyncio.gather(*(poller.shutdown() for poller in pollers))
    with server.explaining():
        await asyncio.gather(*polling)
