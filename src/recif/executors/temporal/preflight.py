"""Makes sure, before anything is spent, that the remote, the server and the right workers answer."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from recif.core.config.cluster import ClusterSettings
from recif.core.config.schema import PROFILES, Config
from recif.core.errors import InputError, PreflightError
from recif.core.session import Runtime
from recif.executors.temporal.messages import NAME, Offer
from recif.executors.temporal.remote import located
from recif.executors.temporal.server import CHECKS, Server


def reachable(settings: ClusterSettings) -> ClusterSettings:
    """With the remote's full address."""
    if not (settings.temporal and settings.remote):
        raise InputError(
            f"{'--remote' if settings.temporal else '--temporal'} is missing.",
            "Work on several machines needs both --temporal HOST:PORT and --remote GIT_URL.",
        )
    return settings.model_copy(update={"remote": located(settings.remote, Path.cwd())})


def ready(config: Config) -> tuple[Config, list[str]]:
    config = config.model_copy(update={"cluster": reachable(config.cluster)})
    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
        return thread.submit(asyncio.run, _with_workers(config)).result()


def vendors(config: Config) -> list[str]:
    """For a panel of reviewers: those of the run's runtimes that a worker was heard to have."""
    config, _ = ready(config)
    offered = [name for name, runtime in config.runtimes.items() if NAME in runtime.options]
    return list(dict.fromkeys([config.runtime, *offered]))


async def _answer(server: Server, runtime: str) -> list[Offer]:
    if (offers := await server.roll_call(runtime)) is None:
        raise server.no_worker(runtime)
    return offers


async def _with_workers(config: Config) -> tuple[Config, list[str]]:
    server, notices, wanted = await Server.connect(config.cluster), [], {*config.runtimes}
    if not config.runtime:
        if not (names := [offer.name for offer in await _answer(server, CHECKS)]):
            raise PreflightError("The worker that answered has no runtime.", "Name one with --runtime.")
        config, wanted = config.model_copy(update={"runtime": names[0]}), {*wanted, *names}
        notices.append(f"No runtime was named, so this run uses {names[0]}. Choose another with --runtime.")
    needed = sorted({name for profile in PROFILES for name in config.runtimes_for(profile)})
    answers = await asyncio.gather(*(_answer(server, name) for name in needed))
    offered = {offer.name: _as_offered(config, offer) for offers in answers for offer in offers}
    runtimes = {name: runtime for name, runtime in offered.items() if name in {*wanted, *needed}}
    return config.model_copy(update={"runtimes": config.runtimes | runtimes}), notices


def _as_offered(config: Config, offer: Offer) -> Runtime:
    """Which program it is, each worker says for itself. Its kind tells how to read its transcripts."""
    table = config.runtimes.get(offer.name, Runtime())
    return replace(table, kind=offer.kind, command=[], options={NAME: offer.name})
