"""A run as plain lines, one for each event that a person would care about."""

from __future__ import annotations

from recif.core import events as e
from recif.core.brief import Charter
from recif.core.config.schema import PROFILES, Limits
from recif.core.formats.text import headline
from recif.core.plan import Plan

_ORIGINS = {"detected": " (detected)", "model": " (from a model)", "user": ""}


def describe_start(charter: Charter, limits: Limits) -> list[tuple[str, str]]:
    """What a person should see before anything is spent."""
    config = charter.config
    models = {
        profile: " ".join(filter(None, (name, runtime.model)))
        for profile in PROFILES
        for name, runtime in list(config.runtimes_for(profile).items())[:1]
    }
    others = [f"{model} to {profile}" for profile, model in models.items() if model != models["build"]]
    where = f" in {charter.folder}" if charter.folder else ""
    checks = [
        f"{check.command}{_ORIGINS[check.origin]}{where if check.folder else ''}"
        for check in charter.brief.checks
    ]
    rows = [
        ("Goal", headline(charter.brief.goal, 100)),
        ("Team", charter.team.name if charter.team else ""),
        ("Runtime", ", ".join([models["build"], *others])),
        ("Limits", str(limits)),
        ("Setup", charter.setup and charter.setup + (" (inferred)" if config.setup is None else "")),
        *(("Check", check) for check in checks or ["none for the whole goal"]),
        *(("Note", notice) for notice in charter.notices),
    ]
    return [row for row in rows if row[1]]


def _check(ran: e.CheckRan) -> str:
    result = {0: "flaky" if ran.flaky else "passed", None: "timed out"}.get(ran.exit_code, "failed")
    kind = "replayed tests" if ran.only else "kept baseline" if ran.reused else "check"
    return f"{kind} {result}: {headline(ran.check.command)}"


def _because(fact: str, reason: str) -> str:
    return f"{fact}. {headline(reason, 160)}".rstrip(". ")


def _plan(plan: Plan) -> str:
    shape = f"splits into {', '.join(task.name for task in plan.tasks)}" if plan.tasks else "works alone"
    traits = [each for each in (plan.sector, plan.complexity, plan.topology) if each not in ("", "auto")]
    return _because(f"{shape} ({headline(', '.join(traits))})" if traits else shape, plan.reason)


def narrate(event: e.Event) -> str | None:
    match event:
        case e.Planned():
            return _plan(event.plan)
        case e.SessionStarted():
            return f"{event.step} session, attempt {event.attempt}"
        case e.SessionEnded(result=result) if result.ending != "done":
            return f"session ended early ({result.ending}). {headline(result.detail, 160)}"
        case e.CheckRan():
            return _check(event)
        case e.Proved():
            return f"proof: {event.level}"
        case e.Judged(score=float(score)):
            return f"{event.judge}: {score:g} out of 10"
        case e.Rejected():
            return f"sent back: {headline(event.reason, 160)}"
        case e.Bounced(conflicts=[_, *_]):
            return f"conflict in {headline(', '.join(event.conflicts))}"
        case e.TakenIn():
            return f"goes on from your commit {event.tip[:12]}"
        case e.AgentEnded():
            return _because(event.status, event.reason)
    return _words(event)


def _words(event: e.Event) -> str | None:
    match event:
        case e.Noted():
            return headline(event.text, 300)
        case e.Sent():
            return f"{event.kind} to {event.to}: {headline(event.text, 160)}"
        case e.Asked():
            return f"asks you: {headline(event.title, 200)}"
        case e.Answered():
            return _because(f"a person {'agreed' if event.approved else 'refused'}", event.text)
        case e.Told():
            return f"a person says: {headline(event.text, 160)}"
    return None
