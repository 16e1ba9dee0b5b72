"""Makes sure, before anything is spent, that the remote, the server and the right workers answer."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from recif.cluster.remote import located
from recif.cluster.server import CHECKS, Server
from recif.core.cluster_settings import ClusterSettings
from recif.core.config import PROFILES, Config
from recif.core.errors import InputError, PreflightError


def reachable(settings: ClusterSettings) -> ClusterSettings:
    """With the remote's full address."""
    if not (settings.temporal and settings.remote):
        raise InputError(
            f"{'--remote' if settings.temporal else '--temporal'} is missing.",
            "Work on several machines needs both --temporal HOST:PORT and --remote GIT_URL.",
        )
    return settings.model_copy(update={"remote": located(settings.remote, Path.cwd())})


def ready(config: Config) -> tuple[Config, list[str]]:
    # Which program a runtime is, each worker says for itself. Here its name is all that is known of it.
    runtimes = {name: replace(runtime, kind=name, command=[]) for name, runtime in config.runtimes.items()}
    config = config.model_copy(update={"cluster": reachable(config.cluster), "runtimes": runtimes})
    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
        return thread.submit(asyncio.run, _with_workers(config)).result()


async def _with_workers(config: Config) -> tuple[Config, list[str]]:
    server, notices = await Server.connect(config.cluster), []
    if not config.runtime:
        if (offered := await server.roll_call(CHECKS)) is None:
            raise server.no_worker(CHECKS)
        if not offered:
            raise PreflightError("The worker that answered has no runtime.", "Name one with --runtime.")
        config = config.model_copy(update={"runtime": offered[0]})
        notices.append(f"No runtime was named, so this run uses {offered[0]}. Choose another with --runtime.")
    needed = list(dict.fromkeys(name for profile in PROFILES for name in config.runtimes_for(profile)))
    for name, answer in zip(needed, await asyncio.gather(*map(server.roll_call, needed)), strict=True):
        if answer is None:
            raise server.no_worker(name)
    return config, notices
